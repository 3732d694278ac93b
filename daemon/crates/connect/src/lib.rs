//! Reaching a database: URLs, credentials, TLS, and which failures are worth another try.
//!
//! The daemon's targets and the `sql` access module share it, so a URL means the same to both.
//! No message made here holds a password.

#![forbid(unsafe_code)]

mod address;
mod error;
pub mod mssql;
pub mod postgres;
pub mod sqlite;
mod url;

pub use address::Address;
pub use error::{Error, Result};
pub use url::Url;

use std::path::Path;

/// Reads a file that holds just a password.
fn password_in(path: &Path) -> Result<String> {
    let text = std::fs::read_to_string(path).map_err(|error| {
        Error::lasting(format!("cannot read the password in {}: {error}", path.display()))
            .advise("Correct the connection in the service's configuration.")
    })?;
    Ok(text.trim_end_matches(['\n', '\r']).to_owned())
}
