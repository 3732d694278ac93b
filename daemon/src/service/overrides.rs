//! The flags of `submit` that override a job's own text: `-u`, `-v`, `--database`, `-j` and
//! `--source`.
//!
//! The service stores them, so they may hold no secret. They are trusted no more than the job is.

use longshore_job::{JobText, Secrecy, Surroundings, is_url};
use longshore_model::fault::{Fault, Result};
use longshore_model::name::JobName;
use longshore_model::secrets::passwords;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// All paths are absolute, or URLs.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Overrides {
    pub variables: Vec<String>,
    pub variable_files: Vec<VariableFile>,
    pub database: Option<DatabaseUrl>,
    pub name: Option<JobName>,
    pub source: Option<PathBuf>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct VariableFile {
    pub path: PathBuf,
    /// `None` for one that holds a secret. It is read from `path` at each attempt.
    pub text: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct DatabaseUrl {
    pub url: String,
    /// Where a relative path in it starts.
    pub folder: PathBuf,
}

impl Overrides {
    /// Makes them safe to store. A secret in a flag is refused, and a `-v` file with one is not
    /// copied.
    pub fn without_secrets(mut self, job: &Secrecy) -> Result<Self> {
        if self.database.as_ref().is_some_and(|it| !passwords(&it.url).is_empty()) {
            return Err(Fault::job(
                "--database has a password, which the service would have to store",
            )
            .advise(
                "Use a named connection, or `passfile` in the URL, or have the job take its URL \
                     from a variable in a -v file.",
            ));
        }
        if self.source_url().is_some_and(|url| !passwords(url).is_empty()) {
            return Err(Fault::job(
                "--source has a query or a password, which the service would have to store",
            )
            .advise("Have the job take its path from a variable in a -v file."));
        }
        if self.variables.iter().any(|assignment| job.may_be_in(assignment)) {
            return Err(Fault::job("a -u gives a secret, or a variable that the job does not use, which the service would have to store")
                .advise(
                    "Put a secret in a file under the service's `roots`, and name that with -v: the \
                     service reads such a file where it is. Or use a named connection.",
                ));
        }
        for file in &mut self.variable_files {
            file.text.take_if(|text| {
                let mut lines = text.lines().map(str::trim);
                lines.any(|line| !line.is_empty() && !line.starts_with('#') && job.may_be_in(line))
            });
        }
        Ok(self)
    }

    fn source_url(&self) -> Option<&str> {
        self.source.as_ref()?.to_str().filter(|source| is_url(source))
    }

    /// Puts all but the source into what `job` is read against, and holds a source's URL to its limits.
    pub fn surround(&self, job: &JobText, around: &mut Surroundings) -> Result<()> {
        self.source_url().map_or(Ok(()), |url| around.admit_url(url)).map_err(|why| {
            Fault::job(format!("--source: {why}")).advise("Correct the URL, and submit again.")
        })?;
        if let Some(DatabaseUrl { url, folder }) = &self.database {
            let address = around.address(url, folder).map_err(|why| {
                Fault::job(format!("--database: {why}"))
                    .advise("Correct the URL, and submit again.")
            });
            around.database = Some(address?);
        }
        around.name.clone_from(&self.name);
        let files = self.variable_files.iter().map(|file| match &file.text {
            Some(text) => Ok(JobText::new(&file.path, text)),
            None => JobText::read_within(&file.path, &around.roots()).map_err(|fault| {
                fault.advise(
                    "A -v file with a secret, or with a variable that the job does not use, is not copied, \
                     so the service must be able to read it where it is, under its `roots`.",
                )
            }),
        });
        let files = files.collect::<Result<_>>()?;
        around.set_variables(job, files, &self.variables)
    }
}
