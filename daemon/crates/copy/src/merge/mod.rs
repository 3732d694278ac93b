//! Applying the staged rows to the tables that were there before, all in one transaction.

mod loosen;
mod order;
mod references;
mod staged;
mod tables;

pub use loosen::check_foreign_keys;
pub(crate) use references::Reference;
pub use staged::Staged;
pub use tables::{Merge, Merged};
