//! Advisory locks for jobs and setups, and a table lock for a target's definition.

use super::connection::Postgres;
use super::views::family;
use crate::{Datum, Leases, Locks, MARK, Session, TableName, literal};
use longshore_model::fault::Result;
use longshore_model::name::JobName;
use longshore_model::text::checksum;

impl Locks for Postgres {
    fn hold(&mut self, job: &JobName) -> Result<bool> {
        self.job = job.to_string();
        if self.take_name(&format!("job:{job}"))? {
            self.expect_predecessor();
            return Ok(true);
        }
        // The server may not have noticed yet that this same process lost its last connection.
        self.script(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid <> pg_backend_pid() \
             AND usename = session_user AND application_name = current_setting('application_name')",
        )?;
        Ok(false)
    }

    /// A dry run would keep them out to its end.
    fn exclude_other_setups(&mut self) -> Result<()> {
        if self.enclosure != crate::Enclosure::None {
            return Ok(());
        }
        self.script(&format!("SELECT pg_advisory_xact_lock({})", advisory_key("setup")))
    }

    fn pin(&mut self, table: &TableName, alone: bool) -> Result<Option<String>> {
        self.await_predecessor(true)?;
        let (name, mode) = (table.sql(), if alone { "EXCLUSIVE" } else { "ROW EXCLUSIVE" });
        // A role with grants on columns alone may not lock the table, but reading it keeps ALTER out too.
        let lock = format!(
            "BEGIN LOCK TABLE {name} IN {mode} MODE;
        EXCEPTION WHEN insufficient_privilege THEN PERFORM FROM {name} LIMIT 0;
            WHEN undefined_table OR invalid_schema_name THEN NULL;
        END"
        );
        self.script(&format!("DO {}", literal(&lock)))?;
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
            format!(
                "SELECT {of} || ':' || xmin FROM {catalog} WHERE {of} = ANY (ARRAY(TABLE family))"
            )
        });
        let rows = rows.join(" UNION ALL ");
        let family = family(&format!("to_regclass({})::oid", literal(&name)), true);
        let digest = "hashtextextended(string_agg(v, ',' ORDER BY v), 0)::text";
        let rows =
            self.look_up(&format!("{family} SELECT {digest} FROM ({rows}) AS versions (v)"))?;
        Ok(rows.concat().first().and_then(Datum::shown))
    }
}

pub fn advisory_key(purpose: &str) -> i64 {
    checksum(&format!("{MARK}{purpose}")).cast_signed()
}
