//! Sorting the server's errors by their SQLSTATE.

use crate::fault::{Cause, Fault};
use std::error::Error as _;

/// Codes that start with one of these are about the values in a row: cardinality, data, integrity,
/// triggered change, check option, errors that a trigger raises, and a value too big for its index.
pub const ABOUT_A_ROW: [&str; 8] = ["21", "22", "23", "27", "44", "45", "P0", "54000"];

/// Filed under data errors, but every later row would meet it too.
pub const SEQUENCE_EXHAUSTED: &str = "2200H";

pub fn cause(code: &str) -> Cause {
    match code {
        SEQUENCE_EXHAUSTED => Cause::Database,
        _ if ABOUT_A_ROW.iter().any(|start| code.starts_with(start)) => Cause::Row,
        "40001" | "40P01" | "55P03" => Cause::Busy,
        // Shutdowns, start-up, too many connections, and the idle timeouts.
        "57P01" | "57P02" | "57P03" | "57P05" | "25P03" | "53300" => Cause::Connection,
        _ if code.starts_with("08") => Cause::Connection,
        "53100" => Cause::DiskFull,
        "42501" => Cause::Permission,
        _ => Cause::Database,
    }
}

/// The error tables' word for a refusal.
pub fn reject_code(code: &str) -> &'static str {
    match code {
        "23505" | "23P01" => "unique",
        "23502" => "not_null",
        "23514" => "check",
        "23503" | "23001" => "foreign_key",
        _ => "refused",
    }
}

pub fn fault(error: &tokio_postgres::Error) -> Fault {
    if let Some(error) = error.as_db_error() {
        let detail = error.detail().map(|detail| format!(" ({detail})")).unwrap_or_default();
        return Fault::new(cause(error.code().code()), format!("{}{detail}", error.message()));
    }
    let io = error.source().and_then(|source| source.downcast_ref::<std::io::Error>());
    // A refused certificate comes as an I/O error too, and trying again would not help.
    let lost =
        error.is_closed() || io.is_some_and(|io| io.kind() != std::io::ErrorKind::InvalidData);
    let message = error.source().map_or(error.to_string(), |source| format!("{error}: {source}"));
    Fault::new(if lost { Cause::Connection } else { Cause::Database }, message)
}
