//! Tokens, for scripts and for the SQL in their strings alike.

use crate::mistake::{Mistake, Parsed, Place};
use longshore_job::{Filled, Flavor, Fragment, fill_sql, is_plain_in_sql};

/// How deep brackets may nest.
const DEEPEST: usize = 50;
const SIGNS: [&str; 7] = ["||", "<>", "<=", ">=", "^=", "!=", "**"];

#[derive(Debug, Clone)]
pub struct Token {
    pub kind: Kind,
    pub at: Place,
}

#[derive(Debug, Clone)]
pub enum Kind {
    Word(String),
    /// In double quotes.
    Name(String),
    Text(Text),
    Number(String),
    /// `@name` or `@sql:name`
    Variable(String),
    /// `$name`, in upper case.
    Template(String),
    /// `:name`
    Field(String),
    Sign(String),
    /// In round brackets.
    Group(Vec<Token>),
    /// In square brackets.
    List(Vec<Token>),
}

/// A string, which may have been joined from several.
#[derive(Debug, Clone)]
pub struct Text {
    pub value: String,
    /// Each piece's offset in `value`, and where its content was written. Never empty.
    pieces: Vec<(usize, Place)>,
}

impl Text {
    pub fn new(value: impl Into<String>, at: Place) -> Self {
        Self { value: value.into(), pieces: vec![(0, at)] }
    }

    pub fn append(&mut self, other: &Self) {
        self.pieces
            .extend(other.pieces.iter().map(|(offset, at)| (offset + self.value.len(), *at)));
        self.value += &other.value;
    }

    pub fn at(&self) -> Place {
        self.pieces[0].1
    }

    /// The string, with each value from outside the script escaped by `fill`. If there is nothing
    /// but such values, they are the statement that the script means to run, and stay as they are.
    pub fn filled(&self, fill: impl FnOnce(&[Fragment]) -> Filled) -> Parsed<Self> {
        let ends = self.pieces.iter().skip(1).map(|(end, _)| *end).chain([self.value.len()]);
        let part = |((start, at), end): (&(usize, Place), usize)| Fragment {
            text: &self.value[*start..end],
            is_value: at.is_value,
        };
        let parts: Vec<_> = self.pieces.iter().zip(ends).map(part).collect();
        if parts.iter().all(|it| it.is_value || matches!(it.text.trim(), "" | ";")) {
            return Ok(self.clone());
        }
        let texts = fill(&parts).map_err(|(index, why)| {
            let why =
                format!("this variable cannot go here: {why}; if it holds code, write @sql:Name");
            Mistake::new(self.pieces[index].1, why)
        })?;
        let mut filled = Self { value: String::new(), pieces: Vec::new() };
        for (text, (_, at)) in texts.into_iter().zip(&self.pieces) {
            filled.append(&Self::new(text, *at));
        }
        Ok(filled)
    }

    /// The string as SQL, with its values escaped. Outside quotes, a value may also be a name with
    /// its database, or a literal in its own quotes.
    pub fn as_sql(&self, flavor: Flavor) -> Parsed<Self> {
        let stands_alone = |value: &str| {
            let literal = value.strip_prefix('\'').and_then(|rest| quoted(rest, '\''));
            value.split('.').all(is_plain_in_sql)
                || literal.is_some_and(|(_, rest)| rest.is_empty())
        };
        self.filled(|parts| fill_sql(parts, flavor, stands_alone))
    }

    /// The string as Teradata's SQL, whose quotes and comments are like SQLite's.
    pub fn statements(&self) -> Parsed<Vec<Token>> {
        self.as_sql(Flavor::Sqlite)?.tokens()
    }

    /// The string as a name, or as SQL that has no values left to escape.
    pub fn tokens(&self) -> Parsed<Vec<Token>> {
        // This maps an offset in the value back to the script. Offsets come in order, and each
        // quote in the value was written as two.
        let (mut piece, mut counted, mut quotes) = (0, 0, 0);
        nest(lex(&self.value, |offset| {
            while self.pieces.get(piece + 1).is_some_and(|next| next.0 <= offset) {
                piece += 1;
                (counted, quotes) = (self.pieces[piece].0, 0);
            }
            quotes += self.value[counted..offset].matches('\'').count();
            counted = offset;
            self.pieces[piece].1.after(offset - self.pieces[piece].0 + quotes)
        })?)
    }
}

impl Token {
    /// Whether it is this word, in any letter case, or this sign.
    pub fn is(&self, wanted: &str) -> bool {
        matches!(&self.kind, Kind::Word(it) | Kind::Sign(it) if it.eq_ignore_ascii_case(wanted))
    }

    pub fn is_any(&self, wanted: &[&str]) -> bool {
        wanted.iter().any(|it| self.is(it))
    }

