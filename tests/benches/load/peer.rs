//! Other programs that load PostgreSQL, each with its default settings.

use longshore_tests::bench::{FileType, Input};
use longshore_tests::{Site, postgres_program};
use std::process::{Command, Stdio};

const POLARS: &str = r#"
import polars as pl, sys
types = dict(id=pl.Int32, quantity=pl.Int32, name=pl.String, amount=pl.Decimal(12, 2),
             day=pl.Date, at=pl.Datetime("us"), note=pl.String)
readers = dict(csv=lambda file: pl.read_csv(file, schema=types), parquet=pl.read_parquet,
               xlsx=lambda file: pl.read_excel(file).cast(types))
frame = readers[sys.argv[1].rsplit(".", 1)[1]](sys.argv[1])
frame.write_database("t", sys.argv[2], engine="adbc", if_table_exists="append")
"#;

#[derive(Clone, PartialEq)]
pub enum Peer {
    Duckdb,
    Polars,
    Pgloader,
    Sling,
    /// `COPY TO` piped into `COPY FROM`, from `t` in the database at this URL.
    PipedCopy(String),
}

impl Peer {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Duckdb => "DuckDB",
            Self::Polars => "polars with ADBC",
            Self::Pgloader => "pgloader",
            Self::Sling => "sling",
            Self::PipedCopy(_) => "psql into psql",
        }
    }

    pub fn is_installed(&self) -> bool {
        let (program, arguments): (_, &[_]) = match self {
            Self::Duckdb => ("duckdb", &["-c", "LOAD postgres"]),
            Self::Polars => ("python3", &["-c", "import polars, adbc_driver_postgresql"]),
            Self::Pgloader => ("pgloader", &["--version"]),
            Self::Sling => ("sling", &["--version"]),
            Self::PipedCopy(_) => return true,
        };
        let home = tempfile::tempdir().unwrap();
        command(program, arguments, home.path()).output().is_ok_and(|it| it.status.success())
    }

    pub fn command(&self, site: &Site, url: &str, input: &Input) -> Command {
        let file = input.path().display().to_string();
        let run = |program, arguments: &[&str]| command(program, arguments, site.folder());
        match self {
            Self::Duckdb => {
                let attach = format!("ATTACH '{url}' AS pg (TYPE postgres)");
                let options = if input.file_type == FileType::Csv { "(HEADER)" } else { "" };
                run("duckdb", &["-c", &format!("{attach}; COPY pg.t FROM '{file}' {options}")])
            }
            Self::Polars => {
                run("python3", &["-c", POLARS, &file, &url.replacen("postgres", "postgresql", 1)])
            }
            Self::Pgloader => {
                let with = "WITH skip header = 1, fields terminated by ','";
                let script = format!("LOAD CSV FROM '{file}' INTO {url} TARGET TABLE t {with};");
                site.write("load", script);
                let root = site.folder().to_str().unwrap();
                let memory = "--dynamic-space-size";
                run("pgloader", &["--quiet", "--root-dir", root, memory, "4096", "load"])
            }
            Self::Sling => {
                let (source, target) = (format!("file://{file}"), format!("{url}?sslmode=disable"));
                let mut sling = run("sling", &["run", "--src-stream", &source]);
                // Its default mode would drop the table, and make one with no key.
                sling.args(["--tgt-conn", &target, "--tgt-object", "public.t"]);
                sling.args(["--mode", "truncate"]).stderr(Stdio::null());
                sling
            }
            Self::PipedCopy(origin) => {
                let script =
                    r#""$0" -Xq "$1" -c 'COPY t TO STDOUT' | "$0" -Xq "$2" -c 'COPY t FROM STDIN'"#;
                run("sh", &["-c", script, postgres_program("psql").to_str().unwrap(), origin, url])
            }
        }
    }
}

fn command(program: &str, arguments: &[&str], folder: &std::path::Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).args(arguments);
    command.env("SLING_DISABLE_TELEMETRY", "true").env("SLING_HOME_DIR", folder);
    command
}
