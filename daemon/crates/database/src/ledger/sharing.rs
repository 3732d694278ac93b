//! What the row of a run holds of the loaders that share it.

use super::checkpoints::Progress;
use super::run_row::RunRow;
use crate::Database;
use longshore_model::fault::Result;
use longshore_model::state::{Counts, LoaderShare, LoaderState};
use serde::{Deserialize, Serialize};

/// Stored as JSON. A later release may add keys, with defaults.
#[derive(Clone, Serialize, Deserialize)]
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
    pub fn of(progress: &Progress) -> Self {
        Self { number: progress.number, counts: progress.counts, accepted: progress.accepted }
    }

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
            self.loaders.push(loader.clone());
            self.loaders.len() - 1
        });
        let entry = &mut self.loaders[place];
        *entry = Loader { read: entry.read, lanes: entry.lanes, ..loader.clone() };
        entry
    }
}

impl RunRow {
    /// Each loader that has leased one of its lanes.
    pub fn shares(&self, db: &mut dyn Database) -> Result<Vec<LoaderShare>> {
        let loaders = self.detail.sharing.as_ref().map_or(&[][..], |it| &it.loaders);
        if loaders.is_empty() {
            return Ok(Vec::new());
        }
        let tokens: Vec<_> = loaders.iter().map(|it| it.token.clone()).collect();
        let shares = loaders.iter().zip(db.names_taken(&tokens)?).map(|(loader, is_connected)| {
            let state = match is_connected && self.is_open() {
                true if loader.holder == self.holder => LoaderState::Leading,
                true => LoaderState::Joined,
                false => LoaderState::Left,
            };
            let Loader { host, pid, read, lanes, .. } = loader.clone();
            LoaderShare { host, pid, state, read, lanes }
        });
        Ok(shares.collect())
    }
}
