//! The TOML job file.

use super::expansion::{self, Uses};
use super::*;
use longshore_model::fault::Result;
use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::Path;

/// The keys of a job, and of each of its steps.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct JobFile {
    name: Option<JobName>,
    operator: Option<Operator>,
    commit: Option<Commit>,
    connections: Option<usize>,
    error_limit: Option<u64>,
    max_deleted: Option<MaxDeleted>,
    #[serde(default)]
    pause_after_acquisition: bool,
    #[serde(default)]
    guard: bool,
    source: Option<serde_json::Map<String, serde_json::Value>>,
    #[serde(default)]
    format: Format,
    database: Option<DatabaseKeys>,
    checkpoint: Option<CheckpointKeys>,
    apply: Option<Vec<RuleKeys>>,
    #[serde(default)]
    tables: Tables,
    stream: Option<Stream>,
    step: Option<Vec<JobFile>>,
    sql: Option<Vec<String>>,
    ignore_errors: Option<Vec<TableError>>,
    run: Option<Flags>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct DatabaseKeys {
    url: Option<String>,
    connection: Option<String>,
    #[serde(default)]
    before: Vec<String>,
    #[serde(default)]
    after: Vec<String>,
}

#[derive(Clone, Copy, Default, Deserialize)]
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

/// What every step of a job has.
struct Shared<'a> {
    name: JobName,
    database: Address,
    sql: DatabaseKeys,
    checkpoint: CheckpointKeys,
    uses: Uses,
    folder: &'a Path,
    around: &'a Surroundings,
}

impl Job {
    /// Reads a job file. Relative paths in it start at `folder`.
    pub fn parse(text: JobText, folder: &Path, around: &Surroundings) -> Result<Self> {
        let text = if text.is_translated() { text } else { text.reading_environment(around) };
        job(text, folder, around)
    }
}

fn job(text: JobText, folder: &Path, around: &Surroundings) -> Result<Job> {
    let (keys, uses) = expansion::expanded(&text, folder, around)?;
    let mut file = JobFile::deserialize(toml::de::Deserializer::from(keys))
        .map_err(|error| text.toml_mistake(&error, &super::text::JOB_TOP_LEVEL))?;
    let flags = file.run.take().unwrap_or_default();
    if flags.again && flags.skip_repeats {
        return Err(
            text.mistake("run.again", "`again` and `skip_repeats` are two answers; give one")
        );
    }
    let interval = flags.checkpoint_seconds.map(Plan::interval).transpose();
    interval.map_err(|why| text.mistake("run.checkpoint_seconds", why))?;
    let shared = shared(&mut file, uses, &text, folder, around)?;
    let mut job = Job {
        steps: steps(file, &shared, text.clone())?,
        journal: shared.name.clone(),
        name: shared.name,
        database: shared.database,
        spells_database: !text.is_flags() && around.database.is_none() && !shared.uses.in_address,
        warnings: Vec::new(),
        flags: Flags::default(),
        text,
        folder: folder.to_owned(),
        sets_session: false,
    };
    job.note_settings();
    job.obey(flags);
    Ok(job)
}

fn shared<'a>(
    file: &mut JobFile,
    uses: Uses,
    text: &JobText,
    folder: &'a Path,
    around: &'a Surroundings,
) -> Result<Shared<'a>> {
    let name = match around.name.clone().or(file.name.take()) {
        Some(name) => name,
        None => (text.path.file_stem().unwrap_or_default().to_string_lossy().parse())
            .map_err(|why| text.mistake("name", format!("{why}; set `name`")))?,
    };
    let keys = file.database.take().or(around.database.as_ref().map(|_| DatabaseKeys::default()));
    let keys = keys.ok_or_else(|| text.mistake("database", "missing key `database`"))?;
    let (key, database) = match (&around.database, &keys.url, &keys.connection) {
        (Some(given), ..) => ("database", Ok(given.clone())),
        (_, Some(url), None) => ("database.url", around.address(url, folder)),
        (_, None, Some(name)) => ("database.connection", around.connection(name)),
        _ => ("database", Err("[database] needs either `url` or `connection`".into())),
    };
    let database = database.map_err(|why| text.mistake(key, why))?;
    let checkpoint = file.checkpoint.unwrap_or_default();
    Ok(Shared { name, database, sql: keys, checkpoint, uses, folder, around })
}

