//! Which targets the SQL of earlier steps is going to empty.
//!
//! Such a target needs all of its files again. A load that commits together with other steps has to
//! know that when it is staged, before their SQL has run, so that SQL is tried and rolled back.

use crate::job_sql::trial::Trial;
use crate::job_sql::{session, statements};
use crate::submission::{Context, Submission};
use longshore_database::{Database, TableName};
use longshore_job::{Job, Step, deletes_from};
use longshore_model::fault::{Cause, Result};

/// Statements that start with these words take no rows away.
const HARMLESS: [&str; 8] =
    ["analyze", "comment", "create", "grant", "insert", "pragma", "set", "update"];

/// A list for each step.
pub fn emptied(submission: &Submission, db: &mut dyn Database) -> Result<Vec<Vec<TableName>>> {
    let job = submission.context.job;
    let mut emptied = vec![Vec::new(); job.steps.len()];
    let first = job.steps.iter().position(|step| may_delete(job, step));
    let Some(last) = job
        .loads()
        .map(|plan| plan.index())
        .filter(|it| first.is_some_and(|first| first < *it))
        .last()
    else {
        return Ok(emptied);
    };
    db.begin_trial()?;
    match rehearse(submission.context, db, &mut emptied[..=last]) {
        // The trial loads no records, so SQL that fails in it may work in the real run.
        Err(fault) if !matches!(fault.cause, Cause::Job | Cause::Row | Cause::Database) => {
            Err(fault)
        }
        _ => db.rollback().map(|()| emptied),
    }
}

fn may_delete(job: &Job, step: &Step) -> bool {
    let mut all = step
        .first_sql()
        .iter()
        .flat_map(|sql| longshore_job::statements(sql, job.flavor()).unwrap_or_default());
    all.any(|it| {
        it.words.first().is_none_or(|verb| !HARMLESS.contains(&verb.as_str()))
            || it.words.iter().any(|word| word == "delete" || word == "truncate")
    })
}

fn rehearse(
    Context { job, connector, .. }: Context,
    db: &mut dyn Database,
    emptied: &mut [Vec<TableName>],
) -> Result<()> {
    let mut had_rows = Vec::new();
    for rule in job.loads().flat_map(|plan| &plan.rules) {
        if let Some(table) = db.find(&rule.table)?
            && !db.is_empty(&table)?
        {
            had_rows.push(table);
        }
    }
    let (mut trial, mut sql) = (Trial::rehearsal(job.flavor()), Vec::new());
    session::reset(db, job)?;
    statements::run_first(db, job, &[], Some(&mut trial))?;
    for (step, emptied) in job.steps.iter().zip(emptied) {
        if let Some(step) = step.as_sql() {
            statements::execute(db, job, step, &connector.rollbacks, Some(&mut trial))?;
            sql.extend(step.sql.iter().cloned());
        }
        for rule in step.load().iter().flat_map(|plan| &plan.rules) {
            let Some(table) = db.find(&rule.table)? else { continue };
            if (had_rows.contains(&table) || deletes_from(&sql, &table.name, job.flavor()))
                && db.is_empty(&table)?
            {
                emptied.push(table);
            }
        }
    }
    Ok(())
}
