//! Queries of the catalog that a load makes many times. Planning one takes far longer than running it.

use super::connection::Postgres;
use super::session::data;
use crate::{Datum, Session};
use longshore_model::fault::Result;

/// The server keeps a plan for each, so a job with many targets gets no more than this.
const MOST_PREPARED: usize = 32;

impl Postgres {
    /// Runs a query whose plan the session keeps. Its values are in its text, since the server would
    /// plan a statement with parameters anew for each of its first five runs.
    pub fn look_up(&mut self, sql: &str) -> Result<Vec<Vec<Datum>>> {
        let statement = match self.prepared.get(sql) {
            Some(statement) => statement.clone(),
            None if self.prepared.len() == MOST_PREPARED => return self.query(sql, &[]),
            None => {
                let statement = self.wire.call(async |client| client.prepare(sql).await)?;
                self.prepared.insert(sql.to_owned(), statement.clone());
                statement
            }
        };
        self.wire.call(async |client| data(&client.query(&statement, &[]).await?))
    }
}
