//! Whether a row is written as the trailer is, and what it gives for a count.

use super::count;
use crate::cutter::Cutter;
use crate::delimited::Scanner;
use crate::stage::Stage;
use crate::trailer::{END_OF_EXPORT, Trailer, without_filler};
use crate::{Shape, Spelling, WidthUnit, fixed};

pub enum Sighting {
    Record,
    /// It has the trailer's first letters, and goes on as a record might.
    Lookalike,
    EndOfExport,
    Trailer {
        /// What stands in the count's place.
        written: String,
        count: Option<u64>,
        /// It has the fields of a record too.
        could_be_record: bool,
    },
}

impl Sighting {
    /// `cutter` has found that `raw` has this shape.
    pub fn of(trailer: &Trailer, cutter: &Cutter, raw: &[u8], shape: &Shape) -> Self {
        let (start, is_fixed) = (&trailer.starts_with, matches!(cutter.stage, Stage::Fixed { .. }));
        let Some(part) = cutter.stage.part() else { return Self::Record };
        // A sheet's table need not start in its first column.
        let margin = raw.iter().take_while(|it| part.spelling == Spelling::Sheet && **it == b',');
        let raw = &raw[margin.count()..];
        let first = raw.iter().find(|it| **it != b' ' && Some(**it) != cutter.dialect.quote);
        let may_open = |text: &str| first == text.trim_start_matches([' ', '"']).as_bytes().first();
        if !may_open(start) && !may_open(END_OF_EXPORT) {
            return Self::Record;
        }

        let line = String::from_utf8_lossy(without_filler(raw));
        let cells = cells(cutter, &line);
        let unquoted = if is_fixed { line.to_string() } else { cells.join(&part.delimiter) };
        if unquoted.trim_end_matches(&part.delimiter) == END_OF_EXPORT {
            return Self::EndOfExport;
        }
        let Some(rest) = unquoted.strip_prefix(start).or(line.strip_prefix(start)) else {
            return Self::Record;
        };
        let written = match (trailer.count_field, trailer.count_at) {
            (Some(field), _) => cells.get(field - 1).cloned().unwrap_or_default(),
            (_, Some(positions)) => stretch(&line, positions, cutter.format.width_unit),
            _ => String::new(),
        };
        let count = count::parse(match trailer.count_field {
            Some(1) => written.strip_prefix(start).unwrap_or(&written),
            _ => &written,
        });

        let filled = cells.iter().filter(|cell| !cell.is_empty()).count();
        let could_be_record = *shape == Shape::Whole && (filled > 1 || part.fields.len() == 1);
        let fills_first_field = cells.first().is_some_and(|first| first.len() <= start.len());
        let is_longer_word =
            start.ends_with(char::is_alphanumeric) && rest.starts_with(char::is_alphabetic);
        // In `TRL000123` the count itself may share the first field.
        let may_share = is_fixed || trailer.count_field.is_none_or(|field| field == 1);
        if fills_first_field
            || (!is_longer_word && (!could_be_record || (may_share && count.is_some())))
        {
            Self::Trailer { written, count, could_be_record }
        } else {
            Self::Lookalike
        }
    }
}

/// All of a line's fields, without white space around them. The cutter keeps only those of a record.
fn cells(cutter: &Cutter, line: &str) -> Vec<String> {
    let mut scanner = Scanner::default();
    if let Stage::Fixed { .. } = cutter.stage {
        fixed::cut(&cutter.format, line, &mut scanner.spans);
    } else if scanner.scan(&cutter.dialect, line.as_bytes(), true).is_err() {
        return Vec::new();
    }
    scanner
        .fields(line.as_bytes())
        .map(|it| String::from_utf8_lossy(it.bytes).trim().into())
        .collect()
}

fn stretch(line: &str, [first, last]: [usize; 2], unit: WidthUnit) -> String {
    match unit {
        WidthUnit::Characters => line.chars().take(last).skip(first - 1).collect(),
        WidthUnit::Bytes => {
            String::from_utf8_lossy(&Vec::from_iter(line.bytes().take(last).skip(first - 1))).into()
        }
    }
}
