//! A job of several steps: which one is next, and running one that is only SQL.
//!
//! Each step is a run of its own, whose row in `longshore_loads` holds a [`StepMark`]. So the
//! database settles which steps are done, as it does which records are.

use super::deliveries::clearing::watching_drains;
use super::deliveries::{Item, OwnRun};
use super::setup::{self, Next};
use super::submission::Submission;
use super::{news, sql_step};
use crate::crash;
use longshore_database::ledger::{self, Detail, Ledgers, RunRow, Stage, StepMark};
use longshore_database::own::OwnTables;
use longshore_database::{Database, TableName, upgrade};
use longshore_job::{Job, Plan, Settings, Statements};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::{Event, RunId};
use longshore_model::text::{counted, some_of};

/// Points the submission at the step that is to run now. True if no step has begun yet.
pub fn select(job: &mut Submission, db: &mut dyn Database) -> Result<bool> {
    let (whole, ledgers) = (job.whole, Ledgers::find(db)?);
    let journalled = job.journal.state().open_run().map(|run| run.id.clone());
    let latest = ledgers.latest(db, whole.name())?;
    let is_journalled = latest.as_ref().is_some_and(|run| Some(&run.id) == journalled.as_ref());
    let is_foreign = latest.as_ref().is_some_and(|run| {
        run.detail.step.is_none() && !matches!(run.stage, Stage::Finished | Stage::Released)
    });
    let is_lost =
        !is_journalled && job.journal.state().open_run().is_some_and(|run| !run.targets.is_empty());
    if is_foreign || is_lost {
        let why = "this job has an open run that is not one of its steps in this database";
        let release = format!("`longshore release {}`", whole.name().shell_word());
        return Err(
            Fault::job(why).advise(format!("Finish that run, or abandon it with {release}."))
        );
    }
    let (mut mark, mut is_new) = (StepMark::first(new_series(job)), true);
    match latest.as_ref().and_then(|run| Some((run, run.detail.step.as_ref()?))) {
        Some((run, _)) if run.stage == Stage::Released && is_journalled => {
            job.journal.append(Event::Released { counts: run.detail.counts })?;
        }
        Some((run, last)) if run.stage != Stage::Released && !last.abandoned => {
            // The claim has made this run, so it is only asked for the outcome.
            let is_spent = job.request.claim().is_some_and(|claim| claim.id == run.id);
            if run.stage != Stage::Finished || is_journalled || is_spent {
                (mark, is_new) = (last.clone(), false);
            } else if !last.is_last {
                (mark, is_new) = (last.next(run), false);
            }
        }
        _ => {}
    }
    let index = mark.done.len();
    let changed = mark
        .done
        .iter()
        .zip(&whole.plans)
        .position(|(done, plan)| !plan.has_digest(&step_outline(plan), &done.digest));
    if changed.is_some() || index >= whole.plans.len() {
        let plan = &whole.plans[changed.unwrap_or(0)];
        let why = "the steps that have finished are not the job's first steps any more";
        let release = format!("`longshore release {}`", plan.name.shell_word());
        return Err(plan.text.mistake("sql", why).advise(format!(
            "Undo the change to go on, or start from the first step after {release}."
        )));
    }
    if index > 0 && job.step.is_none() {
        check_files(job, db, &mark)?;
        job.note(format!("skipped {} that had finished", counted(index as u64, "step")));
    }
    mark.course.ignored.iter().for_each(|note| job.note(note.clone()));
    job.plan = &whole.plans[index];
    (mark.name, mark.digest) = (step_name(job.plan).to_owned(), step_digest(job.plan));
    mark.is_last = index + 1 == whole.plans.len();
    job.step = Some(mark);
    Ok(is_new)
}

/// Tonight's file must not be passed over because last night's job got no further than its step.
fn check_files(job: &mut Submission, db: &mut dyn Database, mark: &StepMark) -> Result<()> {
    let loads = mark.done.iter().zip(&job.whole.plans).filter(|(_, it)| it.statements().is_none());
    for (done, plan) in loads {
        let inventory = news::take(job, db, plan, &OwnRun::default())?;
        let mut changed = inventory.items.iter().filter(|item| !item.is_unchanged());
        if let Some(item) =
            changed.find(|it| it.previous.as_ref().is_some_and(|it| it.run == done.run))
        {
            let file = item.path();
            let why = format!("{file} has changed since step {} loaded it", step_name(plan));
            return Err(Fault::new(Cause::SourceChanged, why).advise(format!(
                "Put it back, or move it away, to go on; or start from the first step after `longshore release {}`.",
                plan.name.shell_word()
            )));
        }
        let late: Vec<_> =
            inventory.items.iter().filter(|it| !it.is_unchanged()).map(Item::path).collect();
        if !late.is_empty() {
            let (files, step) = (some_of(&late), step_name(plan));
            job.note(format!(
                "warning: {files} came after step {step} had run; run the job again to load that"
            ));
        }
    }
    Ok(())
}

