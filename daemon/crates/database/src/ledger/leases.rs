//! The lanes of a run that loaders share, as rows of its log table.
//!
//! | `kind` | `detail` | lasts |
//! | --- | --- | --- |
//! | `parts` | the lane's [`Allotment`] | until the lanes are joined |
//! | `lease` | the token of the connection that took the lane last | from when the lane can be read until its last commit |
//!
//! A token is a [name](crate::Leases) that one connection has. So a lease is void once that connection has
//! ended, and by then nothing of it can commit any more. Every change to these rows is made under the lock
//! on the run's row.

use super::checkpoints::{self, Progress, Underway};
use super::run_row::RunRow;
use super::sharing::Total;
use crate::{Database, Datum, joined};
use longshore_format::Extent;
use longshore_model::fault::Result;
use longshore_model::lane::LaneId;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// Each loader holds at most one lease.
pub const MOST_LOADERS: usize = 64;
/// How many rows one statement inserts.
const AT_ONCE: usize = 50;

/// What one lane reads. Stored as JSON; a later release may add keys, with defaults.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Allotment {
    pub parts: Vec<Underway>,
    pub reach: Reach,
}

/// How far a lane reads.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// To the end of its parts.
    #[default]
    End,
    /// About this many bytes of its one part. The next lane waits to be told where that is.
    Bytes(u64),
    /// Up to this record, where the next lane goes on. The part's records so far have this extent.
    Record(u64, Option<Extent>),
}

/// A lane as it is dealt.
pub struct Dealt {
    pub progress: Progress,
    pub allotment: Allotment,
    /// It has something left to read, and knows where to start.
    pub is_open: bool,
}

/// Opens the run to other loaders. These lanes take the place of any that it has.
pub fn deal(db: &mut dyn Database, run: &mut RunRow, lanes: &[Dealt]) -> Result<()> {
    let log = run.detail.tables.log.sql();
    let old = "kind IN ('checkpoint', 'lane', 'parts', 'lease')";
    db.execute(&format!("DELETE FROM {log} WHERE {old}"), &[])?;
    let rows = lanes.iter().flat_map(|Dealt { progress, allotment, is_open }| {
        let lane = progress.lane;
        let checkpoint = ("checkpoint", checkpoints::name_of(lane), json!(progress).to_string());
        let parts = ("parts", name_of(lane), json!(allotment).to_string());
        [checkpoint, parts].into_iter().chain(is_open.then(|| ("lease", name_of(lane), "".into())))
    });
    for rows in rows.collect::<Vec<_>>().chunks(AT_ONCE) {
        let places = (1..=rows.len()).map(|n| 3 * n);
        let values = places.map(|at| format!("($1, ${at}, ${}, $2, ${})", at + 1, at + 2));
        let texts = rows.iter().flat_map(|(kind, name, detail)| [*kind, name, detail]);
        let own = [run.id.0.as_str().into(), run.attempt.into()];
        let params: Vec<Datum> = own.into_iter().chain(texts.map(Datum::from)).collect();
        db.execute(&format!("INSERT INTO {log} VALUES {}", joined(values, ", ")), &params)?;
    }
    let add = |sum: Total, lane: &Dealt| sum.moved(Total::default(), Total::of(&lane.progress));
    run.share(db, lanes.len(), lanes.iter().fold(Total::default(), add))
}

/// The lanes as they are now. `checkpoints` are theirs.
pub fn dealt(
    db: &mut dyn Database,
    run: &RunRow,
    checkpoints: Vec<Progress>,
) -> Result<Vec<Dealt>> {
    let (allotments, open) = (allotments(db, run)?, open_lanes(db, run, usize::from(u16::MAX))?);
    let lanes = checkpoints.into_iter().zip(allotments).map(|(progress, allotment)| {
        let is_open = open.binary_search_by_key(&progress.lane, |(lane, _)| *lane).is_ok();
        Dealt { progress, allotment, is_open }
    });
    Ok(lanes.collect())
}

/// In the lanes' order.
pub fn allotments(db: &mut dyn Database, run: &RunRow) -> Result<Vec<Allotment>> {
    let log = &run.detail.tables.log;
    let sql = format!("SELECT detail FROM {} WHERE kind = 'parts' ORDER BY name", log.sql());
    db.query(&sql, &[])?.iter().map(|row| row[0].json(log)).collect()
}

/// The first lane that has not ended. All those before it have, and `None` means that all have.
pub fn first_open(db: &mut dyn Database, run: &RunRow) -> Result<Option<LaneId>> {
    Ok(open_lanes(db, run, 1)?.pop().map(|(lane, _)| lane))
}

