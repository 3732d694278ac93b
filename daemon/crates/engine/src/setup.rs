//! The setup phase: compare the journal with the database, then begin a run or claim the open one.
//!
//! It is one transaction, so a refusal leaves nothing behind.

use super::reader::Reader;
use super::submission::Submission;
use super::{opening, resuming, session, target_watch};
use crate::crash;
use longshore_database::apply::Layout;
use longshore_database::ledger::{Ledgers, RunRow, Stage, fenced};
use longshore_database::restart_log::Progress;
use longshore_database::{Database, TableName};
use longshore_job::{Operator, Plan};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::{self, Decision, Event, Journalled, Recorded, Situation, decide};
use std::sync::Arc;

pub enum Next {
    /// The files are those that the job has loaded.
    NothingNew,
    /// The journal's open run turned out to be finished.
    Finished,
    /// Setup gave up its transaction to do something slow, and has to begin again.
    Again,
    Run(Box<RunRow>, Box<Progress>, Work),
}

/// What is left to do of a run.
pub enum Work {
    Read(Arc<Layout>, Reader),
    Apply(Arc<Layout>),
    CleanUp,
}

/// What the database holds of a run.
struct Found {
    run: RunRow,
    recorded: Recorded,
    progress: Progress,
    missing: Vec<String>,
}

pub fn setup(job: &mut Submission, db: &mut dyn Database) -> Result<Next> {
    if let Some(statements) = job.plan.statements() {
        return super::steps::run_statements(job, db, statements);
    }
    db.begin()?;
    let ledgers = Ledgers::find(db)?;
    loop {
        let mut journalled = job.journal.state().open_run().cloned();
        let mut run =
            journalled.as_ref().map(|run| ledgers.run(db, &run.id)).transpose()?.flatten();
        // A step that loads nothing is journalled before it commits, and may never have.
        journalled.take_if(|own| run.is_none() && own.targets.is_empty());
        if journalled.is_none() {
            run = ledgers.open_run_of(db, &job.plan.name)?;
        }
        let from_start = job.is_from_start(run.as_ref())
            || (run.is_none() && is_pruned(job, db, &ledgers, journalled.as_ref())?);
        if let Some(run) = &run
            && job.claimed.as_ref() == Some(&run.id)
            && run.holder != job.connector.holder
        {
            return Err(fenced(&run.id));
        }
        let found = run.map(|run| survey(db, run)).transpose()?;
        let decision = decide(Situation {
            journal: journalled.as_ref().map_or(Journalled::NoOpenRun, |_| Journalled::OpenRun),
            database: found.as_ref().map_or(Recorded::Nothing, |found| found.recorded),
            same_database: journalled.as_ref().is_none_or(|r| job.plan.database.is(&r.database)),
            from_start,
        });
        let counts = found.as_ref().map(|found| found.run.detail.counts);
        let counts = counts.or(journalled.as_ref().map(|run| run.counts)).unwrap_or_default();
        return match (decision, found, journalled) {
            (Decision::Begin, ..) => opening::begin(job, db, &ledgers, None),
            (Decision::JournalReleased, ..) => {
                job.journal.append(Event::Released { counts })?;
                continue;
            }
            (Decision::JournalFinished, Some(found), _) => {
                db.rollback()?;
                job.journal.append(found.run.finished())?;
                Ok(Next::Finished)
            }
            (Decision::StartOver, Some(Found { run, .. }), _) => {
                check_same_targets(job, db, &run)?;
                opening::begin(job, db, &ledgers, Some(run))
            }
            (Decision::Resume, Some(Found { run, progress, .. }), _) => {
                resuming::resume(job, db, run, progress)
            }
            (Decision::CleanUp, Some(Found { mut run, progress, .. }), _) => {
                session::restore(db, job.whole, job.plan)?;
                check_same_targets(job, db, &run)?;
                resuming::check_same_work(job, &run)?;
                target_watch::check_rows(job.plan, db, &run)?;
                run.claim(db, &job.connector.holder)?;
                commit(job, db, &run, &progress)?;
                Ok(Next::Run(run.into(), progress.into(), Work::CleanUp))
            }
            (_, Some(found), _) => Err(refusal(job, decision, &found)),
            (_, None, Some(run)) => Err(lost(job, decision, &run)),
            (_, None, None) => unreachable!("with no run on either side, one begins"),
        };
    }
}

/// Whether the journal's run was ended from another host so many runs ago that its row is gone.
fn is_pruned(
    job: &Submission,
    db: &mut dyn Database,
    ledgers: &Ledgers,
    run: Option<&state::Run>,
) -> Result<bool> {
    let began = run.and_then(|run| opening::time_of(&run.id));
    began.map_or(Ok(false), |began| ledgers.begin_after(db, &job.plan.name, began))
}

