//! The refusal of files that are in doubt.

use longshore_model::fault::Fault;
use longshore_model::state::Doubt;
use longshore_model::text::{counted, some_of};
use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    /// The decision table in `state::repeats` says so.
    Table(Doubt),
    /// Its run was released, and nobody knows how much of it is in the targets.
    PartApplied,
    /// The job's own SQL takes away what it loaded before.
    Cleared,
}

/// The files in doubt, as they are to be named, by reason.
#[derive(Default)]
pub struct Doubts(BTreeMap<Reason, Vec<String>>);

impl Doubts {
    /// `other` is the file that the reason is about.
    pub fn add(&mut self, reason: Reason, path: &str, other: &str) {
        let named = match reason {
            Reason::Table(Doubt::Copy | Doubt::Extended) if other == path => {
                format!("{path} (like an earlier file of that name)")
            }
            Reason::Table(Doubt::Copy | Doubt::Extended) => format!("{path} (like {other})"),
            Reason::Table(Doubt::LaterGone) => format!("{path} (followed by {other})"),
            _ => path.to_owned(),
        };
        self.0.entry(reason).or_default().push(named);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn are_all(&self, reason: Reason) -> bool {
        self.0.keys().eq([&reason])
    }

    /// `skipped` is how many other files would be skipped, and `--again` would load.
    pub fn refusal(&self, skipped: usize) -> Fault {
        let reasons =
            self.0.iter().map(|(reason, files)| format!("{}: {}", some_of(files), reason.text()));
        let them = if self.0.values().map(Vec::len).sum::<usize>() == 1 { "it" } else { "them" };
        let others = match skipped as u64 {
            0 => String::new(),
            skipped => format!(
                " --again also loads the {} that would be skipped; to load one file alone, name it, as with --source FILE --again.",
                counted(skipped, "file")
            ),
        };
        let first: String = self.0.keys().map(|reason| reason.remedy()).collect();
        Fault::job(reasons.collect::<Vec<_>>().join("; ")).advise(format!(
            "{first}Run the job with --again to load {them}, or with --skip-repeats to pass over {them}.{others} \
             To answer for every night, and only for files in doubt, set repeats = \"load\" or \"skip\" in [source]."
        ))
    }
}

impl Reason {
    /// What to do before choosing `--again` or `--skip-repeats`, with a space after it.
    fn remedy(self) -> &'static str {
        match self {
            Self::Table(Doubt::Corrected) | Self::PartApplied => {
                "Before loading a file again, delete the rows that came from it. "
            }
            Self::Table(Doubt::LaterGone) => {
                "With the later files put back, all are loaded in order. "
            }
            _ => "",
        }
    }

    fn text(self) -> &'static str {
        match self {
            Self::Table(Doubt::Emptied) => "loaded before, but the target has been emptied since",
            Self::Table(Doubt::OtherRules) => {
                "loaded before under other rules or variables, and this job would add its rows again"
            }
            Self::Table(Doubt::Copy) => {
                "the same records as another file, and this job would add them twice"
            }
            Self::Table(Doubt::Extended) => {
                "starts with all the records of another file, and this job would add those twice"
            }
            Self::Table(Doubt::Corrected) => {
                "changed since it was loaded, and this job would add its unchanged records twice"
            }
            Self::Table(Doubt::LaterGone) => {
                "changed since it was loaded, and would overwrite the values of a later file that is gone"
            }
            Self::PartApplied => "partly applied by a run that was released",
            Self::Cleared => "loaded before, but this job deletes rows from its target first",
        }
    }
}
