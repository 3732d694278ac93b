//! What a database is given to open a connection.

use crate::rules::Rollbacks;
use longshore_model::control::Control;

/// What to do when the database is a file that is not there.
#[derive(Clone, Copy, PartialEq)]
pub enum IfMissing {
    Fail,
    Create,
    /// Work on an empty database that ends with the connection.
    Pretend,
}

pub(crate) struct Opening<'a> {
    /// Tells this process's connections from all others.
    pub holder: &'a str,
    pub control: Control,
    pub rollbacks: Rollbacks,
    pub if_missing: IfMissing,
}
