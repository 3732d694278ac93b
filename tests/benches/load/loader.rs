//! Longshore and its peers, each as a command that loads an input into `t`.

use longshore_tests::bench::Input;
use longshore_tests::{Site, postgres_program};
use std::process::Command;

const BASELINE: &str = "LONGSHORE_BASELINE";

#[derive(Clone, Copy, PartialEq)]
pub enum Loader {
    Import,
    Copy,
    /// From a file that the server itself wrote, which is as fast as a client can be.
    BinaryCopy,
    /// `\copy` to a staging table, and then `INSERT … ON CONFLICT`.
    CopyAndMerge,
    Pgloader,
    Duckdb,
    Longshore(&'static str),
    /// The same with the binary that `LONGSHORE_BASELINE` names.
    Baseline(&'static str),
    Upsert(&'static str),
    /// The stream operator, from another source than a file read in process.
    Isolated,
    Piped,
    /// With a writer that goes on, so the fallback file is synced.
    Fifo,
    /// `COPY TO` piped into `COPY FROM`, from `t` in the database at this URL.
    PipedCopy(&'static str),
    /// The stream operator, from that table.
    Table(&'static str),
    BaselineTable(&'static str),
}

impl Loader {
    pub fn name(self) -> String {
        match self {
            Self::Import => "sqlite3 .import",
            Self::Copy => r"psql \copy",
            Self::BinaryCopy => "binary COPY",
            Self::CopyAndMerge => r"\copy, ON CONFLICT",
            Self::Pgloader => "pgloader",
            Self::Duckdb => "DuckDB",
            Self::Longshore(operator) | Self::Upsert(operator) => operator,
            Self::Baseline(_) | Self::BaselineTable(_) => "the baseline",
            Self::PipedCopy(_) => "psql into psql",
            Self::Table(_) => "stream",
            Self::Isolated => "stream, isolated",
            Self::Piped => "stream, command",
            Self::Fifo => "stream, FIFO",
        }
        .to_owned()
    }

    pub fn is_installed(self) -> bool {
        let works = |program, arguments: &[&str]| {
            Command::new(program).args(arguments).output().is_ok_and(|it| it.status.success())
        };
        match self {
            Self::Pgloader => works("pgloader", &["--version"]),
            Self::Duckdb => works("duckdb", &["-c", "LOAD postgres"]),
            Self::Baseline(_) | Self::BaselineTable(_) => std::env::var_os(BASELINE).is_some(),
            _ => true,
        }
    }

    /// Does what must come before the clock starts.
    pub fn command(self, site: &Site, input: &Input) -> Command {
        let (file, url) = (input.path().display(), site.db.url());
        let copy = |table| format!(r"\copy {table} FROM '{file}' (FORMAT csv, HEADER)");
        let job = |operator: &str, keys: &str| {
            site.job(&format!("operator = '{operator}'\n{keys}"));
            site.attempt().into_command()
        };
        let run = |program: &str, arguments: &[&str]| {
            let mut command = Command::new(program);
            command.current_dir(site.folder()).args(arguments);
            command
        };
        match self {
            Self::Import => run(
                "sqlite3",
                &[
                    "-init",
                    "/dev/null",
                    site.db.name(),
                    &format!(".import --csv --skip 1 '{file}' t"),
                ],
            ),
            Self::Copy => psql(site, &[&copy("t")]),
            Self::BinaryCopy => {
                let binary = input.path().with_extension("binary");
                let [to, from] = ["TO", "FROM"]
                    .map(|way| format!(r"\copy t {way} '{}' (FORMAT binary)", binary.display()));
                if !binary.exists() {
                    assert!(
                        psql(site, &[&copy("t"), &to, "TRUNCATE t"]).status().unwrap().success()
                    );
                }
                psql(site, &[&from])
            }
            Self::CopyAndMerge => {
                let set = ["quantity", "name", "amount", "day", "at", "note"]
                    .map(|c| format!("{c} = excluded.{c}"));
                let merge = format!(
                    "INSERT INTO t SELECT * FROM s ON CONFLICT (id) DO UPDATE SET {}",
                    set.join(", ")
                );
                psql(site, &["CREATE TABLE s (LIKE t)", &copy("s"), &merge, "DROP TABLE s"])
            }
            Self::Pgloader => {
                let with = "WITH skip header = 1, fields terminated by ','";
                site.write(
                    "load",
                    format!("LOAD CSV FROM '{file}' INTO {url} TARGET TABLE t {with};"),
                );
                run(
                    "pgloader",
                    &[
                        "--quiet",
                        "--root-dir",
                        site.folder().to_str().unwrap(),
                        "--dynamic-space-size",
                        "4096",
                        "load",
                    ],
                )
            }
            Self::Duckdb => run(
                "duckdb",
                &[
                    "-c",
                    &format!(
                        "ATTACH '{url}' AS pg (TYPE postgres); COPY pg.t FROM '{file}' (HEADER)"
                    ),
                ],
            ),
            Self::Longshore(operator) => job(operator, &format!("source.path = '{file}'")),
            Self::Baseline(operator) => {
                with_baseline(site, &Self::Longshore(operator).command(site, input))
            }
            Self::BaselineTable(origin) => {
                with_baseline(site, &Self::Table(origin).command(site, input))
            }
            Self::Table(origin) => job(
                "stream",
                &format!("source = {{ module = 'sql', url = '{origin}', table = 't' }}"),
            ),
            Self::PipedCopy(origin) => {
                let script =
                    r#""$0" -Xq "$1" -c 'COPY t TO STDOUT' | "$0" -Xq "$2" -c 'COPY t FROM STDIN'"#;
                run("sh", &["-c", script, postgres_program("psql").to_str().unwrap(), origin, &url])
            }
            Self::Upsert(operator) => {
                job(operator, &format!("source.path = '{file}'\napply = [{{ mode = 'upsert' }}]"))
            }
            Self::Isolated => {
                job("stream", &format!("source = {{ path = '{file}', isolate = true }}"))
            }
            Self::Piped => job(
                "stream",
                &format!("source = {{ module = 'pipe', command = ['cat', '{file}'] }}"),
            ),
            Self::Fifo => {
                job(
                    "stream",
                    "source = { module = 'pipe', path = 'fifo', on_restart = 'continue' }",
                );
                site.shell(&format!("mkfifo fifo; cat '{file}' > fifo & exec \"$0\" run job.toml"))
                    .into_command()
            }
        }
    }
}

/// The same command for the baseline's binary.
fn with_baseline(site: &Site, own: &Command) -> Command {
    let mut command = Command::new(std::env::var_os(BASELINE).unwrap());
    // Cargo's library path would give it this tree's modules.
    command.env_clear().current_dir(site.folder()).args(own.get_args());
    command
}

/// In one transaction.
fn psql(site: &Site, statements: &[&str]) -> Command {
    let mut psql = Command::new(postgres_program("psql"));
    psql.env_clear().args(["-Xq1", "-v", "ON_ERROR_STOP=1", "-d", &site.db.url()]);
    psql.args(statements.iter().flat_map(|statement| ["-c", statement]));
    psql
}
