//! A feed as a sequence of parts and records, which can be left and taken up again at any step.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::delimited::{Advance, Dialect, Layout, Line, Opening, Scanner};
use super::{Format, Input, Names, Part, Record, Shape, Step};
use crate::fault::{Cause, Fault, Result};
use crate::host::{Feed, Fill, Mark, Settled};

/// A point between two steps. The default is the very start.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    pub mark: Mark,
    stage: Stage,
    /// How many physical lines of the part lie before the mark.
    lines: u64,
    /// Set when the mark is past the part's end but `PartEnds` is still owed, as it is after a last
    /// record with no terminator. The feed will not report that end again.
    ending: Option<Ending>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Stage {
    #[default]
    BetweenParts,
    Opening(Opening),
    Reading(Layout),
    /// The module yields rows, which the host has written as text.
    Rows(Part),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Ending {
    fingerprint: Option<String>,
}

impl Stage {
    fn name(&self) -> &str {
        match self {
            Self::BetweenParts => "",
            Self::Opening(opening) => &opening.name,
            Self::Reading(layout) => &layout.part.name,
            Self::Rows(part) => &part.name,
        }
    }

    fn part(&self) -> Option<&Part> {
        match self {
            Self::Reading(layout) => Some(&layout.part),
            Self::Rows(part) => Some(part),
            Self::BetweenParts | Self::Opening(_) => None,
        }
    }

    fn dialect(&self, format: &Format) -> Dialect {
        match self {
            Self::Reading(layout) => Dialect::new(format, &layout.part.delimiter),
            _ => Dialect::new(format, ","),
        }
    }
}

/// A [`Step`] before it borrows anything, so that the loop that finds it is free to read on.
enum Found {
    Part,
    Record(Line, Shape),
    Other(Step<'static>),
}

pub struct Records<I = Feed> {
    feed: I,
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
    /// The extent of the record that was returned last, which stays pending while it is borrowed.
    lent: usize,
    /// How much was pending when the opening last asked for more.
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
        feed.resume(&from.mark)?;
        Ok(Self {
            feed,
            format: format.clone(),
            names,
            stage: from.stage.clone(),
            lines: from.lines,
            ending: from.ending.clone(),
            unannounced: from.stage.part().is_some(),
            dialect: from.stage.dialect(format),
            scanner: Scanner::default(),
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
            (Found::Record(line, shape), _) => {
                let first_line = self.lines + 1;
                (self.lent, self.lines) = (line.extent, self.lines + line.breaks);
                Step::Record(Record {
                    line: first_line,
                    raw: &self.feed.pending()[..line.length],
                    shape,
                    spans: &self.scanner.spans,
                    rewritten: &self.scanner.rewritten,
                })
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
        Cursor { mark: self.feed.mark(), stage: self.stage.clone(), lines: self.lines, ending }
    }

    /// Whether the source has been asked for more since the last call.
    #[inline]
    pub fn refilled(&mut self) -> bool {
        std::mem::take(&mut self.refilled)
    }

    /// For commits and progress. Filling or consuming through it would lose records.
    pub fn feed(&mut self) -> &mut I {
        self.take_back();
        &mut self.feed
    }

    #[inline]
    fn take_back(&mut self) {
        self.feed.consume(std::mem::take(&mut self.lent));
    }

    #[inline]
    fn find(&mut self, wait: Duration) -> Result<Found> {
        let mut idle = false;
        loop {
            let (data, last) = (self.feed.pending(), self.ending.is_some());
            match &self.stage {
                Stage::Reading(_) | Stage::Rows(_) if std::mem::take(&mut self.unannounced) => {
                    return Ok(Found::Part);
                }
                Stage::Reading(layout) if !data.is_empty() => {
                    let scan = self.scanner.scan(&self.dialect, data, last);
                    if let Some(line) = scan.map_err(|fault| self.locate(fault))? {
                        let raw = &data[..line.length];
                        let shape = layout.shape(&self.format, &mut self.scanner, line, raw);
                        return Ok(Found::Record(line, shape));
                    }
                }
                Stage::Rows(_) if !data.is_empty() => {
                    let scan = self.scanner.scan(&self.dialect, data, last);
                    if let Some(line) = scan.map_err(|fault| self.locate(fault))? {
                        // A row counts as one line, whatever its values hold.
                        return Ok(Found::Record(Line { breaks: 1, ..line }, Shape::Whole));
                    }
                }
                _ => {}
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
            match self.feed.fill(wait)? {
                Fill::PartBegins(name) => {
                    (self.stage, self.tried) =
                        (Stage::Opening(Opening::new(name, &self.format)), 0);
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

    /// Rows have no header: their columns come beside them, and must stay as they were.
    fn follow_columns(&mut self) -> Result<()> {
        let fields = self.stage.part().filter(|part| part.rows).map(|part| &part.fields[..]);
        match (&self.stage, self.feed.columns()) {
            (Stage::Opening(opening), Some(columns)) => {
                self.format.check_for_rows()?;
                let (name, fields) = (opening.name.clone(), columns.to_vec());
                let part =
                    Part { name, fields, delimiter: ",".into(), notes: Vec::new(), rows: true };
                (self.stage, self.unannounced) = (Stage::Rows(part), true);
            }
            (Stage::Rows(part), columns)
                if columns != fields && !self.feed.pending().is_empty() =>
            {
                let message = format!("{} has changed: it has other columns now", part.name);
                return Err(Fault::new(Cause::SourceChanged, message));
            }
            _ => {}
        }
        Ok(())
    }

    /// Takes a step through the start of a part, and says whether there was one to take.
    fn open(&mut self, idle: bool) -> Result<bool> {
        let Stage::Opening(opening) = &mut self.stage else { return Ok(false) };
        let (data, last) = (self.feed.pending(), self.ending.is_some());
        // The opening starts over at each try, so while bytes keep coming it waits for twice as
        // many. That keeps a file with no line ends from costing quadratic time.
        let enough = data.len() >= 2 * self.tried || data.len() > self.format.max_record_size;
        if !(last || enough || (idle && data.len() > self.tried)) {
            return Ok(false);
        }
        let advance = opening.advance(&self.format, &self.names, data, last);
        let (bytes, breaks) = match advance.map_err(|fault| self.locate(fault))? {
            Some(Advance::Skip { bytes, breaks }) => (bytes, breaks),
            Some(Advance::Open { bytes, breaks, layout }) => {
                (self.stage, self.unannounced) = (Stage::Reading(layout), true);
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

    #[cold]
    fn locate(&self, fault: Fault) -> Fault {
        fault.within(format_args!("{}, line {}", self.stage.name(), self.lines + 1))
    }
}
