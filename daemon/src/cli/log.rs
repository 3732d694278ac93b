//! `longshore log`

use super::globals::Globals;
use super::job_arguments::Named;
use super::output::{self, Output};
use crate::service::{Call, Client};
use longshore_engine::{Among, Seen};
use longshore_model::fault::Result;
use longshore_model::name::JobName;
use longshore_model::state::LoaderShare;
use longshore_model::state::{Entry, Event, Report, State};
use longshore_model::text::{counted, grouped, some_of};
use serde_json::{Value, json};
use std::time::Duration;

const FOLLOW: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Log {
    #[command(flatten)]
    job: Named,
    /// Go on printing events until the job is neither running nor queued
    #[arg(short, long)]
    follow: bool,
}

/// A job as its user named it, which is what the service is asked about, and its journal.
struct Followed<'a> {
    name: JobName,
    journal: JobName,
    globals: &'a Globals,
}

impl Log {
    pub fn run(self, globals: &Globals, out: Output) -> Result<u8> {
        let (name, mut seen) = (self.job.name()?, Seen::default());
        let mut job = Followed { journal: name.clone(), name, globals };
        loop {
            // A job that waits for its first turn has no journal yet.
            if seen.events == 0 {
                job.journal = globals.state.resolve(&job.name, Among::All, Vec::new())?;
            }
            // This is asked before the events are read, so that those which ended the job are not
            // missed.
            let going = self.follow && job.is_going()?;
            let events = job.events(&mut seen)?;
            events.iter().for_each(|(sequence, entry)| show(*sequence, entry, out));
            match going {
                true => std::thread::sleep(FOLLOW),
                false if seen.events > 0 || job.is_going()? => return Ok(0),
                false => return Err(globals.state.unknown(&job.name)),
            }
        }
    }
}

impl Followed<'_> {
    fn events(&self, seen: &mut Seen) -> Result<Vec<(u64, Entry)>> {
        self.globals.state.news(&self.journal, seen).or_else(|fault| {
            let call = Call::Events { job: self.name.clone(), seen: *seen };
            let (events, now) = self.globals.service_instead(fault)?.call(call)?;
            *seen = now;
            Ok(events)
        })
    }

    fn is_going(&self) -> Result<bool> {
        let Some(service) = Client::connect(&self.globals.state).ok().flatten() else {
            return self.globals.state.is_held(&self.journal);
        };
        let report = service.call::<Report>(Call::Status { job: self.name.clone() });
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
        Event::LaneCheckpoint { lane, number, counts } => {
            format!("{number} (by lane {lane}), in all: {counts}")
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
        Event::Archived { files, .. } => {
            some_of(&files.iter().map(|(_, path)| path).collect::<Vec<_>>())
        }
        Event::Steps { steps } => {
            let each = steps
                .iter()
                .map(|it| format!("{} {}", it.name, longshore_model::text::keyword(it.stage)));
            some_of(&each.collect::<Vec<_>>())
        }
        Event::Loaders { loaders } => {
            let share =
                |it: &LoaderShare| format!("{}:{} read {}", it.host, it.pid, grouped(it.read));
            loaders.iter().map(share).collect::<Vec<_>>().join(", ")
        }
        Event::Emptied { rows } => counted(*rows, "row"),
        Event::Restored { database, delivery } => {
            format!("{database} has no delivery after number {delivery}")
        }
    }
}
