//! Which of a job's values are secrets. The key that a value stands under says so, and for an option
//! its module does. The name of a variable or an option never does.

use super::{JobText, Surroundings};
use longshore_host::{Declarations, bundled_declarations};
use longshore_model::fault::Result;
use longshore_model::secrets::{Secrets, passwords};
use longshore_model::text::words;
use longshore_plugin_api::Content;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// The keys outside any table, of a job and of the service's configuration.
const PLAIN_KEYS: [&str; 17] = [
    "name",
    "operator",
    "commit",
    "error_limit",
    "max_deleted",
    "pause_after_acquisition",
    "guard",
    "ignore_errors",
    "watch",
    "roots",
    "max_jobs",
    "plugin_dirs",
    "retention_days",
    "scan_seconds",
    "settle_seconds",
    "http",
    "show_errors",
];
/// The keys of `[source]` that no module gets.
const HOST_KEYS: [&str; 5] = ["module", "isolate", "hang_seconds", "repeats", "trust_eof"];
/// The attributes that TPT has for credentials, in lower case. A variable may have a prefix.
const SCRIPT_ATTRIBUTES: [&str; 4] =
    ["userpassword", "logonmechdata", "connectstring", "accessmoduleinitstr"];

/// Gives a module's declarations, by its name.
pub type Declarer<'a> = &'a dyn Fn(&str) -> Declarations;

/// What a key is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Plain,
    /// It is in a table that has no key for a secret, though it may be no key of that table.
    Setting,
    Sql,
    /// A source's query or command.
    Code,
    Url,
    /// A variable's value, which is what its uses make it.
    Variable,
    Secret,
}

/// A value that is no table and no list.
pub(super) struct Leaf {
    pub role: Role,
    pub key: String,
    /// Where its key starts.
    pub key_at: usize,
    pub span: Range<usize>,
    /// As it reads after TOML's escapes. Empty for `true` and `false`.
    pub value: String,
}

/// The table that a key is in, or the role of everything below it.
#[derive(Clone)]
enum Within {
    Job,
    Database,
    Connections,
    Source(Declarations),
    Rule,
    Key(Role),
}

impl Within {
    fn enter(&self, key: &str, value: &DeValue, declarer: Declarer) -> Self {
        Self::Key(match (self, key) {
            (Self::Job, "step") => return Self::Job,
            (Self::Job, "database") | (Self::Connections, _) => return Self::Database,
            (Self::Job, "connections") if value.is_integer() => Role::Plain,
            (Self::Job, "connections") => return Self::Connections,
            (Self::Job, "apply") => return Self::Rule,
            (Self::Job, "source") => {
                let module = value.get("module").and_then(|it| it.get_ref().as_str());
                return Self::Source(declarer(module.unwrap_or("file")));
            }
            (Self::Job, "sql")
            | (Self::Database, "before" | "after")
            | (Self::Rule, "when" | "values" | "row" | "set") => Role::Sql,
            (Self::Job, "format" | "checkpoint" | "tables" | "stream" | "run" | "allow")
            | (Self::Rule, _) => Role::Setting,
            (Self::Job, "variables") => Role::Variable,
            (Self::Job, _) if PLAIN_KEYS.contains(&key) => Role::Plain,
            (Self::Database, "url") => Role::Url,
            (Self::Database, "connection" | "password_file" | "credential") => Role::Plain,
            (Self::Job | Self::Database, _) => Role::Secret,
            (Self::Source(declared), _) => role_of_option(declared, key),
            (Self::Key(role), _) => *role,
        })
    }
}

fn role_of_option(declared: &Declarations, key: &str) -> Role {
    match declared.content(key) {
        _ if HOST_KEYS.contains(&key) => Role::Plain,
        Content::Plain | Content::Path => Role::Plain,
        Content::Url => Role::Url,
        Content::Code => Role::Code,
        _ => Role::Secret,
    }
}

/// Whether the value of a key of `[source]` has to be left out of a job that is printed.
pub fn is_secret_option(declared: &Declarations, key: &str, value: &toml::Value) -> bool {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    match role_of_option(declared, key) {
        Role::Url => !passwords(&text).is_empty(),
        // Only in a URL, since a query may well compare a column that is called `password`.
        Role::Code => {
            text.split_whitespace().any(|it| it.contains("://") && !passwords(it).is_empty())
        }
        role => role == Role::Secret && !value.is_bool(),
    }
}

/// For where no module can be loaded: one that is not bundled has declared nothing yet.
pub(super) fn bundled(module: &str) -> Declarations {
    bundled_declarations(module).cloned().unwrap_or_default()
}

/// In the order of the text.
pub(super) fn leaves(text: &str, declarer: Declarer) -> Result<Vec<Leaf>, toml::de::Error> {
    let root = DeTable::parse(text)?;
    let root = Spanned::new(root.span(), DeValue::Table(root.into_inner()));
    let mut leaves = Vec::new();
    collect(&root, ("", 0), &Within::Job, declarer, &mut leaves);
    leaves.sort_by_key(|leaf| leaf.span.start);
    Ok(leaves)
}

fn collect(
    value: &Spanned<DeValue>,
    (key, key_at): (&str, usize),
    within: &Within,
    declarer: Declarer,
    leaves: &mut Vec<Leaf>,
) {
    let text = match value.get_ref() {
        DeValue::Table(keys) => {
            return keys.iter().for_each(|(key, value)| {
                let inner = within.enter(key.get_ref(), value.get_ref(), declarer);
                collect(value, (key.get_ref(), key.span().start), &inner, declarer, leaves);
            });
        }
        DeValue::Array(items) => {
            return items
                .iter()
                .for_each(|it| collect(it, (key, key_at), within, declarer, leaves));
        }
        DeValue::String(text) => text.to_string(),
        DeValue::Integer(number) => number.to_string(),
        DeValue::Float(number) => number.to_string(),
        DeValue::Datetime(time) => time.to_string(),
        DeValue::Boolean(_) => String::new(),
    };
    let role = if let Within::Key(role) = within { *role } else { Role::Secret };
    leaves.push(Leaf { role, key: key.to_owned(), key_at, span: value.span(), value: text });
}

