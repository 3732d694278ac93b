use std::io;
use std::path::{Path, PathBuf};

use crate::MAX_PAYLOAD;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the journal {path} is in use by another process")]
    Locked { path: PathBuf },

    #[error("cannot {action} {path}: {source}")]
    Io { action: &'static str, path: PathBuf, source: io::Error },

    /// Damage that no crash can explain.
    #[error("{path} is corrupt at byte {offset}: {reason}")]
    Corrupt { path: PathBuf, offset: u64, reason: String },

    /// Intact bytes that this program does not understand.
    #[error("{path} was written by another version, use that one: at byte {offset}, {reason}")]
    Version { path: PathBuf, offset: u64, reason: String },

    /// Nothing was written, and the journal can still be used.
    #[error("cannot store a value in the journal {path}: {reason}")]
    Encode { path: PathBuf, reason: String },

    /// Nothing was written, and the journal can still be used.
    #[error("cannot store {size} bytes in the journal {path}: the limit is {MAX_PAYLOAD}")]
    TooLarge { path: PathBuf, size: usize },

    #[error("an earlier write to the journal {path} failed; it must be opened again")]
    Poisoned { path: PathBuf },
}

pub(crate) trait Context<T> {
    fn context(self, action: &'static str, path: &Path) -> Result<T, Error>;
}

impl<T> Context<T> for io::Result<T> {
    fn context(self, action: &'static str, path: &Path) -> Result<T, Error> {
        self.map_err(|source| Error::Io { action, path: path.to_owned(), source })
    }
}
