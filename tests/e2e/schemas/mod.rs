//! Targets that are more than a plain table.

mod absent;
mod cost;
mod deferred;
mod expressions;
mod features;
mod keys;
mod policies;
mod postgres_features;
mod publications;
mod sequences;
mod sqlite_features;
mod sqlite_tables;
mod triggers;
mod view_kinds;
mod view_runs;
mod views;

use longshore_tests::{Outcome, Site};

/// No clock ends a transaction of these, however slow the machine.
pub const STAGED: &str = "checkpoint.seconds = 600";
pub const STREAM: &str =
    "operator = 'stream'\nstream.latency_ms = 600000\ncheckpoint.seconds = 600";
pub const LOAD: &str = "operator = 'load'\ncheckpoint.seconds = 600";

/// Enough records to be applied in sets.
pub const MANY: u64 = 40;

/// A line for each of the numbers from 1 to `count`.
pub fn lines(count: u64, line: impl Fn(u64) -> String) -> String {
    (1..=count).map(|number| line(number) + "\n").collect()
}

/// The numbers of the records that a run left in the error tables of `t`.
#[track_caller]
pub fn rejected(site: &Site, outcome: &Outcome) -> Vec<u64> {
    let run = outcome.report().run.expect("a run");
    let tables = site.db.tables().into_iter().filter(|it| it == "t_et" || it == "t_uv");
    let rows = tables.flat_map(|table| {
        site.db.rows(&format!("SELECT record_no FROM {table} WHERE run_id = '{run}'"))
    });
    let mut records: Vec<u64> = rows.map(|it| it.parse().unwrap()).collect();
    records.sort_unstable();
    records
}

/// A PostgreSQL role that may log on and create tables, and has no other right.
pub struct Role {
    pub name: String,
    pub url: String,
}

impl Role {
    /// Roles belong to the whole server, so the name is made the site's own.
    pub fn new(site: &Site, purpose: &str) -> Self {
        let name = format!("{purpose}_of_{}", site.db.name());
        site.db.exec(&format!("CREATE ROLE {name} LOGIN; GRANT CREATE ON SCHEMA public TO {name}"));
        Self { url: site.db.url().replace("postgres@", &format!("{name}@")), name }
    }

    /// The line of a job that logs on as this role.
    pub fn key(&self) -> String {
        format!("database.url = '{}'", self.url)
    }
}

impl std::fmt::Display for Role {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

/// Asserts that the run was refused or paused, and that its error holds `name`.
#[track_caller]
pub fn assert_stopped_naming(outcome: &Outcome, name: &str) {
    assert!(matches!(outcome.status.code(), Some(8 | 12)), "it was not stopped\n{outcome}");
    let report = outcome.report();
    let said =
        format!("{} {}", report.error.unwrap_or_default(), report.advice.unwrap_or_default());
    assert!(said.to_lowercase().contains(&name.to_lowercase()), "{name} is not named\n{outcome}");
}
