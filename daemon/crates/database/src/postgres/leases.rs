//! Names as advisory locks, and the timeouts that end a silent session.

use super::connection::Postgres;
use super::locks::advisory_key;
use crate::rules::RECORD;
use crate::{Datum, Leases, Session, TableName};
use longshore_model::fault::Result;
use std::collections::HashSet;
use std::time::Duration;

/// Each advisory lock of this database that has one key, with the process that holds it.
const LOCKS: &str = "SELECT (classid::bigint << 32) | objid::bigint AS key, pid FROM pg_locks
    WHERE locktype = 'advisory' AND objsubid = 1 AND granted
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";

impl Leases for Postgres {
    fn why_no_leases(&self) -> Option<&'static str> {
        None
    }

    fn take_name(&mut self, name: &str) -> Result<bool> {
        Ok(self.value("SELECT pg_try_advisory_lock($1)::int", &[key(name)])?.number() == 1)
    }

    fn give_up_name(&mut self, name: &str) -> Result<()> {
        self.query("SELECT pg_advisory_unlock($1)::int", &[key(name)]).map(drop)
    }

    fn names_taken(&mut self, names: &[String]) -> Result<Vec<bool>> {
        let rows = self.query(&format!("SELECT key::text FROM ({LOCKS}) AS locks"), &[])?;
        let taken: HashSet<_> = rows.iter().map(|row| row[0].string()).collect();
        Ok(names.iter().map(|name| taken.contains(&advisory_key(name).to_string())).collect())
    }

    fn end_session_with(&mut self, name: &str) -> Result<()> {
        let sql =
            format!("SELECT pg_terminate_backend(pid)::int FROM ({LOCKS}) AS locks WHERE key = $1");
        self.query(&sql, &[key(name)]).map(drop)
    }

    /// Before version 14 only a transaction can time out. This one never holds a snapshot while it is idle.
    fn end_when_silent(&mut self, time: Duration) -> Result<()> {
        let milliseconds = time.as_millis();
        if self.version >= 140_000 {
            return self.script(&format!("SET idle_session_timeout = {milliseconds}"));
        }
        self.script(&format!("SET idle_in_transaction_session_timeout = {milliseconds}"))?;
        self.begin()
    }

    /// A block-range index would have each range read the blocks of every loader.
    fn expect_mingled_records(&mut self, work: &TableName) -> Result<()> {
        let sql = "SELECT 1 FROM pg_index WHERE indrelid = $1::regclass";
        if !self.query(sql, &[work.sql().as_str().into()])?.is_empty() {
            return Ok(());
        }
        self.script(&format!("CREATE INDEX ON {} ({RECORD})", work.sql()))
    }
}

fn key(name: &str) -> Datum {
    Datum::Integer(advisory_key(name))
}
