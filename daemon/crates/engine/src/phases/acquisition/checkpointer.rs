//! Taking batches from the reader, which staged loads and streams do alike: counts, conversion
//! rejects, finished parts and checkpoints.

use crate::attempt::lane::{Lane, Writes};
use crate::attempt::late_tables;
use crate::deliveries::archive::{self, Loaded};
use crate::deliveries::register::Register;
use crate::deliveries::source_state;
use crate::reading::batch::{Batch, HOPELESS};
use crate::reading::reader::Reader;
use longshore_database::apply::Layout;
use longshore_database::ledger::checkpoints::{self, Progress};
use longshore_database::ledger::delivery::Delivery;
use longshore_database::ledger::{HeadingFrom, rejects};
use longshore_format::{Heading, Tally};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::CheckpointKind;
use longshore_model::text::counted;
use std::time::Duration;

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
    /// The source has no more batches.
    is_drained: bool,
    /// The latest commit left out its parts. See [`Self::may_start_over`].
    is_holding_back: bool,
}

impl<'a> Checkpointer<'a> {
    pub fn new(lane: &mut Lane, layout: &'a Layout, reader: &'a Reader, writes: Writes) -> Self {
        lane.submission().run.has_read = true;
        let Progress { counts, part, .. } = &lane.progress;
        let rejected_before = counts.rejected - part.as_ref().map_or(0, |it| it.delivery.rejected);
        let goes_on = lane.plan.follows();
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
            is_drained: false,
            is_holding_back: false,
        }
    }

    /// The next batch, if one comes within `wait`. A transaction is then open, and has everything
    /// of the batch but its rows.
    pub fn next(&mut self, lane: &mut Lane, wait: Duration) -> Result<Option<Batch>> {
        match self.reader.next(wait) {
            Ok(Some(mut batch)) => self.take(lane, &mut batch).map(|()| Some(batch)),
            Ok(None) => Ok(None),
            Err(fault) => self.fail(lane, fault),
        }
    }

    /// Keeps what came before a fault of the reader's, unless that may be wrong too.
    pub fn fail<T>(&mut self, lane: &mut Lane, fault: Fault) -> Result<T> {
        if fault.cause != Cause::SourceChanged {
            self.checkpoint(lane)?;
        }
        Err(fault)
    }

    /// What [`Self::next`] does with a batch.
    pub fn take(&mut self, lane: &mut Lane, batch: &mut Batch) -> Result<()> {
        let retrieved = lane.progress.counts.retrieved + batch.read;
        lane.submission().run.retrieved.insert(lane.progress.lane, retrieved);
        (self.ahead, self.is_drained) = (true, batch.last);
        lane.begin(self.writes)?;
        batch.check_with(lane.db, self.layout)?;
        batch.notes.drain(..).for_each(|note| lane.submission().note(note));
        self.take_parts(lane, batch)?;
        if let Some(left) = batch.state.take() {
            source_state::leave(lane.db, lane.plan, &lane.run, left)?;
        }
        note_heading(lane, batch)?;
        write_rejects(lane, self.layout, batch)?;
        check_format(lane, batch, self.goes_on)?;
        let progress = &mut lane.progress;
        progress.cursor = std::mem::take(&mut batch.cursor);
        progress.accepted += batch.accepted();
        progress.counts.read += batch.read;
        progress.counts.retrieved += batch.read;
        progress.counts.ignored += batch.ignored;
        progress.counts.rejected += batch.rejects.len() as u64;
        self.reader.free(batch);
        lane.check_error_limit()?;
        lane.show(batch.progress.0, batch.progress.1);
        Ok(())
    }

    /// Takes an interval checkpoint, if anything has been read since the last.
    pub fn checkpoint(&mut self, lane: &mut Lane) -> Result<()> {
        if !self.ahead {
            return Ok(());
        }
        self.checkpoint_as(lane, CheckpointKind::Interval)?;
        lane.answer_knock()
    }

    pub fn checkpoint_as(&mut self, lane: &mut Lane, kind: CheckpointKind) -> Result<()> {
        lane.begin(self.writes)?;
        self.log_parts(lane)?;
        lane.checkpoint(kind)?;
        self.ahead = false;
        self.tell_module(lane)
    }

    /// Writes the last checkpoint into a transaction that goes on.
    pub fn log_end(&mut self, lane: &mut Lane) -> Result<()> {
        self.log_parts(lane)?;
        lane.progress.write(lane.db, &lane.run, CheckpointKind::EndOfData)
    }

    /// Commits a stream's pack, or a relay's leg, together with its position.
    pub fn log_pack(&mut self, lane: &mut Lane) -> Result<()> {
        self.log_parts(lane)?;
        lane.log(CheckpointKind::Interval, "pack")?;
        self.tell_module(lane)
    }

    fn take_parts(&mut self, lane: &mut Lane, batch: &mut Batch) -> Result<()> {
        self.count_rejects(&mut lane.progress);
        let before = std::mem::replace(&mut lane.progress.part, batch.underway.take());
        self.has_ended = lane.progress.part.is_none() && !batch.parts.is_empty();
        // The reader does not hear what becomes of its part's records, or of the row that a stream gives it.
        let has_rows = batch.accepted() > 0;
        let current = lane.progress.part.as_mut().map(|it| &mut it.delivery);
        if let Some(part) = current.or(batch.parts.last_mut()) {
            let before = before.unwrap_or_default().delivery;
            self.goes_on |= part.from > 0;
            part.has_converted = before.has_converted || has_rows;
            if before.number > 0 {
                (part.number, part.since, part.supersedes) =
                    (before.number, before.since, Vec::new());
            }
        }
        if let Some(part) = batch.parts.last().filter(|_| lane.plan.source.is_standard_input()) {
            lane.run.detail.piped = part.content.tally.clone().map(Tally::without_sketch);
            lane.save_run()?;
        }
        lane.progress.parts_read += batch.parts.len();
        self.parts.append(&mut batch.parts);
        Ok(())
    }

    /// Puts so many of the latest batch's rejects down to no part. Outside a stream, what the targets
    /// refuse is counted from their error tables, once all is applied.
    pub fn overlook_rejects(&mut self, count: u64) {
        self.rejected_before += count;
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

    /// Whether the next commit must log the position, because it may be the first to record some parts.
    pub fn owes_parts(&self) -> bool {
        self.is_holding_back
    }

    /// Whether a stream has only rejects so far. Its next attempt would drop them and read from the start,
    /// perhaps with another format. So no part may count as loaded yet, nor be let go of by the module.
    fn may_start_over(&self, lane: &Lane) -> bool {
        let Progress { accepted, counts, .. } = lane.progress;
        self.writes == Writes::Targets
            && lane.is_alone()
            && (accepted, lane.run.applied) == (0, 0)
            && counts.rejected > 0
    }

    /// Belongs in each transaction that logs the position, and in no other.
    fn log_parts(&mut self, lane: &mut Lane) -> Result<()> {
        if self.is_drained && self.may_start_over(lane) {
            // The rejects are all that these records come to, and so have to stay.
            lane.run.applied = lane.progress.record();
        }
        self.is_holding_back = self.may_start_over(lane);
        if self.is_holding_back {
            return Ok(());
        }
        lane.hold_run()?;
        if !lane.is_alone() {
            // Another lane may have taken the next delivery's number since.
            self.register = None;
        }
        self.count_rejects(&mut lane.progress);
        let (counts, is_leased) = (lane.total().counts, lane.is_leased());
        let Lane { plan, db, run, progress, unlogged_parts, .. } = lane;
        // A part with no fingerprint cannot be known again.
        self.parts.retain(|part| !part.content.fingerprint.is_empty());
        if run.detail.tables.are_put_off {
            unlogged_parts.append(&mut self.parts);
            return Ok(());
        }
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
        run.detail.counts = counts;
        for mut part in self.parts.drain(..) {
            let loaded = register.write(*db, run, &mut part)?;
            if loaded.is_none() && self.reader.is_listed {
                self.reader.leave(&part.part.name);
            }
            self.loaded.extend(loaded);
            // Where a name may come again with new content, the deliveries say what is loaded.
            if part.is_placeless() || is_leased || !(plan.archives() || plan.follows()) {
                checkpoints::add_part(*db, run, &part)?;
            }
        }
        if let Some(part) = underway {
            part.stopped_after = Some(part.content.records().unwrap_or(0));
            register.write(*db, run, part)?;
        }
        Ok(())
    }

    fn tell_module(&mut self, lane: &mut Lane) -> Result<()> {
        if self.is_holding_back {
            return Ok(());
        }
        archive::announce(&mut lane.submission(), lane.plan, &std::mem::take(&mut self.loaded))?;
        self.reader.commit(&lane.progress.cursor, self.writes == Writes::Targets);
        Ok(())
    }
}