    /// For messages. A string's content is left out, since it may be a password.
    pub fn shown(&self) -> String {
        match &self.kind {
            Kind::Word(it) | Kind::Name(it) | Kind::Number(it) | Kind::Sign(it) => {
                longshore_model::text::abridged(it, 60)
            }
            Kind::Variable(it) => format!("@{it}"),
            Kind::Template(it) => format!("${it}"),
            Kind::Field(it) => format!(":{it}"),
            Kind::Text(_) => "a string".into(),
            Kind::Group(_) => "(".into(),
            Kind::List(_) => "[".into(),
        }
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || "_$#".contains(c)
}

/// `place` says where the byte at an offset was written. Brackets come out as signs.
pub fn lex(source: &str, mut place: impl FnMut(usize) -> Place) -> Parsed<Vec<Token>> {
    let (mut tokens, mut rest) = (Vec::new(), source.trim_start());
    while let Some(first) = rest.chars().next() {
        let (at, after) = (place(source.len() - rest.len()), &rest[first.len_utf8()..]);
        let unclosed = |what: &str| Mistake::new(at, format!("this {what} is never closed"));
        let word = |text| split_at_first(text, |c| !is_word(c));
        let (kind, after) = match first {
            '-' if after.starts_with('-') => (None, after.split_once('\n').unwrap_or_default().1),
            '/' if after.starts_with('*') => {
                (None, after[1..].split_once("*/").ok_or_else(|| unclosed("comment"))?.1)
            }
            '\'' => {
                let (value, after) = quoted(after, '\'').ok_or_else(|| unclosed("string"))?;
                (Some(Kind::Text(Text::new(value, at.after(1)))), after)
            }
            '"' | ':' if first == '"' || after.starts_with('"') => {
                let (name, after) = quoted(&after[usize::from(first == ':')..], '"')
                    .ok_or_else(|| unclosed("name"))?;
                (Some(if first == ':' { Kind::Field(name) } else { Kind::Name(name) }), after)
            }
            '@' | '$' | ':' if after.starts_with(is_word) => {
                let mark = if rest.starts_with("@sql:") { "sql:".len() } else { 0 };
                let (name, after) = after.split_at(mark + word(&after[mark..]).0.len());
                let kind = match first {
                    '@' => Kind::Variable(name.into()),
                    '$' => Kind::Template(name.to_uppercase()),
                    _ => Kind::Field(name.into()),
                };
                (Some(kind), after)
            }
            _ if first.is_ascii_digit()
                || (first == '.' && after.starts_with(|c: char| c.is_ascii_digit())) =>
            {
                let (number, after) = split_at_first(rest, |c| !is_word(c) && c != '.');
                (Some(Kind::Number(number.into())), after)
            }
            _ if is_word(first) => (Some(Kind::Word(word(rest).0.into())), word(rest).1),
            _ => {
                let sign = SIGNS
                    .into_iter()
                    .find(|sign| rest.starts_with(sign))
                    .unwrap_or(&rest[..first.len_utf8()]);
                (Some(Kind::Sign(sign.into())), &rest[sign.len()..])
            }
        };
        tokens.extend(kind.map(|kind| Token { kind, at }));
        rest = after.trim_start();
    }
    Ok(tokens)
}

fn split_at_first(text: &str, ends: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(ends).unwrap_or(text.len()))
}

/// The content up to the closing `quote`, in which two stand for one, and what follows it.
fn quoted(mut text: &str, quote: char) -> Option<(String, &str)> {
    let mut content = String::new();
    loop {
        let (piece, after) = text.split_once(quote)?;
        content += piece;
        let Some(more) = after.strip_prefix(quote) else { return Some((content, after)) };
        content.push(quote);
        text = more;
    }
}

/// Gathers what stands in brackets into groups and lists.
pub fn nest(flat: Vec<Token>) -> Parsed<Vec<Token>> {
    let (mut outer, mut tokens) = (Vec::<(Token, Vec<Token>)>::new(), Vec::new());
    for token in flat {
        if token.is_any(&["(", "["]) {
            if outer.len() == DEEPEST {
                return Err(Mistake::new(
                    token.at,
                    format!("brackets are nested more than {DEEPEST} deep"),
                ));
            }
            outer.push((token, std::mem::take(&mut tokens)));
        } else if token.is_any(&[")", "]"]) {
            let opened = outer.pop().filter(|(open, _)| open.is("(") == token.is(")"));
            let (open, around) = opened.ok_or_else(|| {
                Mistake::new(token.at, format!("this {} closes nothing", token.shown()))
            })?;
            let inner = std::mem::replace(&mut tokens, around);
            tokens.push(Token {
                kind: if open.is("(") { Kind::Group(inner) } else { Kind::List(inner) },
                at: open.at,
            });
        } else {
            tokens.push(token);
        }
    }
    match outer.pop() {
        Some((open, _)) => {
            Err(Mistake::new(open.at, format!("this {} is never closed", open.shown())))
        }
        None => Ok(tokens),
    }
}
