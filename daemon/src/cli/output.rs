//! Everything that is printed goes through here, and has its control characters escaped.

use super::copy_report;
use longshore_model::fault::{Cause, Fault};
use longshore_model::state::{Counts, Report, State, Stop};
use longshore_model::state::{LoaderShare, Reject, RejectCause, StepReport};
use longshore_model::text::abridged;
use longshore_model::text::{counted, grouped, keyword, printable};
use serde::Serialize;
use serde_json::json;
use std::io::Write;

/// The exit status of a command that was refused.
pub const REFUSED: u8 = 8;
/// That of one which stopped part-way.
pub const STOPPED: u8 = 12;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
    /// Standard output has an export's rows, so everything else goes to standard error.
    pub is_aside: bool,
}

// A closed pipe or a full disk behind the output must not change what a command does or returns.
impl Output {
    pub fn line(self, text: impl AsRef<str>) {
        self.put(&printable(text.as_ref()));
    }

    fn put(self, line: &str) {
        _ = if self.is_aside {
            writeln!(std::io::stderr(), "{line}")
        } else {
            writeln!(std::io::stdout(), "{line}")
        };
    }

    pub fn warn(self, text: impl AsRef<str>) {
        _ = writeln!(std::io::stderr(), "{}", printable(text.as_ref()));
    }

    pub fn value(self, value: &impl Serialize) {
        self.put(&json!(value).to_string());
    }

    pub fn fault(self, fault: &Fault) {
        if self.json {
            let (error, advice) = (&fault.message, fault.advice());
            let state =
                if fault.cause == Cause::Stopped { State::Interrupted } else { State::Refused };
            self.value(&json!({ "state": state, "error": error, "advice": advice }));
        } else {
            self.warn(format!("error: {fault}\n{}", fault.advice()));
        }
    }

    /// Columns are as wide as their widest cell.
    pub fn table(self, indent: &str, rows: &[Vec<String>]) {
        let cell = |text: &String| printable(text).replace('\n', "\\n");
        let rows: Vec<Vec<_>> = rows.iter().map(|row| row.iter().map(cell).collect()).collect();
        let width =
            |i: usize| rows.iter().filter_map(|row| Some(row.get(i)?.chars().count())).max();
        let widths: Vec<_> = (0..).map_while(width).collect();
        for row in &rows {
            let padded = row.iter().zip(&widths).map(|(text, width)| {
                format!("{text}{}  ", " ".repeat(width - text.chars().count()))
            });
            self.line(format!("{indent}{}", padded.collect::<String>().trim_end()));
        }
    }

    pub fn reject(self, reject: &Reject) {
        let record = abridged(&reject.record, 200).replace('\n', "\\n");
        self.line(format!("  {reject}\n    {record}"));
    }

    pub fn cause(self, cause: &RejectCause) {
        let field = cause.field.as_ref().map(|field| format!(" in {field}")).unwrap_or_default();
        self.line(format!("\n{} {}{field}", grouped(cause.count), cause.code));
        cause.examples.iter().for_each(|reject| self.reject(reject));
    }

    /// What a command did to a job. A failure goes to standard error.
    pub fn outcome(self, report: &Report) {
        if self.json {
            return self.value(report);
        }
        if report.state != State::Refused || report.earlier.is_some() {
            self.summary(report);
        } else {
            report.notes.iter().for_each(|note| self.warn(note));
        }
        report.dry_run.iter().flat_map(|it| &it.causes).for_each(|cause| self.cause(cause));
        if let (Some(error), Some(advice)) = (&report.error, &report.advice) {
            let planned = [Stop::REQUESTED, &Stop::held().error].contains(&error.as_str());
            self.warn(format!("{}{error}\n{advice}", if planned { "" } else { "error: " }));
        }
    }

    /// Shows where a job stands. Even its error goes to standard output, since the command itself
    /// has not failed.
    pub fn standing(self, report: &Report) {
        if self.json {
            return self.value(report);
        }
        self.summary(report);
        report.error.iter().chain(&report.advice).for_each(|line| self.line(format!("  {line}")));
    }

