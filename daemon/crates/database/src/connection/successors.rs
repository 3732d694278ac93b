//! A successor is a table that is filled unseen, and then takes a target's place.

use crate::TableName;
use longshore_model::fault::{Cause, Fault, Result};

const NEVER: &str = "Longshore swaps no tables in this kind of database";

/// What is known of a target that a successor could replace without anybody telling the difference.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Blueprint {
    /// Of all that the successor is made from. Grants, comments and the like are copied at the swap,
    /// and are not in it.
    pub digest: String,
    /// How many indexes are built once the successor is full.
    pub later_indexes: usize,
}

/// The defaults are for a database where no table is swapped.
pub trait Successors {
    /// The inner error says in a few plain words why someone could tell a successor from this table.
    /// What [`attach`](super::Guards::attach) makes without a guard does not count.
    fn blueprint(&mut self, _target: &TableName) -> Result<Result<Blueprint, String>> {
        Ok(Err(NEVER.into()))
    }

    /// Makes an empty table with the target's columns, defaults, NOT NULL and CHECK constraints, but
    /// without the indexes that can be built later. It is marked and closed as
    /// [`create`](super::Marks::create) does it.
    fn create_successor(
        &mut self,
        _target: &TableName,
        _successor: &TableName,
        _mark: &str,
    ) -> Result<()> {
        Err(Fault::new(Cause::Database, NEVER))
    }

    /// Hears that the row ids for a successor which is still empty will come in no order. Where rows lie in
    /// that order, it may keep them as they come until it is completed.
    fn expect_scattered_rows(&mut self, _target: &TableName, _successor: &TableName) -> Result<()> {
        Ok(())
    }

    /// Builds the target's indexes and key constraints on the filled successor. Returns each name that
    /// was made for it, with the target's name that it stands for. Each contains the successor's own.
    fn complete_successor(
        &mut self,
        _target: &TableName,
        _successor: &TableName,
    ) -> Result<Vec<(String, String)>> {
        Err(Fault::new(Cause::Database, NEVER))
    }

    /// Gathers the planner's statistics for a successor that has all its rows, if its target has some.
    fn analyze_successor(&mut self, _target: &TableName, _successor: &TableName) -> Result<()> {
        Ok(())
    }

    /// In the open transaction, drops the target and gives the successor its place, with no mark left.
    /// With `if_empty` it does so only if the target has no rows once it is locked. The target must be
    /// detached, and the successor filled before this transaction began.
    ///
    /// The inner error says why not just now. Then nothing has changed, no lock is kept, and the
    /// transaction is usable.
    fn swap(
        &mut self,
        _target: &TableName,
        _successor: &TableName,
        _if_empty: bool,
    ) -> Result<Result<(), String>> {
        Ok(Err(NEVER.into()))
    }
}
