//! A whole job: one load, or several steps in order.

use super::{Flags, JobText, Plan, Surroundings};
use longshore_connect::Address;
use longshore_model::fault::{Fault, Result, TableError};
use longshore_model::name::JobName;
use std::path::Path;

#[derive(Clone)]
pub struct Job {
    /// Never empty. They all have the same name and database.
    pub plans: Vec<Plan>,
    pub warnings: Vec<String>,
    pub flags: Flags,
}

/// What makes a plan a step.
#[derive(Clone)]
pub struct Step {
    pub name: String,
    /// From 0.
    pub index: usize,
    /// For a step that runs these in one transaction, and has no rules.
    pub statements: Option<Statements>,
}

#[derive(Clone)]
pub struct Statements {
    pub sql: Vec<String>,
    pub ignore_errors: Vec<TableError>,
}

impl Job {
    pub const MOST_STEPS: usize = 200;

    /// Reads a job file. Relative paths in it start at `folder`.
    pub fn parse(text: JobText, folder: &Path, around: &Surroundings) -> Result<Self> {
        let text = if text.is_translated() { text } else { text.reading_environment(around) };
        super::file::job(text, folder, around)
    }

    pub fn name(&self) -> &JobName {
        &self.plans[0].name
    }

    pub fn use_journal(&mut self, name: &JobName) {
        self.plans.iter_mut().for_each(|plan| plan.journal.clone_from(name));
    }

    /// What `--source` does.
    pub fn read_instead(&mut self, path: &Path) -> Result<()> {
        if self.plans[0].step.is_some() {
            return Err(Fault::job("--source: the job has steps")
                .advise("Use a job of one load, or `import`."));
        }
        self.plans[0].source.replace_with(&path.to_string_lossy());
        Ok(())
    }

    pub fn database(&self) -> &Address {
        &self.plans[0].database
    }
}

pub fn folder_of(path: &Path) -> Result<std::path::PathBuf> {
    let absolute = std::path::absolute(path)
        .map_err(|error| Fault::job(format!("cannot find {}: {error}", path.display())))?;
    Ok(absolute.parent().unwrap_or(Path::new("/")).to_owned())
}
