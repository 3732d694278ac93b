//! Who may read Longshore's tables: nobody who could not read as much through the target.

use crate::TableName;
use longshore_model::fault::Result;

/// What a row of a permanent table is about.
#[derive(Clone, Copy)]
pub enum Subject {
    Target,
    Delivery,
    Run,
}

/// The defaults are for a database where whoever can read a new table can read its target too.
pub trait Audience {
    /// The statements that switch to each other role that this one may act as.
    fn role_switches(&mut self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// This role's name, if the table is there and belongs to another.
    fn stranger_to(&mut self, _table: &TableName) -> Result<Option<String>> {
        Ok(None)
    }

    /// Who is looking, if a policy shows them only some of the table's rows.
    fn partial_viewer(&mut self, _table: &TableName) -> Result<Option<String>> {
        Ok(None)
    }

    /// A publication that would take in any table that is created in the schema.
    fn publication_of(&mut self, _schema: &str) -> Result<Option<String>> {
        Ok(None)
    }

    /// Lets the other roles that load in its schema use a permanent table's rows about their own
    /// targets. Nothing is needed where the right to create tables brings that along.
    fn share(&mut self, _table: &TableName, _subject: Subject) -> Result<()> {
        Ok(())
    }
}
