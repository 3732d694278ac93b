//! From a job file's text to a [`Job`]: variables are put in, and each step's keys become its plan.

use crate::expansion::{Uses, expanded};
use crate::file::{CheckpointKeys, DatabaseKeys, JobFile};
use crate::keys::{LOAD_KEYS, LOAD_TABLES};
use crate::source_table::Asked;
use crate::validation::check_sql;
use crate::{Flags, Flavor, Job, JobText, Mode, Operator, Plan, Source, SqlStep, Step, StepLabel};
use crate::{Surroundings, interval};
use longshore_connect::Address;
use longshore_model::fault::Result;
use longshore_model::name::JobName;
use longshore_plugin_api::Context;
use serde::Deserialize;
use std::num::NonZeroU64;
use std::path::Path;

/// What every step of a job has.
struct Shared<'a> {
    name: JobName,
    database: Address,
    sql: DatabaseKeys,
    checkpoint: CheckpointKeys,
    uses: Uses,
    asked: Asked,
    folder: &'a Path,
    around: &'a Surroundings,
}

impl Job {
    /// Reads a job file. Relative paths in it start at `folder`.
    pub fn parse(text: JobText, folder: &Path, around: &Surroundings) -> Result<Self> {
        let text = match text.is_translated() {
            true => text,
            false => text.reading_environment(around.allowed_environment()),
        };
        job(text, folder, around)
    }
}

fn job(text: JobText, folder: &Path, around: &Surroundings) -> Result<Job> {
    let (keys, uses, asked) = expanded(&text, folder, around)?;
    let mut file = JobFile::deserialize(toml::de::Deserializer::from(keys))
        .map_err(|error| text.toml_mistake(&error, &LOAD_KEYS))?;
    let flags = file.run.take().unwrap_or_default();
    if flags.again && flags.skip_repeats {
        return Err(
            text.mistake("run.again", "`again` and `skip_repeats` are two answers; give one")
        );
    }
    let checkpoint_time = flags.checkpoint_seconds.map(interval).transpose();
    checkpoint_time.map_err(|why| text.mistake("run.checkpoint_seconds", why))?;
    let shared = shared(&mut file, (uses, asked), &text, folder, around)?;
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
    (uses, asked): (Uses, Asked),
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
    Ok(Shared { name, database, sql: keys, checkpoint, uses, asked, folder, around })
}

fn steps(mut file: JobFile, shared: &Shared, text: JobText) -> Result<Vec<Step>> {
    let Some(steps) = file.step.take() else {
        file.refuse(&text, &["sql", "ignore_errors"], "this key belongs in a [[step]]")?;
        return Ok(vec![Step::Load(plan(file, shared, None, text)?.into())]);
    };
    let of_a_load = [&LOAD_KEYS[..], &LOAD_TABLES].concat();
    file.refuse(&text, &of_a_load, "with steps, this key belongs in a [[step]]")?;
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
            return Ok(Step::Load(plan(keys, shared, Some(label), text)?.into()));
        };
        keys.refuse(&text, &of_a_load, "a step either has `sql` or loads")?;
        check_sql(&sql, "sql", &text, Flavor::of(&shared.database))?;
        let ignore_errors = keys.ignore_errors.unwrap_or_default();
        Ok(Step::Sql(SqlStep { label, sql, ignore_errors, text }))
    };
    steps.into_iter().enumerate().map(step).collect()
}

fn plan(keys: JobFile, shared: &Shared, step: Option<StepLabel>, text: JobText) -> Result<Plan> {
    let Shared { database, folder, around, .. } = shared;
    for (key, is_given) in [("source", keys.source.is_some()), ("apply", keys.apply.is_some())] {
        if !is_given {
            return Err(text.mistake(key, format!("missing key `{key}`")));
        }
    }
    let source = Source::parse(keys.source.unwrap_or_default(), &shared.asked, &text, around)?;
    source.check_reach((database, &shared.sql.before), &text, folder, around)?;
    let mut context = Context::at(folder);
    context.roots = around.roots();
    context.hosts = around.permit.as_ref().map(|permit| permit.allow.hosts.clone());
    let checkpoint = keys.checkpoint.unwrap_or(shared.checkpoint);
    let checkpoint_time = interval(checkpoint.seconds.unwrap_or(10.0))
        .map_err(|why| text.mistake("checkpoint.seconds", why))?;
    let streams = keys.operator == Some(Operator::Stream);
    if keys.stream.is_some() && !streams {
        return Err(text.mistake("stream", "[stream] needs operator = \"stream\""));
    }
    if keys.commit.is_some() && streams {
        return Err(text.mistake("commit", "a stream commits each pack; remove `commit`"));
    }
    let rules = keys.apply.into_iter().flatten().enumerate();
    let mut rules: Vec<_> =
        rules.map(|(i, rule)| rule.parse(i, &text, database)).collect::<Result<_>>()?;
    for rule in rules.iter_mut().filter(|rule| rule.mode == Mode::Replace) {
        rule.max_deleted = rule.max_deleted.or(keys.max_deleted);
    }
    let replaces = rules.iter().any(|rule| rule.mode == Mode::Replace);
    if keys.max_deleted.is_some() && !replaces {
        return Err(text.mistake("max_deleted", "this is for mode = \"replace\""));
    }
    let plan = Plan {
        name: shared.name.clone(),
        journal: shared.name.clone(),
        step,
        operator: keys.operator.unwrap_or_default(),
        commit: keys.commit.unwrap_or_default(),
        route: keys.route.and_then(|key| key.route()),
        connections: keys.connections,
        // Under `replace`, a rejected record's old row would be gone with nothing in its place.
        error_limit: keys.error_limit.or(replaces.then_some(0)),
        pause_after_acquisition: keys.pause_after_acquisition,
        guard: keys.guard,
        context,
        source,
        format: keys.format,
        rules,
        database: database.clone(),
        variables: shared.uses.in_sql.clone(),
        create: None,
        before: shared.sql.before.clone(),
        after: shared.sql.after.clone(),
        checkpoint_time,
        asks_for_checkpoints: checkpoint.seconds.is_some() || checkpoint.rows.is_some(),
        checkpoint_rows: checkpoint.rows.map(NonZeroU64::get),
        tables: keys.tables,
        stream: keys.stream.unwrap_or_default(),
        text,
    };
    plan.validate()?;
    Ok(plan)
}
