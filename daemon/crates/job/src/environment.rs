//! The secrets that a job takes from environment variables.

use crate::leaf::{Role, bundled, leaves};
use longshore_model::secrets::Secrets;
use std::collections::BTreeSet;

/// What a job takes from the environment into its SQL, commands and secret options. All of
/// that counts as secret. What goes into a path, a name or a URL is treated like any value there.
#[derive(Default)]
pub(crate) struct FromEnvironment {
    pub secrets: Secrets,
    /// Some of it goes into SQL or a command, of which runs store digests.
    pub is_in_code: bool,
}

impl FromEnvironment {
    /// `allowed` names the variables that the job may read. `None` allows them all.
    pub fn of(text: &str, allowed: Option<&[String]>) -> Self {
        let (mut found, mut names) = (Self::default(), BTreeSet::new());
        let leaves = text.contains("env:").then(|| leaves(text, &bundled).ok()).flatten();
        for leaf in leaves.iter().flatten() {
            let is_code = matches!(leaf.role, Role::Sql | Role::Code);
            let used = leaf.references().filter(|_| is_code || leaf.role == Role::Secret);
            for name in used.filter_map(|(_, name)| name.strip_prefix("env:")) {
                found.is_in_code |= is_code;
                names.insert(name);
            }
        }
        // If a value that the job may not read were hidden too, the job could test guesses at it by
        // looking at its own error messages.
        names.retain(|name| allowed.is_none_or(|allowed| allowed.iter().any(|it| it == name)));
        for (name, value) in names.iter().filter_map(|it| Some((it, std::env::var(it).ok()?))) {
            found.secrets.add(&value, &format!("${{env:{name}}}"));
        }
        found
    }
}
