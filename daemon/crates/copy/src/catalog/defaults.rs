//! Telling a plain default from an expression.

use crate::schema::Preset;
use longshore_job::Flavor;

#[derive(Debug, PartialEq)]
pub enum Parsed {
    Null,
    Plain(Preset),
    Expression,
}

/// These are compared with no spaces, and no brackets at their end.
const NOW: [&str; 14] = [
    "now",
    "current_timestamp",
    "current_date",
    "current_time",
    "localtimestamp",
    "curdate",
    "utc_timestamp",
    "getdate",
    "getutcdate",
    "sysdatetime",
    "sysutcdatetime",
    "sysdatetimeoffset",
    "datetime('now')",
    "date('now')",
];
const NEW_UUID: [&str; 4] = ["gen_random_uuid", "public.uuid_generate_v4", "uuid", "newid"];

pub fn parse(sql: &str, flavor: Option<Flavor>) -> Parsed {
    let mut sql = sql.trim();
    while let Some(inner) = sql.strip_prefix('(').and_then(|it| it.strip_suffix(')')) {
        sql = inner.trim();
    }
    let quoted = sql.strip_prefix(['N', 'b']).unwrap_or(sql);
    if let Some((text, rest)) = string(quoted, flavor == Some(Flavor::Mysql)) {
        let value = match sql.starts_with('b') {
            true => u64::from_str_radix(&text, 2).ok().map(|bits| bits.to_string()),
            false => Some(text),
        };
        let plain = value.filter(|_| is_cast(rest)).map(Preset::Value);
        return plain.map_or(Parsed::Expression, Parsed::Plain);
    }
    let word = sql.to_ascii_lowercase();
    let (word, cast) = word.split_at(word.find("::").unwrap_or(word.len()));
    let call = word
        .split_once('(')
        .filter(|(_, rest)| matches!(rest.as_bytes(), [b')'] | [b'0'..=b'9', b')']));
    let name = call.map_or(word, |(name, _)| name).replace(' ', "");
    let is_number = word.parse::<f64>().is_ok() && !word.contains(['i', 'n']);
    match &*name {
        _ if !is_cast(cast) => Parsed::Expression,
        "null" | "" => Parsed::Null,
        "true" | "false" => Parsed::Plain(Preset::Value(name)),
        _ if is_number => Parsed::Plain(Preset::Value(name)),
        name if NOW.contains(&name) => Parsed::Plain(Preset::Now),
        name if NEW_UUID.contains(&name) => Parsed::Plain(Preset::NewUuid),
        _ => Parsed::Expression,
    }
}

/// Whether `rest` is nothing, or only names a type.
fn is_cast(rest: &str) -> bool {
    let is_of_name = |c: char| c.is_alphanumeric() || " _.,\"()[]".contains(c);
    rest.is_empty() || rest.strip_prefix("::").is_some_and(|name| name.chars().all(is_of_name))
}

/// The string that `sql` starts with, and what follows it.
pub fn string(sql: &str, has_escapes: bool) -> Option<(String, &str)> {
    let (mut text, mut rest) = (String::new(), sql.strip_prefix('\'')?.chars());
    loop {
        text.push(match rest.next()? {
            '\'' if !rest.as_str().starts_with('\'') => return Some((text, rest.as_str())),
            '\'' => rest.next()?,
            '\\' if has_escapes => match rest.next()? {
                '0' => '\0',
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                other => other,
            },
            other => other,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_lone_value_or_the_time_is_plain() {
        let value = |text: &str| Parsed::Plain(Preset::Value(text.into()));
        let cases = [
            ("'it''s'::character varying", value("it's")),
            ("'{}'::text[]", value("{}")),
            ("((-1.5))", value("-1.5")),
            ("(N'é')", value("é")),
            ("b'101'", value("5")),
            ("TRUE", value("true")),
            ("NULL::text", Parsed::Null),
            ("current_timestamp(6)", Parsed::Plain(Preset::Now)),
            ("(datetime('now'))", Parsed::Plain(Preset::Now)),
            ("('a'::text || 'b'::text)", Parsed::Expression),
            ("(1) + (2)", Parsed::Expression),
            ("(now() + '1 day'::interval)", Parsed::Expression),
            ("datetime('now', 'localtime')", Parsed::Expression),
            ("nan", Parsed::Expression),
        ];
        for (sql, expected) in cases {
            assert_eq!(parse(sql, None), expected, "{sql}");
        }
    }
}
