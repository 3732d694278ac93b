//! The status page. `html!` escapes every value, and only the style sheet goes in as it is.

use super::history::Run;
use super::overview::{Group, Job, Overview};
use super::{time, timeline};
use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_STANDARD, Engine};
use longshore_model::name::JobName;
use longshore_model::state::{Counts, State};
use longshore_model::text::{abridged, counted, grouped, printable};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use std::sync::LazyLock;

const STYLE: &str = include_str!("page.css");
const REFRESH_SECONDS: u32 = 5;
const MOST_IN_A_SECTION: usize = 25;
const MOST_RESTARTS_LISTED: usize = 10;
const LONGEST_TEXT: usize = 2000;

/// The Content-Security-Policy: the one style sheet, and nothing else.
pub static POLICY: LazyLock<String> = LazyLock::new(|| {
    let hash = BASE64_STANDARD.encode(digest(&SHA256, STYLE.as_bytes()));
    format!(
        "default-src 'none'; style-src 'sha256-{hash}'; base-uri 'none'; form-action 'none'; \
         frame-ancestors 'none'"
    )
});

/// What the query string asks for.
pub struct View {
    pub job: Option<String>,
    /// The page is not to refresh itself. A refresh makes a screen reader lose its place.
    still: bool,
}

impl View {
    pub fn of(query: &str) -> Self {
        let value = |key: &str| {
            form_urlencoded::parse(query.as_bytes()).find(|pair| pair.0 == key).map(|pair| pair.1)
        };
        let job = value("job").filter(|job| !job.is_empty()).map(String::from);
        Self { job, still: value("refresh").is_some_and(|refresh| refresh == "off") }
    }

    fn link(&self, job: Option<&str>) -> String {
        let pairs = [job.map(|job| ("job", job)), self.still.then_some(("refresh", "off"))];
        let mut query = form_urlencoded::Serializer::new(String::new());
        let query = query.extend_pairs(pairs.into_iter().flatten()).finish();
        if query.is_empty() { "./".to_owned() } else { format!("./?{query}") }
    }
}

pub fn overview(view: &View, overview: &Overview) -> Markup {
    let title = match overview.stopped.total {
        0 => "Jobs".to_owned(),
        stopped => format!("({stopped}) Jobs"),
    };
    let body = html! {
        h1 { "Jobs" }
        ul.tally {
            @for (state, count) in overview.states.iter().filter(|(_, count)| *count > 0) {
                li class=(state) { b { (grouped(*count as u64)) } " " (state) }
            }
        }
        @if overview.groups().iter().all(|group| group.total == 0) {
            p.aside {
                "No jobs yet. Put a job file in a drop directory, or use "
                code { "longshore submit" } "."
            }
        }
        (section(view, "Needs attention", &overview.stopped))
        (section(view, "Running and queued", &overview.going))
        (section(view, "Finished", &overview.ended))
    };
    frame(view, &title, overview.at, body)
}

pub fn one_job(view: &View, job: &Job) -> Markup {
    let runs = job.history.iter().flat_map(|history| history.runs.iter().rev());
    let earlier: Vec<_> = runs.filter(|run| job.report.run.as_ref() != Some(&run.id)).collect();
    let body = html! {
        h1 { bdi { (job.report.job) } }
        h2 { "Latest" }
        (card(job, html! { (job.report.job) }, restarts))
        @if !earlier.is_empty() { h2 { "Earlier runs" } }
        @for run in earlier { (earlier_run(run, job.at)) }
        @if job.history.as_ref().is_ok_and(|history| history.partial) {
            p.aside { "Older events are left out. " (command("log", job)) " prints them all." }
        }
    };
    frame(view, &job.report.job, job.at, body)
}

pub fn unknown_job(view: &View, name: &str) -> Markup {
    let body = html! {
        h1 { "No such job" }
        p {
            "There is no job named " bdi { (printable(&abridged(name, 100))) } ". "
            a href=(view.link(None)) { "See all jobs." }
        }
    };
    frame(view, "No such job", time::now(), body)
}

fn frame(view: &View, title: &str, at: i64, body: Markup) -> Markup {
    let other = View { job: None, still: !view.still }.link(view.job.as_deref());
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                @if !view.still { meta http-equiv="refresh" content=(REFRESH_SECONDS); }
                title { (title) " · Longshore" }
                style { (PreEscaped(STYLE)) }
            }
            body {
                header {
                    a.home href=(view.link(None)) { "Longshore" }
                    span {
                        (time::local(at, "%F %T %Z")) " · "
                        a href=(other) { @if view.still { "start" } @else { "stop" } " refreshing" }
                    }
                }
                main { (body) }
                footer {
                    "On a timeline, long gaps are drawn shorter and brief phases longer than they "
                    "were. Longshore " (env!("CARGO_PKG_VERSION")) " · "
                    a href="metrics" { "metrics" }
                }
            }
        }
    }
}

