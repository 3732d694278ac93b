//! A target is known by its object id, and guarded by a trigger.

use super::catalog;
use super::connection::Mssql;
use super::dialect::string;
use super::marks::PROPERTY;
use crate::{Datum, Guards, Session, TableName, guard_message};
use longshore_model::fault::Result;
use longshore_model::state::RunId;
use longshore_model::text::digest;

impl Guards for Mssql {
    fn attach(&mut self, table: &TableName, run: &RunId, guard: Option<&str>) -> Result<()> {
        if guard.is_none() {
            return Ok(());
        }
        self.script(&format!(
            "CREATE TRIGGER {} ON {} AFTER INSERT, UPDATE, DELETE AS BEGIN
                IF coalesce(CAST(SESSION_CONTEXT({PROPERTY}) AS nvarchar(4000)), N'') <> {}
                    THROW 50000, N{}, 1;
            END",
            guard_trigger(table, run),
            table.sql(),
            string(run.stem()),
            guard_message(table, run).replace('%', "%%"),
        ))
    }

    fn detach(&mut self, table: &TableName, run: &RunId) -> Result<()> {
        let trigger = guard_trigger(table, run);
        self.script(&format!(
            "IF OBJECT_ID({}) IS NOT NULL DROP TRIGGER {trigger}",
            string(&trigger)
        ))
    }

    fn pass_guard(&mut self, _table: &TableName, run: &RunId, passing: bool) -> Result<()> {
        if passing {
            self.script(&format!(
                "EXEC sp_set_session_context {PROPERTY}, {}",
                string(run.stem())
            ))?;
        }
        Ok(())
    }

    fn identity(&mut self, table: &TableName, _run: &RunId) -> Result<Option<String>> {
        let sql = "SELECT coalesce(OBJECT_ID($1, 'U'), OBJECT_ID($1, 'V'))";
        Ok(self.value(sql, &[Datum::Text(table.sql())])?.shown())
    }
}

fn guard_trigger(table: &TableName, run: &RunId) -> String {
    let name = format!("{}{}", catalog::GUARD, digest(&format!("{run}{table}")));
    TableName { schema: table.schema.clone(), name }.sql()
}
