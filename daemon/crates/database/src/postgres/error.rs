//! Sorting the server's errors by their SQLSTATE.

use longshore_connect::postgres::{is_lost, means_busy, means_lost, message};
use longshore_model::fault::{Cause, Fault, TableError};

/// Codes that start with one of these are about the values in a row: cardinality, data, integrity,
/// triggered change, check option, errors that a trigger raises, and a value too big for its index.
pub const ABOUT_A_ROW: [&str; 8] = ["21", "22", "23", "27", "44", "45", "P0", "54000"];

/// None of the server's own codes starts with one of these, so a trigger has chosen such a code.
pub const CUSTOM: &str = "689ABCDEGIJKLMNOQRSTUVWYZ";

/// A row that breaks a policy has the code of a missing grant, and only its message says otherwise.
pub const POLICY: (&str, &str) = ("42501", "violates row-level security policy");

/// Filed under data errors, but every later row would meet it too.
pub const SEQUENCE_EXHAUSTED: &str = "2200H";

pub fn cause(code: &str) -> Cause {
    match code {
        SEQUENCE_EXHAUSTED => Cause::Database,
        _ if ABOUT_A_ROW.iter().any(|start| code.starts_with(start)) => Cause::Row,
        _ if code.starts_with(|first| CUSTOM.contains(first)) => Cause::Row,
        _ if means_busy(code) => Cause::Busy,
        _ if means_lost(code) => Cause::Connection,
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
        _ if code == POLICY.0 => "policy",
        _ => "refused",
    }
}

pub fn fault(error: &tokio_postgres::Error) -> Fault {
    let cause = match error.code() {
        _ if error.as_db_error().is_some_and(super::citus_errors::has_crossed_itself) => {
            Cause::Database
        }
        _ if error.as_db_error().is_some_and(super::citus_errors::has_lost_node) => {
            Cause::Connection
        }
        Some(code) => cause(code.code()),
        None if is_lost(error) => Cause::Connection,
        None => Cause::Database,
    };
    let mut fault = Fault::new(cause, message(error));
    fault.table_error = match error.code().map(|code| code.code()) {
        Some("42P01") => Some(TableError::MissingTable),
        Some("42P07") => Some(TableError::ExistingTable),
        _ => None,
    };
    if error.code() == Some(&tokio_postgres::error::SqlState::QUERY_CANCELED) {
        return fault.advise(
            "Raise statement_timeout for this role, or let the other program end its transaction, \
             then run the job again.",
        );
    }
    fault
}
