//! The setup phase: compare the journal with the database, then begin a run or claim the open one.
//!
//! It is one transaction, so a refusal leaves nothing behind.

pub mod admission;
pub mod claim;
mod deal;
pub mod fit;
pub mod intent;
pub mod kept_inventory;
pub mod lane_plan;
mod new_columns;
pub mod new_run;
pub mod open_run;
pub mod outcome;
pub mod unsaved_files;

use crate::advice::way_out;
use crate::job_sql::{leftovers, session};
use crate::local::recorder::running;
use crate::run_id::time_of;
use crate::submission::Submission;
use crate::targets::watch::check_rows;
use claim::{check_same_targets, check_same_work, commit_claim};
use kept_inventory::KeptInventory;
use longshore_database::Database;
use longshore_database::ledger::checkpoints::Progress;
use longshore_database::ledger::{Ledgers, RunRow, Stage, fenced, leases};
use longshore_job::Job;
use longshore_job::{Operator, Plan};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::{
    self, Decision, Event, Journalled, Lanes, Recorded, Situation, decide,
};
use outcome::{Next, Ready, Work};

/// What the database holds of a run.
struct Found {
    run: RunRow,
    recorded: Recorded,
    /// One for each lane, if the run can go on reading or applying.
    checkpoints: Vec<Progress>,
    missing: Vec<String>,
}

pub fn setup(submission: &mut Submission, plan: &Plan, db: &mut dyn Database) -> Result<Ready> {
    let mut inventory = KeptInventory::default();
    loop {
        if let Next::Ready(ready) = try_setup(submission, plan, db, &mut inventory)? {
            return Ok(ready);
        }
    }
}

fn try_setup(
    submission: &mut Submission,
    plan: &Plan,
    db: &mut dyn Database,
    kept: &mut KeptInventory,
) -> Result<Next> {
    db.begin()?;
    let ledgers = Ledgers::find(db)?;
    loop {
        let mut journalled = submission.journal.state().open_run().cloned();
        let mut run =
            journalled.as_ref().map(|run| ledgers.run(db, &run.id)).transpose()?.flatten();
        // A step that loads nothing is journalled before it commits, and may never have.
        journalled.take_if(|own| run.is_none() && own.targets.is_empty());
        if let Some(id) = submission.member() {
            run = ledgers.run(db, &id)?;
        } else if journalled.is_none() {
            run = ledgers.open_run_of(db, &plan.name)?;
        }
        let is_other_kind = |run: &&RunRow| run.detail.group.is_some() || run.detail.copy.is_some();
        if let Some(head) = run.as_ref().filter(|it| is_other_kind(it) && it.is_open()) {
            return Err(claim::other_targets(head));
        }
        let run = run.map(|run| ledgers.at_rest(db, run)).transpose()?;
        let from_start = submission.is_from_start(run.as_ref())
            || (run.is_none()
                && is_pruned(submission.context.job, db, &ledgers, journalled.as_ref())?);
        if let Some(run) = &run
            && submission.run.claimed.as_ref() == Some(&run.id)
            && run.holder != submission.context.connector.holder
        {
            return Err(fenced(&run.id));
        }
        if let Some(run) = run.as_ref().filter(|_| from_start)
            && leases::is_any_leased(db, run)?
        {
            return Err(running(&plan.name));
        }
        let found = run.map(|run| examine(db, run)).transpose()?;
        let decision = decide(Situation {
            journal: journalled.as_ref().map_or(Journalled::NoOpenRun, |_| Journalled::OpenRun),
            database: found.as_ref().map_or(Recorded::Nothing, |found| found.recorded),
            same_database: journalled.as_ref().is_none_or(|r| plan.database.is(&r.database)),
            from_start,
        });
        let counts = found.as_ref().map(|found| found.run.detail.counts);
        let counts = counts.or(journalled.as_ref().map(|run| run.counts)).unwrap_or_default();
        return match (decision, found, journalled) {
            (Decision::Begin, ..) => new_run::begin(submission, plan, db, kept, &ledgers, None),
            (Decision::JournalReleased, ..) => {
                submission.journal.append(Event::Released { counts })?;
                continue;
            }
            (Decision::JournalFinished, Some(found), _) => {
                db.rollback()?;
                submission.journal.append(found.run.finished())?;
                Ok(Next::FINISHED)
            }
            (Decision::StartOver, Some(Found { run, .. }), _) => {
                leftovers::give_back(submission, db, &run.detail.leftovers)?;
                check_same_targets(plan, db, &run)?;
                new_run::begin(submission, plan, db, kept, &ledgers, Some(run))
            }
            (Decision::Resume, Some(Found { run, checkpoints, .. }), _) => {
                open_run::resume(submission, plan, db, kept, run, checkpoints)
            }
            (Decision::CleanUp, Some(Found { mut run, .. }), _) => {
                let progress = Progress { counts, ..Progress::default() };
                session::restore(db, submission.context.job, plan)?;
                leftovers::give_back(submission, db, &run.detail.leftovers)?;
                check_same_targets(plan, db, &run)?;
                check_same_work(plan, &run)?;
                check_rows(plan, db, &run)?;
                run.claim(db, &submission.context.connector.holder)?;
                commit_claim(submission, plan, db, &run, &progress)?;
                Ok(Next::run(run, progress, Work::CleanUp))
            }
            (_, Some(found), _) => Err(refusal(submission, decision, &found)),
            (_, None, Some(run)) => Err(lost(submission.context.job, decision, &run)),
            (_, None, None) => unreachable!("with no run on either side, one begins"),
        };
    }
}

