//! Named locks for jobs and setups, and making sure that a target stands still.

use super::connection::Mysql;
use crate::{Datum, Locks, MARK, Neighbours, TableName};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::name::JobName;
use longshore_model::text::digest;

pub const SETUPS: &str = "setup";

/// A year. MariaDB has no wait without end.
const PATIENCE: u64 = 31_536_000;

impl Locks for Mysql {
    fn hold(&mut self, job: &JobName) -> Result<bool> {
        self.lock(&format!("job:{job}"), 0)
    }

    fn exclude_other_setups(&mut self) -> Result<()> {
        if self.transaction.as_ref().is_none_or(|it| it.excludes_setups) {
            return Ok(());
        }
        if !self.lock(SETUPS, PATIENCE)? {
            return Err(Fault::new(Cause::Busy, "the wait for another setup was broken off"));
        }
        self.transaction.iter_mut().for_each(|it| it.excludes_setups = true);
        Ok(())
    }

    /// A transaction that has read a table holds off ALTER TABLE until it ends. LOCK TABLES would
    /// commit, so other writers are kept only from the rows that are there.
    fn pin(&mut self, table: &TableName, alone: bool) -> Result<Option<String>> {
        let sql = match alone {
            true => format!("SELECT count(*) FROM {} FOR UPDATE", table.sql()),
            false => format!("SELECT 1 FROM {} LIMIT 0", table.sql()),
        };
        match self.look_up(&sql, &[]) {
            Err(fault) if fault.table_error.is_some() => return Ok(None),
            locked => locked?,
        };
        let definition = self.show_create(&table.name)?.unwrap_or_default();
        // The table's options have its next number among them.
        let columns = definition.rsplit_once(" AUTO_INCREMENT=").map_or(&*definition, |it| it.0);
        let columns = columns.rsplit_once("\n) ").map_or(columns, |it| it.0);
        Ok(Some(digest(&format!("{columns}{}", self.triggers(table)?.concat()))))
    }
}

impl Mysql {
    /// A lock's name holds for the whole server.
    pub fn lock_name(&self, purpose: &str) -> Datum {
        Datum::Text(format!("{MARK}{}", digest(&format!("{}/{purpose}", self.server.database))))
    }

    pub fn lock(&mut self, purpose: &str, seconds: u64) -> Result<bool> {
        let answer =
            self.look_up("SELECT get_lock($1, $2)", &[self.lock_name(purpose), seconds.into()])?;
        Ok(answer.concat() == [Datum::Integer(1)])
    }

    pub fn unlock(&mut self, purpose: &str) -> Result<()> {
        self.look_up("DO release_lock($1)", &[self.lock_name(purpose)]).map(drop)
    }

    /// Gives the lock on setups back before the transaction ends.
    pub fn admit_other_setups(&mut self) -> Result<()> {
        let had =
            self.transaction.as_mut().is_some_and(|it| std::mem::take(&mut it.excludes_setups));
        if had { self.unlock(SETUPS) } else { Ok(()) }
    }
}

impl Neighbours for Mysql {
    fn spare_connections(&mut self) -> Result<usize> {
        let sql = "SELECT @@max_connections, @@max_user_connections, count(*) \
            FROM information_schema.processlist WHERE user = substring_index(user(), '@', 1)";
        let [most, most_own, own] =
            self.look_up(sql, &[])?.concat().try_into().unwrap_or([const { Datum::Null }; 3]);
        let status = self.look_up("SHOW GLOBAL STATUS LIKE 'Threads_connected'", &[])?.concat();
        let all = status.last().and_then(|it| it.string().parse().ok()).unwrap_or(u64::MAX);
        let free = most.number().saturating_sub(all);
        let free = match most_own.number() {
            0 => free,
            limit => free.min(limit.saturating_sub(own.number())),
        };
        Ok((free / 4) as usize)
    }
}
