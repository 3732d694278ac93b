//! Going on in a new snapshot. Each piece that was copied is read again, and starts over if it has changed.

use super::attempt::Attempt;
use super::origin::Origin;
use super::{crew, log};
use longshore_copy::pairing::Pairing;
use longshore_copy::piece::{Piece, Sum};
use longshore_copy::source::Reader;
use longshore_database::Database;
use longshore_database::ledger::copies;
use longshore_model::fault::{Fault, Result};
use longshore_model::state::Event;
use longshore_model::text::{counted, some_of};

/// Returns all of the run's pieces. Those that are done agree with the source as it is now.
pub fn review(
    attempt: &Attempt,
    db: &mut dyn Database,
    origin: &mut Origin,
    pairings: &[Pairing],
) -> Result<Vec<Piece>> {
    let mut pieces: Vec<Piece> = log::pieces(&attempt.run).read(db)?;
    if attempt.run.attempt == 1 {
        return Ok(pieces);
    }
    for (pairing, own) in pairings.iter().zip(pieces.chunk_by_mut(|a, b| a.table == b.table)) {
        let basis = pairing.basis();
        // A column that has been altered may take what it refused, and has to be staged as it is now.
        let is_stale =
            |piece: &Piece| piece.basis != basis && (piece.rejected > 0 || !pairing.is_new());
        if let Some(work) = pairing.work.as_ref().filter(|_| own.iter().any(is_stale)) {
            db.begin()?;
            copies::create_work(
                db,
                (work, &pairing.table().name),
                &pairing.layout.work_definition(),
            )?;
            attempt.commit(db, "work")?;
        }
        let has_lost_rows = has_lost_rows(db, pairing, own)?;
        let stale = Vec::from_iter(own.iter_mut().filter(|piece| has_lost_rows || is_stale(piece)));
        if !stale.is_empty() {
            start_over(attempt, db, pairing, stale)?;
        }
    }
    // One that is under way is compared as it goes on. But its rejects may have been mended, and must not
    // count against the limit until then.
    let done =
        Vec::from_iter(pieces.iter().filter(|piece| piece.is_done || piece.rejected > 0).cloned());
    let is_bulky = |piece: &Piece| pairings[piece.table].source.is_bulky;
    let found = crew::share_out(&mut origin.readers, &done, is_bulky, |reader, piece, mishap| {
        let pairing = &pairings[piece.table];
        let proceed = || attempt.context.control.proceed().and(mishap.check());
        read_again(&mut ***reader, pairing, piece, &proceed)
            .map_err(|fault| fault.within(&pairing.source.name))
    })?;
    let mut is_stale = vec![false; pieces.len()];
    for (piece, found) in done.iter().zip(found) {
        is_stale[piece.number as usize] = found == Found::Changed;
        pieces[piece.number as usize].is_done &= found == Found::Same;
    }
    let mut changed = Vec::new();
    for (pairing, own) in pairings.iter().zip(pieces.chunk_by_mut(|a, b| a.table == b.table)) {
        let stale: Vec<_> =
            own.iter_mut().filter(|piece| is_stale[piece.number as usize]).collect();
        if !stale.is_empty() {
            changed.push(pairing.source.name.to_string());
            start_over(attempt, db, pairing, stale)?;
        }
    }
    if !changed.is_empty() {
        attempt.submission().note(format!(
            "{} had changed in the source, and what had was copied again",
            some_of(&changed)
        ));
    }
    let resumed_from = log::counts(&pieces, pairings).read;
    attempt.journal(Event::Attempt { number: attempt.run.attempt, resumed_from }).map(|()| pieces)
}

#[derive(PartialEq)]
enum Found {
    Same,
    /// It has more rows, after those that were copied.
    Longer,
    Changed,
}

fn read_again(
    reader: &mut dyn Reader,
    pairing: &Pairing,
    piece: &Piece,
    proceed: &dyn Fn() -> Result<()>,
) -> Result<Found> {
    let mut room = Vec::new();
    let (mut sum, mut has_more) = (Sum::default(), false);
    piece.read(reader, pairing, &mut |row| {
        match sum.rows < piece.copied.rows {
            true => sum.add(row, &mut room),
            false => has_more = true,
        }
        proceed()
    })?;
    Ok(match (sum == piece.copied, has_more) {
        (true, false) => Found::Same,
        (true, true) => Found::Longer,
        (false, _) => Found::Changed,
    })
}

/// Whether the table was emptied or restored meanwhile. It fails if it has rows that are not the copy's.
fn has_lost_rows(db: &mut dyn Database, pairing: &Pairing, pieces: &[Piece]) -> Result<bool> {
    let table = pairing.work.as_ref().unwrap_or(&pairing.table().name);
    let has = db.value(&format!("SELECT count(*) FROM {}", table.sql()), &[])?.number();
    let written = written(pieces);
    if has > written {
        let why = format!(
            "another program has put {} into {table} since the copy began",
            counted(has - written, "row")
        );
        return Err(Fault::job(why).advise(
            "Take them out to go on. With --from-start the table is kept, and needs a --mode.",
        ));
    }
    Ok(has < written)
}

pub fn written<'p>(pieces: impl IntoIterator<Item = &'p Piece>) -> u64 {
    pieces.into_iter().map(|piece| piece.copied.rows - piece.rejected).sum()
}

/// Takes back the rows and the rejects of some pieces of one table, in one pass over it.
pub fn start_over(
    attempt: &Attempt,
    db: &mut dyn Database,
    pairing: &Pairing,
    pieces: Vec<&mut Piece>,
) -> Result<()> {
    let table = pairing.work.as_ref().unwrap_or(&pairing.table().name);
    let any = |test: &dyn Fn(&Piece) -> String| {
        Vec::from_iter(pieces.iter().map(|it| format!("({})", test(it)))).join(" OR ")
    };
    db.begin()?;
    db.script(&format!(
        "DELETE FROM {} WHERE {}",
        table.sql(),
        any(&|piece| piece.written(pairing))
    ))?;
    let rejects = format!(
        "DELETE FROM {} WHERE run_id = $1 AND ({})",
        attempt.errors().sql(),
        any(&|it| it.numbered("record_no"))
    );
    db.execute(&rejects, &[attempt.run.id.0.as_str().into()])?;
    for piece in pieces {
        *piece = piece.afresh(pairing);
        log::pieces(&attempt.run).change(db, piece.number, piece)?;
    }
    attempt.commit(db, "forget")
}
