//! Holding an expression's result to its column's declared type, which SQLite does not do by itself.

use super::encode;
use super::types::untyped;
use crate::buffer::Buffer;
use crate::literal;
use longshore_format::{Converter, Field, Format, Kind};
use longshore_model::text::abridged;
use rusqlite::functions::FunctionFlags;
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Error};
use std::cell::RefCell;

/// Takes a value and a [`Kind`] as JSON. It returns the value as that kind, or fails.
const FUNCTION: &str = "longshore_fit";

/// Any number.
pub const NUMBER: Kind = Kind::Decimal { digits: None };

pub fn fitted(sql: &str, kind: &Kind) -> String {
    format!("{FUNCTION}({sql}, {})", literal(&serde_json::json!(kind).to_string()))
}

pub fn register(connection: &mut Connection) -> rusqlite::Result<()> {
    let converter = Converter::new(&Format::default());
    let converter =
        RefCell::new(converter.map_err(|fault| Error::UserFunctionError(fault.into()))?);
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    connection.create_scalar_function(FUNCTION, 2, flags, move |call| {
        let kind = call.get_or_create_aux(1, |json| {
            serde_json::from_slice::<Kind>(json.as_bytes().unwrap_or_default())
        })?;
        fit(call.get_raw(0), &kind, &mut converter.borrow_mut())
            .map_err(|why| Error::UserFunctionError(why.into()))
    })
}

/// A fraction is rounded into an integer, as PostgreSQL does. A number in a column of dates is left as
/// it is: that is how SQLite's own functions keep them.
fn fit(value: ValueRef, kind: &Kind, converter: &mut Converter) -> Result<Value, String> {
    let unfit = |what: &str| Err(format!("the expression gives {}, which is {what}", shown(value)));
    let number = match value {
        ValueRef::Integer(number) => Some(number as f64),
        ValueRef::Real(number) => Some(number),
        _ => None,
    };
    match (value, kind) {
        (ValueRef::Text(text), Kind::Text { max_chars: Some(most) })
            if String::from_utf8_lossy(text).chars().count() > *most as usize =>
        {
            return unfit(&format!("longer than {most} characters"));
        }
        (ValueRef::Null, _) | (_, Kind::Text { .. } | Kind::Bytes) => {}
        (ValueRef::Text(text), _) if text.trim_ascii().is_empty() => return unfit("empty"),
        (ValueRef::Text(text), Kind::Decimal { digits: Some(_) }) => {
            return fit((&converted(text, &NUMBER, converter)?).into(), kind, converter);
        }
        (ValueRef::Text(text), _) => return from_text(text, kind, converter),
        (ValueRef::Integer(number), Kind::Integer { min, max })
            if !(min..=max).contains(&&number) =>
        {
            return unfit("out of the column's range");
        }
        (ValueRef::Real(number), Kind::Integer { .. }) if number.abs() >= 2f64.powi(63) => {
            return unfit("out of the column's range");
        }
        (ValueRef::Real(number), Kind::Integer { .. }) => {
            return fit(ValueRef::Integer(number.round() as i64), kind, converter);
        }
        (ValueRef::Real(number), Kind::Decimal { digits: Some((_, 0)) })
            if number.fract() != 0.0 =>
        {
            return fit(ValueRef::Real(number.round()), kind, converter);
        }
        (ValueRef::Blob(_), Kind::Json | Kind::Uuid) => {}
        (ValueRef::Blob(_), _) => return unfit("not of the column's type"),
        (_, Kind::Decimal { digits: Some((precision, scale)) })
            if number.is_some_and(|it| it.abs() >= 10f64.powi(*precision as i32 - scale)) =>
        {
            return unfit(&format!("too large for decimal({precision},{scale})"));
        }
        (_, Kind::Boolean) if number != Some(0.0) && number != Some(1.0) => {
            return unfit("not 0 or 1");
        }
        (_, Kind::Uuid) => return unfit("not a UUID"),
        _ => {}
    }
    Ok(owned(value))
}

/// A time that is in ISO's form already keeps the spelling that the expression chose.
fn from_text(text: &[u8], kind: &Kind, converter: &mut Converter) -> Result<Value, String> {
    let is_iso = text.get(4) == Some(&b'-') && text.get(7) == Some(&b'-');
    let mut is_moment = || {
        [Kind::Timestamp, Kind::TimestampTz].iter().any(|it| converted(text, it, converter).is_ok())
    };
    match kind {
        Kind::Date if is_iso && text.len() > 10 && is_moment() => {
            converted(&text[..10], kind, converter)
        }
        Kind::Timestamp | Kind::TimestampTz if is_iso && text.len() > 10 && is_moment() => {
            Ok(owned(ValueRef::Text(text)))
        }
        _ => converted(text, kind, converter),
    }
}

fn converted(text: &[u8], kind: &Kind, converter: &mut Converter) -> Result<Value, String> {
    let (ty, mut row) = (untyped(kind.clone()), Buffer::default());
    let value = converter.convert(kind, Field { bytes: text, quoted: true });
    value.and_then(|value| encode::field(value, &ty, &mut row)).map_err(|problem| {
        let what = problem.message.split("; ").next().unwrap_or_default();
        format!("in an expression, {what}")
    })?;
    Ok(encode::values(&row).next().map_or(Value::Null, owned))
}

fn owned(value: ValueRef) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Real(number) => Value::Real(number),
        ValueRef::Text(text) => Value::Text(String::from_utf8_lossy(text).into_owned()),
        ValueRef::Blob(bytes) => Value::Blob(bytes.to_vec()),
    }
}

fn shown(value: ValueRef) -> String {
    match value {
        ValueRef::Null => "NULL".to_owned(),
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Real(number) => number.to_string(),
        ValueRef::Text(text) => format!("{:?}", abridged(&String::from_utf8_lossy(text), 60)),
        ValueRef::Blob(_) => "a blob".to_owned(),
    }
}
