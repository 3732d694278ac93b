//! The transactions that would find a successor only part filled.
//!
//! A query finds a table by its name as of now, and the rows as of its snapshot. So a transaction with
//! an old snapshot, which has not touched the target yet, would see the successor as it was back then.

use crate::Session;
use crate::postgres::connection::Postgres;
use longshore_model::fault::Result;
use std::time::Duration;

/// They are waited for in this many steps of this length.
const WAIT: (usize, Duration) = (40, Duration::from_millis(25));

/// Any role may see these columns. Autovacuum has no role.
const HOLDERS: &str =
    "SELECT pid, virtualtransaction FROM pg_stat_activity JOIN pg_locks USING (pid)
    WHERE datname = current_database() AND pid <> pg_backend_pid() AND usesysid IS NOT NULL
    AND backend_xmin IS NOT NULL AND locktype = 'virtualxid' AND virtualxid = virtualtransaction";

/// Waits a little for the snapshots of this moment to go. Returns the process of one that has not.
pub fn outwait(db: &mut Postgres) -> Result<Option<u64>> {
    let mut holders = || {
        db.script("SELECT pg_stat_clear_snapshot()")?;
        db.query(HOLDERS, &[])
    };
    let mut old = holders()?;
    for _ in 0..WAIT.0 {
        if old.is_empty() {
            break;
        }
        std::thread::sleep(WAIT.1);
        let now = holders()?;
        old.retain(|holder| now.contains(holder));
    }
    Ok(old.first().map(|holder| holder[0].number()))
}
