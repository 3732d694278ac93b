//! Reading one file, and noticing when it changes.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use longshore_plugin_api::{Error, Result, Roots};

use crate::prefix::Prefix;
use crate::stamp::{self, Stamp};
use crate::unreadable;

/// Where the parts' names start, and how far they may lead.
#[derive(Debug)]
pub struct Shelf {
    pub root: PathBuf,
    pub roots: Roots,
}

/// How a file compares with what was loaded under its name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Likeness {
    Same,
    Grown,
    Other,
}

#[derive(Debug)]
pub struct Part {
    pub name: String,
    /// What has been read so far.
    pub prefix: Prefix,
    path: PathBuf,
    pub file: File,
}

impl Part {
    /// Opens a file that must still start with `prefix`. What follows may have changed: that is how
    /// a bad record gets corrected. `None` if there is no such file.
    pub fn open(shelf: &Shelf, name: &str, prefix: Prefix) -> Result<Option<Self>> {
        let Some(file) = shelf.open(name)? else { return Ok(None) };
        let mut part = Self { name: name.to_owned(), prefix, path: shelf.root.join(name), file };
        part.verify(part.look()?)?;
        Ok(Some(part))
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

/// If the file is the same, `whole` takes its stamp, so that it need not be read next time.
pub fn compare(file: &File, whole: &mut Prefix) -> io::Result<Likeness> {
    let (size, stamp) = stamp::look(file)?;
    Ok(if size < whole.len || !whole.starts(file, stamp)? {
        Likeness::Other
    } else if size > whole.len {
        if whole.len == 0 { Likeness::Other } else { Likeness::Grown }
    } else {
        whole.stamp = stamp;
        Likeness::Same
    })
}

pub fn missing(path: &Path) -> Error {
    Error::source_changed(format!("{} was partly read, and is now missing", path.display()))
}

impl Shelf {
    /// `None` if there is no such file.
    pub fn open(&self, name: &str) -> Result<Option<File>> {
        let path = self.root.join(name);
        match File::open(&path) {
            Ok(file) => self.roots.admit_open(&file, &path).map(|()| Some(file)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(unreadable(&path, &error)),
        }
    }
}
