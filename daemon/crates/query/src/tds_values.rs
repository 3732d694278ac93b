//! SQL Server's values, with every digit that they have.
//!
//! Its timestamps go as text. No Arrow type holds ticks of 100 ns over the years 1 to 9999, or an
//! offset for each value.

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use longshore_plugin_api::{Error, Field, Result};
use tiberius::time::{DateTime2, Time};
use tiberius::{Column, ColumnData, ColumnType};

use crate::value::Value;

/// Where `date` and the types built on it count from.
const YEAR_1: DateTime = date(1, 1, 1).at(0, 0, 0, 0);
/// Where `datetime` and `smalldatetime` count from.
const YEAR_1900: DateTime = date(1900, 1, 1).at(0, 0, 0, 0);

const DAYS_FROM_YEAR_1_TO_1970: i32 = 719_162;

/// Below this, a float tells apart all amounts with four decimals.
const EXACT_MONEY: f64 = (1u64 << 38) as f64;

/// `is_cast` says that the statement has turned any money in a `sql_variant` into a decimal.
pub fn read<'a>(column: &Column, cell: &'a ColumnData, is_cast: bool) -> Result<Value<'a>> {
    use ColumnData::*;
    let unreadable = |why: &str| Error::fatal(format!("column {}: {why}", column.name()));
    let out_of_range = || unreadable("a date or time is out of range");
    let moment =
        |text: Option<std::string::String>| text.map(Value::spelled).ok_or_else(out_of_range);
    let money = matches!(column.column_type(), ColumnType::Money | ColumnType::Money4);
    let may_be_money = money || (column.column_type() == ColumnType::SSVariant && !is_cast);
    Ok(match cell {
        U8(Some(number)) => Value::Integer((*number).into()),
        I16(Some(number)) => Value::Integer((*number).into()),
        I32(Some(number)) => Value::Integer((*number).into()),
        I64(Some(number)) => Value::Integer(*number),
        F32(Some(number)) => Value::Typed(Field::Float32(*number)),
        F64(Some(amount)) if money && amount.abs() < EXACT_MONEY => {
            Value::spelled(format!("{amount:.4}"))
        }
        F64(Some(amount)) if may_be_money && amount.abs() >= EXACT_MONEY => {
            return Err(unreadable("an amount would lose digits; cast it to decimal(19, 4)"));
        }
        F64(Some(number)) => Value::Real(*number),
        Bit(Some(bit)) => Value::Typed(Field::Boolean(*bit)),
        String(Some(text)) => Value::Text(text.as_bytes().into()),
        Guid(Some(id)) => Value::spelled(id.to_string()),
        Binary(Some(bytes)) => Value::Bytes(bytes[..].into()),
        Numeric(Some(number)) => Value::Typed(Field::Decimal {
            unscaled: number.value(),
            scale: number.scale().cast_signed(),
        }),
        Xml(Some(xml)) => Value::spelled(xml.to_string()),
        DateTime(Some(at)) => {
            // It counts in 300ths of a second, and is shown and read back in milliseconds.
            let time =
                SignedDuration::from_millis((i64::from(at.seconds_fragments()) * 10 + 1) / 3);
            moment(after(YEAR_1900, at.days().into(), time).map(|at| at.to_string()))?
        }
        SmallDateTime(Some(at)) => {
            let time = SignedDuration::from_mins(at.seconds_fragments().into());
            moment(after(YEAR_1900, at.days().into(), time).map(|at| at.to_string()))?
        }
        Date(Some(day)) => {
            Value::Typed(Field::Date(day.days().cast_signed() - DAYS_FROM_YEAR_1_TO_1970))
        }
        Time(Some(time)) => {
            let nanos = since_midnight(*time).ok_or_else(out_of_range)?.as_nanos();
            Value::Typed(Field::Time(nanos as i64))
        }
        DateTime2(Some(at)) => moment(shifted(*at, 0).map(|at| at.to_string()))?,
        DateTimeOffset(Some(at)) => moment(with_offset(at.datetime2(), at.offset()))?,
        U8(None) | I16(None) | I32(None) | I64(None) | F32(None) | F64(None) | Bit(None)
        | String(None) | Guid(None) | Binary(None) | Numeric(None) | Xml(None) | DateTime(None)
        | SmallDateTime(None) | Date(None) | Time(None) | DateTime2(None)
        | DateTimeOffset(None) => Value::Null,
    })
}

