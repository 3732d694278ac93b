//! Taking batches from the reader, which staged loads and streams do alike: counts, conversion
//! rejects, finished parts and checkpoints.

use crate::attempt::lane::{Attempt, Writes};
use crate::deliveries::archive::{self, Loaded};
use crate::deliveries::register::Register;
use crate::reading::batch::Batch;
use crate::reading::reader::Reader;
use longshore_database::apply::Layout;
use longshore_database::checkpoints::{self, Progress};
use longshore_database::delivery::Delivery;
use longshore_database::ledger::HeadingFrom;
use longshore_database::rejects;
use longshore_format::{Heading, Tally};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::CheckpointKind;
use longshore_model::text::counted;
use std::time::Duration;

/// If this many records fail before one converts, it is the format that is wrong.
const HOPELESS: u64 = 1000;

pub struct Checkpointer<'a> {
    layout: &'a Layout,
    reader: &'a Reader,
    writes: Writes,
    /// Finished parts that the log table does not have yet.
    parts: Vec<Delivery>,
    /// The latest batch ended the last of those.
    has_ended: bool,
    /// How many rejects the parts before the current one have.
    rejected_before: u64,
    /// The records are only some of a source's: more are to come, or earlier ones were loaded.
    goes_on: bool,
    /// A stream's, which records each part as far as it has applied it.
    register: Option<Register>,
    /// Parts that a stream's open transaction has recorded in full.
    loaded: Vec<Loaded>,
    /// Some batch came after the last checkpoint.
    ahead: bool,
}

impl<'a> Checkpointer<'a> {
    pub fn new(
        attempt: &mut Attempt,
        layout: &'a Layout,
        reader: &'a Reader,
        writes: Writes,
    ) -> Self {
        attempt.submission.run.has_read = true;
        let Progress { counts, part, .. } = &attempt.progress;
        let rejected_before = counts.rejected - part.as_ref().map_or(0, |it| it.delivery.rejected);
        let goes_on = attempt.plan.follows();
        let (parts, has_ended, register, loaded, ahead) = Default::default();
        Self {
            layout,
            reader,
            writes,
            parts,
            has_ended,
            rejected_before,
            goes_on,
            register,
            loaded,
            ahead,
        }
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
        attempt.submission.run.retrieved = attempt.progress.counts.retrieved + batch.read;
        self.ahead = true;
        attempt.begin(self.writes)?;
        batch.check_with(attempt.db, self.layout)?;
        batch.notes.drain(..).for_each(|note| attempt.submission.note(note));
        self.take_parts(attempt, &mut batch)?;
        note_heading(attempt, &mut batch)?;
        write_rejects(attempt, &mut batch)?;
        check_format(attempt, &batch, self.goes_on)?;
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
        self.tell_module(attempt)
    }

    /// Commits a stream's pack together with its position.
    pub fn log_pack(&mut self, attempt: &mut Attempt) -> Result<()> {
        self.log_parts(attempt)?;
        attempt.log(CheckpointKind::Interval, "pack")?;
        self.tell_module(attempt)
    }

    fn take_parts(&mut self, attempt: &mut Attempt, batch: &mut Batch) -> Result<()> {
        self.count_rejects(&mut attempt.progress);
        let before = std::mem::replace(&mut attempt.progress.part, batch.underway.take());
        self.has_ended = attempt.progress.part.is_none() && !batch.parts.is_empty();
        // The reader does not hear what becomes of its part's records, or of the row that a stream gives it.
        let current = attempt.progress.part.as_mut().map(|it| &mut it.delivery);
        if let Some(part) = current.or(batch.parts.last_mut()) {
            let before = before.unwrap_or_default().delivery;
            self.goes_on |= part.from > 0;
            part.has_converted = before.has_converted || !batch.rows.is_empty();
            if before.number > 0 {
                (part.number, part.since, part.supersedes) =
                    (before.number, before.since, Vec::new());
            }
        }
        if let Some(part) = batch.parts.last().filter(|_| attempt.plan.source.is_standard_input()) {
            attempt.run.detail.piped = part.content.tally.clone().map(Tally::without_sketch);
            attempt.run.save(attempt.db)?;
        }
        self.parts.append(&mut batch.parts);
        Ok(())
    }

    /// Puts the latest batch's rejects down to its part.
    fn count_rejects(&mut self, progress: &mut Progress) {
        let (rejected, has_ended) = (progress.counts.rejected, std::mem::take(&mut self.has_ended));
        let part = if has_ended {
            self.parts.last_mut()
        } else {
            progress.part.as_mut().map(|it| &mut it.delivery)
        };
        part.into_iter().for_each(|part| part.rejected = rejected - self.rejected_before);
        if has_ended {
            self.rejected_before = rejected;
        }
    }

