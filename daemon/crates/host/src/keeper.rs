//! Descriptors held for each job between one source and the next, so that a pipe's writer does not
//! lose its reader. Under systemd its file descriptor store holds a copy of each.

use longshore_model::name::JobName;
use longshore_model::text::digest;
use longshore_plugin_api::Keep;
use sd_notify::NotifyState::{Custom, FdName, FdStore, FdStoreRemove};
use std::collections::BTreeMap;
use std::os::fd::{AsFd, FromRawFd, OwnedFd};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const SPANS: [Keep; 2] = [Keep::UntilPause, Keep::UntilEnd];

/// By the name that each has in systemd's store.
fn held() -> MutexGuard<'static, BTreeMap<String, Arc<OwnedFd>>> {
    static HELD: Mutex<BTreeMap<String, Arc<OwnedFd>>> = Mutex::new(BTreeMap::new());
    HELD.lock().unwrap_or_else(PoisonError::into_inner)
}

/// systemd's names are short and ASCII, which a job's need not be.
fn name(job: &JobName, span: Keep) -> String {
    format!("source-{}-{}", digest(job.as_str()), span.code())
}

/// Takes over what systemd held while the service was down. Call it once, at the start.
pub fn inherit() -> std::io::Result<()> {
    for (fd, name) in sd_notify::listen_fds_with_names()? {
        // SAFETY: systemd passed this process the descriptor, and nothing else has taken it.
        held().insert(name, unsafe { OwnedFd::from_raw_fd(fd) }.into());
    }
    Ok(())
}

pub fn kept(job: &JobName) -> Option<Arc<OwnedFd>> {
    SPANS.into_iter().find_map(|span| held().get(&name(job, span)).cloned())
}

/// Holds `fd` in place of the job's last one.
pub fn keep(job: &JobName, fd: OwnedFd, span: Keep) -> std::io::Result<()> {
    let_go(job, Keep::UntilEnd);
    let name = name(job, span);
    // Without FDPOLL=0 systemd would drop a pipe, unread bytes and all, when its writer ends.
    let told =
        sd_notify::notify_with_fds(&[FdStore, FdName(&name), Custom("FDPOLL=0")], &[fd.as_fd()]);
    held().insert(name, fd.into());
    told
}

/// Closes the job's descriptor, if its span ends at or before `reached`.
pub fn let_go(job: &JobName, reached: Keep) {
    for span in SPANS.into_iter().filter(|span| reached == Keep::UntilEnd || *span == reached) {
        let name = name(job, span);
        if held().remove(&name).is_some() {
            _ = sd_notify::notify(&[FdStoreRemove, FdName(&name)]);
        }
    }
}
