//! A feed as a sequence of parts and records, which can be left and taken up again at any step.

use super::cursor::{Cursor, Ending};
use super::cutter::Cutter;
use super::decode::{Charset, Decoded};
use super::delimited::{Line, Scanner};
use super::jsonl::Keys;
use super::preamble::{Advance, Preamble, SoFar};
use super::row::column_names;
use super::stage::Stage;
use super::{Format, Heading, Names, Part, Range, Record, Row, Shape, Skimmed, Spelling, Step};
use crate::glimpse::Glimpse;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::source::{Fill, Input};
use longshore_plugin_api::Settled;
use std::time::Duration;

/// A [`Step`] before it borrows anything, so that the loop that finds it is free to read on.
enum Found {
    Part,
    Record(Line, Shape),
    /// With its packed length.
    Row(usize),
    Other(Step<'static>),
}

pub struct Records<I> {
    feed: Decoded<I>,
    cutter: Cutter,
    names: Names,
    /// Set once the feed has reported the part's end, so that what is pending is the last of it.
    ending: Option<Ending>,
    /// Whether `Step::Part` is still owed for the part being read.
    unannounced: bool,
    json_fields: Option<Vec<String>>,
    begun: bool,
    /// The extent of the records that were given last, which stay pending while they are borrowed.
    lent: usize,
    /// How much was pending when the preamble last asked for more.
    tried: usize,
    refilled: bool,
}

impl<I: Input> Records<I> {
    /// Resumes `feed` at `from`. The parts whose `PartEnds` came before that must be settled.
    pub fn new(mut feed: I, format: &Format, names: Names, from: &Cursor) -> Result<Self> {
        format.check()?;
        // The caller has not heard of this part's end, so cannot have settled it.
        if let Some(Ending { fingerprint: Some(fingerprint) }) = &from.ending
            && feed.settle(from.stage.name(), fingerprint)? == Settled::Different
        {
            let message = format!("{} has changed since it was read", from.stage.name());
            return Err(Fault::new(Cause::SourceChanged, message));
        }
        let charset =
            Charset::named(format.encoding.as_deref().unwrap_or("utf-8")).map_err(Fault::job)?;
        let point = (&from.mark, from.decoding.as_ref());
        Ok(Self {
            feed: Decoded::at(feed, charset, point, from.stage.name())?,
            json_fields: from.json_fields.clone(),
            begun: from.begun,
            cutter: Cutter {
                format: format.clone(),
                stage: from.stage.clone(),
                dialect: from.stage.dialect(format),
                keys: Keys::new(format, from.json_fields.as_deref().unwrap_or_default()),
                scanner: Scanner::default(),
                starts: Vec::new(),
                lines: from.lines,
            },
            names,
            ending: from.ending.clone(),
            unannounced: from.stage.part().is_some(),
            lent: 0,
            tried: 0,
            refilled: false,
        })
    }

    /// The next step. `wait` bounds each wait for the source.
    #[inline]
    pub fn read(&mut self, wait: Duration) -> Result<Step<'_>> {
        self.take_back();
        Ok(match self.find(wait)? {
            Found::Record(line, shape) => {
                self.lent = line.extent;
                Step::Record(self.cutter.pass(self.feed.pending(), line, shape))
            }
            Found::Row(length) => {
                (self.lent, self.cutter.lines) = (length, self.cutter.lines + 1);
                let packed = &self.feed.pending()[..length];
                Step::Row(Row { line: self.cutter.lines, packed, starts: &self.cutter.starts })
            }
            Found::Part => Step::Part(self.cutter.stage.part().expect("its header is read")),
            Found::Other(step) => step,
        })
    }

    /// Gives `take` the records that [`Self::read`] would give before it next asks the source for more,
    /// at less cost for each. It stops early if `take` returns true, and says whether it did.
    #[inline(always)]
    pub fn read_pending(&mut self, take: impl FnMut(&Record) -> bool) -> Result<bool> {
        self.take_back();
        if self.unannounced {
            return Ok(false);
        }
        let mut rest = self.feed.pending();
        let taken = self.cutter.each(&mut rest, self.ending.is_some(), take);
        self.lent = self.feed.pending().len() - rest.len();
        taken.map_err(|fault| self.locate(fault))
    }

