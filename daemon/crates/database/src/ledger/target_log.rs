//! `longshore_targets`: a row for each table that is loaded, with what all jobs must know of it.

use super::permanent::{Permanent, from_later_release};
use crate::{Database, Datum, OwnTypes, Subject, TableName};
use longshore_format::Conventions;
use longshore_model::fault::Result;
use longshore_model::name::JobName;
use longshore_model::state::RunId;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeMap;

pub const TABLE: Permanent = Permanent {
    purpose: "targets",
    columns,
    indexes: |_, _| Vec::new(),
    keys: &[],
    subject: Subject::Target,
};
const VERSION: u64 = 1;
const ROW: &str = "target_schema = $1 AND target_name = $2";

/// Stored as JSON. A later release may add keys, with defaults.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TargetLog {
    /// Rises whenever a run finds the table empty. The rows of a delivery from an earlier era are gone.
    pub era: u64,
    /// Deliveries from before this era are forgotten.
    pub first_era: u64,
    /// Set if the table's latest load replaced it.
    pub replaced: Option<Replacement>,
    /// For each job whose own SQL has emptied or dropped the table after loading it, the number of its
    /// latest delivery at the time.
    pub drained: BTreeMap<JobName, u64>,
    /// Set if `import --create` made the table, and had to infer how to read its source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub creator: Option<Creator>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Creator {
    pub job: JobName,
    pub conventions: Conventions,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Replacement {
    pub job: JobName,
    pub run: RunId,
    pub files: usize,
    /// A later step of the same job has loaded more.
    #[serde(default)]
    pub is_added_to: bool,
    /// The source that it read, as a delivery names it. Empty if that is not known.
    #[serde(default)]
    pub glob: String,
}

/// The tables of that name that this connection can read.
pub struct TargetLogs(Vec<TableName>);

impl TargetLogs {
    pub fn find(db: &mut dyn Database) -> Result<Self> {
        TABLE.find(db).map(Self)
    }

    /// `None` for a table that no run of this release has loaded.
    pub fn read(&self, db: &mut dyn Database, target: &TableName) -> Result<Option<TargetLog>> {
        let own = as_seen(db, target)?;
        match self.row(db, &own)? {
            None if own != *target => self.row(db, target),
            found => Ok(found),
        }
    }

    fn row(&self, db: &mut dyn Database, target: &TableName) -> Result<Option<TargetLog>> {
        for table in &self.0 {
            let sql = format!("SELECT version, detail FROM {} WHERE {ROW}", table.sql());
            if let Some(row) = db.query(&sql, &key(target))?.pop() {
                return match row[0].number() {
                    VERSION => row[1].json(table).map(Some),
                    _ => Err(from_later_release(table)),
                };
            }
        }
        Ok(None)
    }

    /// Changes a target's row. One that is missing goes into the table of the schema `home`.
    pub fn change(
        &mut self,
        db: &mut dyn Database,
        target: &TableName,
        home: &str,
        change: impl FnOnce(&mut TargetLog),
    ) -> Result<TargetLog> {
        let own = as_seen(db, target)?;
        let found = self.row(db, &own)?;
        let mut log = found
            .clone()
            .map_or_else(|| self.row(db, target), |log| Ok(Some(log)))?
            .unwrap_or_default();
        change(&mut log);
        let params = [&key(&own)[..], &[json!(log).into()]].concat();
        if found.is_none() {
            let table = TABLE.of_schema(db, home)?.0;
            db.execute(
                &format!("INSERT INTO {} VALUES ($1, $2, {VERSION}, $3)", table.sql()),
                &params,
            )?;
            self.0.extend((!self.0.contains(&table)).then_some(table));
        } else if found.as_ref() != Some(&log) {
            for table in &self.0 {
                db.execute(
                    &format!("UPDATE {} SET detail = $3 WHERE {ROW}", table.sql()),
                    &params,
                )?;
            }
        }
        Ok(log)
    }
}

/// A table can be empty to one role and not to another, so under row security each has a row of its own.
fn as_seen(db: &mut dyn Database, target: &TableName) -> Result<TableName> {
    let name = db.partial_viewer(target)?.map(|role| format!("{} as {role} sees it", target.name));
    Ok(TableName { name: name.unwrap_or_else(|| target.name.clone()), ..target.clone() })
}

fn key(target: &TableName) -> [Datum; 2] {
    [target.schema.as_str().into(), target.name.as_str().into()]
}

fn columns(OwnTypes { word, text, primary_key, .. }: OwnTypes) -> String {
    format!(
        "target_schema {word} NOT NULL, target_name {word} NOT NULL, version bigint NOT NULL, \
         detail {text} NOT NULL, {primary_key} (target_schema, target_name)"
    )
}
