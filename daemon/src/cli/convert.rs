//! `longshore convert`

use super::globals::Globals;
use super::job_arguments::OverrideFlags;
use super::output::Output;
use super::printed_job;
use longshore_job::{JobText, folder_of};
use longshore_model::fault::{Fault, Result};
use std::path::PathBuf;
use toml::Table;

#[derive(clap::Args)]
pub struct Convert {
    script: PathBuf,
    #[command(flatten)]
    overrides: OverrideFlags,
}

impl Convert {
    pub fn run(self, globals: &Globals, out: Output) -> Result<u8> {
        let text = JobText::read(&self.script)?;
        if !text.is_script() {
            return Err(Fault::job(format!("{} is not a TPT script", self.script.display()))
                .advise("Name a file that ends in .tpt, or starts with DEFINE JOB."));
        }
        let around = self.overrides.read(globals, &text)?;
        let longshore_tpt::Translation { mut keys, tdp_id, mut warnings, .. } =
            longshore_tpt::translate(&text, &folder_of(&self.script)?, &around)?;
        let database = match (&around.database, tdp_id) {
            (Some(address), _) => ("url", address.public()),
            (None, Some(id)) => ("connection", id),
            (None, None) => ("url", String::new()),
        };
        if database.1.is_empty() {
            warnings.push(
                "warning: the script has no TdpId, so database.url has to be filled in".into(),
            );
        }
        keys.insert(
            "database".into(),
            Table::from_iter([(database.0.into(), database.1.into())]).into(),
        );
        keys.extend(around.name.map(|name| ("name".into(), name.as_str().into())));
        let (text, remarks) = printed_job::without_secrets(keys, &globals.site()?.modules);
        out.line(text.trim_end());
        warnings.extend(remarks.iter().map(|remark| format!("warning: {remark}")));
        warnings.iter().for_each(|warning| out.warn(warning));
        Ok(0)
    }
}
