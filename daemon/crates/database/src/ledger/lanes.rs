//! What a run with several lanes stores while they are apart, and joining them into one again.

use super::checkpoints::{self, Progress};
use super::run_row::RunRow;
use crate::rules::RECORD;
use crate::{Database, Presence, TableName};
use longshore_job::Operator;
use longshore_model::fault::Result;
use longshore_model::lane::{LaneId, Numbering};
use serde_json::json;
use std::collections::HashMap;
use std::ops::Range;

/// Records which parts each lane of a new run reads, by name.
pub fn record(db: &mut dyn Database, run: &mut RunRow, parts: &[Vec<&str>]) -> Result<()> {
    for (lane, names) in LaneId::all(parts.len()).zip(parts) {
        checkpoints::insert(db, run, "lane", &lane.to_string(), &json!(names).to_string())?;
    }
    run.split(db, parts.len())
}

/// The place among the run's lanes of the one that each part was given to, by the part's name.
pub fn of_parts(db: &mut dyn Database, run: &RunRow) -> Result<HashMap<String, usize>> {
    let (log, mut lanes) = (&run.detail.tables.log, HashMap::new());
    for row in
        db.query(&format!("SELECT name, detail FROM {} WHERE kind = 'lane'", log.sql()), &[])?
    {
        let (lane, names): (LaneId, Vec<String>) = (row[0].json(log)?, row[1].json(log)?);
        lanes.extend(names.into_iter().map(|name| (name, lane.index())));
    }
    Ok(lanes)
}

/// Makes the run one that a single lane might have read, with one checkpoint. That is returned, for the
/// caller to write. Staged records keep their numbers until they are applied, since to change them would be
/// to write them all again.
pub fn join(db: &mut dyn Database, run: &mut RunRow) -> Result<Progress> {
    let (lanes, mut numbering) = (Progress::of_lanes(db, run)?, Numbering::default());
    lanes.iter().for_each(|lane| numbering.push(lane.counts.read));
    let mut total = Progress::total(&lanes);
    if run.detail.operator == Operator::Stream {
        close_gaps(db, run, &numbering, false)?;
    } else {
        add_up_ranges(db, run, &lanes)?;
        total.numbering = numbering;
    }
    let others = "kind IN ('lane', 'parts', 'lease') OR (kind = 'checkpoint' AND name <> '')";
    db.execute(&format!("DELETE FROM {} WHERE {others}", run.detail.tables.log.sql()), &[])?;
    run.detail.lanes = 1;
    run.detail.sharing.iter_mut().for_each(|sharing| sharing.deal = None);
    run.save(db)?;
    Ok(total)
}

/// The lane that ends a part has written its delivery, and knew only of its own range's rejects.
fn add_up_ranges(db: &mut dyn Database, run: &RunRow, lanes: &[Progress]) -> Result<()> {
    let mut earlier = HashMap::<_, (u64, bool)>::new();
    for range in lanes.iter().filter_map(|lane| Some(&lane.part.as_ref()?.delivery)) {
        let (rejected, has_converted) = earlier.entry(&range.part.name).or_default();
        *rejected += range.rejected;
        *has_converted |= range.has_converted;
    }
    if earlier.is_empty() {
        return Ok(());
    }
    for mut part in checkpoints::parts(db, run)? {
        let Some((rejected, has_converted)) = earlier.get(&part.part.name) else { continue };
        part.rejected += rejected;
        part.has_converted |= has_converted;
        checkpoints::add_part(db, run, &part)?;
    }
    Ok(())
}

/// Numbers the rejects from 1 with no gaps, and with `keeps_work` the work tables' records too. The caller
/// saves the run.
pub fn close_gaps(
    db: &mut dyn Database,
    run: &mut RunRow,
    numbering: &Numbering,
    keeps_work: bool,
) -> Result<()> {
    if numbering.lanes() < 2 {
        return Ok(());
    }
    let headings = &mut run.detail.headings;
    headings.iter_mut().for_each(|heading| heading.from = numbering.place(heading.from));
    headings.dedup_by(|later, earlier| {
        later.heading == earlier.heading && later.fields == earlier.fields
    });
    let update = |table: &TableName, column: &str| {
        let (gap, second) = (gap_of(numbering, column, 1..numbering.lanes()), start_of(1));
        format!("UPDATE {} SET {column} = {column} - {gap} WHERE {column} >= {second}", table.sql())
    };
    for table in run.detail.tables.error_tables() {
        if matches!(db.presence(table)?, Presence::Marked(_)) && !db.is_empty(table)? {
            let sql = format!("{} AND run_id = $1", update(table, "record_no"));
            db.execute(&sql, &[run.id.0.as_str().into()])?;
        }
    }
    let mut kept = run.detail.tables.work_tables().filter(|_| keeps_work);
    kept.try_for_each(|table| db.execute(&update(table, RECORD), &[]).map(drop))
}

/// An expression for the gap of the number in `column`. It finds the lane among `lanes` by halving.
fn gap_of(numbering: &Numbering, column: &str, lanes: Range<usize>) -> String {
    if lanes.len() == 1 {
        return numbering.gap(lanes.start).to_string();
    }
    let middle = lanes.start.midpoint(lanes.end);
    let [low, high] =
        [lanes.start..middle, middle..lanes.end].map(|it| gap_of(numbering, column, it));
    format!("CASE WHEN {column} < {} THEN {low} ELSE {high} END", start_of(middle))
}

fn start_of(index: usize) -> u64 {
    LaneId::at(index).records().start
}
