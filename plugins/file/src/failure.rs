//! What an error of the file system means for the job.

use std::io::{self, ErrorKind};
use std::path::Path;

use longshore_plugin_api::Error;

/// The errors of a network file system pass; the others need somebody's attention.
pub fn unreadable(path: &Path, error: &io::Error) -> Error {
    let message = format!("cannot read {}: {error}", path.display());
    match error.kind() {
        ErrorKind::StaleNetworkFileHandle
        | ErrorKind::TimedOut
        | ErrorKind::NotConnected
        | ErrorKind::HostUnreachable
        | ErrorKind::NetworkUnreachable
        | ErrorKind::NetworkDown => Error::transient(message),
        _ => Error::fatal(message),
    }
}
