//! What a copy of a whole database stores: a part of its run's row, and tables that serve all its targets.

use super::own_names::{OwnTables, TableSet};
use super::permanent::from_later_release;
use super::rejects;
use crate::rules::WorkDefinition;
use crate::{CLOSED, Database, Datum, Dialect, MARK, OwnTypes, Presence, TableName};
use longshore_model::fault::{Fault, Result};
use longshore_model::name::{Identifier, JobName};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Of the entries in the log table.
const VERSION: u64 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub struct CopyRecord {
    /// A digest of what is copied, and how.
    pub work: String,
    /// One for each of the run's targets.
    pub sources: Vec<CopiedTable>,
    /// All the tables have been made.
    pub is_set_up: bool,
    /// It has ended with a broken key, or with rows that differ from the source's.
    pub is_flawed: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct CopiedTable {
    pub name: TableName,
    /// A digest of its columns and its key.
    pub shape: String,
}

impl OwnTables {
    /// Each of `targets` comes with whether it is new. The others get a work table.
    pub fn of_copy(
        dialect: &dyn Dialect,
        job: &JobName,
        home: &str,
        targets: &[(&TableName, bool)],
    ) -> Self {
        let name = |suffix: &str| {
            let text = format!("{}{suffix}", dialect.cut_name(job.as_str(), suffix.len()));
            TableName {
                schema: home.into(),
                name: dialect.stored_name(&Identifier { text, quoted: false }),
            }
        };
        let set = |(place, (target, is_new)): (usize, &(&TableName, bool))| TableSet {
            target: (*target).clone(),
            work: (!is_new).then(|| name(&format!("_WT{}", place + 1))),
            et: name("_ET"),
            uv: name("_ET"),
        };
        Self {
            sets: targets.iter().enumerate().map(set).collect(),
            log: name("_RL"),
            schema: Some(home.into()),
            // Its log has no checkpoints of a load's.
            are_put_off: true,
            ..Self::none_in(home)
        }
    }
}

fn mark() -> String {
    format!("{MARK}copy:{VERSION}")
}

/// Whether a copy has made the table. It fails if the name is taken by any other.
pub fn is_there(db: &mut dyn Database, table: &TableName) -> Result<bool> {
    match db.presence(table)? {
        Presence::Absent => Ok(false),
        Presence::Marked(found) if found.starts_with(&mark()) => Ok(true),
        _ => Err(Fault::job(format!(
            "the copy needs a table {table} of its own, and that name is taken"
        ))
        .advise("Give the job another name with --name.")),
    }
}

/// Makes an empty table of the copy's, in place of one that an earlier attempt may have left.
fn create(db: &mut dyn Database, table: &TableName, columns: &str) -> Result<()> {
    remove(db, table)?;
    db.create(table, columns, &format!("{}{CLOSED}", mark()))
        .map_err(|fault| fault.within(format!("creating {table}")))
}

/// The same, for the work table of `target`.
pub fn create_work(
    db: &mut dyn Database,
    (table, target): (&TableName, &TableName),
    work: &WorkDefinition,
) -> Result<()> {
    let Some(placement) = work.beside(target) else { return create(db, table, work) };
    create(db, table, &placement.columns(work))?;
    db.lay_beside(table, placement).map_err(|fault| fault.within(format!("creating {table}")))
}

pub fn remove(db: &mut dyn Database, table: &TableName) -> Result<()> {
    if is_there(db, table).unwrap_or(false) { db.drop_table(table) } else { Ok(()) }
}

/// The error table keeps the rejects of earlier runs.
pub fn create_log_and_errors(db: &mut dyn Database, tables: &OwnTables) -> Result<()> {
    let types @ OwnTypes { word, text, primary_key, .. } = db.dialect().own_types();
    let columns = format!(
        "kind {word} NOT NULL, entry bigint NOT NULL, version bigint NOT NULL, detail {text} NOT NULL, {primary_key} (kind, entry)"
    );
    create(db, &tables.log, &columns)?;
    let errors = &tables.sets[0].et;
    if is_there(db, errors)? { Ok(()) } else { create(db, errors, &rejects::columns(types, false)) }
}

/// The numbered entries of one kind in a copy's log table.
#[derive(Clone, Copy)]
pub struct Entries<'a> {
    pub log: &'a TableName,
    pub kind: &'static str,
}

impl Entries<'_> {
    pub fn add(self, db: &mut dyn Database, number: u64, entry: &impl Serialize) -> Result<()> {
        let sql = format!(
            "INSERT INTO {} (kind, entry, version, detail) VALUES ($1, $2, {VERSION}, $3)",
            self.log.sql()
        );
        db.execute(&sql, &self.values(number, entry)).map(drop)
    }

    pub fn change(self, db: &mut dyn Database, number: u64, entry: &impl Serialize) -> Result<()> {
        let sql =
            format!("UPDATE {} SET detail = $3 WHERE kind = $1 AND entry = $2", self.log.sql());
        db.execute(&sql, &self.values(number, entry)).map(drop)
    }

    /// In the order of their numbers.
    pub fn read<T: DeserializeOwned>(self, db: &mut dyn Database) -> Result<Vec<T>> {
        let sql = format!(
            "SELECT version, detail FROM {} WHERE kind = $1 ORDER BY entry",
            self.log.sql()
        );
        let entry = |row: &Vec<Datum>| match row[0].number() {
            VERSION => row[1].json(self.log),
            _ => Err(from_later_release(self.log)),
        };
        db.query(&sql, &[self.kind.into()])?.iter().map(entry).collect()
    }

    fn values(self, number: u64, entry: &impl Serialize) -> [Datum; 3] {
        [self.kind.into(), number.into(), serde_json::json!(entry).into()]
    }
}