    /// Belongs in each transaction that logs the position, and in no other.
    fn log_parts(&mut self, attempt: &mut Attempt) -> Result<()> {
        self.count_rejects(&mut attempt.progress);
        let Attempt { plan, db, run, progress, .. } = attempt;
        // A part with no fingerprint cannot be known again.
        self.parts.retain(|part| !part.content.fingerprint.is_empty());
        if self.writes == Writes::OwnTables {
            return self
                .parts
                .drain(..)
                .try_for_each(|part| checkpoints::add_part(*db, run, &part));
        }
        let underway =
            progress.part.as_mut().map(|it| &mut it.delivery).filter(|it| !it.is_placeless());
        let underway =
            underway.filter(|it| it.content.records().is_none_or(|records| records > it.from));
        if self.parts.is_empty() && underway.is_none() {
            return Ok(());
        }
        let register = match &mut self.register {
            Some(register) => register,
            None => self.register.insert(Register::open(*db, plan, self.layout)?),
        };
        run.detail.counts = progress.counts;
        for mut part in self.parts.drain(..) {
            let loaded = register.write(*db, run, &mut part)?;
            if loaded.is_none() && self.reader.is_listed {
                self.reader.leave(&part.part.name);
            }
            self.loaded.extend(loaded);
            // Where a name may come again with new content, the deliveries say what is loaded.
            if part.is_placeless() || !(plan.archives() || plan.follows()) {
                checkpoints::add_part(*db, run, &part)?;
            }
        }
        if let Some(part) = underway {
            part.stopped_after = Some(part.content.records().unwrap_or(0));
            register.write(*db, run, part)?;
        }
        Ok(())
    }

    fn tell_module(&mut self, attempt: &mut Attempt) -> Result<()> {
        archive::announce(attempt.submission, attempt.plan, &std::mem::take(&mut self.loaded))?;
        self.reader.commit(&attempt.progress.cursor, self.writes == Writes::Targets);
        Ok(())
    }
}

/// Keeps how the batch's part is laid out, if an export of its rejects may need that.
fn note_heading(attempt: &mut Attempt, batch: &mut Batch) -> Result<()> {
    let fields = batch.fields.take().filter(|_| batch.read > 0);
    if batch.rejects.is_empty() && fields.is_none() {
        return Ok(());
    }
    let (from, headings) = (attempt.progress.counts.read + 1, &mut attempt.run.detail.headings);
    // A stream that is not robust sends records again.
    headings.retain(|known| known.from < from);
    let is_known = |heading: &Heading| {
        headings.last().is_some_and(|it| it.heading == *heading && it.fields == fields)
    };
    let Some(heading) = batch.heading.take().filter(|heading| !is_known(heading)) else {
        return Ok(());
    };
    headings.push(HeadingFrom { from, heading, fields });
    attempt.run.save(attempt.db)
}

/// A record that does not convert is rejected once, in the first target's error table.
fn write_rejects(attempt: &mut Attempt, batch: &mut Batch) -> Result<()> {
    if batch.rejects.is_empty() {
        return Ok(());
    }
    let table = attempt.run.detail.tables.sets[0].et.clone();
    batch.rejects.iter_mut().for_each(|(reject, _)| reject.table = table.to_string());
    attempt.remember(batch.rejects.iter().map(|(reject, _)| reject));
    let rows = batch.rejects.iter().map(|(reject, raw)| (reject, Some(raw.as_slice())));
    rejects::write(attempt.db, &table, &attempt.run.id, rows)
}

fn check_format(attempt: &Attempt, batch: &Batch, goes_on: bool) -> Result<()> {
    if attempt.progress.accepted > 0 {
        return Ok(());
    }
    let first_row = batch.first_row.unwrap_or(u64::MAX);
    let leading = batch.rejects.iter().filter(|(reject, _)| reject.record_no < first_row);
    let failed = attempt.progress.counts.rejected + leading.count() as u64;
    let all = batch.last && !goes_on && batch.first_row.is_none();
    let which = match failed {
        HOPELESS.. => format!("none of the first {} converted", counted(HOPELESS, "record")),
        1 if all => "its only record did not convert".to_owned(),
        2.. if all => format!("none of its {} converted", counted(failed, "record")),
        _ => return Ok(()),
    };
    let message = format!("the source has the wrong format: {which}");
    Err(Fault::new(Cause::Format, message + &attempt.first_reject()))
}
