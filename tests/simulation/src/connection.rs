//! A connection that loses requests and answers, and whose client can die at any call.

use crate::host::{Mishap, Process};
use longshore_database::apply::{Outcome, Routine};
use longshore_database::*;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::name::{JobName, SqlName};
use longshore_model::state::RunId;
use std::sync::Arc;

pub struct Connection {
    /// `None` once it is lost, which rolls its transaction back.
    db: Option<Box<dyn Database>>,
    dialect: &'static dyn Dialect,
    process: Arc<Process>,
}

impl Connection {
    pub fn new(db: Box<dyn Database>, process: Arc<Process>) -> Self {
        Self { dialect: db.dialect(), db: Some(db), process }
    }

    fn call<T>(
        &mut self,
        name: &str,
        call: impl FnOnce(&mut dyn Database) -> Result<T>,
    ) -> Result<T> {
        let lost = || Fault::new(Cause::Connection, "the connection is lost");
        let mut db = self.db.take().filter(|_| !self.process.is_dead()).ok_or_else(lost)?;
        let (done, what) = match (self.process.next_mishap(), name) {
            (None | Some(Mishap::Stop), _) => {
                let answer = call(&mut *db);
                self.db = Some(db);
                return answer;
            }
            (Some(Mishap::Crash { done }), _) => {
                self.process.crash();
                (done, "crash at a database call")
            }
            (Some(Mishap::ConnectionLost { done: true }), "commit") => {
                (true, "COMMIT's answer lost")
            }
            (Some(Mishap::ConnectionLost { done: true }), _) => (true, "answer lost"),
            (Some(Mishap::ConnectionLost { done: false }), _) => (false, "request lost"),
        };
        self.process.note(what);
        if done {
            _ = call(&mut *db);
        }
        Err(lost())
    }
}

macro_rules! passed_on {
    ($($name:ident($($argument:ident: $type:ty),*) -> $answer:ty;)*) => {$(
        fn $name(&mut self, $($argument: $type),*) -> Result<$answer> {
            self.call(stringify!($name), |db| db.$name($($argument),*))
        }
    )*};
}

impl Database for Connection {
    fn dialect(&self) -> &'static dyn Dialect {
        self.dialect
    }

    /// Every other holder is taken for dead, so only the fence keeps a frozen one out.
    fn hold(&mut self, _job: &JobName) -> Result<bool> {
        self.call("hold", |_| Ok(true))
    }

    fn begin(&mut self) -> Result<()> {
        self.process.before_a_transaction();
        self.call("begin", |db| db.begin())
    }

    passed_on! {
        commit() -> ();
        exclude_other_setups() -> ();
        script(sql: &str) -> ();
        execute(sql: &str, params: &[Datum]) -> u64;
        query(sql: &str, params: &[Datum]) -> Vec<Vec<Datum>>;
        copy(table: &TableName, columns: &[String], rows: &Rows, extent: Extent) -> ();
        find(name: &SqlName) -> Option<TableName>;
        default_schema() -> String;
        describe(name: &TableName) -> Table;
        tables_named(name: &str) -> Vec<TableName>;
        create(table: &TableName, columns: &str, mark: &str) -> ();
        presence(table: &TableName) -> Presence;
        drop_table(table: &TableName) -> ();
        attach(table: &TableName, run: &RunId, guard: bool) -> ();
        detach(table: &TableName, run: &RunId) -> ();
        identity(table: &TableName, run: &RunId) -> Option<String>;
        pass_guard(table: &TableName, run: &RunId, passing: bool) -> ();
        pin(table: &TableName, alone: bool) -> Option<String>;
        apply_singly(routine: &Routine, outcome: &mut Outcome) -> ();
    }
}
