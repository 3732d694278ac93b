//! Which of PostgreSQL's errors are worth another try, and their text.

use crate::Error;
use std::error::Error as _;
use std::io;

/// The SQLSTATE of a write in a read-only transaction.
const READ_ONLY: &str = "25006";

/// Whether a SQLSTATE is a deadlock, a serialization failure, or a lock or a statement that ran out
/// of time.
pub fn means_busy(code: &str) -> bool {
    matches!(code, "40001" | "40P01" | "55P03" | "57014")
}

/// Whether a SQLSTATE asks for a new connection: this one broke or timed out, or its server is
/// stopping, starting, full, or no longer the one that takes writes.
pub fn means_lost(code: &str) -> bool {
    code.starts_with("08")
        || matches!(code, "57P01" | "57P02" | "57P03" | "57P05" | "25P03" | "25P04" | "53300")
        || code == READ_ONLY
}

pub fn is_lost(error: &tokio_postgres::Error) -> bool {
    if let Some(code) = error.code() {
        return means_lost(code.code());
    }
    let io = error.source().and_then(|source| source.downcast_ref::<io::Error>());
    // A refused certificate comes as an I/O error too, and trying again would not help.
    error.is_closed() || io.is_some_and(|io| io.kind() != io::ErrorKind::InvalidData)
}

pub fn message(error: &tokio_postgres::Error) -> String {
    if let Some(error) = error.as_db_error() {
        let detail = error.detail().map(|detail| format!(" ({detail})")).unwrap_or_default();
        return format!("{}{detail}", error.message());
    }
    error.source().map_or(error.to_string(), |source| format!("{error}: {source}"))
}

/// This is for statements that are meant only to read. If one fails because it tried to write,
/// another try would fail too.
impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        let code = error.code().map_or("", |code| code.code());
        Self::new(code != READ_ONLY && (means_busy(code) || is_lost(&error)), message(&error))
    }
}
