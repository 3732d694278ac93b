//! What a run with several lanes stores while they are apart, and joining them into one again.

use super::checkpoints::{self, Progress};
use super::run_row::RunRow;
use crate::{Database, Presence};
use longshore_model::fault::Result;
use longshore_model::lane::LaneId;
use serde_json::json;
use std::collections::HashMap;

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

/// Makes the run one that a single lane might have read: its records are numbered from 1 with no
/// gaps, and it has one checkpoint. That is returned, for the caller to write.
pub fn join(db: &mut dyn Database, run: &mut RunRow) -> Result<Progress> {
    let (lanes, mut before) = (Progress::of_lanes(db, run)?, 0);
    for progress in &lanes {
        let numbers = progress.lane.records();
        let gap = numbers.start - before;
        before += progress.counts.read;
        for heading in run.detail.headings.iter_mut().filter(|it| numbers.contains(&it.from)) {
            heading.from -= gap;
        }
        for table in
            run.detail.tables.error_tables().filter(|_| gap > 0 && progress.counts.rejected > 0)
        {
            if matches!(db.presence(table)?, Presence::Marked(_)) {
                let rows = "run_id = $2 AND record_no >= $3 AND record_no < $4";
                db.execute(
                    &format!("UPDATE {} SET record_no = record_no - $1 WHERE {rows}", table.sql()),
                    &[
                        gap.into(),
                        run.id.0.as_str().into(),
                        numbers.start.into(),
                        numbers.end.into(),
                    ],
                )?;
            }
        }
    }
    let others = "kind = 'lane' OR (kind = 'checkpoint' AND name <> '')";
    db.execute(&format!("DELETE FROM {} WHERE {others}", run.detail.tables.log.sql()), &[])?;
    run.detail.lanes = 1;
    run.save(db)?;
    Ok(Progress::total(&lanes))
}
