//! Writing records so that the job that read them can read them again.

use jiff::civil::{Date, DateTime};
use serde::{Deserialize, Serialize};

use super::convert::contradicts_iso;
use super::delimited::CANDIDATES;
use super::{Format, FormatType, Kind, Part, fixed, write_record};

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
}

/// A converted field, in its canonical text.
pub struct Cell<'a> {
    pub name: &'a str,
    pub kind: &'a Kind,
    pub text: Option<String>,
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
        Self { preamble, line_end, delimiter, unnamed }
    }
}

/// One record, without its line end. `heading` is that of the part whose order the cells are in.
pub fn rewrite(format: &Format, heading: Option<&Heading>, cells: &[Cell]) -> String {
    if format.r#type == FormatType::Jsonl {
        let members = cells.iter().filter_map(|cell| {
            let value = json_value(cell.kind, &spell(format, cell)?);
            Some(format!("{}:{value}", serde_json::json!(cell.name)))
        });
        return format!("{{{}}}", members.collect::<Vec<_>>().join(","));
    }
    let mut values: Vec<_> = cells.iter().map(|cell| spell(format, cell)).collect();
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
fn spell(format: &Format, Cell { name, kind, text }: &Cell) -> Option<String> {
    let (text, own) = (text.as_deref()?, format.for_field(name));
    let format = own.as_ref().unwrap_or(format);
    let patterns = [&format.timestamp_format, &format.date_format];
    // ISO is read beside any pattern but one that runs year, day, month.
    let bars_iso = patterns.into_iter().flatten().any(|it| contradicts_iso(it));
    let is_narrow = format.r#type == FormatType::Fixed;
    let patterned = |pattern: &Option<String>, clock: &str| {
        let at: DateTime = text.parse().ok()?;
        jiff::fmt::strtime::format(format!("{}{clock}", pattern.as_ref()?), at).ok()
    };
    let spelled = match kind {
        Kind::Decimal { .. } | Kind::Float32 | Kind::Float64
            if format.r#type != FormatType::Jsonl =>
        {
            Some(text.replace('.', &format.decimal))
        }
        Kind::Date if is_narrow => patterned(&format.date_format, ""),
        Kind::Timestamp if is_narrow => patterned(&format.timestamp_format, "")
            .or_else(|| patterned(&format.date_format, " %T%.f")),
        Kind::Date | Kind::Timestamp | Kind::TimestampTz if bars_iso => {
            let (date, clock) = text.split_at_checked(10).unwrap_or_default();
            date.parse::<Date>().ok().map(|date| format!("{}{clock}", date.strftime("%d %b %Y")))
        }
        _ => None,
    };
    Some(spelled.unwrap_or_else(|| text.to_owned()))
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
