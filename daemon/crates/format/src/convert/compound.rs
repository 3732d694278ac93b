//! PostgreSQL's literals for arrays, ranges and rows, written anew with other text for their elements.
//!
//! Every element is written in quotes, so the server cuts the result exactly where it was cut here.
//! What lies between the elements, such as an array's dimensions, is the server's to judge.

use super::json_array::quote;
use crate::{Compound, Field, Kind, Problem};

/// Gives the new text of an element, or `None` for NULL.
pub type Respell<'r> = dyn FnMut(&Kind, Field) -> Result<Option<String>, Problem> + 'r;

pub fn respelled(
    kind: &Kind,
    text: &str,
    respell: &mut Respell,
) -> Result<Option<String>, Problem> {
    element(kind, &Token { text: text.into(), quoted: true }, respell)
}

fn element(kind: &Kind, token: &Token, respell: &mut Respell) -> Result<Option<String>, Problem> {
    let text = token.text.as_str();
    let mut walk = Walk { whole: text, rest: text.trim_ascii(), written: String::new(), respell };
    match kind {
        _ if kind.is_left_to_server() => return Ok(Some(text.into())),
        Kind::Compound(Compound::Array(of)) => walk.array(of)?,
        Kind::Compound(Compound::Range(of)) => walk.range(of)?,
        Kind::Compound(Compound::Multirange(of)) => walk.multirange(of)?,
        Kind::Compound(Compound::Row(of)) => walk.row(of)?,
        _ => return (walk.respell)(kind, Field { bytes: text.as_bytes(), quoted: token.quoted }),
    }
    if walk.rest.is_empty() { Ok(Some(walk.written)) } else { Err(walk.malformed()) }
}

/// An element, without its quotes and escapes.
#[derive(Default)]
struct Token {
    text: String,
    quoted: bool,
}

struct Walk<'a, 'r> {
    whole: &'a str,
    rest: &'a str,
    written: String,
    respell: &'a mut Respell<'r>,
}

impl Walk<'_, '_> {
    fn array(&mut self, of: &Kind) -> Result<(), Problem> {
        let (bounds, rest) = self.rest.split_at(self.rest.find('{').unwrap_or(0));
        (self.written, self.rest) = (bounds.into(), rest);
        self.expect(&['{'])?;
        loop {
            self.skip_spaces();
            if self.rest.is_empty() {
                return Ok(());
            }
            if self.copy(&['{', '}', ',']) {
                continue;
            }
            let token = self.array_token()?;
            let is_null = !token.quoted && token.text.eq_ignore_ascii_case("null");
            if is_null || !self.write(of, &token)? {
                self.written += "NULL";
            }
        }
    }

    fn range(&mut self, of: &Kind) -> Result<(), Problem> {
        if let Some((word, rest)) = self.rest.split_at_checked(5)
            && word.eq_ignore_ascii_case("empty")
        {
            self.written += word;
            self.rest = rest;
            return Ok(());
        }
        self.expect(&['[', '('])?;
        self.member(of, &[',', ')', ']'])?;
        self.expect(&[','])?;
        self.member(of, &[',', ')', ']'])?;
        self.expect(&[']', ')'])
    }

    fn multirange(&mut self, of: &Kind) -> Result<(), Problem> {
        self.expect(&['{'])?;
        loop {
            self.skip_spaces();
            if self.copy(&['}']) {
                return Ok(());
            }
            if !self.copy(&[',']) {
                self.range(of)?;
            }
        }
    }

    fn row(&mut self, of: &[Kind]) -> Result<(), Problem> {
        for (place, kind) in of.iter().enumerate() {
            self.expect(if place == 0 { &['('] } else { &[','] })?;
            self.member(kind, &[',', ')'])?;
        }
        self.expect(&[')'])
    }

    /// A bound of a range or a field of a row. Where there is none, nothing is written.
    fn member(&mut self, of: &Kind, ends: &[char]) -> Result<(), Problem> {
        let (mut token, mut in_quotes) = (Token::default(), false);
        while in_quotes || !self.rest.starts_with(ends) {
            match self.next()? {
                '"' if in_quotes && self.rest.starts_with('"') => token.text.push(self.next()?),
                '"' => (in_quotes, token.quoted) = (!in_quotes, true),
                '\\' => token.text.push(self.next()?),
                c => token.text.push(c),
            }
        }
        if token.quoted || !token.text.is_empty() {
            self.write(of, &token)?;
        }
        Ok(())
    }

    /// In an array quotes enclose a whole element, and spaces around an element are layout.
    fn array_token(&mut self) -> Result<Token, Problem> {
        let in_quotes = self.rest.starts_with('"');
        self.rest = &self.rest[usize::from(in_quotes)..];
        let (mut token, mut kept) = (Token { text: String::new(), quoted: in_quotes }, 0);
        while in_quotes || !self.rest.starts_with([',', '}']) {
            match self.next()? {
                '"' if in_quotes => break,
                '"' | '{' if !in_quotes => return Err(self.malformed()),
                c if !in_quotes && c.is_ascii_whitespace() => {
                    token.text.push(c);
                    continue;
                }
                '\\' => {
                    token.text.push(self.next()?);
                    token.quoted = true;
                }
                c => token.text.push(c),
            }
            kept = token.text.len();
        }
        token.text.truncate(kept);
        self.skip_spaces();
        if self.rest.starts_with([',', '}']) { Ok(token) } else { Err(self.malformed()) }
    }

    /// False, and writes nothing, if the element is NULL.
    fn write(&mut self, of: &Kind, token: &Token) -> Result<bool, Problem> {
        let Some(text) = element(of, token, self.respell)? else { return Ok(false) };
        quote(&text, &mut self.written);
        Ok(true)
    }

    fn next(&mut self) -> Result<char, Problem> {
        let c = self.rest.chars().next().ok_or_else(|| self.malformed())?;
        self.rest = &self.rest[c.len_utf8()..];
        Ok(c)
    }

    fn copy(&mut self, any_of: &[char]) -> bool {
        let Some(rest) = self.rest.strip_prefix(any_of) else { return false };
        self.written.extend(self.rest.chars().next());
        self.rest = rest;
        true
    }

    fn expect(&mut self, any_of: &[char]) -> Result<(), Problem> {
        if self.copy(any_of) { Ok(()) } else { Err(self.malformed()) }
    }

    fn skip_spaces(&mut self) {
        self.rest = self.rest.trim_ascii_start();
    }

    #[cold]
    fn malformed(&self) -> Problem {
        let complaint = "is not written as PostgreSQL writes the column's type, such as {a,b} for an \
                         array, [a,b) for a range or (a,b) for a row; correct it";
        Problem::with("invalid_value", self.whole.as_bytes(), complaint)
    }
}
