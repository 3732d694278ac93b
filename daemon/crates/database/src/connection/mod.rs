//! What a connection to any database can do, as one small trait for each concern.

mod applying;
mod audience;
mod bulk_path;
mod catalog;
mod guards;
mod job_sql;
mod leases;
mod locks;
mod marks;
mod neighbours;
mod opening;
mod session;
mod session_state;
mod successors;

pub use applying::Applying;
pub use audience::{Audience, Subject};
pub use bulk_path::BulkPath;
pub use catalog::Catalog;
pub use guards::Guards;
pub use job_sql::JobSql;
pub use leases::Leases;
pub use locks::Locks;
pub use marks::Marks;
pub use neighbours::Neighbours;
pub use opening::IfMissing;
pub(crate) use opening::Opening;
pub use session::Session;
pub use session_state::{SessionState, StoredRoutine, TemporaryObject};
pub use successors::{Blueprint, Successors};

use crate::{Savepoint, TableName};
use longshore_model::fault::{Cause, Result};

/// The causes of the faults that end a statement, and may leave its transaction usable.
const LOCAL: [Cause; 4] = [Cause::Row, Cause::Database, Cause::Permission, Cause::Busy];

/// One connection. Dropping it rolls back an open transaction and frees what [`Locks::hold`] took.
pub trait Database:
    Session
    + JobSql
    + SessionState
    + Locks
    + Leases
    + Catalog
    + Marks
    + Guards
    + Audience
    + BulkPath
    + Applying
    + Successors
    + Neighbours
    + Send
{
}

impl<T> Database for T where
    T: Session
        + JobSql
        + SessionState
        + Locks
        + Leases
        + Catalog
        + Marks
        + Guards
        + Audience
        + BulkPath
        + Applying
        + Successors
        + Neighbours
        + Send
{
}

impl dyn Database + '_ {
    /// Runs `action` under a savepoint, and takes it back if it fails. A fault that leaves the
    /// transaction usable is the inner error; any other is the outer one.
    pub fn tentatively<T>(
        &mut self,
        action: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Result<T>> {
        let Savepoint { set, keep, undo } = self.dialect().savepoint();
        self.script_soon(set)?;
        let result = action(self);
        match &result {
            Ok(_) => keep.map_or(Ok(()), |keep| self.script_soon(keep))?,
            Err(fault) => {
                if !LOCAL.contains(&fault.cause) || self.script(undo).is_err() {
                    return Err(fault.clone());
                }
            }
        }
        Ok(result)
    }

    /// Drops a table, with the two kinds of error that [`Self::tentatively`] has. A DROP that commits
    /// by itself would take a savepoint with it.
    pub(crate) fn try_drop(&mut self, table: &TableName) -> Result<Result<()>> {
        if self.dialect().capabilities().transactional_ddl {
            return self.tentatively(|db| db.drop_table(table));
        }
        match self.drop_table(table) {
            Err(fault) if !LOCAL.contains(&fault.cause) => Err(fault),
            dropped => Ok(dropped),
        }
    }

    /// A job's SQL may have switched roles, and what it stored is then that role's. For a command that
    /// has no such SQL, this switches to the first role that `sees` what it is looking for, if it must.
    pub fn act_as(&mut self, sees: impl Fn(&mut dyn Database) -> Result<bool>) -> Result<()> {
        if sees(self)? {
            return Ok(());
        }
        let switches = self.role_switches()?;
        for switch in &switches {
            if self.script(switch).is_ok() && sees(self).unwrap_or(false) {
                return Ok(());
            }
        }
        if switches.is_empty() { Ok(()) } else { self.reset_session() }
    }
}
