//! SQL expressions with `:field` references.
//!
//! The SQL belongs to the target database and is not parsed. It is only cut into tokens, far
//! enough to find the fields and to be sure that it stays one expression inside a statement.

use crate::format::Kind;
use serde::Serialize;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Expression {
    pub pieces: Vec<Piece<String>>,
    /// It holds a query, so its value may depend on the records applied before.
    #[serde(skip)]
    pub reads_tables: bool,
}

/// A run of SQL text, or a field named by `F`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub enum Piece<F> {
    Sql(String),
    Field(F),
}

/// What a `::` after a field asks for.
pub enum Cast {
    To(Kind),
    /// The type of the column that the expression fills.
    Column,
}

impl Expression {
    /// With `bracket_names`, `[…]` quotes a name, as in SQLite and SQL Server; otherwise it is a subscript.
    pub fn parse(sql: &str, bracket_names: bool) -> Result<Self, String> {
        let mut expression = Self { pieces: Vec::new(), reads_tables: false };
        let mut depth = 0usize;
        let mut rest = sql.trim();
        while let Some(first) = rest.chars().next() {
            let after = &rest[first.len_utf8()..];
            if let Some(after) = after_comment(rest)? {
                expression.push_sql(" ");
                rest = after;
                continue;
            }
            if let Some((name, after)) = field(rest)? {
                expression.pieces.push(Piece::Field(name));
                rest = after;
                continue;
            }
            let after = match first {
                '\'' | '"' | '`' => after_quoted(after, first, false)?,
                'e' | 'E' if after.starts_with('\'') => after_quoted(&after[1..], '\'', true)?,
                '[' if bracket_names => after.split_once(']').ok_or("a [ is never closed")?.1,
                '$' => after_dollar_quoted(rest)?,
                ':' => after.strip_prefix(':').unwrap_or(after),
                '@' if bracket_names && after.starts_with('@') => &after[1..],
                '?' | '@' if bracket_names => return Err("write a field as :name".into()),
                ';' | '\0' => return Err("only one expression can stand here, with no ;".into()),
                '(' => {
                    depth += 1;
                    after
                }
                ')' => {
                    depth = depth.checked_sub(1).ok_or("a ) closes nothing")?;
                    after
                }
                _ if is_word(first) => {
                    let (word, after) = split_word(rest);
                    let is = |keyword: &str| word.eq_ignore_ascii_case(keyword);
                    // SQLite lets a table's name follow IN.
                    let in_table = is("in") && !after.trim_start().starts_with('(');
                    expression.reads_tables |= is("select") || is("table") || in_table;
                    after
                }
                _ => after,
            };
            expression.push_sql(&rest[..rest.len() - after.len()]);
            rest = after;
        }
        match depth {
            _ if expression.pieces.is_empty() => Err("the expression is empty".into()),
            0 => Ok(expression),
            _ => Err("a ( is never closed".into()),
        }
    }

    fn push_sql(&mut self, sql: &str) {
        match self.pieces.last_mut() {
            Some(Piece::Sql(last)) => last.push_str(sql),
            _ => self.pieces.push(Piece::Sql(sql.to_owned())),
        }
    }

    pub fn fields(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Field(name) => Some(name.as_str()),
            Piece::Sql(_) => None,
        })
    }

    /// The pieces, each field with the type that a `::` after it names. That cast is left out.
    pub fn typed_pieces(&self) -> Vec<(Piece<String>, Option<Cast>)> {
        let mut pieces: Vec<(_, Option<Cast>)> = Vec::new();
        for piece in &self.pieces {
            match (pieces.last_mut(), piece) {
                (Some((Piece::Field(_), ty)), Piece::Sql(sql)) if cast(sql).is_some() => {
                    let (kind, rest) = cast(sql).expect("seen above");
                    *ty = Some(kind);
                    pieces.extend((!rest.is_empty()).then(|| (Piece::Sql(rest.to_owned()), None)));
                }
                _ => pieces.push((piece.clone(), None)),
            }
        }
        pieces
    }

    /// The field's name, if the expression is `trim(:field)`.
    pub fn trimmed_field(&self) -> Option<&str> {
        match &self.pieces[..] {
            [Piece::Sql(open), Piece::Field(name), Piece::Sql(close)]
                if open.eq_ignore_ascii_case("trim(") && close == ")" =>
            {
                Some(name)
            }
            _ => None,
        }
    }

    /// The field's name, if the expression is that field and nothing more.
    pub fn bare_field(&self) -> Option<&str> {
        self.fields().next().filter(|_| self.pieces.len() == 1)
    }
}

