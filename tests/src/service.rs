//! A site's service: its configuration, its drop directory `drop`, and the results there.

use crate::{Invocation, Process, Report, Site, wait_until};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use toml::{Table, Value};

impl Site {
    /// Writes `longshore.toml`: the TOML in `keys`, and for what that leaves out, a service that
    /// watches `drop`, lets jobs use the whole site, and calls the site's database `db`.
    #[track_caller]
    pub fn configure(&self, keys: &str) {
        let (mut config, url): (Table, _) = (keys.parse().expect("TOML"), self.db.url());
        let defaults = toml::toml! {
            watch = ["drop"]
            roots = ["."]
            settle_seconds = 0
            connections.db.url = url
        };
        defaults.into_iter().for_each(|(key, value)| _ = config.entry(key).or_insert(value));
        fs::create_dir_all(self.path("drop")).unwrap();
        self.write("longshore.toml", config.to_string());
    }

    /// `daemon --config longshore.toml`, not yet started.
    pub fn daemon(&self) -> Invocation {
        if !self.path("longshore.toml").exists() {
            self.configure("");
        }
        self.command(&["daemon", "--config", "longshore.toml"])
    }

    /// Starts the service, and returns once it is ready.
    #[track_caller]
    pub fn serve(&self) -> Process {
        self.daemon().ready()
    }

    /// The text of a job for the service: `keys`, with defaults as in [`Self::named_job`], but for
    /// the connection `db` and the site's `in.csv` wherever the job file is.
    #[track_caller]
    pub fn service_job(&self, keys: &str) -> String {
        let (mut job, path): (Table, _) = (keys.parse().expect("TOML"), self.path("in.csv"));
        let path = path.to_str().unwrap();
        job.entry("source").or_insert(toml::toml!(path = path).into());
        let database = job.entry("database").or_insert(Table::new().into()).as_table_mut().unwrap();
        if !database.contains_key("url") {
            database.entry("connection").or_insert("db".into());
        }
        let rules = job.entry("apply").or_insert(vec![Table::new()].into());
        for rule in rules.as_array_mut().unwrap().iter_mut().flat_map(Value::as_table_mut) {
            rule.entry("table").or_insert("t".into());
        }
        job.to_string()
    }

    /// Renames `NAME.toml`, a [`Self::service_job`], into the drop directory.
    #[track_caller]
    pub fn drop_job(&self, name: &str, keys: &str) {
        self.drop_file(&format!("{name}.toml"), self.service_job(keys));
    }

    pub fn drop_file(&self, name: &str, content: impl AsRef<[u8]>) {
        self.write("drop/.arriving", content);
        fs::rename(self.path("drop/.arriving"), self.path("drop").join(name)).unwrap();
    }

    /// The job files in `drop/SHELF`, oldest claim first within a name.
    pub fn shelved(&self, shelf: &str) -> Vec<PathBuf> {
        let mut files: Vec<_> = self.job_files(shelf).map(|entry| entry.path()).collect();
        files.sort();
        files
    }

    /// How many they are. This is cheap enough to poll a shelf of a thousand.
    pub fn count_shelved(&self, shelf: &str) -> usize {
        self.job_files(shelf).count()
    }

    fn job_files(&self, shelf: &str) -> impl Iterator<Item = fs::DirEntry> {
        let entries = fs::read_dir(self.path("drop").join(shelf)).into_iter().flatten().flatten();
        entries.filter(|entry| {
            let name = entry.file_name();
            name.as_bytes().last_chunk::<5>().is_some_and(|it| it.eq_ignore_ascii_case(b".toml"))
        })
    }

    /// Waits for the job file `STEM.toml` to reach `done/`, and reads its latest result.
    #[track_caller]
    pub fn done(&self, stem: &str) -> Report {
        self.result(stem, "done")
    }

    /// Waits for the job file `STEM.toml` to reach `failed/`, and reads its latest result.
    #[track_caller]
    pub fn failed(&self, stem: &str) -> Report {
        self.result(stem, "failed")
    }

    #[track_caller]
    fn result(&self, stem: &str, shelf: &str) -> Report {
        let claim = format!("{stem}.");
        let latest = |shelf: &str| {
            let named =
                |file: &PathBuf| file.file_name().unwrap().to_string_lossy().starts_with(&claim);
            self.shelved(shelf).into_iter().rfind(named)
        };
        let waiting =
            || self.path(&format!("drop/{stem}.toml")).exists() || latest("claimed").is_some();
        let other = if shelf == "done" { "failed" } else { "done" };
        wait_until(&format!("{stem} has a result"), || {
            !waiting() && latest(shelf).or_else(|| latest(other)).is_some()
        });
        let read = |file: PathBuf| fs::read_to_string(file.with_extension("json")).unwrap();
        match latest(shelf) {
            Some(file) => serde_json::from_str(&read(file)).unwrap(),
            None => panic!("{stem} is in {other}/: {}", read(latest(other).unwrap())),
        }
    }

    /// Waits until `status JOB` gives a report for which `holds` is true.
    #[track_caller]
    pub fn await_status(&self, job: &str, holds: impl Fn(&Report) -> bool) -> Report {
        let mut last = String::new();
        let report = |text: &str| serde_json::from_str::<Report>(text).ok().filter(&holds);
        let reached = crate::holds_within(crate::DEADLINE, || {
            last = self.command(&["status", job, "--json"]).finish().stdout;
            report(&last).is_some()
        });
        assert!(reached, "gave up waiting for {job}, whose status is {last}");
        report(&last).unwrap()
    }
}

impl Invocation {
    /// Starts a service, and returns once it is ready.
    #[track_caller]
    pub fn ready(self) -> Process {
        let mut daemon = self.spawn();
        daemon.await_log("ready: ");
        daemon
    }
}

impl Process {
    /// Waits until its standard error holds `text`.
    #[track_caller]
    pub fn await_log(&mut self, text: &str) {
        crate::holds_within(crate::DEADLINE, || self.has_ended() || self.stderr().contains(text));
        assert!(self.stderr().contains(text), "{text:?} was not logged:\n{}", self.stderr());
    }

    /// SIGTERM, after which a service exits with 0.
    #[track_caller]
    pub fn terminate(mut self) -> crate::Outcome {
        self.signal(libc::SIGTERM);
        self.wait().exits(0)
    }
}
