//! `longshore completions` and `longshore man`, both made from the definition of the flags.

use longshore_model::fault::{Fault, Result};
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

#[derive(clap::Args)]
pub struct Man {
    folder: PathBuf,
}

impl Completions {
    pub fn run(self, mut cli: clap::Command) -> Result<u8> {
        // The generator panics if it cannot write.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut cli, "longshore", &mut script);
        _ = std::io::stdout().write_all(&script);
        Ok(0)
    }
}

impl Man {
    pub fn run(self, cli: clap::Command) -> Result<u8> {
        clap_mangen::generate_to(cli, &self.folder).map_err(|error| {
            Fault::job(format!("cannot write to {}: {error}", self.folder.display()))
                .advise("Name a folder that exists and can be written.")
        })?;
        Ok(0)
    }
}
