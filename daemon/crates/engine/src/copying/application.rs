//! The one transaction after which the copy has all its rows, and needs its source no more.

use super::attempt::Attempt;
use super::log::{self, LoggedTask, Summary};
use longshore_copy::finishing::tasks;
use longshore_copy::merge::{Merge, Staged, TRADES, parents};
use longshore_copy::pairing::Pairing;
use longshore_copy::piece::Piece;
use longshore_copy::schema::Schema;
use longshore_database::Database;
use longshore_database::ledger::Stage;
use longshore_job::CopyMode;
use longshore_model::fault::Result;
use longshore_model::state::{Counts, Event, Phase, TableReport};

pub fn apply(
    attempt: &mut Attempt,
    db: &mut dyn Database,
    schema: &Schema,
    pairings: &[Pairing],
    pieces: &[Piece],
) -> Result<()> {
    attempt.enter(Phase::Application)?;
    let by_table = || pairings.iter().zip(pieces.chunk_by(|a, b| a.table == b.table));
    let staged = by_table().filter_map(|(pairing, pieces)| {
        Some(Staged { pairing, work: pairing.work.as_ref()?, pieces })
    });
    let staged = Vec::from_iter(staged);
    let parents = parents(db, &Vec::from_iter(staged.iter().map(|it| it.pairing.table())))?;
    let tasks = tasks(db, schema, pairings, attempt.target)?;
    db.begin()?;
    let merged = Merge {
        tables: staged,
        parents,
        mode: attempt.copy.mode.unwrap_or(CopyMode::Insert),
        max_deleted: attempt.context.job.flags.max_deleted.or(attempt.copy.max_deleted),
        rollbacks: &attempt.context.connector.rollbacks,
        record: &|db, rejects| {
            attempt.context.control.proceed()?;
            attempt.remember(rejects);
            attempt.reject(db, rejects)
        },
    }
    .run(db)?;
    let mut applied = merged.counts.into_iter();
    let report = |(pairing, pieces): (&Pairing, &[Piece])| TableReport {
        source: pairing.source.name.to_string(),
        target: pairing.table().name.to_string(),
        created: pairing.is_new(),
        counts: log::counts(pieces, pairings)
            + pairing.work.as_ref().and_then(|_| applied.next()).unwrap_or_default(),
    };
    let summary = Summary {
        tables: by_table().map(report).collect(),
        notes: merged.notes,
        problems: merged.problems,
    };
    let counts = summary.tables.iter().fold(Counts::default(), |sum, table| sum + table.counts);
    let compares = matches!(attempt.copy.mode, Some(CopyMode::Sync | CopyMode::Upsert));
    attempt.check_error_limit(counts, true).map_err(|fault| match compares {
        true => fault.clone().advise(format!("{} {TRADES}", fault.advice())),
        false => fault,
    })?;
    attempt.submission().setbacks.rejects.clear();
    log::summary(&attempt.run).add(db, 0, &summary)?;
    for (number, task) in (0..).zip(tasks) {
        log::tasks(&attempt.run).add(
            db,
            number,
            &LoggedTask { number, task, is_done: false, problem: None },
        )?;
    }
    (attempt.run.stage, attempt.run.detail.counts) = (Stage::Applied, counts);
    attempt.run.save(db)?;
    if merged.removed > 0 {
        attempt.journal(Event::Emptied { rows: merged.removed })?;
    }
    attempt.commit(db, "apply")?;
    attempt.journal(Event::Applied { counts })
}
