//! A job's events as runs that can be drawn. Nothing here does I/O, and nothing grows with the
//! number of events.

use crate::service::audience;
use longshore_model::state::{Counts, Entry, Event, JobState, Phase, RunId, Standing, State, Stop};
use longshore_model::text::abridged;
use std::collections::VecDeque;

/// A run with more spans, or more restarts, loses the older half.
const MOST_SPANS: usize = 200;
const MOST_TICKS: usize = 240;
const DIED: &str = "its process died";

#[derive(Default)]
pub struct History {
    /// Oldest first. Only the last can be open.
    pub runs: VecDeque<Run>,
    /// There were runs before these, or may have been.
    pub partial: bool,
    /// When a submission last finished, or found nothing new to load.
    pub succeeded: Option<i64>,
    /// When the latest event was journalled.
    pub updated: i64,
    /// What a submission has done that has not reached a run yet.
    preamble: Option<Course>,
    most_runs: usize,
}

pub struct Run {
    pub id: RunId,
    pub database: String,
    pub targets: Vec<String>,
    pub counts: Counts,
    /// `None` while it is open.
    pub outcome: Option<State>,
    pub course: Course,
    /// Where an attempt goes on: the journal names a phase only when it changes.
    phase: Phase,
}

/// What happened when. Times are microseconds since the Unix epoch.
#[derive(Default)]
pub struct Course {
    /// End to end, with no holes.
    pub spans: Vec<Span>,
    pub restarts: Vec<Restart>,
    pub checkpoints: u64,
    /// When the checkpoints were, less those too close to another to tell apart.
    pub ticks: Vec<i64>,
    /// Its beginning is left out.
    pub partial: bool,
    tick_spacing: i64,
}

pub struct Span {
    pub from: i64,
    pub to: i64,
    pub doing: Doing,
}

#[derive(PartialEq)]
pub enum Doing {
    Phase(Phase),
    /// Nothing ran, for this reason.
    Nothing(String),
}

pub struct Restart {
    pub at: i64,
    pub attempt: u64,
    pub resumed_from: u64,
    /// Why the attempt before it ended.
    pub cause: Option<String>,
}

impl History {
    /// A history that starts where `state` stands, and keeps the latest `most_runs` runs.
    pub fn after(state: &JobState, most_runs: usize) -> Self {
        let open = state.open_run().map(|run| {
            let doing = match &state.standing {
                Standing::Paused(stop) | Standing::Interrupted(stop) | Standing::Refused(stop) => {
                    idle(&stop.error)
                }
                Standing::Queued(reason) => idle(reason),
                _ => Doing::Phase(run.phase),
            };
            Run {
                id: run.id.clone(),
                database: run.database.clone(),
                targets: run.targets.clone(),
                counts: run.counts,
                outcome: None,
                course: Course { partial: true, ..Course::starting(state.updated, doing) },
                phase: run.phase,
            }
        });
        let succeeded = matches!(state.standing, Standing::Finished | Standing::AlreadyLoaded);
        Self {
            runs: open.into_iter().collect(),
            partial: state.run.is_some(),
            succeeded: succeeded.then_some(state.updated),
            updated: state.updated,
            preamble: None,
            most_runs,
        }
    }

    pub fn add(&mut self, Entry { at, event }: Entry) {
        self.updated = at;
        if let Event::Finished { .. } | Event::AlreadyLoaded { .. } = event {
            self.succeeded = Some(at);
        }
        let open = self.runs.back_mut().filter(|run| run.outcome.is_none());
        match (event, open) {
            (Event::Began { run, database, targets }, open)
                if open.as_ref().is_none_or(|open| open.id != run) =>
            {
                if let Some(replaced) = open {
                    replaced.outcome = Some(State::Released);
                }
                let mut course = self.preamble.take().unwrap_or_default();
                course.turn(at, Doing::Phase(Phase::Setup));
                let (counts, outcome, phase) = (Counts::default(), None, Phase::Setup);
                let run = Run { id: run, database, targets, counts, outcome, course, phase };
                self.runs.push_back(run);
                if self.runs.len() > self.most_runs {
                    self.runs.pop_front();
                    self.partial = true;
                }
            }
            (event, Some(run)) => run.add(at, &event),
            (event @ (Event::Submitted { .. } | Event::Queued { .. }), None)
            | (event @ (Event::Retrying { .. } | Event::Interrupted(_)), None) => {
                self.preamble.get_or_insert_default().add(at, &event);
            }
            (Event::Archived { .. } | Event::Restored { .. }, None) => {}
            (_, None) => self.preamble = None,
        }
    }

    /// Takes out each reason for a stop that may quote a record.
    pub fn drop_reasons(&mut self) {
        for Course { spans, restarts, .. } in self.runs.iter_mut().map(|run| &mut run.course) {
            let gaps = spans.iter_mut().filter_map(|span| match &mut span.doing {
                Doing::Nothing(why) => Some(why),
                Doing::Phase(_) => None,
            });
            let reasons = gaps.chain(restarts.iter_mut().filter_map(|it| it.cause.as_mut()));
            for why in reasons.filter(|why| *why != DIED && !audience::is_fixed(why)) {
                "an error or a wait".clone_into(why);
            }
        }
    }

