//! What is done with a submission's outcome: its claim is filed away, and a line is logged.

use super::log::{Level, log};
use super::privacy;
use super::shared::Service;
use super::sidecar::Sidecar;
use super::spool::Claimed;
use longshore_model::state::{Report, State, Stop};

impl Service {
    /// Moves the claim to `done/` or `failed/`, with its result. False if it is still pending.
    pub fn file(&self, claim: &Claimed, report: &Report) -> bool {
        if let Err(error) = claim.file_away(report) {
            self.complaints.make(format!("cannot file {} away: {error}", claim.path().display()));
        }
        let is_filed = !claim.is_pending();
        if is_filed {
            Sidecar::retire(&self.state, claim);
        }
        is_filed
    }

    pub fn log_outcome(&self, report: &Report) {
        match self.logs_errors() {
            true => log_outcome(report),
            false => log_outcome(&privacy::outline(report.clone())),
        }
    }
}

fn log_outcome(report: &Report) {
    report.earlier.as_deref().into_iter().for_each(log_outcome);
    let level = match report.exit_status() {
        0 => Level::Info,
        _ if report.state == State::Interrupted => Level::Info,
        _ if report.error.as_deref() == Some(Stop::REQUESTED) => Level::Info,
        4 => Level::Warning,
        _ => Level::Error,
    };
    let run = report.run.iter().filter(|_| !report.already_loaded);
    let run = run.map(|run| format!("run {run}: {}", report.counts));
    let flawed = report.copy.iter().filter(|copy| copy.is_flawed());
    let run =
        run.chain(flawed.map(|_| "keys are broken or rows differ; its result says which".into()));
    let details =
        run.chain(report.notes.iter().chain(&report.error).chain(&report.advice).cloned());
    let line = details.fold(format!("{}: {}", report.job, report.standing()), |line, detail| {
        line + "; " + &detail
    });
    log(level, line);
}
