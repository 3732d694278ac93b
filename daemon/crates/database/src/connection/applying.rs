//! A database's own part in applying rules to staged records.

use crate::rules::{BoundRule, Layout, Outcome, Routine};
use crate::{Sequence, Table};
use longshore_job::Plan;
use longshore_model::fault::{Fault, Result};

pub trait Applying {
    /// Refuses a job that these targets cannot take as plain SQL would, and names the reason.
    fn admit(&mut self, layout: &Layout, plan: &Plan) -> Result<()>;

    /// While on, lookups use indexes, however stale the planner's statistics are, and constraints that
    /// are not [left for later](Self::defer) fail at their statement.
    fn applying(&mut self, on: bool) -> Result<()>;

    /// While on, two whole tables are joined in linear time, however stale the planner's statistics are.
    fn comparing(&mut self, _on: bool) -> Result<()> {
        Ok(())
    }

    /// Applies records one at a time, each rule on its own. All refusals come from here.
    fn apply_singly(&mut self, routine: &Routine, outcome: &mut Outcome) -> Result<()>;

    /// Runs a rule's `INSERT … SELECT`. Returns the number of rows.
    fn insert_set(&mut self, sql: &str, table: &Table, rule: &BoundRule) -> Result<u64>;

    /// While on, deferred constraints are left to [`Self::broken_constraint`].
    fn defer(&mut self, on: bool);

    /// What a commit would fail with now, because of a deferred constraint.
    fn broken_constraint(&mut self) -> Result<Option<Fault>>;

    /// Moves a sequence past the values in its column, and never back.
    fn advance_sequence(&mut self, table: &Table, sequence: &Sequence) -> Result<()>;
}
