//! The type for a new column: the narrowest that loses nothing of any value seen.

use super::{Converter, Field, Format, Kind, Spelling, Value};
use longshore_model::fault::Result;

/// Longer runs of digits are identifiers, and are more than a float or a spreadsheet keeps.
const DIGITS: usize = 15;

const INTEGER: Kind = Kind::Integer { min: i64::MIN, max: i64::MAX };
const DECIMAL: Kind = Kind::Decimal { digits: None };
const TEXT: Kind = Kind::Text { max_chars: None };

pub struct Inference {
    /// The kinds that every value so far fits, best first.
    kinds: Vec<Kind>,
    seen: bool,
    patterned: bool,
    spelling: Spelling,
    converter: Converter,
    /// In two zones, which read a timestamp alike unless it has an offset.
    zoned: [Converter; 2],
    /// Whether the database keeps a decimal of any length.
    long_decimals: bool,
    /// The most digits before and after the point.
    digits: (usize, usize),
}

impl Inference {
    pub fn new(job: &Format, field: &str, spelling: Spelling, long_decimals: bool) -> Result<Self> {
        let own = job.for_field(field);
        let format = own.as_ref().unwrap_or(job);
        let converter = |zone: &str| {
            let format = Format { time_zone: zone.into(), ..format.clone() };
            Converter::new(&format).map(|converter| converter.spelled(spelling))
        };
        let mut kinds =
            vec![INTEGER, DECIMAL, Kind::Boolean, Kind::Date, Kind::Timestamp, Kind::TimestampTz];
        // Under a pattern of the field's own, such as %Y%m%d, a number is meant as a date.
        let patterned = job
            .own_keys(field)
            .is_some_and(|it| it.date_format.is_some() || it.timestamp_format.is_some());
        kinds.drain(..if patterned { 3 } else { 0 });
        kinds.extend([Kind::Json, Kind::Bytes]);
        let (converter, zoned) =
            (converter(&format.time_zone)?, [converter("UTC")?, converter("+01:00")?]);
        Ok(Self {
            kinds,
            seen: false,
            patterned,
            spelling,
            converter,
            zoned,
            long_decimals,
            digits: (0, 0),
        })
    }

    pub fn see(&mut self, field: Field) {
        if self.kinds.is_empty()
            || matches!(self.converter.convert(&INTEGER, field), Ok(Value::Null))
        {
            return;
        }
        let mut kinds = std::mem::take(&mut self.kinds);
        kinds.retain(|kind| self.fits(kind, field));
        (self.kinds, self.seen) = (kinds, true);
    }

    pub fn kind(&self) -> Kind {
        let (whole, fraction) = self.digits;
        match self.kinds.first().filter(|_| self.seen) {
            Some(Kind::Decimal { .. }) => {
                Kind::Decimal { digits: Some(((whole + fraction) as u32, fraction as i32)) }
            }
            kind => kind.cloned().unwrap_or(TEXT),
        }
    }

    fn fits(&mut self, kind: &Kind, field: Field) -> bool {
        let written = field.bytes.trim_ascii();
        let is_string = self.spelling == Spelling::Json && written.starts_with(b"\"");
        let is_binary = self.spelling == Spelling::Rows && !field.quoted;
        let has_clock = written.contains(&b':');
        match kind {
            Kind::Bytes => is_binary,
            _ if is_binary => false,
            Kind::Json => self.spelling == Spelling::Json && matches!(written, [b'{' | b'[', ..]),
            Kind::Integer { .. } | Kind::Decimal { .. } => {
                !is_string && self.is_number(kind, field)
            }
            Kind::Boolean => {
                [&b"true"[..], b"false"].iter().any(|it| written.eq_ignore_ascii_case(it))
            }
            _ if written.iter().all(|b| b.is_ascii_digit() || *b == b'"') && !self.patterned => {
                false
            }
            Kind::Date => !has_clock && self.is_ordinary(kind, field),
            _ => {
                let [here, there] = &mut self.zoned;
                let has_offset =
                    here.convert(&Kind::Timestamp, field) != there.convert(&Kind::Timestamp, field);
                let fraction =
                    written.rsplit(|b| *b == b'.').next().filter(|it| it.len() < written.len());
                let is_finer = fraction.is_some_and(|it| {
                    it.iter().take_while(|b| b.is_ascii_digit()).skip(6).any(|b| *b != b'0')
                });
                has_offset == (*kind == Kind::TimestampTz)
                    && !is_finer
                    && self.is_ordinary(kind, field)
            }
        }
    }

    /// A code such as `10432-01-02` is more likely than a date that far off.
    fn is_ordinary(&mut self, kind: &Kind, field: Field) -> bool {
        !matches!(self.converter.convert(kind, field), Err(_) | Ok(Value::Far(_)))
    }

    /// A plus sign, a leading zero or a bare exponent suggests a telephone number or a code.
    fn is_number(&mut self, kind: &Kind, field: Field) -> bool {
        let written = field.bytes.trim_ascii();
        let unsigned = written.strip_prefix(b"-").unwrap_or(written);
        let has_exponent = unsigned.iter().any(|b| b.eq_ignore_ascii_case(&b'e'));
        let has_mark =
            unsigned.iter().any(|b| b".,".contains(b)) || self.spelling == Spelling::Json;
        if matches!(unsigned, [b'+', ..] | [b'0', b'0'..=b'9', ..] | [.., b'.' | b','])
            || (has_exponent && !has_mark)
        {
            return false;
        }
        let is_typed = self.spelling != Spelling::Text;
        let Ok(Value::Decimal(number)) = self.converter.convert(&DECIMAL, field) else {
            return false;
        };
        self.digits =
            (self.digits.0.max(number.whole.len()), self.digits.1.max(number.fraction.len()));
        let digits = number.whole.len() + number.fraction.len();
        match kind {
            Kind::Integer { .. } if !number.fraction.is_empty() => false,
            Kind::Integer { .. } => {
                (digits <= DIGITS || is_typed) && self.converter.convert(kind, field).is_ok()
            }
            _ if number.fraction.is_empty() && !is_typed => digits <= DIGITS,
            _ => digits <= DIGITS || self.long_decimals,
        }
    }
}
