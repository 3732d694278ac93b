//! The type of a new column whose files state one.

use super::Holds;
use crate::Kind;

/// A decimal of more digits than this may not fit a database that keeps it as a float.
const DIGITS: u32 = 15;

/// One that holds the values of both.
pub fn wider(a: Kind, b: &Kind) -> Kind {
    use Kind::{Decimal, Float32, Float64, Integer};
    let digits = |kind: &Kind| match *kind {
        Decimal { digits: Some((precision, scale)) } => Some((precision as i32 - scale, scale)),
        Integer { .. } => Some((19, 0)),
        _ => None,
    };
    match (&a, b, digits(&a).zip(digits(b))) {
        _ if a == *b => a,
        (Integer { .. }, Integer { .. }, _) => Integer { min: i64::MIN, max: i64::MAX },
        (.., Some((a, b))) => {
            Decimal { digits: Some(((a.0.max(b.0) + a.1.max(b.1)) as u32, a.1.max(b.1))) }
        }
        (Float32 | Float64, Float32 | Float64, _) => Float64,
        (Float32 | Float64 | Integer { .. }, Float32 | Float64 | Integer { .. }, _) => {
            Decimal { digits: None }
        }
        (Kind::Date | Kind::Timestamp, Kind::Date | Kind::Timestamp, _) => Kind::Timestamp,
        _ => Kind::Text { max_chars: None },
    }
}

/// Otherwise the values have to decide.
pub fn is_held(kind: &Kind, holds: Holds) -> bool {
    match kind {
        Kind::Decimal { digits } => holds.long_decimals || digits.is_some_and(|it| it.0 <= DIGITS),
        _ => true,
    }
}
