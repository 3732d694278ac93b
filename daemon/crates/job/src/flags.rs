//! What is asked of one submission of a job: by flags, or by the job file's `[run]` table.

use crate::{Limit, interval};
use serde::{Deserialize, Serialize};
use std::num::NonZeroU16;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
pub struct Flags {
    /// Load every file, even one that this job has loaded before
    #[arg(long)]
    pub again: bool,
    /// Pass over the files that are in doubt, and remember that
    #[arg(long, conflicts_with = "again")]
    pub skip_repeats: bool,
    /// Exit with 8 if there is nothing new to load
    #[arg(long)]
    pub require_new: bool,
    /// Throw away what the open run has staged, and start again from the first step and record
    #[arg(long)]
    pub from_start: bool,
    /// The same, but keep the steps that have finished
    #[arg(long, conflicts_with = "from_start")]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub restart_step: bool,
    /// How many rows replace or sync may take from a table: a count, or a share such as 80%
    #[arg(long, value_name = "LIMIT")]
    pub max_deleted: Option<Limit>,
    /// Let replace or sync take the end of a pipe for the end of the data
    #[arg(long)]
    pub trust_eof: bool,
    /// Do the whole load and roll it back: true counts and rejects, and nothing left behind
    #[arg(long)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    /// Checkpoint this often, whatever the job says
    #[arg(short = 'z', long, value_name = "SECONDS", value_parser = seconds)]
    pub checkpoint_seconds: Option<f64>,
    /// Share the run with other processes, on this host or others; begin it if none is open
    #[arg(long)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub join: bool,
    /// In a shared run, how long this process may be silent before others take its work [default: 6]
    #[arg(long, value_name = "SECONDS")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lease_seconds: Option<NonZeroU16>,
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    let seconds = text.parse().unwrap_or_default();
    interval(seconds).map(|_| seconds)
}

impl Flags {
    /// These flags, less those that act only once.
    #[must_use]
    pub fn after_start(self) -> Self {
        Self { from_start: false, restart_step: false, ..self }
    }

    /// These flags, with `others` filling in what they do not say.
    #[must_use]
    pub fn or(self, others: Self) -> Self {
        let answered = if self.again || self.skip_repeats { self } else { others };
        Self {
            again: answered.again,
            skip_repeats: answered.skip_repeats,
            require_new: self.require_new || others.require_new,
            from_start: self.from_start || others.from_start,
            restart_step: self.restart_step || others.restart_step,
            max_deleted: self.max_deleted.or(others.max_deleted),
            dry_run: self.dry_run || others.dry_run,
            trust_eof: self.trust_eof || others.trust_eof,
            checkpoint_seconds: self.checkpoint_seconds.or(others.checkpoint_seconds),
            join: self.join || others.join,
            lease_seconds: self.lease_seconds.or(others.lease_seconds),
        }
    }
}
