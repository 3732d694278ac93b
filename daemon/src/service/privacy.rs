//! Who may read what the service writes.
//!
//! An error or a note may quote a record, whether Longshore, a database or a module wrote it. So
//! they are shown only to those who could read the target anyway.

use longshore_file::folder::Readers;
use longshore_model::name::JobName;
use longshore_model::state::{Report, State, Stop};
use std::fs::Metadata;
use std::io::IsTerminal;
use std::os::unix::fs::MetadataExt;

const GROUP_READS: u32 = 0o040;
const ALL_READ: u32 = 0o004;
const GROUP_WRITES: u32 = 0o020;
const ALL_WRITE: u32 = 0o002;

/// Whether standard error is a terminal, or a file that only its owner can read. Nothing says who is
/// at the other end of a pipe or of journald's socket.
pub fn log_is_private() -> bool {
    let is_closed = |file: Metadata| file.is_file() && file.mode() & (GROUP_READS | ALL_READ) == 0;
    std::io::stderr().is_terminal() || std::fs::metadata("/proc/self/fd/2").is_ok_and(is_closed)
}

/// Whether a reason for stopping is one of the fixed sentences, which quote no record.
pub fn is_fixed(reason: &str) -> bool {
    reason == Stop::REQUESTED || reason == Stop::held().error
}

/// What to say of `job` in place of an error.
pub fn referral(job: &str) -> String {
    format!("`longshore status {}` says why", shell_word(job))
}

fn shell_word(job: &str) -> String {
    job.parse::<JobName>().map_or_else(|_| job.to_owned(), |name| name.shell_word())
}

/// A report's state and counts, for readers who may have no right to the records.
pub fn outline(mut report: Report) -> Report {
    report.earlier = report.earlier.map(|earlier| outline(*earlier).into());
    if let Some(copy) = &mut report.copy {
        copy.problems.iter_mut().for_each(|problem| *problem = "a key or an index".into());
        copy.verified.iter_mut().flatten().for_each(|table| table.rows.clear());
    }
    let is_waiting = matches!(report.state, State::Queued | State::Running);
    if !std::mem::take(&mut report.notes).is_empty() && is_waiting {
        report.notes.push(format!("waiting: {}", referral(&report.job)));
    }
    if report.error.as_deref().is_some_and(|error| !is_fixed(error)) {
        let resume = format!("`longshore resume {}` tries again.", shell_word(&report.job));
        (report.error, report.advice) = (Some(referral(&report.job)), Some(resume));
    }
    report
}

/// Who may read a job's result: those who can both read its job file and drop one. They could have
/// run the same job themselves.
pub fn of_result(job_file: &Metadata, spool: &Metadata) -> Readers {
    let (job, folder) = (job_file.mode(), spool.mode());
    let group_reads =
        job & ALL_READ != 0 || (job & GROUP_READS != 0 && job_file.gid() == spool.gid());
    let mut mode = 0o600;
    if group_reads && folder & GROUP_WRITES != 0 {
        mode |= GROUP_READS;
    }
    if folder & ALL_WRITE != 0 {
        mode |= job & ALL_READ;
    }
    Readers { owner: job_file.uid(), group: spool.gid(), mode }
}
