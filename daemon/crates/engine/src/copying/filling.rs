//! Copying the pieces. A piece's rows, its rejects and its entry in the log commit together.

use super::attempt::Attempt;
use super::crew::{self, Mishap, lock};
use super::origin::Origin;
use super::{log, review};
use longshore_copy::batch::{Batch, Batcher, Writer};
use longshore_copy::pairing::Pairing;
use longshore_copy::piece::{Piece, Sum};
use longshore_copy::source::Reader;
use longshore_database::Database;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::{CheckpointKind, Counts, Event};
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Instant;

struct Filling<'f, 'a, 's> {
    attempt: &'f Attempt<'a, 's>,
    pairings: &'f [Pairing],
    /// As committed.
    pieces: Mutex<Vec<Piece>>,
}

/// From the thread that reads a piece to the one that writes it.
enum News {
    /// The sum is of all the piece's rows so far, and the flag says that they have ended.
    Batch(Box<Batch>, Sum, bool),
    /// It is only taken once the batch before it is written.
    Pause,
}

/// Returns the pieces, all of them done.
pub fn fill<'d>(
    attempt: &Attempt,
    dbs: impl Iterator<Item = &'d mut dyn Database>,
    origin: &mut Origin,
    pairings: &[Pairing],
    pieces: Vec<Piece>,
) -> Result<Vec<Piece>> {
    let mut waiting = Vec::from_iter(pieces.iter().filter(|piece| !piece.is_done).cloned());
    // The largest go first, so that no lane is left alone with one at the end.
    let shares = Vec::from_iter(pieces.chunk_by(|a, b| a.table == b.table).map(<[_]>::len));
    waiting.sort_by_key(|piece| {
        std::cmp::Reverse(pairings[piece.table].source.rows / shares[piece.table] as u64)
    });
    let (counts, mut live) = (log::counts(&pieces, pairings), attempt.context.control.live());
    (live.counts, live.done, live.total) =
        (counts, counts.read, pairings.iter().map(|it| it.source.rows).sum());
    drop(live);
    let filling = Filling { attempt, pairings, pieces: Mutex::new(pieces) };
    let is_bulky = |piece: &Piece| pairings[piece.table].source.is_bulky;
    crew::share_out(
        dbs.zip(&mut origin.readers),
        &waiting,
        is_bulky,
        |(db, reader), piece, mishap| {
            let name = &pairings[piece.table].source.name;
            let copied = filling.copy(&mut **db, &mut ***reader, piece.clone(), mishap);
            copied.map_err(|fault| {
                if fault.is_request() || fault.cause == Cause::ErrorLimit {
                    fault
                } else {
                    fault.within(name)
                }
            })
        },
    )?;
    let pieces = std::mem::take(&mut *lock(&filling.pieces));
    attempt.check_error_limit(log::counts(&pieces, pairings), true).map(|()| pieces)
}

