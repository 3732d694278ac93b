//! One run's course as a drawing, with a legend that gives its figures in words.

use super::course::{Course, Doing, Restart, Span};
use super::history::Run;
use super::time::{length, moment};
use longshore_model::state::Phase;
use longshore_model::text::{counted, grouped};
use maud::{Markup, html};

const PHASES: [Phase; 4] = [Phase::Setup, Phase::Acquisition, Phase::Application, Phase::Cleanup];
/// Both are shares of the time that the run worked. A span is drawn at least this wide, so that it
/// shows.
const NARROWEST: f64 = 0.008;
/// All gaps together are drawn at most this wide, so that a weekend's pause does not hide a
/// minute's load.
const WIDEST_GAPS: f64 = 0.35;

/// Places moments on the drawing, in percent of its width.
struct Scale<'c> {
    spans: &'c [Span],
    /// Where each span starts, and where the last ends.
    edges: Vec<f64>,
}

impl<'c> Scale<'c> {
    fn of(course: &'c Course) -> Self {
        let working = course.working_time().max(1) as f64;
        let gaps = course.spans.iter().filter(|span| is_gap(&span.doing)).count();
        let widest_gap = working * WIDEST_GAPS / gaps.max(1) as f64;
        let (mut edges, mut end) = (vec![0.0], 0.0);
        for span in &course.spans {
            let most = if is_gap(&span.doing) { widest_gap } else { working };
            end += (span.length() as f64).min(most).max(working * NARROWEST);
            edges.push(end);
        }
        edges.iter_mut().for_each(|edge| *edge *= 100.0 / end);
        Self { spans: &course.spans, edges }
    }

    fn place(&self, at: i64) -> f64 {
        let index = self.spans.partition_point(|span| span.to < at);
        let Some(span) = self.spans.get(index) else { return 100.0 };
        let share = at.saturating_sub(span.from).max(0) as f64 / span.length().max(1) as f64;
        self.edges[index] + share * (self.edges[index + 1] - self.edges[index])
    }
}

pub fn draw(run: &Run, now: i64) -> Markup {
    let course = &run.course;
    let (Some(first), Some(last)) = (course.spans.first(), course.spans.last()) else {
        return html! {};
    };
    let (scale, percent) = (Scale::of(course), |x: f64| format!("{x:.2}%"));
    let ticks = course.ticks.iter().map(|at| format!("M{:.2} 0v1", scale.place(*at)));
    html! {
        figure.timeline {
            svg role="img" aria-label={ "Timeline of run " (run.id) } width="100%" height="36" {
                @for (span, edges) in course.spans.iter().zip(scale.edges.windows(2)) {
                    rect class=(class(&span.doing)) x=(percent(edges[0])) y="10"
                        width=(percent(edges[1] - edges[0])) height="16" {
                        title { (describe(span, now)) }
                    }
                }
                svg y="29" height="6" viewBox="0 0 100 1" preserveAspectRatio="none" {
                    path.ticks d=(ticks.collect::<String>()) {}
                }
                @for restart in &course.restarts {
                    svg.restart x=(percent(scale.place(restart.at))) {
                        path d="M-5 0H5L1 7V26H-1V7z" { title { (restarted(restart, now)) } }
                    }
                }
            }
            div.axis {
                span {
                    (moment(first.from, now))
                    @if course.partial { " (its beginning is left out)" }
                }
                span { @if run.outcome.is_some() { (moment(last.to, now)) } @else { "now" } }
            }
            figcaption { (legend(course)) }
        }
    }
}

fn legend(course: &Course) -> Markup {
    html! {
        ul.legend {
            @for phase in PHASES {
                @if let Some(time) = course.time_spent(|doing| *doing == Doing::Phase(phase)) {
                    li class=(phase) { (phase) " " b { (length(time)) } }
                }
            }
            @if let Some(time) = course.time_spent(is_gap) {
                li.gap { "not running " b { (length(time)) } }
            }
            @if course.checkpoints > 0 { li.ticks { (counted(course.checkpoints, "checkpoint")) } }
            @if !course.restarts.is_empty() {
                li.restart { (counted(course.restarts.len() as u64, "restart")) }
            }
        }
    }
}

pub fn restarted(Restart { at, attempt, resumed_from, cause }: &Restart, now: i64) -> String {
    let place = match resumed_from {
        0 => "from the start".to_owned(),
        _ => format!("after record {}", grouped(*resumed_from)),
    };
    let cause = cause.as_ref().map(|cause| format!(" ({cause})")).unwrap_or_default();
    format!("{}: attempt {attempt} went on {place}{cause}", moment(*at, now))
}

fn describe(span: &Span, now: i64) -> String {
    let when = format!("for {} from {}", length(span.length()), moment(span.from, now));
    match &span.doing {
        Doing::Phase(phase) => format!("{phase} {when}"),
        Doing::Nothing(why) => format!("not running {when}: {why}"),
    }
}

fn class(doing: &Doing) -> String {
    match doing {
        Doing::Phase(phase) => phase.to_string(),
        Doing::Nothing(_) => "gap".to_owned(),
    }
}

fn is_gap(doing: &Doing) -> bool {
    matches!(doing, Doing::Nothing(_))
}
