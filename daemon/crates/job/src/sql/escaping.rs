//! Putting values into SQL so that they stay text.
//!
//! The SQL is read with a letter in place of each value, which shows what surrounds it. The values
//! are escaped to suit, and the result is read again: its quotes and comments must be the same ones.

use super::commands::runs_strings;
use super::{Flavor, Kind, Statement, Token, lex, statements};
use crate::fragment::{Filled, Fragment};
use std::ops::Range;

const BARE: &str = "outside quotes, a value has to be one plain word or number";
const IN_CODE: &str = "this string may be run as code, so a value in it may have only letters, \
                       digits and _ . : / -";
const BREAKS_OUT: &str = "its value would end the comment or the quotes around it, or start others";

/// The inside of a string or a quoted name, or a whole comment.
struct Enclosure {
    range: Range<usize>,
    kind: Kind,
    /// The character that ends it.
    close: char,
    role: Role,
}

#[derive(PartialEq)]
enum Role {
    Data,
    /// A routine's body that was read as SQL. What it encloses comes right after it in the list.
    Body,
    /// Its content is read once more, by rules that are not known here.
    Code,
}

/// Escapes each value to suit its place in the SQL. `stands_alone` says which values may be outside quotes.
pub fn fill_sql(fragments: &[Fragment], flavor: Flavor, stands_alone: fn(&str) -> bool) -> Filled {
    let Some(first) = fragments.iter().position(|fragment| fragment.is_value) else {
        return Ok(fragments.iter().map(|fragment| fragment.text.to_owned()).collect());
    };
    let probe: String =
        fragments.iter().map(|it| if it.is_value { "z" } else { it.text }).collect();
    let before = enclosures(&probe, flavor, false).map_err(|why| (first, why))?;
    let (mut filled, mut values) = (Vec::with_capacity(fragments.len()), Vec::new());
    let (mut at, mut length, mut last) = (0, 0, None);
    let (mut open, mut coming) = (Vec::<&Enclosure>::new(), before.iter().peekable());
    for (index, fragment) in fragments.iter().enumerate() {
        let mut text = fragment.text.to_owned();
        if fragment.is_value {
            open.extend(std::iter::from_fn(|| coming.next_if(|it| it.range.start <= at)));
            open.retain(|it| at < it.range.end);
            let around = open.last().filter(|it| it.role != Role::Body);
            // A minus sign after another would start a comment.
            let follows_minus = last == Some('-') && text.starts_with('-');
            let is_word = |c: char| c.is_alphanumeric() || c == '_';
            let ends_word = last.is_some_and(is_word) || probe[at + 1..].starts_with(is_word);
            text = match around {
                Some(it) if it.role == Role::Code && follows_minus => Err(IN_CODE),
                Some(enclosure) => enclosure.escape(&text, flavor),
                None if text.is_empty() && ends_word => Ok(text),
                None if !stands_alone(&text) => Err(BARE),
                None => Ok(if follows_minus { format!(" {text}") } else { text }),
            }
            .map_err(|why| (index, why.to_owned()))?;
            values.push(Placed {
                index,
                at,
                range: length..length + text.len(),
                bare: around.is_none(),
            });
        }
        at += if fragment.is_value { 1 } else { text.len() };
        (length, last) = (length + text.len(), text.chars().next_back().or(last));
        filled.push(text);
    }
    match first_to_break_out(&before, &values, &filled.concat(), flavor) {
        Some(index) => Err((index, BREAKS_OUT.into())),
        None => Ok(filled),
    }
}

/// A value: which fragment it is, where its letter was, and where it is in the result.
struct Placed {
    index: usize,
    at: usize,
    range: Range<usize>,
    bare: bool,
}

fn first_to_break_out(
    before: &[Enclosure],
    values: &[Placed],
    sql: &str,
    flavor: Flavor,
) -> Option<usize> {
    let last_before = |at: usize| values[..values.partition_point(|it| it.at < at)].last();
    let moved = |at: usize| last_before(at).map_or(at, |it| it.range.end + (at - it.at - 1));
    let Ok(mut after) = enclosures(sql, flavor, false) else { return Some(values[0].index) };
    // A value that stands alone may be a whole literal.
    after.retain(|it| {
        let value = values[..values.partition_point(|v| v.range.start < it.range.start)].last();
        !value.is_some_and(|value| value.bare && it.range.end < value.range.end)
    });
    let differs = |(old, new): &(&Enclosure, &Enclosure)| {
        (moved(old.range.start)..moved(old.range.end), old.kind) != (new.range.clone(), new.kind)
    };
    match before.iter().zip(&after).find(differs) {
        Some((old, _)) => Some(last_before(old.range.end).unwrap_or(&values[0]).index),
        None => (before.len() != after.len()).then_some(values[0].index),
    }
}

