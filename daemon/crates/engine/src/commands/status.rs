//! Where jobs stand, from the database alone. Nothing here writes to it.

use longshore_connect::Address;
use longshore_database::ledger::checkpoints::Progress;
use longshore_database::ledger::{Ledgers, RunRow, Stage, leases, shares};
use longshore_database::{Connector, Database, IfMissing};
use longshore_model::control::Control;
use longshore_model::fault::{Fault, Result};
use longshore_model::name::JobName;
use longshore_model::state::{Counts, Phase, Report, State, StepStage, StepStanding};

/// The job's latest run.
pub fn status_in(job: &JobName, address: Address) -> Result<Report> {
    let db = &mut *Connector::new(address, Control::default()).connect(IfMissing::Fail)?;
    Ledgers::reach(db, job)?;
    let ledgers = Ledgers::find(db)?;
    let run = ledgers.latest(db, job)?.ok_or_else(|| no_run_of(job))?;
    report(db, &ledgers, &run)
}

/// That of every job that has any, by name.
pub fn statuses_in(address: Address) -> Result<Vec<Report>> {
    let connector = Connector::new(address, Control::default());
    let db = &mut *connector.connect(IfMissing::Fail)?;
    let (ledgers, mut reports) = (Ledgers::find(db)?, Vec::new());
    for job in ledgers.jobs(db)? {
        let Some(run) = ledgers.latest(db, &job)? else { continue };
        // To see whether a job's lock is free is to take it, for as long as the connection lasts.
        let mut own = run.is_unsettled().then(|| connector.connect(IfMissing::Fail)).transpose()?;
        reports.push(report(own.as_deref_mut().unwrap_or(db), &ledgers, &run)?);
    }
    Ok(reports)
}

pub(super) fn no_run_of(job: &JobName) -> Fault {
    Fault::job(format!("the database has no run of a job {job}"))
        .advise("`longshore status --database URL` lists its jobs.")
}

fn report(db: &mut dyn Database, ledgers: &Ledgers, run: &RunRow) -> Result<Report> {
    let phase = match run.stage {
        Stage::Acquisition | Stage::Released => Phase::Acquisition,
        Stage::Application | Stage::Restoration => Phase::Application,
        Stage::Finished if run.is_unsettled() => Phase::Setup,
        Stage::Applied | Stage::Finished => Phase::Cleanup,
    };
    let steps = steps(db, ledgers, run)?;
    let counts = match steps.is_empty() {
        true => counts(db, run)?,
        false => steps.iter().fold(Counts::default(), |sum, step| sum + step.counts),
    };
    let (id, targets, attempt) = (Some(run.id.clone()), run.target_names(), run.attempt);
    let mut report =
        Report { run: id, phase, attempt, counts, targets, ..Report::blank(run.job.as_str()) };
    let is_leased = leases::is_any_leased(db, run).unwrap_or(false);
    let is_abandoned = run.detail.step.as_ref().is_some_and(|it| it.abandoned);
    match (run.stage, run.pause()) {
        (Stage::Restoration, _) => {
            report.state = State::Released;
            report.notes.push(format!(
                "part of it is applied, and its tables stay locked until {}",
                run.release_command()
            ));
        }
        (Stage::Finished, _) if !run.is_unsettled() && !is_abandoned => {
            report.state = State::Finished
        }
        _ if !run.is_unsettled() => report.state = State::Released,
        _ if is_leased || !db.hold(&run.job)? => report.state = State::Running,
        (Stage::Finished, _) => {
            let why = "it stopped between two steps, or in a step that was rolled back";
            report.stop(State::Interrupted, why, "Run the job again to go on.");
        }
        (_, Some(reason)) => {
            let advice = format!(
                "Run the job again to see all of the error or to go on, or abandon the run with {}.",
                run.release_command()
            );
            report.stop(State::Paused, reason, &advice);
        }
        (_, None) => report.stop(
            State::Interrupted,
            "its process died or was stopped",
            "Run the job again to go on.",
        ),
    }
    report.loaders = shares::of(db, run)?;
    report.steps = steps.iter().map(|step| step.report(report.state)).collect();
    Ok(report)
}

/// Steps that commit one by one are known only once they have begun.
pub(super) fn steps(
    db: &mut dyn Database,
    ledgers: &Ledgers,
    run: &RunRow,
) -> Result<Vec<StepStanding>> {
    let mut steps = Vec::new();
    let of_group = run.detail.group.iter().flat_map(|group| &group.steps);
    for (step, member) in of_group.zip(ledgers.members(db, run)?) {
        let progress = member.as_ref().map(|it| progress(db, it)).transpose()?;
        let stage = match (run.stage, &progress) {
            (Stage::Applied | Stage::Finished, _) => StepStage::Finished,
            (_, Some(Some(progress))) if progress.acquired() => StepStage::Staged,
            (_, Some(_)) => StepStage::Staging,
            (_, None) => StepStage::Waiting,
        };
        let counts = member.map(|it| counts(db, &it)).transpose()?.unwrap_or_default();
        steps.push(StepStanding {
            name: step.name.clone(),
            stage,
            targets: step.targets.clone(),
            counts,
        });
    }
    let Some(mark) = &run.detail.step else { return Ok(steps) };
    let done = mark.done.iter().map(|it| ledgers.run(db, &it.run)).collect::<Result<Vec<_>>>()?;
    for run in done.iter().flatten().chain([run]) {
        let name = run.detail.step.as_ref().map(|it| it.name.clone()).unwrap_or_default();
        let stage =
            if run.stage == Stage::Finished { StepStage::Finished } else { StepStage::Running };
        steps.push(StepStanding {
            name,
            stage,
            targets: run.target_names(),
            counts: counts(db, run)?,
        });
    }
    Ok(steps)
}

/// The row has them only as of the latest commit to the targets.
fn counts(db: &mut dyn Database, run: &RunRow) -> Result<Counts> {
    Ok(progress(db, run)?.map_or(run.detail.counts, |progress| progress.counts))
}

/// `None` for a run that no longer goes by its checkpoints, or whose log this role may not read.
fn progress(db: &mut dyn Database, run: &RunRow) -> Result<Option<Progress>> {
    let is_under_way = matches!(run.stage, Stage::Acquisition | Stage::Application);
    let has_log = is_under_way && run.detail.tables.has_log(db)?;
    Ok(has_log.then(|| Progress::read(db, run).ok()).flatten())
}
