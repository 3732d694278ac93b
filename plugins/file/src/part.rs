//! Reading one file, and noticing when it changes.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use longshore_plugin_api::{Error, Result, Roots};

use crate::arrival::Wholeness;
use crate::failure::unreadable;
use crate::prefix::Prefix;
use crate::sighting;
use crate::stamp::Stamp;

/// Where the parts' names start, and how far they may lead.
#[derive(Debug)]
pub struct Shelf {
    pub root: PathBuf,
    pub roots: Roots,
}

#[derive(Debug)]
pub struct Part {
    pub name: String,
    /// What has been read so far.
    pub prefix: Prefix,
    path: PathBuf,
    file: File,
    /// Its length when it was found whole. What a later writer adds is left for the next run.
    end: Option<u64>,
}

impl Part {
    /// Opens a file that must still start with `prefix`. What follows may have changed: that is how
    /// a bad record gets corrected. `None` if there is no such file.
    pub fn open(shelf: &Shelf, name: &str, prefix: Prefix) -> Result<Option<Self>> {
        let Some(file) = shelf.open(name)? else { return Ok(None) };
        let path = shelf.root.join(name);
        let mut part = Self { name: name.to_owned(), prefix, path, file, end: None };
        part.verify(part.look()?)?;
        Ok(Some(part))
    }

    /// Where reading stops. `None` while the file is not whole.
    pub fn end(&mut self, wholeness: Wholeness) -> Result<Option<u64>> {
        if self.end.is_none() {
            let size = self.look()?.0;
            let wholeness = wholeness.for_file(&self.file);
            if let Wholeness::Lines(_) = wholeness {
                self.end = Some(self.last_line_end(size)?);
            } else if wholeness.holds_for(&self.file) && self.look()?.0 == size {
                self.end = Some(size);
            }
        }
        Ok(self.end)
    }

    /// The offset after the last line feed before `end`, or 0.
    fn last_line_end(&self, mut end: u64) -> Result<u64> {
        let mut block = [0; 4096];
        while end > 0 {
            let start = end.saturating_sub(block.len() as u64);
            let block = &mut block[..(end - start) as usize];
            self.file.read_exact_at(block, start).map_err(|_| self.disturbed())?;
            if let Some(feed) = block.iter().rposition(|byte| *byte == b'\n') {
                return Ok(start + feed as u64 + 1);
            }
            end = start;
        }
        Ok(0)
    }

    /// Fills the start of `block` and says how much of it, which is 0 at `end`.
    pub fn read(&mut self, block: &mut [u8], end: u64) -> Result<usize> {
        let most = end.saturating_sub(self.prefix.len).min(block.len() as u64) as usize;
        let block = &mut block[..most];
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

    /// Returns the file's length.
    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<u64> {
        self.file.read_exact_at(buffer, offset).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => self.disturbed(),
            _ => unreadable(&self.path, &error),
        })?;
        self.end.map_or_else(|| Ok(self.look()?.0), Ok)
    }

    /// The whole file as it was read, unless that was a mixture of two versions.
    pub fn finish(&mut self) -> Result<Prefix> {
        let (look, len) = (self.look()?, self.prefix.len);
        self.verify(look)?;
        // Either way, what was read may stop in the middle of a record.
        let is_cut = self.end.is_some_and(|end| len < end);
        if is_cut || (look.0 > len && self.last_line_end(len)? < len) {
            return Err(self.disturbed());
        }
        Ok(self.prefix)
    }

    fn disturbed(&self) -> Error {
        Error::transient(format!("{} was written to while it was read", self.path.display()))
    }

    fn look(&self) -> Result<(u64, Option<Stamp>)> {
        sighting::look(&self.file).map_err(|error| unreadable(&self.path, &error))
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

/// If the file has just this content, `whole` takes its stamp, so that it need not be read next time.
pub fn is_exactly(file: &File, whole: &mut Prefix) -> io::Result<bool> {
    let (size, stamp) = sighting::look(file)?;
    let is_same = size == whole.len && whole.starts(file, stamp)?;
    if is_same {
        whole.stamp = stamp;
    }
    Ok(is_same)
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
