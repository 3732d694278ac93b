//! Sorting the server's errors by their number, after Microsoft's list of Database Engine errors.

use crate::Table;
use crate::rules::Reason;
use longshore_connect::mssql::{means_busy, means_lost};
use longshore_model::fault::{Cause, Fault, TableError};
use longshore_model::text::abridged;
use tiberius::error::Error as Tds;

/// The errors that are about the values in a row, as ranges with both ends included.
pub const ABOUT_A_ROW: [(u32, u32); 35] = [
    // A value overflows its type, or does not convert.
    (220, 220),
    (232, 232),
    (235, 235),
    (241, 242),
    (244, 245),
    (248, 248),
    (289, 289),
    (293, 296),
    (8114, 8115),
    (8169, 8169),
    (9807, 9807),
    (9812, 9813),
    // It is not XML that the server takes, or not JSON.
    (6335, 6335),
    (6359, 6359),
    (9400, 9465),
    (13609, 13609),
    // A function or an operator cannot take it.
    (517, 517),
    (535, 537),
    (3623, 3623),
    (DIVISION_BY_ZERO, DIVISION_BY_ZERO),
    // It is too long for its row, its index or its column; a subquery gives several; a bound
    // rule refuses it.
    (511, 513),
    (576, 576),
    (1946, 1946),
    (2628, 2628),
    (8152, 8152),
    // NOT NULL, CHECK or a foreign key, and the two kinds of unique index.
    (515, 515),
    (547, 547),
    (2601, 2601),
    (2627, 2627),
    // A CLR type or an XML schema refuses it.
    (6522, 6522),
    (6901, 6999),
    // A trigger ended the transaction, or a security policy blocks the row.
    (ENDED_IN_TRIGGER, ENDED_IN_TRIGGER),
    (33504, 33504),
    // A trigger raised an error of its own, unless `raised` finds another cause.
    (RAISED, UNMAPPED - 1),
    (UNMAPPED + 1, i32::MAX as u32),
];

const DIVISION_BY_ZERO: u32 = 8134;
pub const ENDED_IN_TRIGGER: u32 = 3609;
/// The first of the numbers that users' code raises.
const RAISED: u32 = 50_000;

/// A CATCH block that passes an error on with RAISERROR keeps its words, and not its number.
const PASSED_ON: [(&str, Cause); 13] = [
    ("chosen as the deadlock victim", Cause::Busy),
    ("Lock request time out period exceeded", Cause::Busy),
    ("Snapshot isolation transaction aborted", Cause::Busy),
    ("insufficient system memory", Cause::Busy),
    // A trigger wrote to a table that another run guards.
    ("is being loaded by Longshore run", Cause::Busy),
    ("The transaction log for database", Cause::DiskFull),
    ("Could not allocate", Cause::DiskFull),
    ("has reached its size quota", Cause::DiskFull),
    ("permission was denied", Cause::Permission),
    ("is not able to access the database", Cause::Permission),
    ("Invalid object name", Cause::Database),
    ("Invalid column name", Cause::Database),
    ("Could not find stored procedure", Cause::Database),
];

/// Babelfish's number for every error that it has no number for.
const UNMAPPED: u32 = 33_557_097;

/// `class` is the severity.
pub fn cause(number: u32, class: u8, message: &str) -> Cause {
    match number {
        // An identity column has run out, which every later row would meet too.
        8115 if message.contains("IDENTITY") => Cause::Database,
        RAISED.. if number != UNMAPPED => raised(class, message),
        _ if ABOUT_A_ROW.iter().any(|(low, high)| (low..=high).contains(&&number)) => Cause::Row,
        _ if means_busy(number) => Cause::Busy,
        _ if means_lost(number) => Cause::Connection,
        1101 | 1105 | 9002 | 40544 | 41823 | 41840 => Cause::DiskFull,
        229 | 230 | 262 | 297 | 300 | 916 | 1088 | 2760 | 15247 => Cause::Permission,
        // "Cannot drop, because it does not exist or you do not have permission": the class tells.
        3701 if class == 14 => Cause::Permission,
        _ => Cause::Database,
    }
}

/// Severities from 17 up are for faults of the server and its resources.
fn raised(class: u8, message: &str) -> Cause {
    let passed_on = PASSED_ON.iter().find(|(words, _)| message.contains(words));
    passed_on.map_or(if class > 16 { Cause::Database } else { Cause::Row }, |(_, cause)| *cause)
}

pub fn numbered(number: u32, class: u8, message: &str) -> Fault {
    // The server advises a table hint, which a job has no place for.
    let remedy = match number {
        41359 | 41368 => {
            "; run ALTER DATABASE CURRENT SET MEMORY_OPTIMIZED_ELEVATE_TO_SNAPSHOT = ON"
        }
        _ => "",
    };
    let text = format!("{} (error {number}){remedy}", message.trim_end_matches('.'));
    let mut fault = Fault::new(cause(number, class, message), text);
    fault.table_error = match number {
        208 | 3701 if fault.cause == Cause::Database => Some(TableError::MissingTable),
        2714 => Some(TableError::ExistingTable),
        _ => None,
    };
    fault
}

pub fn fault(error: Tds) -> Fault {
    if let Tds::Server(error) = error {
        return numbered(error.code(), error.class(), error.message());
    }
    let error = longshore_connect::Error::from(error);
    Fault::new(if error.transient { Cause::Connection } else { Cause::Database }, error.message)
}

/// The error tables' account of a refusal. `narrows` says that the rule puts an expression's text
/// into a code page, which is made to fail by a division.
pub fn reason(number: u32, message: &str, table: &Table, narrows: bool) -> Reason {
    // The constraint's kind comes before any name, and is not translated.
    let opening = message.split(['"', '\'']).next().unwrap_or_default().to_uppercase();
    let is_check = opening.contains("CHECK") || message.contains("violates check constraint");
    let code = match number {
        2601 | 2627 => "unique",
        515 => "not_null",
        513 => "check",
        547 if is_check => "check",
        547 => "foreign_key",
        _ => "refused",
    };
    let named = message.split(['"', '\'']).nth(1).filter(|_| code == "not_null");
    let column = table.columns.iter().find(|column| Some(column.name.as_str()) == named);
    let or = match number == DIVISION_BY_ZERO && narrows {
        true => " Or an expression gave text that its column's code page cannot hold.",
        false => "",
    };
    Reason {
        code: code.to_owned(),
        column: column.map(|column| column.name.clone()),
        message: format!("{} (error {number}).{or}", abridged(message.trim_end_matches('.'), 1000)),
    }
}
