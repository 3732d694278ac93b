//! The schedule's own view of the database, through a connection that never fails.

use crate::oracle::{Contents, TABLES, sorted};
use longshore_model::state::Counts;
use rusqlite::types::Value;
use rusqlite::{Connection, Row};
use std::path::Path;
use std::sync::Mutex;

pub struct Tables(Mutex<Connection>);

/// How far the run has come, by what is committed.
#[derive(Debug)]
pub struct Standing {
    /// Zero if there is no run.
    pub attempt: u64,
    pub is_finished: bool,
    pub has_successor: bool,
    pub counts: Counts,
    /// How many records each lane's checkpoint covers. There are none once the run has finished.
    pub lanes: Vec<u64>,
}

impl Standing {
    /// The records that need not be read again.
    pub fn kept(&self) -> u64 {
        if self.is_finished { self.counts.read } else { self.lanes.iter().sum() }
    }
}

impl Tables {
    pub fn create(path: &Path, schema: &str) -> Self {
        let tables = Self(Connection::open(path).unwrap().into());
        tables
            .execute(&format!("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY; {schema}"));
        tables
    }

    pub fn execute(&self, sql: &str) {
        self.0.lock().unwrap().execute_batch(sql).expect(sql);
    }

    pub fn standing(&self) -> Standing {
        let counts = ["read", "inserted", "updated", "deleted", "ignored", "rejected"];
        let counts = counts.map(|it| format!("detail ->> '$.counts.{it}'")).join(", ");
        let runs = self.rows(&format!(
            "SELECT attempt, state = 'finished', detail ->> 'succession' NOTNULL, {counts}
            FROM longshore_loads"
        ));
        assert!(runs.len() <= 1, "1: a second run began: {runs:?}");
        let mut numbers = runs.iter().flat_map(|run| run.split('|')).map(|it| it.parse().unwrap());
        let [attempt, finished, successor, read, inserted, updated, deleted, ignored, rejected] =
            std::array::from_fn(|_| numbers.next().unwrap_or(0));
        let lanes = self.rows(
            "SELECT detail ->> '$.counts.read' FROM t_RL WHERE kind = 'checkpoint' ORDER BY name",
        );
        Standing {
            attempt,
            is_finished: finished == 1,
            has_successor: successor == 1,
            counts: Counts { read, inserted, updated, deleted, ignored, rejected, retrieved: 0 },
            lanes: lanes.iter().map(|read| read.parse().unwrap()).collect(),
        }
    }

    /// How many files each lane was given, while the lanes are apart.
    pub fn shares(&self) -> Vec<usize> {
        let sql = "SELECT json_array_length(detail) FROM t_RL WHERE kind = 'lane' ORDER BY name";
        self.rows(sql).iter().map(|files| files.parse().unwrap()).collect()
    }

    /// Whether the first record is checkpointed, and the source has yet to be read to its end.
    pub fn is_reading(&self) -> bool {
        let sql = "SELECT detail ->> 'kind' FROM t_RL
            WHERE kind = 'checkpoint' AND name = '' AND detail ->> '$.counts.read' > 0";
        self.rows(sql) == ["interval"]
    }

    pub fn contents(&self) -> Contents {
        let rejects = |table: &str| {
            sorted(self.rows(&format!("SELECT record_no, line_no, code FROM {table}")))
        };
        Contents {
            rows: TABLES.map(|table| self.rows(&format!("SELECT * FROM {table} ORDER BY rowid"))),
            unconverted: rejects("t_ET"),
            refused: TABLES.map(|table| rejects(&format!("{table}_UV"))),
        }
    }

    /// Each row's values, joined by `|`. A table that is not there has no rows.
    pub fn rows(&self, sql: &str) -> Vec<String> {
        let shown = |value| match value {
            Value::Integer(number) => number.to_string(),
            Value::Text(text) => text,
            other => format!("{other:?}"),
        };
        let db = self.0.lock().unwrap();
        let read = || -> rusqlite::Result<Vec<String>> {
            let mut statement = db.prepare(sql)?;
            let columns = 0..statement.column_count();
            let line = |row: &Row| {
                Ok(columns.clone().map(|i| shown(row.get_unwrap(i))).collect::<Vec<_>>().join("|"))
            };
            statement.query_map([], line)?.collect()
        };
        match read() {
            Err(error) if error.to_string().contains("no such table") => Vec::new(),
            rows => rows.expect(sql),
        }
    }
}
