//! Refusing a script's SQL where the types of its columns would give it another result than
//! Teradata's. The translation cannot tell, since it sees no catalog.

use crate::job_sql::dates;
use crate::site::admit;
use longshore_connect::Address;
use longshore_database::{Column, Connector, Database, IfMissing, Table};
use longshore_job::{Flavor, JobText, Piece, Plan, Side, Source, Statement, statements};
use longshore_model::control::Control;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::name::SqlName;
use longshore_plugin_api::Context;

/// Gives the reason why a statement may not run, if it has one.
type Guard = fn(&mut Catalog) -> Result<Option<String>>;

/// The tables of one statement. They are described when they are first asked for.
pub struct Catalog<'a> {
    db: &'a mut dyn Database,
    pub statement: &'a Statement<'a>,
    pub flavor: Flavor,
    tables: Option<Vec<(SqlName, Table)>>,
}

impl Catalog<'_> {
    pub fn tables(&mut self) -> Result<&[(SqlName, Table)]> {
        if self.tables.is_none() {
            let mut tables = Vec::<(SqlName, Table)>::new();
            for name in self.statement.tables() {
                if tables.iter().all(|(known, _)| *known != name) {
                    let table = self.db.find(&name)?.and_then(|it| self.db.describe(&it).ok());
                    tables.extend(table.map(|it| (name, it)));
                }
            }
            self.tables = Some(tables);
        }
        Ok(self.tables.as_deref().unwrap_or_default())
    }

    /// Each side with the columns that it may be. An alias gives way to what it stands for.
    pub fn resolve<'s>(&mut self, sides: &'s [Side]) -> Result<Vec<(&'s Side, Vec<Column>)>> {
        let mut resolved = Vec::new();
        for side in sides {
            let Side::Column { name, tables: own, aliased } = side else {
                resolved.push((side, Vec::new()));
                continue;
            };
            let tables = self.tables()?;
            let among = |is_meant: &dyn Fn(&SqlName) -> bool| {
                let columns =
                    tables.iter().filter(|it| is_meant(&it.0)).flat_map(|it| &it.1.columns);
                Vec::from_iter(columns.filter(|it| it.name.to_lowercase() == *name).cloned())
            };
            match among(&|it| own.contains(it)) {
                columns if !columns.is_empty() => resolved.push((side, columns)),
                _ if aliased.is_empty() => resolved.push((side, among(&|_| true))),
                _ => resolved.extend(self.resolve(aliased)?),
            }
        }
        Ok(resolved)
    }
}

/// For a step of SQL.
pub fn check_statements(db: &mut dyn Database, sql: &str, flavor: Flavor) -> Result<()> {
    let guards = [dates::refusal_of_sums, dates::refusal_of_comparisons, refusal_of_padding];
    let why = refusal(db, sql, flavor, &guards)?;
    why.map_or(Ok(()), |why| Err(Fault::new(Cause::Database, why)))
}

/// For what a load's DML computes from its target's columns.
pub fn check_rules(db: &mut dyn Database, plan: &Plan) -> Result<()> {
    for (index, rule) in plan.rules.iter().enumerate().filter(|_| plan.text.is_translated()) {
        for (_, expression) in rule.set.iter().flatten() {
            let pieces = expression.pieces.iter();
            let value = pieces.map(|it| if let Piece::Sql(sql) = it { sql } else { " 0 " });
            let sql = format!("SELECT {} FROM {}", String::from_iter(value), rule.table);
            if let Some(why) = refusal(db, &sql, Flavor::of(&plan.database), &[refusal_of_padding])?
            {
                return Err(plan.text.mistake(&format!("apply.{index}"), why));
            }
        }
    }
    Ok(())
}

/// For a `SelectStmt`, given a connection to its source. Its translation sees to sums and padding.
pub fn check_query(
    db: &mut dyn Database,
    flavor: Flavor,
    source: &Source,
    text: &JobText,
) -> Result<()> {
    let Some(query) = teradata_s_query(source, text) else { return Ok(()) };
    let why = refusal(db, query, flavor, &[dates::refusal_of_comparisons])?;
    why.map_or(Ok(()), |why| Err(text.mistake("source.query", why)))
}

/// The same on a connection of its own. If the source cannot be reached, its module is left to say so.
pub fn check_source(
    source: &Source,
    context: &Context,
    text: &JobText,
    control: &Control,
) -> Result<()> {
    if teradata_s_query(source, text).is_none() {
        return Ok(());
    }
    admit(source, &mut context.clone(), text)?;
    let parse = |url| match context.roots.folders() {
        Some(_) => Address::parse_confined(url, &context.base, &context.roots).ok(),
        None => Address::parse(url, &context.base).ok(),
    };
    let named = source.spelled_by.clone().or_else(|| source.connection.clone());
    let Some(address) = named.or_else(|| parse(source.options.get("url")?.as_str()?)) else {
        return Ok(());
    };
    let flavor = Flavor::of(&address);
    match Connector::new(address, control.clone()).connect(IfMissing::Fail) {
        Ok(mut db) => check_query(&mut *db, flavor, source, text),
        Err(_) => Ok(()),
    }
}

fn teradata_s_query<'a>(source: &'a Source, text: &JobText) -> Option<&'a str> {
    let query = source.options.get("query")?.as_str()?;
    let is_translated = text.is_translated() && !query.contains(Statement::AS_WRITTEN);
    (is_translated && source.module == "sql").then_some(query)
}

fn refusal(
    db: &mut dyn Database,
    sql: &str,
    flavor: Flavor,
    guards: &[Guard],
) -> Result<Option<String>> {
    for statement in &statements(sql, flavor).unwrap_or_default() {
        let mut catalog = Catalog { db, statement, flavor, tables: None };
        for guard in guards {
            if let Some(why) = guard(&mut catalog)? {
                return Ok(Some(why));
            }
        }
    }
    Ok(None)
}

/// Only SQL Server keeps the blanks at the end of a CHAR wherever Teradata does.
fn refusal_of_padding(catalog: &mut Catalog) -> Result<Option<String>> {
    if catalog.flavor == Flavor::Mssql {
        return Ok(None);
    }
    let shown = catalog.statement.where_padding_shows();
    let columns = catalog.resolve(&shown)?.into_iter().flat_map(|(_, columns)| columns);
    Ok(columns.into_iter().find_map(|Column { name, declared, .. }| {
        let (ty, length) = declared.split_once('(')?;
        let is_char = ["char", "character", "nchar"].contains(&ty.trim().to_lowercase().as_str());
        let length = length.split_once(')')?.0;
        is_char.then(|| {
            format!(
                "this database would drop the blanks that Teradata has at the end of {name}; write \
                 CAST({name} AS CHAR({length})) to keep them, or TRIM({name})"
            )
        })
    }))
}
