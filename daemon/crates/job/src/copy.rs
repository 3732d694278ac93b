//! The `[copy]` table: a job that copies a whole database.

use crate::source_limits::check_data_source;
use crate::{Flavor, JobText, Limit, Plan, Surroundings};
use glob::{MatchOptions, Pattern};
use longshore_connect::Address;
use longshore_model::fault::Result;
use longshore_model::name::{Identifier, SqlName};
use longshore_model::text::digest;
use serde::{Deserialize, Serialize};
use std::path::Path;

#[derive(Clone)]
pub struct CopyStep {
    pub from: CopySource,
    /// With none, every table is copied.
    pub tables: Vec<Pattern>,
    pub exclude: Vec<Pattern>,
    /// With `None`, no table that is there may have rows.
    pub mode: Option<CopyMode>,
    pub verify: bool,
    pub verify_only: bool,
    /// The target's schema for all of the tables.
    pub schema: Option<Identifier>,
    pub zero_dates: ZeroDates,
    pub max_deleted: Option<Limit>,
    /// What the tables' loads have in common: the connections, the checkpoints and the error limit.
    pub plan: Plan,
}

#[derive(Clone)]
pub enum CopySource {
    Database(Address),
    /// A URL for the `odbc` module. It may hold a password.
    Odbc(String),
}

/// What becomes of the rows of the tables that are there already.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CopyMode {
    Insert,
    Upsert,
    Sync,
    Replace,
}

/// What MySQL's `0000-00-00` becomes.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ZeroDates {
    #[default]
    Reject,
    Null,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CopyKeys {
    url: Option<String>,
    connection: Option<String>,
    #[serde(default)]
    tables: Vec<String>,
    #[serde(default)]
    exclude: Vec<String>,
    pub mode: Option<CopyMode>,
    #[serde(default)]
    verify: bool,
    #[serde(default)]
    verify_only: bool,
    schema: Option<SqlName>,
    #[serde(default)]
    zero_dates: ZeroDates,
}

impl CopyKeys {
    pub fn parse(
        self,
        plan: Plan,
        max_deleted: Option<Limit>,
        folder: &Path,
        around: &Surroundings,
    ) -> Result<CopyStep> {
        let text = &plan.text;
        let (key, from) = match (&self.url, &self.connection) {
            (Some(url), None) => ("copy.url", CopySource::parse(url, folder, around)),
            (None, Some(name)) => {
                ("copy.connection", around.connection(name).map(CopySource::Database))
            }
            _ => ("copy", Err("[copy] needs either `url` or `connection`".into())),
        };
        let from = from.map_err(|why| text.mistake(key, why))?;
        if self.schema.as_ref().is_some_and(|it| it.schema.is_some()) {
            return Err(text.mistake("copy.schema", "this is the name of a schema, with no dot"));
        }
        if self.schema.is_some()
            && matches!(Flavor::of(&plan.database), Flavor::Sqlite | Flavor::Mysql)
        {
            return Err(text.mistake(
                "copy.schema",
                "the target has no schemas; its URL says where the tables go",
            ));
        }
        if self.schema.is_none() && from.place() == plan.database.place() {
            return Err(text
                .mistake(key, "the source is the target")
                .advise("Name another database, or a --schema."));
        }
        if max_deleted.is_some() && !self.mode.is_some_and(CopyMode::deletes) {
            return Err(text.mistake("max_deleted", "this is for the modes replace and sync"));
        }
        Ok(CopyStep {
            from,
            tables: patterns(&self.tables, "copy.tables", text)?,
            exclude: patterns(&self.exclude, "copy.exclude", text)?,
            mode: self.mode,
            verify: self.verify || self.verify_only,
            verify_only: self.verify_only,
            schema: self.schema.map(|schema| schema.name),
            zero_dates: self.zero_dates,
            max_deleted,
            plan,
        })
    }
}

fn patterns(globs: &[String], key: &str, text: &JobText) -> Result<Vec<Pattern>> {
    let pattern = |glob: &String| {
        Pattern::new(glob.trim())
            .map_err(|error| text.mistake(key, format!("{glob}: {}", error.msg)))
    };
    globs.iter().map(pattern).collect()
}

impl CopyMode {
    pub fn deletes(self) -> bool {
        matches!(self, Self::Sync | Self::Replace)
    }
}

impl CopySource {
    fn parse(url: &str, folder: &Path, around: &Surroundings) -> Result<Self, String> {
        match url.trim().get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("odbc:")) {
            true => check_data_source(url.trim(), around).map(|()| Self::Odbc(url.trim().into())),
            false => around.address(url, folder).map(Self::Database),
        }
    }

    pub fn flavor(&self) -> Option<Flavor> {
        if let Self::Database(address) = self { Some(Flavor::of(address)) } else { None }
    }

    /// The URL without its secrets.
    pub fn public(&self) -> String {
        match self {
            Self::Database(address) => address.public(),
            Self::Odbc(url) => {
                let mut public = url.clone();
                for secret in longshore_model::secrets::passwords(url).into_iter().rev() {
                    public.replace_range(secret, "");
                }
                public
            }
        }
    }

    /// The same for two spellings of one database.
    pub fn place(&self) -> String {
        if let Self::Database(address) = self { address.place() } else { self.public() }
    }
}

impl CopyStep {
    /// Whether a table is among those to copy.
    pub fn wants(&self, schema: &str, name: &str) -> bool {
        let any = |patterns: &[Pattern]| patterns.iter().any(|pattern| fits(pattern, schema, name));
        (self.tables.is_empty() || any(&self.tables)) && !any(&self.exclude)
    }

    /// The first of its globs that none of these tables fits.
    pub fn idle_glob<'a>(
        &self,
        tables: impl Iterator<Item = (&'a str, &'a str)> + Clone,
    ) -> Option<&str> {
        let is_idle =
            |pattern: &&Pattern| !tables.clone().any(|(schema, name)| fits(pattern, schema, name));
        self.tables.iter().chain(&self.exclude).find(is_idle).map(Pattern::as_str)
    }

    /// A plan that inserts into one table.
    pub fn plan_for(&self, schema: &str, name: &str) -> Plan {
        let (mut plan, exactly) =
            (self.plan.clone(), |text: &str| Identifier { text: text.into(), quoted: true });
        plan.rules[0].table =
            SqlName { schema: (!schema.is_empty()).then(|| exactly(schema)), name: exactly(name) };
        plan
    }

    /// Differs between two copies of which one may not resume the other's run. Open runs have stored it.
    pub fn work(&self) -> String {
        let [tables, exclude] = [&self.tables, &self.exclude]
            .map(|all| Vec::from_iter(all.iter().map(Pattern::as_str)));
        let schema = self.schema.as_ref().map(|schema| &schema.text);
        digest(
            &serde_json::json!([
                self.from.place(),
                tables,
                exclude,
                self.mode,
                schema,
                self.zero_dates
            ])
            .to_string(),
        )
    }
}

/// A glob fits a table's name, with or without its schema, in any letter case.
fn fits(pattern: &Pattern, schema: &str, name: &str) -> bool {
    let options = MatchOptions { case_sensitive: false, ..MatchOptions::new() };
    pattern.matches_with(name, options)
        || (pattern.as_str().contains('.')
            && pattern.matches_with(&format!("{schema}.{name}"), options))
}
