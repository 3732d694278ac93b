//! How a field reaches a column of each declared type.

use crate::{Particulars, Type};
use longshore_format::Kind;

/// The column turns text that looks like a number into one.
#[derive(Debug, PartialEq)]
struct NumericAffinity;

/// Work tables declare no types, so that they hold each value exactly as it was converted.
pub fn untyped(kind: Kind) -> Type {
    Type::new(kind, String::new(), String::new())
}

#[inline(always)]
pub fn has_numeric_affinity(ty: &Type) -> bool {
    ty.particulars.get::<NumericAffinity>().is_some()
}

/// A declared type that Longshore does not know goes by SQLite's rules of affinity.
pub fn column_type(declared: &str) -> Type {
    let upper = declared.to_ascii_uppercase();
    let says = |words: &[&str]| words.iter().any(|word| upper.contains(word));
    let keeps_text = !says(&["INT"])
        && (says(&["CHAR", "CLOB", "TEXT", "BLOB"]) || ["", "ANY"].contains(&&*upper));
    let kind = Kind::declared(declared).unwrap_or(match () {
        () if says(&["INT"]) && !says(&["POINT", "INTERVAL"]) => {
            Kind::Integer { min: i64::MIN, max: i64::MAX }
        }
        () if says(&["BLOB"]) => Kind::Bytes,
        () if !keeps_text && says(&["REAL", "FLOA", "DOUB"]) => Kind::Float64,
        () => Kind::Text { max_chars: None },
    });
    match kind {
        Kind::Text { .. } | Kind::Json if !keeps_text => {
            Type { particulars: Particulars::new(NumericAffinity), ..untyped(kind) }
        }
        _ => untyped(kind),
    }
}
