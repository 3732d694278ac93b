//! Moving objects away once their records are applied.
//!
//! A store has no rename, so a move is a copy and a removal. The database's record of an object is
//! what keeps it from being loaded twice, so a crash between the two costs nothing: the next attempt
//! finds the copy, and removes the original.

use crate::cloud::Cloud;
use crate::download::is_exactly;
use crate::failure::{Kind, Outcome};
use crate::location::{Location, Provider};
use crate::object::Object;
use crate::position::Prefix;
use crate::runtime::wait;
use crate::store::Store;
use longshore_plugin_api::{Error, Result};
use std::collections::BTreeMap;
use std::sync::Arc;

/// The most that S3 copies in one request.
const LARGEST_IN_S3: u64 = 5 << 30;
const AT_ONCE: usize = 8;

pub struct Archive {
    cloud: Arc<Cloud>,
    /// What its keys start with.
    folder: String,
    due: BTreeMap<String, Due>,
}

struct Due {
    /// How many parts a position must be past.
    after: u64,
    object: Arc<Object>,
    content: Prefix,
}

impl Archive {
    /// What the keys in the folder at `url` start with.
    pub fn folder(url: &str, source: &Location) -> Result<String> {
        let mistake = |why: &str| Error::invalid_options(format!("`archive_dir`: {why}"));
        let Location::InBucket(bucket, _) = source else {
            return Err(mistake("what is read from https:// cannot be moved"));
        };
        match Location::parse(url) {
            Ok(Location::InBucket(other, key)) if other == *bucket => {
                Ok(if key.is_empty() || key.ends_with('/') { key } else { key + "/" })
            }
            _ => Err(mistake(&format!(
                "this is a folder in the same bucket, such as {bucket}loaded"
            ))),
        }
    }

    pub fn new(
        cloud: &Arc<Cloud>,
        folder: String,
        parts: &[(String, Arc<Object>)],
    ) -> Result<Self> {
        let bucket = &cloud.bucket;
        let too_large = parts.iter().find(|(_, object)| object.size > LARGEST_IN_S3);
        if let Some((_, object)) = too_large.filter(|_| bucket.provider == Provider::Amazon) {
            return Err(Error::fatal(format!(
                "{bucket}{} is over 5 GiB, the most that can be moved to an archive_dir in S3; \
                 load it without one",
                object.key
            )));
        }
        Ok(Self { cloud: cloud.clone(), folder, due: BTreeMap::new() })
    }

    pub fn expect(&mut self, after: u64, name: &str, object: &Arc<Object>, content: &Prefix) {
        let due = Due { after, object: object.clone(), content: content.clone() };
        self.due.insert(name.to_owned(), due);
    }

    pub fn forget(&mut self, name: &str) {
        self.due.remove(name);
    }

    /// Moves the objects that lie before a position. One that has changed since stays.
    pub fn move_up_to(&mut self, finished: u64) -> Result<()> {
        let due: Vec<_> = self.due.extract_if(.., |_, due| due.after <= finished).collect();
        let carry_all = |share: &[(String, Due)]| {
            share.iter().try_for_each(|(name, due)| {
                self.carry(name, due).map_err(|failure| {
                    let (bucket, key, folder) = (&self.cloud.bucket, &due.object.key, &self.folder);
                    failure.in_doing(format_args!(
                        "move {bucket}{key}, which is loaded, to {bucket}{folder}"
                    ))
                })
            })
        };
        std::thread::scope(|scope| {
            let shares = due.chunks(due.len().div_ceil(AT_ONCE).max(1));
            let movers: Vec<_> = shares.map(|share| scope.spawn(|| carry_all(share))).collect();
            movers.into_iter().try_for_each(|mover| mover.join().expect("a move does not panic"))
        })
    }

    fn carry(&self, name: &str, Due { object, content, .. }: &Due) -> Outcome<()> {
        let (cloud, store) = (&self.cloud, Store::Cloud(self.cloud.clone()));
        let mut key = format!("{}{name}", self.folder);
        if let Some(there) = wait(cloud.look(&key))? {
            // A version means something only at its own key.
            let content = Prefix { version: None, ..content.clone() };
            if is_exactly(&store, &there.into(), &content)? {
                return wait(cloud.remove(object));
            }
            key += &format!(".{}", jiff::Timestamp::now().as_microsecond());
        }
        let is_as_loaded =
            || wait(cloud.look(&object.key)).map(|now| now.map(|now| now.is_same_as(object)));
        if is_as_loaded()? != Some(true) {
            return Ok(());
        }
        let copy = match wait(cloud.copy(&object.key, &key)) {
            Err(failure) if failure.kind == Kind::Missing => return Ok(()),
            copy => copy?,
        };
        // If it was replaced meanwhile, the copy may be of what was never loaded.
        wait(cloud.remove(if is_as_loaded()? == Some(false) { &copy } else { object }))
    }
}
