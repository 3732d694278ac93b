//! Running plain SQL on a second copy of the tables, each statement under a savepoint.

use super::plain::{Action, Step, quoted};
use super::schema::{LOADER, Schema};
use longshore_tests::Session;
use rusqlite::functions::FunctionFlags;
use rusqlite::types::Value;
use rusqlite::{Connection, Error};

/// The tables, in a transaction.
pub struct Twin<'a> {
    schema: &'a Schema,
    db: Engine<'a>,
}

enum Engine<'a> {
    Postgres(&'a mut Session),
    Sqlite(Connection),
}

/// What a PostgreSQL database needs once. An error that is not about a row is the test's own.
pub const POSTGRES_FUNCTIONS: &str = "
CREATE FUNCTION public.step(
    condition text, lookup text, if_found text[], if_absent text[], forbidden text, elsewhere text
) RETURNS text LANGUAGE plpgsql AS $$
DECLARE holds boolean; action text[] := if_absent; changed bigint; earlier bigint; later bigint;
BEGIN
    IF condition IS NOT NULL THEN
        EXECUTE 'SELECT ' || condition INTO holds;
        IF holds IS NOT TRUE THEN RETURN 'untaken'; END IF;
    END IF;
    IF lookup IS NOT NULL THEN
        EXECUTE 'SELECT ' || lookup INTO holds;
        IF holds THEN action := if_found; END IF;
    END IF;
    IF action[1] IS NULL THEN RETURN action[2]; END IF;
    IF elsewhere IS NOT NULL THEN EXECUTE elsewhere INTO earlier; END IF;
    EXECUTE action[1];
    GET DIAGNOSTICS changed = ROW_COUNT;
    IF changed > 0 AND action[3] IS NOT NULL THEN
        IF elsewhere IS NOT NULL THEN EXECUTE elsewhere INTO earlier; END IF;
        EXECUTE action[3];
        GET DIAGNOSTICS changed = ROW_COUNT;
        IF elsewhere IS NOT NULL THEN EXECUTE elsewhere INTO later; END IF;
        IF changed = 0 AND (later > earlier) IS NOT TRUE THEN RAISE 'no successor'; END IF;
        RETURN action[2];
    END IF;
    IF changed > 0 THEN RETURN action[2]; END IF;
    IF forbidden IS NOT NULL AND action[2] <> 'inserted' THEN
        EXECUTE 'SELECT ' || forbidden INTO holds;
        IF holds THEN RETURN 'policy'; END IF;
    END IF;
    IF elsewhere IS NOT NULL THEN EXECUTE elsewhere INTO later; END IF;
    RETURN CASE WHEN action[2] = 'inserted' AND later > earlier THEN 'routed' ELSE 'skipped' END;
EXCEPTION
    WHEN unique_violation OR exclusion_violation THEN RETURN 'unique';
    WHEN not_null_violation THEN RETURN 'not_null';
    WHEN check_violation THEN RETURN 'check';
    WHEN foreign_key_violation THEN RETURN 'foreign_key';
    WHEN data_exception THEN RETURN 'expression';
    WHEN raise_exception OR triggered_data_change_violation THEN RETURN 'trigger';
    WHEN insufficient_privilege THEN
        IF SQLERRM NOT LIKE '%row-level security%' THEN RAISE; END IF;
        RETURN 'policy';
    WHEN feature_not_supported THEN
        IF SQLERRM NOT LIKE '%another partition%' THEN RAISE; END IF;
        RETURN 'trigger';
END $$;
CREATE FUNCTION public.can_commit() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    SET CONSTRAINTS ALL IMMEDIATE;
    RETURN true;
EXCEPTION WHEN integrity_constraint_violation OR raise_exception THEN RETURN false;
END $$";