    /// A range with no records yet, which starts after the last record that was given. It reuses `room`.
    pub fn range(&self, mut room: Vec<u8>) -> Range {
        room.clear();
        Range { cutter: self.cutter.twin(), bytes: room, at: 0 }
    }

    /// Like [`Self::read_pending`], but the records go to the end of `range`, and `take` only skims them.
    #[inline(always)]
    pub fn skim_pending(
        &mut self,
        range: &mut Range,
        take: impl FnMut(Skimmed) -> bool,
    ) -> Result<bool> {
        self.take_back();
        let pending = self.feed.pending();
        let mut rest = pending;
        let taken = self.cutter.skim(&mut rest, self.ending.is_some(), take);
        self.lent = pending.len() - rest.len();
        range.bytes.extend_from_slice(&pending[..self.lent]);
        taken.map_err(|fault| self.locate(fault))
    }

    /// Asks for more of the current part. False if the part has ended, or the source is idle.
    pub fn read_more(&mut self, wait: Duration) -> Result<bool> {
        self.take_back();
        Ok(self.ending.is_none() && self.refill(wait)?.is_none())
    }

    /// The point just after the last step.
    pub fn cursor(&mut self) -> Cursor {
        self.take_back();
        // With bytes still pending the mark lies before the end, which the feed will report again.
        let ending = self.ending.clone().filter(|_| self.feed.pending().is_empty());
        let ((mark, decoding), json_fields) = (self.feed.place(), self.json_fields.clone());
        Cursor {
            mark,
            stage: self.cutter.stage.clone(),
            lines: self.cutter.lines,
            ending,
            decoding,
            json_fields,
            begun: self.begun,
        }
    }

    /// What it takes to write records as the current part has them.
    pub fn heading(&self) -> Option<Heading> {
        self.cutter.stage.heading(&self.cutter.format)
    }

    /// Of the current part, from what has been read and not yet cut.
    pub fn glimpse(&self) -> Glimpse {
        Glimpse::of(self.feed.pending(), self.feed.is_compressed())
    }

    /// Whether the source has been asked for more since the last call.
    #[inline]
    pub fn refilled(&mut self) -> bool {
        std::mem::take(&mut self.refilled)
    }

    /// For commits and progress. Filling or consuming through it would lose records.
    pub fn feed(&mut self) -> &mut I {
        self.take_back();
        &mut self.feed.feed
    }

    #[inline]
    fn take_back(&mut self) {
        self.feed.consume(std::mem::take(&mut self.lent));
    }

    #[inline]
    fn find(&mut self, wait: Duration) -> Result<Found> {
        let mut idle = false;
        loop {
            if std::mem::take(&mut self.unannounced) {
                return Ok(Found::Part);
            }
            let cut = self.cutter.cut(self.feed.pending(), self.ending.is_some());
            if let Some((line, shape)) = cut.map_err(|fault| self.locate(fault))? {
                return Ok(Found::Record(line, shape));
            }
            let row = self.cutter.row(self.feed.pending());
            if let Some(length) = row.map_err(|fault| self.locate(fault))? {
                return Ok(Found::Row(length));
            }
            if self.open(idle)? {
                continue;
            }
            if let Some(Ending { fingerprint }) = self.ending.take() {
                let name = std::mem::take(&mut self.cutter.stage).name().to_owned();
                self.cutter.lines = 0;
                return Ok(Found::Other(Step::PartEnds { name, fingerprint }));
            }
            if idle {
                return Ok(Found::Other(Step::Idle));
            }
            match self.refill(wait)? {
                Some(Step::Idle) => idle = true,
                Some(end) => return Ok(Found::Other(end)),
                None => {}
            }
        }
    }

