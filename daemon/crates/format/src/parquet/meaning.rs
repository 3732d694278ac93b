//! What a leaf's stored values stand for, and the cell for each.

use super::faults::broken;
use crate::Kind;
use longshore_model::fault::Result;
use longshore_model::packed_rows::Cell;
use longshore_plugin_api::Field;
use num_bigint::{BigInt, Sign};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::schema::types::Type;
use std::io::Write;

const SECOND_NANOS: i64 = 1_000_000_000;
/// The Julian day of 1970-01-01.
const EPOCH_DAY: i64 = 2_440_588;
/// No database has a decimal that is longer.
const MOST_DECIMAL_BYTES: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
pub enum Meaning {
    Boolean,
    Integer {
        bits: u8,
        is_signed: bool,
    },
    Float16,
    Float32,
    Float64,
    Decimal {
        precision: u32,
        scale: u16,
    },
    Date,
    /// These three count in units of so many nanoseconds.
    Time(i64),
    Duration(i64),
    Timestamp {
        unit: i64,
        is_utc: bool,
    },
    Interval,
    Text,
    Json,
    Uuid,
    Bytes,
    /// The writer had only NULLs to go by.
    Unknown,
}

impl Meaning {
    pub fn of(leaf: &Type) -> Result<Self> {
        use ConvertedType as Old;
        let nanos = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1_000_000,
            TimeUnit::MICROS => 1000,
            TimeUnit::NANOS => 1,
        };
        let integer = |bits, is_signed| Self::Integer { bits, is_signed };
        let info = leaf.get_basic_info();
        Ok(match (info.logical_type_ref(), info.converted_type(), leaf.get_physical_type()) {
            (Some(LogicalType::Time(time)), ..) => Self::Time(nanos(&time.unit)),
            (Some(LogicalType::Timestamp(it)), ..) => {
                Self::Timestamp { unit: nanos(&it.unit), is_utc: it.is_adjusted_to_u_t_c }
            }
            (Some(LogicalType::Unknown), ..) => Self::Unknown,
            (Some(LogicalType::Uuid), ..) => Self::Uuid,
            (Some(LogicalType::Float16), ..) => Self::Float16,
            // The library gives each other logical type its older name too.
            (_, Old::DECIMAL, _) => Self::Decimal {
                precision: leaf.get_precision().try_into().map_err(broken)?,
                scale: leaf.get_scale().try_into().map_err(broken)?,
            },
            (_, Old::DATE, _) => Self::Date,
            (_, Old::TIME_MILLIS, _) => Self::Time(1_000_000),
            (_, Old::TIME_MICROS, _) => Self::Time(1000),
            (_, Old::TIMESTAMP_MILLIS, _) => Self::Timestamp { unit: 1_000_000, is_utc: true },
            (_, Old::TIMESTAMP_MICROS, _) => Self::Timestamp { unit: 1000, is_utc: true },
            (_, Old::INTERVAL, _) => Self::Interval,
            (_, Old::UTF8 | Old::ENUM, _) => Self::Text,
            (_, Old::JSON, _) => Self::Json,
            (_, Old::INT_8 | Old::INT_16 | Old::UINT_8, _) => integer(16, true),
            (_, Old::UINT_32, _) => integer(32, false),
            (_, Old::UINT_64, _) => integer(64, false),
            (.., Physical::BOOLEAN) => Self::Boolean,
            (.., Physical::INT32) => integer(32, true),
            (.., Physical::INT64) => integer(64, true),
            (.., Physical::INT96) => Self::Timestamp { unit: 1, is_utc: false },
            (.., Physical::FLOAT) => Self::Float32,
            (.., Physical::DOUBLE) => Self::Float64,
            (.., Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY) => Self::Bytes,
        })
    }

    /// That of a new column.
    pub fn kind(self) -> Option<Kind> {
        Some(match self {
            Self::Unknown => return None,
            Self::Boolean => Kind::Boolean,
            Self::Integer { bits: 64, is_signed: false } => Kind::Decimal { digits: Some((20, 0)) },
            Self::Integer { bits: 16, .. } => {
                Kind::Integer { min: i16::MIN.into(), max: i16::MAX.into() }
            }
            Self::Integer { bits: 32, is_signed: true } => {
                Kind::Integer { min: i32::MIN.into(), max: i32::MAX.into() }
            }
            Self::Integer { .. } => Kind::Integer { min: i64::MIN, max: i64::MAX },
            Self::Float16 | Self::Float32 => Kind::Float32,
            Self::Float64 => Kind::Float64,
            Self::Decimal { precision, scale } => {
                Kind::Decimal { digits: Some((precision, scale.into())) }
            }
            Self::Date => Kind::Date,
            Self::Time(_) => Kind::Time,
            Self::Timestamp { is_utc: true, .. } => Kind::TimestampTz,
            Self::Timestamp { .. } => Kind::Timestamp,
            Self::Duration(_) | Self::Interval | Self::Text => Kind::Text { max_chars: None },
            Self::Json => Kind::Json,
            Self::Uuid => Kind::Uuid,
            Self::Bytes => Kind::Bytes,
        })
    }

    /// For a stored integer of either width. `room` is for a value that has to be spelled.
    #[inline(always)]
    pub fn number(self, stored: i64, room: &mut Vec<u8>) -> Cell<'_> {
        Cell::Typed(match self {
            Self::Integer { bits: 32, is_signed: false } => Field::Integer((stored as u32).into()),
            Self::Integer { is_signed: false, .. } if stored < 0 => {
                Field::Decimal { unscaled: stored.cast_unsigned().into(), scale: 0 }
            }
            Self::Decimal { scale, .. } => match scale.try_into() {
                Ok(scale) => Field::Decimal { unscaled: stored.into(), scale },
                Err(_) => return long_decimal(&stored.into(), scale, room),
            },
            Self::Duration(unit) => return duration(i128::from(stored) * i128::from(unit), room),
            Self::Date => Field::Date(stored as i32),
            Self::Time(unit) => Field::Time(stored.saturating_mul(unit)),
            Self::Timestamp { unit, is_utc } => {
                let per_second = SECOND_NANOS / unit;
                let (seconds, nanos) =
                    (stored.div_euclid(per_second), (stored.rem_euclid(per_second) * unit) as u32);
                if is_utc {
                    Field::Instant { seconds, nanos }
                } else {
                    Field::Timestamp { seconds, nanos }
                }
            }
            _ => Field::Integer(stored),
        })
    }

    #[inline(always)]
    pub fn bytes<'a>(self, stored: &'a [u8], room: &'a mut Vec<u8>) -> Result<Cell<'a>> {
        match self {
            Self::Text | Self::Json => Ok(Cell::Text(stored)),
            Self::Decimal { scale: scale @ ..128, .. } if (1..=16).contains(&stored.len()) => {
                let mut wide = [if stored[0] < 0x80 { 0 } else { 0xFF }; 16];
                wide[16 - stored.len()..].copy_from_slice(stored);
                Ok(Cell::Typed(Field::Decimal {
                    unscaled: i128::from_be_bytes(wide),
                    scale: scale as i8,
                }))
            }
            _ => self.other_bytes(stored, room),
        }
    }

    fn other_bytes<'a>(self, stored: &'a [u8], room: &'a mut Vec<u8>) -> Result<Cell<'a>> {
        room.clear();
        match (self, stored.as_chunks()) {
            (Self::Bytes, _) => return Ok(Cell::Typed(Field::Bytes(stored))),
            (Self::Decimal { scale, .. }, _) if stored.len() <= MOST_DECIMAL_BYTES => {
                return Ok(long_decimal(&BigInt::from_signed_bytes_be(stored), scale, room));
            }
            (Self::Float16, ([], &[low, high])) => {
                return Ok(Cell::Typed(Field::Float32(
                    half::f16::from_le_bytes([low, high]).into(),
                )));
            }
            (Self::Uuid, _) => {
                _ = write!(room, "{}", uuid::Uuid::from_slice(stored).map_err(broken)?)
            }
            (Self::Interval, (&[months, days, millis], [])) => {
                let [months, days, millis] = [months, days, millis].map(u32::from_le_bytes);
                _ = write!(room, "P{months}M{days}DT{}.{:03}S", millis / 1000, millis % 1000);
            }
            _ => return Err(broken("a value is not of its column's type")),
        }
        Ok(Cell::Text(room))
    }
}

