//! Job files and TPT scripts, read into a validated [`Plan`] for each step.

mod excerpt;
mod expansion;
mod expression;
mod file;
mod flags;
mod job;
mod max_deleted;
mod script;
mod secrecy;
mod settings;
pub mod shell;
mod source;
pub mod sql;
mod step;
mod surroundings;
mod text;
mod validate;
pub mod variables;
mod work;
mod write;

pub use expression::{Cast, Expression, Piece};
pub use flags::Flags;
pub use job::{Job, folder_of};
use longshore_connect::Address;
use longshore_format::{Format, FormatType};
use longshore_host::Placement;
use longshore_model::fault::TableError;
use longshore_model::name::{JobName, SqlName};
use longshore_plugin_api::Context;
pub use max_deleted::MaxDeleted;
pub use script::starts_as_job;
pub use secrecy::{Secrecy, is_secret_option};
use serde::{Deserialize, Serialize};
pub use settings::Settings;
pub use sql::{Flavor, Statement, batches, calls, commands, commands_of_body};
pub use sql::{deletes_from, lasting_effect, statements, tokens, words};
use std::collections::BTreeMap;
use std::time::Duration;
pub use step::{SqlStep, Step};
pub use surroundings::{Allow, Permit, Surroundings};
pub use text::JobText;
pub use variables::Variables;
pub use work::Work;
pub use write::{flag_value, written};

/// Everything that a job says of one load, checked as far as it can be without its source and its
/// database.
#[derive(Clone)]
pub struct Plan {
    pub name: JobName,
    /// The name of its journal. That is the job's, unless a namesake on another database has it.
    pub journal: JobName,
    /// `None` for a job that is one load.
    pub step: Option<StepLabel>,
    pub operator: Operator,
    pub commit: Commit,
    /// The most connections that the load uses.
    pub connections: usize,
    pub error_limit: Option<u64>,
    pub pause_after_acquisition: bool,
    pub guard: bool,
    /// Where relative paths start, and how far they may lead.
    pub context: Context,
    pub source: Source,
    pub format: Format,
    pub database: Address,
    /// The variables that the job's rules and SQL use, with their values.
    pub variables: BTreeMap<String, String>,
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

/// Which of a job's `[[step]]` tables something is.
#[derive(Clone)]
pub struct StepLabel {
    pub name: String,
    /// From 0.
    pub index: usize,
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
    pub repeats: Repeats,
    pub trust_eof: bool,
    /// `--source` gave it, in place of the job's own.
    pub stands_in: bool,
    /// The option `path` before [`Source::anchor`]. An open run is bound to it as it was typed.
    typed_path: Option<serde_json::Value>,
    /// What a module that is not bundled says of itself, once [`Source::describe`] has asked.
    about: std::sync::Arc<std::sync::OnceLock<longshore_host::About>>,
}

/// What becomes of a file that is in doubt.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Repeats {
    #[default]
    Refuse,
    Load,
    Skip,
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
    pub missing_columns: MissingColumns,
    pub allow_empty: bool,
    pub max_deleted: Option<MaxDeleted>,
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
    /// Only a duplicate whose values are all its row's is ignored. Digests spell it as `ignore`, which
    /// the first release made of the scripts that ask for this.
    #[serde(rename(serialize = "ignore", deserialize = "ignore_equal"))]
    IgnoreEqual,
}

/// What becomes of a file that lacks a column which the job's last delivery filled.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MissingColumns {
    #[default]
    Refuse,
    Default,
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
    /// A publication may carry these tables to its subscribers.
    pub published: bool,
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
    pub fn flavor(&self) -> Flavor {
        Flavor::of(&self.database)
    }

    /// Whether the source goes on for as long as the job is left to run.
    pub fn follows(&self) -> bool {
        self.source.options.get("follow") == Some(&true.into())
    }

    /// Whether the source's writer goes on where it was, whatever becomes of an attempt.
    pub fn continues(&self) -> bool {
        self.source.options.get("on_restart") == Some(&"continue".into())
    }

    pub fn archives(&self) -> bool {
        self.source.options.contains_key("archive_dir")
    }

    /// Whether `before` looks as if it takes rows from a target.
    pub fn deletes_before(&self) -> bool {
        self.rules
            .iter()
            .any(|rule| deletes_from(&self.before, &rule.table.name.text, self.flavor()))
    }

    /// Its place among the job's steps.
    pub fn index(&self) -> usize {
        self.step.as_ref().map_or(0, |step| step.index)
    }

    /// Empty for a job that is one load.
    pub fn step_name(&self) -> &str {
        self.step.as_ref().map_or("", |step| &step.name)
    }

    /// Whether a file may lack even its header.
    pub fn takes_empty_input(&self) -> bool {
        let expects_header = self.format.header && self.format.r#type != FormatType::Jsonl;
        !expects_header || self.format.allow_empty || self.rules.iter().any(|rule| rule.allow_empty)
    }

    /// Whether a rule replaces a table of this name.
    pub fn replaces_table(&self, name: &str) -> bool {
        let is_it = |rule: &Rule| rule.table.name.text.to_lowercase() == name.to_lowercase();
        self.rules.iter().any(|rule| rule.mode == Mode::Replace && is_it(rule))
    }

    pub fn replaces_all(&self) -> bool {
        self.rules.iter().all(|rule| self.replaces_table(&rule.table.name.text))
    }

    pub fn replaces(&self) -> bool {
        self.rules.iter().any(|rule| rule.mode == Mode::Replace)
    }
}
