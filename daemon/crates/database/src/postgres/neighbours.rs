//! Who waits for this session, and how many more the server has room for.

use super::connection::Postgres;
use crate::{Neighbours, Session};
use longshore_model::fault::Result;

/// Unlike `pg_stat_activity`, `pg_locks` is read afresh each time within a transaction.
const WAITED_FOR: &str = "SELECT 1 FROM pg_locks
    WHERE CASE WHEN NOT granted THEN pg_backend_pid() = ANY (pg_blocking_pids(pid)) END LIMIT 1";

/// Any role sees each session's database and role. A limit of -1 is none, and `least` passes over NULL.
const FREE: &str = "
    WITH sessions AS (SELECT datid, usesysid FROM pg_stat_activity WHERE datid IS NOT NULL AND usesysid IS NOT NULL)
    SELECT least(
        current_setting('max_connections')::int - (SELECT count(*) FROM sessions)
            - current_setting('superuser_reserved_connections')::int
            - coalesce(current_setting('reserved_connections', true)::int, 0),
        (SELECT nullif(datconnlimit, -1) - (SELECT count(*) FROM sessions WHERE datid = pg_database.oid)
            FROM pg_database WHERE datname = current_database()),
        (SELECT nullif(rolconnlimit, -1) - (SELECT count(*) FROM sessions WHERE usesysid = pg_roles.oid)
            FROM pg_roles WHERE rolname = $1::name))";

impl Neighbours for Postgres {
    fn is_in_the_way(&mut self) -> Result<bool> {
        Ok(!self.query(WAITED_FOR, &[])?.is_empty() || self.is_in_the_way_on_workers()?)
    }

    fn spare_connections(&mut self) -> Result<usize> {
        self.script("SELECT pg_stat_clear_snapshot()")?;
        let login = self.login.as_str().into();
        Ok(self.value(FREE, &[login])?.number() as usize / 4)
    }
}
