//! Transactions and savepoints.

use super::connection::{Mysql, Transaction, Written};
use super::dialect::{DIALECT, string};
use super::locks::SETUPS;
use super::statement::Heed;
use crate::Savepoint;
use longshore_model::fault::Result;

impl Mysql {
    pub fn written(&self) -> Written {
        self.transaction.as_ref().map_or(Written::Nothing, |it| it.written)
    }

    pub fn note_write(&mut self, whose: Written) {
        self.transaction.iter_mut().for_each(|it| it.written = it.written.max(whose));
    }

    pub fn open(&mut self, is_trial: bool) -> Result<()> {
        // The server would commit one that is open.
        self.close(false)?;
        self.start()?;
        self.transaction = Some(Transaction { is_trial, ..Transaction::default() });
        Ok(())
    }

    pub fn close(&mut self, commits: bool) -> Result<()> {
        if commits {
            self.check_transaction()?;
        }
        let Some(transaction) = self.transaction.take() else { return Ok(()) };
        self.end(commits)?;
        let due = if commits { transaction.after_commit } else { transaction.after_rollback };
        let done = due.iter().try_for_each(|sql| self.define(sql));
        if transaction.excludes_setups {
            self.unlock(SETUPS)?;
        }
        done
    }

    /// Commits what is open, runs `action`, and goes on in a new transaction with the same savepoints.
    pub fn between_transactions<T>(
        &mut self,
        action: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.check_transaction()?;
        let Some(transaction) = self.transaction.take() else { return action(self) };
        let done = self.end(true).and_then(|()| action(self));
        let started = self.start().and_then(|()| {
            (1..=transaction.depth).try_for_each(|depth| {
                self.wire.ask(&format!("SAVEPOINT longshore_{depth}")).map(drop)
            })
        });
        let is_lost = started.is_err();
        self.transaction = Some(Transaction { written: Written::Nothing, is_lost, ..transaction });
        done.and_then(|value| started.map(|()| value))
    }

    fn start(&mut self) -> Result<()> {
        let sql = match self.is_strict {
            true => format!("XA START {}", self.xid()),
            false => "START TRANSACTION".into(),
        };
        self.wire.ask(&sql).map(drop)
    }

    fn end(&mut self, commits: bool) -> Result<()> {
        if !self.is_strict {
            return self.wire.ask(if commits { "COMMIT" } else { "ROLLBACK" }).map(drop);
        }
        let xid = self.xid();
        if commits {
            return self.wire.ask(&format!("XA END {xid}; XA COMMIT {xid} ONE PHASE")).map(drop);
        }
        // After a deadlock either may be refused, and the transaction is gone all the same.
        _ = self.wire.ask(&format!("XA END {xid}"));
        let undone = self.wire.ask(&format!("XA ROLLBACK {xid}"));
        if self.wire.ask("DO 0")?.in_transaction { undone.map(drop) } else { Ok(()) }
    }

    fn xid(&self) -> String {
        string(&format!("longshore {}", self.holder))
    }

    /// Runs `sql` if it is one of the dialect's statements for savepoints. The server keeps only one
    /// savepoint of a name, so each gets its depth.
    pub fn as_savepoint(&mut self, sql: &str) -> Option<Result<()>> {
        let Savepoint { set, keep, undo } = DIALECT.savepoint();
        let transaction = self.transaction.as_mut()?;
        let depth = if sql == set {
            transaction.depth += 1;
            transaction.depth
        } else if sql == undo || Some(sql) == keep {
            transaction.depth = transaction.depth.saturating_sub(1);
            transaction.depth + 1
        } else {
            return None;
        };
        let sql = sql.replace("longshore_try", &format!("longshore_{depth}"));
        Some(self.send(sql.as_bytes(), Heed::None, 0).map(drop))
    }
}
