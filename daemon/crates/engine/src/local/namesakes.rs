//! Jobs that share a name and load different databases.
//!
//! They take turns at the journal of that name, as the runs of one job do. A job gets a journal of
//! its own, under its qualified name, only while the plain one is busy with another database. A
//! qualified name also finds the plain journal, if that is about the job's database.

use super::state_dir::StateDir;
use longshore_connect::Address;
use longshore_job::Job;
use longshore_model::fault::{Fault, Result};
use longshore_model::name::JobName;
use longshore_model::state::{JobState, Standing};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

/// The file beside a journal that says which database its latest submission was for. The events
/// say so only once a run has begun.
const HINT: &str = "database";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Hint {
    version: u32,
    /// A URL with no secrets.
    database: String,
}

/// A journal that a name may mean.
pub struct Namesake {
    pub journal: JobName,
    pub database: Option<Address>,
    /// It is under way, or waits for its operator.
    pub is_unsettled: bool,
    pub updated: i64,
}

/// Which jobs a command can be meant for.
#[derive(Clone, Copy, PartialEq)]
pub enum Among {
    All,
    /// Those that are under way or wait for their operator, if there are any, and else all.
    Unsettled,
}

impl StateDir {
    /// The journal that a job is to use now. `is_held` says whether the plain one may have a live
    /// holder, and `is_same_file` whether its latest submission came from this job's file.
    pub fn journal_for(
        &self,
        job: &Job,
        is_held: bool,
        is_same_file: impl Fn(&JobState) -> bool,
    ) -> JobName {
        let (plain, own) = (&job.name, job.name.qualified(&job.database.place()));
        // A damaged journal is reported when it is opened.
        if self.state(&own).is_ok_and(|state| is_unsettled(&state)) {
            return own;
        }
        let state = self.state(plain).unwrap_or_default();
        let is_busy = match &state.run {
            // An edit to the job's own URL must not leave its open run behind unnoticed.
            Some(run) if run.open || state.standing == Standing::Restoration => {
                let is_edited = job.spells_database && is_same_file(&state);
                !is_edited && !job.database.is(&run.database)
            }
            _ => is_held && self.is_held_for_another(plain, &job.database),
        };
        if is_busy { own } else { plain.clone() }
    }

    /// The journal to use for a job on a database that the command names.
    pub fn journal_on(&self, name: &JobName, database: &Address) -> Result<JobName> {
        let (plain, own) = (name.bare(), name.qualified(&database.place()));
        let found = self.resolve(&own, Among::All, Vec::new())?;
        let is_known = self.jobs().is_ok_and(|jobs| jobs.contains(&found));
        // The URL may be another spelling of the one in the journal that was named.
        Ok(if is_known || self.is_held_for_another(&plain, database) {
            found
        } else {
            name.clone()
        })
    }

    fn is_held_for_another(&self, journal: &JobName, database: &Address) -> bool {
        self.is_held(journal).unwrap_or(false)
            && self.hint(journal).is_some_and(|held_for| !database.is(&held_for))
    }

    /// The journal that a user means by `name`, or `name` itself if there is none. `queued` are
    /// the submissions that may have no journal yet.
    pub fn resolve(&self, name: &JobName, among: Among, queued: Vec<Namesake>) -> Result<JobName> {
        let plain = name.bare();
        let mut journals = self.jobs().unwrap_or_default();
        journals.retain(|journal| journal.bare() == plain);
        journals.retain(|journal| !queued.iter().any(|it| it.journal == *journal));
        let mut known = journals.iter().chain(queued.iter().map(|it| &it.journal));
        if known.all(|journal| journal == name) {
            return Ok(name.clone());
        }
        let mut found: Vec<_> = journals.into_iter().filter_map(|it| self.namesake(it)).collect();
        found.extend(queued);
        // Of two journals about one database, the one that comes last here counts.
        found.sort_by_key(|it| (it.is_unsettled, it.updated));
        let mut found: BTreeMap<_, _> = found.into_iter().map(|it| (it.full_name(), it)).collect();
        if *name != plain {
            return Ok(found.remove(name).map_or_else(|| name.clone(), |it| it.journal));
        }
        if among == Among::Unsettled && found.values().any(|it| it.is_unsettled) {
            found.retain(|_, it| it.is_unsettled);
        }
        match found.first_key_value() {
            Some((_, only)) if found.len() == 1 => Ok(only.journal.clone()),
            // A journal that knows no database has no other name to go by.
            Some(_) if !found.contains_key(name) => Err(ambiguous(name, &found)),
            _ => Ok(name.clone()),
        }
    }

    fn namesake(&self, journal: JobName) -> Option<Namesake> {
        let state =
            self.state(&journal).ok().filter(|state| state.standing != Standing::Unknown)?;
        let url = self.latest_database(&journal, &state);
        Some(Namesake {
            journal,
            database: url.and_then(|url| Address::parse(&url, Path::new("/")).ok()),
            is_unsettled: is_unsettled(&state),
            updated: state.updated,
        })
    }

    /// The URL of the database that a journal's open run is in, or its latest submission was for.
    pub fn latest_database(&self, journal: &JobName, state: &JobState) -> Option<String> {
        let of_run = state.run.as_ref().map(|run| run.database.clone());
        let has_no_run = state.in_setup || state.standing == Standing::AlreadyLoaded;
        match state.open_run() {
            None if has_no_run => self.hint(journal).or(of_run),
            _ => of_run,
        }
    }

    fn hint(&self, journal: &JobName) -> Option<String> {
        let bytes = fs::read(self.folder(journal).join(HINT)).ok()?;
        let hint: Hint = serde_json::from_slice(&bytes).ok()?;
        (hint.version == VERSION).then_some(hint.database)
    }

    /// Writes the hint. Only the journal's holder may call this. Without the hint a namesake merely
    /// has to wait, so the file is not synced and a failure is ignored.
    pub(crate) fn leave_hint(&self, journal: &JobName, database: &Address) {
        let hint = Hint { version: VERSION, database: database.public() };
        if self.hint(journal).as_ref() != Some(&hint.database) {
            let (path, text) = (self.folder(journal).join(HINT), json!(hint).to_string());
            let file =
                fs::File::options().write(true).create(true).truncate(true).mode(0o600).open(path);
            _ = file.and_then(|mut file| file.write_all(text.as_bytes()));
        }
    }
}

impl Namesake {
    fn full_name(&self) -> JobName {
        match &self.database {
            Some(database) if self.journal == self.journal.bare() => {
                self.journal.qualified(&database.place())
            }
            _ => self.journal.clone(),
        }
    }
}

fn is_unsettled(state: &JobState) -> bool {
    use Standing::{AlreadyLoaded, Finished, Released, Unknown};
    state.open_run().is_some()
        || !matches!(state.standing, Unknown | AlreadyLoaded | Finished | Released)
}

fn ambiguous(name: &JobName, found: &BTreeMap<JobName, Namesake>) -> Fault {
    let lines = found.iter().map(|(full_name, namesake)| {
        let database = namesake.database.as_ref().map(Address::public).unwrap_or_default();
        format!("\n  {full_name}  {database}")
    });
    let lines: String = lines.collect();
    Fault::job(format!("jobs on {} databases are named {name}:{lines}", found.len()))
        .advise("Give one of these names, or add --database URL.")
}
