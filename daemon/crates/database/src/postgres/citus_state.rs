//! Finding Citus, and what a connection to it remembers.

use crate::TableName;
use std::time::Instant;

/// An expression that is 1 if the database has the extension.
pub const IS_INSTALLED: &str =
    "(SELECT count(*) FROM pg_catalog.pg_extension WHERE extname = 'citus')";

/// What a connection to a coordinator remembers.
#[derive(Default)]
pub struct Citus {
    pub predecessor: Predecessor,
    /// The schema of the work tables, where scratch tables with shards are made.
    pub home: String,
    /// Those that the open transaction may have made.
    pub scratch: Vec<TableName>,
    /// Since when it has been asked whether it is in somebody's way, without asking the workers.
    pub has_asked: Option<Instant>,
}

/// What is left to do about the commits of whoever had the job before this connection.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Predecessor {
    #[default]
    Awaited,
    /// The connection that held the job has ended.
    Gone,
    /// That one's commits are complete. Its other connections end only when the run's row is claimed.
    Followed,
}
