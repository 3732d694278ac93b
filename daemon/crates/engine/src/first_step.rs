//! Looking at all of a job's loads ahead of its first step, so that no step runs when nothing is new,
//! and none before a refusal.

use super::deliveries::clearing::Load;
use super::deliveries::{Inventory, OwnRun, Rest, Scope, Terms, archive, choose};
use super::submission::Submission;
use super::trial::Trial;
use super::{news, opening, queued_files, session, sql_step, steps};
use longshore_database::Database;
use longshore_database::ledger::{Clearing, Course, Ledgers, RunRow, Stage};
use longshore_job::{Job, Plan};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::Effect;

/// False if there is nothing for the steps to do.
pub fn is_due(job: &mut Submission, db: &mut dyn Database) -> Result<bool> {
    let (whole, flags) = (job.whole, job.flags);
    let own = OwnRun { reload: flags.again, ..OwnRun::default() };
    let mut loads = Vec::new();
    for plan in whole.plans.iter().filter(|plan| plan.statements().is_none()) {
        let inventory = news::take(job, db, plan, &own).map_err(of_step(plan))?;
        archive::check_restore(job, plan, &inventory)?;
        loads.push((plan, inventory));
    }
    queued_files::check(job, db)?;
    let not_empty = loads.iter().flat_map(|(_, it)| it.scope.not_empty()).cloned().collect();
    let course = Course { again: flags.again, not_empty, ..Course::default() };
    let (mut idle, mut may_be_refused) = (Vec::new(), false);
    for (plan, inventory) in &loads {
        let (load, scope) =
            (Load { job: whole, plan, course: &course, has_begun: false }, &inventory.scope);
        idle.extend(news::foresee(load, inventory, scope, &own, flags).map_err(of_step(plan))?);
        // The worst that the SQL before it could turn out to do.
        let clearing = match plan.replaces() || load.may_clear(scope) {
            _ if plan.replaces_all() => Clearing::AllByStep,
            true => Clearing::SomeTargets,
            false => Clearing::Nothing,
        };
        let terms = Terms { plan, scope, flags, own: &own, clearing, effect: Effect::Adds };
        may_be_refused |= choose(inventory, &terms)?.approve(plan).is_err();
    }
    // A series that was released has left work undone, whatever the files say.
    let latest = Ledgers::find(db)?.latest(db, whole.name())?;
    let is_cut =
        |run: RunRow| run.detail.step.is_some_and(|it| !it.is_last || run.stage != Stage::Finished);
    let is_owed = latest.is_some_and(is_cut) || job.journal.state().open_run().is_some();
    let may_rest = !is_owed && !loads.iter().any(|(plan, _)| is_written_by_a_step(whole, plan));
    let missing: Vec<_> = loads
        .iter()
        .filter_map(|(plan, it)| match &it.rest {
            Rest::Missing(fault) => Some(of_step(plan)(fault.clone())),
            _ => None,
        })
        .collect();
    if may_rest && !loads.is_empty() && idle.len() + missing.len() == loads.len() {
        missing.into_iter().try_for_each(Err)?;
        for ((plan, inventory), choice) in loads.iter().zip(&mut idle) {
            news::pass_by(job, db, plan, inventory, choice)?;
        }
        return news::report_nothing(job, &idle).map(|()| false);
    }
    if may_be_refused {
        db.begin_trial()?;
        session::rewind(db, whole, &whole.plans[0])?;
        match rehearse(job, db, &loads, &own, course.clone()) {
            Ok(verdict) => db.rollback().and(verdict)?,
            // What fails here may only lack the rows of an earlier load.
            Err(fault) if matches!(fault.cause, Cause::Job | Cause::Row | Cause::Database) => {
                db.rollback()?
            }
            Err(fault) => return Err(fault),
        }
    }
    job.step.as_mut().expect("a step is selected").course = course;
    Ok(true)
}

/// Runs the job's SQL up to its last load, to see what that does to the targets. The inner error is
/// the refusal that some load would end in.
fn rehearse(
    job: &Submission,
    db: &mut dyn Database,
    loads: &[(&Plan, Inventory)],
    own: &OwnRun,
    mut course: Course,
) -> Result<Result<()>> {
    let (mut loads, mut trial) = (loads.iter().peekable(), Trial::rehearsal(job.plan.flavor()));
    for plan in &job.whole.plans {
        if let Some(statements) = plan.statements().filter(|_| loads.peek().is_some()) {
            sql_step::execute(db, plan, statements, &job.connector.rollbacks, Some(&mut trial))?;
            continue;
        }
        let Some((_, inventory)) = loads.next() else { break };
        let scope = Scope::of(db, job.whole, plan)?;
        opening::other_runs(db, plan, scope.existing())?;
        opening::run_before(db, plan, &[], Some(&mut trial))?;
        let (now, effect) = (Scope::of(db, job.whole, plan)?, inventory.effect_now(db, plan)?);
        let load = Load { job: job.whole, plan, course: &course, has_begun: true };
        let terms = Terms {
            plan,
            scope: &scope,
            flags: job.flags,
            own,
            clearing: load.clearing(&scope, &now),
            effect,
        };
        if let (Err(fault), Rest::Nothing | Rest::Unlisted { .. }) =
            (choose(inventory, &terms)?.approve(plan), &inventory.rest)
        {
            return Ok(Err(of_step(plan)(fault)));
        }
        let cleared: Vec<_> = load.cleared(&scope, &now).collect();
        course.cleared.extend(cleared);
    }
    Ok(Ok(()))
}

/// Whether some step's SQL names the load's file, as `COPY … TO` would.
fn is_written_by_a_step(job: &Job, load: &Plan) -> bool {
    let name =
        load.source.path().and_then(|path| path.rsplit('/').next()).filter(|it| it.contains('.'));
    let mut sql = job.plans.iter().filter_map(Plan::statements).flat_map(|it| &it.sql);
    name.is_some_and(|name| sql.any(|sql| sql.contains(&format!("/{name}'"))))
}

fn of_step(plan: &Plan) -> impl Fn(Fault) -> Fault {
    |fault| steps::within(fault, steps::step_name(plan))
}
