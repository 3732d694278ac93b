//! The ways by which a load's rows can reach its targets. Each gives the same result.

use crate::text::keyword;
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Route {
    /// Straight into the targets, in one transaction, with no checkpoint on the way.
    Direct,
    /// Into a new table without indexes, which gets them at the end and takes the target's place.
    Swap,
    /// Into the work tables and, at the same time, into the targets in one open transaction.
    Overlapped,
    /// Into the work tables, and from there into the targets.
    Staged,
    /// Straight into the targets, a pack to a transaction.
    Stream,
}

/// A route, and how many connections take it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Routing {
    pub name: Route,
    pub connections: usize,
}

impl Route {
    pub fn on(self, connections: usize) -> Routing {
        Routing { name: self, connections }
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&keyword(self))
    }
}

impl fmt::Display for Routing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.connections {
            1 => write!(f, "{}", self.name),
            many => write!(f, "{}, on {many} connections", self.name),
        }
    }
}
