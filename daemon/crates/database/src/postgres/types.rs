//! How a field reaches a column of each type.

use super::dialect::native;
use crate::{Database, Datum, Type};
use longshore_format::{Compound, Kind};
use longshore_model::fault::Result;
use serde::Deserialize;
use tokio_postgres::types::Type as Pg;

/// What a type is made of: its kind, and a row for each inner type with that type's modifier.
const PARTS: &str = "
    SELECT own.typname::text, CASE WHEN own.typtype = 'b' THEN 'a' ELSE own.typtype::text END,
        part.id::bigint, part.modifier::bigint
    FROM pg_type AS own LEFT JOIN LATERAL (
        SELECT own.typbasetype, own.typtypmod, 0 WHERE own.typtype = 'd'
        UNION ALL SELECT oid, $2::int, 0 FROM pg_type WHERE typarray = own.oid AND typdelim = ','
        UNION ALL SELECT rngsubtype, -1, 0 FROM pg_range
            WHERE own.oid::text IN (rngtypid::text, to_jsonb(pg_range) ->> 'rngmultitypid')
        UNION ALL SELECT atttypid, atttypmod, attnum FROM pg_attribute
            WHERE attrelid = own.typrelid AND attnum > 0 AND NOT attisdropped
    ) AS part (id, modifier, place) ON true
    WHERE own.oid = $1::oid ORDER BY place";

/// These have a value that is written as nothing at all.
const MAY_BE_EMPTY: [&str; 6] = ["tsvector", "tsquery", "varbit", "xml", "hstore", "ltree"];

/// The precision and scale of a `numeric` that has none declared. Servers before 14 hold no infinity.
const ALL_DIGITS: (u32, i32) = (147_455, 16_383);

/// The type under any domains.
#[derive(Deserialize)]
pub struct ColumnType {
    textual: bool,
    base: u32,
    modifier: i32,
    full_type: String,
    bare_type: String,
}

pub fn client_type(db: &mut dyn Database, ty: &ColumnType, version: u64) -> Result<Type> {
    let checked = |kind| Type {
        checked_as: Some(ty.full_type.clone()),
        ..Type::new(kind, "text".into(), ty.bare_type.clone())
    };
    Ok(match scalar(ty.base, ty.modifier) {
        // Text is cast without its modifier, since an explicit cast to that cuts it.
        Some(kind @ Kind::Text { .. }) => native(kind, &ty.bare_type),
        Some(Kind::Decimal { digits: None }) if version < 140_000 => {
            native(Kind::Decimal { digits: Some(ALL_DIGITS) }, &ty.full_type)
        }
        Some(kind) => native(kind, &ty.full_type),
        None if ty.textual => checked(Kind::Text { max_chars: None }),
        None => checked(compound(db, ty.base, ty.modifier)?),
    })
}

/// The types that the client converts to.
fn scalar(id: u32, modifier: i32) -> Option<Kind> {
    // A modifier of -1 means none; the others carry a four-byte header.
    let modifier = u32::try_from(modifier - 4).ok();
    let integer = |min: i64| Kind::Integer { min, max: !min };
    Some(match Pg::from_oid(id)? {
        Pg::INT2 => integer(i16::MIN.into()),
        Pg::INT4 => integer(i32::MIN.into()),
        Pg::INT8 => integer(i64::MIN),
        // The scale is a signed number of eleven bits.
        Pg::NUMERIC => {
            Kind::Decimal { digits: modifier.map(|m| (m >> 16, (m << 21).cast_signed() >> 21)) }
        }
        Pg::FLOAT4 => Kind::Float32,
        Pg::FLOAT8 => Kind::Float64,
        Pg::BOOL => Kind::Boolean,
        Pg::DATE => Kind::Date,
        Pg::TIME => Kind::Time,
        Pg::TIMESTAMP => Kind::Timestamp,
        Pg::TIMESTAMPTZ => Kind::TimestampTz,
        Pg::UUID => Kind::Uuid,
        Pg::JSON | Pg::JSONB => Kind::Json,
        Pg::BYTEA => Kind::Bytes,
        Pg::TEXT | Pg::VARCHAR | Pg::BPCHAR => Kind::Text { max_chars: modifier },
        _ => return None,
    })
}

/// [`Kind::Other`], unless the type is an array, which may come as JSON, or holds dates, times or
/// fractions, which the job says how to read.
fn compound(db: &mut dyn Database, id: u32, modifier: i32) -> Result<Kind> {
    match scalar(id, modifier) {
        Some(
            kind @ (Kind::Date
            | Kind::Time
            | Kind::Timestamp
            | Kind::TimestampTz
            | Kind::Decimal { .. }
            | Kind::Float32
            | Kind::Float64
            | Kind::Json),
        ) => return Ok(kind),
        Some(_) => return Ok(Kind::Other),
        None => {}
    }
    let rows = db.query(PARTS, &[Datum::Integer(id.into()), Datum::Integer(modifier.into())])?;
    let mut parts = Vec::new();
    for row in &rows {
        if let (Datum::Integer(id), Datum::Integer(modifier)) = (&row[2], &row[3]) {
            parts.push(compound(db, *id as u32, *modifier as i32)?);
        }
    }
    let Some(own) = rows.first() else { return Ok(Kind::Other) };
    let is_array = matches!(parts[..], [Kind::Compound(Compound::Array(_))]);
    Ok(Kind::Compound(match (own[0].string().as_str(), own[1].string().as_str()) {
        ("timetz", _) => Compound::TimeTz,
        ("money", _) => Compound::Money,
        (name, _) if MAY_BE_EMPTY.contains(&name) => Compound::Verbatim,
        (_, "a") if !parts.is_empty() => Compound::Array(parts.remove(0).into()),
        (_, "d") if is_array || parts == [Kind::Json] => return Ok(parts.remove(0)),
        _ if parts.iter().all(Kind::is_left_to_server) => return Ok(Kind::Other),
        (_, "d") => return Ok(parts.remove(0)),
        (_, "r") => Compound::Range(parts.remove(0).into()),
        (_, "m") => Compound::Multirange(parts.remove(0).into()),
        _ => Compound::Row(parts),
    }))
}
