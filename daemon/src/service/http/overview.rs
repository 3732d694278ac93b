//! What the page and the metrics show of the jobs, and how much of the journals is read for that
//! and how often.

use super::history::History;
use super::time;
use crate::service::privacy;
use crate::service::shared::Service;
use longshore_model::fault::Result;
use longshore_model::name::JobName;
use longshore_model::state::{Report, State};
use std::cmp::Reverse;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The states of the jobs that are stopped, going and ended.
const GROUPS: [&[State]; 3] = [
    &[State::Paused, State::Interrupted, State::Refused],
    &[State::Running, State::Queued],
    &[State::Finished, State::Released],
];
const MOST_IN_A_GROUP: usize = 200;
const AMONG_ALL: Depth = Depth { segments: 2, runs: 1 };
const ALONE: Depth = Depth { segments: 16, runs: 20 };
/// A result is reused for this many times as long as it took to read. With few jobs the page is
/// then always current, and with many it takes a small share of a core, however many clients ask.
const REUSE: u32 = 20;
const OLDEST: Duration = Duration::from_secs(30);

/// How much of a job's journal is read, and how much of that is kept.
struct Depth {
    segments: usize,
    runs: usize,
}

pub struct Overview {
    pub at: i64,
    /// Every state, with the number of jobs in it.
    pub states: Vec<(State, usize)>,
    /// Submissions that wait for their turn.
    pub waiting: usize,
    pub max_jobs: usize,
    pub stopped: Group,
    pub going: Group,
    pub ended: Group,
}

pub struct Group {
    /// The first few: open runs ahead of refusals, running jobs ahead of queued, then the latest.
    pub jobs: Vec<Job>,
    pub total: usize,
}

pub struct Job {
    pub at: i64,
    pub report: Report,
    pub history: Result<History>,
}

pub struct Cache {
    service: Arc<Service>,
    all: Option<Kept<Overview>>,
    one: Option<Kept<Job>>,
}

struct Kept<T> {
    value: T,
    until: Instant,
}

impl<T> Kept<T> {
    fn new(value: T, started: Instant) -> Self {
        Self { value, until: Instant::now() + (started.elapsed() * REUSE).min(OLDEST) }
    }
}

impl Cache {
    pub fn new(service: Arc<Service>) -> Self {
        Self { service, all: None, one: None }
    }

    pub fn all(&mut self) -> Result<&Overview> {
        let now = Instant::now();
        let kept = match self.all.take().filter(|kept| now < kept.until) {
            Some(kept) => kept,
            None => Kept::new(self.overview()?, now),
        };
        Ok(&self.all.insert(kept).value)
    }

    /// `None` if there is no such job.
    pub fn one(&mut self, name: JobName) -> Option<&Job> {
        let now = Instant::now();
        self.one.take_if(|kept| now >= kept.until || kept.value.report.job != name.as_str());
        if self.one.is_none() {
            let damaged = |fault| Some(Report::refusal(name.as_str(), &fault));
            let report = self.service.report(&name).unwrap_or_else(damaged)?;
            self.one = Some(Kept::new(self.job(report, &ALONE), now));
        }
        self.one.as_ref().map(|kept| &kept.value)
    }

    fn overview(&self) -> Result<Overview> {
        let (at, reports) = (time::now(), self.service.reports()?);
        let count = |state| reports.iter().filter(|report| report.state == state).count();
        let states = GROUPS.concat().into_iter().map(|state| (state, count(state))).collect();
        let [stopped, going, ended] = GROUPS.map(|states| self.group(&reports, states));
        let max_jobs = self.service.config().max_jobs;
        let queue = self.service.queue();
        let waiting = queue.tickets().len() - queue.running();
        Ok(Overview { at, states, waiting, max_jobs, stopped, going, ended })
    }

    fn group(&self, reports: &[Report], states: &[State]) -> Group {
        let mut members: Vec<_> = reports.iter().filter(|it| states.contains(&it.state)).collect();
        members.sort_by_key(|report| match report.state {
            // By name, so that they do not change places at every checkpoint.
            State::Running | State::Queued => (report.state == State::Queued, Reverse(0)),
            state => (state == State::Refused, Reverse(report.updated)),
        });
        let jobs = members.iter().take(MOST_IN_A_GROUP);
        Group {
            jobs: jobs.map(|&report| self.job(report.clone(), &AMONG_ALL)).collect(),
            total: members.len(),
        }
    }

    fn job(&self, report: Report, depth: &Depth) -> Job {
        let show_errors = self.service.config().show_errors;
        let read = |name: JobName| {
            let start = |state| History::after(&state, depth.runs);
            self.service.state.recent(&name, depth.segments, start, History::add)
        };
        let mut history = report.job.parse().map_or_else(|_| Ok(History::default()), read);
        let at = time::now();
        if let Ok(history) = &mut history {
            history.extend_to(at, report.state == State::Running);
            if !show_errors {
                history.drop_reasons();
            }
        }
        let report = if show_errors { report } else { privacy::outline(report) };
        Job { at, report, history }
    }
}

impl Overview {
    pub fn groups(&self) -> [&Group; 3] {
        [&self.stopped, &self.going, &self.ended]
    }
}
