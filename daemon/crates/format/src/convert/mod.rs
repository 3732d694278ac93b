//! Fields to typed values. A value is exact or it is refused: nothing is cut or guessed, and only
//! floats and fractions of a microsecond are rounded.

mod calendar;
mod compound;
mod far_dates;
mod json;
mod moment;
mod number;
mod pattern;
mod text;

pub(super) use calendar::find_zone;
pub(super) use compound::respelled;
pub(super) use pattern::{check_pattern, contradicts_iso};
pub(super) use text::NOT_UTF8;

use self::calendar::Calendar;
use self::number::Numbers;
use self::text::Binary;
use super::decode::Charset;
use super::{Compound, Field, Format, Kind, Problem, Spelling, Value};
use longshore_model::fault::{Fault, Result};

/// Converts fields as a job's `[format]` says.
pub struct Converter {
    spelling: Spelling,
    scalars: Scalars,
    /// JSON spells its numbers in one way, whatever the job says of those in strings.
    json_numbers: Numbers,
    /// A field that had to be rewritten before it could be converted.
    rewritten: String,
    /// Spellings that are NULL where they do not convert.
    placeholders: Vec<String>,
}

struct Scalars {
    nulls: Vec<String>,
    trim: bool,
    /// The most characters, and the most bytes, that are kept of a text.
    cut: Option<(usize, usize)>,
    numbers: Numbers,
    calendar: Calendar,
    decoded: Vec<u8>,
    respelled: String,
    binary: Binary,
}

impl Converter {
    pub fn new(format: &Format) -> Result<Self> {
        format.check_values()?;
        let charset = format.encoding.as_deref().and_then(|name| Charset::named(name).ok());
        let is_transcoded = charset.is_some_and(|it| it.encoding != encoding_rs::UTF_8);
        let scalars = Scalars {
            nulls: format.null.clone(),
            trim: format.trim,
            cut: None,
            numbers: Numbers::new(format),
            calendar: Calendar::new(format).map_err(Fault::job)?,
            decoded: Vec::new(),
            respelled: String::new(),
            binary: Binary { reads_0x: false, is_transcoded },
        };
        let json_numbers = Numbers::new(&Format::default());
        Ok(Self {
            spelling: Spelling::Text,
            scalars,
            json_numbers,
            rewritten: String::new(),
            placeholders: Vec::new(),
        })
    }

    /// `None` if the field has no keys of its own.
    pub fn for_field(format: &Format, name: &str) -> Option<Result<Self>> {
        let (own, keys) = (format.for_field(name)?, format.own_keys(name)?);
        let most = |limit: Option<usize>| limit.unwrap_or(usize::MAX);
        Some(Self::new(&own).map(|mut converter| {
            converter.scalars.cut = keys
                .cut_at
                .or(keys.cut_at_bytes)
                .map(|_| (most(keys.cut_at), most(keys.cut_at_bytes)));
            converter.placeholders.clone_from(&keys.placeholders);
            converter
        }))
    }

    /// From now on times keep their nanoseconds, and instants their offset.
    pub fn keep_times_whole(&mut self) {
        self.scalars.calendar.whole = true;
    }

    /// From now on `0x` starts hexadecimal bytes, as `\x` does.
    pub fn read_0x_as_hexadecimal(&mut self) {
        self.scalars.binary.reads_0x = true;
    }

    #[must_use]
    pub fn spelled(self, spelling: Spelling) -> Self {
        Self { spelling, ..self }
    }

