//! Each way to load an input into `t`, as a command.

use crate::limit::Limit;
use crate::peer::Peer;
use crate::start::Start;
use longshore_tests::bench::Input;
use longshore_tests::{Backend, Site, postgres_program};
use std::process::Command;

const BASELINE: &str = "LONGSHORE_BASELINE";

#[derive(Clone, PartialEq)]
pub enum Loader {
    /// What the database's own client offers for a CSV file.
    Native,
    Peer(Peer),
    Limit(Limit),
    Longshore(Job),
    /// The binary that `LONGSHORE_BASELINE` names.
    Baseline(Job),
}

#[derive(Clone, PartialEq)]
pub struct Job {
    pub name: String,
    /// Keys of the job file, beside the source and the rule.
    pub keys: String,
    pub source: Source,
}

#[derive(Clone, PartialEq)]
pub enum Source {
    File,
    Isolated,
    Command,
    /// With a writer that goes on, so the fallback file is synced.
    Fifo,
    /// `t` in the database at this URL.
    Table(String),
}

/// One load that is about to be made.
pub struct Load<'a> {
    pub site: &'a Site,
    /// The site's database, perhaps by way of a long link.
    pub url: &'a str,
    pub start: Start,
    pub input: &'a Input,
}

impl Job {
    pub fn new(name: &str, keys: &str) -> Self {
        Self { name: name.into(), keys: keys.into(), source: Source::File }
    }

    pub fn operator(operator: &str) -> Self {
        Self::new(operator, &format!("operator = '{operator}'"))
    }

    /// Writes the site's job file.
    pub fn write(&self, load: &Load) {
        let path = load.input.path();
        let source = match &self.source {
            Source::File => format!("path = {path:?}"),
            Source::Isolated => format!("path = {path:?}, isolate = true"),
            Source::Command => format!("module = 'pipe', command = ['cat', {path:?}]"),
            Source::Fifo => "module = 'pipe', path = 'fifo', on_restart = 'continue'".into(),
            Source::Table(url) => format!("module = 'sql', url = '{url}', table = 't'"),
        };
        let mode = match load.start {
            Start::Empty | Start::Populated => "insert",
            Start::Indexed => "replace",
            Start::HalfTheKeys => "upsert",
        };
        let (keys, url) = (&self.keys, load.url);
        load.site.job(&format!(
            "{keys}\nsource = {{ {source} }}\ndatabase.url = '{url}'\napply = [{{ mode = '{mode}' }}]"
        ));
    }

    fn command(&self, load: &Load) -> Command {
        self.write(load);
        if self.source != Source::Fifo {
            return load.site.attempt().into_command();
        }
        let file = load.input.path();
        let script = format!("mkfifo fifo; cat {file:?} > fifo & exec \"$0\" run job.toml --json");
        load.site.shell(&script).into_command()
    }
}

impl Loader {
    pub fn name(&self, backend: Backend, start: Start) -> String {
        match self {
            Self::Native if backend == Backend::Sqlite => "sqlite3 .import".into(),
            Self::Native if backend == Backend::Mysql => "LOAD DATA LOCAL".into(),
            Self::Native if start == Start::Indexed => r"TRUNCATE, \copy".into(),
            Self::Native if start == Start::HalfTheKeys => r"\copy, ON CONFLICT".into(),
            Self::Native => r"psql \copy".into(),
            Self::Peer(peer) => peer.name().into(),
            Self::Limit(limit) => format!("limit: {}", limit.name()),
            Self::Longshore(job) => job.name.clone(),
            Self::Baseline(job) => format!("baseline: {}", job.name),
        }
    }

    pub fn is_installed(&self) -> bool {
        match self {
            Self::Peer(peer) => peer.is_installed(),
            Self::Baseline(_) => std::env::var_os(BASELINE).is_some(),
            _ => true,
        }
    }

    /// Does what must come before the clock starts.
    pub fn command(&self, load: &Load) -> Command {
        match self {
            Self::Native => native(load),
            Self::Peer(peer) => peer.command(load.site, load.url, load.input),
            Self::Limit(limit) => limit.command(load.url, load.start, load.input),
            Self::Longshore(job) => job.command(load),
            Self::Baseline(job) => {
                let mut command = Command::new(std::env::var_os(BASELINE).unwrap());
                // Cargo's library path would give it this tree's modules.
                command.env_clear().current_dir(load.site.folder());
                command.args(job.command(load).get_args());
                command
            }
        }
    }
}

fn native(load: &Load) -> Command {
    let file = load.input.path().display().to_string();
    if load.site.db.backend() == Backend::Sqlite {
        let mut sqlite = Command::new("sqlite3");
        sqlite.args(["-init", "/dev/null", load.site.db.name()]);
        sqlite.arg(format!(".import --csv --skip 1 '{file}' t"));
        return sqlite;
    }
    if load.site.db.is_mysql() {
        let port = load.url.rsplit([':', '/']).nth(1).unwrap();
        let mut client = Command::new("mariadb");
        client.args(["--no-defaults", "--local-infile", "-uroot", "-h127.0.0.1", "-P", port, "-e"]);
        client.arg(format!(
            "LOAD DATA LOCAL INFILE '{file}' INTO TABLE t \
             FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '\"' IGNORE 1 LINES"
        ));
        client.arg(load.site.db.name());
        return client;
    }
    let copy = |table| format!(r"\copy {table} FROM '{file}' (FORMAT csv, HEADER)");
    let statements = match load.start {
        Start::Empty | Start::Populated => vec![copy("t")],
        Start::Indexed => vec!["TRUNCATE t".into(), copy("t")],
        Start::HalfTheKeys => {
            let upsert = crate::limit::on_conflict("s");
            vec!["CREATE TABLE s (LIKE t)".into(), copy("s"), upsert, "DROP TABLE s".into()]
        }
    };
    let mut psql = Command::new(postgres_program("psql"));
    psql.env_clear().args(["-Xq1", "-v", "ON_ERROR_STOP=1", "-d", load.url]);
    psql.args(statements.iter().flat_map(|statement| ["-c", statement]));
    psql
}
