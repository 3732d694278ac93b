//! An append-only, checksummed log of serde values.
//!
//! A [`Stream`] is a directory of segments. One process at a time opens it as a [`Journal`] and
//! appends events; any number may read it meanwhile. Its state is the [`Fold`] of its events.
//!
//! Recovery rests on three invariants:
//!
//! - A segment gets its name only once its header and snapshot are on disk, so damage to those is
//!   never a torn write.
//! - A frame is synced before the next is begun, so only the last frame of the newest segment can
//!   be torn.
//! - A file is only ever extended or replaced whole, so readers need no lock.
//!
//! ```
//! use longshore_journal::{Fold, Stream};
//!
//! #[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
//! struct Total(u64);
//!
//! impl Fold for Total {
//!     type Event = u64;
//!
//!     fn fold(&mut self, amount: &u64) {
//!         self.0 += amount;
//!     }
//! }
//!
//! let dir = tempfile::tempdir()?;
//! let stream = Stream::at(dir.path().join("total"));
//! let mut journal = stream.open::<Total>()?;
//! journal.append(&2)?;
//! journal.append(&3)?;
//! assert_eq!(stream.state::<Total>()?.0, 5);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod directory;
mod error;
mod frame;
mod fs;
mod journal;
mod segment;
mod stream;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use error::Error;
pub use frame::MAX_PAYLOAD;
pub use fs::{Disk, DiskLock, Fs};
pub use journal::Journal;
pub use stream::{Stream, Verified};

/// A state that is made from events and nothing else.
///
/// States and events are stored with postcard, which has no schema: once released, their types are
/// frozen, except that an enum may gain variants at its end. [`Stream::verify`] compares states by
/// their encoding, so equal states must encode alike: use `BTreeMap`, not `HashMap`.
pub trait Fold: Default + Clone + Serialize + DeserializeOwned {
    type Event: Serialize + DeserializeOwned;

    /// Runs again at every replay, so it must not consult a clock or anything else outside.
    fn fold(&mut self, event: &Self::Event);
}
