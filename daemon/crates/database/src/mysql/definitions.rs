//! Statements that define something, and so commit whatever is open.
//!
//! Longshore's own rows may be committed early, since setup and cleanup can be repeated from any point.
//! The changes of the job's SQL may not. So a new table is made on another connection, and a trigger
//! waits for the commit.

use super::connection::{Mysql, Written};
use super::statement::Heed;
use super::types::EXACT;
use crate::Enclosure;
use longshore_model::fault::{Cause, Fault, Result};

impl Mysql {
    pub fn is_dry(&self) -> bool {
        self.enclosure != Enclosure::None
    }

    /// Runs a definition on this connection, which commits what the transaction has done so far.
    pub fn define(&mut self, sql: &str) -> Result<()> {
        if self.is_dry() {
            let why = "a dry run cannot change a definition in MySQL, where that commits by itself";
            return Err(Fault::job(why).advise("Make the change first, or run the job in earnest."));
        }
        if self.written() == Written::Job {
            let why = "MySQL would commit the job's own SQL with this change to a definition";
            return Err(Fault::job(why).advise("Move that SQL to a step of its own."));
        }
        if ["references", "rename", "drop"].iter().any(|it| sql.to_lowercase().contains(it)) {
            self.referrers = None;
        }
        let sql = self.respelled(sql);
        self.between_transactions(|db| db.send(sql.as_bytes(), Heed::None, 0).map(drop))
    }

    /// Runs a definition and commits nothing else. The transaction must not have used its table.
    pub fn define_aside(&mut self, sql: &str) -> Result<()> {
        if self.written() == Written::Nothing {
            return self.define(sql);
        }
        let sql = format!("{}; {}", self.server.settings, self.respelled(sql));
        self.wire.sibling()?.ask(&sql).map(drop)
    }

    /// Runs a definition once the transaction has committed, or at once if there is none.
    pub fn define_later(&mut self, sql: String) -> Result<()> {
        match &mut self.transaction {
            _ if self.enclosure != Enclosure::None => {}
            Some(transaction) => transaction.after_commit.push(sql),
            None => self.define(&sql)?,
        }
        Ok(())
    }

    /// Has `sql` take a definition back, if the transaction is rolled back.
    pub fn undo_at_rollback(&mut self, sql: String) {
        if let Some(transaction) = &mut self.transaction {
            transaction.after_rollback.insert(0, sql);
        }
    }

    /// Makes a table that only this connection sees, which commits nothing.
    pub fn make_temporary(&mut self, table: &str, rest: &str) -> Result<()> {
        let sql = format!(
            "DROP TEMPORARY TABLE IF EXISTS {table}; CREATE TEMPORARY TABLE {table} {rest}"
        );
        self.send(self.respelled(&sql).as_bytes(), Heed::None, 0).map(drop)
    }

    /// Has `action` fail as busy where it would wait long for a table.
    pub fn impatiently(
        &mut self,
        action: impl FnOnce(&mut Self, &str) -> Result<()>,
    ) -> Result<()> {
        let before = self.look_up("SELECT @@lock_wait_timeout", &[])?.concat();
        let done = action(self, "SET lock_wait_timeout = 5");
        if !done.as_ref().is_err_and(|fault| fault.cause == Cause::Connection) {
            self.look_up("SET lock_wait_timeout = $1", &before)?;
        }
        done
    }

    /// The two servers have different names for the collation that compares text exactly.
    fn respelled(&self, sql: &str) -> String {
        match self.server.is_mariadb {
            true => sql.replace(&format!("COLLATE {EXACT}"), "COLLATE utf8mb4_nopad_bin"),
            false => sql.to_owned(),
        }
    }
}
