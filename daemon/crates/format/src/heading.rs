//! Writing records so that the job that read them can read them again.

use super::convert::pattern::with_month_named;
use super::convert::{bars_iso, respelled};
use super::delimited::CANDIDATES;
use super::formulas::Cells;
use super::trailer::END_OF_EXPORT;
use super::{
    Compound, Field, Format, FormatType, Kind, Part, Spelling, WidthUnit, fixed, workbook,
    write_record,
};
use jiff::civil::DateTime;
use serde::{Deserialize, Serialize};
use std::num::NonZeroU32;

/// What a file needs around records that are written as one part's were.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Heading {
    /// Everything before the first record.
    #[serde(with = "hex")]
    pub preamble: Vec<u8>,
    pub line_end: String,
    delimiter: String,
    /// The columns that the header leaves without a name, in order.
    unnamed: Vec<usize>,
    #[serde(default)]
    r#type: FormatType,
    #[serde(default)]
    widths: (Vec<usize>, WidthUnit),
    #[serde(default, skip_serializing_if = "Option::is_none")]
    skip_last_rows: Option<NonZeroU32>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_trailer: bool,
}

/// A converted field, in its canonical text.
pub struct Cell<'a> {
    pub name: &'a str,
    pub kind: &'a Kind,
    pub text: Option<String>,
    /// The record lacks the field, which is not the same as NULL.
    pub absent: bool,
}

impl Heading {
    pub(super) fn new(format: &Format, part: &Part, header: &[u8], unnamed: Vec<usize>) -> Self {
        let (line_end, delimiter) = (format.line_end(), part.delimiter.clone());
        // Records are kept as UTF-8, which the mark says in spite of the job's encoding.
        let mut preamble = if format.encoding.is_some() { "\u{feff}" } else { "" }.to_owned();
        preamble += &line_end.repeat(format.skip_rows.min(1 << 20) as usize);
        if format.delimiter.is_none() && !CANDIDATES.contains(&delimiter.as_str()) {
            preamble += &format!("sep={delimiter}{line_end}");
        }
        let end = if header.is_empty() { "" } else { &line_end };
        let preamble = [preamble.as_bytes(), header, end.as_bytes()].concat();
        let r#type = match part.spelling {
            Spelling::Json => FormatType::Jsonl,
            Spelling::Text if format.r#type == FormatType::Fixed => FormatType::Fixed,
            _ => FormatType::Delimited,
        };
        let widths = (format.widths.clone(), format.width_unit);
        let skip_last_rows = NonZeroU32::new(format.skip_last_rows);
        let has_trailer = format.trailer.is_some();
        Self { preamble, line_end, delimiter, unnamed, r#type, widths, skip_last_rows, has_trailer }
    }

    /// Everything after the last record: lines for `skip_last_rows` to pass over in place of records,
    /// and one that stands for a trailer.
    pub fn trailer(&self) -> Vec<u8> {
        let lines = self.skip_last_rows.map_or(0, |rows| rows.get() as usize);
        let lines =
            std::iter::repeat_n("SKIPPED", lines).chain(self.has_trailer.then_some(END_OF_EXPORT));
        lines.flat_map(|line| [line, &self.line_end]).collect::<String>().into_bytes()
    }

    /// Whether its records can lack fields.
    pub fn is_sparse(&self) -> bool {
        self.r#type == FormatType::Jsonl
    }

    /// The cell of a sheet that holds the field at `place`.
    pub fn cell(&self, place: usize, line: u64) -> String {
        let column = self
            .unnamed
            .iter()
            .fold(place, |column, unnamed| column + usize::from(*unnamed <= column));
        workbook::cell_name(column, line)
    }

    /// A sheet's row, so spelled that the job reads the same values from a CSV file. `fields` are its part's.
    pub fn row_as_text(&self, format: &Format, fields: &[String], row: &[u8]) -> Vec<u8> {
        workbook::row_as_text(format, row, |column| {
            let unnamed = self.unnamed.binary_search(&column).err()?;
            fields.get(column - unnamed).map(String::as_str)
        })
    }