    fn summary(self, report: &Report) {
        if let Some(earlier) = &report.earlier {
            self.summary(earlier);
        }
        let (Report { job, attempt, .. }, standing) = (report, report.standing());
        match &report.run {
            Some(run) if report.counts != Counts::default() || !report.already_loaded => {
                self.line(match report.dry_run {
                    Some(_) => format!("{job}: {standing} (a dry run, rolled back)"),
                    None => format!("{job}: {standing} (run {run}, attempt {attempt})"),
                });
                self.line(format!("  {}", report.counts));
                if report.removed > 0 {
                    self.line(format!("  replace removed {}", counted(report.removed, "old row")));
                }
                if let Some(seconds) = report.seconds.filter(|_| report.state != State::Running) {
                    let rate = report.records_per_second.filter(|rate| *rate > 0);
                    let rate = rate.map(|rate| format!(", {}/s", counted(rate, "record")));
                    self.line(format!("  took {}{}", duration(seconds), rate.unwrap_or_default()));
                }
            }
            _ if job.is_empty() => {}
            _ if report.copy.is_some() => self.line(format!("{job}: compared")),
            _ if report.already_loaded => self.line(format!("{job}: {standing}; nothing is new")),
            _ => self.line(format!("{job}: {standing}")),
        }
        let step = |step: &StepReport| {
            let counts = (step.counts != Counts::default()).then(|| step.counts.to_string());
            let is_idle = step.state == "finished" && !step.targets.is_empty();
            let counts = counts.unwrap_or(if is_idle { "no records" } else { "" }.into());
            vec![format!("step {}", step.name), step.state.clone(), counts]
        };
        self.table("  ", &report.steps.iter().map(step).collect::<Vec<_>>());
        let share = |it: &LoaderShare| {
            let done = format!("read {} in {}", grouped(it.read), counted(it.lanes, "lane"));
            let state =
                if report.state == State::Finished { String::new() } else { keyword(it.state) };
            vec![format!("loader {}:{}", it.host, it.pid), done, state]
        };
        self.table("  ", &report.loaders.iter().map(share).collect::<Vec<_>>());
        if !report.routes.is_empty() {
            let mut routes: Vec<_> = report.routes.iter().map(ToString::to_string).collect();
            if routes.iter().all(|route| *route == routes[0]) {
                routes.truncate(1);
            }
            self.line(format!("  route: {}", routes.join("; ")));
        }
        if report.resumed_from > 0 {
            self.line(format!("  resumed after record {}", grouped(report.resumed_from)));
        }
        for export in &report.exports {
            let verb = if report.dry_run.is_some() { "would write" } else { "wrote" };
            let (rows, size) = (counted(export.rows, "row"), indicatif::DecimalBytes(export.bytes));
            let files = if export.path.contains("{part}") {
                format!(" in {}", counted(export.files, "file"))
            } else {
                String::new()
            };
            let path = if export.path == "-" { "standard output" } else { &export.path };
            self.line(format!("  {verb} {path}: {rows}{files}, {size}"));
            export.manifest.iter().for_each(|path| self.line(format!("  manifest: {path}")));
        }
        if let Some(copy) = &report.copy {
            self.table("  ", &copy_report::tables(copy));
            copy_report::findings(copy).iter().for_each(|line| self.line(format!("  {line}")));
        }
        report.notes.iter().for_each(|note| self.line(format!("  {note}")));
    }
}

/// `0.04s`, `12.50s`, `3m 20s`.
pub fn duration(seconds: f64) -> String {
    if seconds < 60.0 {
        format!("{seconds:.2}s")
    } else {
        format!("{:#}", jiff::SignedDuration::from_secs(seconds as i64))
    }
}

/// A journal time, in the local zone.
pub fn local_time(microseconds: i64) -> String {
    let time = jiff::Timestamp::from_microsecond(microseconds).unwrap_or_default();
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}
