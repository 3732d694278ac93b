//! Teradata's casts. Each either gives Teradata's result, rejects its record, or is refused.

use crate::fields::Fields;
use crate::lexer::Text;
use crate::mistake::{Mistake, Parsed, Place};
use crate::mssql;
use crate::sql::{Sql, is_string};
use crate::types::{Class, SqlType};
use longshore_job::Flavor;

/// The longest CHAR that Teradata has.
const LONGEST: usize = 64_000;

impl Fields {
    /// Longshore converts a field that is cast, so that a bad value is a reject on every database.
    pub fn cast(
        &mut self,
        value: Sql,
        ty: SqlType,
        format: Option<&Text>,
        at: Place,
    ) -> Parsed<Sql> {
        if ty.is_text() {
            return self.cast_to_text(value, &ty, format, at);
        }
        let is_moment = ty.is_moment();
        if let Some((field, condition)) = &value.unless {
            let typed = self.cast(Sql::field(field), ty, format, at)?;
            return Ok(Sql { is_moment, ..Sql::of(Sql::unless(condition, &typed.text)) });
        }
        let Some(field) = value.field.clone().or(value.trimmed.clone()) else {
            let is_iso = format.is_none_or(|it| it.value.to_uppercase().starts_with("YYYY-MM-DD"));
            let string = value.text.strip_prefix('\'').and_then(|it| it.strip_suffix('\''));
            return match string.filter(|it| !it.contains('\'')) {
                _ if is_moment && value.text == "NULL" => Ok(Sql { is_moment, ..value }),
                Some(text) if is_moment && is_iso => {
                    check_moment(text, at).map(|()| Sql { is_moment, ..value })
                }
                _ if ty.class == Class::Number && is_number(&value.text) => {
                    let has_fraction = !ty.is_integer();
                    Ok(Sql { has_fraction, ..Sql::of(number(&value.text, &ty, at)?) })
                }
                _ => Err(not_a_field(&ty, at)),
            };
        };
        if let Some(format) = format.map(|it| ty.format(it)).transpose()?.flatten() {
            self.note_format(&field, format, at)?;
        }
        Ok(Sql { is_moment, ..Sql::typed(&field, &ty.sql) })
    }

    /// A FORMAT with no type says how a field is read for its column.
    pub fn read_by(&mut self, value: &Sql, pattern: &Text) -> Parsed<()> {
        let Some(field) = value.source() else {
            return Err(Mistake::unsupported(pattern.at(), "a FORMAT on anything but a field"));
        };
        let format = Class::of_format(&pattern.value).format(pattern)?;
        format.map_or(Ok(()), |format| self.note_format(field, format, pattern.at()))
    }