/// A query for every row of every table, each as one text. Gaps in a sequence are no part of the
/// result, so its numbers are shown by rank. A history may draw them in any order.
pub fn dump(schema: &Schema) -> String {
    let queries = schema.tables.iter().map(|table| {
        let mut columns = match *table {
            "t" => schema.columns.iter().map(|it| it.name).chain(schema.made.clone()).collect(),
            "u" => vec!["id", "change"],
            "side" => vec!["id", "qty"],
            _ => vec!["n", "event", "id", "qty"],
        };
        if let Some(seq) = columns.iter_mut().find(|name| **name == "seq") {
            *seq = match schema.period {
                Some(_) => "count(*) OVER (PARTITION BY seq)",
                None => "rank() OVER (ORDER BY seq)",
            };
        }
        let row = match schema.postgres {
            true => format!("ROW({})::text COLLATE \"C\"", columns.join(", ")),
            false => format!("quote({})", columns.join(") || ',' || quote(")),
        };
        format!("SELECT '{table} ' || {row} FROM {table}")
    });
    queries.collect::<Vec<_>>().join(" UNION ALL ")
}

/// A query for the number of rows that triggers have written to other tables.
fn elsewhere(schema: &Schema) -> Option<String> {
    let tables = schema.tables.iter().filter(|table| matches!(**table, "side" | "audit"));
    let counts: Vec<_> = tables.map(|table| format!("(SELECT count(*) FROM {table})")).collect();
    (!counts.is_empty()).then(|| format!("SELECT {}", counts.join(" + ")))
}

impl<'a> Twin<'a> {
    /// The tables are made in a transaction that is rolled back, while Longshore's are out of the way.
    pub fn on_postgres(session: &'a mut Session, schema: &'a Schema) -> Self {
        let mut sql = format!("BEGIN; CREATE SCHEMA s; {}", schema.sql());
        sql.extend(schema.ordinary_role.then(|| format!("SET ROLE {LOADER};")));
        session.exec(&sql);
        Self { schema, db: Engine::Postgres(session) }
    }

    pub fn on_sqlite(schema: &'a Schema) -> Self {
        let db = Connection::open_in_memory().unwrap();
        add_functions(&db).unwrap();
        // A ROLLBACK in the schema must cost no record but its own, as if each had its own transaction.
        let sql = schema.sql().replace("ROLLBACK", "ABORT");
        db.execute_batch(&format!("PRAGMA foreign_keys = ON; {sql} BEGIN")).unwrap();
        Self { schema, db: Engine::Sqlite(db) }
    }

    /// For each step: `untaken`, `skipped`, `routed`, its action's outcome, or the kind of error.
    pub fn run<'s>(&mut self, steps: impl Iterator<Item = &'s Step>) -> Vec<String> {
        let elsewhere = elsewhere(self.schema);
        match &mut self.db {
            Engine::Postgres(session) => {
                let calls: String = steps.map(|step| postgres_step(step, &elsewhere)).collect();
                session.rows(&calls)
            }
            Engine::Sqlite(db) => {
                let elsewhere = elsewhere.as_deref().unwrap_or("SELECT 0");
                let outcomes = steps.map(|step| {
                    db.execute_batch("SAVEPOINT one").unwrap();
                    let outcome = sqlite_step(db, step, elsewhere).unwrap_or_else(|error| {
                        db.execute_batch("ROLLBACK TO one").unwrap();
                        kind_of(&error)
                    });
                    db.execute_batch("RELEASE one").unwrap();
                    outcome.to_owned()
                });
                outcomes.collect()
            }
        }
    }

    /// `None` if the condition fails.
    pub fn holds(&mut self, condition: &str) -> Option<bool> {
        let step = Step { when: Some(condition.to_owned()), ..Step::only(Action::end("holds")) };
        let outcome = self.run([&step].into_iter()).remove(0);
        ["untaken", "holds"].contains(&outcome.as_str()).then_some(outcome == "holds")
    }

    /// False if the statement is refused, and so has done nothing.
    pub fn attempt(&mut self, sql: &str) -> bool {
        let step = Step::only(Action::run(Some(sql.to_owned()), "done"));
        ["done", "skipped"].contains(&self.run([&step].into_iter())[0].as_str())
    }

    pub fn number(&mut self, query: &str) -> u64 {
        match &mut self.db {
            Engine::Postgres(session) => session.rows(query)[0].parse().unwrap(),
            Engine::Sqlite(db) => {
                db.query_row(query, [], |row| row.get::<_, u32>(0)).unwrap().into()
            }
        }
    }

    /// Whether the deferred constraints hold, and the rows.
    pub fn finish(self) -> (bool, Vec<String>) {
        let dump = dump(self.schema);
        match self.db {
            Engine::Postgres(session) => {
                let sql = format!("SELECT public.can_commit(); RESET ROLE; {dump}; ROLLBACK");
                let mut rows = session.rows(&sql);
                (rows.remove(0) == "t", rows)
            }
            Engine::Sqlite(db) => {
                let mut dump = db.prepare(&dump).unwrap();
                let rows = dump.query_map([], |row| row.get(0)).unwrap();
                let rows = rows.map(Result::unwrap).collect();
                (db.execute_batch("COMMIT").is_ok(), rows)
            }
        }
    }
}

