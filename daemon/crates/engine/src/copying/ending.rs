//! The two ends of a copy's run: finished, or abandoned with nothing left of it.

use super::attempt::Attempt;
use super::log::{self, LoggedTask, Summary};
use super::review;
use crate::crash;
use longshore_copy::piece::Piece;
use longshore_database::ledger::{RunRow, Stage, copies, rejects};
use longshore_database::{Database, Presence, TableName};
use longshore_job::Flavor;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::{Compared, CopyReport, Counts, Event};
use longshore_model::text::{counted, some_of};

pub fn end(
    mut attempt: Attempt,
    db: &mut dyn Database,
    problems: Vec<String>,
    verified: Option<Vec<Compared>>,
) -> Result<()> {
    let Summary { tables, mut notes, problems: earlier } =
        log::summary(&attempt.run).read(db)?.pop().unwrap_or_default();
    let left_out = log::left_out(&attempt.run).read(db)?.pop().unwrap_or_default();
    let rejected = attempt.run.detail.counts.rejected;
    notes.extend(
        (rejected > 0).then(|| format!("{} in {}", counted(rejected, "reject"), attempt.errors())),
    );
    let report = CopyReport { tables, left_out, problems: [earlier, problems].concat(), verified };
    attempt.run.detail.copy.iter_mut().for_each(|copy| copy.is_flawed = report.is_flawed());
    attempt.submission().notes.copy = Some(report);
    notes.into_iter().for_each(|note| attempt.submission().note(note));
    attempt.run.begin(db)?;
    close(db, &mut attempt.run, Stage::Finished)?;
    crash::around(format_args!("cleanup:commit:cleanup"), || db.commit())?;
    attempt.journal(attempt.run.finished())
}

/// Takes back a run whose tables cannot be made, so that its user can make one and begin anew. If that
/// fails too, the run is paused as any other.
pub fn withdraw(attempt: &mut Attempt, db: &mut dyn Database, fault: Fault) -> Fault {
    let is_lasting = matches!(
        fault.cause,
        Cause::Job | Cause::Database | Cause::Row | Cause::Permission | Cause::Source
    );
    if !is_lasting || attempt.run.detail.copy.as_ref().is_some_and(|it| it.is_set_up) {
        return fault;
    }
    // It fails if no transaction is open.
    _ = db.rollback();
    let abandoned = attempt.run.begin(db).and_then(|()| abandon(db, &mut attempt.run));
    if let Ok(notes) = abandoned.and_then(|notes| db.commit().map(|()| notes)) {
        let mut submission = attempt.submission();
        notes.into_iter().for_each(|note| submission.note(note));
        submission.run.claimed = None;
        _ = submission.journal.append(Event::Released { counts: Counts::default() });
    }
    fault
}

/// Ends a run that has been claimed in the open transaction. Returns notes for the operator.
pub fn abandon(db: &mut dyn Database, run: &mut RunRow) -> Result<Vec<String>> {
    let has_log = run.detail.copy.as_ref().is_some_and(|it| it.is_set_up)
        && copies::is_there(db, &run.detail.tables.log)?;
    if run.stage == Stage::Applied {
        let tasks: Vec<LoggedTask> = if has_log { log::tasks(run).read(db)? } else { Vec::new() };
        let lacking =
            Vec::from_iter(tasks.into_iter().filter(|it| !it.is_done).map(|it| it.task.subject));
        close(db, run, Stage::Released)?;
        let kept = "the copy had all its rows, so its tables stay".to_owned();
        let lacking =
            (!lacking.is_empty()).then(|| format!("warning: they lack {}", some_of(&lacking)));
        return Ok([kept].into_iter().chain(lacking).collect());
    }
    let (pieces, mut notes): (Vec<Piece>, _) =
        (if has_log { log::pieces(run).read(db)? } else { Vec::new() }, Vec::new());
    let made = run.detail.tables.sets.iter().enumerate().filter(|(_, set)| set.work.is_none());
    let made = Vec::from_iter(made.map(|(place, set)| (place, set.target.clone())));
    for (place, table) in &made {
        if db.presence(table)? == Presence::Absent {
            continue;
        }
        let has = db.value(&format!("SELECT count(*) FROM {}", table.sql()), &[])?.number();
        match has > review::written(pieces.iter().filter(|piece| piece.table == *place)) {
            true => notes.push(format!(
                "warning: {table} was kept, since it has rows that are not the copy's"
            )),
            false => drop_made(db, table)?,
        }
    }
    if copies::is_there(db, &run.detail.tables.sets[0].et)? {
        rejects::forget(db, &run.detail.tables.sets[0].et, &run.id, 0)?;
    }
    close(db, run, Stage::Released).map(|()| notes)
}

/// SQLite's new tables have their foreign keys from the start, and may refer to each other.
fn drop_made(db: &mut dyn Database, table: &TableName) -> Result<()> {
    let defers = db.dialect().flavor() == Flavor::Sqlite;
    if defers {
        db.script("PRAGMA defer_foreign_keys = ON")?;
    }
    db.drop_table(table)?;
    if defers { db.script("PRAGMA defer_foreign_keys = OFF") } else { Ok(()) }
}

/// The log goes last, and only once the row says that the run has ended: a DROP may commit by itself.
fn close(db: &mut dyn Database, run: &mut RunRow, stage: Stage) -> Result<()> {
    let tables = run.detail.tables.clone();
    tables.work_tables().try_for_each(|work| copies::remove(db, work))?;
    let errors = &tables.sets[0].et;
    if copies::is_there(db, errors)? && db.is_empty(errors)? {
        db.drop_table(errors)?;
    }
    run.stage = stage;
    run.save(db)?;
    copies::remove(db, &tables.log)
}