/// Whether the journal's run was ended from another host so many runs ago that its row is gone.
pub fn is_pruned(
    job: &Job,
    db: &mut dyn Database,
    ledgers: &Ledgers,
    run: Option<&state::Run>,
) -> Result<bool> {
    let began = run.and_then(|run| time_of(&run.id));
    began.map_or(Ok(false), |began| ledgers.begin_after(db, &job.name, began))
}

fn examine(db: &mut dyn Database, run: RunRow) -> Result<Found> {
    let (mut checkpoints, mut missing) = (Vec::new(), Vec::new());
    let recorded = match run.stage {
        Stage::Applied => Recorded::Applied,
        Stage::Finished => Recorded::Finished,
        Stage::Released => Recorded::Released,
        Stage::Restoration => Recorded::Restoration,
        Stage::Acquisition | Stage::Application => {
            let tables;
            (tables, missing) = run.detail.tables.survey(db)?;
            if tables == state::OwnTables::All {
                checkpoints = Progress::of_lanes(db, &run)?;
                if checkpoints.len() != run.detail.lanes {
                    missing.push(format!("the checkpoint in {}", run.detail.tables.log));
                }
            }
            let progress = Progress::total(&checkpoints);
            // A stream that has ended may have archived its files, so it cannot start over.
            let has_ended = run.detail.operator == Operator::Stream && progress.acquired();
            Recorded::Open {
                tables,
                lanes: Lanes { count: run.detail.lanes, checkpointed: checkpoints.len() },
                // Lanes are dealt only once some record has converted, and may be in use.
                accepted: progress.accepted > 0 || has_ended || run.deal().is_some(),
                applied: run.applied > 0,
            }
        }
    };
    Ok(Found { run, recorded, checkpoints, missing })
}

fn refusal(
    submission: &Submission,
    decision: Decision,
    Found { run, missing, .. }: &Found,
) -> Fault {
    let (id, missing) = (&run.id, missing.join(", "));
    match decision {
        Decision::RefuseRestoration => run.refusal(&run.detail.tables.sets[0].target),
        Decision::RefusePartApplied if submission.flags.from_start => {
            Fault::job(format!("run {id} has applied records, and --from-start would repeat them"))
                .advise(format!(
                    "Run the job without --from-start, or abandon the run with {}.",
                    run.release_command()
                ))
        }
        _ => Fault::job(format!("run {id} cannot go on without {missing}"))
            .advise(way_out(run, "What is left of it is kept.")),
    }
}

/// The journal has an open run that the database does not.
pub fn lost(job: &Job, decision: Decision, run: &state::Run) -> Fault {
    let (id, database) = (&run.id, &run.database);
    let release = format!("`longshore release {}`", job.name.shell_word());
    if decision == Decision::RefuseOtherDatabase {
        let why = format!("this job has an open run, {id}, in another database: {database}");
        let advice = format!("Finish that run, abandon it with {release}, or rename this job.");
        return job.text.mistake("database.url", why).advise(advice);
    }
    Fault::new(Cause::Database, format!("{database} has no record of the open run {id}")).advise(
        format!(
            "If this role has lost a grant on the schema of Longshore's tables, grant it again. \
             Otherwise the database may have been restored or replaced. If it is the right one and \
             holds none of this run's records, run the job with --from-start; else {release}."
        ),
    )
}
