//! `longshore convert`

use super::{Output, Setting, Surrounding};
use crate::fault::{Fault, Result};
use crate::job::{JobText, folder_of, tpt, written};
use crate::text::redacted;
use std::path::PathBuf;
use toml::{Table, Value};

#[derive(clap::Args)]
pub struct Convert {
    script: PathBuf,
    #[command(flatten)]
    surrounding: Surrounding,
}

impl Convert {
    pub fn run(self, setting: &Setting, out: Output) -> Result<u8> {
        let text = JobText::read(&self.script)?;
        if !tpt::is_script(&text) {
            return Err(Fault::job(format!("{} is not a TPT script", self.script.display()))
                .advise("Name a file that ends in .tpt, or starts with DEFINE JOB."));
        }
        let around = self.surrounding.read(setting, &text)?;
        let tpt::Translation { mut keys, tdp_id, mut warnings, .. } =
            tpt::translate(&text, &folder_of(&self.script)?, &around)?;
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
        leave_out_secrets(&mut keys, &mut warnings);
        out.line(written(&keys).replace(PLACEHOLDER, "${env:").trim_end());
        warnings.iter().for_each(|warning| out.warn(warning));
        Ok(0)
    }
}

/// Stands for `${env:` until the job is written, which would escape that.
const PLACEHOLDER: &str = "\u{e000}env:";

/// Has each option of a source that holds a password come from the environment.
fn leave_out_secrets(keys: &mut Table, warnings: &mut Vec<String>) {
    for step in keys
        .get_mut("step")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
        .filter_map(Value::as_table_mut)
    {
        leave_out_secrets(step, warnings);
    }
    for (key, value) in keys.get_mut("source").and_then(Value::as_table_mut).into_iter().flatten() {
        let line = format!("{key}={value}");
        if key != "query" && (redacted(&line) != line || crate::job::names_a_secret(key)) {
            let variable = format!(
                "SOURCE_{}_{}",
                key.to_uppercase(),
                warnings.iter().filter(|it| it.contains("SOURCE_")).count() + 1
            );
            warnings.push(format!("warning: source.{key} holds a secret, so the job takes it from the environment variable {variable}"));
            *value = format!("{PLACEHOLDER}{variable}}}").into();
        }
    }
}
