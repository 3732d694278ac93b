//! What a module has declared of its options.

use super::ffi::{call, text};
use longshore_model::secrets::{HIDDEN, Secrets};
use longshore_plugin_api::abi::{self, Table};
use longshore_plugin_api::{Content, RawOptions, Role};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

const MOST_OPTIONS: usize = 1000;

/// By the name of the option. One that is not here is a secret that may not change.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Declarations(BTreeMap<String, Declared>);

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Declared {
    content: u32,
    may_change: bool,
    role: u32,
}

impl Declarations {
    pub fn none() -> &'static Self {
        static NONE: Declarations = Declarations(BTreeMap::new());
        &NONE
    }

    /// # Safety
    ///
    /// The table's `declare` hands over only pointers that are null or valid.
    pub(super) unsafe fn ask(module: &str, table: &Table) -> Result<Self, String> {
        let mut options = BTreeMap::new();
        let Some(declare) = table.declare else { return Ok(Self(options)) };
        for index in 0..=MOST_OPTIONS {
            let size = size_of::<abi::Declaration>();
            let mut option = abi::Declaration { size, ..Default::default() };
            // SAFETY: both structs outlive the call.
            call(module, |failure| unsafe { declare(index, &mut option, failure) })
                .map_err(|fault| fault.message)?;
            if option.name.is_null() {
                return Ok(Self(options));
            }
            // SAFETY: the name is valid until this thread next calls `declare`.
            let name = unsafe { text(option.name, "an option's name") }?;
            let abi::Declaration { content, role, .. } = option;
            // A role from a later release may ask for a limit that this one would not hold it to.
            if Role::from_code(role).is_none() {
                return Err(format!("its option `{name}` has the unknown role {role}"));
            }
            let declared = Declared { content, may_change: option.may_change != 0, role };
            options.insert(name, declared);
        }
        Err(format!("it declares more than {MOST_OPTIONS} options"))
    }

    pub fn content(&self, option: &str) -> Content {
        match self.0.get(option) {
            Some(declared) => Content::from_code(declared.content),
            // The host reads this one itself, as the name of one of its connections.
            None if option == "connection" => Content::Plain,
            None => Content::Secret,
        }
    }

    pub fn may_change(&self, option: &str) -> bool {
        self.0.get(option).is_some_and(|declared| declared.may_change)
    }

    pub fn role(&self, option: &str) -> Role {
        self.0.get(option).and_then(|it| Role::from_code(it.role)).unwrap_or(Role::None)
    }

    /// The names of the options that have this role.
    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str).filter(move |name| self.role(name) == role)
    }

    /// Those of `options` that have this role, with their values.
    ///
    /// Modules had no roles at first, and four names stood for them. Stored digests and the limit on
    /// commands rest on that, so an option with such a name and no role still counts.
    pub fn given<'o>(
        &self,
        role: Role,
        options: &'o RawOptions,
    ) -> impl Iterator<Item = (&'o String, &'o Value)> {
        let usual = match role {
            Role::Location => Some("path"),
            Role::Query => Some("query"),
            Role::Table => Some("table"),
            Role::Command => Some("command"),
            _ => None,
        };
        let declared = options.iter().filter(move |(name, _)| self.role(name) == role);
        let usual = usual.filter(|name| self.role(name) == Role::None);
        declared.chain(usual.and_then(|name| options.get_key_value(name)))
    }

    /// What the messages of a source with these options must not quote.
    pub(super) fn secrets_among(&self, options: &Value) -> Secrets {
        let mut secrets = Secrets::default();
        for (name, value) in options.as_object().into_iter().flatten() {
            match self.content(name) {
                Content::Plain | Content::Path | Content::Code => {}
                Content::Url => {
                    texts_in(value).iter().for_each(|url| secrets.add_passwords_of(url))
                }
                _ => texts_in(value).iter().for_each(|text| secrets.add(text, HIDDEN)),
            }
        }
        secrets
    }
}

/// Every string and number in an option's value, however deep.
pub fn texts_in(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Number(number) => vec![number.to_string()],
        Value::Array(items) => items.iter().flat_map(texts_in).collect(),
        Value::Object(keys) => keys.values().flat_map(texts_in).collect(),
        Value::Null | Value::Bool(_) => Vec::new(),
    }
}
