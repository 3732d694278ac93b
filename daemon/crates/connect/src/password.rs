//! Passwords that the service's configuration keeps in files of their own.

use crate::{Error, Result};
use std::path::Path;

/// Reads a file that holds just a password.
pub(crate) fn password_in(path: &Path) -> Result<String> {
    let text = std::fs::read_to_string(path).map_err(|error| {
        Error::lasting(format!("cannot read the password in {}: {error}", path.display()))
            .advise("Correct the connection in the service's configuration.")
    })?;
    Ok(text.trim_end_matches(['\n', '\r']).to_owned())
}
