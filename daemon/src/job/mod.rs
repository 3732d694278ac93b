//! Job files and TPT scripts, read into a validated [`Plan`] for each step.

mod expression;
mod file;
mod name;
mod settings;
mod source;
mod steps;
mod surroundings;
mod text;
pub mod tpt;
mod validate;
mod variables;
mod write;

pub use expression::{Cast, Expression, Piece};
pub use name::{Identifier, JobName, SqlName};
pub use settings::{Settings, names_a_secret};
pub use steps::{Job, Statements, Step, TableError, folder_of};
pub use surroundings::{Allow, Permit, Surroundings};
pub use text::JobText;
pub use variables::Variables;
pub use write::{flag_value, written};

use crate::format::Format;
use crate::host::Placement;
use crate::target::Address;
use longshore_plugin_api::Context;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// Everything a job says, checked as far as it can be without its source and its database.
#[derive(Clone)]
pub struct Plan {
    pub name: JobName,
    /// `None` for a job that is one load.
    pub step: Option<Step>,
    pub operator: Operator,
    pub commit: Commit,
    pub error_limit: Option<u64>,
    pub pause_after_acquisition: bool,
    pub guard: bool,
    /// Where relative paths start, and how far they may lead.
    pub context: Context,
    pub source: Source,
    pub format: Format,
    pub database: Address,
    /// Makes the first target, in the transaction that begins the run.
    pub create: Option<String>,
    pub before: Vec<String>,
    pub after: Vec<String>,
    pub checkpoint_time: Duration,
    pub checkpoint_rows: Option<u64>,
    pub rules: Vec<Rule>,
    pub tables: Tables,
    pub stream: Stream,
    /// The job as written, for pointing at the line of a mistake.
    pub text: JobText,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Operator {
    #[default]
    Update,
    Load,
    Stream,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Commit {
    #[default]
    Atomic,
    Checkpointed,
}

#[derive(Clone)]
pub struct Source {
    pub module: String,
    pub options: serde_json::Map<String, serde_json::Value>,
    pub placement: Placement,
    /// What the option `connection` names.
    pub connection: Option<Address>,
}

/// One `[[apply]]` table.
#[derive(Clone)]
pub struct Rule {
    pub table: SqlName,
    pub mode: Mode,
    pub key: Option<Vec<String>>,
    pub when: Option<Expression>,
    pub values: Vec<(String, Expression)>,
    /// A value for each of the table's writable columns, or none.
    pub row: Vec<Expression>,
    pub set: Option<Vec<(String, Expression)>>,
    pub duplicates: Treatment,
    pub missing: Treatment,
    pub allow_empty: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Insert,
    Update,
    Upsert,
    Delete,
    Replace,
}

/// What becomes of an insert whose key exists, or of a change that finds no row.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Treatment {
    #[default]
    Mark,
    Ignore,
}

/// The names chosen for Longshore's own tables. The lists run parallel to the targets.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Tables {
    pub work: Vec<SqlName>,
    pub et: Vec<SqlName>,
    pub uv: Vec<SqlName>,
    pub log: Option<SqlName>,
    pub keep: bool,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Stream {
    pub robust: bool,
    pub pack: std::num::NonZeroU64,
    pub latency_ms: u64,
    pub records_per_second: Option<std::num::NonZeroU64>,
}

impl Default for Stream {
    fn default() -> Self {
        let pack = const { std::num::NonZeroU64::new(100_000).unwrap() };
        Self { robust: true, pack, latency_ms: 1000, records_per_second: None }
    }
}

impl Mode {
    pub fn inserts(self) -> bool {
        self.only_inserts() || self == Self::Upsert
    }

    pub fn only_inserts(self) -> bool {
        matches!(self, Self::Insert | Self::Replace)
    }

    pub fn updates(self) -> bool {
        matches!(self, Self::Update | Self::Upsert)
    }
}

impl Rule {
    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        let assigned = self.values.iter().chain(self.set.iter().flatten());
        self.when.iter().chain(&self.row).chain(assigned.map(|(_, expression)| expression))
    }
}

impl Plan {
    /// Whether the source goes on for as long as the job is left to run.
    pub fn follows(&self) -> bool {
        self.source.options.get("follow") == Some(&true.into())
    }

    /// Whether the source's writer goes on where it was, whatever becomes of an attempt.
    pub fn continues(&self) -> bool {
        self.source.options.get("on_restart") == Some(&"continue".into())
    }

    /// Whether `before` looks as if it throws rows away.
    pub fn deletes_before(&self) -> bool {
        let mut words = self.before.iter().flat_map(|sql| sql.split_whitespace());
        words.any(|word| {
            ["delete", "truncate", "drop"].iter().any(|it| word.eq_ignore_ascii_case(it))
        })
    }

    pub fn statements(&self) -> Option<&Statements> {
        self.step.as_ref()?.statements.as_ref()
    }

    /// Whether leaving out some files would change what the others load.
    pub fn needs_all_files(&self) -> bool {
        self.replaces() || !self.format.skip_rows_in_every_file
    }

    pub fn replaces(&self) -> bool {
        self.rules.iter().any(|rule| rule.mode == Mode::Replace)
    }
}

/// The word that a job file uses for a variant of one of the enums above.
pub fn keyword(variant: impl std::fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}
