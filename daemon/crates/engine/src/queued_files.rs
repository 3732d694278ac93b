//! The files that a job was submitted for. If one is overwritten or removed while the job waits in
//! the service's queue, its records are gone, and the submission must not pass for a success.

use crate::site::{Site, open_source};
use longshore_database::Database;
use longshore_database::ledger::deliveries::{Deliveries, Key};
use longshore_job::{Job, Plan};
use longshore_model::control::Control;
use longshore_model::fault::{Fault, Result};
use longshore_model::text::some_of;
use longshore_plugin_api::{Listed, Traits};
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

/// How many of a source's files, the newest, have their ends read. The older ones are seldom new.
const SAMPLED: usize = 100;
/// How many bytes are read at each end.
const END: u64 = 4 << 10;

/// A file as it was when its job joined the queue.
#[derive(Clone, Serialize, Deserialize)]
pub struct QueuedFile {
    /// The index of the step that reads it.
    pub(crate) step: usize,
    place: String,
    length: u64,
    modified: i64,
    /// A checksum of its first and last bytes, by which it is known after it has grown or been touched.
    ends: Option<u64>,
    /// It was still being written.
    arriving: bool,
}

impl QueuedFile {
    /// What the job's sources list now. A source that fails is for the run to report.
    pub fn all_of(site: &Site, job: &Job) -> Vec<Self> {
        let mut all = Vec::new();
        for plan in job.loads() {
            let mut files = listed(site, plan, &Control::default());
            files.retain(|file| file.length > 0);
            files.sort_by_key(|file| std::cmp::Reverse(file.modified));
            for (age, Listed { place, length, modified, arriving, .. }) in
                files.into_iter().enumerate()
            {
                let ends = (age < SAMPLED).then(|| ends(plan, &place, length)).flatten();
                all.push(Self { step: plan.index(), place, length, modified, ends, arriving });
            }
        }
        all
    }

    /// Whether `file` has all that this one had.
    fn is_in(&self, plan: &Plan, file: &Listed) -> bool {
        match self.ends {
            Some(_) => {
                file.length >= self.length && self.ends == ends(plan, &file.place, self.length)
            }
            None => (file.length, file.modified) == (self.length, self.modified),
        }
    }
}

/// Refuses a claim that is about to begin a run, if a file that it was made for can no longer be
/// loaded and never was.
pub fn check(
    site: &Site,
    job: &Job,
    files: &[QueuedFile],
    db: &mut dyn Database,
    control: &Control,
) -> Result<()> {
    let mut lost = Vec::new();
    for plan in job.loads() {
        let queued: Vec<_> = files.iter().filter(|file| file.step == plan.index()).collect();
        if !queued.is_empty() {
            lost.extend(gone(plan, &queued, &listed(site, plan, control)));
        }
    }
    if lost.is_empty() {
        return Ok(());
    }
    control.proceed()?;
    let keys: Vec<_> = lost.iter().map(|(file, _)| Key::Time(file.length, file.modified)).collect();
    let loaded = Deliveries::of(db, &job.name)?.with(db, &keys)?;
    let loaded: HashSet<_> = loaded.iter().map(|it| (it.part.length, it.part.modified)).collect();
    lost.retain(|(file, _)| !loaded.contains(&(file.length, file.modified)));
    if lost.is_empty() {
        return Ok(());
    }
    let lost: Vec<_> =
        lost.iter().map(|(file, fate)| format!("{} was {fate}", file.place)).collect();
    Err(Fault::job(format!(
        "while the job waited in the queue, {}; what it was submitted to load has not been loaded",
        some_of(&lost)
    ))
    .advise(
        "If that content is needed, have it sent again, under a name of its own. To load the files \
         as they are now, submit or drop the job again.",
    ))
}

/// Those of `queued` that are nowhere among the files `now`, each with what became of it.
fn gone<'q>(
    plan: &Plan,
    queued: &[&'q QueuedFile],
    now: &[Listed],
) -> Vec<(&'q QueuedFile, &'static str)> {
    let mut others: HashMap<_, _> = now.iter().map(|file| (&file.place, file)).collect();
    let mut gone = Vec::new();
    for &file in queued {
        match others.get(&file.place) {
            Some(there) if file.is_in(plan, there) => _ = others.remove(&file.place),
            Some(_) => gone.push((file, "overwritten")),
            // Its writer may have finished it and given it its real name.
            None if file.arriving => {}
            None => gone.push((file, "removed")),
        }
    }
    // One that was only renamed is still loaded.
    gone.retain(|(file, _)| !others.values().any(|other| file.is_in(plan, other)));
    gone
}

/// A source is asked only if it offers that: opening another might start a command or take from a
/// pipe. What one with a state lists may depend on the run before it in the queue.
fn listed(site: &Site, plan: &Plan, control: &Control) -> Vec<Listed> {
    if !plan.source.has(Traits::QUICK_LIST)
        || plan.source.has(Traits::KEEPS_STATE)
        || plan.follows()
    {
        return Vec::new();
    }
    let feed = open_source(site, plan, true, control);
    feed.and_then(|mut feed| feed.list()).unwrap_or_default()
}

/// The checksum of both ends of a file's first `length` bytes.
fn ends(plan: &Plan, place: &str, length: u64) -> Option<u64> {
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(place).ok()?;
    plan.context.roots.admit_open(&file, Path::new(place)).ok()?;
    let size = length.min(END);
    let mut bytes = vec![0; 2 * size as usize];
    let (first, last) = bytes.split_at_mut(size as usize);
    file.read_exact_at(first, 0).and_then(|()| file.read_exact_at(last, length - size)).ok()?;
    Some(crc_fast::checksum(crc_fast::CrcAlgorithm::Crc64Nvme, &bytes))
}