fn after(start: DateTime, days: i64, time: SignedDuration) -> Option<DateTime> {
    start.checked_add(SignedDuration::from_hours(days * 24).checked_add(time)?).ok()
}

fn since_midnight(time: Time) -> Option<SignedDuration> {
    let unit = 10i64.pow(9u32.checked_sub(time.scale().into())?);
    Some(SignedDuration::from_nanos(i64::try_from(time.increments()).ok()?.checked_mul(unit)?))
}

fn shifted(at: DateTime2, minutes: i16) -> Option<DateTime> {
    let time = since_midnight(at.time())?.checked_add(SignedDuration::from_mins(minutes.into()))?;
    after(YEAR_1, at.date().days().into(), time)
}

/// The wire has the time in UTC.
fn with_offset(utc: DateTime2, minutes: i16) -> Option<String> {
    let (sign, offset) = (if minutes < 0 { '-' } else { '+' }, minutes.unsigned_abs());
    Some(format!("{}{sign}{:02}:{:02}", shifted(utc, minutes)?, offset / 60, offset % 60))
}

#[cfg(test)]
mod tests {
    use super::*;
    use tiberius::numeric::Numeric;
    use tiberius::time;

    #[test]
    fn the_ends_of_each_range_keep_every_digit() {
        let at = |days, ticks| DateTime2::new(time::Date::new(days), Time::new(ticks, 7));
        let number =
            |value, scale| ColumnData::Numeric(Some(Numeric::new_with_scale(value, scale)));
        let offset = time::DateTimeOffset::new(at(1, 1), -330);
        for (cell, text) in [
            (ColumnData::DateTime2(Some(at(0, 0))), "0001-01-01T00:00:00"),
            (
                ColumnData::DateTime2(Some(at(3_652_058, 863_999_999_999))),
                "9999-12-31T23:59:59.9999999",
            ),
            (ColumnData::DateTimeOffset(Some(offset)), "0001-01-01T18:30:00.0000001-05:30"),
            (
                ColumnData::DateTime(Some(time::DateTime::new(-53_690, 299))),
                "1753-01-01T00:00:00.997",
            ),
            (ColumnData::Date(Some(time::Date::new(0))), "0001-01-01"),
            (ColumnData::Date(Some(time::Date::new(3_652_058))), "9999-12-31"),
            (ColumnData::Time(Some(Time::new(863_999_999_999, 7))), "23:59:59.9999999"),
            (number(-5, 4), "-0.0005"),
            (number(10i128.pow(38) - 1, 10), "9999999999999999999999999999.9999999999"),
            (number(7, 0), "7"),
        ] {
            let column = Column::new("c".into(), ColumnType::Null);
            assert_eq!(read(&column, &cell, true).unwrap().to_string(), text);
        }
    }

    #[test]
    fn money_that_came_as_a_float_is_exact_or_refused() {
        let column = Column::new("c".into(), ColumnType::Money);
        let amount = ColumnData::F64(Some(2_748_779_069_439_999.0 / 1e4));
        assert_eq!(read(&column, &amount, false).unwrap().to_string(), "274877906943.9999");
        let (variant, large) =
            (Column::new("c".into(), ColumnType::SSVariant), ColumnData::F64(Some(9e14)));
        assert!(read(&column, &large, false).is_err() && read(&variant, &large, false).is_err());
        assert!(read(&variant, &large, true).is_ok());
    }
}
