//! The TOML job file.

use super::*;
use crate::fault::{Fault, Result};
use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::Path;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct JobFile {
    name: Option<JobName>,
    #[serde(default)]
    operator: Operator,
    commit: Option<Commit>,
    error_limit: Option<u64>,
    #[serde(default)]
    pause_after_acquisition: bool,
    #[serde(default)]
    guard: bool,
    source: serde_json::Map<String, serde_json::Value>,
    #[serde(default)]
    format: Format,
    database: DatabaseKeys,
    #[serde(default)]
    checkpoint: CheckpointKeys,
    apply: Vec<RuleKeys>,
    #[serde(default)]
    tables: Tables,
    stream: Option<Stream>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DatabaseKeys {
    url: Option<String>,
    connection: Option<String>,
    #[serde(default)]
    before: Vec<String>,
    #[serde(default)]
    after: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct CheckpointKeys {
    seconds: Option<f64>,
    rows: Option<NonZeroU64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleKeys {
    table: SqlName,
    #[serde(default)]
    mode: Mode,
    key: Option<Vec<String>>,
    when: Option<String>,
    #[serde(default)]
    values: BTreeMap<String, String>,
    set: Option<BTreeMap<String, String>>,
    #[serde(default)]
    duplicates: Treatment,
    #[serde(default)]
    missing: Treatment,
    #[serde(default)]
    allow_empty: bool,
}

impl Plan {
    pub fn read(path: &Path, around: &Surroundings) -> Result<Self> {
        let text = JobText::read(path)?;
        let absolute = std::path::absolute(path)
            .map_err(|error| Fault::job(format!("cannot find {}: {error}", path.display())))?;
        Self::parse(text, absolute.parent().unwrap_or(Path::new("/")), around)
    }

    /// Relative paths in the job start at `folder`.
    pub fn parse(text: JobText, folder: &Path, around: &Surroundings) -> Result<Self> {
        let file = deserialize(&text, around)?;
        let name = match file.name {
            Some(name) => name,
            None => (text.path.file_stem().unwrap_or_default().to_string_lossy().parse())
                .map_err(|why| text.mistake("name", format!("{why}; set `name`")))?,
        };
        let source = Source::parse(file.source, &text, around)?;
        let (key, database) = match (&file.database.url, &file.database.connection) {
            (Some(url), None) => ("database.url", around.address(url, folder)),
            (None, Some(name)) => ("database.connection", around.connection(name)),
            _ => ("database", Err("[database] needs either `url` or `connection`".into())),
        };
        let database = database.map_err(|why| text.mistake(key, why))?;
        if matches!(database, Address::Mssql(_)) {
            return Err(text.mistake(key, Address::NO_TARGET));
        }
        source.check_database(&database, &file.database.before, &text, folder, around)?;
        let mut context = Context::at(folder);
        context.roots = around.roots();
        let checkpoint_time = Self::interval(file.checkpoint.seconds.unwrap_or(10.0))
            .map_err(|why| text.mistake("checkpoint.seconds", why))?;
        let streams = file.operator == Operator::Stream;
        if file.stream.is_some() && !streams {
            return Err(text.mistake("stream", "[stream] needs operator = \"stream\""));
        }
        if file.commit.is_some() && streams {
            return Err(text.mistake("commit", "a stream commits each pack; remove `commit`"));
        }
        let rules = file.apply.into_iter().enumerate();
        let plan = Self {
            name,
            operator: file.operator,
            commit: file.commit.unwrap_or_default(),
            error_limit: file.error_limit,
            pause_after_acquisition: file.pause_after_acquisition,
            guard: file.guard,
            context,
            source,
            format: file.format,
            rules: rules.map(|(i, keys)| keys.parse(i, &text, &database)).collect::<Result<_>>()?,
            database,
            create: None,
            before: file.database.before,
            after: file.database.after,
            checkpoint_time,
            checkpoint_rows: file.checkpoint.rows.map(NonZeroU64::get),
            tables: file.tables,
            stream: file.stream.unwrap_or_default(),
            text,
        };
        plan.validate()?;
        Ok(plan)
    }

    /// A checkpoint interval given in seconds.
    pub fn interval(seconds: f64) -> Result<Duration, &'static str> {
        let interval = Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero());
        interval.ok_or("the interval is a number of seconds above 0")
    }
}

impl RuleKeys {
    fn parse(self, index: usize, text: &JobText, database: &Address) -> Result<Rule> {
        let expression = |key: &str, sql: &str| {
            Expression::parse(sql, matches!(database, Address::Sqlite { .. }))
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
            set: self.set.map(|set| assignments("set", set)).transpose()?,
            duplicates: self.duplicates,
            missing: self.missing,
            allow_empty: self.allow_empty,
        })
    }
}

/// Variables go into the parsed strings, so that a value can never become TOML syntax.
fn deserialize(text: &JobText, around: &Surroundings) -> Result<JobFile> {
    let mistake = |error| text.toml_mistake(&error, &super::text::JOB_TOP_LEVEL);
    let mut root = DeTable::parse(text.as_str()).map_err(mistake)?;
    for (_, value) in root.get_mut().iter_mut() {
        expand(value, text, around)?;
    }
    JobFile::deserialize(toml::de::Deserializer::from(root)).map_err(mistake)
}

fn expand(value: &mut Spanned<DeValue>, text: &JobText, around: &Surroundings) -> Result<()> {
    let offset = value.span().start;
    match value.get_mut() {
        DeValue::String(string) => {
            let expanded = around.expand(string);
            *string = expanded.map_err(|why| text.mistake_at(Some(offset), &why))?.into();
            Ok(())
        }
        DeValue::Array(items) => items.iter_mut().try_for_each(|v| expand(v, text, around)),
        DeValue::Table(keys) => keys.iter_mut().try_for_each(|(_, v)| expand(v, text, around)),
        _ => Ok(()),
    }
}
