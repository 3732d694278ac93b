//! The setup of steps that commit together: beginning their head, or claiming the open one.

use super::foresight;
use super::newer_files::has_newer_files;
use crate::commands::release;
use crate::commands::run::{preflight, steps};
use crate::job_sql::trial::if_dry;
use crate::job_sql::{checks, leftovers, session, statements};
use crate::phases::setup::{is_pruned, lost};
use crate::run_id::new_run_id;
use crate::submission::{Context, Submission};
use crate::{crash, step_row};
use longshore_database::Database;
use longshore_database::ledger::{
    Group, GroupStep, Ledgers, Leftovers, RunRow, Stage, StepMark, fenced,
};
use longshore_model::fault::{Fault, Result};
use longshore_model::state::{Decision, Event, RunId};

pub struct Claimed {
    /// It may turn out to be finished.
    pub head: RunRow,
    /// It was cut off with all of its loads staged, so it goes on whatever has become of the files.
    pub keeps_staged: bool,
}

/// `None` if there is nothing to do.
pub fn claim(submission: &mut Submission, db: &mut dyn Database) -> Result<Option<Claimed>> {
    let (job, ledgers) = (submission.context.job, Ledgers::find(db)?);
    let claimed = submission.context.request.claim().map(|claim| claim.id.clone());
    if let Some(known) = submission.journal.state().open_run().cloned() {
        match ledgers.run(db, &known.id)? {
            Some(run) if run.is_open() => {}
            Some(head) if head.stage == Stage::Finished && head.detail.group.is_some() => {
                return Ok(Some(Claimed { head, keeps_staged: true }));
            }
            None if !job.database.is(&known.database) => {
                return Err(lost(job, Decision::RefuseOtherDatabase, &known));
            }
            None if !submission.flags.from_start
                && !is_pruned(job, db, &ledgers, Some(&known))? =>
            {
                return Err(lost(job, Decision::PauseUnknown, &known));
            }
            _ => submission.journal.append(Event::Released { counts: known.counts })?,
        }
    }
    let latest = ledgers.latest(db, &job.name)?;
    let is_amid = |run: &RunRow| {
        run.stage == Stage::Finished
            && run.detail.step.as_ref().is_some_and(|it| !it.is_last && !it.abandoned)
    };
    match latest.filter(|run| run.is_open() || is_amid(run)) {
        Some(head) if head.detail.group.is_some() => {
            return resume(submission, db, &ledgers, head).map(Some);
        }
        Some(run) => {
            let why = format!(
                "run {} of this job has not ended, and its steps did not commit together",
                run.id
            );
            let advice = format!(
                "Finish it with the job as it was, or abandon it with {}.",
                run.release_command()
            );
            return Err(job.text.mistake("commit", why).advise(advice));
        }
        None => {}
    }
    // The service's claim makes one run at most.
    if let Some(head) = claimed.as_ref().map(|id| ledgers.run(db, id)).transpose()?.flatten() {
        if submission.run.earlier.is_some() {
            return Ok(None);
        }
        submission.journal.append(submission.began(&head))?;
        if head.stage == Stage::Released {
            return submission
                .journal
                .append(Event::Released { counts: head.detail.counts })
                .map(|()| None);
        }
        return Ok(Some(Claimed { head, keeps_staged: true }));
    }
    let id = claimed.unwrap_or_else(new_run_id);
    let Some(group) = look_ahead(submission, db, &id)? else { return Ok(None) };
    db.begin()?;
    let before = run_before(submission, db, &[])?;
    let mut head = step_row::bare_run(submission, db, id, Stage::Acquisition)?;
    (head.detail.before, head.detail.started_by) =
        (before, submission.context.request.claim().map(|it| it.id.clone()));
    Ledgers::find(db)?.insert(db, &head)?;
    head.lead(db, group)?;
    // Whatever is read from here on is tonight's.
    submission.run.has_read = true;
    commit(submission, db, &head).map(|()| Some(Claimed { head, keeps_staged: false }))
}

