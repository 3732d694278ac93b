//! What the values of one column have in common.

use super::dates::{Dates, Order};
use super::numerals::{Holds, Numerals};
use crate::convert::epoch;
use crate::convert::notation::Marks;
use crate::naming::renamed;
use crate::{Converter, Field, Format, Kind, Spelling, Value, fold};
use longshore_model::fault::Result;

/// What programs and people write where there is no value.
pub const MARKERS: [&str; 22] = [
    "NA", "N/A", "n/a", "na", "n.a.", "NULL", "null", "Null", "None", "none", "nil", "NaN", "nan",
    "\\N", "-", "--", ".", "..", "?", "#N/A", "#DIV/0!", "#VALUE!",
];
/// With more strays than this, or a longer one, a column is plainly text.
const MOST_STRAYS: (usize, usize) = (3, 60);

const TEXT: Kind = Kind::Text { max_chars: None };

#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Number,
    Moment,
    Truth,
    Json,
    Bytes,
}

pub struct Column {
    /// As the source has it.
    pub name: String,
    /// What `format.types` says.
    pub declared: Option<Kind>,
    /// What the files themselves say.
    pub stored: Option<Kind>,
    pub is_filled: bool,
    /// That of the first value that has one. `None` also once the column is plainly text.
    pub sort: Option<Sort>,
    pub numerals: Numerals,
    pub dates: Dates,
    /// How many values are of its sort.
    pub fitting: u64,
    /// The other values, each with its first line.
    pub strays: Vec<(String, u64)>,
    /// The markers among its values, however many strays there are.
    pub markers: Vec<&'static str>,
    is_text: bool,
    /// The job's `timestamp_format`, while every value is a recent count of that unit.
    epoch: Option<String>,
    /// Under a pattern of the field's own, such as `%Y%m%d`, a number is meant as a date.
    is_patterned: bool,
    /// The job reads a number in text as a sheet spells its own.
    has_usual_marks: bool,
    spelling: Spelling,
    converter: Converter,
}

impl Column {
    pub fn new(job: &Format, name: &str, spelling: Spelling, holds: Holds) -> Result<Self> {
        let (own, keys) = (job.for_field(name), job.own_keys(name));
        let format = own.as_ref().unwrap_or(job);
        let names = [fold(name), fold(&renamed(job, &[name.into()])[0])];
        let declared = job.types.iter().find(|(key, _)| names.contains(&fold(key)));
        let is_patterned =
            keys.is_some_and(|it| it.date_format.is_some() || it.timestamp_format.is_some());
        let has_own_marks = keys.is_some_and(|it| it.decimal.is_some() || it.thousands.is_some());
        Ok(Self {
            name: name.into(),
            declared: declared.and_then(|(_, ty)| Kind::declared(ty)),
            stored: None,
            is_filled: false,
            sort: None,
            numerals: Numerals::new(format, has_own_marks, spelling, holds),
            dates: Dates::new(format, is_patterned)?,
            fitting: 0,
            strays: Vec::new(),
            markers: Vec::new(),
            is_text: false,
            epoch: format.timestamp_format.clone().filter(|it| epoch::unit(it).is_some()),
            is_patterned,
            has_usual_marks: format.decimal == "." && format.thousands.is_none(),
            spelling,
            converter: Converter::new(format)?.spelled(spelling),
        })
    }

    pub fn see(&mut self, field: Field, line: u64) {
        let written = field.bytes.trim_ascii();
        self.is_filled |= !written.is_empty();
        if self.is_text && self.epoch.is_none() {
            return self.note_marker(written);
        }
        if self.converter.is_null(field) {
            return;
        }
        let count = written.strip_prefix(b"\"").and_then(|it| it.strip_suffix(b"\""));
        self.epoch.take_if(|unit| epoch::likely_unit(count.unwrap_or(written)) != Some(unit));
        if self.is_text || self.strays.iter().any(|(stray, _)| stray.as_bytes() == written) {
            return;
        }
        let sorts = [Sort::Number, Sort::Truth, Sort::Moment, Sort::Json, Sort::Bytes];
        let sort = self.sort;
        let mut open = sorts.into_iter().filter(|it| sort.is_none_or(|sort| sort == *it));
        if let Some(sort) = open.find(|sort| self.takes(*sort, field)) {
            (self.sort, self.fitting) = (Some(sort), self.fitting + 1);
            return;
        }
        self.note_marker(written);
        self.is_text = self.strays.len() == MOST_STRAYS.0 || written.len() > MOST_STRAYS.1;
        self.sort.take_if(|_| self.is_text);
        self.strays
            .extend((!self.is_text).then(|| (String::from_utf8_lossy(written).into(), line)));
    }

    fn note_marker(&mut self, written: &[u8]) {
        let marker = MARKERS.iter().find(|it| written.len() <= 7 && it.as_bytes() == written);
        self.markers.extend(marker.filter(|it| !self.markers.contains(it)));
    }

    /// A value that does not fit changes nothing.
    fn takes(&mut self, sort: Sort, field: Field) -> bool {
        let written = field.bytes.trim_ascii();
        let is_json = self.spelling == Spelling::Json;
        match sort {
            _ if self.spelling.is_of_rows() && !field.quoted => sort == Sort::Bytes,
            Sort::Bytes => false,
            Sort::Json => is_json && matches!(written, [b'{' | b'[', ..]),
            Sort::Number | Sort::Truth if self.is_patterned => false,
            Sort::Number if self.spelling == Spelling::Sheet && field.quoted => {
                self.has_usual_marks && is_plain_number(written) && self.numerals.take(written)
            }
            Sort::Number => !(is_json && written.starts_with(b"\"")) && self.numerals.take(written),
            Sort::Truth => {
                [&b"true"[..], b"false"].iter().any(|it| written.eq_ignore_ascii_case(it))
            }
            Sort::Moment => match self.converter.convert(&TEXT, field) {
                Ok(Value::Text(text)) => self.dates.take(text.as_bytes().trim_ascii()),
                _ => false,
            },
        }
    }

    pub fn is_clean(&self) -> bool {
        self.strays.is_empty() && !self.is_text
    }

    /// Whether the column has numbers that show how the source writes them.
    pub fn is_witness(&self) -> bool {
        self.sort == Some(Sort::Number)
            && self.strays.len() == self.markers.len()
            && !self.numerals.is_fixed
            && !self.has_versions()
            && !matches!(self.declared, Some(Kind::Text { .. }))
    }

    pub fn has_versions(&self) -> bool {
        self.numerals.versions().is_some() && self.declared.is_none()
    }

    /// Its kind under the source's `marks` and `order` of day and month, and the pattern that it needs
    /// for that. `None` for text.
    pub fn kind(&self, marks: Marks, order: Option<Order>) -> Option<(Kind, Option<&'static str>)> {
        if self.epoch.is_some() && (self.fitting > 0 || !self.is_clean()) {
            return Some((Kind::TimestampTz, None));
        }
        let kind = match self.sort.filter(|_| self.is_clean())? {
            Sort::Number if self.has_versions() => return None,
            Sort::Number => self.numerals.kind(marks)?,
            Sort::Moment => return self.dates.kind(order),
            Sort::Truth => Kind::Boolean,
            Sort::Json => Kind::Json,
            Sort::Bytes => Kind::Bytes,
        };
        Some((kind, None))
    }
}

/// Whether a cell of text is a number beyond doubt: no long code, and no `1.250`.
fn is_plain_number(text: &[u8]) -> bool {
    text.len() <= 15 && !matches!(text, [.., b'.', _, _, _] if text.len() <= 8)
}
