//! Looking a workbook over before the library opens it.
//!
//! The library holds some of its parts in memory whole. It also stops reading a sheet before its end, and
//! so before the checksum that would show damage.

use super::family::Family;
use crate::packed::zip_file::{self, Archive, Entry};
use crate::packed::{Spool, damaged};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::text::grouped;
use memchr::memmem;
use quick_xml::events::{BytesStart, Event};
use std::io::BufReader;

/// All of these are in MiB, and decompressed. The first is for a workbook's shared text and styles, or for
/// all the sheets of a family that cannot be read as a stream.
const IN_MEMORY: u64 = 200;
const SHEET: u64 = 4096;
const BETWEEN_TAGS: u64 = 8;
/// An OpenDocument sheet is held as a rectangle, and a few bytes can repeat a cell all over it.
const CELLS: u64 = 8_000_000;

/// What shows of formulas that no spreadsheet has worked out.
#[derive(Clone, Copy, Default)]
pub struct Formulas {
    has_any: bool,
    lacks_value: bool,
    /// The workbook asks to be worked out when it is opened. A program that writes such a one may give
    /// each formula the value 0.
    pub are_stale: bool,
}

impl Formulas {
    pub fn may_be_unvalued(self) -> bool {
        self.lacks_value || (self.has_any && self.are_stale)
    }

    fn see(&mut self, xml: &[u8]) {
        for after in memmem::find_iter(xml, b"f><").filter_map(|at| xml.get(at + 2..at + 6)) {
            self.has_any = true;
            self.lacks_value |= !after.starts_with(b"<v>") || after[3] == b'<';
        }
        const STALE: &[u8] = b"fullCalcOnLoad=";
        let mut values =
            memmem::find_iter(xml, STALE).filter_map(|at| xml.get(at + STALE.len() + 1));
        self.are_stale |= values.any(|first| matches!(first, b'1' | b't'));
    }
}

pub fn check(family: Family, spool: Spool) -> Result<Formulas> {
    let mut formulas = Formulas::default();
    if family == Family::Xls {
        return within(spool.end, IN_MEMORY, "it").map(|()| formulas);
    }
    let (mut archive, mut held) = (zip_file::open(spool)?, 0_u64);
    for index in 0..archive.len() {
        let entry = archive.by_index_data(index).map_err(|why| damaged("workbook", why))?;
        let (name, size) = (entry.name().unwrap_or_default().to_lowercase(), entry.size());
        if name.contains("worksheets") && !name.ends_with(".rels") {
            within(size, SHEET, "a sheet")?;
        } else if ["strings", "styles", "workbook", "content", ".rels"]
            .iter()
            .any(|it| name.contains(it))
        {
            held = held.saturating_add(size);
            within(held, IN_MEMORY, "its text")?;
        } else {
            continue;
        }
        read_through(Entry::open(&mut archive, index)?, name.ends_with(".xml"), &mut formulas)?;
    }
    if family == Family::Ods {
        count_cells(&mut archive)?;
    }
    Ok(formulas)
}

fn read_through(mut entry: Entry, is_xml: bool, formulas: &mut Formulas) -> Result<()> {
    /// So much of a block is seen again with the next.
    const OVERLAP: usize = 20;
    let (mut block, mut untagged) = (Vec::new(), 0);
    while entry.read(&mut block)? {
        if is_xml {
            untagged = if block.contains(&b'<') { 0 } else { untagged + block.len() as u64 };
            within(untagged, BETWEEN_TAGS, "a cell")?;
            formulas.see(&block);
        }
        block.drain(..block.len().saturating_sub(OVERLAP));
    }
    Ok(())
}

/// What is not XML is left for the library to report, since it may be encrypted.
fn count_cells(archive: &mut Archive) -> Result<()> {
    let Ok(content) = archive.by_name("content.xml") else { return Ok(()) };
    let (mut xml, mut room) = (quick_xml::Reader::from_reader(BufReader::new(content)), Vec::new());
    let (mut earlier_sheets, mut filled, mut rows, mut columns) =
        (0_u64, (0_u64, 0_u64), 0_u64, 0_u64);
    while let Ok(event) = xml.read_event_into(&mut room)
        && event != Event::Eof
    {
        if let Event::Start(tag) | Event::Empty(tag) = &event {
            match tag.name().as_ref() {
                "table:table" => {
                    (earlier_sheets, filled, rows) =
                        (earlier_sheets + filled.0 * filled.1, (0, 0), 0)
                }
                "table:table-row" => {
                    (rows, columns) = (rows + repeats(tag, "table:number-rows-repeated"), 0)
                }
                "table:table-cell" | "table:covered-table-cell" => {
                    columns += repeats(tag, "table:number-columns-repeated");
                    let has = |name| tag.try_get_attribute(name).is_ok_and(|it| it.is_some());
                    if has("office:value-type") || has("table:formula") {
                        filled = (rows, filled.1.max(columns));
                    }
                }
                _ => {}
            }
        }
        if filled.0.saturating_mul(filled.1).saturating_add(earlier_sheets) > CELLS {
            return Err(too_large(format!("its sheets span over {} cells", grouped(CELLS))));
        }
        room.clear();
    }
    Ok(())
}

fn repeats(tag: &BytesStart, name: &str) -> u64 {
    let given = tag.try_get_attribute(name).ok().flatten();
    given.and_then(|it| it.value.parse::<u32>().ok()).unwrap_or(1).into()
}

fn within(bytes: u64, mebibytes: u64, what: &str) -> Result<()> {
    if bytes <= mebibytes << 20 {
        return Ok(());
    }
    Err(too_large(format!("{what} has over {} MiB", grouped(mebibytes))))
}

fn too_large(why: String) -> Fault {
    Fault::new(Cause::Format, format!("the workbook is too large: {why}, which is the limit"))
        .advise("Save the sheet as CSV, and load that.")
}
