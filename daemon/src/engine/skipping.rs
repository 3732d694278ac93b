//! Which files a new run leaves out, because the job has loaded them.

use super::reader::{Opened, Reader};
use super::submission::Submission;
use crate::fault::{Cause, Result};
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
    if !following && (job.request.again || job.step.is_some() || all_empty(db, &targets)?) {
        return Ok(false);
    }
    let (history, whole) =
        (ledgers.history(db, &job.plan.name, &targets)?, job.plan.needs_all_files());
    if history.files.is_empty() || (following && history.last.is_empty()) {
        if following
            && job.step.is_none()
            && job.request.service.is_none()
            && job.plan.source.module != "file"
        {
            job.note("the run had all of its data, so the source was not read; run the job again to load what it has now".into());
        }
        return Ok(following);
    }
    let loaded = if whole { history.last } else { history.files };
    let found = match Reader::look(job.site, job.plan, loaded, false, job.control) {
        // Files that were taken away after they were read are not owed again.
        Err(fault) if following && fault.cause == Cause::Job => return Ok(true),
        result => result?,
    };
    let changed = found.anything || (whole && found.absent && !following);
    if !changed && !following {
        let rejected = job.journal.state().run.as_ref().map_or(0, |run| run.counts.rejected);
        if rejected > 0 {
            job.note(format!(
                "to load the last run's {}, use `longshore rejects {} --export FILE`; --again would \
                 repeat its good records too",
                counted(rejected, "reject"),
                job.plan.name.shell_word()
            ));
        }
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
    // An earlier step may have undone what the files loaded last time.
    Ok(again || job.step.is_some() || job.plan.needs_all_files() || all_empty(db, targets)?)
}

/// Notes what a new run leaves out or takes again, where that may not be what was meant.
pub fn explain(job: &mut Submission, opened: &Opened) {
    if opened.skipped > 0 {
        job.note(format!("skipped {} already loaded", counted(opened.skipped, "file")));
        if job.plan.deletes_before() {
            let why = "rows that `before` deletes do not come back from skipped files";
            job.note(format!("warning: {why}; --again loads every file"));
        }
    }
    let had_rejects = job.journal.state().run.as_ref().is_some_and(|run| run.counts.rejected > 0);
    if let Some(name) = opened.changed.as_ref().filter(|_| had_rejects) {
        job.note(format!(
            "{name} was loaded before with other content; all of its records are applied, not only \
             those that changed"
        ));
    }
}

fn all_empty(db: &mut dyn Database, targets: &[TableName]) -> Result<bool> {
    targets.iter().try_fold(true, |empty, target| Ok(empty && db.is_empty(target)?))
}