impl Filling<'_, '_, '_> {
    fn copy(
        &self,
        db: &mut dyn Database,
        reader: &mut dyn Reader,
        mut piece: Piece,
        mishap: &Mishap,
    ) -> Result<()> {
        let (attempt, pairing) = (self.attempt, &self.pairings[piece.table]);
        while !piece.is_done {
            let (start, (sender, news)) = (piece.clone(), mpsc::sync_channel(0));
            let (written, read) = std::thread::scope(|scope| {
                let read = scope.spawn(|| self.read(reader, &start, sender));
                (
                    self.write(db, &mut piece, news, mishap),
                    read.join().expect("reading does not panic"),
                )
            });
            if written.is_err() || read.is_err() {
                // It would keep the other lanes from their commits.
                _ = db.rollback();
            }
            written.and(read)?;
            if !piece.is_done {
                let mut live = attempt.context.control.live();
                live.counts.read -= piece.copied.rows;
                live.counts.rejected -= piece.rejected;
                drop(live);
                review::start_over(attempt, db, pairing, vec![&mut piece])?;
                attempt.submission().note(format!(
                    "{} had changed in the source, and what had was copied again",
                    pairing.source.name
                ));
            }
        }
        Ok(())
    }

    /// Sends nothing if the rows that were copied are not the piece's first ones now.
    fn read(&self, reader: &mut dyn Reader, piece: &Piece, news: SyncSender<News>) -> Result<()> {
        let (mut batcher, every) =
            (Batcher::new(&self.pairings[piece.table])?, self.attempt.copy.plan.checkpoint_rows);
        let (mut sum, mut room, mut agrees) = (Sum::default(), Vec::new(), piece.copied.rows == 0);
        let send = |batch: Batch, sum: Sum, is_last: bool| {
            let pause = batch.is_huge().then_some(News::Pause);
            let sent = [News::Batch(batch.into(), sum, is_last)]
                .into_iter()
                .chain(pause)
                .try_for_each(|it| news.send(it));
            sent.map_err(|_| Fault::new(Cause::Stopped, "the rows are no longer wanted"))
        };
        piece.read(reader, &self.pairings[piece.table], &mut |row| {
            sum.add(row, &mut room);
            if !agrees {
                agrees = sum == piece.copied;
                return self.attempt.context.control.proceed();
            }
            let is_full = batcher.add(piece.record(sum.rows), row);
            match is_full || every.is_some_and(|rows| sum.rows.is_multiple_of(rows)) {
                true => send(batcher.take(), sum, false),
                false => Ok(()),
            }
        })?;
        if agrees { send(batcher.take(), sum, true) } else { Ok(()) }
    }

    fn write(
        &self,
        db: &mut dyn Database,
        piece: &mut Piece,
        news: Receiver<News>,
        mishap: &Mishap,
    ) -> Result<()> {
        let (attempt, control) = (self.attempt, self.attempt.context.control);
        let (plan, rollbacks) = (&attempt.copy.plan, attempt.context.connector.rollbacks.clone());
        let (mut writer, mut began) = (Writer::new(&self.pairings[piece.table], rollbacks), None);
        for news in &news {
            let News::Batch(batch, sum, is_last) = news else { continue };
            if began.is_none() {
                db.begin()?;
            }
            let since = *began.get_or_insert_with(Instant::now);
            let rejects = writer.write(db, *batch)?;
            attempt.reject(db, &rejects)?;
            let mut live = control.live();
            live.counts.read += sum.rows - piece.copied.rows;
            live.counts.rejected += rejects.len() as u64;
            (live.counts.retrieved, live.done) =
                (live.counts.read, live.counts.read.min(live.total));
            let so_far = live.counts;
            drop(live);
            (piece.copied, piece.rejected, piece.is_done) =
                (sum, piece.rejected + rejects.len() as u64, is_last);
            let halted =
                control.proceed().and(mishap.check()).and(attempt.check_error_limit(so_far, false));
            let is_due = since.elapsed() >= plan.checkpoint_time
                || plan.checkpoint_rows.is_some_and(|rows| sum.rows.is_multiple_of(rows));
            if is_last || is_due || halted.is_err() {
                self.checkpoint(db, piece)?;
                began = None;
            }
            halted?;
        }
        Ok(())
    }

    fn checkpoint(&self, db: &mut dyn Database, piece: &Piece) -> Result<()> {
        log::pieces(&self.attempt.run).change(db, piece.number, piece)?;
        self.attempt.commit(db, "checkpoint")?;
        let mut pieces = lock(&self.pieces);
        pieces[piece.number as usize] = piece.clone();
        let (counts, mut submission): (Counts, _) =
            (log::counts(&*pieces, self.pairings), self.attempt.submission());
        let number = submission.journal.state().run.as_ref().map_or(0, |run| run.checkpoint) + 1;
        submission.setbacks.failures = 0;
        submission.journal.append(Event::Checkpoint {
            number,
            kind: CheckpointKind::Interval,
            counts,
        })
    }
}
