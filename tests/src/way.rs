//! The routes, each on the connections that a test gives it.

use crate::{Accounts, Backend};
use std::fmt;

/// It is shown as [`Outcome::route`](crate::Outcome::route) gives it.
#[derive(Clone, Copy, PartialEq)]
pub struct Way {
    pub route: &'static str,
    connections: u32,
}

impl Way {
    pub const STAGED: Self = Self { route: "staged", connections: 1 };
    pub const DIRECT: Self = Self { route: "direct", connections: 1 };
    pub const SWAP: Self = Self { route: "swap", connections: 1 };
    pub const OVERLAPPED: Self = Self { route: "overlapped", connections: 2 };
    pub const STAGED_RELAY: Self = Self { route: "staged", connections: 3 };
    pub const SWAP_RELAY: Self = Self { route: "swap", connections: 3 };
    pub const STREAM: Self = Self { route: "stream", connections: 1 };
    pub const STREAM_RELAY: Self = Self { route: "stream", connections: 3 };

    /// Those that a kind of database has. The first is [`Self::STAGED`].
    pub fn all(backend: Backend) -> &'static [Self] {
        match backend {
            Backend::Mssql | Backend::Mysql => &[Self::STAGED, Self::DIRECT],
            Backend::Sqlite => &[Self::STAGED, Self::DIRECT, Self::SWAP],
            Backend::Postgres => &[
                Self::STAGED,
                Self::DIRECT,
                Self::SWAP,
                Self::OVERLAPPED,
                Self::STAGED_RELAY,
                Self::SWAP_RELAY,
                Self::STREAM_RELAY,
            ],
        }
    }

    /// The job's keys. A route that has checkpoints takes one after so many records.
    pub fn keys(self, checkpoint_rows: u64) -> String {
        let Self { route, connections } = self;
        let key = if route == "stream" { "operator" } else { "route" };
        let mut keys = format!("{key} = '{route}'\nconnections = {connections}\n");
        if self != Self::DIRECT {
            keys += &format!("checkpoint.rows = {checkpoint_rows}\n");
        }
        keys
    }

    /// A load that can go this way.
    pub fn accounts(self, seed: u64, records: u64, bad_one_in: u64) -> Accounts {
        match self.route {
            "swap" | "stream" => Accounts::opened(seed, records, bad_one_in),
            _ => Accounts::new(seed, records, bad_one_in),
        }
    }

    /// The route by which a run goes on after a crash.
    pub fn resumed(self) -> &'static str {
        if matches!(self.route, "direct" | "overlapped") { "staged" } else { self.route }
    }
}

impl fmt::Display for Way {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.route, self.connections)
    }
}
