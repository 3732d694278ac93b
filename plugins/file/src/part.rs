//! Reading one file, and noticing when it changes.

use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use longshore_plugin_api::{Error, Result, Settled};

use crate::prefix::Prefix;
use crate::stamp::{self, Stamp};
use crate::unreadable;

#[derive(Debug)]
pub struct Part {
    pub name: String,
    /// What has been read so far.
    pub prefix: Prefix,
    path: PathBuf,
    file: File,
}

impl Part {
    pub fn begin(root: &Path, name: String) -> Result<Self> {
        let path = root.join(&name);
        let file = File::open(&path).map_err(|error| unreadable(&path, &error))?;
        Ok(Self { name, prefix: Prefix::default(), path, file })
    }

    /// Opens a file that must still start with `prefix`. What follows may have changed: that is how
    /// a bad record gets corrected.
    pub fn resume(root: &Path, name: String, prefix: Prefix) -> Result<Self> {
        let path = root.join(&name);
        let file = open(&path)?.ok_or_else(|| missing(&path))?;
        let mut part = Self { name, prefix, path, file };
        part.verify(part.look()?)?;
        Ok(part)
    }

    /// Fills the start of `block` and says how much of it, which is 0 at the end of the file.
    pub fn read(&mut self, block: &mut [u8]) -> Result<usize> {
        // The stamp is taken as soon as it can be trusted, which for most files is before the first
        // block. For one just written, little has been read by then, and verifying that is cheap.
        if self.prefix.stamp.is_none()
            && let look @ (_, Some(_)) = self.look()?
        {
            self.verify(look)?;
        }
        let len = loop {
            match self.file.read_at(block, self.prefix.len) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                result => break result.map_err(|error| unreadable(&self.path, &error))?,
            }
        };
        self.prefix.extend(&block[..len]);
        Ok(len)
    }

    /// The whole file as it was read, unless that was a mixture of two versions.
    pub fn finish(&mut self) -> Result<Prefix> {
        self.verify(self.look()?)?;
        Ok(self.prefix)
    }

    fn look(&self) -> Result<(u64, Option<Stamp>)> {
        stamp::look(&self.file).map_err(|error| unreadable(&self.path, &error))
    }

    /// Checks that the file still starts with what was read, after which its stamp vouches for that.
    fn verify(&mut self, (size, stamp): (u64, Option<Stamp>)) -> Result<()> {
        let (path, len) = (&self.path, self.prefix.len);
        let how = if size < len {
            format!("it has {size} bytes, and {len} were already read")
        } else if self.prefix.starts(&self.file, stamp).map_err(|error| unreadable(path, &error))? {
            self.prefix.stamp = stamp;
            return Ok(());
        } else {
            format!("its first {len} bytes differ from those already read")
        };
        Err(Error::source_changed(format!("{} has changed: {how}", path.display())))
    }
}

/// Whether the file at `path` holds `whole` and nothing more.
pub fn compare(path: &Path, whole: Prefix) -> Result<Settled> {
    let Some(file) = open(path)? else { return Ok(Settled::Absent) };
    let same = stamp::look(&file)
        .and_then(|(size, stamp)| Ok(size == whole.len && whole.starts(&file, stamp)?))
        .map_err(|error| unreadable(path, &error))?;
    Ok(if same { Settled::Same } else { Settled::Different })
}

pub fn missing(path: &Path) -> Error {
    Error::source_changed(format!("{} was partly read, and is now missing", path.display()))
}

fn open(path: &Path) -> Result<Option<File>> {
    match File::open(path) {
        Ok(file) => Ok(Some(file)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(unreadable(path, &error)),
    }
}
