//! What lets loaders on several hosts share a run: names that a session holds on the server, and
//! sessions that the server ends by its own clock.

use crate::TableName;
use longshore_model::fault::{Fault, Result};
use std::time::Duration;

/// The defaults are for a database that one loader has to itself.
pub trait Leases {
    /// Why loaders cannot share a run in this database, if they cannot.
    fn why_no_leases(&self) -> Option<&'static str>;

    /// Takes a name until this session ends or gives it up. False if another session has it.
    fn take_name(&mut self, _name: &str) -> Result<bool> {
        Err(no_leases())
    }

    fn give_up_name(&mut self, _name: &str) -> Result<()> {
        Err(no_leases())
    }

    /// For each name, whether any session has it.
    fn names_taken(&mut self, names: &[String]) -> Result<Vec<bool>> {
        Ok(vec![false; names.len()])
    }

    /// Has the server end the session that has a name, and so roll back its transaction. The name is
    /// free once that is done, which may be later.
    fn end_session_with(&mut self, _name: &str) -> Result<()> {
        Err(no_leases())
    }

    /// Has the server end this session once it has sent nothing for this long. The session is then only
    /// good for the methods of this trait.
    fn end_when_silent(&mut self, _time: Duration) -> Result<()> {
        Err(no_leases())
    }

    /// Readies a work table for records that arrive in no order. It may have been readied before.
    fn expect_mingled_records(&mut self, _work: &TableName) -> Result<()> {
        Ok(())
    }
}

fn no_leases() -> Fault {
    Fault::job("loaders cannot share a run in this database")
}
