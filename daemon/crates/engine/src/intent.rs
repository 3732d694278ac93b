//! The first half of a new run's setup: whether there is to be a run, `before`, and which files.

use super::deliveries::clearing::Load;
use super::deliveries::{
    Choice, Inventory, OwnRun, Rest, Scope, Terms, archive, choose, is_other_input, wait_for_change,
};
use super::opening::{other_runs, run_before};
use super::setup::Next;
use super::submission::Submission;
use super::{news, replacing, session, steps};
use longshore_database::Database;
use longshore_database::ledger::{Clearing, Ledgers, RunRow};
use longshore_database::own::Ending;
use longshore_job::Flags;
use longshore_model::fault::Result;
use std::io::IsTerminal;
use std::ops::ControlFlow::{self, Break, Continue};
use std::rc::Rc;

/// What a run is about to load.
pub struct Intent {
    pub inventory: Rc<Inventory>,
    pub choice: Choice,
    /// The targets before `before`, and after it.
    pub scopes: (Scope, Scope),
    pub clearing: Clearing,
    pub again: bool,
    /// Digests of the `before` statements.
    pub before: Vec<String>,
}

/// `old` is the run to start over, and is claimed here. A submission that `is_spent` makes no more runs.
pub fn form(
    job: &mut Submission,
    db: &mut dyn Database,
    ledgers: &Ledgers,
    old: &mut Option<RunRow>,
    is_spent: bool,
) -> Result<ControlFlow<Next, Intent>> {
    let plan = job.plan;
    let course = job.step.as_ref().map(|step| step.course.clone()).unwrap_or_default();
    let load = Load { job: job.whole, plan, course: &course, has_begun: true };
    let found = Scope::of(db, job.whole, plan)?;
    let mut scope = found.clone();
    let mut flags = Flags { again: job.flags.again || course.again, ..job.flags };
    // After finishing an older run, only a change to the source calls for another.
    let following = old.is_none() && job.earlier.is_some();
    let earlier = job.earlier.as_ref().and_then(|it| it.run.as_ref()).filter(|_| following);
    let earlier = earlier.map(|id| ledgers.run(db, id)).transpose()?.flatten();
    if following {
        scope.overlook_emptiness();
        flags.again = false;
    } else {
        // Checked here too, since `before` might empty a table that another run is loading.
        other_runs(db, plan, scope.existing())?;
    }
    let own = OwnRun {
        refused: earlier.as_ref().map(|run| run.detail.refused.clone()).unwrap_or_default(),
        reload: flags.again || old.as_ref().is_some_and(|old| old.detail.reload),
        ..OwnRun::default()
    };
    let was_ready = job.inventory.is_some();
    let Some(inventory) = news::inventory(job, db, &scope, &own)? else {
        if following && !was_ready && !is_spent && job.step.is_none() {
            return look_at_pipe(job, db, earlier.as_ref());
        }
        return Ok(Break(Next::Again));
    };
    archive::check_restore(job, plan, &inventory)?;
    if following {
        // A step makes one run, whatever has become of its files since.
        let is_settled = inventory.items.iter().all(|item| item.is_settled(&scope));
        let has_more = matches!(inventory.rest, Rest::Unlisted { has_more: true });
        if is_spent || job.step.is_some() || (is_settled && !has_more) {
            let choice = Choice::skip_all(&inventory, &scope);
            return without_run(job, db, &inventory, choice).map(Break);
        }
    }
    let is_fresh = old.is_none() && job.awaited.is_none();
    if is_fresh && let Some(choice) = news::foresee(load, &inventory, &scope, &own, flags)? {
        return without_run(job, db, &inventory, choice).map(Break);
    }
    if following {
        other_runs(db, plan, scope.existing())?;
    }
    replacing::check_source(job, db, ledgers)?;
    let mut done = Vec::new();
    if let Some(old) = old {
        old.claim(db, &job.connector.holder)?;
        old.detail.tables.targets().try_for_each(|target| db.detach(target, &old.id))?;
        old.detail.tables.remove(db, &old.id, Ending::Abandoned)?;
        if scope.all_exist() {
            done.clone_from(&old.detail.before);
        }
    }
    plan.create.iter().try_for_each(|sql| db.script(sql))?;
    session::rewind(db, job.whole, plan)?;
    let before = run_before(db, plan, &done, None)?;
    let effect = inventory.effect_now(db, plan)?;
    if let Rest::Missing(fault) = &inventory.rest {
        return Err(fault.clone());
    }
    let now = Scope::of(db, job.whole, plan)?;
    let clearing = match (load.clearing(&found, &now), old.as_ref().map(|old| old.detail.clearing))
    {
        // `before` has not run again, so its effect cannot be seen again.
        (Clearing::Nothing | Clearing::SomeRows, Some(first)) if first != Clearing::Nothing => {
            first
        }
        (seen, _) => seen,
    };
    let choice =
        choose(&inventory, &Terms { plan, scope: &scope, flags, own: &own, clearing, effect })?;
    choice.approve(plan)?;
    if choice.is_idle() && (is_fresh || plan.follows()) {
        return without_run(job, db, &inventory, choice).map(Break);
    }
    if let Some(step) = &mut job.step {
        step.course
            .cleared
            .extend(load.cleared(&found, &now).filter(|it| !course.cleared.contains(it)));
    }
    Ok(Continue(Intent {
        inventory,
        choice,
        scopes: (found, now),
        clearing,
        again: flags.again,
        before,
    }))
}

/// Takes back what setup has done, `before` included.
fn without_run(
    job: &mut Submission,
    db: &mut dyn Database,
    inventory: &Inventory,
    mut choice: Choice,
) -> Result<Next> {
    let plan = job.plan;
    db.rollback()?;
    job.inventory = None;
    news::pass_by(job, db, plan, inventory, &mut choice)?;
    if job.earlier.is_some() {
        return Ok(Next::NothingNew);
    }
    if plan.follows() && inventory.is_listed() {
        job.control.live().waiting = Some("the source has no data yet".into());
        return wait_for_change((job.site, plan), &inventory.listing, job.control)
            .map(|()| Next::Again);
    }
    if job.step.is_some() {
        news::explain(job, &choice, Clearing::Nothing);
        return steps::run_without_load(job, db, |_, _| Ok(None));
    }
    news::report_nothing(job, &[choice]).map(|()| Next::NothingNew)
}

/// A source that has no files to compare is not read after an older run has been finished, since it
/// would most likely give that run's data again. Standard input is, since its data would else be lost.
fn look_at_pipe(
    job: &mut Submission,
    db: &mut dyn Database,
    earlier: Option<&RunRow>,
) -> Result<ControlFlow<Next, Intent>> {
    let (plan, inventory) = (job.plan, job.inventory.clone().expect("it has just been taken"));
    if inventory.is_listed() || !inventory.items.is_empty() {
        return Ok(Break(Next::Again));
    }
    // A writer that goes on can only be sending the end of that run's data again.
    match earlier.and_then(|run| run.detail.piped.as_ref()).filter(|_| !plan.continues()) {
        Some(piped) if plan.source.is_standard_input() && !std::io::stdin().is_terminal() => {
            if is_other_input((job.site, plan), inventory.names(db, plan)?, piped, job.control)? {
                return Ok(Break(Next::Again));
            }
            job.journal.discard_source()?;
            job.note("standard input had no other records than that run's, so no new run began".into());
        }
        _ if job.request.service.is_some() => {}
        _ => job.note(
            "the run had all of its data, so the source was not read; run the job again to load what it has now".into(),
        ),
    }
    Ok(Break(Next::NothingNew))
}