fn resume(
    submission: &mut Submission,
    db: &mut dyn Database,
    ledgers: &Ledgers,
    mut head: RunRow,
) -> Result<Claimed> {
    let Context { job, connector, request, .. } = submission.context;
    if submission.run.claimed.as_ref() == Some(&head.id) && head.holder != connector.holder {
        return Err(fenced(&head.id));
    }
    let (is_applied, is_asked) =
        (head.stage == Stage::Applied, submission.is_from_start(Some(&head)));
    if is_applied && is_asked {
        let why =
            format!("run {} has applied its records, and --from-start would repeat them", head.id);
        return Err(Fault::job(why).advise("Run the job without --from-start."));
    }
    let stored =
        head.detail.group.iter().flat_map(|it| &it.steps).map(|it| (&it.name, &it.targets));
    if !is_asked && !stored.eq(steps::standings(job).iter().map(|it| (&it.name, &it.targets))) {
        let why = format!("the steps and their tables cannot change while run {} is open", head.id);
        let advice = format!(
            "Undo the change, start over with --from-start, or use {}.",
            head.release_command()
        );
        return Err(job.text.mistake("step", why).advise(advice));
    }
    let members = ledgers.members(db, &head)?;
    let keeps_staged =
        !is_asked && head.stage != Stage::Acquisition && (is_applied || head.pause().is_none());
    let mut group = None;
    if is_asked || (!keeps_staged && has_newer_files(submission, db, &members)?) {
        // An open run is always due, whatever the files say.
        if submission.journal.state().open_run().is_none() {
            submission.journal.append(submission.began(&head))?;
        }
        submission.flags.again |= head.detail.group.as_ref().is_some_and(|it| it.course.again);
        group = look_ahead(submission, db, &head.id)?;
    }

    db.begin()?;
    head.claim(db, &connector.holder)?;
    if !is_applied {
        head.detail.before = run_before(submission, db, &head.detail.before)?;
    }
    if let Some(group) = group {
        // Where a DROP commits by itself, a crash must not leave a head that counts on the members left.
        head.stage = Stage::Acquisition;
        head.save(db)?;
        for mut member in members.into_iter().flatten() {
            member.claim(db, &connector.holder)?;
            release::discard(db, &mut member)?;
            member.delete(db)?;
        }
        (head.detail.group, head.detail.started) = (Some(group), Some(jiff::Timestamp::now()));
        head.detail.started_by = request.claim().map(|claim| claim.id.clone());
        submission.run.has_read = true;
    }
    head.stage = if keeps_staged { head.stage } else { Stage::Acquisition };
    head.save(db)?;
    commit(submission, db, &head).map(|()| Claimed { head, keeps_staged })
}

/// Compares the files with those already loaded. `None` if none is new.
fn look_ahead(
    submission: &mut Submission,
    db: &mut dyn Database,
    id: &RunId,
) -> Result<Option<Group>> {
    submission.step = Some(StepMark::first(id.clone()));
    let is_due = preflight::is_due(submission, db);
    let course = submission.step.take().map(|mark| mark.course).unwrap_or_default();
    if !is_due? {
        return Ok(None);
    }
    let all = steps::standings(submission.context.job)
        .into_iter()
        .zip(foresight::emptied(submission, db)?);
    let steps = all.map(|(it, emptied)| GroupStep { name: it.name, targets: it.targets, emptied });
    Ok(Some(Group { steps: steps.collect(), course }))
}

/// Runs the entries of `before` that are not `done`, and returns the digests of all.
fn run_before(
    submission: &mut Submission,
    db: &mut dyn Database,
    done: &[String],
) -> Result<Vec<String>> {
    let job = submission.context.job;
    let together = job.together.as_ref().expect("the steps commit together");
    session::reset(db, job)?;
    let digests = if_dry(submission, |trial| statements::run_first(db, job, done, trial))?;
    let mut left = Leftovers::default();
    leftovers::note(submission, db, &mut left, &together.before)?;
    if !left.is_empty() {
        let why = "`before` runs once, so a resumed run would lack the temporary object or the setting that it leaves";
        return Err(job
            .text
            .mistake("database.before", why)
            .advise("Make that in a step with `sql`."));
    }
    if !job.has_sql_to_come(job.steps.len()) {
        checks::validate(db, &together.checks)?;
    }
    Ok(digests)
}

fn commit(submission: &mut Submission, db: &mut dyn Database, head: &RunRow) -> Result<()> {
    crash::around(format_args!("setup:commit:together"), || db.commit())?;
    (submission.run.claimed, submission.flags.from_start) = (Some(head.id.clone()), false);
    let known = submission.journal.state().open_run().map(|run| run.applied);
    let applied = Event::Applied { counts: head.detail.counts };
    let events = [
        known.is_none().then(|| submission.began(head)),
        (head.stage == Stage::Applied && known != Some(true)).then_some(applied),
        Some(Event::Attempt { number: head.attempt, resumed_from: 0 }),
    ];
    events.into_iter().flatten().try_for_each(|event| submission.journal.append(event))
}
