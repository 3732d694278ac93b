//! Noticing what other programs do to a target while a run is open, and refusing their writes.

use super::Session;
use crate::TableName;
use longshore_model::fault::Result;
use longshore_model::state::RunId;

pub trait Guards: Session {
    /// Ties a target to a run, so that [`Self::identity`] can tell it from one made again. With
    /// `guard`, other programs' writes are refused until [`Self::detach`]. It names the schema for
    /// anything that the guard needs beside the table.
    fn attach(&mut self, table: &TableName, run: &RunId, guard: Option<&str>) -> Result<()>;

    /// Does nothing where the table is not attached.
    fn detach(&mut self, table: &TableName, run: &RunId) -> Result<()>;

    /// Lets this transaction through a guard, or closes the way again before it commits.
    fn pass_guard(&mut self, table: &TableName, run: &RunId, passing: bool) -> Result<()>;

    /// A text that stays the same until an attached table is dropped. `None` once it is gone.
    fn identity(&mut self, table: &TableName, run: &RunId) -> Result<Option<String>>;

    /// What [`Self::keeps`] needs to know of a table's rows as of this transaction. `None` if it is empty.
    fn footprint(&mut self, table: &TableName, _earlier: &str) -> Result<Option<String>> {
        Ok((!self.is_empty(table)?).then(String::new))
    }

    /// False if the table has been emptied since it had that footprint.
    fn keeps(&mut self, table: &TableName, _footprint: &str) -> Result<bool> {
        Ok(self.footprint(table, "")?.is_some())
    }
}
