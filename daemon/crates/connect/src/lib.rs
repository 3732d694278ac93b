//! Reaching a database: URLs, credentials, TLS, and which failures are worth another try.
//!
//! The daemon's targets and the `sql` access module share it, so a URL means the same to both.
//! No message made here holds a password. Of Longshore's crates it may use only `model` and
//! `plugin-api`.

#![forbid(unsafe_code)]

mod address;
mod error;
pub mod mssql;
pub mod mysql;
mod password;
pub mod postgres;
pub mod sqlite;
mod url;
mod url_syntax;

pub use address::Address;
pub use error::{Error, Result};
pub use url::Url;
