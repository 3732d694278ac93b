//! Keeping other connections out.

use crate::TableName;
use longshore_model::fault::Result;
use longshore_model::name::JobName;

pub trait Locks {
    /// Takes the job for as long as this connection lives. False if a live process has it.
    fn hold(&mut self, job: &JobName) -> Result<bool>;

    /// Keeps every other run's setup waiting until this transaction ends.
    fn exclude_other_setups(&mut self) -> Result<()>;

    /// Keeps a target's definition as it is until the transaction ends. With `alone`, it keeps other
    /// writers out too. Returns a text that changes whenever the definition may have, if there is one.
    fn pin(&mut self, table: &TableName, alone: bool) -> Result<Option<String>>;
}
