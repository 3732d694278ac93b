//! The module's calls.

use crate::archive::Archive;
use crate::cloud::{self, Pattern};
use crate::download::{self, Download};
use crate::failure::{Failure, Kind};
use crate::location::Location;
use crate::object::Object;
use crate::position::{Position, Prefix};
use crate::runtime::wait;
use crate::store::Store;
use crate::web::Web;
use bytes::Bytes;
use longshore_plugin_api::{
    Block, Content, Context, Declaration, Error, Listed, Progress, RawOptions, Restart, Result,
    Role, Settled, Source, Traits,
};
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

/// How many of the next objects have their first piece asked for, so that small ones do not each
/// wait for a round trip.
const STARTED_EARLY: usize = 8;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Options {
    /// The URL of an object, or a glob.
    path: String,
    /// The URL of a folder in the same bucket, where objects go once they are applied.
    archive_dir: Option<String>,
    /// Look for no credentials.
    #[serde(default)]
    anonymous: bool,
}

/// The objects that `path` matched when the source was opened.
pub struct Objects {
    store: Store,
    /// The URL that the parts' names go on from.
    folder: String,
    /// In the order of their names.
    parts: Vec<(String, Arc<Object>)>,
    /// The places in `parts` of those that are neither left out nor begun.
    waiting: BTreeSet<usize>,
    started: BTreeMap<usize, Download>,
    current: Option<Part>,
    finished: u64,
    /// The bytes in the parts that are finished, and in those that are waiting.
    behind: u64,
    ahead: u64,
    block: Bytes,
    archive: Option<Archive>,
}

struct Part {
    index: usize,
    /// What has been read so far.
    prefix: Prefix,
    download: Download,
}

impl Source for Objects {
    const NAME: &str = "object";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const SUMMARY: &str = "objects at s3://, gs:// and az://, or a file at https://";
    const RESTART: Restart = Restart::Seek;
    const LISTS: bool = true;
    const READS_AT: bool = true;
    const OPTIONS: &[Declaration] = &[
        Declaration::new("path", Content::Url).role(Role::Location),
        Declaration::new("archive_dir", Content::Url),
        Declaration::new("anonymous", Content::Plain).may_change(),
    ];
    type Options = Options;

    fn traits(options: &RawOptions) -> Traits {
        // A loaded object that a crash kept from the archive is moved when it is next met.
        Traits::COMMIT_OPTIONAL
            | Traits::NO_WORKSPACE
            | Traits::CONCURRENT
            | Traits::ARCHIVES.when(options.contains_key("archive_dir"))
    }

    fn open(options: Options, context: &Context) -> Result<Self> {
        let location = Location::parse(&options.path)
            .map_err(|why| Error::invalid_options(format!("`path`: {why}")))?;
        let archive =
            options.archive_dir.map(|url| Archive::folder(&url, &location)).transpose()?;
        let failed = |failure: Failure| match failure.kind {
            Kind::Missing => Error::invalid_options(format!("there is no {location}: {failure}")),
            _ => failure.in_doing(format_args!("read {location}")),
        };
        match &location {
            Location::Web(page) => {
                let (web, object) = wait(Web::open(page, context)).map_err(failed)?;
                let folder = page.to_string().strip_suffix(&object.key).unwrap_or_default().into();
                Ok(Self::of(
                    Store::Web(web.into()),
                    folder,
                    vec![(object.key.clone(), object.into())],
                ))
            }
            Location::InBucket(bucket, key) => {
                let pattern = Pattern::parse(key, archive.as_deref())
                    .map_err(|why| Error::invalid_options(format!("{location} {why}")))?;
                let (cloud, parts) =
                    wait(cloud::find(bucket, options.anonymous, &pattern)).map_err(failed)?;
                if parts.is_empty() {
                    return Err(Error::invalid_options(format!("no object matches {location}")));
                }
                let (cloud, folder) = (Arc::new(cloud), format!("{bucket}{}", pattern.folder()));
                let archive = archive.map(|to| Archive::new(&cloud, to, &parts)).transpose()?;
                Ok(Self { archive, ..Self::of(Store::Cloud(cloud), folder, parts) })
            }
        }
    }

