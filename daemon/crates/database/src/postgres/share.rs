//! Letting several roles load in one schema, though only one of them owns Longshore's tables.
//!
//! Each permanent table has a view, open to all, with the role's own rows and those about targets that
//! it may read in full and write. Row security would do the same, but would fail a backup role's `pg_dump`.

use super::marks::close;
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
                    AND NOT row_security_active(id)) END
            FROM ({targets}) AS named (schema, name) LEFT JOIN LATERAL (
                SELECT pg_class.oid, has_table_privilege(pg_class.oid, 'DELETE')
                    OR has_any_column_privilege(pg_class.oid, 'INSERT, UPDATE')
                FROM pg_catalog.pg_class JOIN pg_catalog.pg_namespace ON pg_namespace.oid = relnamespace
                WHERE nspname = named.schema::name AND relname = named.name::name
            ) AS found (id, writes) ON true))
        WITH CHECK OPTION;
        COMMENT ON VIEW {name} IS {mark}",
        table = table.sql(),
        home = literal(&table.schema),
    ))?;
    close(db, &view)?;
    db.script(&format!("GRANT SELECT, INSERT, UPDATE, DELETE ON {name} TO PUBLIC"))
}

/// The views of the tables of this name that the role cannot write to itself.
pub fn shares(db: &mut dyn Database, name: &str) -> Result<Vec<TableName>> {
    let sql = "SELECT nspname::text FROM pg_class AS view
        JOIN pg_class AS base ON base.relnamespace = view.relnamespace AND base.relname = $1::name
        JOIN pg_namespace ON pg_namespace.oid = view.relnamespace
        WHERE view.relname = $2::name AND obj_description(view.oid, 'pg_class') = $3
        AND has_schema_privilege(view.relnamespace, 'USAGE')
        AND has_schema_privilege(view.relnamespace, 'CREATE')
        AND NOT (SELECT bool_and(has_table_privilege(base.oid, wanted))
            FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) AS wanted)
        ORDER BY 1";
    let (view, mark) = (format!("{name}{SUFFIX}"), format!("{MARK}shared"));
    let rows = db.query(sql, &[name.into(), view.as_str().into(), mark.as_str().into()])?;
    Ok(rows.iter().map(|row| TableName { schema: row[0].string(), name: view.clone() }).collect())
}
