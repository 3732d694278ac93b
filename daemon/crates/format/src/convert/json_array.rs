//! A JSON array, written as the literal of a PostgreSQL array.

use crate::{Kind, Problem};
use serde_json::value::RawValue;

/// PostgreSQL's limit.
const MOST_DIMENSIONS: usize = 6;

/// `None` if `text` is no JSON array. Its numbers get the `decimal` mark, under which the literal is read.
pub fn literal(element: &Kind, text: &str, decimal: &str) -> Option<Result<String, Problem>> {
    let items = items(text)?;
    let mut written = String::new();
    Some(match write(element, &items, decimal, MOST_DIMENSIONS, &mut written) {
        Ok(()) => Ok(written),
        Err(complaint) => Err(Problem::with("invalid_value", text.as_bytes(), complaint)),
    })
}

fn items(text: &str) -> Option<Vec<&RawValue>> {
    text.starts_with('[').then(|| serde_json::from_str(text).ok())?
}

fn write(
    element: &Kind,
    all: &[&RawValue],
    decimal: &str,
    dimensions: usize,
    written: &mut String,
) -> Result<(), &'static str> {
    let dimensions = dimensions.checked_sub(1).ok_or("has more than 6 dimensions; flatten it")?;
    let is_json = *element == Kind::Json;
    written.push('{');
    for (place, json) in all.iter().map(|item| item.get()).enumerate() {
        written.extend((place > 0).then_some(','));
        if json == "null" {
            *written += "NULL";
        } else if is_json {
            quote(json, written);
        } else if let Some(inner) = items(json) {
            write(element, &inner, decimal, dimensions, written)?;
        } else if json.starts_with('"') {
            let content = serde_json::from_str::<String>(json).ok().filter(|it| !it.contains('\0'));
            quote(&content.ok_or("holds a NUL or half a surrogate pair; correct it")?, written);
        } else if matches!(element, Kind::Decimal { .. } | Kind::Float32 | Kind::Float64)
            || *element == Kind::Compound(crate::Compound::Money)
        {
            quote(&json.replace('.', decimal), written);
        } else {
            quote(json, written);
        }
    }
    written.push('}');
    Ok(())
}

/// Adds an element of an array, a range or a row.
pub fn quote(text: &str, written: &mut String) {
    written.push('"');
    for c in text.chars() {
        written.extend(matches!(c, '"' | '\\').then_some('\\').into_iter().chain([c]));
    }
    written.push('"');
}
