//! What a run's row says that the job's own SQL has left in its session, beyond its plain settings.

use crate::TemporaryObject;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Leftovers {
    /// By their names.
    pub settings: BTreeMap<String, LeftSetting>,
    pub objects: Vec<TemporaryObject>,
    /// Those that ended with an earlier connection.
    pub lost_objects: Vec<TemporaryObject>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct LeftSetting {
    /// `None` if it may be a secret.
    pub value: Option<String>,
    pub digest: String,
    /// It was seen after the commit. Until then it cannot be told from one that ends with its
    /// transaction.
    pub is_lasting: bool,
}

impl Leftovers {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
