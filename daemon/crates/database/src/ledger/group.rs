//! What the row of a run holds whose steps commit together.
//!
//! That row is the group's *head*, and has no tables. Each load that has something to do is a *member*:
//! a run of its own, with a row whose id is [made from the head's](longshore_model::state::RunId::of_member).

use super::Course;
use crate::TableName;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Group {
    pub steps: Vec<GroupStep>,
    pub course: Course,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct GroupStep {
    pub name: String,
    /// As the job spells them. None for a step of SQL.
    pub targets: Vec<String>,
    /// Those that the SQL of earlier steps is going to empty.
    pub emptied: Vec<TableName>,
}
