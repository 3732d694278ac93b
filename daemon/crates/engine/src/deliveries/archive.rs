//! Letting a module move loaded files away, and noticing when their rows are lost afterwards.
//!
//! A database that is restored from a backup forgets its latest deliveries. If their files are
//! still in place, the next run simply loads them again. Only the journal knows of those that were
//! archived.

use super::inventory::Inventory;
use crate::site::open_source;
use crate::submission::Submission;
use longshore_database::ledger::delivery::Delivery;
use longshore_job::Plan;
use longshore_model::fault::{Fault, Result};
use longshore_model::source::Mark;
use longshore_model::state::Event;
use longshore_model::text::some_of;
use std::collections::HashSet;

/// How many files one event names.
const IN_AN_EVENT: usize = 1000;

/// A file whose delivery is committed.
pub struct Loaded {
    number: u64,
    path: String,
    pub name: String,
    pub fingerprint: String,
}

impl Loaded {
    pub fn of(delivery: &Delivery) -> Self {
        let (name, fingerprint) =
            (delivery.part.name.clone(), delivery.content.fingerprint.clone());
        Self { number: delivery.number, path: delivery.path().to_owned(), name, fingerprint }
    }
}

/// Journals that these files are about to be archived. Call it before the module is told that they
/// are applied.
pub fn announce(submission: &mut Submission, plan: &Plan, files: &[Loaded]) -> Result<()> {
    for files in files.chunks(IN_AN_EVENT).filter(|_| plan.archives()) {
        let files = files.iter().map(|it| (it.number, it.path.clone())).collect();
        submission.journal.append(Event::Archived { database: plan.database.public(), files })?;
    }
    Ok(())
}

/// Tells the module that skipped files are applied, so that it archives them. A crash may have kept
/// it from hearing that when they were loaded.
pub fn sweep(
    submission: &mut Submission,
    plan: &Plan,
    inventory: &Inventory,
    files: &[Loaded],
) -> Result<()> {
    if files.is_empty() || (inventory.is_listed() && !plan.archives()) {
        return Ok(());
    }
    announce(submission, plan, files)?;
    let mut feed = open_source(submission.context.site, plan, false, submission.context.control)?;
    for file in files.iter().filter(|file| !file.fingerprint.is_empty()) {
        feed.settle(&file.name, &file.fingerprint)?;
    }
    feed.commit(&Mark::default(), true)
}

/// Refuses to go on while the database lacks deliveries whose files are in the archive.
pub fn check_restore(
    submission: &mut Submission,
    plan: &Plan,
    inventory: &Inventory,
) -> Result<()> {
    if !plan.archives() {
        return Ok(());
    }
    let (last, mut lost) = (inventory.history.deliveries.last, Vec::new());
    for (_, entry) in submission.context.site.state.events(&plan.journal)? {
        match entry.event {
            Event::Archived { database, files } if plan.database.is(&database) => {
                lost.extend(files.into_iter().filter(|(number, _)| *number > last));
            }
            Event::Restored { database, delivery } if plan.database.is(&database) => {
                lost.retain(|(number, _)| *number <= delivery);
            }
            _ => {}
        }
    }
    if lost.is_empty() {
        return Ok(());
    }
    lost.sort();
    lost.dedup();
    // A file that is back stands for one delivery at its path, however many there were.
    let mut present: HashSet<_> = inventory.listing.iter().map(|it| it.path.as_str()).collect();
    let missing: Vec<_> =
        lost.iter().map(|(_, path)| path).filter(|path| !present.remove(path.as_str())).collect();
    if !missing.is_empty() && !submission.flags.skip_repeats {
        let why = "loaded and archived, but the database has no record of that, so it was restored or replaced";
        return Err(Fault::job(format!("{}: {why}", some_of(&missing))).advise(
            "Move the files back from archive_dir and run the job again, or run it with --skip-repeats to go on without their rows.",
        ));
    }
    submission.journal.append(Event::Restored { database: plan.database.public(), delivery: last })
}
