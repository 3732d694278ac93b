//! A whole job: one load, or several steps in order.

use super::{JobName, JobText, Plan, Surroundings, tpt};
use crate::fault::{Fault, Result};
use crate::target::Address;
use serde::Deserialize;
use std::path::Path;

#[derive(Clone)]
pub struct Job {
    /// Never empty. They all have the same name and database.
    pub plans: Vec<Plan>,
    pub warnings: Vec<String>,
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TableError {
    MissingTable,
    ExistingTable,
}

impl Job {
    pub const MOST_STEPS: usize = 200;

    pub fn read(path: &Path, around: &Surroundings) -> Result<Self> {
        Self::parse(JobText::read(path)?, &folder_of(path)?, around)
    }

    /// Takes a job file or a TPT script. Relative paths in it start at `folder`.
    pub fn parse(text: JobText, folder: &Path, around: &Surroundings) -> Result<Self> {
        if !tpt::is_script(&text) {
            return Ok(Self {
                plans: super::file::plans(text, folder, around)?,
                warnings: Vec::new(),
            });
        }
        let mut translation = tpt::translate(&text, folder, around)?;
        let warnings = std::mem::take(&mut translation.warnings);
        let text = translation.into_job_file(&text, around)?;
        Ok(Self { plans: super::file::plans(text, folder, around)?, warnings })
    }

    pub fn name(&self) -> &JobName {
        &self.plans[0].name
    }

    pub fn database(&self) -> &Address {
        &self.plans[0].database
    }
}

impl From<Plan> for Job {
    fn from(plan: Plan) -> Self {
        Self { plans: vec![plan], warnings: Vec::new() }
    }
}

pub fn folder_of(path: &Path) -> Result<std::path::PathBuf> {
    let absolute = std::path::absolute(path)
        .map_err(|error| Fault::job(format!("cannot find {}: {error}", path.display())))?;
    Ok(absolute.parent().unwrap_or(Path::new("/")).to_owned())
}
