//! A target is known by its oid and its files, and guarded by a trigger.

use super::catalog::names;
use super::connection::Postgres;
use super::views::family;
use crate::{Datum, Guards, MARK, Session, TableName, guard_message, literal};
use longshore_model::fault::Result;
use longshore_model::name::quote;
use longshore_model::state::RunId;
use longshore_model::text::digest;

/// The table `$1`, and its partitions or children.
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

impl Guards for Postgres {
    fn attach(&mut self, table: &TableName, run: &RunId, guard: Option<&str>) -> Result<()> {
        let Some(schema) = guard else { return Ok(()) };
        let function = format!("{}.{}()", quote(schema), guard_function(table, run));
        let body = format!(
            "BEGIN
                IF current_setting('longshore.run', true) IS DISTINCT FROM {} THEN
                    RAISE object_in_use USING MESSAGE = {};
                END IF;
                RETURN NULL;
            END",
            literal(run.stem()),
            guard_message(table, run)
        );
        self.script(&format!(
            "CREATE FUNCTION {function} RETURNS trigger LANGUAGE plpgsql AS {}",
            literal(&body)
        ))?;
        // A statement trigger does not fire for a write straight into a partition.
        let tree = "(pg_class.oid = $1::regclass OR pg_class.oid IN (SELECT relid FROM pg_partition_tree($1::regclass)))";
        // Citus keeps a trigger off the shards if it is for TRUNCATE too.
        let triggers: &[_] = match self.citus {
            Some(_) => &[("", "TRUNCATE"), (":rows", "INSERT OR UPDATE OR DELETE")],
            None => &[("", "INSERT OR UPDATE OR DELETE OR TRUNCATE")],
        };
        for member in names(self, tree, &[table.sql().into()])? {
            for (suffix, events) in triggers {
                self.create_trigger(&format!(
                    "CREATE TRIGGER {} BEFORE {events} ON {} EXECUTE FUNCTION {function}",
                    quote(&format!("{MARK}{run}{suffix}")),
                    member.sql()
                ))?;
            }
        }
        Ok(())
    }

    /// Only a table's owner may drop a trigger, but it goes with its function.
    fn detach(&mut self, table: &TableName, run: &RunId) -> Result<()> {
        let sql = "SELECT oid::regprocedure::text FROM pg_proc WHERE proname = $1::name
            AND (pg_has_role(proowner, 'USAGE')
                OR oid IN (SELECT tgfoid FROM pg_trigger WHERE tgname = $2::name))";
        let names = [guard_function(table, run), format!("{MARK}{run}")].map(Datum::Text);
        self.query(sql, &names)?.iter().try_for_each(|function| {
            self.script(&format!("DROP FUNCTION {} CASCADE", function[0].string()))
        })
    }

    fn pass_guard(&mut self, _table: &TableName, run: &RunId, passing: bool) -> Result<()> {
        if passing {
            self.query("SELECT set_config('longshore.run', $1, true)", &[run.stem().into()])?;
            self.share_settings(&["longshore.run"])?;
        }
        Ok(())
    }

    /// A view keeps its oid when it is pointed at another table, so what it reads counts too.
    fn identity(&mut self, table: &TableName, _run: &RunId) -> Result<Option<String>> {
        let family = family("to_regclass($1)::oid", false);
        let sql = format!("{family} SELECT string_agg(id::text, ' ' ORDER BY id) FROM family");
        Ok(self.value(&sql, &[table.sql().as_str().into()])?.shown())
    }

    /// The storage that the run has written to, in this transaction or an `earlier` one.
    fn footprint(&mut self, table: &TableName, earlier: &str) -> Result<Option<String>> {
        // Grants on columns alone do not let a role see a row's age.
        let sql = format!(
            "{FAMILY}, {STORAGE} SELECT coalesce(string_agg(mark, ' '), '') FROM storage
        WHERE has_table_privilege($1, 'SELECT') AND ({KNOWN} OR (SELECT count(*) FROM family) = 1
            OR pg_stat_get_xact_tuples_inserted(id) + pg_stat_get_xact_tuples_updated(id) > 0)"
        );
        if self.is_empty(table)? {
            return Ok(None);
        }
        Ok(self.value(&sql, &[table.sql().as_str().into(), earlier.into()])?.shown())
    }

    /// VACUUM FULL gives the rows new files too, but they stay older than those. A change of type makes
    /// them as old as itself. A partition that was dropped or detached is no longer the target's.
    fn keeps(&mut self, table: &TableName, footprint: &str) -> Result<bool> {
        let name = table.sql();
        let moved = format!(
            "{FAMILY}, {STORAGE} SELECT id::bigint, age FROM storage
        WHERE {KNOWN} AND mark <> ALL (string_to_array($2, ' '))"
        );
        let survivor = format!(
        "SELECT 1 FROM {name} WHERE tableoid = $1::oid AND (age(xmin) > $2 OR (age(xmin) = $2
            AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = $1::oid AND age(xmin) = $2))) LIMIT 1"
    );
        for storage in self.query(&moved, &[name.as_str().into(), footprint.into()])? {
            let survives = match self.shards_keep_rows(&storage[0])? {
                Some(keeps) => keeps,
                None => !self.query(&survivor, &storage)?.is_empty(),
            };
            if !survives {
                return Ok(false);
            }
        }
        Ok(!self.is_empty(table)?)
    }
}

fn guard_function(table: &TableName, run: &RunId) -> String {
    format!("longshore_guard_{}", digest(&format!("{run}{table}")))
}
