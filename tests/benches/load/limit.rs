//! Each route into PostgreSQL in plain SQL, from binary files that are made beforehand. That leaves
//! out the checkpoints and nearly all of a client's work, so it is the route's limit.

use crate::start::Start;
use longshore_tests::bench::Input;
use longshore_tests::postgres_program;
use std::process::Command;

/// The columns outside the key.
const VALUES: [&str; 6] = ["quantity", "name", "amount", "day", "at", "note"];

#[derive(Clone, Copy, PartialEq)]
pub enum Limit {
    Straight,
    StraightOnTwo,
    /// Two lanes fill a table with no index, which is then indexed and takes the target's place.
    BareTable,
    /// One connection fills ten work tables. Another applies each when it is full, in one
    /// transaction.
    WorkTables,
}

impl Limit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Straight => "straight in",
            Self::StraightOnTwo => "straight in, on two",
            Self::BareTable => "bare table, indexes",
            Self::WorkTables => "ten work tables",
        }
    }

    pub fn command(self, url: &str, start: Start, input: &Input) -> Command {
        let parts = input.binary_parts();
        let copy = |table: &str, part: usize| {
            format!(r"\copy {table} FROM '{}' (FORMAT binary)", parts[part].display())
        };
        let lane = |table, parts: std::ops::Range<usize>| psql("-1", parts.map(|n| copy(table, n)));
        let two_lanes = |table| format!("{} & {}; wait $!", lane(table, 0..5), lane(table, 5..10));
        let script = match self {
            Self::Straight => lane("t", 0..10),
            Self::StraightOnTwo => two_lanes("t"),
            Self::BareTable => {
                let create = psql("", ["CREATE TABLE s (LIKE t)".into()]);
                let indexes = start.indexed().iter().map(|it| format!("CREATE INDEX ON s ({it})"));
                let swap =
                    "ALTER TABLE s ADD PRIMARY KEY (id); DROP TABLE t; ALTER TABLE s RENAME TO t";
                let finish = psql("-1", indexes.chain([swap.into()]));
                format!("{create}; {}; {finish}", two_lanes("s"))
            }
            Self::WorkTables => {
                let stage = (0..10).flat_map(|n| {
                    let work = format!("w{n}");
                    let apply = match start {
                        Start::HalfTheKeys => merge(&work, n as u64, input.rows()),
                        _ => format!("INSERT INTO t SELECT * FROM {work}"),
                    };
                    let create = format!("CREATE TABLE {work} (LIKE t)");
                    [create, copy(&work, n), format!(r"\echo {apply}; DROP TABLE {work};")]
                });
                format!("{} | {} -f -", psql("", stage), psql("-1", []))
            }
        };
        let mut shell = Command::new("sh");
        shell.env_clear().args(["-ec", &script]).arg(postgres_program("psql")).arg(url);
        shell
    }
}

/// The usual way to upsert from a table.
pub fn on_conflict(from: &str) -> String {
    let set = VALUES.map(|column| format!("{column} = excluded.{column}")).join(", ");
    format!("INSERT INTO t SELECT * FROM {from} ON CONFLICT (id) DO UPDATE SET {set}")
}

/// The fastest way that is known, for one tenth of keys that are in order. It needs PostgreSQL 15.
/// A join finds the rows, where `ON CONFLICT` would search the index for each record and insert
/// it on trial. The bounds keep the join to that tenth of the target.
fn merge(from: &str, tenth: u64, rows: u64) -> String {
    let (first, last) = (tenth * rows / 10 + 1, (tenth + 1) * rows / 10);
    let set = VALUES.map(|column| format!("{column} = s.{column}")).join(", ");
    let values = VALUES.map(|column| format!("s.{column}")).join(", ");
    format!(
        "MERGE INTO t USING {from} s ON t.id = s.id AND t.id BETWEEN {first} AND {last} \
         WHEN MATCHED THEN UPDATE SET {set} WHEN NOT MATCHED THEN INSERT VALUES (s.id, {values})"
    )
}

/// A line for a shell that has `psql` as `$0` and the URL as `$1`.
fn psql(flags: &str, statements: impl IntoIterator<Item = String>) -> String {
    let statements =
        statements.into_iter().map(|it| format!(" -c '{}'", it.replace('\'', r"'\''")));
    format!(r#""$0" -Xq -v ON_ERROR_STOP=1 -d "$1" {flags}{}"#, statements.collect::<String>())
}
