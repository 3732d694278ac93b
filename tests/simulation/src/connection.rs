//! A connection that loses requests and answers, and whose client can die at any call.

use crate::host::{Mishap, Process};
use longshore_database::apply::{Layout, Outcome, Routine, Step};
use longshore_database::*;
use longshore_job::Plan;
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

impl Session for Connection {
    fn dialect(&self) -> &'static dyn Dialect {
        self.dialect
    }

    fn begin(&mut self) -> Result<()> {
        self.process.before_a_transaction();
        self.call("begin", |db| db.begin())
    }

    passed_on! {
        begin_trial() -> ();
        commit() -> ();
        rollback() -> ();
        script(sql: &str) -> ();
        execute(sql: &str, params: &[Datum]) -> u64;
        query(sql: &str, params: &[Datum]) -> Vec<Vec<Datum>>;
        validate(sql: &str) -> ();
    }
}

impl JobSql for Connection {
    passed_on! {
        job_script(sql: &str) -> ();
        reset_session() -> ();
        contain(commands: &[String], sequences: bool) -> Option<String>;
    }
}

impl Locks for Connection {
    /// Every other holder is taken for dead, so only the fence keeps a frozen one out.
    fn hold(&mut self, _job: &JobName) -> Result<bool> {
        self.call("hold", |_| Ok(true))
    }

    passed_on! {
        exclude_other_setups() -> ();
        pin(table: &TableName, alone: bool) -> Option<String>;
    }
}

impl Catalog for Connection {
    passed_on! {
        find(name: &SqlName) -> Option<TableName>;
        default_schema() -> String;
        tables_named(name: &str) -> Vec<TableName>;
        describe(name: &TableName) -> Table;
        may_read_tables(expressions: &str) -> bool;
    }
}

impl Marks for Connection {
    passed_on! {
        create(table: &TableName, columns: &str, mark: &str) -> ();
        adopt(table: &TableName, mark: &str) -> ();
        presence(table: &TableName) -> Presence;
        drop_table(table: &TableName) -> ();
    }
}

impl Guards for Connection {
    passed_on! {
        attach(table: &TableName, run: &RunId, guard: bool) -> ();
        detach(table: &TableName, run: &RunId) -> ();
        pass_guard(table: &TableName, run: &RunId, passing: bool) -> ();
        identity(table: &TableName, run: &RunId) -> Option<String>;
        footprint(table: &TableName, earlier: &str) -> Option<String>;
        keeps(table: &TableName, footprint: &str) -> bool;
    }
}

impl Audience for Connection {
    passed_on! {
        role_switches() -> Vec<String>;
        stranger_to(table: &TableName) -> Option<String>;
        partial_viewer(table: &TableName) -> Option<String>;
        publication_of(schema: &str) -> Option<String>;
        share(table: &TableName, subject: Subject) -> ();
        shares(name: &str) -> Vec<TableName>;
    }
}

impl BulkPath for Connection {
    passed_on! {
        copy(table: &TableName, columns: &[String], rows: &Rows, extent: Extent) -> ();
        scratch(columns: &str, schema: &str) -> TableName;
        seal(work: &TableName) -> ();
        check_values(ty: &Type, values: &[&str]) -> Vec<(usize, String)>;
    }
}

impl Applying for Connection {
    fn defer(&mut self, on: bool) {
        self.db.iter_mut().for_each(|db| db.defer(on));
    }

    passed_on! {
        admit(layout: &Layout, plan: &Plan) -> ();
        applying(on: bool) -> ();
        apply_singly(routine: &Routine, outcome: &mut Outcome) -> ();
        insert_set(sql: &str, table: &Table, step: &Step) -> u64;
        broken_constraint() -> Option<Fault>;
        advance_sequence(table: &TableName, column: &str) -> ();
    }
}
