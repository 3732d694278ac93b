//! A connection that loses requests and answers, and whose client can die at any call.

use crate::process::{Mishap, Process};
use longshore_database::apply::{BoundRule, Layout, Outcome, Routine};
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
    /// Its place among its process's connections.
    number: usize,
    process: Arc<Process>,
}

impl Connection {
    pub fn new(db: Box<dyn Database>, number: usize, process: Arc<Process>) -> Self {
        Self { dialect: db.dialect(), db: Some(db), number, process }
    }

    /// The trace gets the call's name, and `shown` of its arguments.
    fn call<T>(
        &mut self,
        name: &str,
        shown: &[String],
        call: impl FnOnce(&mut dyn Database) -> Result<T>,
    ) -> Result<T> {
        let (process, is_commit) = (&self.process, name == "commit");
        let lost = || Fault::new(Cause::Connection, "the connection is lost");
        let mut db = self.db.take().filter(|_| !process.is_dead()).ok_or_else(lost)?;
        process.trace.line(&format!("connection {}: {name} {}", self.number, shown.concat()));
        let (done, what) = match process.next_mishap(is_commit) {
            None | Some(Mishap::Sigterm | Mishap::CheckpointRequest) => {
                let answer = call(&mut *db);
                self.db = Some(db);
                return answer.inspect_err(|fault| process.trace.masked_line(&fault.message));
            }
            Some(Mishap::Crash { done }) => {
                process.crash();
                (done, "crash at a database call")
            }
            Some(Mishap::ConnectionLost { done: false }) => (false, "request lost"),
            Some(Mishap::ConnectionLost { .. }) if is_commit => (true, "COMMIT's answer lost"),
            Some(Mishap::ConnectionLost { .. }) => (true, "answer lost"),
        };
        process.trace.event(what);
        if done {
            _ = call(&mut *db);
        }
        Err(lost())
    }
}

/// A statement with its numbers. Its texts are left out, since they hold times and files' stamps.
fn statement(sql: &str, params: &[Datum]) -> String {
    let numbers = params.iter().filter(|it| it.text().is_none()).filter_map(Datum::shown);
    format!("{sql} [{}]", numbers.collect::<Vec<_>>().join(", "))
}

/// Methods that go to the real connection. What follows a `=>` is shown in the trace.
macro_rules! passed_on {
    ($($name:ident($($argument:ident: $type:ty),*) -> $answer:ty $(=> $shown:expr)?;)*) => {$(
        fn $name(&mut self, $($argument: $type),*) -> Result<$answer> {
            self.call(stringify!($name), &[$($shown.to_string())?], |db| db.$name($($argument),*))
        }
    )*};
}

impl Session for Connection {
    fn dialect(&self) -> &'static dyn Dialect {
        self.dialect
    }

    fn begin(&mut self) -> Result<()> {
        self.process.before_a_transaction();
        self.call("begin", &[], |db| db.begin())
    }

    passed_on! {
        begin_trial() -> ();
        commit() -> ();
        enclose() -> ();
        rollback() -> ();
        script(sql: &str) -> () => sql;
        execute(sql: &str, params: &[Datum]) -> u64 => statement(sql, params);
        query(sql: &str, params: &[Datum]) -> Vec<Vec<Datum>> => statement(sql, params);
        validate(sql: &str) -> () => sql;
    }
}

impl JobSql for Connection {
    passed_on! {
        job_script(sql: &str) -> () => sql;
        first_rows(query: &str, most: usize) -> Vec<String> => query;
        reset_session() -> ();
        contain(commands: &[String], sequences: bool) -> Option<String>;
    }
}

impl SessionState for Connection {
    passed_on! {
        settings_beyond(replay: &[&str], sql: &str) -> Vec<(String, Option<String>)>;
        setting(name: &str) -> String;
        set_setting(name: &str, value: Option<&str>) -> ();
        temporary_objects() -> Vec<TemporaryObject>;
        stored_routines() -> Vec<StoredRoutine>;
    }
}

impl Locks for Connection {
    /// Every other holder is taken for dead, so only the fence keeps a frozen one out.
    fn hold(&mut self, _job: &JobName) -> Result<bool> {
        self.call("hold", &[], |_| Ok(true))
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
        tables_marked(name: &str, mark: &str) -> Vec<TableName>;
        describe(name: &TableName) -> Table;
        may_read_tables(expressions: &str) -> bool;
    }
}

impl Marks for Connection {
    passed_on! {
        create(table: &TableName, columns: &str, mark: &str) -> () => table;
        adopt(table: &TableName, mark: &str) -> ();
        presence(table: &TableName) -> Presence => table;
        drop_table(table: &TableName) -> () => table;
    }
}

impl Guards for Connection {
    passed_on! {
        attach(table: &TableName, run: &RunId, guard: Option<&str>) -> ();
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
    }
}

impl BulkPath for Connection {
    passed_on! {
        copy(table: &TableName, columns: &[String], rows: &Rows, extent: Extent) -> ()
            => format!("{} rows of {} bytes into {table}", rows.len(), rows.size());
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
        apply_singly(routine: &Routine, outcome: &mut Outcome) -> ()
            => format!("records {} to {}", routine.selection.first, routine.selection.last);
        insert_set(sql: &str, table: &Table, rule: &BoundRule) -> u64 => sql;
        broken_constraint() -> Option<Fault>;
        advance_sequence(table: &Table, sequence: &Sequence) -> ();
    }
}

impl Successors for Connection {
    passed_on! {
        blueprint(target: &TableName) -> Result<Blueprint, String> => target;
        create_successor(target: &TableName, successor: &TableName, mark: &str) -> () => target;
        expect_scattered_rows(target: &TableName, successor: &TableName) -> () => target;
        analyze_successor(target: &TableName, successor: &TableName) -> () => target;
        complete_successor(target: &TableName, successor: &TableName) -> Vec<(String, String)> => target;
        swap(target: &TableName, successor: &TableName, if_empty: bool) -> Result<(), String> => target;
    }
}

impl Neighbours for Connection {
    passed_on! {
        is_in_the_way() -> bool;
        spare_connections() -> usize;
    }
}

impl Leases for Connection {
    fn why_no_leases(&self) -> Option<&'static str> {
        self.db.as_ref().and_then(|db| db.why_no_leases())
    }
}