fn survey(db: &mut dyn Database, run: RunRow) -> Result<Found> {
    let mut progress = Progress { counts: run.detail.counts, ..Progress::default() };
    let mut missing = Vec::new();
    let recorded = match run.stage {
        Stage::Applied => Recorded::Applied,
        Stage::Finished => Recorded::Finished,
        Stage::Released => Recorded::Released,
        Stage::Restoration => Recorded::Restoration,
        Stage::Acquisition | Stage::Application => {
            let mut tables;
            (tables, missing) = run.detail.tables.survey(db)?;
            if tables == state::OwnTables::All {
                match Progress::read(db, &run)? {
                    Some(logged) => progress = logged,
                    None => {
                        missing.push(format!("the checkpoint in {}", run.detail.tables.log));
                        tables = state::OwnTables::Some;
                    }
                }
            }
            // A stream that has ended may have archived its files, so it cannot start over.
            let has_ended = run.detail.operator == Operator::Stream && progress.acquired();
            Recorded::Open {
                tables,
                accepted: progress.accepted > 0 || has_ended,
                applied: run.applied > 0,
            }
        }
    };
    Ok(Found { run, recorded, progress, missing })
}

/// Commits the claim, and brings the journal into line with the database.
pub fn commit(
    job: &mut Submission,
    db: &mut dyn Database,
    run: &RunRow,
    progress: &Progress,
) -> Result<()> {
    crash::around(format_args!("setup:commit:setup"), || db.commit())?;
    (job.claimed, job.unjournalled) = (Some(run.id.clone()), None);
    (job.starts_over, job.inventory) = (false, None);
    job.flags.from_start = false;
    let known = job.journal.state().open_run().filter(|run| !run.targets.is_empty()).cloned();
    let counts = progress.counts;
    let mut events = Vec::new();
    events.extend(known.is_none().then(|| began(job.plan, run)));
    if run.stage == Stage::Applied {
        events.extend(known.is_none_or(|run| !run.applied).then_some(Event::Applied { counts }));
    } else if known.as_ref().is_none_or(|run| run.checkpoint != progress.number || run.applied) {
        events.push(progress.event());
        // The pause may have been taken under a journal that is gone.
        let held = known.is_none() && progress.acquired() && job.plan.pause_after_acquisition;
        events.extend(held.then_some(Event::Held { counts }));
    }
    events.push(Event::Attempt { number: run.attempt, resumed_from: counts.read });
    events.into_iter().try_for_each(|event| job.journal.append(event))
}

pub fn began(plan: &Plan, run: &RunRow) -> Event {
    let targets = run.detail.tables.targets().map(TableName::to_string).collect();
    Event::Began { run: run.id.clone(), database: plan.database.public(), targets }
}

/// A table that is not there passes: what that means depends on the decision.
pub fn check_same_targets(job: &Submission, db: &mut dyn Database, run: &RunRow) -> Result<()> {
    let mut named = Vec::new();
    for rule in &job.plan.rules {
        let Some(table) = db.find(&rule.table)? else { return Ok(()) };
        if !named.contains(&table) {
            named.push(table);
        }
    }
    if run.detail.tables.targets().eq(&named) { Ok(()) } else { Err(other_targets(run)) }
}

pub fn other_targets(run: &RunRow) -> Fault {
    let targets: Vec<_> = run.detail.tables.targets().map(TableName::to_string).collect();
    let (job, id, targets) = (&run.job, &run.id, targets.join(", "));
    let release = run.release_command();
    Fault::job(format!("job {job} has an open run, {id}, with other targets: {targets}")).advise(
        format!("Finish that run, abandon it with {release}, or give this job another name."),
    )
}

pub fn way_out(run: &RunRow, first: &str) -> String {
    let release = run.release_command();
    match run.applied {
        0 => format!("{first} --from-start reads the source again; {release} abandons the run."),
        _ if run.detail.operator == Operator::Stream => format!(
            "{first} Part of the run is applied; {release} ends it there, and the next run loads the rest of its files."
        ),
        _ => format!("{first} Part of the run is applied; {release} abandons the rest."),
    }
}

fn refusal(job: &Submission, decision: Decision, Found { run, missing, .. }: &Found) -> Fault {
    let (id, missing) = (&run.id, missing.join(", "));
    match decision {
        Decision::RefuseRestoration => run.refusal(&run.detail.tables.sets[0].target),
        Decision::RefusePartApplied if job.flags.from_start => {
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
fn lost(job: &Submission, decision: Decision, run: &state::Run) -> Fault {
    let (id, database) = (&run.id, &run.database);
    let release = format!("`longshore release {}`", job.plan.name.shell_word());
    if decision == Decision::RefuseOtherDatabase {
        let why = format!("this job has an open run, {id}, in another database: {database}");
        let advice = format!("Finish that run, abandon it with {release}, or rename this job.");
        return job.plan.text.mistake("database.url", why).advise(advice);
    }
    Fault::new(Cause::Database, format!("{database} has no record of the open run {id}")).advise(
        format!(
            "The database may have been restored or replaced. If it is the right one and holds \
             none of this run's records, run the job with --from-start; else {release}."
        ),
    )
}
