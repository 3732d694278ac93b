//! What each loader has done of a job's run.

use super::run_row::RunRow;
use super::runs::Ledgers;
use super::sharing::{Loader, Sharing};
use crate::Database;
use longshore_model::fault::Result;
use longshore_model::state::{LoaderShare, LoaderState};

/// Each loader that has leased a lane of the run, of an earlier step's, or of a load that commits with it.
pub fn of(db: &mut dyn Database, run: &RunRow) -> Result<Vec<LoaderShare>> {
    let has_steps = run.detail.step.is_some() || run.detail.group.is_some();
    let related = if has_steps { Ledgers::find(db)?.related(db, run)? } else { Vec::new() };
    let mut all = Sharing::default();
    for loader in
        related.iter().chain([run]).flat_map(|it| &it.detail.sharing).flat_map(|it| &it.loaders)
    {
        let entry = all.entry(loader);
        (entry.read, entry.lanes) = (entry.read + loader.read, entry.lanes + loader.lanes);
    }
    if all.loaders.is_empty() {
        return Ok(Vec::new());
    }
    let tokens: Vec<_> = all.loaders.iter().map(|it| it.token.clone()).collect();
    let shares =
        all.loaders.into_iter().zip(db.names_taken(&tokens)?).map(|(loader, is_connected)| {
            let state = match is_connected && run.is_unsettled() {
                true if loader.holder == run.holder => LoaderState::Leading,
                true => LoaderState::Joined,
                false => LoaderState::Left,
            };
            let Loader { host, pid, read, lanes, .. } = loader;
            LoaderShare { host, pid, state, read, lanes }
        });
    Ok(shares.collect())
}
