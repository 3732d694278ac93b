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

/// Says whether it may have a formula with no stored value.
pub fn check(family: Family, spool: Spool) -> Result<bool> {
    if family == Family::Xls {
        return within(spool.end, IN_MEMORY, "it").map(|()| false);
    }
    let (mut archive, mut held, mut lacks_values) = (zip_file::open(spool)?, 0_u64, false);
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
        lacks_values |= read_through(Entry::open(&mut archive, index)?, name.ends_with(".xml"))?;
    }
    if family == Family::Ods {
        count_cells(&mut archive)?;
    }
    Ok(lacks_values)
}

/// Says whether some formula is not followed by a value.
fn read_through(mut entry: Entry, is_xml: bool) -> Result<bool> {
    const OVERLAP: usize = 8;
    let (mut block, mut untagged, mut lacks_values) = (Vec::new(), 0, false);
    while entry.read(&mut block)? {
        untagged = if is_xml && !block.contains(&b'<') { untagged + block.len() as u64 } else { 0 };
        within(untagged, BETWEEN_TAGS, "a cell")?;
        let mut afters =
            memmem::find_iter(&block, b"f>").filter_map(|at| block.get(at..at + OVERLAP));
        lacks_values |=
            afters.any(|it| it[2] == b'<' && (!it[2..].starts_with(b"<v>") || it[5] == b'<'));
        block.drain(..block.len().saturating_sub(OVERLAP));
    }
    Ok(lacks_values)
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