fn steps(mut file: JobFile, shared: &Shared, text: JobText) -> Result<Vec<Step>> {
    let Some(steps) = file.step.take() else {
        file.refuse(&text, &["sql", "ignore_errors"], "this key belongs in a [[step]]")?;
        return Ok(vec![Step::Load(file.plan(shared, None, text)?.into())]);
    };
    file.refuse(&text, &LOAD_KEYS, "with steps, this key belongs in a [[step]]")?;
    file.refuse(&text, &["sql", "ignore_errors"], "this key belongs in a [[step]]")?;
    if !shared.sql.before.is_empty() || !shared.sql.after.is_empty() {
        return Err(
            text.mistake("database", "with steps, `before` and `after` are steps with `sql`")
        );
    }
    if !(1..=Job::MOST_STEPS).contains(&steps.len()) {
        return Err(text.mistake("step", format!("a job has 1 to {} steps", Job::MOST_STEPS)));
    }
    let step = |(index, mut keys): (usize, JobFile)| {
        let text = text.of_step(index);
        keys.refuse(
            &text,
            &["database", "step", "run"],
            "this key is the whole job's, not a step's",
        )?;
        let name = keys.name.take().map_or((index + 1).to_string(), |name| name.to_string());
        let label = StepLabel { name, index };
        let Some(sql) = keys.sql.take() else {
            keys.refuse(&text, &["ignore_errors"], "this key is for a step with `sql`")?;
            return Ok(Step::Load(keys.plan(shared, Some(label), text)?.into()));
        };
        keys.refuse(&text, &LOAD_KEYS, "a step either has `sql` or loads")?;
        validate::check_sql(&sql, "sql", &text, Flavor::of(&shared.database))?;
        let ignore_errors = keys.ignore_errors.unwrap_or_default();
        Ok(Step::Sql(SqlStep { label, sql, ignore_errors, text }))
    };
    steps.into_iter().enumerate().map(step).collect()
}

const LOAD_KEYS: [&str; 12] = [
    "operator",
    "commit",
    "connections",
    "error_limit",
    "max_deleted",
    "pause_after_acquisition",
    "guard",
    "source",
    "format",
    "apply",
    "tables",
    "stream",
];

impl JobFile {
    /// Fails if any of `keys` is given.
    fn refuse(&self, text: &JobText, keys: &[&str], why: &str) -> Result<()> {
        let Tables { work, et, uv, log, keep, published } = &self.tables;
        let given = [
            ("operator", self.operator.is_some()),
            ("commit", self.commit.is_some()),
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

    fn plan(self, shared: &Shared, step: Option<StepLabel>, text: JobText) -> Result<Plan> {
        let Shared { database, folder, around, .. } = shared;
        for (key, is_given) in [("source", self.source.is_some()), ("apply", self.apply.is_some())]
        {
            if !is_given {
                return Err(text.mistake(key, format!("missing key `{key}`")));
            }
        }
        let source = Source::parse(self.source.unwrap_or_default(), &text, around)?;
        source.check_database(database, &shared.sql.before, &text, folder, around)?;
        let mut context = Context::at(folder);
        context.roots = around.roots();
        let checkpoint = self.checkpoint.unwrap_or(shared.checkpoint);
        let checkpoint_time = Plan::interval(checkpoint.seconds.unwrap_or(10.0))
            .map_err(|why| text.mistake("checkpoint.seconds", why))?;
        let streams = self.operator == Some(Operator::Stream);
        if self.stream.is_some() && !streams {
            return Err(text.mistake("stream", "[stream] needs operator = \"stream\""));
        }
        if self.commit.is_some() && streams {
            return Err(text.mistake("commit", "a stream commits each pack; remove `commit`"));
        }
        let rules = self.apply.into_iter().flatten().enumerate();
        let mut rules: Vec<_> =
            rules.map(|(i, keys)| keys.parse(i, &text, database)).collect::<Result<_>>()?;
        for rule in rules.iter_mut().filter(|rule| rule.mode == Mode::Replace) {
            rule.max_deleted = rule.max_deleted.or(self.max_deleted);
        }
        let replaces = rules.iter().any(|rule| rule.mode == Mode::Replace);
        if self.max_deleted.is_some() && !replaces {
            return Err(text.mistake("max_deleted", "this is for mode = \"replace\""));
        }
        let plan = Plan {
            name: shared.name.clone(),
            journal: shared.name.clone(),
            step,
            operator: self.operator.unwrap_or_default(),
            commit: self.commit.unwrap_or_default(),
            connections: self.connections.unwrap_or(1),
            // The old row of a rejected record would vanish.
            error_limit: self.error_limit.or(replaces.then_some(0)),
            pause_after_acquisition: self.pause_after_acquisition,
            guard: self.guard,
            context,
            source,
            format: self.format,
            rules,
            database: database.clone(),
            variables: shared.uses.in_sql.clone(),
            create: None,
            before: shared.sql.before.clone(),
            after: shared.sql.after.clone(),
            checkpoint_time,
            checkpoint_rows: checkpoint.rows.map(NonZeroU64::get),
            tables: self.tables,
            stream: self.stream.unwrap_or_default(),
            text,
        };
        plan.validate()?;
        Ok(plan)
    }
}

impl Plan {
    /// A checkpoint interval given in seconds.
    pub fn interval(seconds: f64) -> Result<Duration, &'static str> {
        let interval = Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero());
        interval.ok_or("the interval is a number of seconds above 0")
    }
}

impl RuleKeys {
    fn parse(self, index: usize, text: &JobText, database: &Address) -> Result<Rule> {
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
