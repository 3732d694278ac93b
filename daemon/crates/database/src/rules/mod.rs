//! A job's rules once they are bound to tables: their SQL, and what comes of running it. Nothing here
//! uses a connection, so both the databases and [`crate::apply`] can build on it.

mod blame;
mod layout;
mod outcome;
mod passes;
mod periods;
mod placement;
mod rollbacks;
mod routine;
mod selection;
mod shard_sql;
mod sql;
mod work_table;

pub use layout::*;
pub use outcome::*;
pub(crate) use periods::NO_SUCCESSOR;
pub use placement::*;
pub use rollbacks::{Pass, Rollbacks};
pub use routine::*;
pub use selection::Selection;
pub use sql::*;
pub use work_table::*;
