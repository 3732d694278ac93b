//! `longshore daemon`

use super::globals::Globals;
use crate::service::{self, Options};
use longshore_model::fault::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Daemon {
    /// Run the job files that are dropped in this folder
    #[arg(long, value_name = "DIR")]
    watch: Vec<PathBuf>,
}

impl Daemon {
    pub fn run(self, globals: Globals) -> Result<u8> {
        globals.require_ownership()?;
        let Globals { state, config_file, plugin_dirs, .. } = globals;
        service::serve(&state, Options { config: config_file, watch: self.watch, plugin_dirs })?;
        Ok(0)
    }
}
