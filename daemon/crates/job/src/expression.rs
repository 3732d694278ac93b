//! SQL expressions with `:field` references.
//!
//! The SQL belongs to the target database and is not parsed. It is only cut into tokens, far
//! enough to find the fields and to be sure that it stays one expression inside a statement.

use crate::sql::{Flavor, Kind, Token, lex};
use serde::Serialize;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Expression {
    pub pieces: Vec<Piece<String>>,
    /// It holds a query, so its value may depend on the records applied before.
    #[serde(skip)]
    pub reads_tables: bool,
}

/// A run of SQL text, a field named by `F`, or something that Longshore knows of the record.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub enum Piece<F> {
    Sql(String),
    Field(F),
    Origin(Origin),
}

/// Where a record came from: `:@file` and the like.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Origin {
    File,
    Line,
    Run,
    /// When the run began.
    Start,
}

/// What a `::` after a field asks for.
pub enum Cast {
    To(longshore_format::Kind),
    /// The type of the column that the expression fills.
    Column,
}

impl Expression {
    /// Stored digests are made of the pieces, so the same SQL has to give the same ones in every release.
    pub fn parse(sql: &str, flavor: Flavor) -> Result<Self, String> {
        let (sql, mut depth) = (sql.trim(), 0_usize);
        let tokens = lex(sql, flavor)?;
        if !tokens.iter().any(Token::is_code) {
            return Err("the expression is empty".into());
        }
        let mut expression = Self { pieces: Vec::new(), reads_tables: false };
        let mut done = 0;
        for (place, token) in tokens.iter().enumerate().filter(|(_, it)| it.kind != Kind::Space) {
            if token.at < done {
                continue;
            }
            expression.push_sql(&sql[done..token.at]);
            done = token.range().end;
            if let Some((name, end)) = field(&tokens[place..]) {
                expression.pieces.push(Piece::Field(name));
                done = end;
            } else if let Some(rest) = sql[done..].strip_prefix('@').filter(|_| token.is(":")) {
                let name = split_word(rest).0;
                expression.pieces.push(Piece::Origin(Origin::named(name)?));
                done += 1 + name.len();
            } else if token.kind == Kind::Comment {
                expression.push_sql(" ");
                // The end of its line is part of a `--` comment.
                let end = ["\n", "\r\n"].into_iter().find(|end| sql[done..].starts_with(end));
                done += end.filter(|_| token.text.starts_with("--")).map_or(0, str::len);
            } else if token.is_parameter(flavor) {
                return Err("write a field as :name".into());
            } else if token.is(";") {
                return Err("only one expression can stand here, with no ;".into());
            } else {
                depth += usize::from(token.is("("));
                depth = depth.checked_sub(token.is(")").into()).ok_or("a ) closes nothing")?;
                // SQLite lets a table's name follow IN.
                let next = || tokens[place + 1..].iter().find(|it| it.is_code());
                expression.reads_tables |= token.is_any(&["select", "table"])
                    || (token.is("in") && !next().is_some_and(|it| it.is("(")));
                expression.push_sql(token.text);
            }
        }
        expression.push_sql(&sql[done..]);
        if depth == 0 { Ok(expression) } else { Err("a ( is never closed".into()) }
    }

    fn push_sql(&mut self, sql: &str) {
        match self.pieces.last_mut() {
            _ if sql.is_empty() => {}
            Some(Piece::Sql(last)) => last.push_str(sql),
            _ => self.pieces.push(Piece::Sql(sql.to_owned())),
        }
    }

    pub fn fields(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Field(name) => Some(name.as_str()),
            Piece::Sql(_) | Piece::Origin(_) => None,
        })
    }

    /// Its text, if it takes nothing from a record.
    pub fn plain_sql(&self) -> Option<&str> {
        if let [Piece::Sql(sql)] = &self.pieces[..] { Some(sql) } else { None }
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

impl Origin {
    fn named(name: &str) -> Result<Self, String> {
        let all = [
            ("file", Self::File),
            ("line", Self::Line),
            ("run", Self::Run),
            ("start", Self::Start),
        ];
        let found = all.into_iter().find(|(word, _)| word.eq_ignore_ascii_case(name));
        let unknown = || format!("there is no :@{name}; write :@file, :@line, :@run or :@start");
        found.map(|(_, origin)| origin).ok_or_else(unknown)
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
    let cast = if name == "column" {
        Cast::Column
    } else {
        Cast::To(longshore_format::Kind::declared(name)?)
    };
    Some((cast, rest)).filter(|_| !rest.starts_with('['))
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn split_word(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c| !is_word(c) && c != '$').unwrap_or(text.len()))
}

/// The name of the field that `tokens` start with, if they do, and the offset of its end.
fn field(tokens: &[Token]) -> Option<(String, usize)> {
    match tokens {
        [colon, name, ..] if colon.is(":") && name.text.starts_with('"') => {
            Some((name.content(), name.range().end))
        }
        [colon, word, ..] if colon.is(":") && word.kind == Kind::Word => {
            let name = split_word(word.text).0;
            let is_named = name.starts_with(|c: char| c.is_alphabetic() || c == '_');
            is_named.then(|| (name.to_owned(), word.at + name.len()))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fields(sql: &str) -> Vec<String> {
        Expression::parse(sql, Flavor::Postgres).unwrap().fields().map(str::to_owned).collect()
    }

    #[test]
    fn a_colon_is_no_field_in_a_string_a_comment_or_a_cast() {
        assert_eq!(fields(":a::int + ':b''s' /* :c */ + :\"d \"\"e\" -- :f"), ["a", "d \"e"]);
        assert_eq!(fields(r#"E'\':a' || $t$ :b $t$ || ":c" || x[1:2] || :größe"#), ["größe"]);
    }

    #[test]
    fn an_expression_cannot_break_out_of_its_statement() {
        for bad in ["1; DROP TABLE t", "1) OR (1", "(1", "'open", "1 /* open", "$1", " "] {
            assert!(Expression::parse(bad, Flavor::Postgres).is_err(), "{bad}");
        }
    }

    #[test]
    fn comments_nest_where_the_database_lets_them() {
        assert_eq!(fields(":a /* /* */ :b */ ||-- :c '\n :d"), ["a", "d"]);
        let sqlite = Expression::parse(":a /* /* */ || :b", Flavor::Sqlite).unwrap();
        assert_eq!(sqlite.fields().count(), 2);
    }

    #[test]
    fn the_pieces_are_those_that_stored_digests_were_made_of() {
        let sql = " f(:a,:\"b\") -- c\r\n\t/* d */|| :e€ -- f\n\n::text\r\n";
        let stored = serde_json::to_string(&Expression::parse(sql, Flavor::Postgres).unwrap());
        let expected = r#"{"pieces":[{"Sql":"f("},{"Field":"a"},{"Sql":","},{"Field":"b"},{"Sql":")  \t || "},{"Field":"e"},{"Sql":"€  \n::text"}]}"#;
        assert_eq!(stored.unwrap(), expected);
    }

    #[test]
    fn queries_are_noticed() {
        let reads = |sql| Expression::parse(sql, Flavor::Sqlite).unwrap().reads_tables;
        assert!(reads("(SeLeCt max(id) FROM t)") && reads(":id IN t"));
        assert!(!reads(":op IN ('select', [select])"));
    }
}