    /// Whole lines, in which a spreadsheet finds no formula. If they have grown by that, their file
    /// must start with [`NOTICE`](super::NOTICE) to read back the same.
    pub fn guarded(&self, lines: &[u8]) -> Vec<u8> {
        let cells = Cells {
            delimiter: self.delimiter.as_bytes(),
            line_end: self.line_end.as_bytes(),
            is_json: self.is_sparse(),
            widths: (&self.widths.0, self.widths.1),
        };
        cells.guarded(lines)
    }
}

/// One record, without its line end. `heading` is that of the part whose order the cells are in.
pub fn rewrite(format: &Format, heading: Option<&Heading>, cells: &[Cell]) -> String {
    if format.r#type.names_fields_in_records() || heading.is_some_and(Heading::is_sparse) {
        let members = cells.iter().filter(|cell| !cell.absent).map(|cell| {
            let value =
                spell(format, FormatType::Jsonl, cell).map(|text| json_value(cell.kind, &text));
            format!("{}:{}", serde_json::json!(cell.name), value.as_deref().unwrap_or("null"))
        });
        return format!("{{{}}}", members.collect::<Vec<_>>().join(","));
    }
    let mut values: Vec<_> = cells.iter().map(|cell| spell(format, format.r#type, cell)).collect();
    if format.r#type == FormatType::Fixed {
        return fixed::write(format, cells.iter().map(|cell| cell.kind).zip(values));
    }
    for &column in heading.iter().flat_map(|heading| &heading.unnamed) {
        values.insert(column.min(values.len()), None);
    }
    let delimiter = heading.map(|heading| heading.delimiter.clone()).or(format.given_delimiter());
    let values: Vec<_> = values.iter().map(Option::as_deref).collect();
    write_record(format, delimiter.as_deref().unwrap_or(CANDIDATES[0]), &values)
}

/// The cell as the job's settings for its field would have it.
fn spell(
    format: &Format,
    within: FormatType,
    Cell { name, kind, text, .. }: &Cell,
) -> Option<String> {
    let (text, own) = (text.as_deref()?, format.for_field(name));
    let format = own.as_ref().unwrap_or(format);
    if !matches!(kind, Kind::Compound(_)) {
        return Some(spell_scalar(format, within, kind, text));
    }
    // In every format, its elements are read as delimited text is.
    let mut element = |kind: &Kind, field: Field| {
        let text = String::from_utf8_lossy(field.bytes);
        Ok(Some(spell_scalar(format, FormatType::Delimited, kind, &text)))
    };
    respelled(kind, text, &mut element).unwrap_or_else(|_| Some(text.to_owned()))
}

fn spell_scalar(format: &Format, within: FormatType, kind: &Kind, text: &str) -> String {
    let bars_iso = bars_iso(format);
    let is_narrow = within == FormatType::Fixed;
    let patterned = |pattern: &Option<String>, clock: &str| {
        let at: DateTime = text.parse().ok()?;
        jiff::fmt::strtime::format(
            format!("{}{clock}", pattern.as_ref().filter(|it| it.contains('%'))?),
            at,
        )
        .ok()
    };
    let spelled = match kind {
        Kind::Decimal { .. } | Kind::Float32 | Kind::Float64 | Kind::Compound(Compound::Money)
            if within != FormatType::Jsonl =>
        {
            Some(text.replace('.', &format.decimal))
        }
        Kind::Date if is_narrow => patterned(&format.date_format, ""),
        Kind::Timestamp if is_narrow => patterned(&format.timestamp_format, "")
            .or_else(|| patterned(&format.date_format, " %T%.f")),
        Kind::Date | Kind::Timestamp | Kind::TimestampTz if bars_iso => with_month_named(text),
        _ => None,
    };
    spelled.unwrap_or_else(|| text.to_owned())
}

fn json_value(kind: &Kind, text: &str) -> String {
    let is_number = || text.ends_with(|c: char| c.is_ascii_digit());
    match kind {
        // Only white space can hold a line break in JSON, and a record is one line.
        Kind::Json => text.replace(['\n', '\r'], " "),
        Kind::Integer { .. } | Kind::Decimal { .. } | Kind::Float32 | Kind::Float64
            if is_number() =>
        {
            text.into()
        }
        Kind::Boolean => matches!(text, "true" | "1").to_string(),
        _ => serde_json::json!(text).to_string(),
    }
}
