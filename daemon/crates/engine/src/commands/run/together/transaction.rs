//! The one transaction in which all the steps take effect.

use super::member::{Member, as_member, mark};
use crate::advice::advised;
use crate::attempt::lane::{Attempt, Lane, Writes};
use crate::commands::run::steps;
use crate::crash;
use crate::deliveries::archive;
use crate::deliveries::target_eras::note_emptiness;
use crate::job_sql::{checks, session};
use crate::phases::acquisition;
use crate::phases::application::{Share, apply_share};
use crate::phases::setup::fit;
use crate::submission::{Context, Submission};
use crate::targets::watch::TargetWatch;
use longshore_database::Database;
use longshore_database::apply::check_deferred;
use longshore_database::ledger::{RunRow, Stage};
use longshore_job::Step;
use longshore_model::fault::Result;
use longshore_model::fault::{Cause, Fault, Response};
use longshore_model::route::Route;
use longshore_model::state::{Counts, Event, Phase};

/// As for one load, the direct route is only a first try. Whatever would pause the run ends the attempt
/// instead, and the next one stages every load.
pub fn apply(
    submission: &mut Submission,
    db: &mut dyn Database,
    head: &mut RunRow,
    members: Vec<Member>,
) -> Result<()> {
    let is_staged = members.iter().all(|member| member.unread.is_none());
    apply_all(submission, db, head, members, is_staged).map_err(|fault| {
        let is_pause = matches!(fault.response(), Response::Pause | Response::Refuse);
        if is_staged
            || !is_pause
            || fault.is_request()
            || matches!(fault.cause, Cause::Fenced | Cause::Journal)
        {
            return fault;
        }
        submission.setbacks.avoids_direct = true;
        submission.note(acquisition::given_up(Route::Direct, &fault));
        Fault::new(Cause::RolledBack, fault.message)
    })
}

fn apply_all(
    submission: &mut Submission,
    db: &mut dyn Database,
    head: &mut RunRow,
    mut members: Vec<Member>,
    is_staged: bool,
) -> Result<()> {
    let Context { job, control, connector, .. } = submission.context;
    session::rewind(db, job, 0)?;
    // From this commit on, the run needs no file.
    if head.stage == Stage::Acquisition && is_staged {
        head.begin(db)?;
        head.stage = Stage::Application;
        head.save(db)?;
        crash::around(format_args!("application:commit:begin"), || db.commit())?;
    }
    submission.journal.append(Event::Phase { phase: Phase::Application })?;

    head.begin(db)?;
    head.detail.counts = Counts::default();
    members.iter().try_for_each(|member| take_targets(submission, db, member))?;
    let (mut removed, mut unchecked, mut loaded, mut notes) =
        (0, Vec::new(), Vec::new(), Vec::new());
    for step in &job.steps {
        control.proceed()?;
        match step {
            Step::Copy(_) | Step::Export(_) => unreachable!("these commit with no other step"),
            Step::Sql(sql) => {
                notes.extend(
                    steps::execute(submission, sql, db)
                        .map_err(|it| steps::within(it, step.name()))?,
                );
            }
            Step::Load(plan) => {
                let Some(member) = members.iter_mut().find(|it| it.plan.index() == plan.index())
                else {
                    continue;
                };
                let share = as_member(submission, mark(head, plan), None, |submission| {
                    apply_member(submission, db, member)
                })?;
                head.detail.counts = head.detail.counts + member.run.detail.counts;
                removed += share.removed;
                unchecked.extend(share.unchecked);
                loaded.push((plan, share.loaded));
            }
        }
    }
    check_deferred(db, &connector.rollbacks, &unchecked, false)?;
    db.defer(false);
    job.together
        .iter()
        .try_for_each(|it| checks::run(db, &it.checks, || checks::advice_for_load(head)))?;

    session::rewind(db, job, 0)?;
    if removed > 0 {
        submission.journal.append(Event::Emptied { rows: removed })?;
    }
    head.stage = Stage::Applied;
    head.save(db)?;
    crash::around(format_args!("application:commit:applied"), || db.commit())?;
    connector.rollbacks.forget();
    submission.setbacks.rejects.clear();
    notes.into_iter().for_each(|note| submission.note(note));
    submission.journal.append(Event::Applied { counts: head.detail.counts })?;
    loaded.iter().try_for_each(|(plan, files)| archive::announce(submission, plan, files))
}

/// Makes sure that nobody has changed a member's targets since it was staged, and lets every step write to them.
fn take_targets(
    submission: &Submission,
    db: &mut dyn Database,
    Member { plan, run, layout, .. }: &Member,
) -> Result<()> {
    TargetWatch::new(layout).check(plan, db, run, submission.setbacks.excludes_writers)?;
    let mut guarded = run.detail.tables.targets().filter(|_| run.detail.guard);
    guarded.try_for_each(|target| db.pass_guard(target, &run.id, true))
}

fn apply_member(
    submission: &mut Submission,
    db: &mut dyn Database,
    member: &mut Member,
) -> Result<Share> {
    let Member { plan, run, progress, layout, unread } = member;
    // The job's own SQL may have altered a target by now, or made it anew.
    if submission.context.job.has_sql_to_come(plan.index()) {
        for (target, identity) in run.detail.tables.targets().zip(&mut run.detail.identities) {
            if db.identity(target, &run.id)? != *identity {
                db.detach(target, &run.id)?;
                db.attach(target, &run.id, None).map_err(|fault| fault.within(target))?;
                *identity = db.identity(target, &run.id)?;
            }
        }
        *layout = fit::check(plan, db, run)?.0;
        note_emptiness(db, run)?;
    }
    let attempt = Attempt::new(submission, plan);
    let mut lane = Lane::new(&attempt, db, run.clone(), progress.clone());
    let layout = lane.take_on(layout);
    lane.take_over(Writes::Targets)?;
    let ahead = unread.take().map(|(unread, _)| acquisition::pour(&mut lane, &layout, unread));
    let share = apply_share(&mut lane, &layout, ahead.transpose()?)
        .map_err(|fault| advised(fault, &lane.run, &lane.progress))?;
    *run = lane.run.clone();
    Ok(share)
}
