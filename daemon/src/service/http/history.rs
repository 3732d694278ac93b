//! A job's events as runs that can be drawn. Nothing here does I/O, and nothing grows with the
//! number of events.

use super::course::{Course, DIED, Doing, idle};
use crate::service::privacy;
use longshore_model::state::{Counts, Entry, Event, JobState, Phase, RunId, Standing, State};
use std::collections::VecDeque;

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
    /// The phase in which a new attempt goes on. The journal names a phase only when it changes.
    phase: Phase,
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
                course: Course::joined_at(state.updated, doing),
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
            for why in reasons.filter(|why| *why != DIED && !privacy::is_fixed(why)) {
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
