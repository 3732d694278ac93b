//! A target is guarded by triggers, which a variable of the session lets a run past.

use super::connection::{Mysql, Written};
use super::dialect::string;
use crate::{Audience, Guards, Marks, Presence, TableName};
use longshore_model::fault::Result;
use longshore_model::state::RunId;
use longshore_model::text::{abridged, digest};

/// What the names of a guard's triggers start with.
pub const GUARD: &str = "longshore_guard_";

impl Guards for Mysql {
    /// The triggers are made once the transaction has committed. Those that are there are left alone.
    fn attach(&mut self, table: &TableName, run: &RunId, guard: Option<&str>) -> Result<()> {
        if guard.is_none() {
            return Ok(());
        }
        let present = self.named_triggers(table)?;
        // The server takes 128 characters.
        let message =
            format!("{} is being loaded by Longshore run {run}", abridged(&table.name, 40));
        for (name, verb) in triggers(table, run) {
            if present.iter().all(|it| it.0 != name) {
                self.define_later(format!(
                    "CREATE TRIGGER {name} BEFORE {verb} ON {} FOR EACH ROW IF {} IS NULL THEN \
                     SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = {}; END IF",
                    table.sql(),
                    pass(table, run),
                    string(&message)
                ))?;
            }
        }
        Ok(())
    }

    fn detach(&mut self, table: &TableName, run: &RunId) -> Result<()> {
        if self.is_dry() {
            return self.pass_guard(table, run, true);
        }
        let present = self.named_triggers(table)?;
        for (name, _) in
            triggers(table, run).iter().filter(|it| present.iter().any(|own| own.0 == it.0))
        {
            let sql = format!("DROP TRIGGER IF EXISTS {name}");
            if self.written() == Written::Job {
                self.define_later(sql)
            } else {
                self.define(&sql)
            }?;
        }
        self.claim(table)
    }

    fn pass_guard(&mut self, table: &TableName, run: &RunId, passing: bool) -> Result<()> {
        let value = if passing { "1" } else { "NULL" };
        self.look_up(&format!("SET {} = {value}", pass(table, run)), &[]).map(drop)
    }

    /// MySQL has nothing that tells a table which was made again from one that ALTER TABLE has rebuilt.
    fn identity(&mut self, table: &TableName, _run: &RunId) -> Result<Option<String>> {
        Ok((self.presence(table)? != Presence::Absent).then(|| "present".into()))
    }
}

fn triggers(table: &TableName, run: &RunId) -> [(String, &'static str); 3] {
    let own = digest(&format!("{run}{table}"));
    ["insert", "update", "delete"].map(|verb| (format!("{GUARD}{verb}_{own}"), verb))
}

/// Steps that commit together pass each other's guards.
fn pass(table: &TableName, run: &RunId) -> String {
    format!("@longshore_pass_{}", digest(&format!("{}{table}", run.stem())))
}

/// A grant is for a whole database, or for tables by name. So whoever can read a new table can read the
/// target beside it too.
impl Audience for Mysql {}
