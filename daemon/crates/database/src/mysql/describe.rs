//! Reading a table's definition. SHOW is used, since it knows temporary tables too.

use super::connection::Mysql;
use super::create_table::CreateTable;
use super::types::Described;
use crate::{Column, Datum, Filled, ForeignKey, Table, TableName};
use longshore_format::Kind;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::name::quote;

/// Refuses a table that cannot be loaded safely.
pub fn describe(db: &mut Mysql, name: &TableName) -> Result<Table> {
    db.check_home(name)?;
    let gone = || Fault::new(Cause::Database, format!("there is no table {name}"));
    let sql = db.show_create(&name.name)?.ok_or_else(gone)?;
    if !sql.starts_with("CREATE TABLE") && !sql.starts_with("CREATE TEMPORARY") {
        return Err(Fault::job(format!(
            "{name} is a view, which Longshore does not load in MySQL"
        ))
        .advise("Name the table that holds its rows."));
    }
    if !sql.contains("\n) ENGINE=InnoDB") {
        db.refuse_without_rollback(&name.name, "the load")?;
    }
    let definition = CreateTable::parse(&sql);
    let mut table = Table { name: name.clone(), ..Table::default() };
    for row in db.look_up(&format!("SHOW FULL COLUMNS FROM {}", name.sql()), &[])? {
        add_column(&mut table, &row, &definition);
    }
    add_indexes(&mut table, &db.look_up(&format!("SHOW INDEX FROM {}", name.sql()), &[])?);
    for key in definition.foreign_keys {
        let columns = key.columns.iter().filter_map(|it| place(&table, it)).collect();
        let parent = match &key.parent[..] {
            [schema, name] => db.in_schema(schema, name),
            name => db.in_schema("", &name.concat()),
        };
        table.foreign_keys.push(ForeignKey { columns, parent, parent_columns: key.parent_columns });
    }
    let reactive = !db.triggers(name)?.is_empty();
    let referrers = db.referrers_of(name)?;
    Ok(Table { checks: definition.checks, referrers, reactive, merges: !reactive, ..table })
}

fn place(table: &Table, name: &str) -> Option<usize> {
    table.columns.iter().position(|it| it.name == name)
}

/// `row` has the name, type, collation, nullability, key, default, extras, privileges and comment.
fn add_column(table: &mut Table, row: &[Datum], definition: &CreateTable) {
    let (name, declared, extra) = (row[0].string(), row[1].string(), row[6].string());
    let ty = Described {
        declared: &declared,
        collation: &row[2].string(),
        comment: &row[8].string(),
        holds_json: definition.checks.contains(&format!("json_valid({})", quote(&name))),
        is_numbered: extra.contains("auto_increment"),
    }
    .client_type();
    let (filled, default) = match definition.defaults.get(&name) {
        _ if extra.contains(" GENERATED") && !extra.starts_with("DEFAULT_") => {
            (Filled::Generated, None)
        }
        _ if extra.contains("auto_increment") => (Filled::Sequence, Some("NULL".to_owned())),
        // Bits would be taken for bytes beside a number.
        Some(Some(bits)) if declared.starts_with("bit") => {
            (Filled::Default, Some(format!("{bits} + 0")))
        }
        Some(default) => (Filled::Default, default.clone()),
        None => (Filled::Null, None),
    };
    table.defaults.extend(default.map(|sql| (table.columns.len(), sql)));
    table.columns.push(Column { name, declared, ty, not_null: row[3].string() == "NO", filled });
}

/// Each row has the table, non-uniqueness, index, place, column, order, cardinality and prefix length.
fn add_indexes(table: &mut Table, rows: &[Vec<Datum>]) {
    for index in rows.chunk_by(|a, b| a[2] == b[2]) {
        let column = |row: &Vec<Datum>| place(table, row[4].text()?);
        let whole: Option<Vec<_>> =
            index.iter().map(|row| column(row).filter(|_| row[7] == Datum::Null)).collect();
        let is_searched = !["FULLTEXT", "SPATIAL"].contains(&&*index[0][10].string());
        let first = column(&index[0]).filter(|_| is_searched);
        table.indexed.extend(first);
        if index[0][1].number() == 1 {
            continue;
        }
        let Some(columns) = whole else {
            table.opaque = true;
            continue;
        };
        if index[0][2].text() == Some("PRIMARY") {
            let is_integer = matches!(table.columns[columns[0]].ty.kind, Kind::Integer { .. });
            table.row_id = (is_integer && columns.len() == 1).then_some(columns[0]);
            table.primary_key.clone_from(&columns);
        }
        table.uniques.push(columns);
    }
    table.collisions = (!table.opaque).then(|| table.uniques.clone());
}
