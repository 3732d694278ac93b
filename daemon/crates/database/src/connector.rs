//! Opening a connection to whichever database an address names.

use super::apply::Rollbacks;
use super::mssql::Mssql;
use super::{Database, postgres, sqlite};
use longshore_connect::Address;
use longshore_model::control::Control;
use longshore_model::fault::Result;

/// What to do when a SQLite file is not there.
#[derive(Clone, Copy, PartialEq)]
pub enum IfMissing {
    Fail,
    Create,
    /// Work on an empty database in memory.
    Pretend,
}

/// Opens connections for one process's work on one job.
pub struct Connector {
    address: Address,
    control: Control,
    /// Tells this process's connections and attempts from all others.
    pub holder: String,
    pub rollbacks: Rollbacks,
}

impl Connector {
    pub fn new(address: Address, control: Control) -> Self {
        let holder = format!("{}-{:012x}", std::process::id(), fastrand::u64(..1 << 48));
        Self { address, control, holder, rollbacks: Default::default() }
    }

    pub fn connect(&self, if_missing: IfMissing) -> Result<Box<dyn Database>> {
        let (control, rollbacks) = (self.control.clone(), self.rollbacks.clone());
        Ok(match &self.address {
            Address::Sqlite { path, confined } => {
                Box::new(sqlite::Sqlite::open(path, *confined, if_missing, control, rollbacks)?)
            }
            Address::Postgres(params) => {
                Box::new(postgres::Postgres::connect(params, &self.holder, control, rollbacks)?)
            }
            Address::Mssql(params) => {
                Box::new(Mssql::connect(params, &self.holder, control, rollbacks)?)
            }
        })
    }
}
