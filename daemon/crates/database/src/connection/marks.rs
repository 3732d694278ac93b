//! Making, recognising and dropping the tables that carry Longshore's mark.

use crate::{Presence, TableName};
use longshore_model::fault::Result;

pub trait Marks {
    /// Creates a table that is this role's alone, and carries `mark` for as long as it exists. Without
    /// transactional DDL, one statement must make both, since a table with no mark is never touched.
    fn create(&mut self, table: &TableName, columns: &str, mark: &str) -> Result<()>;

    /// Makes a table of the first release what [`Self::create`] makes today.
    fn adopt(&mut self, table: &TableName, mark: &str) -> Result<()>;

    fn presence(&mut self, table: &TableName) -> Result<Presence>;

    /// Fails as busy rather than wait long for the table's readers.
    fn drop_table(&mut self, table: &TableName) -> Result<()>;
}
