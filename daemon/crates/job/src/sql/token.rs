//! Tokens, by `sqlparser`'s tokenizer.
//!
//! Its own dialects serve its parser, and put the start of some strings and comments elsewhere than
//! the databases do. So it gets a dialect with their lexical rules and no more, and a copy of the
//! text without the characters that would mislead it. A token's text is taken from the original.

use super::{Flavor, Kind, mysql_lexer};
use sqlparser::dialect::Dialect;
use sqlparser::tokenizer::{Location, Token as Raw, Tokenizer, Whitespace};
use std::ops::Range;

const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    /// The offset of its first byte.
    pub at: usize,
    pub text: &'a str,
}

impl Token<'_> {
    pub fn range(&self) -> Range<usize> {
        self.at..self.at + self.text.len()
    }

    pub fn is_code(&self) -> bool {
        !matches!(self.kind, Kind::Comment | Kind::Space)
    }

    pub fn is_text(&self) -> bool {
        matches!(self.kind, Kind::Text | Kind::EscapedText | Kind::DollarText)
    }

    /// Whether it is this keyword, in any letter case, or this sign.
    pub fn is(&self, wanted: &str) -> bool {
        matches!(self.kind, Kind::Word | Kind::Sign) && self.text.eq_ignore_ascii_case(wanted)
    }

    pub fn is_any(&self, wanted: &[&str]) -> bool {
        wanted.iter().any(|it| self.is(it))
    }

    /// Whether it is, or starts, something that takes its value from outside the SQL.
    pub fn is_parameter(&self, flavor: Flavor) -> bool {
        let is_variable = self.text.starts_with('@') && !self.text.starts_with("@@");
        self.kind == Kind::Parameter
            || match flavor {
                Flavor::Sqlite => self.is_any(&["?", ":", "@", "#"]),
                Flavor::Postgres => false,
                Flavor::Mysql => self.is("?"),
                Flavor::Mssql => self.is("?") || is_variable,
            }
    }

    /// A word, name or number, unquoted and in lower case.
    pub fn word(&self) -> Option<String> {
        matches!(self.kind, Kind::Word | Kind::Name | Kind::Number)
            .then(|| self.content().to_lowercase())
    }

    /// Where its text lies without the quotes.
    pub fn inside(&self) -> Range<usize> {
        let (open, close) = match self.kind {
            Kind::Name => (1, 1),
            Kind::Text | Kind::EscapedText => (self.text.find('\'').unwrap_or_default() + 1, 1),
            Kind::DollarText => {
                let tag = self.text[1..].find('$').unwrap_or_default() + 2;
                (tag, tag)
            }
            _ => (0, 0),
        };
        self.at + open..self.range().end - close
    }

    /// Its text without the quotes, and with one for each that is doubled. Backslashes stay.
    pub fn content(&self) -> String {
        let Range { start, end } = self.inside();
        let (inside, close) = self.text[start - self.at..].split_at(end - start);
        match self.kind {
            Kind::Name | Kind::Text | Kind::EscapedText => inside.replace(&close.repeat(2), close),
            _ => inside.to_owned(),
        }
    }
}

/// The tokens that make up all of `sql`.
pub fn lex(sql: &str, flavor: Flavor) -> Result<Vec<Token<'_>>, String> {
    if sql.contains('\0') {
        return Err("SQL cannot hold a NUL character".into());
    }
    if flavor == Flavor::Mysql {
        return lex_mysql(sql);
    }
    let (seen, mut raw) = (disguised(sql, flavor), Vec::new());
    let ended = Tokenizer::new(&flavor, &seen).tokenize_with_location_into_buf(&mut raw);
    let (mut bytes, mut place) = (seen.char_indices(), Location::new(1, 1));
    let (mut tokens, mut at) = (Vec::with_capacity(raw.len()), 0);
    for raw in raw {
        while place < raw.span.end {
            place = match bytes.next() {
                Some((_, '\n')) => Location::new(place.line + 1, 1),
                Some(_) => Location::new(place.line, place.column + 1),
                None => break,
            };
        }
        let text = &sql[at..bytes.offset()];
        tokens.push(Token { kind: kind(&raw.token, text), at, text });
        at = bytes.offset();
    }
    if ended.is_err() {
        let rest = sql[at..].trim_start_matches(char::is_alphabetic);
        return Err(format!("a {} is never closed", opening(rest)));
    }
    if flavor == Flavor::Postgres {
        follow_postgres(&mut tokens)?;
    }
    Ok(tokens)
}

fn lex_mysql(sql: &str) -> Result<Vec<Token<'_>>, String> {
    let (mut tokens, mut at) = (Vec::new(), 0);
    while at < sql.len() {
        let (kind, length) = mysql_lexer::first_of(&sql[at..])?;
        tokens.push(Token { kind, at, text: &sql[at..at + length] });
        at += length;
    }
    Ok(tokens)
}

