//! How a thread that waits for a database hears that its rows are not wanted.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use longshore_plugin_api::{Error, Result};

/// Set once nobody wants the rows.
#[derive(Clone, Default)]
pub struct Stop(Arc<AtomicBool>);

impl Stop {
    pub fn set(&self) {
        self.0.store(true, Relaxed);
    }

    pub fn is_set(&self) -> bool {
        self.0.load(Relaxed)
    }

    pub fn check(&self) -> Result<()> {
        if self.is_set() { Err(Error::fatal("the source was closed")) } else { Ok(()) }
    }
}
