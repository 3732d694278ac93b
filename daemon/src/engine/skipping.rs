//! Which files a new run leaves out, because the job has loaded them.

use super::reader::{Reader, Start};
use super::submission::Submission;
use crate::fault::{Cause, Result};
use crate::format::Names;
use crate::state::Event;
use crate::target::ledger::Ledgers;
use crate::target::{Database, TableName};
use crate::text::counted;

/// Whether no run is needed. This is asked ahead of `before`, which belongs to a run.
pub fn nothing_is_new(
    job: &mut Submission,
    db: &mut dyn Database,
    ledgers: &Ledgers,
    targets: &[Option<TableName>],
) -> Result<bool> {
    // After finishing an older run, only a change to the files calls for another.
    let following = job.earlier.is_some();
    let Some(targets) = targets.iter().cloned().collect::<Option<Vec<_>>>() else {
        return Ok(following);
    };
    if !following && (job.request.again || all_empty(db, &targets)?) {
        return Ok(false);
    }
    let (history, whole) = (ledgers.history(db, &job.plan.name, &targets)?, job.plan.replaces());
    if history.files.is_empty() || (following && history.last.is_empty()) {
        return Ok(following);
    }
    let loaded = if whole { history.last } else { history.files };
    let start = Start { loaded, only_look: true, ..Start::default() };
    let found = match Reader::open(job.site, job.plan, job.control, Names::default(), start) {
        // Files that were taken away after they were read are not owed again.
        Err(fault) if following && fault.cause == Cause::Job => return Ok(true),
        result => result?.1,
    };
    let changed = found.anything || (whole && found.absent);
    if !changed && !following {
        job.journal.append(Event::AlreadyLoaded { skipped: found.skipped })?;
        let files = counted(found.skipped, "file");
        job.note(format!("skipped {files} with the same content as before; --again loads anyway"));
    }
    Ok(!changed)
}

/// Whether a run that does begin skips no file.
pub fn loads_everything(
    job: &Submission,
    db: &mut dyn Database,
    targets: &[TableName],
) -> Result<bool> {
    let again = job.request.again && job.earlier.is_none();
    Ok(again || job.plan.replaces() || all_empty(db, targets)?)
}

fn all_empty(db: &mut dyn Database, targets: &[TableName]) -> Result<bool> {
    targets.iter().try_fold(true, |empty, target| Ok(empty && db.is_empty(target)?))
}
