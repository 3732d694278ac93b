//! The keys of one step of a job file, and where in the script they came from.

use crate::mistake::Place;
use toml::{Table, Value};

#[derive(Default)]
pub struct Step {
    pub keys: Table,
    /// Where some of the keys came from. The empty key is the step itself.
    pub origins: Vec<(String, Place)>,
}

impl Step {
    pub fn put(&mut self, key: &str, value: impl Into<Value>) {
        self.keys.insert(key.into(), value.into());
    }

    pub fn put_in(&mut self, table: &str, key: &str, value: impl Into<Value>) {
        put_in(&mut self.keys, table, key, value.into());
    }

    /// The bytes of its keys and values.
    pub fn size(&self) -> usize {
        self.keys.values().map(size).sum()
    }
}

pub fn put_in(keys: &mut Table, table: &str, key: &str, value: Value) {
    if let Value::Table(inner) = keys.entry(table).or_insert(Table::new().into()) {
        inner.insert(key.into(), value);
    }
}

fn size(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Table(keys) => keys.iter().map(|(key, value)| key.len() + size(value)).sum(),
        _ => 0,
    }
}
