//! Keeping a loader's journal in line with runs that another loader leads.

use crate::commands::status;
use crate::phases::cleanup::where_rejects_are;
use crate::submission::Submission;
use longshore_database::Database;
use longshore_database::ledger::{Ledgers, RunRow, Stage, Total};
use longshore_model::fault::{Fault, Result};
use longshore_model::state::{CheckpointKind, Event, Phase, Standing};

/// Makes this process a party to an open run.
pub fn follow(submission: &mut Submission, db: &mut dyn Database, run: &RunRow) -> Result<()> {
    (submission.joining.run, submission.run.earlier) = (Some(run.id.clone()), None);
    let known = submission.journal.state().open_run().filter(|it| it.id == run.id).cloned();
    if known.is_none() {
        submission.journal.append(submission.began(run))?;
    }
    let state = submission.journal.state();
    let is_active = !state.in_setup && state.standing == Standing::Active;
    if !is_active || known.is_none_or(|it| it.attempt != run.attempt) {
        submission.journal.append(Event::Attempt { number: run.attempt, resumed_from: 0 })?;
    }
    let phase = match run.stage {
        Stage::Acquisition => Phase::Acquisition,
        Stage::Applied => Phase::Cleanup,
        _ => Phase::Application,
    };
    if submission.journal.state().phase() != phase {
        submission.journal.append(Event::Phase { phase })?;
        submission.note_loaders(db, run)?;
        checkpoint_of(run).into_iter().try_for_each(|event| submission.journal.append(event))?;
    }
    let mut live = submission.context.control.live();
    live.phase = phase;
    live.counts = run.detail.sharing.as_ref().map_or(run.detail.counts, |it| it.total.counts);
    Ok(())
}

/// How far all the loaders have come with a run that they share.
pub fn checkpoint_of(run: &RunRow) -> Option<Event> {
    let Total { number, counts, .. } = run.detail.sharing.as_ref()?.total;
    (counts.read > 0).then_some(Event::Checkpoint {
        number,
        kind: CheckpointKind::Interval,
        counts,
    })
}

/// Journals the end of a run that another loader has ended. True if the job has ended, and this process was
/// a party to it. `open` are the job's open runs.
pub fn has_ended(
    submission: &mut Submission,
    db: &mut dyn Database,
    ledgers: &Ledgers,
    open: &[RunRow],
) -> Result<bool> {
    let (job, is_party) = (submission.context.job, submission.joining.run.is_some());
    let known = submission.journal.state().open_run().map(|it| it.id.clone());
    let known = known.filter(|id| open.iter().all(|run| run.id != *id));
    let known = known.map(|id| ledgers.run(db, &id)).transpose()?.flatten();
    if let Some(run) = known.filter(|it| !it.is_open()) {
        end(submission, db, ledgers, &run)?;
        if !is_party {
            return submission.resubmit().map(|()| false);
        }
        if !run.is_unsettled() {
            return outcome(submission, db, ledgers, &run);
        }
    }
    let latest = if is_party && open.is_empty() { ledgers.latest(db, &job.name)? } else { None };
    let Some(latest) = latest.filter(|run| !run.is_unsettled()) else { return Ok(false) };
    if submission.journal.state().run.as_ref().is_none_or(|it| it.id != latest.id || it.open) {
        submission.journal.append(submission.began(&latest))?;
        submission.journal.append(Event::Attempt { number: latest.attempt, resumed_from: 0 })?;
        end(submission, db, ledgers, &latest)?;
    }
    outcome(submission, db, ledgers, &latest)
}

fn end(
    submission: &mut Submission,
    db: &mut dyn Database,
    ledgers: &Ledgers,
    run: &RunRow,
) -> Result<()> {
    submission.run.retrieved.clear();
    submission.note_loaders(db, run)?;
    let steps = if run.is_unsettled() { Vec::new() } else { status::steps(db, ledgers, run)? };
    if !steps.is_empty() {
        submission.journal.append(Event::Steps { steps })?;
    }
    let released = Event::Released { counts: run.detail.counts };
    submission.journal.append(if run.stage == Stage::Finished { run.finished() } else { released })
}

fn outcome(
    submission: &mut Submission,
    db: &mut dyn Database,
    ledgers: &Ledgers,
    last: &RunRow,
) -> Result<bool> {
    let is_abandoned = last.detail.step.as_ref().is_some_and(|step| step.abandoned);
    if last.stage == Stage::Finished && !is_abandoned {
        for run in ledgers.related(db, last)?.iter().chain([last]) {
            where_rejects_are(db, run)?.into_iter().for_each(|note| submission.note(note));
        }
        return Ok(true);
    }
    Err(Fault::job(format!("run {} was released", last.id))
        .advise("Run the job again to begin a new run."))
}
