//! Statements that a load makes many times. Planning a query of the catalog takes far longer than running
//! it, and so does the round trip to a distant server.

use super::wire::{Wire, data};
use crate::Datum;
use longshore_model::fault::Result;
use std::collections::HashMap;
use tokio_postgres::Statement;

/// The server keeps a plan for each, so a job with many targets gets no more than this.
const MOST_PREPARED: usize = 32;

/// Both maps go by the query's text.
#[derive(Default)]
pub struct LookUps {
    prepared: HashMap<String, Statement>,
    /// An answer stands while its transaction only queries. Any other statement may change the catalog
    /// or the role, or take the lock that keeps other programs from changing the answer.
    answers: HashMap<String, Vec<Vec<Datum>>>,
    /// Outside a transaction the caller may be waiting for a change, so no answer is kept.
    in_transaction: bool,
}

impl LookUps {
    /// Runs a query whose plan the session keeps. Its values are in its text, since the server would
    /// plan a statement with parameters anew for each of its first five runs.
    pub fn ask(&mut self, wire: &mut Wire, sql: &str) -> Result<Vec<Vec<Datum>>> {
        if let Some(answer) = self.answers.get(sql) {
            return Ok(answer.clone());
        }
        if self.is_full() && !self.prepared.contains_key(sql) {
            return wire.call(async |client| data(&client.query_typed(sql, &[]).await?));
        }
        let statement = self.prepare(wire, sql)?;
        let answer = wire.call(async |client| data(&client.query(&statement, &[]).await?))?;
        if self.in_transaction {
            self.answers.insert(sql.into(), answer.clone());
        }
        Ok(answer)
    }

    /// Asks the server only the first time, while there is room.
    pub fn prepare(&mut self, wire: &mut Wire, sql: &str) -> Result<Statement> {
        if let Some(statement) = self.prepared.get(sql) {
            return Ok(statement.clone());
        }
        let statement = wire.call(async |client| client.prepare(sql).await)?;
        if !self.is_full() {
            self.prepared.insert(sql.into(), statement.clone());
        }
        Ok(statement)
    }

    fn is_full(&self) -> bool {
        self.prepared.len() == MOST_PREPARED
    }

    pub fn note_transaction(&mut self, is_open: bool) {
        self.in_transaction = is_open;
    }

    pub fn forget_answers(&mut self) {
        self.answers.clear();
    }

    pub fn forget_plans(&mut self) {
        self.prepared.clear();
    }
}
