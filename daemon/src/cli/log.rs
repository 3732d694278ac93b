//! `longshore log`

use super::output::{self, Output};
use super::unknown_job;
use crate::engine::Site;
use crate::fault::Result;
use crate::job::JobName;
use crate::state::{Entry, Event};
use crate::text::{counted, grouped};
use serde_json::{Value, json};

#[derive(clap::Args)]
pub struct Log {
    job: JobName,
}

impl Log {
    pub fn run(self, site: &Site, out: Output) -> Result<u8> {
        let events = site.state.events(&self.job)?;
        if events.is_empty() {
            return Err(unknown_job(site, &self.job));
        }
        for (sequence, entry) in &events {
            if out.json {
                out.value(&flat(*sequence, entry));
            } else {
                let (time, name) = (output::local_time(entry.at), entry.event.name());
                out.line(format!("{time}  {name:14}  {}", details(&entry.event)));
            }
        }
        Ok(0)
    }
}

/// The event's own fields, beside its number, time and name.
fn flat(sequence: u64, Entry { at, event }: &Entry) -> Value {
    let mut line = json!(event)[event.name()].take();
    line["seq"] = sequence.into();
    line["time"] = json!(jiff::Timestamp::from_microsecond(*at).ok());
    line["event"] = event.name().into();
    line
}

fn details(event: &Event) -> String {
    let first_line = |text: &str| text.lines().next().unwrap_or_default().to_owned();
    match event {
        Event::Submitted { job_file } => job_file.clone(),
        Event::Queued { reason: text } | Event::Retrying { error: text } => first_line(text),
        Event::Began { run, database, targets } => {
            format!("run {run}: {} in {database}", targets.join(", "))
        }
        Event::Attempt { number, resumed_from: 0 } => number.to_string(),
        Event::Attempt { number, resumed_from } => {
            format!("{number}, after record {}", grouped(*resumed_from))
        }
        Event::Phase { phase } => phase.to_string(),
        Event::Checkpoint { number, kind, counts } => {
            format!("{number} ({kind}): {}", output::counts(counts))
        }
        Event::Applied { counts }
        | Event::Held { counts }
        | Event::Finished { counts }
        | Event::Released { counts } => output::counts(counts),
        Event::Paused(stop) | Event::Interrupted(stop) | Event::Refused(stop) => {
            first_line(&stop.error)
        }
        Event::AlreadyLoaded { skipped } => format!("skipped {}", counted(*skipped, "file")),
    }
}
