//! Reading a file to learn what it holds, without loading it.

use crate::site::{Site, open_source};
use longshore_database::ledger::delivery::Content;
use longshore_format::{Cursor, Hashed, Names, Records, RowText, Shape, Step, Tally};
use longshore_host::Feed;
use longshore_job::Plan;
use longshore_model::control::{Control, POLL};
use longshore_model::fault::{Cause, Result};
use longshore_model::packed_rows::write_text;
use longshore_model::source::{Fill, Form, Input, Mark, extend_checksum};
use longshore_plugin_api::Settled;
use std::ops::ControlFlow;
use std::time::Duration;

/// A source that lists its parts, opened only to be looked at.
pub struct Gauge<'a> {
    pub feed: Feed,
    plan: &'a Plan,
    names: Names,
    control: &'a Control,
}

#[derive(Default)]
pub struct Measure {
    /// `None` if the part has no header, or cannot be cut into records.
    pub fields: Option<Vec<String>>,
    /// It has no tally if it cannot be cut into records, and no hash if it was not read to its end.
    pub content: Content,
}

/// The piece of a source to measure.
#[derive(Clone, Copy)]
pub struct Stretch<'a> {
    pub name: &'a str,
    /// `skip_rows` may be for the first part alone.
    pub is_first: bool,
    /// The part is taken to end after this many bytes.
    pub limit: u64,
}

impl<'a> Gauge<'a> {
    pub fn open(site: &Site, plan: &'a Plan, names: Names, control: &'a Control) -> Result<Self> {
        Ok(Self { feed: open_source(site, plan, true, control)?, plan, names, control })
    }

    /// `see` gets the tally after each record and that record's hash, and may stop the reading.
    pub fn measure(
        &mut self,
        stretch: Stretch,
        see: impl FnMut(&Tally, u64) -> ControlFlow<()>,
    ) -> Result<Measure> {
        match self.records(stretch, see) {
            // The load will say what is wrong with it, if it is to be loaded at all.
            Err(fault) if matches!(fault.cause, Cause::Format | Cause::Job) => {
                Ok(Measure { fields: None, content: self.bytes(stretch)? })
            }
            measured => measured,
        }
    }

    fn records(
        &mut self,
        stretch: Stretch,
        mut see: impl FnMut(&Tally, u64) -> ControlFlow<()>,
    ) -> Result<Measure> {
        let (format, control, names) = (&self.plan.format, self.control, self.names.clone());
        let cursor = if stretch.is_first { Cursor::default() } else { Cursor::past_first_part() };
        let mut records = Records::new(self.input(stretch)?, format, names, &cursor)?;
        let (mut measure, mut tally) = (Measure::default(), Tally::default());
        let mut text = RowText::default();
        let mut read = || loop {
            match records.read(POLL)?.with_text(&mut text) {
                Step::Part(part) if measure.fields.is_none() => {
                    (tally, measure.fields) = (Tally::of(part, format), Some(part.fields.clone()));
                }
                Step::Record(record) if record.shape != Shape::Empty => {
                    let hash = tally.add(&record);
                    if see(&tally, hash).is_break() {
                        return Ok(());
                    }
                }
                Step::PartEnds { fingerprint, .. } => {
                    measure.content = content_of(records.feed(), fingerprint);
                    return Ok(());
                }
                Step::End => return Ok(()),
                Step::Part(_) | Step::Record(_) | Step::Row(_) | Step::MemberEnds | Step::Idle => {}
            }
            if records.refilled() {
                control.proceed()?;
            }
        };
        let outcome: Result<()> = read();
        if records.has_bad_trailer() {
            drop(records);
            // A stream may have applied its records, so they must be known again. One more, which no
            // file has, keeps it from being skipped as loaded. The load will say what is wrong.
            let hash = tally.add_bytes(b"\0a bad trailer");
            if see(&tally, hash).is_continue() {
                measure.content = self.bytes(stretch)?;
            }
        } else {
            outcome?;
        }
        measure.content.tally = Some(tally);
        Ok(measure)
    }