fn postgres_step(step: &Step, elsewhere: &Option<String>) -> String {
    let text = |text: &Option<String>| text.as_deref().map_or("NULL".to_owned(), quoted);
    let action = |it: &Action| {
        format!("ARRAY[{}, '{}', {}]", text(&it.sql), it.outcome, text(&it.successor))
    };
    let (when, exists) = (text(&step.when), text(&step.exists));
    let (found, absent) = (action(&step.found), action(&step.absent));
    let rest = format!("{}, {}", text(&step.forbidden), text(elsewhere));
    format!("SELECT public.step({when}, {exists}, {found}, {absent}, {rest});\n")
}

fn sqlite_step(db: &Connection, step: &Step, elsewhere: &str) -> rusqlite::Result<&'static str> {
    let holds = |condition: &Option<String>, otherwise| match condition {
        Some(condition) => db.prepare(&format!("SELECT 1 WHERE {condition}"))?.exists([]),
        None => Ok(otherwise),
    };
    if !holds(&step.when, true)? {
        return Ok("untaken");
    }
    let action = if holds(&step.exists, false)? { &step.found } else { &step.absent };
    let Some(sql) = &action.sql else { return Ok(action.outcome) };
    let count = || db.query_row(elsewhere, [], |row| row.get::<_, i64>(0));
    let earlier = count()?;
    match db.execute(sql, [])? {
        0 if action.outcome == "inserted" && count()? > earlier => return Ok("routed"),
        0 => return Ok("skipped"),
        _ => {}
    }
    let Some(successor) = &action.successor else { return Ok(action.outcome) };
    let earlier = count()?;
    if db.execute(successor, [])? == 0 && count()? == earlier {
        return db.execute_batch("ROLLBACK TO one").map(|()| "trigger");
    }
    Ok(action.outcome)
}

fn kind_of(error: &Error) -> &'static str {
    let kinds = [
        ("UNIQUE", "unique"),
        ("NOT NULL", "not_null"),
        ("CHECK", "check"),
        ("FOREIGN KEY", "foreign_key"),
        ("not this one", "trigger"),
        ("does not fit", "expression"),
    ];
    let kind = kinds.iter().find(|(start, _)| error.to_string().starts_with(start));
    kind.unwrap_or_else(|| panic!("the twin's SQL is wrong: {error}")).1
}

/// Each gives back its first argument, or fails where PostgreSQL's column would.
fn add_functions(db: &Connection) -> rusqlite::Result<()> {
    let fail = |why: &'static str| Error::UserFunctionError(why.into());
    let flags = FunctionFlags::SQLITE_UTF8;
    db.create_scalar_function("required", 1, flags, move |call| match call.get(0)? {
        Value::Null => Err(fail("NOT NULL")),
        value => Ok(value),
    })?;
    let add = |name: &str, fits: fn(&Value, i64) -> bool| {
        db.create_scalar_function(name, 2, flags, move |call| match call.get(0)? {
            value if value == Value::Null || fits(&value, call.get(1)?) => Ok(value),
            _ => Err(fail("does not fit")),
        })
    };
    add("as_integer", |value, most| match value {
        Value::Integer(number) => (!most..=most).contains(number),
        Value::Text(text) => text.parse().is_ok_and(|number| (!most..=most).contains(&number)),
        _ => false,
    })?;
    add("below", |value, limit| matches!(value, Value::Real(real) if real.abs() < limit as f64))?;
    add("as_text", |value, most| matches!(value, Value::Text(text) if text.len() as i64 <= most))
}
