//! A table's mark is a comment in its definition.

use super::connection::Sqlite;
use crate::{Marks, Presence, Session, TableName};
use longshore_model::fault::Result;
use longshore_model::name::quote;

impl Marks for Sqlite {
    fn create(&mut self, table: &TableName, columns: &str, mark: &str) -> Result<()> {
        // SQLite keeps a table's definition as it was written, comments and all.
        self.script(&format!("CREATE TABLE {} ({columns} /*{mark}*/)", table.sql()))
    }

    /// There are no roles to close it to.
    fn adopt(&mut self, _table: &TableName, _mark: &str) -> Result<()> {
        Ok(())
    }

    fn presence(&mut self, table: &TableName) -> Result<Presence> {
        let sql =
            "SELECT sql FROM sqlite_schema WHERE type <> 'trigger' AND name = $1 COLLATE NOCASE";
        let rows = self.query(sql, &[table.name.as_str().into()])?;
        Ok(rows.first().map_or(Presence::Absent, |row| {
            let sql = row[0].text().unwrap_or_default();
            // A successor ends as its target does, so its mark follows its name.
            let head = format!("CREATE TABLE {} /*", quote(&table.name));
            let first = || Some(sql.strip_prefix(&head)?.split_once("*/")?.0);
            let last = || Some(sql.strip_suffix("*/)")?.rsplit_once("/*")?.1);
            Presence::of(first().or_else(last))
        }))
    }

    fn drop_table(&mut self, table: &TableName) -> Result<()> {
        self.script(&format!("DROP TABLE {}", table.sql()))
    }
}