fn opening(text: &str) -> &str {
    match text.chars().next() {
        Some('/') => "/*",
        Some('$') => "dollar-quoted string",
        first => &text[..first.map_or(0, char::len_utf8)],
    }
}

fn kind(raw: &Raw, text: &str) -> Kind {
    match raw {
        Raw::Word(word) if word.quote_style.is_some() => Kind::Name,
        Raw::Word(_) => Kind::Word,
        Raw::Number(..) => Kind::Number,
        Raw::HexStringLiteral(_) if text.starts_with('0') => Kind::Number,
        Raw::SingleQuotedString(_) | Raw::NationalStringLiteral(_) | Raw::HexStringLiteral(_) => {
            Kind::Text
        }
        Raw::EscapedStringLiteral(_) => Kind::EscapedText,
        Raw::DollarQuotedString(_) => Kind::DollarText,
        Raw::Placeholder(_) => Kind::Parameter,
        Raw::Whitespace(Whitespace::SingleLineComment { .. } | Whitespace::MultiLineComment(_)) => {
            Kind::Comment
        }
        Raw::Whitespace(_) | Raw::Char(BYTE_ORDER_MARK) => Kind::Space,
        _ => Kind::Sign,
    }
}

/// `sql` with a harmless character in place of each misleading one, and so of the same length.
fn disguised(sql: &str, flavor: Flavor) -> String {
    let (mut chars, mut last) = (sql.chars().peekable(), ' ');
    let disguise = || {
        let (c, next) = (chars.next()?, chars.peek().copied());
        let follows_backslash = std::mem::replace(&mut last, c) == '\\';
        Some(match (c, flavor) {
            ('@' | '#', Flavor::Mssql) => '_',
            // An operator of several characters would take in the start of `--` or `/*`.
            ('|' | '&' | '%' | '^' | '~' | '!' | '?' | '<' | '>' | '=' | '@' | '#', _) => '+',
            // The tokenizer refuses `._` after anything but a word.
            ('.', _) if next == Some('_') => '+',
            // It refuses an escape that is no whole character, such as `\xC3`.
            ('0'..='7' | 'x' | 'u' | 'U', Flavor::Postgres) if follows_backslash => '_',
            // It lets a backslash escape in `X'…'`.
            ('\\', Flavor::Sqlite | Flavor::Mssql) => '+',
            // On a server, a carriage return ends a `--` comment too.
            ('\r', Flavor::Postgres | Flavor::Mssql) => '\n',
            _ => c,
        })
    };
    std::iter::from_fn(disguise).collect()
}

/// Two rules of PostgreSQL's that the tokenizer lacks: a string that goes on after a line break keeps
/// its escapes, and a dollar quote's tag may hold any character outside ASCII.
fn follow_postgres(tokens: &mut [Token]) -> Result<(), String> {
    let mut last = Kind::Space;
    for token in tokens.iter_mut().filter(|token| token.is_code()) {
        if (last, token.kind) == (Kind::EscapedText, Kind::Text) {
            if token.text.replace(r"\\", "").contains(r"\'") {
                return Err(r"where an E'…' string goes on in another, write '' for \'".into());
            }
            token.kind = Kind::EscapedText;
        }
        if token.kind == Kind::Parameter && token.text[1..].parse::<u32>().is_err() {
            return Err("a $ starts neither a parameter nor a tag of letters and digits".into());
        }
        last = token.kind;
    }
    Ok(())
}

impl Dialect for Flavor {
    fn is_identifier_start(&self, c: char) -> bool {
        c.is_alphabetic()
            || c == '_'
            || match self {
                Self::Postgres => !c.is_ascii(),
                Self::Sqlite => !c.is_ascii() && c != BYTE_ORDER_MARK,
                Self::Mssql | Self::Mysql => false,
            }
    }

    fn is_identifier_part(&self, c: char) -> bool {
        c.is_alphanumeric() || c == '_' || c == '$' || (!c.is_ascii() && *self != Self::Mssql)
    }

    fn is_delimited_identifier_start(&self, c: char) -> bool {
        matches!((c, self), ('"', _) | ('[', Self::Sqlite | Self::Mssql) | ('`', Self::Sqlite))
    }

    fn supports_nested_comments(&self) -> bool {
        *self != Self::Sqlite
    }

    fn supports_national_string_literal(&self) -> bool {
        *self != Self::Sqlite
    }

    fn supports_string_escape_constant(&self) -> bool {
        *self == Self::Postgres
    }

    /// Where this holds there are no dollar quotes.
    fn supports_dollar_placeholder(&self) -> bool {
        *self != Self::Postgres
    }
}