/// The type in a leading `::type` or `::type(…)`, if Longshore converts to it, and what follows.
fn cast(sql: &str) -> Option<(Cast, &str)> {
    let ty = sql.strip_prefix("::")?;
    let mut rest = split_word(ty).1;
    if rest.starts_with('(') {
        rest = rest.split_once(')')?.1;
    }
    let name = &ty[..ty.len() - rest.len()];
    let cast = if name == "column" { Cast::Column } else { Cast::To(Kind::declared(name)?) };
    Some((cast, rest)).filter(|_| !rest.starts_with('['))
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn split_word(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c| !is_word(c) && c != '$').unwrap_or(text.len()))
}

/// The field reference that `text` starts with, if any, and what follows it.
fn field(text: &str) -> Result<Option<(String, &str)>, String> {
    let Some(text) = text.strip_prefix(':') else { return Ok(None) };
    if let Some(inner) = text.strip_prefix('"') {
        let after = after_quoted(inner, '"', false)?;
        let name = inner[..inner.len() - after.len() - 1].replace("\"\"", "\"");
        return Ok(Some((name, after)));
    }
    let (name, after) = split_word(text);
    let named = name.starts_with(|c: char| c.is_alphabetic() || c == '_');
    Ok(named.then(|| (name.to_owned(), after)))
}

fn after_comment(text: &str) -> Result<Option<&str>, String> {
    if text.starts_with("--") {
        return Ok(Some(text.split_once('\n').map_or("", |(_, after)| after)));
    }
    match text.strip_prefix("/*") {
        Some(inner) => Ok(Some(inner.split_once("*/").ok_or("a /* is never closed")?.1)),
        None => Ok(None),
    }
}

/// What follows the closing `quote`; `text` starts just after the opening one.
fn after_quoted(text: &str, quote: char, backslashes: bool) -> Result<&str, String> {
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        if (c == quote && chars.as_str().starts_with(quote)) || (backslashes && c == '\\') {
            chars.next();
        } else if c == quote {
            return Ok(chars.as_str());
        }
    }
    Err(format!("a {quote} is never closed"))
}

fn after_dollar_quoted(text: &str) -> Result<&str, String> {
    let tag_end = text[1..].find(|c| !is_word(c)).map(|at| at + 1);
    let tag_end = tag_end.filter(|at| text[*at..].starts_with('$'));
    let (tag, inner) = text.split_at(tag_end.ok_or("write a field as :name")? + 1);
    Ok(inner.split_once(tag).ok_or_else(|| format!("a {tag} is never closed"))?.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fields(sql: &str) -> Vec<String> {
        Expression::parse(sql, false).unwrap().fields().map(str::to_owned).collect()
    }

    #[test]
    fn a_colon_is_no_field_in_a_string_a_comment_or_a_cast() {
        assert_eq!(fields(":a::int + ':b''s' /* :c */ + :\"d \"\"e\" -- :f"), ["a", "d \"e"]);
        assert_eq!(fields(r#"E'\':a' || $t$ :b $t$ || ":c" || x[1:2] || :größe"#), ["größe"]);
    }

    #[test]
    fn an_expression_cannot_break_out_of_its_statement() {
        for bad in ["1; DROP TABLE t", "1) OR (1", "(1", "'open", "1 /* open", "$1", " "] {
            assert!(Expression::parse(bad, false).is_err(), "{bad}");
        }
    }

    #[test]
    fn queries_are_noticed() {
        let reads = |sql| Expression::parse(sql, true).unwrap().reads_tables;
        assert!(reads("(SeLeCt max(id) FROM t)") && reads(":id IN t"));
        assert!(!reads(":op IN ('select', [select])"));
    }
}
