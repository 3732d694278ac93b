//! Seeing through a view to the table under it, by what the server tells a client that browses it.

use super::connection::Mssql;
use super::wire::Named;
use crate::{Catalog, Datum, Filled, Session, Table, TableName, Writing};
use longshore_model::fault::{Fault, Result};

/// Each column, with the table and the column that it comes from. The keys of those tables follow as hidden
/// columns, unless the view shows them.
const SOURCES: &str = "
    SELECT is_hidden, is_updateable, is_identity_column, source_server, source_schema, source_table,
        source_column, CASE WHEN source_database <> DB_NAME() THEN 1 END AS is_elsewhere
    FROM sys.dm_exec_describe_first_result_set(N'SELECT * FROM ' + $1, NULL, 1) ORDER BY column_ordinal";

const DIVERTED: &str = "
    SELECT e.type_desc FROM sys.triggers AS t JOIN sys.trigger_events AS e ON e.object_id = t.object_id
    WHERE t.parent_id = OBJECT_ID($1) AND t.is_instead_of_trigger = 1 AND t.is_disabled = 0";

/// `own` has the view's columns and triggers.
pub fn complete(db: &mut Mssql, own: Table) -> Result<Table> {
    let name = [Datum::Text(own.name.sql())];
    let sources = db.wire.named(SOURCES, &name)?;
    let diverted: Vec<_> = db.query(DIVERTED, &name)?.iter().map(|row| row[0].string()).collect();
    // A table that this login has no permission on is described as having no columns.
    let base = only_table(&sources).map(|name| db.describe(&name)).transpose()?;
    assemble(own, &sources, &diverted, base.filter(|base| !base.columns.is_empty()))
}

/// A column that comes twice may be from a table that is joined to itself.
pub fn only_table(sources: &[Named]) -> Option<TableName> {
    let sources: Vec<_> = sources.iter().filter(|it| table_of(it).is_some()).collect();
    let table = table_of(sources.first()?)?;
    let fits = |(place, source): (usize, &&Named)| {
        let is_twin = |it: &&Named| it.text("source_column") == source.text("source_column");
        table_of(source).as_ref() == Some(&table)
            && !source.is("is_elsewhere")
            && !sources[..place].iter().any(is_twin)
    };
    sources.iter().enumerate().all(fits).then_some(table)
}

/// `diverted` names the statements that have INSTEAD OF triggers.
pub fn assemble(
    mut own: Table,
    sources: &[Named],
    diverted: &[String],
    base: Option<Table>,
) -> Result<Table> {
    if let Some(server) =
        sources.iter().map(|it| it.text("source_server")).find(|it| !it.is_empty())
    {
        let why = format!(
            "the rows of {} lie on the linked server {server}, outside the checkpoint's transaction",
            own.name
        );
        return Err(Fault::job(why).advise("Load that table in its own database."));
    }
    let shown: Vec<_> = sources.iter().filter(|it| !it.is("is_hidden")).collect();
    let tables: Vec<_> = sources.iter().filter_map(table_of).collect();
    let is_join = tables.iter().any(|table| *table != tables[0]);
    let writings = ["INSERT", "UPDATE", "DELETE"].map(|verb| match verb {
        _ if diverted.iter().any(|it| it == verb) => Writing::Diverted,
        _ if !shown.iter().any(|it| it.is("is_updateable") || it.is("is_identity_column")) => {
            Writing::Refused(
                "none of its columns can be written, and it has no trigger for that".into(),
            )
        }
        "DELETE" if is_join => {
            Writing::Refused("it joins tables, and has no trigger for that".into())
        }
        _ => Writing::Through,
    });
    let is_diverted = writings[..2].contains(&Writing::Diverted);
    for (column, source) in own.columns.iter_mut().zip(&shown) {
        // The view's own catalog rows have no defaults, and a trigger may fill in any NULL.
        column.not_null = false;
        column.filled = match () {
            () if writings[0] == Writing::Diverted => Filled::Null,
            () if source.is("is_identity_column") => Filled::Sequence,
            () if !source.is("is_updateable") && !is_diverted => Filled::Generated,
            () if base.is_some() => Filled::Null,
            // It may have a default that this login cannot see.
            () => Filled::Default,
        };
    }
    let base = base.map(|base| {
        let place = |source: &&Named| {
            base.columns.iter().position(|it| it.name == source.text("source_column"))
        };
        let places = shown.iter().map(place).collect();
        (base, places)
    });
    // The view's conditions may call functions and read other rows.
    own.reactive = true;
    Ok(own.into_view(writings, base))
}

fn table_of(source: &Named) -> Option<TableName> {
    let table =
        TableName { schema: source.text("source_schema"), name: source.text("source_table") };
    (!table.name.is_empty()).then_some(table)
}