    pub fn note_format(
        &mut self,
        field: &str,
        format: (&'static str, String),
        at: Place,
    ) -> Parsed<()> {
        if format.1.contains("%y") && !self.knows_century {
            let why = "the century of YY is a setting of each Teradata system; give the \
                       variable CenturyBreak=69 to read 1969 to 2068, or use four digits";
            return Err(Mistake::new(at, why));
        }
        if self.formats.insert(field.into(), format.clone()).is_some_and(|it| it != format) {
            return Err(Mistake::unsupported(at, &format!("a second FORMAT for {field}")));
        }
        Ok(())
    }

    /// Teradata cuts text to the type's length. It never cuts a number's digits.
    fn cast_to_text(
        &mut self,
        value: Sql,
        ty: &SqlType,
        format: Option<&Text>,
        at: Place,
    ) -> Parsed<Sql> {
        if format.is_some() && value.field.is_none() {
            return Err(not_a_field(ty, at));
        }
        let field = value.field.as_ref().or(value.trimmed.as_ref());
        let declared = field.and_then(|it| self.declared.get(it));
        let is_moment = value.is_moment || declared.is_some_and(SqlType::is_moment);
        let pattern = field.and_then(|it| self.formats.get(it)).map(|(_, pattern)| pattern);
        let is_iso = format.is_none() && pattern.is_none_or(|it| it.starts_with("%Y-%m-%d"));
        let is_short = ty.length.is_some_and(|length| length < 10);
        if is_moment && (!is_iso || (is_short && !value.text.contains("TIME"))) {
            return Err(Mistake::unsupported(at, "a cast of a date to text other than YYYY-MM-DD"));
        }
        let is_typed = value.field.as_ref().is_some_and(|it| value.text != Sql::field(it).text);
        let is_numeric = !is_moment
            && (is_typed
                || is_number(&value.text)
                || declared.is_some_and(|it| it.class == Class::Number)
                || (value.text.contains("::numeric") && !value.text.contains("||")));
        let longest = match declared.and_then(|it| it.length).filter(|_| !is_moment) {
            None if is_string(&value.text) && value.text.matches('\'').count() == 2 => {
                value.text.split('\'').nth(1).map(|it| it.chars().count())
            }
            length => length,
        };
        let text = as_text(&value.text, self.flavor);
        let kept = value.padded.clone();
        let whole = if value.field.is_some() { value } else { Sql::of(&text) };
        let Some(length) = ty.length else { return Ok(whole) };
        let kept = kept.map(|it| cut(&it, length, self.flavor));
        let padded = padded(&text, ty, self.flavor, at)?.or(kept);
        self.spend(padded.as_ref().map_or(0, String::len), at)?;
        Ok(match is_numeric || longest.is_some_and(|longest| longest <= length) {
            true => Sql { padded, ..whole },
            false => Sql { padded, ..Sql::of(cut(&text, length, self.flavor)) },
        })
    }
}

fn not_a_field(ty: &SqlType, at: Place) -> Mistake {
    Mistake::unsupported(at, &format!("a cast to {} of anything but a field", ty.sql))
}

fn as_text(sql: &str, flavor: Flavor) -> String {
    if flavor == Flavor::Mssql { mssql::as_text(sql) } else { format!("CAST({sql} AS text)") }
}

fn cut(text: &str, length: usize, flavor: Flavor) -> String {
    let function = if flavor == Flavor::Mssql { "substring" } else { "substr" };
    format!("{function}({text}, 1, {length})")
}

/// `text` with the spaces that a CHAR has at its end.
pub fn padded(text: &str, ty: &SqlType, flavor: Flavor, at: Place) -> Parsed<Option<String>> {
    let Some(length) = ty.length.filter(|_| ty.class == Class::Fixed) else { return Ok(None) };
    if length > LONGEST {
        return Err(Mistake::new(at, format!("a CHAR has at most {LONGEST} characters")));
    }
    let (sign, spaces) = (if flavor == Flavor::Mssql { "+" } else { "||" }, " ".repeat(length));
    Ok(Some(cut(&format!("{text} {sign} '{spaces}'"), length, flavor)))
}

fn is_number(sql: &str) -> bool {
    sql.starts_with(|c: char| c.is_ascii_digit() || c == '.') && sql.parse::<f64>().is_ok()
}

/// A literal as a type holds it. Teradata drops an integer's fraction.
fn number(literal: &str, ty: &SqlType, at: Place) -> Parsed<String> {
    let (whole, fraction) = literal.split_once('.').unwrap_or((literal, ""));
    let scale = ty.sql.split_once(',').and_then(|(_, it)| it.trim_end_matches(')').parse().ok());
    match () {
        () if ty.sql == "double precision" => Ok(literal.into()),
        () if literal.contains(['e', 'E']) => {
            Err(Mistake::unsupported(at, &format!("a cast of {literal} to {}", ty.sql)))
        }
        () if ty.is_integer() => Ok(if whole.is_empty() { "0" } else { whole }.into()),
        () if fraction.trim_end_matches('0').len() <= scale.unwrap_or(0) => Ok(literal.into()),
        () => {
            let why = "how this is rounded is a setting of each Teradata system; write the result";
            Err(Mistake::new(at, why))
        }
    }
}

/// Refuses a date's or a time's literal that the databases do not all read alike.
pub fn check_moment(text: &str, at: Place) -> Parsed<()> {
    if ["9999-99-99", "99:99"].iter().any(|start| shape(text).starts_with(start)) {
        return Ok(());
    }
    Err(Mistake::new(at, "write this date as 'YYYY-MM-DD', or this time as 'HH:MI:SS'"))
}

/// Refuses a string in Teradata's own date format, which another database would read month first.
pub fn check_not_short_date(text: &str, at: Place) -> Parsed<()> {
    if shape(text) != "99/99/99" {
        return Ok(());
    }
    Err(Mistake::new(at, "write this date as 'YYYY-MM-DD', or cast it to VARCHAR(8) if it is text"))
}

fn shape(text: &str) -> String {
    text.chars().take(11).map(|c| if c.is_ascii_digit() { '9' } else { c }).collect()
}

/// A cast in a DDL operator's statement, where the target's own would give another result.
/// `is_shown` says that a CHAR's padding would show there.
pub fn in_statement(
    value: &str,
    (ty, is_shown): (&SqlType, bool),
    flavor: Flavor,
    at: Place,
) -> Parsed<Option<String>> {
    let name = &ty.sql;
    Ok(match (flavor, ty.length) {
        _ if ty.is_moment() && is_string(value) => {
            check_moment(value.trim_start_matches(['N', '\'']), at).map(|()| None)?
        }
        _ if ty.class == Class::Number && is_number(value) => {
            let exact = number(value, ty, at)?;
            (exact != value).then(|| format!("CAST({exact} AS {name})"))
        }
        (Flavor::Postgres, _) if ty.is_integer() => {
            Some(format!("CAST(trunc(CAST({value} AS numeric)) AS {name})"))
        }
        (Flavor::Sqlite, _) if name.starts_with("numeric(") => {
            let scale = name.split_once(',').map_or("0", |(_, it)| it.trim_end_matches(')'));
            Some(format!("round({value}, {scale})"))
        }
        _ if is_shown && ty.class == Class::Fixed => {
            padded(&as_text(value, flavor), ty, flavor, at)?
        }
        (Flavor::Sqlite, Some(length)) => Some(cut(&as_text(value, flavor), length, flavor)),
        _ => None,
    })
}