    /// Asks the source for more. If it has none, the step says whether it is idle or has ended.
    fn refill(&mut self, wait: Duration) -> Result<Option<Step<'static>>> {
        let fill = self.feed.fill(wait).map_err(|fault| self.name_part(fault))?;
        let step = (fill == Fill::Idle).then_some(Step::Idle);
        match fill {
            Fill::PartBegins(name) => {
                let is_first = !std::mem::replace(&mut self.begun, true);
                let preamble = Preamble::new(name, &self.cutter.format, is_first);
                (self.cutter.stage, self.tried) = (Stage::Preamble(preamble), 0);
            }
            Fill::PartEnds { fingerprint } => self.ending = Some(Ending { fingerprint }),
            Fill::Data | Fill::Idle => {}
            Fill::End => return Ok(Some(Step::End)),
        }
        self.refilled = true;
        self.follow_columns().map(|()| step)
    }

    /// Rows have no header: their columns come beside them, and must stay as they were.
    fn follow_columns(&mut self) -> Result<()> {
        let fields = self
            .cutter
            .stage
            .part()
            .filter(|part| part.spelling == Spelling::Rows)
            .map(|part| &part.fields[..]);
        let columns = column_names(self.feed.feed.form(), &self.cutter.format, &self.names)?;
        match (&self.cutter.stage, columns) {
            (Stage::Preamble(preamble), Some(columns)) => {
                self.cutter.format.check_for_rows()?;
                let (name, fields) = (preamble.name.clone(), columns.to_vec());
                let part = Part {
                    name,
                    fields,
                    delimiter: ",".into(),
                    notes: Vec::new(),
                    spelling: Spelling::Rows,
                };
                (self.cutter.stage, self.unannounced) = (Stage::Rows(part), true);
            }
            (stage, columns) if columns != fields && !self.feed.pending().is_empty() => {
                let message = format!("{} has changed: it has other columns now", stage.name());
                return Err(Fault::new(Cause::SourceChanged, message));
            }
            _ => {}
        }
        Ok(())
    }

    /// Takes a step through the start of a part, and says whether there was one to take.
    fn open(&mut self, idle: bool) -> Result<bool> {
        let Stage::Preamble(preamble) = &mut self.cutter.stage else { return Ok(false) };
        let (data, last) = (self.feed.pending(), self.ending.is_some());
        // The preamble starts over at each try, so while bytes keep coming it waits for twice as
        // many. That keeps a file with no line ends from costing quadratic time.
        let enough =
            data.len() >= 2 * self.tried || data.len() > self.cutter.format.max_record_size;
        if !(last || enough || (idle && (data.len() > self.tried || self.names.hurried))) {
            return Ok(false);
        }
        let so_far = SoFar { data, last, idle, json_fields: self.json_fields.as_deref() };
        let advance = preamble.advance(&self.cutter.format, &self.names, so_far);
        let (bytes, breaks) = match advance.map_err(|fault| self.locate(fault))? {
            Some(Advance::Skip { bytes, breaks }) => (bytes, breaks),
            Some(Advance::Open { bytes, breaks, body }) => {
                let stage = Stage::from(body);
                if let (Stage::JsonLines(part), None) = (&stage, &self.json_fields) {
                    self.cutter.keys = Keys::new(&self.cutter.format, &part.fields);
                    self.json_fields = Some(part.fields.clone());
                }
                (self.cutter.stage, self.unannounced) = (stage, true);
                self.cutter.dialect = self.cutter.stage.dialect(&self.cutter.format);
                (bytes, breaks)
            }
            Some(Advance::Nothing) | None => {
                self.tried = data.len();
                return Ok(false);
            }
        };
        self.feed.consume(bytes);
        (self.cutter.lines, self.tried) = (self.cutter.lines + breaks, 0);
        Ok(true)
    }

    /// A fault in decoding does not know its part, as the module's own faults do.
    #[cold]
    fn name_part(&self, fault: Fault) -> Fault {
        if fault.cause == Cause::Format { fault.within(self.cutter.stage.name()) } else { fault }
    }

    #[cold]
    fn locate(&self, fault: Fault) -> Fault {
        fault.within(format_args!("{}, line {}", self.cutter.stage.name(), self.cutter.lines + 1))
    }
}
