//! Seeing through a view to the table under it. Only a trigger can write a view.

use super::connection::Sqlite;
use super::types::column_type;
use crate::{Catalog, Session, Table, Writing, joined};
use longshore_job::{Flavor, tokens, words};
use longshore_model::fault::Result;
use longshore_model::name::quote;

/// What a query that shows one table's rows one for one does not have.
const OBSTACLES: [&str; 9] =
    ["with", "distinct", "join", "group", "having", "limit", "union", "intersect", "except"];

/// `own` has the view's columns and triggers.
pub fn complete(db: &mut Sqlite, mut own: Table, definition: &str) -> Result<Table> {
    let name = own.name.sql();
    let declared = db.with(|connection| {
        let query = connection.prepare(&format!("SELECT * FROM {name}"))?;
        Ok(query.columns().map(|it| it.decl_type().map(str::to_owned)).collect::<Vec<_>>())
    })?;
    for (column, declared) in own.columns.iter_mut().zip(declared) {
        // The pragma says BLOB of a column that has no type.
        let computed = Some(column.declared.clone()).filter(|it| it != "BLOB");
        column.declared = declared.or(computed).unwrap_or_default();
        column.ty = column_type(&column.declared);
    }
    let set = joined(own.columns.iter().map(|it| format!("{} = NULL", quote(&it.name))), ", ");
    let statements = [
        format!("INSERT INTO {name} DEFAULT VALUES"),
        format!("UPDATE {name} SET {set}"),
        format!("DELETE FROM {name}"),
    ];
    // Any other error is a mistake in a trigger, and shows when a rule needs that trigger.
    let writings = statements.map(|sql| match db.validate(&sql) {
        Err(fault) if fault.message.contains(&format!("modify {} because", own.name.name)) => {
            Writing::Refused("it has no trigger for that".into())
        }
        _ => Writing::Diverted,
    });
    let base = base(db, definition)?.filter(|(_, shown)| shown.len() == own.columns.len());
    Ok(own.into_view(writings, base))
}

/// The one table or view whose rows the view shows, and the place in it of each column.
fn base(db: &mut Sqlite, definition: &str) -> Result<Option<(Table, Vec<Option<usize>>)>> {
    let outer = outer_tokens(definition);
    let Some((items, source)) = select(&outer) else { return Ok(None) };
    let Some(name) = db.tables_named(&source)?.pop() else { return Ok(None) };
    let base = db.describe(&name)?;
    let place = |token: &str| {
        let name = name_in(token)?;
        base.columns.iter().position(|it| it.name.to_lowercase() == name)
    };
    let shown = items.split(|token| *token == ",").flat_map(|item| {
        let item = if let [_, ".", rest @ ..] = item { rest } else { item };
        match item {
            ["*"] => (0..base.columns.len()).map(Some).collect(),
            [column] => vec![place(column)],
            [column, alias] if name_in(alias).is_some() && !is(alias, &["isnull", "notnull"]) => {
                vec![place(column)]
            }
            [column, word, _] if is(word, &["as"]) => vec![place(column)],
            _ => vec![None],
        }
    });
    let shown = shown.collect();
    Ok(Some((base, shown)))
}

/// What stands between SELECT and FROM, and the name after FROM, if the query is that simple.
fn select<'t>(outer: &'t [&'t str]) -> Option<(&'t [&'t str], String)> {
    let at = |wanted: &[&str]| outer.iter().position(|token| is(token, wanted));
    if at(&OBSTACLES).is_some() {
        return None;
    }
    let (select, from) = (at(&["select"])?, at(&["from"])?);
    let source = outer.get(from + 1..at(&["where", "order", "window"]).unwrap_or(outer.len()))?;
    let source = if let [_, ".", rest @ ..] = source { rest } else { source };
    let is_alone = source.iter().all(|token| name_in(token).is_some());
    Some((outer.get(select + 1..from)?, name_in(source.first().filter(|_| is_alone)?)?))
}

/// The tokens outside parentheses. Each outermost pair leaves its `(`.
fn outer_tokens(sql: &str) -> Vec<&str> {
    let mut depth = 0;
    let all = tokens(sql, Flavor::Sqlite).into_iter().map(|(_, token)| token);
    all.filter(|token| {
        let is_outer = depth == 0;
        depth += i32::from(*token == "(") - i32::from(*token == ")");
        is_outer
    })
    .collect()
}

fn is(token: &str, keywords: &[&str]) -> bool {
    keywords.iter().any(|keyword| token.eq_ignore_ascii_case(keyword))
}

/// Unquoted and in lower case.
fn name_in(token: &str) -> Option<String> {
    words(token, Flavor::Sqlite).pop().filter(|_| !token.starts_with(|c: char| c.is_ascii_digit()))
}