    /// What can be known of a part without cutting it into records.
    pub fn bytes(&mut self, stretch: Stretch) -> Result<Content> {
        let control = self.control;
        let mut input = self.input(stretch)?;
        loop {
            control.proceed()?;
            let fill = input.fill(POLL)?;
            input.consume(input.pending().len());
            match fill {
                Fill::PartEnds { fingerprint } => return Ok(content_of(&mut input, fingerprint)),
                Fill::End => return Ok(Content::default()),
                _ => {}
            }
        }
    }

    fn input(&mut self, Stretch { name, limit, .. }: Stretch) -> Result<Hashed<Limited<'_>>> {
        self.feed.choose([name])?;
        let (feed, is_whole) = (&mut self.feed, limit == u64::MAX);
        Ok(Hashed::new(Limited { feed, left: limit, is_whole, hidden: 0, checksum: 0 }, true))
    }
}

fn content_of(input: &mut Hashed<Limited>, fingerprint: Option<String>) -> Content {
    Content {
        fingerprint: fingerprint.unwrap_or_default(),
        hash: input.sum().map(|sum| sum.hash),
        checksum: Some(input.input.checksum),
        tally: None,
    }
}

/// Whether a pipe has records, and other ones than the `earlier` run took from it. What this reads
/// stays in the pipe's fallback file, for the load.
pub fn is_other_input(
    (site, plan): (&Site, &Plan),
    names: Names,
    earlier: &Tally,
    control: &Control,
) -> Result<bool> {
    let feed = open_source(site, plan, false, control)?;
    let mut records = Records::new(feed, &plan.format, names, &Cursor::default())?;
    let (mut tally, mut text) = (Tally::default(), RowText::default());
    loop {
        let step = match records.read(POLL) {
            // Input with no records has no end marker either.
            Err(fault) if fault.cause == Cause::Source && tally.extent.records == 0 => {
                return Ok(false);
            }
            step => step?.with_text(&mut text),
        };
        match step {
            Step::Part(part) if tally == Tally::default() => tally = Tally::of(part, &plan.format),
            Step::Record(record) if record.shape != Shape::Empty => {
                tally.add(&record);
                let count = tally.extent.records;
                if count > earlier.extent.records
                    || (count == Tally::START && tally.start != earlier.start)
                {
                    return Ok(true);
                }
            }
            Step::End => return Ok(tally.extent.records > 0 && tally.extent != earlier.extent),
            _ => control.proceed()?,
        }
    }
}

/// The first bytes of a part, as if they were all of it. Rows count by their text.
struct Limited<'a> {
    feed: &'a mut Feed,
    left: u64,
    /// There is no limit.
    is_whole: bool,
    /// How many of the feed's pending bytes lie past the limit.
    hidden: usize,
    checksum: u64,
}

impl Input for Limited<'_> {
    fn settle(&mut self, name: &str, fingerprint: &str) -> Result<Settled> {
        self.feed.settle(name, fingerprint)
    }

    fn resume(&mut self, mark: &Mark) -> Result<()> {
        self.feed.resume(mark)
    }

    fn fill(&mut self, wait: Duration) -> Result<Fill> {
        if self.left == 0 {
            return Ok(Fill::PartEnds { fingerprint: None });
        }
        let known = self.feed.pending().len();
        let fill = self.feed.fill(wait)?;
        let new = &self.feed.pending()[known..];
        let mut text = Vec::new();
        let (shown, counted) = match self.feed.form() {
            Form::Bytes => {
                let shown = self.left.min(new.len() as u64) as usize;
                (shown, &new[..shown])
            }
            Form::Rows(_) => (write_text(new, self.left, &mut text), &text[..]),
        };
        self.checksum = extend_checksum(self.checksum, counted);
        (self.left, self.hidden) =
            (self.left.saturating_sub(counted.len() as u64), new.len() - shown);
        Ok(fill)
    }

    #[inline]
    fn pending(&self) -> &[u8] {
        let pending = self.feed.pending();
        &pending[..pending.len() - self.hidden]
    }

    #[inline]
    fn consume(&mut self, n: usize) {
        self.feed.consume(n);
    }

    fn mark(&mut self) -> Mark {
        self.feed.mark()
    }

    fn form(&self) -> &Form {
        self.feed.form()
    }

    fn proceed(&self) -> Result<()> {
        self.feed.proceed()
    }

    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> Result<Option<u64>> {
        if self.is_whole { self.feed.read_at(offset, buffer) } else { Ok(None) }
    }
}
