//! `longshore log`

use super::Setting;
use super::output::{self, Output};
use crate::engine::Seen;
use crate::fault::Result;
use crate::job::JobName;
use crate::service::{Call, Client};
use crate::state::{Entry, Event, Report, State};
use crate::text::{counted, grouped};
use serde_json::{Value, json};
use std::time::Duration;

const FOLLOW: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Log {
    job: JobName,
    /// Go on printing events until the job is neither running nor queued
    #[arg(short, long)]
    follow: bool,
}

impl Log {
    pub fn run(self, setting: &Setting, out: Output) -> Result<u8> {
        let mut seen = Seen::default();
        loop {
            // Asked first, so that the events which ended the job are among those read.
            let going = self.follow && self.is_going(setting)?;
            let events = self.events(setting, &mut seen)?;
            events.iter().for_each(|(sequence, entry)| show(*sequence, entry, out));
            match going {
                true => std::thread::sleep(FOLLOW),
                false if seen.events > 0 || self.is_going(setting)? => return Ok(0),
                false => return Err(setting.state.unknown(&self.job)),
            }
        }
    }

    fn events(&self, setting: &Setting, seen: &mut Seen) -> Result<Vec<(u64, Entry)>> {
        setting.state.news(&self.job, seen).or_else(|fault| {
            let call = Call::Events { job: self.job.clone(), seen: *seen };
            let (events, now) = setting.service_instead(fault)?.call(call)?;
            *seen = now;
            Ok(events)
        })
    }

    fn is_going(&self, setting: &Setting) -> Result<bool> {
        let Some(service) = Client::connect(&setting.state).ok().flatten() else {
            return setting.state.is_held(&self.job);
        };
        let report = service.call::<Report>(Call::Status { job: self.job.clone() });
        Ok(report.is_ok_and(|report| matches!(report.state, State::Queued | State::Running)))
    }
}

fn show(sequence: u64, entry: &Entry, out: Output) {
    if out.json {
        out.value(&flat(sequence, entry));
    } else {
        let (time, name) = (output::local_time(entry.at), entry.event.name());
        out.line(format!("{time}  {name:14}  {}", details(&entry.event)));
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
            format!("{number} ({kind}): {counts}")
        }
        Event::Applied { counts }
        | Event::Held { counts }
        | Event::Finished { counts }
        | Event::Restoration { counts }
        | Event::Released { counts } => counts.to_string(),
        Event::Paused(stop) | Event::Interrupted(stop) | Event::Refused(stop) => {
            first_line(&stop.error)
        }
        Event::StepFinished { step, counts } => format!("{step}: {counts}"),
        Event::AlreadyLoaded { skipped } => format!("skipped {}", counted(*skipped, "file")),
    }
}