/// Whether a value is safe outside quotes: letters, digits and underscores, or a number with its sign.
pub fn is_plain_in_sql(value: &str) -> bool {
    let is_word = !value.is_empty() && value.chars().all(|c| c.is_alphanumeric() || c == '_');
    is_word || (value.parse::<f64>().is_ok() && value.ends_with(|c: char| c.is_ascii_digit()))
}

impl Enclosure {
    fn escape(&self, value: &str, flavor: Flavor) -> Result<String, &'static str> {
        let doubled = |text: &str| text.replace(self.close, &self.close.to_string().repeat(2));
        let is_inert = |c: char| c.is_alphanumeric() || "_.:/-".contains(c);
        match self.kind {
            _ if self.role == Role::Code => {
                let is_harmless = value.chars().all(is_inert) && !value.contains("--");
                is_harmless.then(|| value.to_owned()).ok_or(IN_CODE)
            }
            // These have no escapes. The second reading shows whether the value ends them.
            Kind::Comment | Kind::DollarText => Ok(value.to_owned()),
            Kind::Name if (flavor, self.close) == (Flavor::Sqlite, ']') && value.contains(']') => {
                Err(BREAKS_OUT)
            }
            Kind::EscapedText => Ok(doubled(&value.replace('\\', r"\\"))),
            _ if flavor == Flavor::Mssql && (value.contains("\\\n") || value.contains("\\\r")) => {
                Err("SQL Server would drop the backslash and the line break in its value")
            }
            _ => Ok(doubled(value)),
        }
    }
}

/// The strings, quoted names and comments of `sql`, in order of their starts.
fn enclosures(sql: &str, flavor: Flavor, in_body: bool) -> Result<Vec<Enclosure>, String> {
    let tokens = lex(sql, flavor)?;
    let is_dynamic = runs_strings(&tokens, flavor);
    let routines = if flavor == Flavor::Postgres { statements(sql, flavor)? } else { Vec::new() };
    let mut bodies = routines.iter().filter_map(body).peekable();
    let mut found = Vec::new();
    for token in
        tokens.iter().filter(|it| it.is_text() || matches!(it.kind, Kind::Name | Kind::Comment))
    {
        let (range, body) = (token.inside(), bodies.next_if(|(at, _)| *at == token.at));
        let is_read = body.is_some_and(|(_, is_sql)| is_sql) && token.kind == Kind::DollarText;
        let inner = (is_read && !in_body).then(|| enclosures(&sql[range.clone()], flavor, true));
        // Such a string has escapes with a character of the job's choosing.
        let is_unicode = flavor == Flavor::Postgres
            && ["U&", "u&"].iter().any(|prefix| sql[..token.at].ends_with(prefix));
        let role = match inner {
            Some(Ok(_)) => Role::Body,
            _ if body.is_some() || is_unicode || (is_dynamic && token.is_text()) => Role::Code,
            _ => Role::Data,
        };
        let close = token.text.chars().next_back().unwrap_or_default();
        let shifted = |it: Enclosure| Enclosure {
            range: range.start + it.range.start..range.start + it.range.end,
            ..it
        };
        found.push(Enclosure { range: range.clone(), kind: token.kind, close, role });
        found.extend(inner.and_then(Result::ok).into_iter().flatten().map(shifted));
    }
    Ok(found)
}

/// The offset of the string that is the body of a PostgreSQL routine or DO, and whether it is SQL.
fn body(statement: &Statement) -> Option<(usize, bool)> {
    let (is_block, pairs) = (statement.after("do").is_some(), statement.tokens.windows(2));
    let opens = |it: &Token| if is_block { !it.is("language") } else { it.is("as") };
    let body = pairs.clone().find(|pair| opens(&pair[0]) && pair[1].is_text())?;
    let mut languages = pairs.filter(|pair| pair[0].is("language")).map(|pair| pair[1].content());
    let is_sql = languages.all(|it| ["sql", "plpgsql"].contains(&&*it.to_lowercase()));
    (is_block || statement.defines_routine()).then_some((body[1].at, is_sql))
}
