//! `longshore modules`

use super::Output;
use super::Setting;
use crate::fault::Result;
use crate::host::About;
use serde_json::json;

#[derive(clap::Args)]
pub struct List {}

impl List {
    pub fn run(self, setting: &Setting, out: Output) -> Result<u8> {
        let mut objects = Vec::new();
        let mut rows =
            vec![["NAME", "VERSION", "RESTART", "FROM", "READS"].map(String::from).to_vec()];
        for (name, module) in setting.site()?.modules.describe() {
            match module {
                Ok(about) => {
                    objects.push(json!(about));
                    let About { version, summary, restart, origin, .. } = about;
                    rows.push(vec![name, version, restart, origin, summary]);
                }
                Err(fault) if out.json => {
                    objects.push(json!({ "name": name, "error": fault.message }))
                }
                Err(fault) => out.warn(format!("warning: {fault}")),
            }
        }
        if out.json {
            out.value(&objects)
        } else {
            out.table("", &rows)
        }
        Ok(0)
    }
}
