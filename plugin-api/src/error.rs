//! How a module fails.

use std::fmt;

use crate::abi;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure. The user sees the message, so it says what failed and where, and holds no password.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
}

/// Decides what the host does next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The options, or something that they name, are wrong. The job is refused.
    InvalidOptions,
    /// The source is away for the moment. The host opens it again later.
    Transient,
    /// What was already read is not what the source holds now.
    SourceChanged,
    /// Anything else. The run pauses.
    Fatal,
}

impl Error {
    pub fn invalid_options(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::InvalidOptions, message: message.into() }
    }

    pub fn transient(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Transient, message: message.into() }
    }

    pub fn source_changed(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::SourceChanged, message: message.into() }
    }

    pub fn fatal(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Fatal, message: message.into() }
    }

    pub(crate) fn status(&self) -> abi::Status {
        match self.kind {
            ErrorKind::InvalidOptions => abi::STATUS_INVALID_OPTIONS,
            ErrorKind::Transient => abi::STATUS_TRANSIENT,
            ErrorKind::SourceChanged => abi::STATUS_SOURCE_CHANGED,
            ErrorKind::Fatal => abi::STATUS_FATAL,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