/// An INT96 is the nanoseconds of a day in two words, and then the Julian day.
pub fn int96(words: &[u32]) -> Cell<'static> {
    let nanos = (i64::from(words[1]) << 32) | i64::from(words[0]);
    let days = i64::from(words[2].cast_signed()) - EPOCH_DAY;
    let (seconds, nanos) =
        (days * 86_400 + nanos.div_euclid(SECOND_NANOS), nanos.rem_euclid(SECOND_NANOS) as u32);
    Cell::Typed(Field::Timestamp { seconds, nanos })
}

/// As hours, minutes and seconds, which an interval column reads.
fn duration(nanos: i128, room: &mut Vec<u8>) -> Cell<'_> {
    const HOUR: u128 = 3600 * SECOND_NANOS as u128;
    let (sign, nanos) = (if nanos < 0 { "-" } else { "" }, nanos.unsigned_abs());
    let rest = Field::Time((nanos % HOUR) as i64).to_string();
    room.clear();
    _ = write!(room, "{sign}{:02}{}", nanos / HOUR, &rest[2..]);
    Cell::Text(room)
}

fn long_decimal<'a>(unscaled: &BigInt, scale: u16, room: &'a mut Vec<u8>) -> Cell<'a> {
    let (digits, scale) = (unscaled.magnitude().to_string(), usize::from(scale));
    room.clear();
    room.extend((unscaled.sign() == Sign::Minus).then_some(b'-'));
    room.extend(std::iter::repeat_n(b'0', (scale + 1).saturating_sub(digits.len())));
    room.extend(digits.bytes());
    if scale > 0 {
        room.insert(room.len() - scale, b'.');
    }
    Cell::Text(room)
}
