//! Citus 11 and later: PostgreSQL as the coordinator of a cluster, whose workers hold the rows.
//!
//! The ledger, the log and the error tables stay on the coordinator. Work tables lie on the workers, beside
//! their targets. In a database without the extension, nothing here sends a statement.

mod catalog;
mod commits;
mod refusals;
mod settings;
mod work_tables;

use super::connection::Postgres;
use crate::{Datum, Session};
use longshore_model::fault::{Cause, Fault, Result};
use std::time::{Duration, Instant};

/// Who waits for whom on any node. A global process id ends in the id of the process on its own node.
const HOLDERS: &str = "SELECT string_agg(DISTINCT pid::text, ', ') FROM (
    SELECT unnest(pg_blocking_pids($1::int))
    UNION SELECT blocking_gpid % 10000000000 FROM citus_lock_waits
    WHERE waiting_gpid = citus_backend_gpid() - pg_backend_pid() + $1) AS holders (pid)";

/// Asking the workers who waits takes a new connection to each.
const ASKS_EVERY: Duration = Duration::from_secs(2);

impl Postgres {
    /// Makes the session's settings too, which the job's own SQL may have taken away.
    pub(super) fn note_citus(&mut self, is_installed: bool) -> Result<()> {
        if !is_installed {
            self.citus = None;
            return Ok(());
        }
        self.citus.get_or_insert_default();
        self.wire.locks.iter_mut().for_each(|watch| watch.holders = HOLDERS);
        self.script(settings::NEEDED)?;
        self.share_session()
    }

    /// The answers to a query that gives, for each node or shard, whether it has answered and what.
    fn ask_nodes(&mut self, sql: &str, params: &[Datum]) -> Result<Vec<String>> {
        let answer = |row: &Vec<Datum>| match (row[0].number(), row[1].string()) {
            (1, answer) => Ok(answer),
            (_, error) => Err(Fault::new(Cause::Connection, format!("a worker failed: {error}"))),
        };
        self.query(sql, params)?.iter().map(answer).collect()
    }

    pub(super) fn is_in_the_way_on_workers(&mut self) -> Result<bool> {
        let sql =
            "SELECT 1 FROM citus_lock_waits WHERE blocking_gpid = citus_backend_gpid() LIMIT 1";
        let Some(citus) = &mut self.citus else { return Ok(false) };
        if citus.has_asked.get_or_insert_with(Instant::now).elapsed() < ASKS_EVERY {
            return Ok(false);
        }
        citus.has_asked = None;
        Ok(!self.query(sql, &[])?.is_empty())
    }
}
