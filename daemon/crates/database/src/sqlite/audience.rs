//! SQLite has no roles: whoever can read the file can read every table.

use super::connection::Sqlite;
use crate::{Audience, Subject, TableName};
use longshore_model::fault::Result;

impl Audience for Sqlite {
    fn role_switches(&mut self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn stranger_to(&mut self, _table: &TableName) -> Result<Option<String>> {
        Ok(None)
    }

    fn partial_viewer(&mut self, _table: &TableName) -> Result<Option<String>> {
        Ok(None)
    }

    fn publication_of(&mut self, _schema: &str) -> Result<Option<String>> {
        Ok(None)
    }

    fn share(&mut self, _table: &TableName, _subject: Subject) -> Result<()> {
        Ok(())
    }
}
