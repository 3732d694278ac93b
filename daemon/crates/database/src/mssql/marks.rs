//! A table's mark is an extended property.

use super::audience;
use super::connection::Mssql;
use super::dialect::string;
use crate::{CLOSED, Datum, Marks, Presence, Session, TableName};
use longshore_model::fault::Result;

/// The name of the extended property that holds a table's mark, and of the key to a guard.
pub const PROPERTY: &str = "N'longshore'";

impl Marks for Mssql {
    fn create(&mut self, table: &TableName, columns: &str, mark: &str) -> Result<()> {
        // In one batch, a CREATE that failed would not keep the mark off a table that was there.
        self.script(&format!("CREATE TABLE {} ({columns})", table.sql()))?;
        // The permanent tables are shared. One that stays open is not marked as closed, so a later run
        // tries again.
        let mark = match mark.strip_suffix(CLOSED) {
            Some(open) if !audience::close(self, table)? => open,
            _ => mark,
        };
        self.script(&marking("add", table, mark))
    }

    fn adopt(&mut self, table: &TableName, mark: &str) -> Result<()> {
        if mark.ends_with(CLOSED) && audience::close(self, table)? {
            self.script(&marking("update", table, mark))?;
        }
        Ok(())
    }

    fn presence(&mut self, table: &TableName) -> Result<Presence> {
        let sql = format!(
            "DECLARE @id int = OBJECT_ID($1); IF @id IS NOT NULL SELECT (SELECT CAST(value AS \
             nvarchar(4000)) FROM sys.extended_properties WHERE class = 1 AND major_id = @id \
             AND minor_id = 0 AND name = {PROPERTY})"
        );
        let rows = self.query(&sql, &[Datum::Text(table.sql())])?;
        Ok(rows.first().map_or(Presence::Absent, |row| Presence::of(row[0].text())))
    }

    fn drop_table(&mut self, table: &TableName) -> Result<()> {
        self.script(&format!(
            "SET LOCK_TIMEOUT 5000; DROP TABLE {}; SET LOCK_TIMEOUT -1",
            table.sql()
        ))
    }
}

fn marking(verb: &str, table: &TableName, mark: &str) -> String {
    let [mark, schema, name] = [mark, &table.schema, &table.name].map(string);
    format!(
        "EXEC sp_{verb}extendedproperty {PROPERTY}, {mark}, 'SCHEMA', {schema}, 'TABLE', {name}"
    )
}
