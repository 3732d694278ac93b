//! What a release does to a job's deliveries.

use longshore_database::Database;
use longshore_database::ledger::checkpoints::{self, Progress};
use longshore_database::ledger::deliveries::Deliveries;
use longshore_database::ledger::delivery::{Delivery, Destination};
use longshore_database::ledger::target_log::TargetLogs;
use longshore_database::ledger::{RunRow, Stage, upgrade};
use longshore_job::Operator;
use longshore_model::fault::Result;
use longshore_model::state::OwnTables;

/// Records the files that a released run has applied, since their rows stay and the next run must
/// know of them. Returns whether the next run can go on where this one stopped.
pub fn record_applied(db: &mut dyn Database, run: &mut RunRow) -> Result<bool> {
    let is_open = matches!(run.stage, Stage::Acquisition | Stage::Application);
    if !is_open || run.applied == 0 || run.detail.tables.survey(db)?.0 != OwnTables::All {
        return Ok(false);
    }
    let was_first_release = run.version == 1;
    upgrade::open_run(db, run)?;
    let mut deliveries = Deliveries::of(db, &run.job)?;
    if run.detail.operator == Operator::Stream {
        let cursor = Progress::read(db, run)?.cursor;
        // The first release wrote no delivery for the file that a stream was in. The start of the
        // position shows that the file module was reading.
        if let Some(name) =
            cursor.part().filter(|_| was_first_release && cursor.mark.position.starts_with(b"v1 "))
        {
            return deliveries.save(db, &mut upgrade::stopped_in(run, name)).map(|()| false);
        }
        return Ok(deliveries.newest(db, Some(1))?.iter().any(|it| it.run == run.id));
    }
    let (logs, mut targets) = (TargetLogs::find(db)?, Vec::new());
    for table in run.detail.tables.targets() {
        let era = logs.read(db, table)?.map_or(0, |log| log.era);
        targets.push(Destination { table: table.clone(), era, filled: true });
    }
    let mut passed = 0;
    for part in checkpoints::parts(db, run)? {
        if passed >= run.applied {
            break;
        }
        passed += part.done() - part.from;
        let (run, at, targets) = (run.id.clone(), jiff::Timestamp::now(), targets.clone());
        deliveries.save(db, &mut Delivery { run, at, targets, unsure: true, ..part })?;
    }
    Ok(false)
}

/// Forgets the deliveries into a run's targets. The operator has emptied those, as `release` asked,
/// so whatever they held is to be loaded again.
pub fn forget_deliveries(db: &mut dyn Database, run: &RunRow) -> Result<()> {
    db.exclude_other_setups()?;
    let mut logs = TargetLogs::find(db)?;
    for target in run.detail.tables.targets() {
        logs.change(db, target, &run.ledger.schema, |log| {
            (log.era, log.first_era) = (log.era + 1, log.era + 1)
        })?;
    }
    Ok(())
}