    /// The value borrows from the field, or from the converter where it had to be rewritten.
    pub fn convert<'a>(
        &'a mut self,
        kind: &Kind,
        mut field: Field<'a>,
    ) -> Result<Value<'a>, Problem> {
        match self.spelling {
            Spelling::Json => self.json_value(kind, field.bytes),
            Spelling::Rows if !field.quoted && !field.bytes.is_empty() && *kind != Kind::Bytes => {
                self.scalars.binary(kind, field.bytes)
            }
            Spelling::Rows if self.scalars.spells_null(field.bytes, field.bytes) => Ok(Value::Null),
            // What another database has spelled needs no tidying, and may well be empty.
            Spelling::Rows if field.quoted && *kind == Kind::Other => {
                text::text(field.bytes, None).map(Value::Text)
            }
            Spelling::Rows if field.quoted && field.bytes.is_empty() && *kind == Kind::Bytes => {
                Ok(Value::Bytes(&[]))
            }
            Spelling::Text | Spelling::Rows => {
                if self.spelling == Spelling::Rows
                    && let Some(meant) = number::without_float_error(kind, field.bytes)
                {
                    self.rewritten = meant;
                    field.bytes = self.rewritten.as_bytes();
                }
                let converted = self.scalars.convert(kind, field, Ok);
                let is_listed =
                    |it: &String| it.as_bytes().trim_ascii() == field.bytes.trim_ascii();
                let stands_in = matches!(converted, Err(_) | Ok(Value::Far(_)))
                    && !matches!(kind, Kind::Text { .. })
                    && self.placeholders.iter().any(is_listed);
                if stands_in { Ok(Value::Null) } else { converted }
            }
        }
    }

    /// The same, for a value that goes straight on to `take`. That is inlined once for each type,
    /// so no [`Value`] is ever built and looked into again, which would take a third of the time.
    #[inline(always)]
    pub fn convert_for(
        &mut self,
        kind: &Kind,
        field: Field,
        take: impl FnOnce(Value) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        if self.spelling == Spelling::Text && self.placeholders.is_empty() {
            self.scalars.convert(kind, field, take)
        } else {
            take(self.convert(kind, field)?)
        }
    }

    fn json_value<'a>(&'a mut self, kind: &Kind, json: &'a [u8]) -> Result<Value<'a>, Problem> {
        let numbers = &mut self.json_numbers;
        let bytes = match (json, kind) {
            ([] | b"null", _) => return Ok(Value::Null),
            (_, Kind::Json) => return json::json(json).map(Value::Text),
            ([b'"', content @ .., b'"'], _) if !content.contains(&b'\\') => content,
            ([b'"', ..], _) => {
                self.rewritten = serde_json::from_slice(json).map_err(|_| {
                    Problem::with("invalid_json", json, "holds half a surrogate pair; correct it")
                })?;
                self.rewritten.as_bytes()
            }
            _ if self.scalars.spells_null(json, json) => return Ok(Value::Null),
            (_, &Kind::Integer { min, max }) => {
                return numbers.integer(json, min, max).map(Value::Integer);
            }
            (_, &Kind::Decimal { digits }) => {
                return numbers.decimal(json, digits).map(Value::Decimal);
            }
            (_, Kind::Float32) => return numbers.float(json).map(Value::Float32),
            (_, Kind::Float64) => return numbers.float(json).map(Value::Float64),
            _ => json,
        };
        if self.scalars.spells_null(bytes, bytes) {
            return Ok(Value::Null);
        }
        self.scalars.convert(kind, Field { bytes, quoted: true }, Ok)
    }
}

