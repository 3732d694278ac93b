//! `longshore copy`: flags, written out as a job file and run as one.

use super::dotted_keys::{assign, set};
use super::globals::Globals;
use super::output::Output;
use super::run::Foreground;
use super::{check, import};
use longshore_engine as engine;
use longshore_job::{Job, Limit, written};
use longshore_model::fault::Result;
use longshore_model::secrets::passwords;
use serde::Serialize;
use toml::Table;

#[derive(clap::Args)]
pub struct CopyDatabase {
    /// The source: sqlite:FILE, postgres://…, mysql://…, mssql://… or odbc:DSN=…
    #[arg(long, value_name = "URL")]
    from: String,
    /// The target: sqlite:FILE, postgres://…, mysql://… or mssql://…
    #[arg(long, value_name = "URL")]
    into: String,
    #[command(flatten)]
    copy: CopyFlags,
    #[command(flatten)]
    job: JobFlags,
    /// Any other key of a job file, such as tables.schema=etl
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Show the tables that would be created and what would be left out, and change nothing
    #[arg(long, conflicts_with = "print_job")]
    check: bool,
    /// Print the job file instead of copying
    #[arg(long)]
    print_job: bool,
    #[command(flatten)]
    foreground: Foreground,
}

#[derive(clap::Args, Serialize)]
struct CopyFlags {
    /// Only the tables that fit, such as 'order*' or 'sales.*'; may be repeated
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    tables: Option<Vec<String>>,
    /// Not the tables that fit; may be repeated
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    exclude: Option<Vec<String>>,
    /// What to do with tables that have rows; sync makes them equal to the source [default: refuse them]
    #[arg(long, value_parser = ["insert", "upsert", "sync", "replace"])]
    mode: Option<String>,
    /// Compare every value afterwards; on an earlier copy and with no mode, only compare
    #[arg(long)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    verify: bool,
    /// Only compare, and never write
    #[arg(long, conflicts_with = "mode")]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    verify_only: bool,
    /// Put all the tables in this schema of the target
    #[arg(long, value_name = "NAME")]
    schema: Option<String>,
    /// What MySQL's 0000-00-00 becomes [default: reject]
    #[arg(long, value_parser = ["reject", "null"])]
    zero_dates: Option<String>,
}

#[derive(clap::Args, Serialize)]
struct JobFlags {
    /// The job's name, for `status` and `rejects` [default: copy_ and the source database's name]
    #[arg(long)]
    name: Option<String>,
    /// The most connections to each database [default: one for each core, from 2 to 4]
    #[arg(long, value_name = "N")]
    connections: Option<u32>,
    /// Pause once more rows than this are rejected: a count, or a share such as 0.5%
    #[arg(long, value_name = "LIMIT")]
    #[serde(serialize_with = "import::count_or_share")]
    error_limit: Option<Limit>,
}

impl CopyDatabase {
    pub fn run(self, globals: &Globals, out: Output) -> Result<u8> {
        let job = self.keys().and_then(|keys| import::job(&keys, globals));
        if self.print_job {
            out.line(self.job_file(&job?)?.trim_end());
            return Ok(0);
        }
        if self.check {
            return check::run(job?, globals, out);
        }
        Ok(self.foreground.run(&self.name(), job, globals, out, engine::run_job))
    }

    fn job_file(&self, job: &Job) -> Result<String> {
        let (mut keys, mut remark) = (self.keys()?, "");
        let source = job.only_copy().map(|copy| copy.from.public()).unwrap_or_default();
        for (key, url, public) in
            [("copy.url", &self.from, source), ("database.url", &self.into, job.database.public())]
        {
            if !passwords(url).is_empty() {
                set(&mut keys, key, public.into())?;
                remark = "# Passwords are left out; ${env:NAME} can put one into a URL.\n";
            }
        }
        Ok(format!("{remark}{}", written(&keys)))
    }

    /// No part of the URL that may hold a secret goes into it.
    fn name(&self) -> String {
        let address = longshore_connect::Address::parse(&self.from, "".as_ref());
        let public = address.map_or("odbc".into(), |address| address.public());
        let path = public.split('?').next().unwrap_or_default();
        let last = path
            .rsplit(['/', ':'])
            .next()
            .unwrap_or_default()
            .split('.')
            .next()
            .unwrap_or_default();
        let word = last
            .chars()
            .take(40)
            .map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' });
        self.job.name.clone().unwrap_or_else(|| format!("copy_{}", String::from_iter(word)))
    }

    fn keys(&self) -> Result<Table> {
        let table = |flags: Result<Table, toml::ser::Error>| flags.expect("flags are plain values");
        let mut keys = table(Table::try_from(&self.job));
        keys.insert("name".into(), self.name().into());
        keys.insert("copy".into(), table(Table::try_from(&self.copy)).into());
        set(&mut keys, "copy.url", self.from.as_str().into())?;
        set(&mut keys, "database.url", self.into.as_str().into())?;
        assign(&mut keys, &self.set).map(|()| keys)
    }
}
