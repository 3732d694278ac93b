//! What a module has declared of its options.

use super::handle::{call, text};
use longshore_model::secrets::{HIDDEN, Secrets};
use longshore_plugin_api::Content;
use longshore_plugin_api::abi::{self, Table};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

const MOST_OPTIONS: usize = 1000;

/// Each option's `CONTENT_` constant, and whether it may change. One that is not here is a secret
/// that may not.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Declarations(BTreeMap<String, Declared>);

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Declared {
    content: u32,
    may_change: bool,
}

impl Declarations {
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
            let declared = Declared { content: option.content, may_change: option.may_change != 0 };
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

    /// What the messages of a source with these options must not quote.
    pub(super) fn secrets_among(&self, options: &Value) -> Secrets {
        let mut secrets = Secrets::default();
        for (name, value) in options.as_object().into_iter().flatten() {
            match self.content(name) {
                Content::Plain | Content::Path | Content::Code => {}
                Content::Url => each_text(value, &mut |url| secrets.add_passwords_of(url)),
                _ => each_text(value, &mut |text| secrets.add(text, HIDDEN)),
            }
        }
        secrets
    }
}

fn each_text(value: &Value, take: &mut dyn FnMut(&str)) {
    match value {
        Value::String(text) => take(text),
        Value::Number(number) => take(&number.to_string()),
        Value::Array(items) => items.iter().for_each(|item| each_text(item, take)),
        Value::Object(keys) => keys.values().for_each(|item| each_text(item, take)),
        Value::Null | Value::Bool(_) => {}
    }
}
