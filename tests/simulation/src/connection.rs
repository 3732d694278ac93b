//! A connection that loses requests and answers, and whose client can die at any call.

use crate::process::{Aboard, Mishap, Process};
use crate::server::{Server, Socket};
use longshore_database::apply::{BoundRule, Layout, Outcome, Routine};
use longshore_database::*;
use longshore_job::Plan;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::name::{JobName, SqlName};
use longshore_model::state::RunId;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// How long a connection waits before it asks again for SQLite's one transaction.
const QUEUE: Duration = Duration::from_millis(100);

pub struct Connection {
    db: Socket,
    dialect: &'static dyn Dialect,
    /// Its session on the server or, if there is none, its place among its process's connections.
    number: usize,
    process: Arc<Process>,
}

impl Connection {
    pub fn new(db: Box<dyn Database>, number: usize, process: Arc<Process>) -> Self {
        let (dialect, db) = (db.dialect(), Arc::new(Mutex::new(Some(db))));
        let session = process.aboard.as_ref().map(|it| it.clock.server.open(db.clone()));
        Self { dialect, db, number: session.unwrap_or(number), process }
    }

    /// The trace gets the call's name, and `shown` of its arguments.
    fn call<T>(
        &mut self,
        name: &str,
        shown: &[String],
        call: impl FnOnce(&mut dyn Database) -> Result<T>,
    ) -> Result<T> {
        let (process, is_commit) = (self.process.clone(), name == "commit");
        let lost = || Fault::new(Cause::Connection, "the connection is lost");
        let is_open = !process.is_dead() && self.db.lock().unwrap().is_some();
        let mishap = is_open.then(|| process.next_mishap(is_commit)).flatten();
        if let Some(aboard) = process.aboard.as_ref().filter(|_| is_open) {
            self.await_turn(aboard, name, mishap.as_ref());
        }
        let db = self.db.lock().unwrap().take().filter(|_| !process.is_dead());
        let Some(mut db) = db else { return Err(self.close(lost())) };
        process.trace.line(&format!("connection {}: {name} {}", self.number, shown.concat()));
        let (done, what) = match mishap {
            Some(Mishap::Crash { done }) => {
                process.crash();
                (done, "crash at a database call")
            }
            Some(Mishap::ConnectionLost { done: false }) => (false, "request lost"),
            Some(Mishap::ConnectionLost { .. }) if is_commit => (true, "COMMIT's answer lost"),
            Some(Mishap::ConnectionLost { .. }) => (true, "answer lost"),
            _ => {
                let answer = call(&mut *db);
                *self.db.lock().unwrap() = Some(db);
                if is_commit || name == "rollback" {
                    process
                        .aboard
                        .iter()
                        .for_each(|it| it.clock.server.end_transaction(self.number));
                }
                return answer.inspect_err(|fault| process.trace.masked_line(&fault.message));
            }
        };
        process.trace.event(what);
        if done {
            _ = call(&mut *db);
        }
        drop(db);
        Err(self.close(lost()))
    }

    /// Lets the other loaders work. A pulse is heard between their turns, and waits for nothing.
    fn await_turn(
        &self,
        Aboard { clock, thread, .. }: &Aboard,
        call: &str,
        mishap: Option<&Mishap>,
    ) {
        if !clock.is_beating() {
            match mishap {
                Some(Mishap::Pause(time)) => {
                    self.process.trace.event("loaders: long pause");
                    clock.freeze(*thread, *time);
                }
                Some(Mishap::NamesLost(time)) if clock.server.forget_names(self.number) => {
                    self.process.trace.event("loaders: names lost on a live connection");
                    clock.sleep(*thread, *time);
                }
                _ => clock.maybe_yield(*thread),
            }
            while call.starts_with("begin") && !clock.server.may_begin(self.number) {
                clock.sleep(*thread, QUEUE);
            }
        }
        clock.server.hear(self.number, clock.now());
    }

    fn close<T>(&self, answer: T) -> T {
        self.process.aboard.iter().for_each(|it| it.clock.server.end(self.number));
        answer
    }

    /// A call that the server answers itself.
    fn ask_server<T>(&mut self, name: &str, ask: impl FnOnce(&Server, usize) -> T) -> Result<T> {
        let (process, session) = (self.process.clone(), self.number);
        let aboard = process.aboard.as_ref().expect("only loaders have a server");
        self.call(name, &[], |_| Ok(ask(&aboard.clock.server, session)))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.close(());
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
    /// Without a server every other holder is taken for dead, so only the fence keeps a frozen one out.
    fn hold(&mut self, job: &JobName) -> Result<bool> {
        match self.process.aboard {
            Some(_) => self.take_name(&format!("job:{job}")),
            None => self.call("hold", &[], |_| Ok(true)),
        }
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
        self.db.lock().unwrap().iter_mut().for_each(|db| db.defer(on));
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
        None
    }

    fn take_name(&mut self, name: &str) -> Result<bool> {
        self.ask_server("take_name", |server, own| server.take_name(own, name))
    }

    fn give_up_name(&mut self, name: &str) -> Result<()> {
        self.ask_server("give_up_name", |server, own| server.give_up_name(own, name))
    }

    fn names_taken(&mut self, names: &[String]) -> Result<Vec<bool>> {
        if self.process.aboard.is_none() {
            return Ok(vec![false; names.len()]);
        }
        self.ask_server("names_taken", |server, _| {
            names.iter().map(|it| server.is_taken(it)).collect()
        })
    }

    fn end_session_with(&mut self, name: &str) -> Result<()> {
        self.ask_server("end_session_with", |server, _| server.end_session_with(name))
    }

    fn end_when_silent(&mut self, time: Duration) -> Result<()> {
        self.ask_server("end_when_silent", |server, own| server.end_when_silent(own, time))
    }
}
