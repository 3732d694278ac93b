//! No table is swapped here.

use super::connection::Postgres;
use crate::{Blueprint, Successors, TableName};
use longshore_model::fault::{Cause, Fault, Result};

const NEVER: &str = "Longshore swaps no tables in this kind of database";

impl Successors for Postgres {
    fn blueprint(&mut self, _target: &TableName) -> Result<Result<Blueprint, String>> {
        Ok(Err(NEVER.into()))
    }

    fn create_successor(&mut self, _: &TableName, _: &TableName, _mark: &str) -> Result<()> {
        Err(Fault::new(Cause::Database, NEVER))
    }

    fn complete_successor(
        &mut self,
        _: &TableName,
        _: &TableName,
    ) -> Result<Vec<(String, String)>> {
        Err(Fault::new(Cause::Database, NEVER))
    }

    fn swap(
        &mut self,
        _: &TableName,
        _: &TableName,
        _if_empty: bool,
    ) -> Result<Result<(), String>> {
        Ok(Err(NEVER.into()))
    }
}
