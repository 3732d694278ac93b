//! The names that the source's tables and columns have in the target.

use super::target::Target;
use crate::schema::{Schema, Table};
use longshore_database::{Database, Presence, TableName};
use longshore_job::Flavor;
use longshore_model::fault::{Fault, Result};
use longshore_model::name::{Identifier, SqlName};
use std::collections::HashMap;

/// Where one of the source's tables goes.
#[derive(Clone)]
pub struct Placement {
    pub name: TableName,
    /// The copy creates it.
    pub is_new: bool,
}

/// One for each of the schema's tables. It refuses names that collide.
pub fn place(db: &mut dyn Database, schema: &Schema, target: &Target) -> Result<Vec<Placement>> {
    let (mut placements, mut seen) = (Vec::new(), HashMap::new());
    for table in &schema.tables {
        let placement = find(db, table, schema, target)?;
        let TableName { schema, name } = &placement.name;
        // Whether MySQL tells two tables apart by their case is up to its server.
        if let Some(other) = seen.insert((schema.clone(), target.folded(name)), &table.name) {
            let why = format!("{other} and {} would both be {}", table.name, placement.name);
            return Err(Fault::job(why).advise(
                "Rename one in the source, or leave it out with --exclude and copy it to another schema or database.",
            ));
        }
        check_columns(table, target)?;
        placements.push(placement);
    }
    Ok(placements)
}

fn find(db: &mut dyn Database, table: &Table, all: &Schema, target: &Target) -> Result<Placement> {
    let schema = target.schema_for(&table.name.schema, &all.home);
    let name = TableName { schema, name: target.name_for(&table.name.name) };
    let own = Identifier { text: table.name.name.clone(), quoted: target.is_alike() };
    let mapped = Identifier { text: name.name.clone(), quoted: true };
    let schema = matches!(target.flavor, Flavor::Postgres | Flavor::Mssql)
        .then(|| Identifier { text: name.schema.clone(), quoted: true });
    for spelling in [own, mapped] {
        if let Some(found) = db.find(&SqlName { schema: schema.clone(), name: spelling })? {
            return Ok(Placement { name: found, is_new: false });
        }
    }
    if db.presence(&name)? != Presence::Absent {
        return Err(Fault::job(format!(
            "{name} is taken in the target, by something that is no table"
        ))
        .advise("Rename that, or leave the table out with --exclude."));
    }
    Ok(Placement { name, is_new: true })
}

pub fn column_name(name: &str, target: &Target) -> String {
    let name = target.name_for(name);
    if !target.is_alike() && target.dialect.is_system_column(&name) { name + "_" } else { name }
}

fn check_columns(table: &Table, target: &Target) -> Result<()> {
    let mut seen = HashMap::new();
    for column in &table.columns {
        let name = column_name(&column.name, target);
        if let Some(other) = seen.insert(target.folded(&name), &column.name) {
            let (table, own) = (&table.name, &column.name);
            let why = format!("the columns {other} and {own} of {table} would both be {name}");
            return Err(Fault::job(why)
                .advise("Rename one in the source, or leave the table out with --exclude."));
        }
    }
    Ok(())
}
