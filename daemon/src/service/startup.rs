//! Rebuilding the queue from the claims and the journals.

use super::admission::Arrival;
use super::lock::locked;
use super::log::{Level, log};
use super::origin::Origin;
use super::shared::Service;
use super::spool::{self, CLAIMED, Claimed, own_spool};
use longshore_model::fault::Result;
use longshore_model::state::{Standing, Stop};
use std::collections::HashSet;
use std::path::Path;

impl Service {
    /// Queues what was interrupted or queued, and then the claims that no journal has yet.
    pub fn recover<'s>(&self, spools: impl Iterator<Item = &'s Path>) -> Result<()> {
        let mut unfinished = Vec::new();
        for (job, state) in self.state.each(|job| self.state.state(job))? {
            match state {
                Err(fault) => log(Level::Error, format!("{job}: {fault}; {}", fault.advice())),
                Ok(state) => match &state.standing {
                    Standing::Queued(_) | Standing::Active | Standing::Interrupted(_) => {
                        unfinished.push((job, state))
                    }
                    Standing::Paused(stop) if stop.error == Stop::REQUESTED => {
                        self.queue().hold(&job, spool::id_at(state.updated))
                    }
                    _ => {}
                },
            }
        }
        unfinished.sort_by_key(|(_, state)| state.updated);
        for (job, state) in unfinished {
            let origin = Origin::of(&state);
            let ours = match &origin {
                Origin::Claim(claim) => claim.is_pending(),
                Origin::File(_) => !self.state.is_held(&job).unwrap_or(true),
            };
            if ours {
                _ = self.admit(origin, Arrival::Recovered(&job));
            }
        }
        self.adopt(spools);
        Ok(())
    }

    /// Queues the claims that are not in the queue.
    pub fn adopt<'s>(&self, spools: impl Iterator<Item = &'s Path>) {
        let (_claiming, own) = (locked(&self.claiming), own_spool(&self.state));
        let queued: HashSet<_> =
            self.queue().tickets().iter().map(|ticket| ticket.id.clone()).collect();
        for spool in spools.map(Path::to_owned).chain([own]) {
            let orphans = Claimed::list(&spool).and_then(|mut claims| {
                claims.retain(|claim| !queued.contains(&claim.id));
                // The process that made them may have died before it synced.
                if !claims.is_empty() {
                    spool::subfolder(&spool, CLAIMED)?.sync()?;
                    std::fs::File::open(&spool)?.sync_all()?;
                }
                Ok(claims)
            });
            match orphans {
                Ok(claims) => claims
                    .into_iter()
                    .for_each(|claim| _ = self.admit(Origin::Claim(claim), Arrival::Claimed)),
                Err(error) => self
                    .complaints
                    .make(format!("cannot read {}: {error}", spool.join(CLAIMED).display())),
            }
        }
    }
}