impl Leaf {
    /// Each `${NAME}` in it, and where. A name from the environment starts with `env:`.
    fn references(&self) -> impl Iterator<Item = (Range<usize>, &str)> {
        let mut end = 0;
        self.value.match_indices('}').filter_map(move |(close, _)| {
            let from = std::mem::replace(&mut end, close + 1);
            let open = from + self.value[from..close].rfind("${")?;
            let name = &self.value[open + 2..close];
            Some((open..close + 1, name.strip_prefix("sql:").unwrap_or(name)))
        })
    }

    /// The value with a NUL for each byte of a reference, whose colon could pass for a URL's.
    fn blanked(&self) -> String {
        let mut value = String::new();
        for (place, _) in self.references() {
            value += &self.value[value.len()..place.start];
            value += &"\0".repeat(place.len());
        }
        let rest = &self.value[value.len()..];
        value + rest
    }

    /// The parts of the value that its key makes a secret.
    fn secret_parts(&self) -> Vec<Range<usize>> {
        match self.role {
            Role::Secret => std::iter::once(0..self.value.len()).collect(),
            Role::Url | Role::Code | Role::Variable => passwords(&self.blanked()),
            Role::Plain | Role::Setting | Role::Sql => Vec::new(),
        }
    }

    /// Whether the job's own text has a secret here, and not just a variable that stands for one.
    fn spells_secret(&self) -> bool {
        let value = self.blanked();
        self.secret_parts().into_iter().any(|part| value[part].bytes().any(|byte| byte != 0))
    }
}

/// What a job takes from the environment into its SQL, commands and secret options. In a path, a
/// name or a URL the key says what a value is, wherever that comes from.
#[derive(Default)]
pub(super) struct FromEnvironment {
    pub secrets: Secrets,
    /// Some of it is in text that digests are made of.
    pub is_in_code: bool,
}

impl FromEnvironment {
    pub fn of(text: &str, around: &Surroundings) -> Self {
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
        // Hiding a value that the job may not read would tell it when it has guessed that value.
        let allowed = around.permit.as_ref().map(|permit| &permit.allow.env);
        names.retain(|name| allowed.is_none_or(|allowed| allowed.iter().any(|it| it == name)));
        for (name, value) in names.iter().filter_map(|it| Some((it, std::env::var(it).ok()?))) {
            found.secrets.add(&value, &format!("${{env:{name}}}"));
        }
        found
    }
}

/// What the service may store of a submission.
pub struct Secrecy(Form);

enum Form {
    /// The names of the variables that it uses, each with whether some use is a secret.
    JobFile { variables: BTreeMap<String, bool>, spells_secret: bool },
    /// Its statements that have one of [`SCRIPT_ATTRIBUTES`], from that attribute on.
    Script(Vec<String>),
}

impl Secrecy {
    /// Fails for a job file that is not TOML, since nothing then says what its values are.
    pub fn of(job: &JobText, declarer: Declarer) -> Result<Self> {
        if job.is_script() {
            let text = job.as_str().to_lowercase();
            let credentials = text.split([';', ',']).filter_map(|piece| {
                let at = SCRIPT_ATTRIBUTES.iter().filter_map(|it| piece.find(it)).min()?;
                Some(piece[at..].to_owned())
            });
            return Ok(Self(Form::Script(credentials.collect())));
        }
        let leaves =
            leaves(job.as_str(), declarer).map_err(|error| job.toml_mistake(&error, &[]))?;
        let mut variables = BTreeMap::new();
        for leaf in leaves.iter().filter(|leaf| leaf.role != Role::Variable) {
            let parts = leaf.secret_parts();
            for (place, name) in leaf.references() {
                let next = parts.partition_point(|part| part.end <= place.start);
                let is_secret = parts.get(next).is_some_and(|part| part.start < place.end);
                *variables.entry(name.to_owned()).or_default() |= is_secret;
            }
        }
        let is_default_of_secret =
            |leaf: &Leaf| leaf.role == Role::Variable && variables.get(&leaf.key) == Some(&true);
        let spells_secret = leaves.iter().any(|it| it.spells_secret() || is_default_of_secret(it));
        Ok(Self(Form::JobFile { variables, spells_secret }))
    }

    pub fn is_in_text(&self) -> bool {
        match &self.0 {
            Form::JobFile { spells_secret, .. } => *spells_secret,
            Form::Script(credentials) => !credentials.is_empty(),
        }
    }

    /// Whether a `-u`, or a line of a `-v` file, may give a secret. A variable that a job file does
    /// not use may, since no key says otherwise.
    pub fn may_be_in(&self, assignment: &str) -> bool {
        let (name, value) = assignment.split_once('=').unwrap_or((assignment, ""));
        !passwords(value).is_empty()
            || match &self.0 {
                Form::JobFile { variables, .. } => variables.get(name.trim()) != Some(&false),
                Form::Script(credentials) => words(assignment).any(|word| {
                    let is_used = |piece: &String| words(piece).any(|it| it == word);
                    SCRIPT_ATTRIBUTES.iter().any(|it| word.ends_with(it))
                        || credentials.iter().any(is_used)
                }),
            }
    }
}