    fn read(&mut self, deadline: Instant, progress: &mut Progress) -> Result<Block<'_>> {
        let Some(part) = &mut self.current else {
            *progress = Progress { done: self.behind, total: self.behind + self.ahead };
            return Ok(self.next_part());
        };
        self.block = match part.download.next(deadline) {
            Ok(Some(block)) => block,
            Ok(None) => return Ok(Block::Idle),
            Err(failure) => return Err(self.interrupted(failure)),
        };
        part.prefix.extend(&self.block);
        let (name, object) = &self.parts[part.index];
        let done = self.behind + part.prefix.len;
        *progress = Progress { done, total: self.behind + object.size + self.ahead };
        if !self.block.is_empty() {
            return Ok(Block::Bytes(&self.block));
        }
        let whole = std::mem::take(&mut part.prefix);
        (self.behind, self.finished, self.current) = (done, self.finished + 1, None);
        self.archive.iter_mut().for_each(|it| it.expect(self.finished, name, object, &whole));
        Ok(Block::PartEnds { fingerprint: Some(whole.fingerprint()) })
    }

    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> Result<u64> {
        let part = self.current.as_ref().ok_or_else(|| Error::fatal("no object is being read"))?;
        let (name, object) = &self.parts[part.index];
        let end = offset.checked_add(buffer.len() as u64).filter(|end| *end <= object.size);
        let end = end.ok_or_else(|| Error::fatal(format!("a read is past the end of {name}")))?;
        if offset < end {
            let bytes = wait(self.store.fetch(object, offset..end));
            buffer.copy_from_slice(&bytes.map_err(|failure| self.interrupted(failure))?);
        }
        Ok(object.size)
    }

    fn position(&self) -> Result<Vec<u8>> {
        let inside = self.current.as_ref().map(|it| (&*self.parts[it.index].0, it.prefix.clone()));
        Ok(Position { finished: self.finished, inside }.encode())
    }

    /// What follows the position may have changed: that is how a bad record gets corrected.
    fn seek(&mut self, position: &[u8]) -> Result<()> {
        let Position { finished, inside } = Position::decode(position)?;
        self.finished = finished;
        let Some((name, mut prefix)) = inside else { return Ok(()) };
        let changed = |how| Error::source_changed(format!("{}{name} {how}", self.folder));
        let index =
            self.find(name).ok_or_else(|| changed("was partly read, and is now missing"))?;
        let object = &self.parts[index].1;
        let is_same = download::starts_with(&self.store, object, &prefix);
        if !is_same.map_err(|failure| self.unreadable(name, failure))? {
            let len = prefix.len;
            return Err(changed(&format!(
                "has changed: its first {len} bytes are not those already read"
            )));
        }
        prefix.version = object.version();
        let download = Download::start(&self.store, object, prefix.len..object.size);
        self.current = Some(Part { index, prefix, download });
        self.pass(index);
        // It may have been settled as an earlier run's, but this run must finish it first.
        self.archive.iter_mut().for_each(|archive| archive.forget(name));
        Ok(())
    }

    fn commit(&mut self, position: &[u8], applied: bool) -> Result<()> {
        let Some(archive) = self.archive.as_mut().filter(|_| applied) else { return Ok(()) };
        archive.move_up_to(Position::decode(position)?.finished)
    }

    fn settle(&mut self, name: &str, fingerprint: &str) -> Result<Settled> {
        let Some(index) = self.find(name) else { return Ok(Settled::Absent) };
        let Some((whole, None)) = Prefix::parse(fingerprint) else { return Ok(Settled::Different) };
        let object = &self.parts[index].1;
        let is_same = download::is_exactly(&self.store, object, &whole);
        if !is_same.map_err(|failure| self.unreadable(name, failure))? {
            return Ok(Settled::Different);
        }
        self.archive.iter_mut().for_each(|archive| archive.expect(0, name, object, &whole));
        self.pass(index);
        Ok(Settled::Same)
    }

    fn list(&mut self, index: usize) -> Result<Option<Listed>> {
        Ok(self.parts.get(index).map(|(name, object)| Listed {
            name: name.clone(),
            path: format!("{}{name}", self.folder),
            place: format!("{}{name}", self.folder),
            stamp: object.stamp(),
            length: object.size,
            modified: object.modified_or_now(),
            // A store shows an object only once it is whole.
            arriving: false,
        }))
    }

    fn leave(&mut self, name: Option<&str>) -> Result<()> {
        match name {
            Some(name) => self.archive.iter_mut().for_each(|archive| archive.forget(name)),
            None => (self.waiting, self.started, self.current, self.ahead) = Default::default(),
        }
        Ok(())
    }

    fn take(&mut self, name: &str) -> Result<()> {
        let gone = || self.unreadable(name, Failure::changed());
        let index = self.find(name).ok_or_else(gone)?;
        self.ahead += if self.waiting.insert(index) { self.parts[index].1.size } else { 0 };
        Ok(())
    }
}

impl Objects {
    fn of(store: Store, folder: String, parts: Vec<(String, Arc<Object>)>) -> Self {
        Self {
            store,
            folder,
            waiting: (0..parts.len()).collect(),
            ahead: parts.iter().map(|(_, object)| object.size).sum(),
            parts,
            started: BTreeMap::new(),
            current: None,
            finished: 0,
            behind: 0,
            block: Bytes::new(),
            archive: None,
        }
    }

    fn find(&self, name: &str) -> Option<usize> {
        self.parts.binary_search_by(|(known, _)| known.as_str().cmp(name)).ok()
    }

    /// Takes a part off those that are waiting.
    fn pass(&mut self, index: usize) -> Option<Download> {
        self.ahead -= if self.waiting.remove(&index) { self.parts[index].1.size } else { 0 };
        self.started.remove(&index)
    }

    fn next_part(&mut self) -> Block<'_> {
        for &index in self.waiting.iter().take(STARTED_EARLY) {
            let object = &self.parts[index].1;
            let start = || Download::start(&self.store, object, 0..object.size);
            self.started.entry(index).or_insert_with(start);
        }
        let Some(&index) = self.waiting.first() else { return Block::End };
        let download = self.pass(index).expect("the first that waits has been started");
        let (name, object) = &self.parts[index];
        let prefix = Prefix { version: object.version(), ..Prefix::default() };
        self.current = Some(Part { index, prefix, download });
        Block::PartBegins(name)
    }

    /// For a failure in the current part.
    fn interrupted(&self, failure: Failure) -> Error {
        let part = self.current.as_ref().expect("a part is being read");
        let name = &self.parts[part.index].0;
        match failure.kind {
            Kind::Changed | Kind::Missing if part.prefix.len > 0 => Error::source_changed(format!(
                "{}{name} has changed: it was replaced or removed while it was read",
                self.folder
            )),
            _ => self.unreadable(name, failure),
        }
    }

    fn unreadable(&self, name: &str, failure: Failure) -> Error {
        let url = format!("{}{name}", self.folder);
        match failure.kind {
            // The next try lists the objects again, and judges this one as it is then.
            Kind::Changed | Kind::Missing => {
                Error::transient(format!("{url} was replaced or removed before it was read"))
            }
            _ => failure.in_doing(format_args!("read {url}")),
        }
    }
}

#[cfg(test)]
mod tests;
