//! Prometheus's text format, version 0.0.4.

use super::history::History;
use super::overview::{Job, Overview};
use std::fmt::{Display, Write};

/// Everything is a gauge: counts start again with each run, and go back when work is rolled back.
#[derive(Default)]
struct Gauges {
    text: String,
    name: &'static str,
}

impl Gauges {
    fn begin(&mut self, name: &'static str, help: &str) -> &mut Self {
        self.name = name;
        _ = writeln!(self.text, "# HELP longshore_{name} {help}\n# TYPE longshore_{name} gauge");
        self
    }

    fn sample(&mut self, labels: &[(&str, &dyn Display)], value: impl Display) {
        let escaped = |value: &dyn Display| {
            value.to_string().replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n")
        };
        let pairs = labels.iter().map(|(name, value)| format!("{name}=\"{}\"", escaped(value)));
        let pairs = pairs.collect::<Vec<_>>().join(",");
        let labels = if pairs.is_empty() { pairs } else { format!("{{{pairs}}}") };
        _ = writeln!(self.text, "longshore_{}{labels} {value}", self.name);
    }

    /// One sample for each job that has a value.
    fn each<T: Display>(&mut self, jobs: &[&Job], value: impl Fn(&Job) -> Option<T>) {
        for job in jobs {
            if let Some(value) = value(job) {
                self.sample(&[("name", &job.report.job)], value);
            }
        }
    }
}

pub fn text(overview: &Overview) -> String {
    let mut out = Gauges::default();
    let jobs: Vec<_> = overview.groups().into_iter().flat_map(|group| &group.jobs).collect();
    let total: usize = overview.groups().iter().map(|group| group.total).sum();
    out.begin("build_info", "The version of Longshore.")
        .sample(&[("version", &env!("CARGO_PKG_VERSION"))], 1);
    out.begin("jobs", "Jobs in each state.");
    overview.states.iter().for_each(|(state, count)| out.sample(&[("state", state)], count));
    out.begin("jobs_omitted", "Jobs that have no series of their own.")
        .sample(&[], total - jobs.len());
    out.begin("queue_length", "Submissions that wait for their turn.")
        .sample(&[], overview.waiting);
    out.begin("max_jobs", "How many jobs may run at once.").sample(&[], overview.max_jobs);
    of_each_job(&mut out, &jobs);
    out.text
}

fn of_each_job(out: &mut Gauges, jobs: &[&Job]) {
    let reports = || jobs.iter().map(|job| &job.report);
    out.begin("job_state", "1 for the state that the job is in.");
    reports().for_each(|it| out.sample(&[("name", &it.job), ("state", &it.state)], 1));
    out.begin("job_phase", "1 for the phase that the job has reached.");
    reports().for_each(|it| out.sample(&[("name", &it.job), ("phase", &it.phase)], 1));
    out.begin("job_read_records", "Records that the latest run has read.")
        .each(jobs, |job| Some(job.report.counts.read));
    out.begin("job_records", "Records of the latest run, by outcome.");
    for report in reports() {
        for (outcome, count) in report.counts.outcomes() {
            out.sample(&[("name", &report.job), ("outcome", &outcome)], count);
        }
    }
    out.begin("job_attempts", "Attempts that the latest run has taken.")
        .each(jobs, |job| Some(job.report.attempt));
    out.begin("job_progress_ratio", "How much of its phase a running job has done.")
        .each(jobs, |job| job.report.progress.map(|done| done.min(1.0)));
    let seconds = |job: &Job, at: fn(&History) -> Option<i64>| {
        job.history.as_ref().ok().and_then(at).filter(|at| *at > 0).map(|at| at as f64 / 1e6)
    };
    out.begin("job_last_event_timestamp_seconds", "When the job last journalled an event.")
        .each(jobs, |job| seconds(job, |history| Some(history.updated)));
    out.begin(
        "job_last_success_timestamp_seconds",
        "When the job last finished, or found nothing new to load.",
    )
    .each(jobs, |job| seconds(job, |history| history.succeeded));
}