/// The first lane that can be read, and that no live connection has.
pub fn first_free(db: &mut dyn Database, run: &RunRow) -> Result<Option<LaneId>> {
    let lanes = open_lanes(db, run, MOST_LOADERS + 1)?;
    let is_leased = are_leased(db, &lanes)?;
    Ok(lanes.iter().zip(is_leased).find(|(_, is_leased)| !is_leased).map(|((lane, _), _)| *lane))
}

/// Whether any live connection has a lane.
pub fn is_any_leased(db: &mut dyn Database, run: &RunRow) -> Result<bool> {
    if run.deal().is_none() || !run.detail.tables.has_log(db)? {
        return Ok(false);
    }
    let lanes = open_lanes(db, run, usize::from(u16::MAX))?;
    Ok(are_leased(db, &lanes)?.contains(&true))
}

/// Gives a free lane to the connection that has `token`. Returns its checkpoint and what it reads.
pub fn take(
    db: &mut dyn Database,
    run: &RunRow,
    lane: LaneId,
    token: &str,
) -> Result<(Progress, Allotment)> {
    set(db, run, ("lease", lane), token)?;
    let allotment = get(db, run, ("parts", lane))?.json(&run.detail.tables.log)?;
    Ok((Progress::of_lane(db, run, lane)?, allotment))
}

pub fn is_held(db: &mut dyn Database, run: &RunRow, lane: LaneId, token: &str) -> Result<bool> {
    Ok(get(db, run, ("lease", lane))?.text() == Some(token))
}

/// Settles how far a lane reads. If that is not to the end of its part, `next` is where the next lane starts.
pub fn settle_reach(
    db: &mut dyn Database,
    run: &RunRow,
    (lane, allotment): (LaneId, &Allotment),
    next: Option<Progress>,
) -> Result<()> {
    set(db, run, ("parts", lane), &json!(allotment).to_string())?;
    let Some(next) = next else { return Ok(()) };
    let Allotment { reach, .. } =
        get(db, run, ("parts", next.lane))?.json(&run.detail.tables.log)?;
    let rest = Allotment { parts: allotment.parts.clone(), reach };
    set(db, run, ("parts", next.lane), &json!(rest).to_string())?;
    next.store(db, run)?;
    checkpoints::insert(db, run, "lease", &name_of(next.lane), "")
}

/// Belongs in the transaction of the lane's last checkpoint.
pub fn end(db: &mut dyn Database, run: &RunRow, lane: LaneId) -> Result<()> {
    let sql =
        format!("DELETE FROM {} WHERE kind = 'lease' AND name = $1", run.detail.tables.log.sql());
    db.execute(&sql, &[name_of(lane).as_str().into()]).map(drop)
}

/// The first so many lanes that have a lease, each with its token.
fn open_lanes(db: &mut dyn Database, run: &RunRow, most: usize) -> Result<Vec<(LaneId, String)>> {
    let log = &run.detail.tables.log;
    let sql = format!("SELECT name, detail FROM {} WHERE kind = 'lease' ORDER BY name", log.sql());
    let rows = db.query(&db.dialect().limited(&sql, most as u64), &[])?;
    let lane = |name: String| Datum::from(name.trim_start_matches('0')).json(log);
    rows.iter().map(|row| Ok((lane(row[0].string())?, row[1].string()))).collect()
}

fn are_leased(db: &mut dyn Database, lanes: &[(LaneId, String)]) -> Result<Vec<bool>> {
    let tokens: Vec<_> = lanes.iter().map(|it| it.1.clone()).filter(|it| !it.is_empty()).collect();
    let taken = if tokens.is_empty() { Vec::new() } else { db.names_taken(&tokens)? };
    let mut taken = taken.into_iter();
    Ok(lanes.iter().map(|(_, token)| !token.is_empty() && taken.next() == Some(true)).collect())
}

fn get(db: &mut dyn Database, run: &RunRow, (kind, lane): (&str, LaneId)) -> Result<Datum> {
    let sql =
        format!("SELECT detail FROM {} WHERE kind = $1 AND name = $2", run.detail.tables.log.sql());
    db.value(&sql, &[kind.into(), name_of(lane).as_str().into()])
}

fn set(
    db: &mut dyn Database,
    run: &RunRow,
    (kind, lane): (&str, LaneId),
    detail: &str,
) -> Result<()> {
    let log = run.detail.tables.log.sql();
    let sql = format!("UPDATE {log} SET detail = $1 WHERE kind = $2 AND name = $3");
    db.execute(&sql, &[detail.into(), kind.into(), name_of(lane).as_str().into()]).map(drop)
}

/// These sort as the lanes do.
fn name_of(lane: LaneId) -> String {
    format!("{lane:05}")
}
