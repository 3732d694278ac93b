//! Reading the files of certificates and revocation lists.

use crate::postgres::Params;
use crate::{Error, Result};
use rustls::pki_types::pem::PemObject;
use std::fmt::Display;
use std::path::Path;

/// Every section of the file that is a `T`. There is at least one.
pub(super) fn pem_file<T: PemObject>(params: &Params, path: &Path, what: &str) -> Result<Vec<T>> {
    let (bytes, _) = params.read(path).map_err(|error| unusable(path, error))?;
    match T::pem_slice_iter(&bytes).collect::<Result<Vec<_>, _>>() {
        Ok(all) if !all.is_empty() => Ok(all),
        _ => Err(unusable(path, format!("it holds no {what} in PEM form"))),
    }
}

pub(super) fn unusable(path: &Path, error: impl Display) -> Error {
    Error::lasting(format!("cannot use {}: {error}", path.display()))
        .advise("Name a readable PEM file.")
}
