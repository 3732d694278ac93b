//! The setup phase: compare the journal with the database, then begin a run or claim the open one.
//!
//! It is one transaction, so a refusal leaves nothing behind.

use super::attempt::advised;
use super::opening;
use super::reader::{Reader, Start};
use super::submission::Submission;
use crate::crash;
use crate::fault::{Cause, Fault, Result};
use crate::job::{Operator, Plan, Settings};
use crate::state::{self, Decision, Event, Journalled, Recorded, Situation, decide};
use crate::target::apply::{Layout, Targets};
use crate::target::ledger::{Ledgers, RunRow, Stage, fenced};
use crate::target::restart_log::{self, Progress};
use crate::target::{Database, Presence, TableName};
use std::sync::Arc;

pub enum Next {
    /// The files are those that the job has loaded.
    NothingNew,
    /// The journal's open run turned out to be finished.
    Finished,
    /// The source kept setup waiting, so its transaction was given up. Now there is data.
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
        let journalled = job.journal.state().open_run().cloned();
        let run = match &journalled {
            Some(run) => ledgers.run(db, &run.id)?,
            None => ledgers.open_run_of(db, &job.plan.name)?,
        };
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
            from_start: job.request.from_start && job.earlier.is_none(),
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
            (Decision::Resume, Some(found), _) => resume(job, db, &ledgers, found),
            (Decision::CleanUp, Some(Found { mut run, progress, .. }), _) => {
                check_same_targets(job, db, &run)?;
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
            Recorded::Open { tables, accepted: progress.accepted > 0, applied: run.applied > 0 }
        }
    };
    Ok(Found { run, recorded, progress, missing })
}

fn resume(
    job: &mut Submission,
    db: &mut dyn Database,
    ledgers: &Ledgers,
    Found { mut run, progress, .. }: Found,
) -> Result<Next> {
    let plan = job.plan;
    check_same_targets(job, db, &run)?;
    for (target, identity) in run.detail.tables.targets().zip(&run.detail.identities) {
        if db.identity(target, &run.id)? != *identity {
            let gone = db.presence(target)? == Presence::Absent;
            let how = if gone { "dropped" } else { "dropped and created again" };
            let fault = Fault::job(format!("{target} was {how} while run {} was open", run.id));
            return Err(fault.advise(way_out(&run, "Its staged records are kept.")));
        }
    }
    let settings = Settings::of(plan);
    let mut changed = run.detail.settings.changed_keys(&settings);
    let rules_changed = changed.contains(&Settings::RULES);
    changed.retain(|key| *key != Settings::RULES || run.applied > 0);
    if let Some(key) = changed.first() {
        let why = format!("{} cannot change while run {} is open", changed.join(", "), run.id);
        return Err(plan.text.mistake(key, why).advise(way_out(&run, "Undo the change to go on.")));
    }
    let targets = Targets::describe(db, plan)?;
    let (names, tables) = (targets.field_names(plan), targets.names());
    let layout = targets.bind(plan, run.detail.fields.clone()).map_err(|fault| {
        let first = format!("Run {} is open: undo the change to the job or the target.", run.id);
        fault.advise(way_out(&run, &first))
    });
    let layout = Arc::new(layout?);
    if layout.staged_digest() != run.detail.staged {
        let what = if rules_changed { "the change to `apply`" } else { "a change to the target" };
        let fault = Fault::job(format!("{what} alters the columns that run {} staged", run.id));
        return Err(fault.advise(way_out(&run, "Undo the change to go on.")));
    }
    layout.prepare(db, plan)?;
    let loaded = match run.detail.reload {
        true => Default::default(),
        false => ledgers.history(db, &plan.name, &tables)?.files,
    };
    let read = restart_log::parts(db, &run)?;
    (run.detail.settings, run.detail.step) = (settings, job.step.clone());
    run.claim(db, &job.connector.holder)?;
    run.save(db)?;
    commit(job, db, &run, &progress)?;
    if progress.acquired() {
        return Ok(Next::Run(run.into(), progress.into(), Work::Apply(layout)));
    }
    let (cursor, applied) = (progress.cursor.clone(), plan.operator == Operator::Stream);
    let start = Start { read, loaded, cursor, applied, ..Start::default() };
    job.awaited = None;
    let reader = Reader::start(job.site, plan, names, start, job.control)?;
    reader.opened(job.control).map_err(|fault| advised(fault, &run, &progress))?;
    reader.convert(&layout, progress.counts.read, 0);
    Ok(Next::Run(run.into(), progress.into(), Work::Read(layout, reader)))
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
    job.request.from_start = false;
    let known = job.journal.state().open_run().cloned();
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
fn check_same_targets(job: &Submission, db: &mut dyn Database, run: &RunRow) -> Result<()> {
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

fn way_out(run: &RunRow, first: &str) -> String {
    let release = run.release_command();
    match run.applied {
        0 => format!("{first} --from-start reads the source again; {release} abandons the run."),
        _ => format!("{first} Part of the run is applied; {release} abandons the rest."),
    }
}

fn refusal(job: &Submission, decision: Decision, Found { run, missing, .. }: &Found) -> Fault {
    let (id, missing) = (&run.id, missing.join(", "));
    match decision {
        Decision::RefuseRestoration => run.refusal(&run.detail.tables.sets[0].target),
        Decision::RefusePartApplied if job.request.from_start => {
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
