//! Noticing what other sessions do to a target between a run's transactions.

use crate::{Database, TableName, literal};
use longshore_model::fault::Result;

const FAMILY: &str = "WITH RECURSIVE family (id) AS (
    SELECT to_regclass($1)::oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = id)";

/// The table or its partitions, each with a text that changes when its rows get new files, as in
/// TRUNCATE, or when a crash empties it.
const STORAGE: &str = "storage AS (
    SELECT id, age(pg_class.xmin) AS age, id || ':' || relfilenode || CASE WHEN relpersistence = 'u'
        THEN ':' || extract(epoch FROM pg_stat_get_bgwriter_stat_reset_time()) ELSE '' END AS mark
    FROM pg_class JOIN family ON oid = id WHERE relkind = 'r')";

/// True of the storage that the footprint `$2` has.
const KNOWN: &str = "id::text IN (SELECT split_part(unnest(string_to_array($2, ' ')), ':', 1))";

pub fn pin(db: &mut dyn Database, table: &TableName, alone: bool) -> Result<Option<String>> {
    let (name, mode) = (table.sql(), if alone { "EXCLUSIVE" } else { "ROW EXCLUSIVE" });
    // A role with grants on columns alone may not lock the table, but reading it keeps ALTER out too.
    let lock = format!(
        "BEGIN LOCK TABLE {name} IN {mode} MODE;
        EXCEPTION WHEN insufficient_privilege THEN PERFORM FROM {name} LIMIT 0;
            WHEN undefined_table OR invalid_schema_name THEN NULL;
        END"
    );
    db.script(&format!("DO {}", literal(&lock)))?;
    // A catalog's row names the transaction that last changed it. A foreign key has triggers.
    let catalogs = [
        ("pg_class", "oid"),
        ("pg_attribute", "attrelid"),
        ("pg_index", "indrelid"),
        ("pg_constraint", "conrelid"),
        ("pg_trigger", "tgrelid"),
        ("pg_rewrite", "ev_class"),
    ];
    let rows = catalogs.map(|(catalog, of)| {
        format!("SELECT {of} || ':' || xmin FROM {catalog} WHERE {of} = ANY (ARRAY(TABLE family))")
    });
    let rows = rows.join(" UNION ALL ");
    let sql =
        format!("{FAMILY} SELECT md5(string_agg(v, ',' ORDER BY v)) FROM ({rows}) AS versions (v)");
    Ok(db.value(&sql, &[name.as_str().into()])?.shown())
}

/// The storage that the run has written to, in this transaction or an `earlier` one.
pub fn footprint(
    db: &mut dyn Database,
    table: &TableName,
    earlier: &str,
) -> Result<Option<String>> {
    // Grants on columns alone do not let a role see a row's age.
    let sql = format!(
        "{FAMILY}, {STORAGE} SELECT coalesce(string_agg(mark, ' '), '') FROM storage
        WHERE has_table_privilege($1, 'SELECT') AND ({KNOWN} OR (SELECT count(*) FROM family) = 1
            OR pg_stat_get_xact_tuples_inserted(id) + pg_stat_get_xact_tuples_updated(id) > 0)"
    );
    if db.is_empty(table)? {
        return Ok(None);
    }
    Ok(db.value(&sql, &[table.sql().as_str().into(), earlier.into()])?.shown())
}

/// VACUUM FULL gives the rows new files too, but they stay older than those. A change of type makes
/// them as old as itself. A partition that was dropped or detached is no longer the target's.
pub fn keeps(db: &mut dyn Database, table: &TableName, footprint: &str) -> Result<bool> {
    let name = table.sql();
    let moved = format!(
        "{FAMILY}, {STORAGE} SELECT id::bigint, age FROM storage
        WHERE {KNOWN} AND mark <> ALL (string_to_array($2, ' '))"
    );
    let survivor = format!(
        "SELECT 1 FROM {name} WHERE tableoid = $1::oid AND (age(xmin) > $2 OR (age(xmin) = $2
            AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = $1::oid AND age(xmin) = $2))) LIMIT 1"
    );
    for storage in db.query(&moved, &[name.as_str().into(), footprint.into()])? {
        if db.query(&survivor, &storage)?.is_empty() {
            return Ok(false);
        }
    }
    Ok(!db.is_empty(table)?)
}