/// Keeps how the batch's part is laid out, if an export of its rejects may need that.
fn note_heading(lane: &mut Lane, batch: &mut Batch) -> Result<()> {
    let fields = batch.fields.take().filter(|_| batch.read > 0);
    if batch.rejects.is_empty() && fields.is_none() {
        return Ok(());
    }
    let from = lane.progress.record() + 1;
    let mut headings = lane.run.detail.headings_of(lane.progress.lane).to_vec();
    // A stream that is not robust sends records again.
    headings.retain(|known| known.from < from);
    let is_known = |heading: &Heading| {
        headings.last().is_some_and(|it| it.heading == *heading && it.fields == fields)
    };
    let heading = batch.heading.take().filter(|heading| !is_known(heading));
    let is_new = heading.is_some();
    headings.extend(heading.map(|heading| HeadingFrom { from, heading, fields }));
    lane.run.detail.set_headings_of(lane.progress.lane, headings);
    if is_new { lane.save_run() } else { Ok(()) }
}

/// A record that does not convert is rejected once, in the first target's error table.
fn write_rejects(lane: &mut Lane, layout: &Layout, batch: &Batch) -> Result<()> {
    if batch.rejects.is_empty() {
        return Ok(());
    }
    late_tables::make(lane, layout)?;
    let synced = layout.rules.iter().filter(|rule| rule.syncs);
    for work in synced.flat_map(|rule| &lane.run.detail.tables.sets[rule.home].work) {
        lane.db.copy(
            work,
            &layout.work_columns(),
            &batch.rejected_keys,
            longshore_database::Extent::Whole,
        )?;
    }
    let table = lane.run.detail.tables.sets[0].et.clone();
    lane.remember(&table, batch.rejects.iter().map(|(reject, _)| reject));
    let rows = batch.rejects.iter().map(|(reject, raw)| (reject, Some(raw.as_slice())));
    rejects::write(lane.db, &table, &lane.run.id, rows)
}

fn check_format(lane: &Lane, batch: &Batch, goes_on: bool) -> Result<()> {
    // A run gets several lanes only once some record has converted.
    if lane.progress.accepted > 0 || !lane.is_alone() {
        return Ok(());
    }
    let failed = lane.progress.counts.rejected + batch.leading_rejects();
    let all = batch.last && !goes_on && batch.first_row.is_none();
    let which = match failed {
        HOPELESS.. => format!("none of the first {} converted", counted(HOPELESS, "record")),
        1 if all => "its only record did not convert".to_owned(),
        2.. if all => format!("none of its {} converted", counted(failed, "record")),
        _ => return Ok(()),
    };
    let message = format!("the source has the wrong format: {which}");
    Err(Fault::new(Cause::Format, message + &lane.first_reject()))
}
