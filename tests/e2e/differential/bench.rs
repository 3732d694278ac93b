//! Where one thread loads its cases, and what Longshore leaves there.

use super::case::{Case, Theme};
use super::schema::{LOADER, Schema};
use super::twin::{self, POSTGRES_FUNCTIONS, Twin};
use longshore_tests::{Backend, Outcome, Session, Site};
use std::sync::Once;

/// A PostgreSQL database takes long to make, so cases take turns in one, each in the schema `s`.
/// The second is a Citus cluster, if Longshore loads there. Plain SQL still runs in the first.
pub struct Bench(Option<(Session, Site)>, Option<(Session, Site)>);

pub struct Loaded {
    pub outcome: Outcome,
    /// The rows as a kill left them, if there was one.
    pub rows_between: Option<Vec<String>>,
    pub rows_before: Vec<String>,
    pub rows: Vec<String>,
    /// The ids in `t`.
    pub ids: Vec<String>,
    pub rejects: Vec<Reject>,
}

pub struct Reject {
    pub record: usize,
    pub file: String,
    pub line: usize,
    pub table: &'static str,
    /// It is in the ET table, not in UV.
    pub unreadable: bool,
    pub code: String,
    pub message: String,
}

const CLEAR: &str =
    "ROLLBACK; DROP PUBLICATION IF EXISTS everything; DROP SCHEMA IF EXISTS s CASCADE";

impl Bench {
    pub fn new(backend: Backend) -> Self {
        static ROLE: Once = Once::new();
        Self(
            (backend == Backend::Postgres).then(|| {
                let site = Site::new(backend);
                ROLE.call_once(|| site.db.exec(&format!("CREATE ROLE {LOADER} LOGIN")));
                site.db.exec(&format!("ALTER DATABASE {} SET search_path = s", site.db.name()));
                site.db.exec(POSTGRES_FUNCTIONS);
                (site.db.session(), site)
            }),
            None,
        )
    }

    pub fn on_citus() -> Self {
        let site = Site::on_citus();
        if site.db.count(&format!("pg_roles WHERE rolname = '{LOADER}'")) == 0 {
            site.db.exec(&format!("CREATE ROLE {LOADER} LOGIN"));
        }
        site.db.exec(&format!("ALTER DATABASE {} SET search_path = s", site.db.name()));
        Self(Self::new(Backend::Postgres).0, Some((site.db.session(), site)))
    }

    pub fn is_on_citus(&self) -> bool {
        self.1.is_some()
    }

    pub fn load(&mut self, case: &Case) -> Loaded {
        let site = Site::new(Backend::Sqlite);
        let mut sqlite = site.db.session();
        let spreads = self.is_on_citus();
        let (session, mut url) = match self.1.as_mut().or(self.0.as_mut()) {
            Some((session, server)) => {
                // Citus cannot drop a table in one statement with the type of a column.
                session.exec("ROLLBACK");
                let tables = session.rows("SELECT tablename FROM pg_tables WHERE schemaname = 's'");
                if spreads && !tables.is_empty() {
                    session.exec(&format!("DROP TABLE {} CASCADE", tables.join(", ")));
                }
                CLEAR.split(';').chain(["CREATE SCHEMA s"]).for_each(|sql| session.exec(sql));
                (session, server.db.url())
            }
            None => (&mut sqlite, site.db.url()),
        };
        if case.schema.ordinary_role {
            url = url.replace("//postgres@", &format!("//{LOADER}@"));
        }
        session.exec(&format!("BEGIN; {} COMMIT", case.schema.sql()));
        if spreads {
            spread(session, &case.schema);
        }
        let dump = twin::dump(&case.schema);
        let rows_before = session.rows(&dump);
        case.loads.iter().for_each(|load| site.write(&load.file, load.input.text()));
        let job = format!("database.url = '{url}'\n{}", case.job_keys());
        if case.theme == Theme::Together {
            site.write("job.toml", job)
        } else {
            site.job(&job)
        }

        let first = case.job().kill.map(|at| site.attempt().env("LONGSHORE_CRASH_AT", at).finish());
        let rows_between =
            first.as_ref().is_some_and(Outcome::was_killed).then(|| session.rows(&dump));
        let outcome = first.filter(|first| !first.was_killed()).unwrap_or_else(|| site.run());

        let (rows, ids) = (session.rows(&dump), session.rows("SELECT id FROM t"));
        let rejects = rejects(session, case.schema.postgres);
        Loaded { outcome, rows_between, rows_before, rows, ids, rejects }
    }

    pub fn twin<'a>(&'a mut self, schema: &'a Schema) -> Twin<'a> {
        match &mut self.0 {
            Some((session, _)) => {
                session.exec(CLEAR);
                Twin::on_postgres(session, schema)
            }
            None => Twin::on_sqlite(schema),
        }
    }
}

/// Distributes each target that Citus lets be, and else makes it a reference table, or leaves it as it is.
/// A distribution column takes no NULL, and an identity starts over when its table is converted.
fn spread(session: &mut Session, schema: &Schema) {
    if schema.sql().contains("IDENTITY") {
        return;
    }
    _ = session.try_exec("SELECT create_reference_table('p')");
    for (table, column) in [("t", *schema.key.columns().first().unwrap_or(&"id")), ("u", "id")] {
        let distributed = format!(
            "SELECT create_distributed_table('{table}', '{column}') FROM pg_attribute \
             WHERE attrelid = '{table}'::regclass AND attname = '{column}' AND attnotnull"
        );
        // Citus refuses this for a table that it has just distributed.
        for sql in [distributed, format!("SELECT create_reference_table('{table}')")] {
            _ = session.try_exec(&sql);
        }
    }
}

fn rejects(session: &mut Session, postgres: bool) -> Vec<Reject> {
    let tables = session.rows(match postgres {
        true => "SELECT tablename FROM pg_tables WHERE schemaname = 's'",
        false => "SELECT lower(name) FROM sqlite_schema",
    });
    let mut rejects = Vec::new();
    for (table, suffix) in [("t", "et"), ("t", "uv"), ("u", "et"), ("u", "uv")] {
        if !tables.contains(&format!("{table}_{suffix}")) {
            continue;
        }
        let columns = "record_no, line_no, source, code, message";
        for row in session.rows(&format!("SELECT {columns} FROM {table}_{suffix}")) {
            let mut values = row.splitn(5, '|').map(str::to_owned);
            let mut next = || values.next().unwrap();
            let (record, line) = (next().parse().unwrap(), next().parse().unwrap());
            let (file, code, message) = (next(), next(), next());
            let unreadable = suffix == "et";
            rejects.push(Reject { record, file, line, table, unreadable, code, message });
        }
    }
    rejects
}
