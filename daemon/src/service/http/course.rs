//! The course of one run over time: its phases, gaps, restarts and checkpoints.

use longshore_model::state::{Event, Phase, Stop};
use longshore_model::text::abridged;

/// A run with more spans, or more restarts, loses the older half.
const MOST_SPANS: usize = 200;
const MOST_TICKS: usize = 240;
pub const DIED: &str = "its process died";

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

impl Course {
    /// The course of a run whose events before `at` are not known.
    pub fn joined_at(at: i64, doing: Doing) -> Self {
        Self { spans: vec![Span { from: at, to: at, doing }], partial: true, ..Self::default() }
    }

    pub fn add(&mut self, at: i64, event: &Event) {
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
    pub fn extend_to(&mut self, at: i64) {
        if let Some(last) = self.spans.last_mut() {
            last.to = last.to.max(at);
        }
    }

    pub fn turn(&mut self, at: i64, doing: Doing) {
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

    /// If the course ends in a phase, its process died there. The phase is ended at its last event,
    /// since nothing later is known.
    pub fn note_death(&mut self) {
        if let Some(&Span { to, doing: Doing::Phase(_), .. }) = self.spans.last() {
            self.turn(to, idle(DIED));
        }
    }

    pub fn restart(&mut self, at: i64, attempt: u64, resumed_from: u64) {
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

pub fn idle(why: &str) -> Doing {
    Doing::Nothing(abridged(why.lines().next().unwrap_or_default(), 200))
}
