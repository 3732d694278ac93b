//! `--dry-run`: the job runs as ever, inside one transaction that is never committed.
//!
//! Its journal is in memory, its source's workspace is a temporary folder, and the source hears of no commit.

use crate::commands::rejects;
use crate::local::recorder::Recorder;
use crate::submission::{RunSoFar, Submission};
use crate::{Site, StateDir};
use longshore_database::Database;
use longshore_job::{Job, Plan};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::{DryRun, Event, Report, State};

/// The most rejects that the report lists one by one.
const LISTED: u32 = 1000;

/// Gives `run` a site with a state directory that ends with it.
pub fn within_own_site(site: &Site, job: &Job, run: impl FnOnce(&Site) -> Report) -> Report {
    let folder = job.loads().try_for_each(check_source).and_then(|()| {
        let failed =
            |error| Fault::new(Cause::Journal, format!("cannot make a temporary folder: {error}"));
        tempfile::tempdir().map_err(|error| failed(error).advise("Check TMPDIR."))
    });
    let mut report = match folder {
        Ok(folder) => run(&Site { state: StateDir::at(folder.path().into()), ..site.clone() }),
        Err(fault) => Report::refusal(job.name.as_str(), &fault),
    };
    if matches!(report.state, State::Paused | State::Interrupted) {
        let advice = report.advice.unwrap_or_default();
        report.advice =
            Some(format!("This was a dry run, so no run is open. A real one would add: {advice}"));
    }
    report.dry_run.get_or_insert_default();
    report
}

fn check_source(plan: &Plan) -> Result<()> {
    let source = &plan.source;
    if plan.follows() {
        return Err(plan
            .text
            .mistake("source.follow", "a dry run has to end; remove `follow` for it"));
    }
    if plan.continues() || (source.is_written_by_another() && !source.is_standard_input()) {
        let why = "a dry run would use up what the pipe's writer sends";
        return Err(plan
            .text
            .mistake("source", why)
            .advise("Save some of it to a file, and give that with --source."));
    }
    Ok(())
}

/// What an earlier attempt did has ended with its connection, so each begins with nothing.
pub fn attempt(
    submission: &mut Submission,
    connect: fn(&mut Submission) -> Result<Box<dyn Database>>,
    work: fn(&mut Submission, &mut dyn Database) -> Result<()>,
) -> Result<()> {
    let (context, job_file) = (submission.context, submission.journal.state().job_file.clone());
    let setbacks = std::mem::take(&mut submission.setbacks);
    *submission = Submission::new(context, Recorder::in_memory(&context.job.journal));
    (submission.setbacks, submission.run) = (setbacks, RunSoFar::default());
    submission.journal.append(Event::Submitted { job_file })?;
    let db = &mut *connect(submission)?;
    db.enclose()?;
    let failures = submission.setbacks.failures;
    let done = work(submission, db);
    // No commit was real, so none counts as progress.
    submission.setbacks.failures = failures;

    let has_run = submission.journal.state().run.is_some();
    let found = db.rollback().and_then(|()| match has_run {
        true => rejects::of_latest_run(db, &context.job.name, &submission.setbacks.rejects, LISTED)
            .map(Some),
        false => Ok(None),
    });
    let found = if done.is_ok() { found? } else { found.unwrap_or_default() };
    submission.notes.dry_run = found.map(|it| DryRun { rejects: it.rejects, causes: it.causes });
    done
}
