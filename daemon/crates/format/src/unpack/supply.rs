//! Gathering a part's bytes, and having a worker unpack them.
//!
//! The part is read once and in order, so its hash is that of what was loaded. A Parquet file whose footer
//! can be read first is taken a row group at a time. Anything else is gathered whole.

use super::archive;
use super::container::Container;
use crate::packed::{Choices, Gathered, Member, Piece, Worker, damaged};
use crate::parquet::Table;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::source::{Fill, Input, Inside};
use std::sync::Arc;
use std::time::Duration;

/// Marks count and checksum the members' bytes. A change to how a sheet is spelled, or to the cells that
/// a Parquet value becomes, needs a new version.
pub const VERSION: u8 = 1;

pub struct Supply {
    name: String,
    choices: Arc<Choices>,
    course: Course,
    gathered: Gathered,
    worker: Option<Worker>,
    /// The part's fingerprint, once the feed has ended it.
    ending: Option<Option<String>>,
}

enum Course {
    Whole(Container),
    /// The row group is the one that is being gathered or unpacked. A file with none is gathered whole.
    ByGroups(Arc<Table>, usize),
    /// All has been unpacked, and the rest of the part only has to pass.
    Finished,
}

pub enum Supplied {
    Piece(Piece),
    /// Unpacking could start afresh at the feed's mark.
    FreshStart,
    Idle,
    End(Option<String>),
}

impl Supply {
    /// For a feed at the start of its part.
    pub fn new(
        feed: &mut impl Input,
        name: &str,
        choices: Arc<Choices>,
        container: Container,
        ending: Option<Option<String>>,
    ) -> Result<Self> {
        let table = match (container, &ending) {
            (Container::Parquet, None) => table_in_order(feed, name, &choices)?,
            _ => None,
        };
        let course = table.map_or(Course::Whole(container), |table| Course::ByGroups(table, 0));
        Ok(Self {
            name: name.into(),
            choices,
            course,
            gathered: Gathered::at(0),
            worker: None,
            ending,
        })
    }

    /// For a feed at the end of the row group before this one.
    pub fn at(
        feed: &mut impl Input,
        name: &str,
        choices: Arc<Choices>,
        group: usize,
    ) -> Result<Self> {
        let table = table_in_order(feed, name, &choices).map_err(|fault| fault.within(name))?;
        let table = table.filter(|table| group < table.ends.len()).ok_or_else(|| {
            Fault::new(
                Cause::SourceChanged,
                format!("{name} has changed: it has other row groups now"),
            )
        })?;
        let (gathered, course) =
            (Gathered::at(table.ends[group - 1]), Course::ByGroups(table, group));
        Ok(Self { name: name.into(), choices, course, gathered, worker: None, ending: None })
    }

    /// The point at which it started, or last started afresh.
    pub fn origin(&self) -> Inside {
        let start = Inside { version: VERSION, ..Inside::default() };
        match &self.course {
            Course::ByGroups(table, group @ 1..) => {
                Inside { group: *group, footer: table.checksum, ..start }
            }
            _ => start,
        }
    }

    pub fn member_under_way(&self) -> Option<Member> {
        match &self.course {
            Course::ByGroups(table, 1..) => Some(table.member.clone()),
            _ => None,
        }
    }

    pub fn next(&mut self, feed: &mut impl Input, wait: Duration) -> Result<Supplied> {
        loop {
            feed.proceed()?;
            if let Some(worker) = &mut self.worker {
                if let Some(piece) = worker.next(feed)? {
                    return Ok(Supplied::Piece(piece));
                }
                self.worker = None;
                match &mut self.course {
                    Course::ByGroups(table, group) if *group + 1 < table.ends.len() => {
                        *group += 1;
                        return Ok(Supplied::FreshStart);
                    }
                    course => *course = Course::Finished,
                }
            }
            self.gather(feed)?;
            if let Some(worker) = self.start_worker()? {
                self.worker = Some(worker);
                continue;
            }
            match (self.ending.take(), &self.course) {
                (Some(fingerprint), Course::Finished) => return Ok(Supplied::End(fingerprint)),
                (Some(_), _) => return Err(damaged("Parquet file", "it ends within a row group")),
                (None, _) => match feed.fill(wait)? {
                    Fill::Idle => return Ok(Supplied::Idle),
                    Fill::PartEnds { fingerprint } => self.ending = Some(fingerprint),
                    _ => {}
                },
            }
        }
    }

    /// Takes as much of what is pending as the next worker needs.
    fn gather(&mut self, feed: &mut impl Input) -> Result<()> {
        let mut bytes = feed.pending();
        if let Course::ByGroups(table, group) = &self.course {
            let wanted = table.ends[*group] - self.gathered.end();
            bytes = &bytes[..wanted.min(bytes.len() as u64) as usize];
        }
        if !matches!(self.course, Course::Finished) {
            self.gathered.add(bytes)?;
        }
        feed.consume(bytes.len());
        Ok(())
    }

    /// `None` until there is enough for one.
    fn start_worker(&mut self) -> Result<Option<Worker>> {
        let worker = match &self.course {
            &Course::Whole(container) if self.ending.is_some() => {
                let (spool, name, choices) =
                    (self.gathered.take(), self.name.clone(), self.choices.clone());
                Worker::start(move |outlet| {
                    match container.unpack_table(spool.clone(), &name, &choices, outlet)? {
                        true => Ok(()),
                        false => archive::unpack(spool, &name, &choices, outlet),
                    }
                })
            }
            Course::ByGroups(table, group) if self.gathered.end() == table.ends[*group] => {
                let (spool, table, group) = (self.gathered.take(), table.clone(), *group);
                Worker::start(move |outlet| table.unpack(&spool, group..group + 1, outlet))
            }
            _ => return Ok(None),
        };
        worker.map(Some)
    }
}

/// `None` unless the footer can be read first, and the row groups lie in order.
fn table_in_order(
    feed: &mut impl Input,
    name: &str,
    choices: &Choices,
) -> Result<Option<Arc<Table>>> {
    let Some(length) = feed.read_at(0, &mut [])? else { return Ok(None) };
    let read_at = |offset, buffer: &mut [u8]| feed.read_at(offset, buffer).map(drop);
    let table = Table::read(length, read_at, name, choices)?;
    Ok(table.is_in_order.then(|| table.into()))
}
