//! Leaving word of a pause in the database, for a host that has no journal of the run.

use super::joining::checkpoint_of;
use crate::submission::Submission;
use longshore_database::Database;
use longshore_database::ledger::{Ledgers, Pause, RunRow, checkpoints};
use longshore_model::fault::{Cause, Fault, Response, Result};

/// The pause stands whether or not this can be done.
pub fn record(submission: &mut Submission, db: &mut dyn Database, fault: &Fault) {
    let is_pause = matches!(fault.response(), Response::Pause | Response::Refuse);
    let is_party = submission.run.claimed.is_some() || submission.joining.run.is_some();
    if is_pause && is_party && fault.cause != Cause::Fenced {
        // It fails if no transaction is open.
        _ = db.rollback();
        _ = write(submission, db, fault);
    }
}

fn write(submission: &mut Submission, db: &mut dyn Database, fault: &Fault) -> Result<()> {
    db.begin()?;
    let (ledgers, job) = (Ledgers::find(db)?, submission.context.job);
    let open =
        ledgers.open_run_of(db, &job.name)?.map(|run| ledgers.at_rest(db, run)).transpose()?;
    let is_own = |run: &RunRow| match run.deal() {
        Some(deal) => submission.joining.admitted == Some((run.id.clone(), Some(deal))),
        None => run.holder == submission.context.connector.holder,
    };
    let Some(mut run) = open.filter(is_own) else { return Ok(()) };
    run.detail.pause =
        Some(Pause { attempt: run.attempt, reason: job.text.conceal(&reason(fault)) });
    run.save(db)?;
    if run.deal().is_some() {
        submission.setbacks.unjournalled = checkpoint_of(&run);
    }
    let mut rejects = &submission.setbacks.rejects[..];
    for run in ledgers.members(db, &run)?.into_iter().flatten().chain([run]) {
        if run.detail.tables.has_log(db)? {
            checkpoints::keep_rejects(db, &run, std::mem::take(&mut rejects))?;
        }
    }
    db.commit()
}

/// The fault's own words, as far as they are sure to hold no value of a record or a row.
fn reason(fault: &Fault) -> String {
    let up_to = |end| fault.message.split(end).next().unwrap_or_default().to_owned();
    match fault.cause {
        Cause::Check => up_to(", with these rows"),
        Cause::ErrorLimit | Cause::MaxDeleted | Cause::PauseRequested => up_to("; "),
        Cause::Source | Cause::SourceChanged | Cause::Format => {
            "its source failed, had changed or could not be read".into()
        }
        Cause::DiskFull => "a disk was full".into(),
        Cause::Permission => "a permission was missing".into(),
        _ => "the job or the database refused to go on".into(),
    }
}
