//! A feed as a sequence of parts and records, which can be left and taken up again at any step.

use super::cursor::{Cursor, Ending};
use super::decode::{Charset, Decoded};
use super::delimited::{Dialect, Line, Scanner};
use super::jsonl::Keys;
use super::preamble::{Advance, Preamble, SoFar};
use super::stage::Stage;
use super::{Format, Heading, Names, Part, Record, Row, Shape, Spelling, Step, fixed};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::packed_rows::{measure_row, write_text};
use longshore_model::source::{Fill, Form, Input};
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
    format: Format,
    names: Names,
    stage: Stage,
    lines: u64,
    /// Set once the feed has reported the part's end, so that what is pending is the last of it.
    ending: Option<Ending>,
    /// Whether `Step::Part` is still owed for the part being read.
    unannounced: bool,
    dialect: Dialect,
    scanner: Scanner,
    /// Where the cells of the row that was found last start.
    starts: Vec<usize>,
    json_fields: Option<Vec<String>>,
    keys: Keys,
    begun: bool,
    /// The extent of the record that was returned last, which stays pending while it is borrowed.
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
            keys: Keys::new(format, from.json_fields.as_deref().unwrap_or_default()),
            format: format.clone(),
            names,
            stage: from.stage.clone(),
            lines: from.lines,
            ending: from.ending.clone(),
            unannounced: from.stage.part().is_some(),
            dialect: from.stage.dialect(format),
            scanner: Scanner::default(),
            starts: Vec::new(),
            lent: 0,
            tried: 0,
            refilled: false,
        })
    }

    /// The next step. `wait` bounds each wait for the source.
    #[inline]
    pub fn read(&mut self, wait: Duration) -> Result<Step<'_>> {
        self.take_back();
        Ok(match (self.find(wait)?, &self.stage) {
            (Found::Record(line, shape), stage) => {
                let first_line = self.lines + 1;
                (self.lent, self.lines) = (line.extent, self.lines + line.breaks);
                Step::Record(Record {
                    line: first_line,
                    raw: &self.feed.pending()[..line.length],
                    shape,
                    spans: &self.scanner.spans,
                    rewritten: &self.scanner.rewritten,
                    is_sparse: matches!(stage, Stage::JsonLines(_)),
                })
            }
            (Found::Row(length), _) => {
                (self.lent, self.lines) = (length, self.lines + 1);
                let packed = &self.feed.pending()[..length];
                Step::Row(Row { line: self.lines, packed, starts: &self.starts })
            }
            (Found::Part, stage) => Step::Part(stage.part().expect("its header is read")),
            (Found::Other(step), _) => step,
        })
    }

    /// The point just after the last step.
    pub fn cursor(&mut self) -> Cursor {
        self.take_back();
        // With bytes still pending the mark lies before the end, which the feed will report again.
        let ending = self.ending.clone().filter(|_| self.feed.pending().is_empty());
        let ((mark, decoding), json_fields) = (self.feed.place(), self.json_fields.clone());
        Cursor {
            mark,
            stage: self.stage.clone(),
            lines: self.lines,
            ending,
            decoding,
            json_fields,
            begun: self.begun,
        }
    }

    /// What it takes to write records as the current part has them.
    pub fn heading(&self) -> Option<Heading> {
        self.stage.heading(&self.format)
    }

    /// Whether the current part is compressed.
    pub fn is_compressed(&self) -> bool {
        self.feed.is_compressed()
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
            if let Some((line, shape)) = self.cut().map_err(|fault| self.locate(fault))? {
                return Ok(Found::Record(line, shape));
            }
            if let Some(length) = self.next_row().map_err(|fault| self.locate(fault))? {
                return Ok(Found::Row(length));
            }
            if self.open(idle)? {
                continue;
            }
            if let Some(Ending { fingerprint }) = self.ending.take() {
                let name = std::mem::take(&mut self.stage).name().to_owned();
                self.lines = 0;
                return Ok(Found::Other(Step::PartEnds { name, fingerprint }));
            }
            if idle {
                return Ok(Found::Other(Step::Idle));
            }
            match self.feed.fill(wait).map_err(|fault| self.name_part(fault))? {
                Fill::PartBegins(name) => {
                    (self.stage, self.tried) = (
                        Stage::Preamble(Preamble::new(
                            name,
                            &self.format,
                            !std::mem::replace(&mut self.begun, true),
                        )),
                        0,
                    );
                }
                Fill::Data => {}
                Fill::PartEnds { fingerprint } => self.ending = Some(Ending { fingerprint }),
                Fill::Idle => idle = true,
                Fill::End => return Ok(Found::Other(Step::End)),
            }
            self.refilled = true;
            self.follow_columns()?;
        }
    }

    /// The record that is pending, if a whole one is.
    #[inline]
    fn cut(&mut self) -> Result<Option<(Line, Shape)>> {
        let (data, last) = (self.feed.pending(), self.ending.is_some());
        let (format, dialect, scanner) = (&self.format, &self.dialect, &mut self.scanner);
        Ok(match &self.stage {
            _ if data.is_empty() => None,
            Stage::BetweenParts | Stage::Preamble(_) | Stage::Rows(_) => None,
            Stage::Delimited(layout) => (scanner.scan(dialect, data, last)?)
                .map(|line| (line, layout.shape(format, scanner, line, &data[..line.length]))),
            Stage::JsonLines(_) => (scanner.line(dialect, data, last)?)
                .map(|line| (line, self.keys.shape(&data[..line.length], &mut scanner.spans))),
            Stage::Fixed { header, .. } => (scanner.line(dialect, data, last)?).map(|line| {
                (line, fixed::shape(format, header, &data[..line.length], &mut scanner.spans))
            }),
        })
    }

    /// The packed length of the row that is pending, if one is.
    #[inline]
    fn next_row(&mut self) -> Result<Option<usize>> {
        /// No value's text is this many times as long as its cell.
        const MOST_GROWTH: usize = 16;
        let rows = self.feed.pending();
        if rows.is_empty() || !matches!(self.stage, Stage::Rows(_)) {
            return Ok(None);
        }
        let length = measure_row(rows, &mut self.starts).ok_or_else(|| {
            Fault::new(Cause::Source, "the module has damaged its rows in memory")
                .advise("Report this to the module's author.")
        })?;
        // The limit is on a row's text, as it is on a record's, and the scanner keeps it.
        if length.saturating_mul(MOST_GROWTH) > self.format.max_record_size {
            let mut text = Vec::new();
            write_text(&rows[..length], u64::MAX, &mut text);
            self.scanner.scan(&self.dialect, &text, true)?;
        }
        Ok(Some(length))
    }

    /// Rows have no header: their columns come beside them, and must stay as they were.
    fn follow_columns(&mut self) -> Result<()> {
        let fields = self
            .stage
            .part()
            .filter(|part| part.spelling == Spelling::Rows)
            .map(|part| &part.fields[..]);
        let by_place = self
            .format
            .fields
            .as_deref()
            .or((!self.format.header).then_some(&self.names.positional[..]));
        let columns = match self.feed.feed.form() {
            Form::Bytes => None,
            Form::Rows(columns) => Some(&columns[..]),
        };
        let columns = match (columns, by_place) {
            (Some(columns), Some(names)) if columns.len() != names.len() => {
                let message = format!(
                    "the source has {} columns, and the job expects {}",
                    columns.len(),
                    names.len()
                );
                return Err(Fault::job(message)
                    .advise("Correct format.fields, or what the source selects."));
            }
            (columns, names) => columns.map(|columns| names.unwrap_or(columns)),
        };
        match (&self.stage, columns) {
            (Stage::Preamble(preamble), Some(columns)) => {
                self.format.check_for_rows()?;
                let (name, fields) = (preamble.name.clone(), columns.to_vec());
                let part = Part {
                    name,
                    fields,
                    delimiter: ",".into(),
                    notes: Vec::new(),
                    spelling: Spelling::Rows,
                };
                (self.stage, self.unannounced) = (Stage::Rows(part), true);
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
        let Stage::Preamble(preamble) = &mut self.stage else { return Ok(false) };
        let (data, last) = (self.feed.pending(), self.ending.is_some());
        // The preamble starts over at each try, so while bytes keep coming it waits for twice as
        // many. That keeps a file with no line ends from costing quadratic time.
        let enough = data.len() >= 2 * self.tried || data.len() > self.format.max_record_size;
        if !(last || enough || (idle && (data.len() > self.tried || self.names.hurried))) {
            return Ok(false);
        }
        let so_far = SoFar { data, last, idle, json_fields: self.json_fields.as_deref() };
        let advance = preamble.advance(&self.format, &self.names, so_far);
        let (bytes, breaks) = match advance.map_err(|fault| self.locate(fault))? {
            Some(Advance::Skip { bytes, breaks }) => (bytes, breaks),
            Some(Advance::Open { bytes, breaks, body }) => {
                let stage = Stage::from(body);
                if let (Stage::JsonLines(part), None) = (&stage, &self.json_fields) {
                    self.keys = Keys::new(&self.format, &part.fields);
                    self.json_fields = Some(part.fields.clone());
                }
                (self.stage, self.unannounced) = (stage, true);
                self.dialect = self.stage.dialect(&self.format);
                (bytes, breaks)
            }
            Some(Advance::Nothing) | None => {
                self.tried = data.len();
                return Ok(false);
            }
        };
        self.feed.consume(bytes);
        (self.lines, self.tried) = (self.lines + breaks, 0);
        Ok(true)
    }

    /// A fault in decoding does not know its part, as the module's own faults do.
    #[cold]
    fn name_part(&self, fault: Fault) -> Fault {
        if fault.cause == Cause::Format { fault.within(self.stage.name()) } else { fault }
    }

    #[cold]
    fn locate(&self, fault: Fault) -> Fault {
        fault.within(format_args!("{}, line {}", self.stage.name(), self.lines + 1))
    }
}