/// Says in which step a fault arose, unless it is a request to stop.
pub fn within(fault: Fault, step: &str) -> Fault {
    match fault.cause {
        Cause::Stopped | Cause::PauseRequested => fault,
        _ => fault.within(format_args!("step {step}")),
    }
}

fn new_series(job: &Submission) -> RunId {
    let open = job.journal.state().open_run().filter(|run| run.targets.is_empty());
    // The first step was journalled and never committed, and is run again under that id.
    let unfinished = open.map(|run| RunId(run.id.0.trim_end_matches(".1").to_owned()));
    unfinished
        .or(job.request.claim().map(|claim| claim.id.clone()))
        .unwrap_or_else(super::opening::new_run_id)
}

pub fn step_name(plan: &Plan) -> &str {
    plan.step.as_ref().map_or("", |step| &step.name)
}

pub(super) fn step_digest(plan: &Plan) -> String {
    plan.digest(&step_outline(plan))
}

/// What a finished step did must be what the job still says, as far as the later steps rely on it.
fn step_outline(plan: &Plan) -> String {
    let sql = plan.statements().map(|statements| &statements.sql);
    let tables: Vec<_> = plan.rules.iter().map(|rule| &rule.table).collect();
    let source =
        (["path", "query", "table"].map(|key| plan.source.options.get(key)), &plan.source.module);
    serde_json::json!([step_name(plan), sql, tables, source]).to_string()
}

pub fn run_statements(
    job: &mut Submission,
    db: &mut dyn Database,
    statements: &Statements,
) -> Result<Next> {
    run_without_load(job, db, |job, db| {
        let (plan, rollbacks) = (job.plan, &job.connector.rollbacks);
        let mut note = None;
        watching_drains(db, (job.whole, plan), |db| {
            sql_step::execute(db, plan, statements, rollbacks, None).map(|it| note = it)
        })?;
        Ok(note)
    })
}

/// Does a step that loads nothing, and records that in the same transaction, with the note of
/// ignored errors that `work` returns.
pub fn run_without_load(
    job: &mut Submission,
    db: &mut dyn Database,
    work: impl FnOnce(&Submission, &mut dyn Database) -> Result<Option<String>>,
) -> Result<Next> {
    let (plan, ledgers) = (job.plan, Ledgers::find(db)?);
    let mut mark = job.step.clone().expect("a step is selected");
    let journalled = job
        .journal
        .state()
        .open_run()
        .filter(|run| run.targets.is_empty())
        .map(|run| run.id.clone());
    let id = journalled.unwrap_or_else(|| mark.run_id(job.request.claim().map(|claim| &claim.id)));
    if let Some(done) = ledgers.run(db, &id)? {
        if job.earlier.is_none() {
            job.journal.append(setup::began(plan, &done))?;
            job.journal.append(done.finished())?;
        }
        return Ok(Next::NothingNew);
    }
    db.begin()?;
    let ignored = work(job, db)?;
    mark.course.ignored.extend(ignored.clone());
    db.exclude_other_setups()?;
    let schema = db.default_schema()?;
    let tables = OwnTables {
        sets: Vec::new(),
        log: TableName { schema: schema.clone(), name: String::new() },
        keeps_work: false,
    };
    tables.check_unpublished(db, plan)?;
    let run = RunRow {
        ledger: upgrade::complete_schema(db, &schema)?,
        id,
        job: plan.name.clone(),
        stage: Stage::Finished,
        attempt: 1,
        holder: job.connector.holder.clone(),
        applied: 0,
        detail: Detail {
            step: Some(mark),
            ..Detail::blank(plan.operator, tables, Settings::default())
        },
        version: ledger::VERSION,
    };
    ledgers.insert(db, &run)?;
    // Journalled first, so that a commit that is never heard of is looked for by its id.
    job.journal.append(setup::began(plan, &run))?;
    job.journal.append(Event::Attempt { number: 1, resumed_from: 0 })?;
    crash::around(format_args!("setup:commit:step"), || db.commit())?;
    job.connector.rollbacks.forget();
    ignored.into_iter().for_each(|note| job.note(note));
    job.journal.append(run.finished()).map(|()| Next::NothingNew)
}

pub const ABANDONED: &str = "the steps that finished stay done, and the next run does them again";

/// Makes the job's next submission start at its first step. False if it would anyway.
pub fn abandon(
    db: &mut dyn Database,
    ledgers: &Ledgers,
    job: &longshore_model::name::JobName,
) -> Result<bool> {
    let Some(mut run) = ledgers.latest(db, job)?.filter(|run| run.stage == Stage::Finished) else {
        return Ok(false);
    };
    let Some(mark) = run.detail.step.as_mut().filter(|mark| !mark.is_last && !mark.abandoned)
    else {
        return Ok(false);
    };
    mark.abandoned = true;
    run.save(db).map(|()| true)
}

/// Whether the job has anything in it that could make a database's file.
pub fn may_create(job: &Job) -> bool {
    job.plans
        .iter()
        .any(|plan| !plan.before.is_empty() || plan.create.is_some() || plan.statements().is_some())
}
