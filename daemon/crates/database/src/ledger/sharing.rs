//! What the row of a run holds of the loaders that share it.

use longshore_model::state::Counts;
use serde::{Deserialize, Serialize};

/// Stored as JSON. A later release may add keys, with defaults.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Sharing {
    /// The attempt that dealt the lanes. `None` once they are joined.
    pub(super) deal: Option<u64>,
    pub total: Total,
    pub loaders: Vec<Loader>,
}

/// The sum of the lanes' checkpoints, so that no commit has to read them all.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Total {
    pub number: u64,
    pub counts: Counts,
    pub accepted: u64,
}

/// A process that takes another's berth on the same host goes on with its counts.
#[derive(Clone, Serialize, Deserialize)]
pub struct Loader {
    pub host: String,
    pub berth: usize,
    pub pid: u32,
    /// What the run's row says while this one leads.
    pub holder: String,
    /// A [name](crate::Leases) that is taken for as long as it is connected.
    pub token: String,
    pub read: u64,
    pub lanes: u64,
}

impl Total {
    /// What it comes to once one lane has gone from `was` to `is`.
    #[must_use]
    pub fn moved(self, was: Self, is: Self) -> Self {
        Self {
            number: (self.number + is.number).saturating_sub(was.number),
            counts: (self.counts + is.counts).less(was.counts),
            accepted: (self.accepted + is.accepted).saturating_sub(was.accepted),
        }
    }
}

impl Sharing {
    /// The loader's own entry, which is made if it has none.
    pub fn entry(&mut self, loader: &Loader) -> &mut Loader {
        let is_same = |it: &Loader| (&it.host, it.berth) == (&loader.host, loader.berth);
        let by_holder = self.loaders.iter().position(|it| it.holder == loader.holder);
        let place = by_holder.or_else(|| self.loaders.iter().position(is_same));
        let place = place.unwrap_or_else(|| {
            self.loaders.push(Loader { read: 0, lanes: 0, ..loader.clone() });
            self.loaders.len() - 1
        });
        let entry = &mut self.loaders[place];
        *entry = Loader { read: entry.read, lanes: entry.lanes, ..loader.clone() };
        entry
    }
}
