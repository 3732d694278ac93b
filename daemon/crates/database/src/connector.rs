//! Opening a connection to whichever database an address names.

use crate::rules::Rollbacks;
use crate::{Database, IfMissing, Opening, databases};
use longshore_connect::Address;
use longshore_model::control::Control;
use longshore_model::fault::Result;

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
        Self { address, control, holder, rollbacks: Rollbacks::new(false) }
    }

    /// For a run whose connections are all [enclosed](crate::Session::enclose).
    pub fn for_dry_run(address: Address, control: Control) -> Self {
        Self { rollbacks: Rollbacks::new(true), ..Self::new(address, control) }
    }

    pub fn connect(&self, if_missing: IfMissing) -> Result<Box<dyn Database>> {
        let (control, rollbacks) = (self.control.clone(), self.rollbacks.clone());
        databases::connect(
            &self.address,
            Opening { holder: &self.holder, control, rollbacks, if_missing },
        )
    }
}
