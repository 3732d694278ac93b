//! Applying the staged rows to the tables that were there before, all in one transaction.

mod loosen;
mod order;
mod references;
mod staged;
mod tables;
mod watch;

pub use loosen::check_foreign_keys;
pub(crate) use references::Reference;
pub use references::parents;
pub use staged::Staged;
pub use tables::{Merge, Merged, TRADES};
