//! What the host says about a source's surroundings.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::{Component, Path, PathBuf};

use crate::{Error, Result};

/// The fields of [`abi::Request`](crate::abi::Request) other than the options.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Context {
    /// Where relative paths start.
    pub base: PathBuf,
    pub roots: Roots,
}

impl Context {
    /// A context with no limits.
    pub fn at(base: impl Into<PathBuf>) -> Self {
        Self { base: base.into(), ..Self::default() }
    }
}

/// The folders that a job may reach. The default is all of them.
#[derive(Debug, Clone, Default)]
pub struct Roots(Option<Vec<PathBuf>>);

impl Roots {
    /// The folders are absolute, with no links in them.
    pub fn only(folders: Vec<PathBuf>) -> Self {
        Self(Some(folders))
    }

    /// `None` if there is no limit.
    pub fn folders(&self) -> Option<&[PathBuf]> {
        self.0.as_deref()
    }

    /// Refuses a path that leads outside, by links or by `..`, and returns where it does lead.
    /// It need not exist.
    pub fn admit(&self, path: &Path) -> Result<PathBuf> {
        let Some(folders) = &self.0 else { return Ok(path.to_owned()) };
        let real = resolve(path).filter(|real| folders.iter().any(|root| real.starts_with(root)));
        real.ok_or_else(|| outside(path))
    }

    /// Refuses a file that turned out to be outside. Unlike [`Self::admit`], this cannot be fooled
    /// by a link that changes meanwhile.
    pub fn admit_open(&self, file: &File, path: &Path) -> Result<()> {
        let Some(folders) = &self.0 else { return Ok(()) };
        match std::fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd())) {
            Ok(real) if folders.iter().any(|root| real.starts_with(root)) => Ok(()),
            _ => Err(outside(path)),
        }
    }
}

/// `None` if a dangling link or a `..` in the part that does not exist leaves it in doubt.
fn resolve(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    let existing = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok())?;
    let mut real = existing.canonicalize().ok()?;
    for component in path.strip_prefix(existing).ok()?.components() {
        let Component::Normal(name) = component else { return None };
        real.push(name);
    }
    Some(real)
}

fn outside(path: &Path) -> Error {
    Error::invalid_options(format!(
        "{} is outside the folders that the service lets jobs use (`roots` in its configuration)",
        path.display()
    ))
}
