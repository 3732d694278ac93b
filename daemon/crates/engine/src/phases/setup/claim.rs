//! What every way through setup ends in: making sure of whose run it is, and committing the claim on it.

use crate::crash;
use crate::submission::Submission;
use longshore_database::Database;
use longshore_database::ledger::checkpoints::Progress;
use longshore_database::ledger::{RunRow, Stage};
use longshore_job::Plan;
use longshore_model::fault::{Fault, Result};
use longshore_model::state::Event;

/// Commits the claim, and brings the journal into line with the database.
pub fn commit_claim(
    submission: &mut Submission,
    plan: &Plan,
    db: &mut dyn Database,
    run: &RunRow,
    progress: &Progress,
) -> Result<()> {
    crash::around(format_args!("setup:commit:setup"), || db.commit())?;
    (submission.run.claimed, submission.setbacks.unjournalled) = (Some(run.id.clone()), None);
    submission.run.starts_over = false;
    if run.deal().is_some() {
        submission.joining.admitted = Some((run.id.clone(), run.deal()));
    }
    submission.flags.from_start = false;
    let known =
        submission.journal.state().open_run().filter(|run| !run.targets.is_empty()).cloned();
    let counts = progress.counts;
    let mut events = Vec::new();
    events.extend(known.is_none().then(|| submission.began(run)));
    if run.stage == Stage::Applied {
        events.extend(known.is_none_or(|run| !run.applied).then_some(Event::Applied { counts }));
    } else if known.as_ref().is_none_or(|run| run.checkpoint != progress.number || run.applied) {
        events.push(progress.event());
        // The pause may have been taken under a journal that is gone.
        let held = known.is_none() && progress.acquired() && plan.pause_after_acquisition;
        events.extend(held.then_some(Event::Held { counts }));
    }
    events.push(Event::Attempt { number: run.attempt, resumed_from: counts.read });
    events.into_iter().try_for_each(|event| submission.journal.append(event))
}

/// A table that is not there passes: what that means depends on the decision.
pub fn check_same_targets(plan: &Plan, db: &mut dyn Database, run: &RunRow) -> Result<()> {
    let mut named = Vec::new();
    for rule in &plan.rules {
        let Some(table) = db.find(&rule.table)? else { return Ok(()) };
        if !named.contains(&table) {
            named.push(table);
        }
    }
    if run.detail.tables.targets().eq(&named) { Ok(()) } else { Err(other_targets(run)) }
}

pub fn other_targets(run: &RunRow) -> Fault {
    let (job, id, targets) = (&run.job, &run.id, run.target_names().join(", "));
    let release = run.release_command();
    Fault::job(format!("job {job} has an open run, {id}, with other targets: {targets}")).advise(
        format!("Finish that run, abandon it with {release}, or give this job another name."),
    )
}

pub fn check_same_work(plan: &Plan, run: &RunRow) -> Result<()> {
    let Some(work) = &run.detail.work else { return Ok(()) };
    let Some(difference) = work.excludes(&longshore_job::Work::of(plan)) else { return Ok(()) };
    let whose = work.file.as_deref().unwrap_or("another command");
    let why = format!(
        "job {} has an open run, {}, which {whose} began with {difference}",
        run.job, run.id
    );
    Err(Fault::job(why).advise(format!(
        "Finish that run with the command that began it, abandon it with {}, or give this job another name.",
        run.release_command()
    )))
}
