//! Looking at what a job's own SQL has left in the session.
//!
//! The methods have defaults for a database in which there is nothing of their kind to see.

use crate::Datum;
use longshore_model::fault::Result;
use serde::{Deserialize, Serialize};

/// Something with a name that ends with its connection.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct TemporaryObject {
    /// As a message says it: "temporary table".
    pub kind: String,
    pub name: String,
    /// It has an effect on SQL that does not name it, as a trigger has.
    pub acts_unnamed: bool,
}

impl TemporaryObject {
    /// `row` has the fields in their order.
    pub(crate) fn from_row(row: &[Datum]) -> Self {
        Self { kind: row[0].string(), name: row[1].string(), acts_unnamed: row[2].number() != 0 }
    }
}

/// A function or a procedure that the database's users have defined.
pub struct StoredRoutine {
    pub name: String,
    pub body: String,
    /// A trigger, a default, a view or the like calls it.
    pub is_attached: bool,
}

pub trait SessionState {
    /// The settings that are not as the statements of `replay` would make them on a new connection.
    /// Each comes with the value that it would have there, if that can be found out. `sql` is searched
    /// for the names of settings that the database cannot list. A transaction must be open.
    fn settings_beyond(
        &mut self,
        _replay: &[&str],
        _sql: &str,
    ) -> Result<Vec<(String, Option<String>)>> {
        Ok(Vec::new())
    }

    /// Empty if it is not set.
    fn setting(&mut self, _name: &str) -> Result<String> {
        Ok(String::new())
    }

    /// Gives one of [`Self::settings_beyond`] a value for the rest of the session. `None` is the one
    /// that the connection began with.
    fn set_setting(&mut self, _name: &str, _value: Option<&str>) -> Result<()> {
        Ok(())
    }

    /// Longshore's own are left out.
    fn temporary_objects(&mut self) -> Result<Vec<TemporaryObject>> {
        Ok(Vec::new())
    }

    /// Those that could use a temporary object of their caller's.
    fn stored_routines(&mut self) -> Result<Vec<StoredRoutine>> {
        Ok(Vec::new())
    }
}
