//! Moving files away once their records are applied.
//!
//! The database's record of a file is what keeps it from being loaded twice, so a crash before or
//! during the move costs nothing: the next attempt settles the file, and moves it then.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use longshore_plugin_api::{Error, Result, Roots};

use crate::folder::Folder;
use crate::part::{self, Likeness, Shelf};
use crate::prefix::Prefix;

#[derive(Debug)]
pub struct Archive {
    pub path: PathBuf,
    /// In order: how many parts a position must be past, the file's name, and its content.
    due: VecDeque<(u64, String, Prefix)>,
    /// How many parts lie before the latest applied position.
    applied: Option<u64>,
}

impl Archive {
    pub fn at(path: &Path, roots: &Roots) -> Result<Self> {
        let path = roots
            .admit(path)
            .map_err(|why| Error::invalid_options(format!("`archive_dir`: {why}")))?;
        Ok(Self { path: path.canonicalize().unwrap_or(path), due: VecDeque::new(), applied: None })
    }

    pub fn expect(&mut self, after: u64, name: &str, content: Prefix) {
        self.due.push_back((after, name.to_owned(), content));
    }

    pub fn keep(&mut self, name: &str) {
        self.due.retain(|(_, due, _)| due != name);
    }

    /// Moves files that came again with the same content, once all that was read is applied.
    pub fn catch_up(
        &mut self,
        finished: u64,
        repeated: &[(String, Prefix)],
        shelf: &Shelf,
    ) -> Result<()> {
        if self.applied != Some(finished) {
            return Ok(());
        }
        repeated.iter().for_each(|(name, content)| self.expect(finished, name, *content));
        self.move_up_to(finished, shelf)
    }

    /// Moves the files that lie before a position. One that has changed since stays.
    pub fn move_up_to(&mut self, finished: u64, shelf: &Shelf) -> Result<()> {
        self.applied = Some(finished);
        while let Some((_, name, mut content)) = self.due.pop_front_if(|due| due.0 <= finished) {
            let Some(file) = shelf.open(&name)? else { continue };
            let path = shelf.root.join(&name);
            let moved = part::compare(&file, &mut content).and_then(|likeness| match likeness {
                Likeness::Same => self.move_one(shelf, &path, &name, &file, content),
                _ => Ok(()),
            });
            moved.map_err(|error| {
                let (path, archive) = (path.display(), self.path.display());
                Error::fatal(format!("{path} is loaded, and cannot be moved to {archive}: {error}"))
            })?;
        }
        Ok(())
    }

    /// Whether a file of this name and content was moved here.
    pub fn holds(&self, name: &str, mut content: Prefix) -> bool {
        let path = self.path.join(name);
        let stem = path.file_name().unwrap_or_default().as_encoded_bytes();
        let entries = path.parent().into_iter().flat_map(fs::read_dir).flatten().flatten();
        entries
            .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(stem))
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()))
            .flat_map(|entry| part::compare(&File::open(entry.path())?, &mut content))
            .any(|likeness| likeness == Likeness::Same)
    }

    fn move_one(
        &self,
        shelf: &Shelf,
        path: &Path,
        name: &str,
        file: &File,
        mut content: Prefix,
    ) -> io::Result<()> {
        let admitted = |path: &Path| {
            let folder = Folder::open(path)?;
            shelf.roots.admit_open(folder.as_file(), path).map_err(io::Error::other)?;
            Ok::<_, io::Error>(folder)
        };
        let (folders, name) = name.rsplit_once('/').unwrap_or(("", name));
        let destination = self.path.join(folders);
        let existing = destination.ancestors().find(|folder| folder.exists()).unwrap_or(&self.path);
        let mut missing = destination.strip_prefix(existing).into_iter().flatten();
        let to = missing.try_fold(admitted(existing)?, |folder, name| folder.child(name))?;
        let from = admitted(path.parent().unwrap_or(path))?;

        let there = to.read(name).and_then(|there| part::compare(&there, &mut content));
        let new_name = match there {
            Ok(Likeness::Same) => name.to_owned(),
            Err(error) if error.kind() == ErrorKind::NotFound => name.to_owned(),
            _ => {
                let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
                format!("{name}.{}", now.as_micros())
            }
        };
        let is_loaded =
            |path: PathBuf| Ok::<_, io::Error>(path.metadata()?.ino() == file.metadata()?.ino());
        let is_link = from.entry(name).is_symlink();
        match from.hand_over(name, &to, &new_name) {
            // A new file took the name just before the move, so it goes back to be loaded.
            Ok(()) if !is_link && !is_loaded(to.entry(&new_name))? => {
                to.hand_over(&new_name, &from, name)
            }
            Err(error) if error.kind() == ErrorKind::CrossesDevices => {
                to.publish(&new_name, file)?;
                if is_loaded(from.entry(name))? {
                    fs::remove_file(from.entry(name))?;
                }
                from.sync()
            }
            moved => moved,
        }
    }
}
