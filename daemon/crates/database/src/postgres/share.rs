//! Letting several roles load in one schema, though only one of them owns Longshore's tables.
//!
//! Each permanent table has a view, open to all, with the role's own rows and those about targets that
//! it may read in full and write. Row security would do the same, but would fail a backup role's `pg_dump`.

use super::connection::Postgres;
use super::marks::close;
use super::views::varies_by_role;
use crate::{Database, MARK, Presence, Subject, TableName, ledger, literal};
use longshore_model::fault::Result;

const SUFFIX: &str = "_shared";

/// PostgreSQL cannot take text out of JSON that holds a NUL anywhere.
const DETAIL: &str = r"replace(own.detail, '\u0000', '\u0020')::json";

pub fn share(db: &mut dyn Database, table: &TableName, subject: Subject) -> Result<()> {
    let view = TableName { schema: table.schema.clone(), name: format!("{}{SUFFIX}", table.name) };
    if db.presence(&view)? != Presence::Absent {
        return Ok(());
    }
    let listed = |path: &str, key: &str| {
        format!(
            "SELECT target #>> '{{{key},schema}}', target #>> '{{{key},name}}' \
             FROM json_array_elements({DETAIL} #> '{{{path}}}') AS target"
        )
    };
    // A lock, and whether a table was emptied, concern every role that may write it or create it anew.
    let (targets, is_common) = match subject {
        Subject::Target => ("SELECT own.target_schema, own.target_name".to_owned(), "true"),
        Subject::Delivery => (listed("targets", "table"), "false"),
        Subject::Run => (listed("tables,sets", "target"), ledger::OPEN),
    };
    let (name, mark) = (view.sql(), literal(&format!("{MARK}shared")));
    db.script(&format!(
        "ALTER TABLE {table} ADD IF NOT EXISTS loader text DEFAULT current_user;
        CREATE VIEW {name} WITH (security_barrier) AS SELECT * FROM {table} AS own
        WHERE has_schema_privilege({home}, 'CREATE') AND (loader = current_user OR (
            SELECT CASE WHEN {is_common} THEN bool_or(id IS NULL OR writes)
                ELSE bool_and(id IS NOT NULL AND writes AND has_table_privilege(id, 'SELECT')
                    AND NOT row_security_active(id) AND NOT {varies}) END
            FROM ({targets}) AS named (schema, name) LEFT JOIN LATERAL (
                SELECT pg_class.oid, has_table_privilege(pg_class.oid, 'DELETE')
                    OR has_any_column_privilege(pg_class.oid, 'INSERT, UPDATE')
                FROM pg_catalog.pg_class JOIN pg_catalog.pg_namespace ON pg_namespace.oid = relnamespace
                WHERE nspname = named.schema::name AND relname = named.name::name
            ) AS found (id, writes) ON true))
        WITH CHECK OPTION;
        COMMENT ON VIEW {name} IS {mark}",
        table = table.sql(),
        varies = varies_by_role("found.id"),
        home = literal(&table.schema),
    ))?;
    close(db, &view)?;
    db.script(&format!("GRANT SELECT, INSERT, UPDATE, DELETE ON {name} TO PUBLIC"))
}

/// The views of the tables of this name that the role cannot write to itself, and then the other such
/// tables that have the mark and that it can read.
pub fn tables_or_views(db: &mut Postgres, name: &str, mark: &str) -> Result<Vec<TableName>> {
    let [table, view, mark, shared] =
        [name, &format!("{name}{SUFFIX}"), mark, &format!("{MARK}shared")].map(literal);
    let rows = db.look_up(&format!(
        "SELECT (SELECT nspname::text FROM pg_namespace WHERE oid = relnamespace), relname::text
        FROM pg_class AS own WHERE relname IN ({table}, {view})
        AND has_schema_privilege(relnamespace, 'USAGE')
        AND (SELECT description FROM pg_description
            WHERE objoid = own.oid AND classoid = 'pg_class'::regclass AND objsubid = 0
        ) = CASE relname WHEN {table} THEN {mark} ELSE {shared} END
        AND CASE relname
            WHEN {table} THEN relkind IN ('r', 'p', 'f') AND has_table_privilege(oid, 'SELECT')
            ELSE has_schema_privilege(relnamespace, 'CREATE') AND NOT (
                SELECT has_table_privilege(oid, 'SELECT') AND has_table_privilege(oid, 'INSERT')
                    AND has_table_privilege(oid, 'UPDATE') AND has_table_privilege(oid, 'DELETE')
                FROM pg_class WHERE relname = {table} AND relnamespace = own.relnamespace)
            END
        ORDER BY relname DESC, 1"
    ))?;
    let mut found = Vec::<TableName>::new();
    for row in rows {
        if found.iter().all(|view| row[0].text() != Some(&view.schema)) {
            found.push(TableName { schema: row[0].string(), name: row[1].string() });
        }
    }
    Ok(found)
}