    /// Brings the open run up to `now`.
    pub fn extend_to(&mut self, now: i64, alive: bool) {
        if let Some(run) = self.runs.back_mut().filter(|run| run.outcome.is_none()) {
            if !alive {
                run.course.note_death();
            }
            run.course.extend_to(now);
        }
    }
}

impl Run {
    fn add(&mut self, at: i64, event: &Event) {
        match *event {
            Event::Attempt { number, resumed_from } => {
                if number > 1 {
                    self.course.restart(at, number, resumed_from);
                }
                self.course.turn(at, Doing::Phase(self.phase));
            }
            Event::Phase { phase } => self.phase = phase,
            Event::Checkpoint { counts, .. }
            | Event::LaneCheckpoint { counts, .. }
            | Event::Applied { counts }
            | Event::Held { counts } => self.counts = counts,
            Event::Finished { counts } | Event::StepFinished { counts, .. } => {
                (self.counts, self.outcome) = (counts, Some(State::Finished));
            }
            Event::Released { counts } | Event::Restoration { counts } => {
                (self.counts, self.outcome) = (counts, Some(State::Released));
                self.course.note_death();
            }
            _ => {}
        }
        self.course.add(at, event);
    }
}

impl Course {
    fn starting(at: i64, doing: Doing) -> Self {
        Self { spans: vec![Span { from: at, to: at, doing }], ..Self::default() }
    }

    fn add(&mut self, at: i64, event: &Event) {
        match event {
            Event::Submitted { .. } => {
                self.note_death();
                self.turn(at, Doing::Phase(Phase::Setup));
            }
            Event::Phase { phase } => self.turn(at, Doing::Phase(*phase)),
            Event::Queued { reason: why } | Event::Retrying { error: why } => {
                self.turn(at, idle(why));
            }
            Event::Paused(stop) | Event::Interrupted(stop) | Event::Refused(stop) => {
                self.turn(at, idle(&stop.error));
            }
            Event::Held { .. } => self.turn(at, idle(&Stop::held().error)),
            Event::Checkpoint { .. } | Event::LaneCheckpoint { .. } => self.tick(at),
            _ => self.extend_to(at),
        }
    }

    /// The clock can be set back; a course only goes forward.
    fn extend_to(&mut self, at: i64) {
        if let Some(last) = self.spans.last_mut() {
            last.to = last.to.max(at);
        }
    }

    fn turn(&mut self, at: i64, doing: Doing) {
        self.extend_to(at);
        let last = self.spans.last();
        if last.is_none_or(|last| last.doing != doing) {
            let from = last.map_or(at, |last| last.to);
            self.spans.push(Span { from, to: from, doing });
        }
        if self.spans.len() > MOST_SPANS {
            self.spans.drain(..MOST_SPANS / 2);
            let start = self.spans[0].from;
            self.restarts.retain(|restart| restart.at >= start);
            self.ticks.retain(|tick| *tick >= start);
            self.partial = true;
        }
    }

    /// A phase that nothing ended was cut off. Its last event is the last that is known of it.
    fn note_death(&mut self) {
        if let Some(&Span { to, doing: Doing::Phase(_), .. }) = self.spans.last() {
            self.turn(to, idle(DIED));
        }
    }

    fn restart(&mut self, at: i64, attempt: u64, resumed_from: u64) {
        let cause = self.spans.iter().rev().take(2).find_map(|span| match &span.doing {
            Doing::Nothing(why) => Some(why.clone()),
            Doing::Phase(_) => None,
        });
        self.restarts.push(Restart { at, attempt, resumed_from, cause });
        if self.restarts.len() > MOST_SPANS {
            self.restarts.drain(..MOST_SPANS / 2);
            self.partial = true;
        }
    }

    fn tick(&mut self, at: i64) {
        self.extend_to(at);
        self.checkpoints += 1;
        if self.ticks.last().is_none_or(|last| at.saturating_sub(*last) >= self.tick_spacing) {
            self.ticks.push(at);
        }
        if self.ticks.len() > MOST_TICKS {
            // Time in which nothing ran is drawn short, so it must not thin out the rest.
            let spacing = self.working_time() / (MOST_TICKS as i64 / 2) + 1;
            self.tick_spacing = spacing.max(self.tick_spacing.saturating_mul(3) / 2);
            self.ticks.dedup_by(|next, kept| next.saturating_sub(*kept) < self.tick_spacing);
        }
    }

    pub fn working_time(&self) -> i64 {
        self.time_spent(|doing| matches!(doing, Doing::Phase(_))).unwrap_or(0)
    }

    /// `None` if there is no such span.
    pub fn time_spent(&self, on: impl Fn(&Doing) -> bool) -> Option<i64> {
        let spans = self.spans.iter().filter(|span| on(&span.doing));
        spans.map(Span::length).reduce(i64::saturating_add)
    }
}

impl Span {
    pub fn length(&self) -> i64 {
        self.to.saturating_sub(self.from)
    }
}

fn idle(why: &str) -> Doing {
    Doing::Nothing(abridged(why.lines().next().unwrap_or_default(), 200))
}
