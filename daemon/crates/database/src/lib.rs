//! The databases that Longshore loads, and its own tables in them.
//!
//! What differs between databases is a connection ([`Database`]), a [`Dialect`] and its
//! [`Capabilities`]. Each database has a folder that holds only those, and a line in `databases.rs`.
//! [`apply`] and [`ledger`] are written once on top of them, and never ask which database they have.
//! Applying rules gives the result of applying one record at a time, in the source's order.
//!
//! This crate may use `model`, `connect`, `format` and `job`. It knows nothing of phases or the journal.

pub mod apply;
mod buffer;
mod capabilities;
mod column_type;
mod connection;
mod connector;
mod databases;
mod datum;
mod dialect;
mod enclosure;
pub mod ledger;
mod mark;
mod mssql;
mod mysql;
mod postgres;
mod rows;
mod rules;
mod sql_text;
mod sqlite;
mod table;
mod view;
mod waiting;

pub use capabilities::Capabilities;
pub use column_type::Type;
pub use connection::*;
pub use connector::Connector;
pub use databases::capabilities;
pub use datum::Datum;
pub use dialect::*;
pub use mark::{Presence, UNCLAIMED};
pub use mysql::INSTANTS as MYSQL_INSTANTS;
pub use rows::{Encoding, Extent, Rows, Spares};
pub use sql_text::shown_row;
pub use table::*;

pub(crate) use buffer::Buffer;
pub(crate) use column_type::Particulars;
pub(crate) use enclosure::Enclosure;
pub(crate) use mark::{CLOSED, MARK};
pub(crate) use sql_text::{guard_message, joined, literal};
