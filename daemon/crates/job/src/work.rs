//! What makes two submissions the same work, beside their name.

use crate::{Plan, Settings};
use longshore_model::text::digest;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// Who asked for a run, and for what. A run's row stores it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Work {
    /// The job file. `None` for an import or a script, where changed rules may come from other flags
    /// and so need not be an edit of the same job.
    pub file: Option<String>,
    /// This and the next two are digests.
    rules: String,
    after: String,
    variables: String,
    /// Plain checksums of the same three texts. A run that an older release began may have stored these
    /// in place of sealed digests.
    #[serde(skip)]
    checksums: [String; 3],
}

impl Work {
    pub fn of(plan: &Plan) -> Self {
        let texts =
            [rules(plan), json!(plan.after), json!(plan.variables)].map(|it| it.to_string());
        let [rules, after, variables] = texts.each_ref().map(|text| plan.digest(text));
        Self {
            file: plan.text.is_job_file().then(|| {
                let folder = plan.context.base.canonicalize().unwrap_or_default();
                plan.text.file_in(&folder).display().to_string()
            }),
            rules,
            after,
            variables,
            checksums: texts.map(|text| digest(&text)),
        }
    }

    /// How `next` differs, if it may not go on with this work's run. A job file may be edited under
    /// its own run, as far as [`Settings`] allows; any other submission must ask for the same.
    pub fn excludes(&self, next: &Self) -> Option<&'static str> {
        self.compare(next, self.file.is_some() && self.file == next.file)
    }

    /// How `next` differs, wherever its job file is.
    pub fn differs(&self, next: &Self) -> Option<&'static str> {
        self.compare(next, false)
    }

    fn compare(&self, next: &Self, is_edited: bool) -> Option<&'static str> {
        let [rules, after, variables] = &next.checksums;
        let differs = |stored: &String, next: [&String; 2]| !next.contains(&stored);
        match () {
            () if differs(&self.variables, [&next.variables, variables]) => Some("other variables"),
            () if differs(&self.rules, [&next.rules, rules]) && !is_edited => Some("other rules"),
            () if differs(&self.after, [&next.after, after]) && !is_edited => {
                Some("another `after`")
            }
            () => None,
        }
    }
}

impl Plan {
    /// Equal for two plans that do the same with the same file.
    pub fn rules_digest(&self) -> String {
        self.digest(&json!([rules(self), Settings::format_keys(self), self.variables]).to_string())
    }
}

/// Tables are compared by what they resolve to, so their spelling is left out here.
fn rules(plan: &Plan) -> serde_json::Value {
    let rules = plan.rules.iter().map(|rule| {
        let key = rule.key.as_ref().filter(|_| !rule.mode.only_inserts());
        let how = (rule.mode, rule.duplicates, rule.missing);
        rule.with_rare_keys(json!([
            rule.table.name.text.to_lowercase(),
            how,
            key,
            rule.when,
            rule.values,
            rule.row,
            rule.set
        ]))
    });
    rules.collect()
}
