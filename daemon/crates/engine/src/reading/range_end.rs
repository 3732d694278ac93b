//! Finding where a range of a large part ends, so that another loader can begin the next.
//!
//! A record's end cannot be told from the middle of a file, since a line feed may be within quotes. So the
//! range is read from its start, with nothing converted. What comes of that is an ordinary checkpoint.

use super::messages::Start;
use super::source::Source;
use crate::site::Site;
use longshore_database::ledger::checkpoints::Underway;
use longshore_format::{Cursor, Names, Step};
use longshore_job::Plan;
use longshore_model::control::{Control, POLL};
use longshore_model::fault::Result;

pub struct RangeEnd {
    /// How many records lie between the start and here.
    pub records: u64,
    pub cursor: Cursor,
    pub part: Option<Underway>,
}

/// The first end of a record that lies `bytes` past `start`. `None` if the part ends before, or if to begin
/// there would be to read it from its start.
pub fn find(
    (site, plan): (&Site, &Plan),
    names: Names,
    start: Start,
    bytes: u64,
    control: &Control,
) -> Result<Option<RangeEnd>> {
    let mut source = Source::open(site, plan, names, Start { preview: true, ..start }, control)?;
    let (mut records, mut passed) = (0, 0);
    while passed < bytes {
        control.proceed()?;
        match source.records.read(POLL)? {
            Step::Part(part) => {
                let part = part.clone();
                source.begin_part(&part, &plan.format);
                if source.records.glimpse().is_compressed {
                    return Ok(None);
                }
            }
            Step::Record(record) => {
                // What an earlier run has loaded is passed over within the first range.
                if source.tracker.admits(&record)? {
                    (records, passed) = (records + 1, passed + record.raw.len() as u64 + 1);
                }
            }
            Step::Idle => {}
            Step::Row(_) | Step::MemberEnds | Step::PartEnds { .. } | Step::End => return Ok(None),
        }
    }
    let (cursor, part) = (source.records.cursor(), source.tracker.current());
    let can_seek = !cursor.mark.position.is_empty() && cursor.part().is_some();
    Ok(can_seek.then_some(RangeEnd { records, cursor, part }))
}
