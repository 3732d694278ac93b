//! Each job's report as the service gives it: what the journal says, and what only the queue knows
//! yet.

use super::queue::{Queue, Ticket};
use super::shared::Service;
use longshore_model::fault::{Cause, Result};
use longshore_model::name::JobName;
use longshore_model::state::{Phase, Report, State};
use longshore_model::text::counted;
use std::collections::{BTreeMap, HashMap};

impl Service {
    /// Every job, by name. One whose journal is damaged shows as refused.
    pub fn reports(&self) -> Result<Vec<Report>> {
        let mut reports: BTreeMap<_, _> = self
            .state
            .reports()?
            .into_iter()
            .map(|report| (report.job.clone(), Some(report)))
            .collect();
        let queue = self.queue();
        let mut tickets: HashMap<_, Vec<_>> = HashMap::new();
        for ticket in queue.tickets() {
            tickets.entry(ticket.job.as_str()).or_default().push(ticket);
            reports.entry(ticket.job.to_string()).or_default();
        }
        let live = reports.into_iter().map(|(job, report)| {
            overlay(report, tickets.get(&*job).map_or(&[], Vec::as_slice), &queue)
        });
        Ok(live.flatten().collect())
    }

    pub fn report(&self, job: &JobName) -> Result<Option<Report>> {
        // The queue stays locked while the journal is read. Otherwise a job could end in between,
        // and be found in neither.
        let queue = self.queue();
        let tickets: Vec<_> = queue.tickets().iter().filter(|ticket| ticket.job == *job).collect();
        Ok(overlay(self.state.report(job)?, &tickets, &queue))
    }
}

fn overlay(journalled: Option<Report>, tickets: &[&Ticket], queue: &Queue) -> Option<Report> {
    let Some((first, mut others)) = tickets.split_first() else {
        return journalled.map(|mut report| {
            advise(&mut report);
            report
        });
    };
    let going = |report: &Report| {
        !matches!(report.state, State::Finished | State::Released | State::Refused)
    };
    let mut report = journalled.filter(going).unwrap_or_else(|| Report::blank(first.job.as_str()));
    if first.control.is_none() && queue.is_held(&first.job) && report.state == State::Paused {
        advise(&mut report);
        others = tickets;
    } else {
        (report.error, report.advice, report.submission) = (None, None, Some(first.id.clone()));
        show(&mut report, first);
    }
    if !others.is_empty() {
        report
            .notes
            .push(format!("{} waiting behind it", counted(others.len() as u64, "submission")));
    }
    Some(report)
}

fn show(report: &mut Report, ticket: &Ticket) {
    let live = ticket.control.as_ref().map(|control| control.live().clone());
    // A job whose tries keep failing early is shown as queued throughout, so that its state does
    // not flicker.
    let Some(live) = live.filter(|_| ticket.setback.is_none() || report.state == State::Running)
    else {
        let waiting = || format!("waiting for {}", ticket.waits_for);
        (report.state, report.notes) =
            (State::Queued, vec![ticket.setback.clone().unwrap_or_else(waiting)]);
        return;
    };
    (report.state, report.notes) =
        (State::Running, Vec::from_iter(live.waiting.map(|why| format!("waiting: {why}"))));
    if live.phase != Phase::Setup {
        report.counts = live.counts;
        report.progress = (live.total > 0).then(|| live.done as f64 / live.total as f64);
    }
}

/// The engine's advice speaks of running a job again. This says how, under the service.
pub fn advise(report: &mut Report) {
    let job = report.job.parse::<JobName>().ok().filter(|_| report.state == State::Paused);
    if let (Some(advice), Some(job)) = (&mut report.advice, job) {
        let job = job.shell_word();
        let resume = format!("`longshore resume {job}`");
        if advice == Cause::PauseRequested.policy().1 {
            *advice = format!("Go on with {resume}.");
        } else if advice.contains("--from-start") {
            *advice += &format!(" To run it again, use {resume}, with --from-start if need be.");
        } else {
            *advice += &format!(" To run it again, use {resume}, or drop its job file anew.");
        }
    }
}
