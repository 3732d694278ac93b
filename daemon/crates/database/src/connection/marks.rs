//! Making, recognising and dropping the tables that carry Longshore's mark.

use super::Session;
use crate::{Presence, TableName};
use longshore_model::fault::Result;
use longshore_model::name::{SqlName, quote};

pub trait Marks: Session {
    /// Creates a table that is this role's alone, and carries `mark` for as long as it exists. Without
    /// transactional DDL, one statement must make both, since a table with no mark is never touched.
    fn create(&mut self, table: &TableName, columns: &str, mark: &str) -> Result<()>;

    /// Runs the statement with which `--create` makes a target, unless that exists. The table is to last
    /// only if the transaction commits. Where a crash can leave it behind, it is [marked](crate::UNCLAIMED).
    fn create_target(&mut self, _name: &SqlName, sql: &str) -> Result<()> {
        self.script(sql)
    }

    /// Gives a target another column, which is to last only if the transaction commits.
    fn add_column(&mut self, table: &TableName, name: &str, declared: &str) -> Result<()> {
        self.script(&format!("ALTER TABLE {} ADD {} {declared} NULL", table.sql(), quote(name)))
    }

    /// Makes a table of the first release what [`Self::create`] makes today.
    fn adopt(&mut self, table: &TableName, mark: &str) -> Result<()>;

    fn presence(&mut self, table: &TableName) -> Result<Presence>;

    /// Fails as busy rather than wait long for the table's readers.
    fn drop_table(&mut self, table: &TableName) -> Result<()>;
}
