//! Everything that is printed goes through here, and has its control characters escaped.

use crate::fault::Fault;
use crate::state::{Counts, Report, State};
use crate::text::{grouped, printable};
use serde::Serialize;
use serde_json::json;
use std::io::Write;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

// A closed pipe or a full disk behind the output must not change what a command does or returns.
impl Output {
    pub fn line(self, text: impl AsRef<str>) {
        _ = writeln!(std::io::stdout(), "{}", printable(text.as_ref()));
    }

    pub fn warn(self, text: impl AsRef<str>) {
        _ = writeln!(std::io::stderr(), "{}", printable(text.as_ref()));
    }

    pub fn value(self, value: &impl Serialize) {
        _ = writeln!(std::io::stdout(), "{}", json!(value));
    }

    pub fn fault(self, fault: &Fault) {
        if self.json {
            let (error, advice) = (&fault.message, fault.advice());
            self.value(&json!({ "state": State::Refused, "error": error, "advice": advice }));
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

    /// What a command did to a job. A failure goes to standard error.
    pub fn outcome(self, report: &Report) {
        if self.json {
            return self.value(report);
        }
        if report.state != State::Refused || report.earlier.is_some() {
            self.summary(report);
        }
        if let (Some(error), Some(advice)) = (&report.error, &report.advice) {
            self.warn(format!("error: {error}\n{advice}"));
        }
    }

    pub fn summary(self, report: &Report) {
        if let Some(earlier) = &report.earlier {
            self.summary(earlier);
        }
        let Report { job, state, phase, attempt, .. } = report;
        let standing = match state {
            _ if report.already_loaded => "already loaded".to_owned(),
            State::Running | State::Interrupted | State::Paused => format!("{state} in {phase}"),
            _ => state.to_string(),
        };
        match &report.run {
            Some(run) if report.counts != Counts::default() || !report.already_loaded => {
                self.line(format!("{job}: {standing} (run {run}, attempt {attempt})"));
                self.line(format!("  {}", counts(&report.counts)));
            }
            _ if job.is_empty() => {}
            _ => self.line(format!("{job}: {standing}")),
        }
        if report.resumed_from > 0 {
            self.line(format!("  resumed after record {}", grouped(report.resumed_from)));
        }
        report.notes.iter().for_each(|note| self.line(format!("  {note}")));
    }
}

/// `read 1,000, inserted 990, rejected 10`: the counts that say something.
pub fn counts(counts: &Counts) -> String {
    let re_read = if counts.retrieved == counts.read { 0 } else { counts.retrieved };
    let outcomes = [
        ("retrieved", re_read),
        ("inserted", counts.inserted),
        ("updated", counts.updated),
        ("deleted", counts.deleted),
        ("ignored", counts.ignored),
        ("rejected", counts.rejected),
    ];
    let shown =
        [("read", counts.read)].into_iter().chain(outcomes.into_iter().filter(|(_, n)| *n > 0));
    shown.map(|(name, count)| format!("{name} {}", grouped(count))).collect::<Vec<_>>().join(", ")
}

/// A journal time, in the local zone.
pub fn local_time(microseconds: i64) -> String {
    let time = jiff::Timestamp::from_microsecond(microseconds).unwrap_or_default();
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}
