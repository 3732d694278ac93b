//! Staging rows, and having the server judge the values that the client cannot.

use super::bulk;
use super::connection::Mssql;
use super::types::{self, Fit};
use crate::{BulkPath, Extent, Rows, Session, TableName, Type};
use longshore_model::fault::Result;
use longshore_model::text::abridged;

impl BulkPath for Mssql {
    fn copy(
        &mut self,
        table: &TableName,
        columns: &[String],
        rows: &Rows,
        extent: Extent,
    ) -> Result<()> {
        self.wire.call(async |client| bulk::copy(client, table, columns, rows, extent).await)
    }

    /// Its primary key is the record's number.
    fn seal(&mut self, _work: &TableName) -> Result<()> {
        Ok(())
    }

    fn check_values(&mut self, ty: &Type, values: &[&str]) -> Result<Vec<(usize, String)>> {
        let Some(declared) = &ty.checked_as else { return Ok(Vec::new()) };
        let sql = format!(
            "SELECT CAST([key] AS int) FROM OPENJSON($1) WHERE {}",
            Fit::of(ty).misfit("value")
        );
        let sent = |value| if *Fit::of(ty) == Fit::Xml { types::undeclared(value) } else { value };
        let sent: Vec<_> = values.iter().copied().map(sent).collect();
        let rows = self.query(&sql, &[serde_json::json!(sent).into()])?;
        let refusal = |place: usize| {
            let value = abridged(values[place], 60);
            (place, format!("{value:?} does not fit {declared}; correct it, or change the column"))
        };
        Ok(rows.iter().map(|row| refusal(row[0].number() as usize)).collect())
    }
}
