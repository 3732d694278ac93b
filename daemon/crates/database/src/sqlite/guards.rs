//! A target is known, and guarded, by triggers.

use super::connection::Sqlite;
use crate::{Audience, Guards, MARK, Session, TableName, guard_message};
use longshore_model::fault::{Fault, Result};
use longshore_model::name::quote;
use longshore_model::state::RunId;

impl Guards for Sqlite {
    /// SQLite gives tables no identity, but their triggers go when they are dropped. This one
    /// watches a column that does not exist, so it never runs.
    fn attach(&mut self, table: &TableName, run: &RunId, guard: Option<&str>) -> Result<()> {
        let guard = guard.is_some();
        if self.of_virtual(table)?.is_some() {
            let refusal = Fault::job("a virtual table can have no guard").advise("Remove `guard`.");
            return if guard { Err(refusal) } else { Ok(()) };
        }
        let (tag, name) = (quote(&trigger(table, run, "tag")), quote(&table.name));
        let view = "SELECT 1 FROM sqlite_schema WHERE type = 'view' AND name = $1";
        let is_table = self.query(view, &[table.name.as_str().into()])?.is_empty();
        let time = if is_table { "BEFORE" } else { "INSTEAD OF" };
        self.script(&format!(
            "CREATE TRIGGER {tag} {time} UPDATE OF {tag} ON {name} BEGIN SELECT 1; END"
        ))?;
        if guard { self.pass_guard(table, run, false) } else { Ok(()) }
    }

    fn detach(&mut self, table: &TableName, run: &RunId) -> Result<()> {
        self.pass_guard(table, run, true)?;
        self.script(&format!("DROP TRIGGER IF EXISTS {}", quote(&trigger(table, run, "tag"))))
    }

    /// The guard is away only inside this transaction, which keeps all other writers out.
    fn pass_guard(&mut self, table: &TableName, run: &RunId, passing: bool) -> Result<()> {
        let (name, message) = (quote(&table.name), guard_message(table, run));
        guards(table, run).iter().try_for_each(|(guard, verb)| {
            self.script(&match (passing, quote(guard)) {
                (true, guard) => format!("DROP TRIGGER IF EXISTS {guard}"),
                (false, guard) => format!(
                    "CREATE TRIGGER {guard} BEFORE {verb} ON {name} BEGIN SELECT RAISE(ABORT, {message}); END"
                ),
            })
        })
    }

    fn identity(&mut self, table: &TableName, run: &RunId) -> Result<Option<String>> {
        let sql = "SELECT 'tagged' FROM sqlite_schema WHERE type = 'trigger' AND name = $1 AND tbl_name = $2";
        let found = self.value(
            sql,
            &[trigger(table, run, "tag").as_str().into(), table.name.as_str().into()],
        )?;
        found.shown().map_or_else(|| self.of_virtual(table), |found| Ok(Some(found)))
    }
}

/// SQLite has no roles: whoever can read the file can read every table.
impl Audience for Sqlite {}

impl Sqlite {
    /// The definition of a virtual table, which can have no triggers.
    fn of_virtual(&mut self, table: &TableName) -> Result<Option<String>> {
        let sql =
            "SELECT sql FROM sqlite_schema WHERE type = 'table' AND rootpage = 0 AND name = $1";
        Ok(self.value(sql, &[table.name.as_str().into()])?.shown())
    }
}

fn guards(table: &TableName, run: &RunId) -> [(String, &'static str); 3] {
    ["INSERT", "UPDATE", "DELETE"].map(|verb| (trigger(table, run, verb), verb))
}

/// The name of one of a run's triggers on a target.
fn trigger(table: &TableName, run: &RunId, purpose: &str) -> String {
    format!("{MARK}{run}:{purpose}:{}", table.name)
}
