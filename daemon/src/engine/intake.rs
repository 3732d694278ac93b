//! Taking batches from the reader, which staged loads and streams do alike: counts, conversion
//! rejects, finished parts and checkpoints.

use super::attempt::{Attempt, Writes};
use super::batch::Batch;
use super::reader::Reader;
use crate::fault::{Cause, Fault, Result};
use crate::state::CheckpointKind;
use crate::target::apply::Layout;
use crate::target::ledger::HeadingFrom;
use crate::target::{rejects, restart_log};
use crate::text::counted;
use std::time::Duration;

/// If this many records fail before one converts, it is the format that is wrong.
const HOPELESS: u64 = 1000;

pub struct Intake<'a> {
    layout: &'a Layout,
    reader: &'a Reader,
    writes: Writes,
    /// Finished parts that the log table does not have yet.
    parts: Vec<(String, String)>,
    /// Some batch came after the last checkpoint.
    ahead: bool,
}

impl<'a> Intake<'a> {
    pub fn new(
        attempt: &mut Attempt,
        layout: &'a Layout,
        reader: &'a Reader,
        writes: Writes,
    ) -> Self {
        attempt.job.has_read = true;
        Self { layout, reader, writes, parts: Vec::new(), ahead: false }
    }

    /// The next batch, if one comes within `wait`. A transaction is then open, and has everything
    /// of the batch but its rows.
    pub fn next(&mut self, attempt: &mut Attempt, wait: Duration) -> Result<Option<Batch>> {
        let mut batch = match self.reader.next(wait) {
            Ok(Some(batch)) => batch,
            Ok(None) => return Ok(None),
            Err(fault) if fault.cause == Cause::SourceChanged => return Err(fault),
            Err(fault) => return self.checkpoint(attempt).and(Err(fault)),
        };
        attempt.job.retrieved = attempt.progress.counts.retrieved + batch.read;
        self.ahead = true;
        attempt.begin(self.writes)?;
        batch.check_with(attempt.db, self.layout)?;
        batch.notes.drain(..).for_each(|note| attempt.job.note(note));
        self.parts.append(&mut batch.parts);
        write_rejects(attempt, &mut batch)?;
        check_format(attempt, &batch)?;
        let progress = &mut attempt.progress;
        progress.cursor = std::mem::take(&mut batch.cursor);
        progress.accepted += batch.rows.len() as u64;
        progress.counts.read += batch.read;
        progress.counts.retrieved += batch.read;
        progress.counts.ignored += batch.ignored;
        progress.counts.rejected += batch.rejects.len() as u64;
        attempt.check_error_limit()?;
        attempt.show(batch.progress.0, batch.progress.1);
        Ok(Some(batch))
    }

    /// Takes an interval checkpoint, if anything has been read since the last.
    pub fn checkpoint(&mut self, attempt: &mut Attempt) -> Result<()> {
        if self.ahead { self.checkpoint_as(attempt, CheckpointKind::Interval) } else { Ok(()) }
    }

    pub fn checkpoint_as(&mut self, attempt: &mut Attempt, kind: CheckpointKind) -> Result<()> {
        attempt.begin(self.writes)?;
        self.log_parts(attempt)?;
        attempt.checkpoint(kind)?;
        self.ahead = false;
        self.reader.commit(&attempt.progress.cursor, self.writes == Writes::Targets);
        Ok(())
    }

    /// Commits a stream's pack together with its position.
    pub fn log_pack(&mut self, attempt: &mut Attempt) -> Result<()> {
        self.log_parts(attempt)?;
        attempt.log(CheckpointKind::Interval, "pack")?;
        self.reader.commit(&attempt.progress.cursor, true);
        Ok(())
    }

    /// Belongs in each transaction that logs the position, and in no other.
    fn log_parts(&mut self, attempt: &mut Attempt) -> Result<()> {
        self.parts.drain(..).try_for_each(|(name, fingerprint)| {
            restart_log::add_part(attempt.db, &attempt.run, &name, &fingerprint)
        })
    }
}

/// A record that does not convert is rejected once, in the first target's error table.
fn write_rejects(attempt: &mut Attempt, batch: &mut Batch) -> Result<()> {
    if batch.rejects.is_empty() {
        return Ok(());
    }
    let (from, headings) = (batch.rejects[0].0.record_no, &mut attempt.run.detail.headings);
    // A stream that is not robust sends records again.
    headings.retain(|known| known.from < from);
    if let Some(heading) =
        batch.heading.take().filter(|it| headings.last().map(|last| &last.heading) != Some(it))
    {
        headings.push(HeadingFrom { from, heading });
        attempt.run.save(attempt.db)?;
    }
    let table = attempt.run.detail.tables.sets[0].et.clone();
    batch.rejects.iter_mut().for_each(|(reject, _)| reject.table = table.to_string());
    attempt.remember(batch.rejects.iter().map(|(reject, _)| reject));
    let rows = batch.rejects.iter().map(|(reject, raw)| (reject, Some(raw.as_slice())));
    rejects::write(attempt.db, &table, &attempt.run.id, rows)
}

fn check_format(attempt: &Attempt, batch: &Batch) -> Result<()> {
    if attempt.progress.accepted > 0 {
        return Ok(());
    }
    let first_row = batch.first_row.unwrap_or(u64::MAX);
    let leading = batch.rejects.iter().filter(|(reject, _)| reject.record_no < first_row);
    let failed = attempt.progress.counts.rejected + leading.count() as u64;
    let all = batch.last && batch.first_row.is_none();
    let which = match failed {
        HOPELESS.. => format!("none of the first {} converted", counted(HOPELESS, "record")),
        1 if all => "its only record did not convert".to_owned(),
        2.. if all => format!("none of its {} converted", counted(failed, "record")),
        _ => return Ok(()),
    };
    let message = format!("the source has the wrong format: {which}");
    Err(Fault::new(Cause::Format, message + &attempt.first_reject()))
}
