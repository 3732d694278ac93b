//! The keys of a job file, as TOML gives them.

use crate::{Commit, Expression, Flags, Flavor, JobText, MaxDeleted, MissingColumns, Mode};
use crate::{Operator, Rule, Stream, Tables, Treatment};
use longshore_connect::Address;
use longshore_format::Format;
use longshore_model::fault::{Result, TableError};
use longshore_model::name::{JobName, SqlName};
use longshore_model::route::Route;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::num::NonZeroU64;

/// The keys of a job, and of each of its steps.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct JobFile {
    pub name: Option<JobName>,
    pub operator: Option<Operator>,
    pub commit: Option<Commit>,
    pub route: Option<RouteKey>,
    pub connections: Option<usize>,
    pub error_limit: Option<u64>,
    pub max_deleted: Option<MaxDeleted>,
    #[serde(default)]
    pub pause_after_acquisition: bool,
    #[serde(default)]
    pub guard: bool,
    pub source: Option<serde_json::Map<String, serde_json::Value>>,
    #[serde(default)]
    pub format: Format,
    pub database: Option<DatabaseKeys>,
    pub checkpoint: Option<CheckpointKeys>,
    pub apply: Option<Vec<RuleKeys>>,
    #[serde(default)]
    pub tables: Tables,
    pub stream: Option<Stream>,
    pub step: Option<Vec<JobFile>>,
    pub sql: Option<Vec<String>>,
    pub ignore_errors: Option<Vec<TableError>>,
    pub run: Option<Flags>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RouteKey {
    Auto,
    Direct,
    Swap,
    Overlapped,
    Staged,
}

impl RouteKey {
    pub fn route(self) -> Option<Route> {
        match self {
            Self::Auto => None,
            Self::Direct => Some(Route::Direct),
            Self::Swap => Some(Route::Swap),
            Self::Overlapped => Some(Route::Overlapped),
            Self::Staged => Some(Route::Staged),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct DatabaseKeys {
    pub url: Option<String>,
    pub connection: Option<String>,
    #[serde(default)]
    pub before: Vec<String>,
    #[serde(default)]
    pub after: Vec<String>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CheckpointKeys {
    pub seconds: Option<f64>,
    pub rows: Option<NonZeroU64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RuleKeys {
    table: SqlName,
    #[serde(default)]
    mode: Mode,
    key: Option<Vec<String>>,
    when: Option<String>,
    #[serde(default)]
    values: BTreeMap<String, String>,
    #[serde(default)]
    row: Vec<String>,
    set: Option<BTreeMap<String, String>>,
    #[serde(default)]
    duplicates: Treatment,
    #[serde(default)]
    missing: Treatment,
    #[serde(default)]
    missing_columns: MissingColumns,
    #[serde(default)]
    allow_empty: bool,
    max_deleted: Option<MaxDeleted>,
}

impl JobFile {
    /// Fails if any of `keys` is given.
    pub fn refuse(&self, text: &JobText, keys: &[&str], why: &str) -> Result<()> {
        let Tables { work, et, uv, log, keep, published } = &self.tables;
        let given = [
            ("operator", self.operator.is_some()),
            ("commit", self.commit.is_some()),
            ("route", self.route.is_some()),
            ("connections", self.connections.is_some()),
            ("error_limit", self.error_limit.is_some()),
            ("max_deleted", self.max_deleted.is_some()),
            ("run", self.run.is_some()),
            ("pause_after_acquisition", self.pause_after_acquisition),
            ("guard", self.guard),
            ("source", self.source.is_some()),
            ("format", self.format != Format::default()),
            ("database", self.database.is_some()),
            ("apply", self.apply.is_some()),
            (
                "tables",
                work.len() + et.len() + uv.len() > 0 || log.is_some() || *keep || *published,
            ),
            ("stream", self.stream.is_some()),
            ("step", self.step.is_some()),
            ("sql", self.sql.is_some()),
            ("ignore_errors", self.ignore_errors.is_some()),
        ];
        let misplaced = given.into_iter().find(|(key, is_given)| *is_given && keys.contains(key));
        misplaced.map_or(Ok(()), |(key, _)| Err(text.mistake(key, format!("`{key}`: {why}"))))
    }
}

impl RuleKeys {
    pub fn parse(self, index: usize, text: &JobText, database: &Address) -> Result<Rule> {
        let expression = |key: &str, sql: &str| {
            Expression::parse(sql, Flavor::of(database))
                .map_err(|why| text.mistake(&format!("apply.{index}.{key}"), why))
        };
        let assignments = |key: &str, map: BTreeMap<String, String>| {
            map.into_iter()
                .map(|(column, sql)| {
                    Ok((column.clone(), expression(&format!("{key}.{column}"), &sql)?))
                })
                .collect::<Result<Vec<_>>>()
        };
        Ok(Rule {
            table: self.table,
            mode: self.mode,
            key: self.key,
            when: self.when.map(|sql| expression("when", &sql)).transpose()?,
            values: assignments("values", self.values)?,
            row: self.row.iter().map(|sql| expression("row", sql)).collect::<Result<_>>()?,
            set: self.set.map(|set| assignments("set", set)).transpose()?,
            duplicates: self.duplicates,
            missing: self.missing,
            missing_columns: self.missing_columns,
            allow_empty: self.allow_empty,
            max_deleted: self.max_deleted,
        })
    }
}
