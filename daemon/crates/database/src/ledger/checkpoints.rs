//! The log table: where a run has got to, written in the same transaction as its rows.
//!
//! | `kind` | `name` | `detail` |
//! | --- | --- | --- |
//! | `checkpoint` | empty for the first lane, else the lane's number | that lane's [`Progress`] |
//! | `lane` | the lane's number, if there are several | the names of its parts |
//! | `parts`, `lease` | a lane's number, if loaders share the run | see `leases.rs` |
//! | `delivery` | a part that is read to its end | its delivery |
//! | `rejects` | empty | the first rejects that the latest pause rolled back |
//!
//! Finished parts have rows of their own, so that a checkpoint stays small however many came before.

use super::delivery::Delivery;
use super::run_row::RunRow;
use super::sharing::Total;
use crate::{Database, Dialect, OwnTypes};
use longshore_format::{Cursor, Extent};
use longshore_model::fault::Result;
use longshore_model::lane::{LaneId, Numbering};
use longshore_model::state::Reject;
use longshore_model::state::{CheckpointKind, Counts, Event};
use serde::{Deserialize, Serialize};
use serde_json::json;

pub fn columns(dialect: &dyn Dialect) -> String {
    let (OwnTypes { word, path, text, .. }, key) = (dialect.own_types(), dialect.log_key());
    format!(
        "run_id {word} NOT NULL, kind {word} NOT NULL, name {path} NOT NULL, \
         attempt bigint NOT NULL, detail {text} NOT NULL, {key}"
    )
}

/// One lane's checkpoint, which is stored as JSON. A later release may add keys, with defaults.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Progress {
    #[serde(default)]
    pub lane: LaneId,
    /// Rises with every write of the row.
    pub number: u64,
    pub kind: CheckpointKind,
    pub cursor: Cursor,
    pub counts: Counts,
    /// Records that were converted, and staged or applied.
    pub accepted: u64,
    /// Those of them that are in the run's successor table, and not in its work table.
    #[serde(default)]
    pub placed: u64,
    /// The part that the cursor is in.
    #[serde(default)]
    pub part: Option<Underway>,
    /// How many parts a leased lane has read to their ends.
    #[serde(default)]
    pub parts_read: usize,
    /// That of the work tables, once the lanes that filled them are joined.
    #[serde(default, skip_serializing_if = "Numbering::is_plain")]
    pub numbering: Numbering,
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

    /// The number of the latest record that the lane has read.
    pub fn record(&self) -> u64 {
        self.lane.records().start + self.counts.read
    }

    /// The checkpoint of each of the run's lanes that has one, in the lanes' order.
    pub fn of_lanes(db: &mut dyn Database, run: &RunRow) -> Result<Vec<Self>> {
        let log = &run.detail.tables.log;
        let sql =
            format!("SELECT detail FROM {} WHERE kind = 'checkpoint' AND run_id = $1", log.sql());
        let rows = db.query(&sql, &[run.id.0.as_str().into()])?;
        let mut all = rows.iter().map(|row| row[0].json(log)).collect::<Result<Vec<Self>>>()?;
        all.sort_by_key(|progress| progress.lane);
        Ok(all)
    }

    pub fn of_lane(db: &mut dyn Database, run: &RunRow, lane: LaneId) -> Result<Self> {
        let log = &run.detail.tables.log;
        let sql =
            format!("SELECT detail FROM {} WHERE kind = 'checkpoint' AND name = $1", log.sql());
        db.value(&sql, &[name_of(lane).as_str().into()])?.json(log)
    }

    /// How far the whole run has come. With several lanes, that is at no one point in the source.
    pub fn total(lanes: &[Self]) -> Self {
        if let [only] = lanes {
            return only.clone();
        }
        lanes.iter().fold(Self::default(), |total, lane| Self {
            number: total.number + lane.number,
            kind: if lane.kind == CheckpointKind::StartOfData { total.kind } else { lane.kind },
            counts: total.counts + lane.counts,
            accepted: total.accepted + lane.accepted,
            placed: total.placed + lane.placed,
            ..total
        })
    }

    /// The [total](Self::total) of what the log table holds.
    pub fn read(db: &mut dyn Database, run: &RunRow) -> Result<Self> {
        Ok(Self::total(&Self::of_lanes(db, run)?))
    }

    pub fn write(
        &mut self,
        db: &mut dyn Database,
        run: &RunRow,
        kind: CheckpointKind,
    ) -> Result<()> {
        self.number += 1;
        self.kind = kind;
        if run.detail.tables.are_put_off { Ok(()) } else { self.store(db, run) }
    }

    pub(super) fn store(&self, db: &mut dyn Database, run: &RunRow) -> Result<()> {
        let (log, name) = (run.detail.tables.log.sql(), name_of(self.lane));
        let set = "attempt = $1, detail = $2 WHERE kind = 'checkpoint' AND name = $3";
        let values = [run.attempt.into(), json!(self).into(), name.as_str().into()];
        if db.execute(&format!("UPDATE {log} SET {set}"), &values)? == 0 {
            insert(db, run, "checkpoint", &name, &json!(self).to_string())?;
        }
        Ok(())
    }
}

impl Total {
    pub fn of(progress: &Progress) -> Self {
        Self { number: progress.number, counts: progress.counts, accepted: progress.accepted }
    }
}

pub(super) fn name_of(lane: LaneId) -> String {
    if lane == LaneId::FIRST { String::new() } else { lane.to_string() }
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

/// Keeps the rejects that a pause has rolled back, in place of those of an earlier one.
pub fn keep_rejects(db: &mut dyn Database, run: &RunRow, rejects: &[Reject]) -> Result<()> {
    db.script(&format!("DELETE FROM {} WHERE kind = 'rejects'", run.detail.tables.log.sql()))?;
    if rejects.is_empty() {
        Ok(())
    } else {
        insert(db, run, "rejects", "", &json!(rejects).to_string())
    }
}

pub fn kept_rejects(db: &mut dyn Database, run: &RunRow) -> Result<Vec<Reject>> {
    let log = &run.detail.tables.log;
    let sql = format!("SELECT detail FROM {} WHERE kind = 'rejects' AND run_id = $1", log.sql());
    db.query(&sql, &[run.id.0.as_str().into()])?
        .first()
        .map_or(Ok(Vec::new()), |row| row[0].json(log))
}

pub(crate) fn insert(
    db: &mut dyn Database,
    run: &RunRow,
    kind: &str,
    name: &str,
    detail: &str,
) -> Result<()> {
    let sql = format!("INSERT INTO {} VALUES ($1, $2, $3, $4, $5)", run.detail.tables.log.sql());
    let row =
        [run.id.0.as_str().into(), kind.into(), name.into(), run.attempt.into(), detail.into()];
    db.execute(&sql, &row).map(drop)
}