fn section(view: &View, heading: &str, group: &Group) -> Markup {
    let shown = &group.jobs[..group.jobs.len().min(MOST_IN_A_SECTION)];
    html! {
        @if group.total > 0 {
            section {
                h2 { (heading) }
                @for job in shown {
                    @let name = &job.report.job;
                    (card(job, html! { a href=(view.link(Some(name))) { (name) } }, |_, _| html! {}))
                }
                @if group.total > shown.len() {
                    p.aside {
                        "Left out: " (counted((group.total - shown.len()) as u64, "more job")) ". "
                        code { "longshore status" } " lists them all, and "
                        code { "/?job=NAME" } " shows any one."
                    }
                }
            }
        }
    }
}

/// A job as it stands. `more` adds to what is said about its run.
fn card(job: &Job, name: Markup, more: fn(&Run, i64) -> Markup) -> Markup {
    let report = &job.report;
    let latest = job.history.as_ref().ok().and_then(|history| history.runs.back());
    let run = latest.filter(|run| report.run.as_ref() == Some(&run.id));
    let unread = job.history.as_ref().err().filter(|it| report.error.as_ref() != Some(&it.message));
    html! {
        article class=(report.state) {
            div.head {
                h3 { bdi { (name) } }
                span.state { (report.standing()) }
                @if let Some(done) = report.progress.map(|done| done.min(1.0)) {
                    label.progress {
                        progress value=(format!("{done:.3}")) {}
                        (format!("{:.0}%", (done * 100.0).floor()))
                    }
                }
                @if report.updated > 0 && report.state != State::Running {
                    span.when { (time::length(job.at.saturating_sub(report.updated))) " ago" }
                }
            }
            @if let Some(run) = run { (identity(run)) }
            @if let Some(error) = &report.error { (problem(error, report.advice.as_deref())) }
            @if let Some(fault) = unread { (problem(&fault.message, Some(fault.advice()))) }
            @for note in &report.notes { p.note { (prose(note)) } }
            @if let Some(run) = run { (timeline::draw(run, job.at)) (more(run, job.at)) }
            @if report.run.is_some() {
                div.foot {
                    (figures(&report.counts))
                    @if report.counts.rejected > 0 { (command("rejects", job)) }
                }
            }
        }
    }
}

fn earlier_run(run: &Run, now: i64) -> Markup {
    let state = run.outcome.unwrap_or(State::Running);
    html! {
        article class=(state) {
            div.head {
                @if let Some(first) = run.course.spans.first() {
                    h3 { (time::local(first.from, "%F %T")) }
                }
                span.state { (state) }
            }
            (identity(run))
            (timeline::draw(run, now))
            (restarts(run, now))
            div.foot { (figures(&run.counts)) }
        }
    }
}

fn identity(run: &Run) -> Markup {
    html! {
        p.identity {
            bdi { (tidy(&run.targets.join(", "))) } " in " bdi { (tidy(&run.database)) }
            " · run " (run.id)
        }
    }
}

fn restarts(run: &Run, now: i64) -> Markup {
    let restarts = &run.course.restarts;
    let skipped = restarts.len().saturating_sub(MOST_RESTARTS_LISTED);
    html! {
        @if !restarts.is_empty() {
            ul.restarts {
                @if skipped > 0 { li { "Left out: " (counted(skipped as u64, "earlier restart")) } }
                @for restart in &restarts[skipped..] {
                    li { (tidy(&timeline::restarted(restart, now))) }
                }
            }
        }
    }
}

fn problem(error: &str, advice: Option<&str>) -> Markup {
    html! {
        div.problem {
            // An error of several lines quotes the job file, and points at a column of it.
            @if error.contains('\n') { pre.error tabindex="0" { (tidy(error)) } }
            @else { p.error { (prose(error)) } }
            @if let Some(advice) = advice { p.advice { (prose(advice)) } }
        }
    }
}

fn figures(counts: &Counts) -> Markup {
    html! {
        ul.counts {
            li { b { (grouped(counts.read)) } " read" }
            @for (outcome, count) in counts.outcomes().into_iter().filter(|(_, count)| *count > 0) {
                li class=(outcome) { b { (grouped(count)) } " " (outcome) }
            }
        }
    }
}

fn command(verb: &str, job: &Job) -> Markup {
    let name = job.report.job.parse::<JobName>().map(|name| name.shell_word());
    html! { code { "longshore " (verb) " " (name.unwrap_or_default()) } }
}

/// Sets what a message has in backticks as code.
fn prose(text: &str) -> Markup {
    let text = tidy(text);
    html! {
        @if text.matches('`').count() % 2 == 1 { (text) } @else {
            @for (index, piece) in text.split('`').enumerate() {
                @if index % 2 == 1 { code { (piece) } } @else { (piece) }
            }
        }
    }
}

fn tidy(text: &str) -> String {
    printable(&abridged(text, LONGEST_TEXT)).into_owned()
}
