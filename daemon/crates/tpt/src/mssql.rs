//! What SQL Server spells unlike SQLite and PostgreSQL.

use crate::mistake::{Mistake, Parsed, Place};
use crate::sql::Sql;

pub const TODAY: &str = "CAST(CURRENT_TIMESTAMP AS date)";

/// SQL Server's name for a column's type. It has types called `timestamp` and `text`, but they mean
/// something else.
pub fn column_type(sql: &str) -> String {
    match sql {
        "text" | "json" | "varchar" => "nvarchar(max)",
        "timestamp" => "datetime2",
        "timestamptz" => "datetimeoffset",
        "bytea" => "varbinary(max)",
        "boolean" => "bit",
        "numeric" => "decimal(38,10)",
        _ => match sql
            .trim_start_matches("var")
            .strip_prefix("char(")
            .map(|rest| rest.trim_end_matches(')').parse())
        {
            Some(Ok(..=4000_u32)) => return format!("n{sql}"),
            Some(_) => "nvarchar(max)",
            None => sql,
        },
    }
    .to_owned()
}

pub fn as_text(sql: &str) -> String {
    format!("CAST({sql} AS nvarchar(max))")
}

/// The call of a function, where it differs.
pub fn call(function: &str, arguments: &[&str]) -> Option<String> {
    Some(match (function, arguments) {
        ("substr", [text, from]) => format!("substring({text}, {from}, datalength({text}))"),
        ("substr", _) => format!("substring({})", arguments.join(", ")),
        // LEN leaves out trailing spaces.
        ("length", [text]) => format!("(len({} + '.') - 1)", as_text(text)),
        ("round", [number]) => format!("round({number}, 0)"),
        ("trim", [text, what]) => format!("trim({what} FROM {text})"),
        _ => return None,
    })
}

/// `||` becomes `+`, which would add two numbers unless both sides are made text.
pub fn concatenate(parts: &mut [Sql], at: Place) -> Parsed<()> {
    let signs: Vec<_> =
        (1..parts.len().saturating_sub(1)).filter(|it| parts[*it].text == "||").collect();
    let mut operands: Vec<_> = signs.iter().flat_map(|sign| [sign - 1, sign + 1]).collect();
    operands.dedup();
    let is = |place: usize, words: &[&str]| {
        parts.get(place).is_some_and(|it| words.contains(&it.text.as_str()))
    };
    let calculates = |place| is(place, &["+", "-", "*", "/", "%", "* 1.0 /"]);
    let is_partial = |place: &usize| {
        is(*place, &["CASE", "END"])
            || [place.wrapping_sub(1), *place, place + 1].into_iter().any(calculates)
    };
    if operands.iter().any(is_partial) {
        return Err(Mistake::new(
            at,
            "for SQL Server, put brackets around a CASE or a calculation beside ||",
        ));
    }
    operands.into_iter().for_each(|place| parts[place] = Sql::of(as_text(&parts[place].text)));
    signs.into_iter().for_each(|place| parts[place] = Sql::of("+"));
    Ok(())
}
