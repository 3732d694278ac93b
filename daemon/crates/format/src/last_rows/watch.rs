//! Judging a part by its last row, and saying what is wrong with it.

use super::sighting::Sighting;
use crate::cutter::Cutter;
use crate::problem::Excerpt;
use crate::trailer::{Counted, Trailer, without_filler};
use crate::{Format, Names, Shape};
use longshore_model::fault::{Cause, Fault};
use longshore_model::text::{counted, grouped};

/// More of a row than a message shows.
const KEPT: usize = 256;

/// Sees each row of one part.
pub struct Watch {
    trailer: Trailer,
    /// How many lines the job has above the first record.
    top: u64,
    latest: Option<Row>,
    /// The start of the latest row.
    text: Vec<u8>,
}

struct Row {
    line: u64,
    /// The records that there are if this row is the trailer.
    above: Counted,
    sighting: Sighting,
}

impl Watch {
    /// `None` unless the job has a trailer.
    pub fn new(format: &Format) -> Option<Self> {
        let top = format.skip_rows.saturating_add(format.header.into());
        Some(Self { trailer: format.trailer.clone()?, top, latest: None, text: Vec::new() })
    }

    /// Whether a line may follow the trailer, even though the job would take it for a record.
    pub fn passes_over(cutter: &Cutter, raw: &[u8]) -> bool {
        without_filler(raw).iter().all(|byte| cutter.dialect.delimiter.contains(byte))
    }

    /// `cutter` has just cut the row, and has not counted its lines yet.
    pub fn see(&mut self, cutter: &Cutter, raw: &[u8], shape: &Shape, above: Counted) {
        let sighting = Sighting::of(&self.trailer, cutter, raw, shape);
        self.latest = Some(Row { line: cutter.lines + 1, above, sighting });
        self.text.clear();
        self.text.extend_from_slice(&raw[..raw.len().min(KEPT)]);
    }

    /// Whether no row may follow the latest. One that is written as the trailer but has another count
    /// may be a record, and the true trailer's count will bear that out.
    pub fn is_closed(&self) -> bool {
        self.latest.as_ref().is_some_and(|row| match row.sighting {
            Sighting::Record | Sighting::Lookalike => false,
            Sighting::EndOfExport => true,
            Sighting::Trailer { count: None, .. } => !self.trailer.has_count(),
            Sighting::Trailer { count: Some(count), could_be_record, .. } => {
                !could_be_record || count == self.expected(row.above)
            }
        })
    }

    fn expected(&self, above: Counted) -> u64 {
        above.records + u64::from(self.trailer.count_extra)
    }

    /// The fault of a part that has a row on `line`, though it [is closed](Self::is_closed).
    pub fn followed(&self, name: &str, line: u64, names: &Names) -> Fault {
        let (own, above) = self.latest.as_ref().map_or((0, 0), |it| (it.line, it.above.records));
        let why = format!(
            "{name}, line {line}: the file goes on after its trailer, {} on line {own}, which follows {}",
            Excerpt(&self.text),
            counted(above, "record")
        );
        let hint = "If files were joined, load them one by one. If that line is a record, give more of \
                    the true trailer in format.trailer.starts_with. ";
        fault(why, hint, names)
    }

    /// What is wrong with a part that has ended after so many `lines`, if anything is.
    pub fn at_end(&self, name: &str, lines: u64, names: &Names) -> Option<Fault> {
        let Some(Row { line, above, sighting }) = &self.latest else {
            return Some(missing_trailer(&self.trailer, name, lines, names));
        };
        let (text, start) = (Excerpt(&self.text), Excerpt(self.trailer.starts_with.as_bytes()));
        let has = counted(above.records, "record");
        let (why, hint) = match sighting {
            Sighting::EndOfExport => return None,
            Sighting::Trailer { .. } if !self.trailer.has_count() => return None,
            Sighting::Trailer { count: Some(count), .. } if *count == self.expected(*above) => {
                return None;
            }
            Sighting::Trailer { count: Some(count), .. } => {
                let extra = match self.trailer.count_extra {
                    0 => String::new(),
                    extra => format!(
                        ", which is {} with count_extra",
                        grouped(above.records + u64::from(extra))
                    ),
                };
                let why = format!(
                    "the trailer's count is {}, but the file has {has}{extra}",
                    grouped(*count)
                );
                (why, self.explanation(*count, *above))
            }
            Sighting::Trailer { written, .. } => {
                let key = if self.trailer.count_at.is_some() { "count_at" } else { "count_field" };
                let written = Excerpt(written.as_bytes());
                let why = format!(
                    "the count in the trailer {text} is not a number: it is {written}, and the file has {has}"
                );
                (why, format!("If the count stands elsewhere, correct format.trailer.{key}. "))
            }
            Sighting::Record | Sighting::Lookalike => {
                let why = format!(
                    "the file has no trailer that starts with {start}, so it may be cut off: after {has} it ends with {text}"
                );
                let hint = match sighting {
                    Sighting::Lookalike => {
                        "That line could be a record. If it is the trailer, give all of its first field in \
                         format.trailer.starts_with, or say where its count is. "
                    }
                    _ => "",
                };
                (why, hint.into())
            }
        };
        Some(fault(format!("{name}, line {line}: {why}"), &hint, names))
    }

    /// The key under which the count would be right, if the difference is just what that key is for.
    fn explanation(&self, count: u64, above: Counted) -> String {
        let lines = if self.top == 0 { "trailer" } else { "header and the trailer" };
        match count.checked_sub(above.records) {
            Some(0) => "If the sender counts only records, remove format.trailer.count_extra. ".into(),
            Some(extra) if extra == self.top.saturating_add(1) => {
                format!("If the sender counts the {lines} too, set format.trailer.count_extra = {extra}. ")
            }
            _ if count == self.expected(above) + above.empty => {
                "If the sender counts its empty rows as records, set format.keep_empty_rows = true. ".into()
            }
            _ => String::new(),
        }
    }
}

/// The fault of a part that has ended after so many `lines`, without a row.
pub fn missing_trailer(trailer: &Trailer, name: &str, lines: u64, names: &Names) -> Fault {
    let why = format!(
        "{name}, line {}: the file has no trailer that starts with {}, so it may be cut off: it has no records",
        lines + 1,
        Excerpt(trailer.starts_with.as_bytes())
    );
    fault(why, "", names)
}

fn fault(why: String, hint: &str, names: &Names) -> Fault {
    let first = if hint.is_empty() { "Put" } else { "Otherwise put" };
    let changed = match names {
        Names { creating: true, .. } => "",
        Names { hurried: true, .. } => {
            " A stream has applied the records above that line, so they must stay as they are."
        }
        _ => " If it differs above that line, or comes through a pipe, add --from-start.",
    };
    let advice = format!(
        "{hint}{first} a whole and correct file in its place, and run the job again.{changed}"
    );
    Fault::new(Cause::Format, why).advise(advice)
}
