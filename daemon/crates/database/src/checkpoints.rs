//! The log table: where a run has got to, written in the same transaction as its rows.
//!
//! One row holds the checkpoint. One more for each finished part holds its delivery, so that a
//! checkpoint stays small however many files came before it.

use super::delivery::Delivery;
use super::ledger::RunRow;
use super::{Database, OwnTypes};
use longshore_format::{Cursor, Extent};
use longshore_model::fault::Result;
use longshore_model::state::{CheckpointKind, Counts, Event};
use serde::{Deserialize, Serialize};
use serde_json::json;

pub fn columns(OwnTypes { word, path, text, primary_key, .. }: OwnTypes) -> String {
    format!(
        "run_id {word} NOT NULL, kind {word} NOT NULL, name {path} NOT NULL, \
         attempt bigint NOT NULL, detail {text} NOT NULL, {primary_key} (kind, name)"
    )
}

/// Stored as JSON. A later release may add keys, with defaults.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Progress {
    /// Rises with every write of the row.
    pub number: u64,
    pub kind: CheckpointKind,
    pub cursor: Cursor,
    pub counts: Counts,
    /// Records that were converted, and staged or applied.
    pub accepted: u64,
    /// The part that the cursor is in.
    #[serde(default)]
    pub part: Option<Underway>,
}

/// A part that is being read, or is yet to be.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Underway {
    pub delivery: Delivery,
    /// What the part must start with, since its first records are left out as loaded.
    pub start: Option<Extent>,
}

impl Progress {
    /// Whether the source has been read to its end.
    pub fn acquired(&self) -> bool {
        matches!(self.kind, CheckpointKind::EndOfData | CheckpointKind::Range)
    }

    pub fn event(&self) -> Event {
        Event::Checkpoint { number: self.number, kind: self.kind, counts: self.counts }
    }

    /// `None` if the table holds no checkpoint of this run.
    pub fn read(db: &mut dyn Database, run: &RunRow) -> Result<Option<Self>> {
        let log = &run.detail.tables.log;
        let sql =
            format!("SELECT detail FROM {} WHERE kind = 'checkpoint' AND run_id = $1", log.sql());
        let rows = db.query(&sql, &[run.id.0.as_str().into()])?;
        rows.first().map(|row| row[0].json(log)).transpose()
    }

    pub fn write(
        &mut self,
        db: &mut dyn Database,
        run: &RunRow,
        kind: CheckpointKind,
    ) -> Result<()> {
        self.number += 1;
        self.kind = kind;
        let log = run.detail.tables.log.sql();
        let update =
            format!("UPDATE {log} SET attempt = $1, detail = $2 WHERE kind = 'checkpoint'");
        if db.execute(&update, &[run.attempt.into(), json!(self).into()])? == 0 {
            insert(db, run, "checkpoint", "", &json!(self).to_string())?;
        }
        Ok(())
    }
}

pub fn add_part(db: &mut dyn Database, run: &RunRow, part: &Delivery) -> Result<()> {
    let (log, name) = (run.detail.tables.log.sql(), part.part.name.as_str());
    db.execute(
        &format!("DELETE FROM {log} WHERE kind = 'delivery' AND name = $1"),
        &[name.into()],
    )?;
    insert(db, run, "delivery", name, &json!(part).to_string())
}

/// The parts that the run has read to their end, by name.
pub fn parts(db: &mut dyn Database, run: &RunRow) -> Result<Vec<Delivery>> {
    let log = &run.detail.tables.log;
    let sql = format!("SELECT detail FROM {} WHERE kind = 'delivery'", log.sql());
    let rows = db.query(&sql, &[])?;
    let mut parts = rows.iter().map(|row| row[0].json(log)).collect::<Result<Vec<Delivery>>>()?;
    parts.sort_by(|a, b| a.part.name.cmp(&b.part.name));
    Ok(parts)
}

fn insert(db: &mut dyn Database, run: &RunRow, kind: &str, name: &str, detail: &str) -> Result<()> {
    let sql = format!("INSERT INTO {} VALUES ($1, $2, $3, $4, $5)", run.detail.tables.log.sql());
    let row =
        [run.id.0.as_str().into(), kind.into(), name.into(), run.attempt.into(), detail.into()];
    db.execute(&sql, &row).map(drop)
}
