//! Sorting the server's errors by their number, after Microsoft's list of Database Engine errors.

use crate::fault::{Cause, Fault};
use crate::job::TableError;
use crate::target::Table;
use crate::target::apply::Reason;
use crate::text::abridged;
use longshore_connect::mssql::{means_busy, means_lost};
use tiberius::error::Error as Tds;

/// The errors that are about the values in a row, as ranges with both ends included.
pub const ABOUT_A_ROW: [(u32, u32); 27] = [
    // A value overflows its type, or does not convert.
    (220, 220),
    (232, 232),
    (235, 235),
    (241, 242),
    (244, 245),
    (248, 248),
    (293, 296),
    (8114, 8115),
    (8169, 8169),
    // A function or an operator cannot take it.
    (517, 517),
    (535, 537),
    (3623, 3623),
    (DIVISION_BY_ZERO, DIVISION_BY_ZERO),
    // It is too long for its row, its index or its column; a subquery gives several.
    (511, 512),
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
    (3609, 3609),
    (33504, 33504),
    // A trigger raised an error of its own.
    (50000, UNMAPPED - 1),
    (UNMAPPED + 1, i32::MAX as u32),
];

const DIVISION_BY_ZERO: u32 = 8134;

/// Babelfish's number for every error that it has no number for.
const UNMAPPED: u32 = 33_557_097;

/// `class` is the severity.
pub fn cause(number: u32, class: u8, message: &str) -> Cause {
    match number {
        // An identity column has run out, which every later row would meet too.
        8115 if message.contains("IDENTITY") => Cause::Database,
        _ if ABOUT_A_ROW.iter().any(|(low, high)| (low..=high).contains(&&number)) => Cause::Row,
        _ if means_busy(number) => Cause::Busy,
        _ if means_lost(number) => Cause::Connection,
        1101 | 1105 | 9002 | 40544 => Cause::DiskFull,
        229 | 230 | 262 | 297 | 300 | 916 | 1088 | 2760 | 15247 => Cause::Permission,
        // "Cannot drop, because it does not exist or you do not have permission": the class tells.
        3701 if class == 14 => Cause::Permission,
        _ => Cause::Database,
    }
}

pub fn numbered(number: u32, class: u8, message: &str) -> Fault {
    let text = format!("{} (error {number})", message.trim_end_matches('.'));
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