impl Scalars {
    #[inline(always)]
    fn convert<'a, T>(
        &'a mut self,
        kind: &Kind,
        field: Field<'a>,
        take: impl FnOnce(Value<'a>) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        let is_text = matches!(kind, Kind::Text { .. } | Kind::Compound(Compound::Verbatim));
        let keeps_padding = is_text && (field.quoted || !self.trim);
        let text = if keeps_padding { field.bytes } else { field.bytes.trim_ascii() };
        let is_null = if field.quoted {
            text.is_empty() && !is_text
        } else {
            text.is_empty() || self.spells_null(text, field.bytes)
        };
        if is_null {
            return take(Value::Null);
        }
        match *kind {
            Kind::Integer { min, max } => {
                take(Value::Integer(self.numbers.integer(text, min, max)?))
            }
            Kind::Decimal { digits } => match self.numbers.decimal(text, digits) {
                Ok(decimal) => take(Value::Decimal(decimal)),
                Err(problem) => apart(take, Value::Far(number::far(text, digits, problem)?)),
            },
            Kind::Float32 => take(Value::Float32(self.numbers.float(text)?)),
            Kind::Float64 => take(Value::Float64(self.numbers.float(text)?)),
            Kind::Boolean => take(Value::Boolean(text::boolean(text)?)),
            Kind::Text { max_chars } => {
                let kept = self.cut.map_or(text, |most| text::cut(text, most));
                take(Value::Text(text::text(kept, max_chars)?))
            }
            Kind::Other | Kind::Compound(_) => take(Value::Text(self.for_server(kind, text)?)),
            Kind::Date => match self.calendar.date(text) {
                Ok(date) => take(Value::Date(date)),
                Err(problem) => apart(take, Value::Far(self.calendar.far(kind, text, problem)?)),
            },
            Kind::Time => match self.calendar.time(text) {
                Ok(time) => take(Value::Time(time)),
                Err(problem) => apart(take, Value::Far(self.calendar.far(kind, text, problem)?)),
            },
            Kind::Timestamp => match self.calendar.local(text) {
                Ok(at) => take(Value::Timestamp(at)),
                Err(problem) => apart(take, self.calendar.far_timestamp(kind, text, problem)?),
            },
            Kind::TimestampTz => match self.calendar.instant(text) {
                Ok(instant) => take(instant),
                Err(problem) => apart(take, self.calendar.far_timestamp(kind, text, problem)?),
            },
            Kind::Uuid => take(Value::Uuid(text::uuid(text)?)),
            Kind::Json => take(Value::Text(json::json(field.bytes)?)),
            Kind::Bytes => {
                take(Value::Bytes(text::bytes(field.bytes, self.binary, &mut self.decoded)?))
            }
        }
    }

    /// The text that the server is to convert. It would read dates and numbers by its own settings,
    /// so those in it are converted here first.
    fn for_server<'a>(&'a mut self, kind: &Kind, written: &'a [u8]) -> Result<&'a str, Problem> {
        let written = text::text(written, None)?;
        if *kind == Kind::Other {
            return Ok(written);
        }
        let mut element = |kind: &Kind, field: Field| match kind {
            Kind::Compound(Compound::TimeTz) => {
                self.calendar.time_with_offset(field.bytes.trim_ascii()).map(Some)
            }
            Kind::Compound(Compound::Money) => {
                self.numbers.money(field.bytes.trim_ascii()).map(Some)
            }
            _ => self.convert(kind, field, |it| Ok((it != Value::Null).then(|| it.to_string()))),
        };
        self.respelled = respelled(kind, written, &mut element)?.unwrap_or_default();
        Ok(&self.respelled)
    }

    /// A binary field of a row, for a column that is not binary.
    #[cold]
    fn binary<'a>(&'a mut self, kind: &Kind, written: &'a [u8]) -> Result<Value<'a>, Problem> {
        let bytes = text::bytes(written, Binary::default(), &mut self.decoded)?;
        match (kind, bytes.try_into()) {
            (Kind::Text { max_chars }, _) => text::text(bytes, *max_chars).map(Value::Text),
            (Kind::Uuid, Ok(uuid)) => Ok(Value::Uuid(uuid)),
            _ => {
                let complaint = "is binary and the column is not; convert it in the source";
                Err(Problem::with("invalid_value", written, complaint))
            }
        }
    }

    #[inline]
    fn spells_null(&self, trimmed: &[u8], written: &[u8]) -> bool {
        self.nulls.iter().any(|null| null.as_bytes() == trimmed || null.as_bytes() == written)
    }
}

/// Hands a rare value on, with `take` inlined here and not among the common ones.
#[cold]
#[inline(never)]
fn apart<'a, T>(take: impl FnOnce(Value<'a>) -> T, value: Value<'a>) -> T {
    take(value)
}

/// What to try when a value is nothing like its type, as with `N/A` in a column of numbers.
const OR_NULL: &str = "correct it, or list it in format.null if it means no value";

#[inline]
fn leading_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|b| !b.is_ascii_digit()).unwrap_or(text.len()))
}
