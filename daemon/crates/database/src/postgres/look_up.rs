//! Queries of the catalog that a load makes many times. Planning one takes far longer than running it,
//! and so does the round trip to a distant server.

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
    pub fn ask(&mut self, wire: &Wire, sql: &str) -> Result<Vec<Vec<Datum>>> {
        let Self { prepared, answers, in_transaction } = self;
        if let Some(answer) = answers.get(sql) {
            return Ok(answer.clone());
        }
        if !prepared.contains_key(sql) {
            if prepared.len() == MOST_PREPARED {
                return wire.call(async |client| data(&client.query_typed(sql, &[]).await?));
            }
            prepared.insert(sql.into(), wire.call(async |client| client.prepare(sql).await)?);
        }
        let answer = wire.call(async |client| data(&client.query(&prepared[sql], &[]).await?))?;
        if *in_transaction {
            answers.insert(sql.into(), answer.clone());
        }
        Ok(answer)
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
