//! Refusing a script's SQL where the types of its columns would give it another result than
//! Teradata's. The translation cannot tell, since it sees no catalog.

use super::catalog::Catalog;
use super::dates;
use crate::site::admit;
use longshore_connect::Address;
use longshore_database::{Column, Connector, Database, IfMissing};
use longshore_job::{Flavor, JobText, Piece, Plan, Source, Statement, statements};
use longshore_model::control::Control;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_plugin_api::Context;

/// Gives the reason why a statement may not run, if it has one.
type Guard = fn(&mut Catalog) -> Result<Option<String>>;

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
        let mut catalog = Catalog::new(db, statement, flavor);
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
