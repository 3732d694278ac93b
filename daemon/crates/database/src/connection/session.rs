//! Statements and transactions.

use crate::{Datum, Dialect, TableName};
use longshore_model::fault::{Cause, Result};

pub trait Session {
    fn dialect(&self) -> &'static dyn Dialect;

    /// Begins a transaction that is going to write.
    fn begin(&mut self) -> Result<()>;

    /// Begins a transaction that will not be committed.
    fn begin_trial(&mut self) -> Result<()>;

    /// Succeeds only if all of the transaction's work is on disk.
    fn commit(&mut self) -> Result<()>;

    fn rollback(&mut self) -> Result<()>;

    /// Returns once the whole of each transaction that had committed before this call can be seen. That
    /// takes time where a commit reaches several nodes one after another. A transaction may be open, and
    /// may have written.
    fn await_commits(&mut self) -> Result<()> {
        Ok(())
    }

    /// Begins a transaction that ends only with the connection, which rolls it back. Those that follow
    /// are parts of it, and behave as if they were real.
    fn enclose(&mut self) -> Result<()>;

    /// Runs any number of statements that take no parameters.
    fn script(&mut self, sql: &str) -> Result<()>;

    /// Like [`Self::script`], for statements of an open transaction that can only fail if it is lost. They
    /// may travel with the next statement, which then has their fault.
    fn script_soon(&mut self, sql: &str) -> Result<()> {
        self.script(sql)
    }

    /// Parameters are written `$1`, `$2`. Returns the number of rows changed.
    fn execute(&mut self, sql: &str, params: &[Datum]) -> Result<u64>;

    /// Takes parameters as [`Self::execute`] does.
    fn query(&mut self, sql: &str, params: &[Datum]) -> Result<Vec<Vec<Datum>>>;

    /// Fails if the statement could not be run, and does not run it.
    fn validate(&mut self, sql: &str) -> Result<()>;

    /// The first column of the first row, or NULL.
    fn value(&mut self, sql: &str, params: &[Datum]) -> Result<Datum> {
        Ok(self.query(sql, params)?.into_iter().flatten().next().unwrap_or(Datum::Null))
    }

    fn is_empty(&mut self, table: &TableName) -> Result<bool> {
        let sql = self.dialect().limited(&format!("SELECT 1 FROM {}", table.sql()), 1);
        // This is a load's first look at its target.
        let rows = self.query(&sql, &[]).map_err(|fault| match fault.cause {
            Cause::Permission => fault.advise(format!(
                "Every load needs SELECT ON {table}. Grant it, then run the job again."
            )),
            _ => fault,
        })?;
        Ok(rows.is_empty())
    }
}
