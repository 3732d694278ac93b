//! What a finished command left: its status and its output.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

/// The `--json` object. It is declared apart from the product's, so that a renamed key fails here.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Report {
    pub job: String,
    pub run: Option<String>,
    pub state: String,
    pub phase: String,
    pub attempt: u64,
    #[serde(flatten)]
    pub counts: Counts,
    pub retrieved: u64,
    pub resumed_from: u64,
    pub already_loaded: bool,
    pub targets: Vec<String>,
    pub error: Option<String>,
    pub advice: Option<String>,
    pub notes: Vec<String>,
}

/// The counts that no failure may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct Counts {
    pub read: u64,
    pub inserted: u64,
    pub updated: u64,
    pub deleted: u64,
    pub ignored: u64,
    pub rejected: u64,
}

impl Counts {
    pub const ZERO: Self =
        Self { read: 0, inserted: 0, updated: 0, deleted: 0, ignored: 0, rejected: 0 };
}

impl Outcome {
    /// Asserts the exit status.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.status.code() == Some(code), "expected exit status {code}\n{self}");
        self
    }

    /// Asserts that standard output or standard error holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.mentions(text), "expected the output to hold {text:?}\n{self}");
        self
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }

    pub fn was_killed(&self) -> bool {
        self.status.signal() == Some(libc::SIGKILL)
    }

    #[track_caller]
    pub fn report(&self) -> Report {
        self.parse(&self.stdout)
    }

    #[track_caller]
    pub fn counts(&self) -> Counts {
        self.report().counts
    }

    /// The route that a run or `check` names for a job of one load, and its connections, as in `swap on 2`.
    #[track_caller]
    pub fn route(&self) -> String {
        let report = self.json();
        let route = report.get("route").unwrap_or(&report["routes"][0]);
        format!("{} on {}", route["name"].as_str().unwrap_or("none"), route["connections"])
    }

    /// Standard output as one JSON value.
    #[track_caller]
    pub fn json(&self) -> Value {
        self.parse(&self.stdout)
    }

    /// Standard output as a JSON value a line.
    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| self.parse(line)).collect()
    }

    #[track_caller]
    fn parse<T: DeserializeOwned>(&self, text: &str) -> T {
        match serde_json::from_str(text) {
            Ok(value) => value,
            Err(error) => panic!("unexpected JSON: {error}\n{self}"),
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n--- stdout\n{}--- stderr\n{}", self.status, self.stdout, self.stderr)
    }
}
