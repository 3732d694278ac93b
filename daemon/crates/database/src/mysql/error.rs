//! Sorting the server's errors and warnings by their number.

use crate::Table;
use crate::rules::Reason;
use longshore_connect::mysql::{means_busy, means_lost};
use longshore_model::fault::{Cause, Fault, TableError};
use longshore_model::text::abridged;
use mysql_async::ServerError;

pub const NO_PRIMARY_KEY: [u16; 2] = [1173, 3750];
pub const NO_LOCAL_DATA: [u16; 3] = [1148, 3948, 4166];
pub const TABLE_EXISTS: u16 = 1050;
pub const TARGET_IN_QUERY: u16 = 1093;
pub const REOPENED_TABLE: u16 = 1137;
const WOULD_COMMIT: u16 = 1399;

/// The errors and warnings that are about the values in a row.
const ABOUT_A_ROW: [&[u16]; 6] = [
    // NOT NULL, a unique key, a foreign key, CHECK, and a row that no partition takes.
    &[1048, 1263, 1364, 1062, 1169, 1586, 1859, 1761, 1762, 1216, 1217, 1451, 1452, 3819, 1526],
    // A value was cut, is out of range, or does not convert.
    &[1264, 1265, 1292, 1299, 1366, 1367, 1406, 1411, 1416, 1441, 1690, 1916, 1917, 1918],
    // Its characters do not, or the row or a result is too long.
    &[1300, 1977, 3854, 3988, 1118, 1260, 1301],
    // A division by zero, a logarithm of it, and a subquery that gives several rows.
    &[1365, 3020, 1242],
    // It is not JSON that the server takes.
    &[3140, 3141, 3146, 3150, 3151, 3156, 3157],
    // A trigger's SIGNAL.
    &[1643, 1644],
];

pub fn is_about_a_row(number: u16) -> bool {
    ABOUT_A_ROW.iter().any(|numbers| numbers.contains(&number))
}

fn cause(ServerError { code, state, message }: &ServerError) -> Cause {
    match *code {
        // A trigger wrote to a table that another run guards.
        1644 if message.contains("is being loaded by Longshore run") => Cause::Busy,
        // An ambiguous column has the state of a broken constraint.
        1052 => Cause::Database,
        _ if is_about_a_row(*code) || ["22", "23", "45"].iter().any(|it| state.starts_with(it)) => {
            Cause::Row
        }
        // MariaDB has these numbers to itself.
        4037..=4046 if message.contains("JSON text") => Cause::Row,
        _ if means_busy(*code) => Cause::Busy,
        _ if means_lost(*code) => Cause::Connection,
        1290 if message.contains("read-only") => Cause::Connection,
        1021 | 1114 | 3675 => Cause::DiskFull,
        _ if message.contains("No space left on device") => Cause::DiskFull,
        1044 | 1045 | 1142 | 1143 | 1227 | 1370 | 1419 => Cause::Permission,
        _ => Cause::Database,
    }
}

pub fn fault(error: mysql_async::Error) -> Fault {
    let mysql_async::Error::Server(error) = error else {
        let error = longshore_connect::Error::from(error);
        let cause = if error.transient { Cause::Connection } else { Cause::Database };
        return Fault::new(cause, error.message);
    };
    let message = match error.code {
        WOULD_COMMIT => {
            "a procedure or a prepared statement tried to commit, or to change a definition"
        }
        _ => &error.message,
    };
    let mut fault = Fault::new(cause(&error), numbered(error.code, message));
    fault.table_error = match error.code {
        1051 | 1146 => Some(TableError::MissingTable),
        TABLE_EXISTS => Some(TableError::ExistingTable),
        _ => None,
    };
    fault
}

pub fn numbered(number: u16, message: &str) -> String {
    format!("{} (error {number})", abridged(message.trim_end_matches('.'), 1000))
}

/// The number that [`numbered`] gave it, or 0.
pub fn number(fault: &Fault) -> u16 {
    let digits = fault.message.rsplit_once(" (error ").and_then(|it| it.1.strip_suffix(')'));
    digits.and_then(|it| it.parse().ok()).unwrap_or(0)
}

/// The error tables' account of a refusal.
pub fn reason(fault: Fault, table: &Table) -> Reason {
    let code = match number(&fault) {
        1062 | 1169 | 1586 | 1859 => "unique",
        1048 | 1263 | 1364 => "not_null",
        3819 | 4025 => "check",
        1216 | 1217 | 1451 | 1452 | 1761 | 1762 => "foreign_key",
        _ => "refused",
    };
    let mut names = table.columns.iter().map(|it| &it.name).filter(|_| code == "not_null");
    let column = names.find(|name| fault.message.contains(&format!(" '{name}' "))).cloned();
    Reason { code: code.to_owned(), column, message: fault.message }
}
