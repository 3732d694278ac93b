//! Refusing a script's SQL where the database would not treat a date as Teradata does.

use super::catalog::Catalog;
use longshore_format::Kind;
use longshore_job::{Comparison, Flavor, Side, comparisons, names_in_sums};
use longshore_model::fault::Result;

#[derive(Clone, Copy, PartialEq)]
enum Holds {
    Day,
    Moment,
    Number,
    /// A string that is not spelled as SQLite holds a date or a timestamp.
    OtherText,
    Other,
}

/// Why a statement may not run, if it would add to a date as if it were a number.
pub fn refusal_of_sums(catalog: &mut Catalog) -> Result<Option<String>> {
    let names = names_in_sums(catalog.statement.text, catalog.flavor);
    if names.is_empty() {
        return Ok(None);
    }
    Ok(catalog.tables()?.iter().find_map(|(_, table)| table.refusal_of_sums(&names)))
}

/// Why a statement may not run, if it would take a date for a number, for its text or for its first
/// moment in a comparison. Teradata compares a timestamp with a date by its day.
pub fn refusal_of_comparisons(catalog: &mut Catalog) -> Result<Option<String>> {
    let flavor = catalog.flavor;
    for Comparison { left, sign, right } in comparisons(catalog.statement.text, flavor) {
        let (lefts, rights) = (values(&left, catalog)?, values(&right, catalog)?);
        for (left, right) in lefts.iter().flat_map(|it| rights.iter().map(move |to| (it, to))) {
            // Several tables may have a column of that name, and any one of them may be meant.
            let pairs = left.holds.iter().flat_map(|it| right.holds.iter().map(|to| (*it, *to)));
            let ways: Option<Vec<_>> = pairs.map(|pair| way_on(pair, &sign, flavor)).collect();
            if let Some([way, ..]) = ways.as_deref()
                && let Some(name) = left.name.as_ref().or(right.name.as_ref())
            {
                let verb = if sign == ":=" { "set" } else { "compare" };
                return Ok(Some(format!(
                    "this database would not {verb} {name} as Teradata does; {way}"
                )));
            }
        }
    }
    Ok(None)
}

/// `None` if the comparison is sound.
fn way_on(pair: (Holds, Holds), sign: &str, flavor: Flavor) -> Option<&'static str> {
    use Holds::{Day, Moment, Number, OtherText};
    let is_sqlite = flavor == Flavor::Sqlite;
    match (pair, sign) {
        ((Day | Moment, Number) | (Number, Day | Moment), _) => {
            Some("write the date as DATE 'YYYY-MM-DD', and not as a number")
        }
        ((Day | Moment, OtherText) | (OtherText, Day | Moment), _) if is_sqlite => Some(
            "write the date as DATE 'YYYY-MM-DD' or TIMESTAMP 'YYYY-MM-DD HH:MI:SS', with no zeros \
             at the end of a fraction",
        ),
        ((Moment, Day) | (Day, Moment), ":=") => is_sqlite.then_some("give both sides one type"),
        // These hold for a day if they hold for its first moment, and for its text.
        ((Moment, Day), ">=" | "<") | ((Day, Moment), "<=" | ">") => None,
        ((Moment, Day) | (Day, Moment), _) => {
            Some("CAST the timestamp AS DATE, or write timestamp >= day or timestamp < day")
        }
        _ => None,
    }
}

struct Value {
    /// `None` for a literal, since two of those need not be dates.
    name: Option<String>,
    holds: Vec<Holds>,
}

fn values(sides: &[Side], catalog: &mut Catalog) -> Result<Vec<Value>> {
    let mut all = Vec::new();
    for (side, columns) in catalog.resolve(sides)? {
        let of_column = columns.iter().map(|it| match it.ty.kind {
            Kind::Date => Holds::Day,
            Kind::Timestamp | Kind::TimestampTz => Holds::Moment,
            _ => Holds::Other,
        });
        let (name, holds) = match side {
            Side::Column { name, .. } => (Some(&**name), of_column.collect()),
            Side::Day => (Some("a date"), vec![Holds::Day]),
            Side::Moment => (Some("a timestamp"), vec![Holds::Moment]),
            Side::Number => (None, vec![Holds::Number]),
            Side::Text(text) => (None, vec![spelled(text)]),
        };
        all.push(Value { name: name.map(str::to_owned), holds });
    }
    Ok(all)
}

fn spelled(text: &str) -> Holds {
    let shape = text.replace(|c: char| c.is_ascii_digit(), "9");
    match shape.strip_prefix("9999-99-99") {
        Some("") => Holds::Day,
        Some(time)
            if time.starts_with(" 99:99:99") && !(text.contains('.') && text.ends_with('0')) =>
        {
            Holds::Moment
        }
        _ => Holds::OtherText,
    }
}
