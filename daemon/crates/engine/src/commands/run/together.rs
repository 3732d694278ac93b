//! `commit = "together"`: every load is staged, and then all the steps commit as one transaction.
//!
//! The job's run is the *head* of a [group](longshore_database::ledger::Group). Each load is a *member*,
//! which goes through setup, acquisition and cleanup as any run does. Only the application is shared.

mod foresight;
mod head;
mod member;
mod newer_files;
mod transaction;

use super::steps;
use crate::advice::advised;
use crate::attempt::lane::{Attempt, Lane};
use crate::crash;
use crate::deliveries::{skipped_files, source_state};
use crate::job_sql::session;
use crate::phases::setup::outcome::{Ready, Work};
use crate::phases::{acquisition, cleanup, setup};
use crate::submission::Submission;
use crate::targets::conventions;
use longshore_database::Database;
use longshore_database::ledger::{Ledgers, RunRow, Stage};
use longshore_job::Plan;
use longshore_model::fault::Result;
use longshore_model::route::Route;
use longshore_model::state::{Counts, Event, Phase, StepStage, StepStanding};
use member::{Member, as_member, mark};

/// Takes the job's run to its end. If that was an older run, a new one follows it.
pub fn run(submission: &mut Submission, db: &mut dyn Database) -> Result<()> {
    loop {
        if let Some(earlier) = submission.run.earlier.as_ref().and_then(|it| it.run.clone())
            && !newer_files::has_news(submission, db, &earlier)?
        {
            return Ok(());
        }
        let Some(head::Claimed { mut head, keeps_staged }) = head::claim(submission, db)? else {
            return Ok(());
        };
        let mut passed_over = Vec::new();
        if head.stage != Stage::Applied && head.is_open() {
            let members = stage(submission, db, &head, keeps_staged)?;
            let is_member = |plan: &&Plan| members.iter().any(|it| it.plan.index() == plan.index());
            passed_over.extend(
                submission.context.job.loads().filter(|it| !keeps_staged && !is_member(it)),
            );
            transaction::apply(submission, db, &mut head, members)?;
        }
        clean_up(submission, db, &mut head, &passed_over)?;
        if submission.run.has_read || submission.run.earlier.is_some() {
            return Ok(());
        }
        (submission.run.earlier, submission.run.claimed) =
            (Some(submission.journal.report()), None);
    }
}

/// With `keeps_staged`, a load that is not a member yet does not become one.
fn stage(
    submission: &mut Submission,
    db: &mut dyn Database,
    head: &RunRow,
    keeps_staged: bool,
) -> Result<Vec<Member>> {
    let job = submission.context.job;
    let known = Ledgers::find(db)?.members(db, head)?;
    let (mut members, mut standings) = (Vec::<Member>::new(), steps::standings(job));
    for plan in job.loads().filter(|plan| !keeps_staged || known[plan.index()].is_some()) {
        submission.context.control.proceed()?;
        standings[plan.index()].stage = StepStage::Staging;
        submission.journal.append(Event::Steps { steps: standings.clone() })?;
        let mut mark = mark(head, plan);
        for earlier in &members {
            mark.course.unstaged += earlier.unread.as_ref().map_or(0, |(_, bytes)| *bytes);
            let targets = earlier.run.detail.tables.targets();
            mark.course
                .cleared
                .extend(targets.filter(|it| earlier.plan.clears_table(&it.name)).cloned());
        }
        let others = total(&standings);
        let member =
            as_member(submission, mark, Some(others), |submission| acquire(submission, plan, db))?;
        let standing = &mut standings[plan.index()];
        standing.counts = member.as_ref().map(|it| it.progress.counts).unwrap_or_default();
        let is_unread = member.as_ref().is_some_and(|it| it.unread.is_some());
        standing.stage = if is_unread { StepStage::Waiting } else { StepStage::Staged };
        members.extend(member);
    }
    submission.journal.append(Event::Steps { steps: standings }).map(|()| members)
}

/// `None` if the load has nothing new.
fn acquire(
    submission: &mut Submission,
    plan: &Plan,
    db: &mut dyn Database,
) -> Result<Option<Member>> {
    let plan = &recall(submission, plan, db)?;
    let Ready::Run(run, progress, work) = setup::setup(submission, plan, db)? else {
        return Ok(None);
    };
    conventions::note(plan).into_iter().for_each(|note| submission.note(note));
    let attempt = Attempt::new(submission, plan);
    let mut lane = Lane::new(&attempt, db, *run, *progress);
    let mut unread = None;
    let layout = match work {
        Work::Read(layout, reading) if reading.routing.name == Route::Direct => {
            lane.name_route(reading.routing);
            let bytes = reading.size.map_or(0, |size| size.bytes());
            unread =
                Some((acquisition::Unread { names: reading.names, start: reading.start }, bytes));
            layout
        }
        Work::Read(layout, reading) => {
            let layout = lane.take_on(&layout);
            let acquired = acquisition::acquire(&mut lane, &layout, *reading);
            acquired.map_err(|fault| advised(fault, &lane.run, &lane.progress))?;
            layout
        }
        Work::Apply(layout) => {
            lane.name_route(Route::Staged.on(1));
            layout
        }
        Work::CleanUp => unreachable!("a member is applied only with its head"),
    };
    Ok(Some(Member {
        plan: plan.clone(),
        run: lane.run.clone(),
        progress: lane.progress.clone(),
        layout,
        unread,
    }))
}

/// The load's plan with what the database remembers of it, in a session with the load's settings.
fn recall(submission: &mut Submission, plan: &Plan, db: &mut dyn Database) -> Result<Plan> {
    session::assume(db, submission.context.job, plan.index())?;
    plan.source.about()?;
    let plan = &*conventions::recall(plan, db)?;
    Ok(source_state::recall(submission, plan, db)?.into_owned())
}

fn clean_up(
    submission: &mut Submission,
    db: &mut dyn Database,
    head: &mut RunRow,
    passed_over: &[&Plan],
) -> Result<()> {
    let job = submission.context.job;
    let (known, mut standings) = (Ledgers::find(db)?.members(db, head)?, steps::standings(job));
    for (standing, member) in standings.iter_mut().zip(&known) {
        let counts = member.as_ref().map(|it| it.detail.counts).unwrap_or_default();
        (standing.stage, standing.counts) = (StepStage::Finished, counts);
    }
    submission.journal.append(Event::Steps { steps: standings })?;
    if head.is_open() {
        submission.journal.append(Event::Phase { phase: Phase::Cleanup })?;
        for plan in
            job.loads().filter(|plan| known[plan.index()].as_ref().is_some_and(RunRow::is_open))
        {
            as_member(submission, mark(head, plan), None, |submission| {
                let plan = &recall(submission, plan, db)?;
                let Ready::Run(run, progress, _) = setup::setup(submission, plan, db)? else {
                    return Ok(());
                };
                let attempt = Attempt::new(submission, plan);
                cleanup::clean_up(&mut Lane::new(&attempt, db, *run, *progress), None)
            })?;
        }
        passed_over
            .iter()
            .try_for_each(|plan| skipped_files::archive_late(submission, db, plan))?;
        session::rewind(db, job, 0)?;
        head.begin(db)?;
        head.stage = Stage::Finished;
        head.save(db)?;
        crash::around(format_args!("cleanup:commit:together"), || db.commit())?;
    }
    submission.journal.append(head.finished())
}

fn total(standings: &[StepStanding]) -> Counts {
    standings.iter().fold(Counts::default(), |sum, it| sum + it.counts)
}
