//! All that the catalog says of a table, apart from which table it is and how its rows lie on disk.

use crate::{Blueprint, Datum, TableName};
use longshore_model::fault::Result;
use longshore_model::text::digest;
use serde_json::Value;

pub const QUERY: &str = include_str!("portrait.sql");

/// Oids, figures and hints that differ between any two tables, and expressions that are there as SQL too.
const INCIDENTAL: &str = "oid reltype relfilenode reltoastrelid relrewrite relpages reltuples relallvisible \
    relallfrozen relfrozenxid relminmxid relhasindex relhasrules relhastriggers relhassubclass \
    attrelid attcacheoff atthasmissing attmissingval indexrelid indrelid indcheckxmin indexprs indpred \
    conrelid conindid conbin seqrelid typrelid typelem typarray";

/// What a successor is given only at the swap.
const HANDED_OVER: &str =
    "relowner typowner relacl attacl comment relreplident indisreplident indisclustered sequence";

/// An object with a member for the table, and for each of its indexes and sequences.
#[derive(PartialEq)]
pub struct Portrait(serde_json::Map<String, Value>);

impl Portrait {
    pub fn read(answer: &Datum, table: &TableName) -> Result<Self> {
        Ok(Self(answer.json(table)?).without(INCIDENTAL))
    }

    pub fn blueprint(self) -> Blueprint {
        let later_indexes = self.0.values().filter(|it| it["index"].is_object()).count();
        let made_from = Value::Object(self.without(HANDED_OVER).0);
        Blueprint { digest: digest(&made_from.to_string()), later_indexes }
    }

    /// Where the two first differ, such as `t_pkey.index.definition`.
    pub fn difference(self, other: Self) -> Option<String> {
        (self != other).then(|| path(&Value::Object(self.0), &Value::Object(other.0)).join("."))
    }

    fn without(mut self, keys: &str) -> Self {
        let keys: Vec<_> = keys.split_whitespace().collect();
        self.0.values_mut().for_each(|relation| remove(relation, &keys));
        self
    }
}

fn remove(value: &mut Value, keys: &[&str]) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| remove(item, keys)),
        Value::Object(members) => {
            members.retain(|key, _| !keys.contains(&key.as_str()));
            members.values_mut().for_each(|member| remove(member, keys));
        }
        _ => {}
    }
}

fn path(a: &Value, b: &Value) -> Vec<String> {
    match (a, b) {
        (Value::Array(a), Value::Array(b)) => {
            a.iter().zip(b).find(|(a, b)| a != b).map_or(Vec::new(), |(a, b)| path(a, b))
        }
        (Value::Object(ours), Value::Object(theirs)) => {
            let key = ours.keys().chain(theirs.keys()).find(|key| a[key] != b[key]);
            key.map_or(Vec::new(), |key| [vec![key.clone()], path(&a[key], &b[key])].concat())
        }
        _ => Vec::new(),
    }
}
