//! Having the database plan all of a script before its first step runs.
//!
//! A script was written for Teradata, so any statement of it may be one that this database cannot run.
//! Its definitions are made and rolled back. Its other statements and its rules are only planned, so
//! that no failure here depends on the rows.

use super::{meanings, trial::Trial};
use super::{session, statements};
use crate::submission::{Context, Submission};
use crate::targets::checks::other_runs;
use longshore_database::apply::Targets;
use longshore_database::ledger::own::OwnTables;
use longshore_database::{Database, TableName};
use longshore_job::{Flavor, Job, JobText, Plan, Source, Step, Tables};
use longshore_model::fault::{Cause, Result};
use longshore_model::text::words;

/// Fails with the mistake that some step would meet.
pub fn plan_script(submission: &Submission, db: &mut dyn Database) -> Result<()> {
    let Context { job, connector, control, .. } = submission.context;
    if !job.text.is_translated()
        || (job.steps.len() < 2 && job.steps.iter().all(|it| it.as_sql().is_none()))
    {
        return Ok(());
    }
    for plan in job.loads() {
        meanings::check_source(&plan.source, &plan.context, &plan.text, control)?;
    }
    for export in job.exports().filter(|it| !it.reads_own_database) {
        meanings::check_source(&export.source, &export.context, &export.text, control)?;
    }
    db.begin_trial()?;
    session::reset(db, job)?;
    let mut trial = Trial::planning(job.flavor());
    for (index, step) in job.steps.iter().enumerate() {
        let planned = match step {
            Step::Sql(sql) => {
                statements::execute(db, job, sql, &connector.rollbacks, Some(&mut trial)).map(drop)
            }
            Step::Load(plan) => plan_rules(db, plan),
            Step::Export(export) if export.reads_own_database => {
                validate_source(db, job.flavor(), &export.source, &export.text)
            }
            Step::Export(_) | Step::Copy(_) => Ok(()),
        };
        match planned {
            // Whatever was passed over might have made what a later statement needs.
            _ if !trial.notes.is_empty() => break,
            Err(fault) if is_about_rejects(job, index, &fault.message) => break,
            Err(fault)
                if matches!(
                    fault.cause,
                    Cause::Job | Cause::Row | Cause::Database | Cause::Locked
                ) =>
            {
                return db.rollback().and(Err(fault.within(format_args!("step {}", step.name()))));
            }
            other => other?,
        }
    }
    db.rollback()
}

/// Has the job's own connection plan the query of a source in the same database.
pub fn validate_source(
    db: &mut dyn Database,
    flavor: Flavor,
    source: &Source,
    text: &JobText,
) -> Result<()> {
    let Some((key, query)) = source.query() else { return Ok(()) };
    meanings::check_query(db, flavor, source, text)?;
    let query = db.query_spelled(&query)?;
    db.validate(&query).map_err(|fault| match fault.cause {
        Cause::Row | Cause::Database => text.mistake(key, fault.message),
        _ => fault,
    })
}

fn plan_rules(db: &mut dyn Database, plan: &Plan) -> Result<()> {
    if plan.source.reads(&plan.database, &plan.context.base) {
        validate_source(db, Flavor::of(&plan.database), &plan.source, &plan.text)?;
    }
    let targets = Targets::describe(db, plan)?;
    meanings::check_rules(db, plan)?;
    check_free(db, plan, &targets.names())?;
    match plan.format.fields.clone() {
        Some(fields) => targets.bind(plan, fields, None)?.prepare(db, plan),
        None => Ok(()),
    }
}

/// Fails if another job holds a load's targets, or if the names of its own tables are taken.
pub fn check_free(db: &mut dyn Database, plan: &Plan, targets: &[TableName]) -> Result<()> {
    let others = other_runs(db, plan, targets.iter())?;
    OwnTables::name(db, plan, targets)?.check_free(db, &others)
}

/// Whether a step of SQL has missed one of a run's own tables, which only a load in earnest makes.
fn is_about_rejects(job: &Job, index: usize, message: &str) -> bool {
    let is_own = |plan: &Plan, word: &str| {
        let Tables { et, uv, work, log, .. } = &plan.tables;
        ["_et", "_uv", "_wt", "_rl"].iter().any(|suffix| word.ends_with(suffix))
            || et
                .iter()
                .chain(uv)
                .chain(work)
                .chain(log)
                .any(|it| it.name.text.to_lowercase() == word)
    };
    let earlier = job.steps[..index].iter().filter_map(Step::load);
    let mut said = words(message.lines().next().unwrap_or_default());
    job.steps[index].as_sql().is_some()
        && said.any(|word| earlier.clone().any(|plan| is_own(plan, &word)))
}
