//! Names as the server's named locks, and the timeout that ends a silent session.

use super::connection::Mysql;
use super::error;
use crate::{Datum, Leases, joined};
use longshore_model::fault::Result;
use std::time::Duration;

const NO_SUCH_SESSION: u16 = 1094;

impl Leases for Mysql {
    fn why_no_leases(&self) -> Option<&'static str> {
        None
    }

    fn take_name(&mut self, name: &str) -> Result<bool> {
        self.lock(name, 0)
    }

    fn give_up_name(&mut self, name: &str) -> Result<()> {
        self.unlock(name)
    }

    fn names_taken(&mut self, names: &[String]) -> Result<Vec<bool>> {
        Ok(self.sessions_with(names)?.iter().map(|it| *it != Datum::Null).collect())
    }

    fn end_session_with(&mut self, name: &str) -> Result<()> {
        let Some(Datum::Integer(session)) = self.sessions_with(&[name.into()])?.pop() else {
            return Ok(());
        };
        match self.look_up(&format!("KILL CONNECTION {session}"), &[]) {
            Err(fault) if error::number(&fault) == NO_SUCH_SESSION => Ok(()),
            ended => ended.map(drop),
        }
    }

    fn end_when_silent(&mut self, time: Duration) -> Result<()> {
        self.look_up("SET SESSION wait_timeout = $1", &[time.as_secs().max(1).into()]).map(drop)
    }
}

impl Mysql {
    fn sessions_with(&mut self, names: &[String]) -> Result<Vec<Datum>> {
        let locks: Vec<_> = names.iter().map(|name| self.lock_name(name)).collect();
        let calls = joined((1..=locks.len()).map(|place| format!("is_used_lock(${place})")), ", ");
        Ok(self.look_up(&format!("SELECT {calls}"), &locks)?.concat())
    }
}
