//! Telling a module that a run's records are applied, in an attempt that has not read them.
//!
//! The attempt that read them may have died first, or its `commit` may have failed. No run finishes
//! before the call has succeeded, or a queue would deliver the same records to the next run.

use crate::attempt::lane::Lane;
use crate::site::open_source;
use longshore_database::ledger::checkpoints::{self, Progress};
use longshore_model::fault::{Cause, Fault, Result};
use std::collections::HashSet;

pub fn repeat(lane: &mut Lane) -> Result<()> {
    let Lane { context, plan, db, run, .. } = lane;
    // Loads that commit together have all closed their sources by then, and so have loaders that share a run.
    // A replace skips no file, so it would take one that was left for a part of the next night's.
    let has_closed = run.is_member() || run.detail.sharing.is_some();
    let must_archive = plan.archives() && (has_closed || plan.replaces());
    let is_owed = plan.source.awaits_commits() || must_archive;
    if !is_owed || run.detail.tables.are_put_off {
        return Ok(());
    }
    // Where a DROP commits by itself, the attempt that made the call may have got as far as that.
    if !db.dialect().capabilities().transactional_ddl && !run.detail.tables.has_log(*db)? {
        return Ok(());
    }
    let mark = Progress::read(*db, run)?.cursor.mark;
    let mut parts = checkpoints::parts(*db, run)?;
    parts.retain(|it| !run.detail.refused.contains_key(&it.part.name));
    let feed = open_source(context.site, plan, false, context.control);
    // An earlier attempt has archived them all.
    if !plan.source.awaits_commits() && feed.as_ref().is_err_and(|fault| fault.cause == Cause::Job)
    {
        return Ok(());
    }
    let told = feed.and_then(|mut feed| {
        // A file that has been sent again is the next night's, even with the same content.
        if must_archive && !plan.source.awaits_commits() {
            let listing = feed.list()?;
            let now: HashSet<_> = listing.iter().map(|it| (&it.name, it.modified)).collect();
            parts.retain(|it| now.contains(&(&it.part.name, it.part.modified)));
        }
        for it in &parts {
            feed.settle(&it.part.name, &it.content.fingerprint)?;
        }
        feed.commit(&mark, true)
    });
    told.map_err(|fault| {
        let cause = match fault.cause {
            Cause::Job | Cause::SourceChanged | Cause::Source => Cause::Source,
            Cause::SourceAway => Cause::SourceAway,
            _ => return fault,
        };
        let message = format!("the records are loaded, but the source was not told so: {fault}");
        Fault::new(cause, message).advise(format!(
            "Correct the cause and run the job again, which loads nothing twice. If the source \
             is gone for good, end the run with {}.",
            run.release_command()
        ))
    })
}
