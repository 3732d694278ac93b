//! Checks JSON without building it.
//!
//! The check is as strict as the strictest target. PostgreSQL's `jsonb` refuses half a surrogate
//! pair and `\u0000`, and would fail a whole batch over either.

use super::text::{leading_digits, nul_character, text};
use crate::Problem;

const MAX_DEPTH: usize = 256;

enum Flaw {
    Syntax,
    Depth,
    Nul,
}

pub fn json(bytes: &[u8]) -> Result<&str, Problem> {
    let text = text(bytes, None)?;
    let mut checker = Checker { rest: bytes };
    match checker.value(0) {
        Ok(()) if checker.rest.is_empty() => Ok(text),
        Ok(()) | Err(Flaw::Syntax) => {
            let at = bytes.len() - checker.rest.len() + 1;
            let complaint = format!("is not valid JSON; correct it near byte {at}");
            Err(Problem::with("invalid_json", bytes, complaint))
        }
        Err(Flaw::Depth) => {
            let complaint = format!("is nested more than {MAX_DEPTH} deep; flatten it");
            Err(Problem::with("json_too_deep", bytes, complaint))
        }
        Err(Flaw::Nul) => Err(nul_character(bytes)),
    }
}

struct Checker<'a> {
    rest: &'a [u8],
}

impl Checker<'_> {
    /// Takes a value and the white space around it.
    fn value(&mut self, depth: usize) -> Result<(), Flaw> {
        self.skip_space();
        if self.eat(b"{") {
            self.members(b"}", depth)?;
        } else if self.eat(b"[") {
            self.members(b"]", depth)?;
        } else if self.rest.starts_with(b"\"") {
            self.string()?;
        } else if !(self.eat(b"true") || self.eat(b"false") || self.eat(b"null")) {
            self.number()?;
        }
        self.skip_space();
        Ok(())
    }

    fn members(&mut self, close: &[u8], depth: usize) -> Result<(), Flaw> {
        if depth == MAX_DEPTH {
            return Err(Flaw::Depth);
        }
        self.skip_space();
        if self.eat(close) {
            return Ok(());
        }
        loop {
            if close == b"}" {
                self.skip_space();
                self.string()?;
                self.skip_space();
                self.expect(b":")?;
            }
            self.value(depth + 1)?;
            if !self.eat(b",") {
                return self.expect(close);
            }
        }
    }

    fn string(&mut self) -> Result<(), Flaw> {
        self.expect(b"\"")?;
        loop {
            match self.next()? {
                b'"' => return Ok(()),
                b'\\' => self.escape()?,
                byte => require(byte >= b' ')?,
            }
        }
    }

    fn escape(&mut self) -> Result<(), Flaw> {
        let letter = self.next()?;
        if letter != b'u' {
            return require(b"\"\\/bfnrt".contains(&letter));
        }
        match self.code_unit()? {
            0 => Err(Flaw::Nul),
            0xD800..0xDC00 => {
                self.expect(b"\\u")?;
                require((0xDC00..0xE000).contains(&self.code_unit()?))
            }
            0xDC00..0xE000 => Err(Flaw::Syntax),
            _ => Ok(()),
        }
    }

    fn code_unit(&mut self) -> Result<u32, Flaw> {
        (0..4).try_fold(0, |unit, _| {
            Ok(unit * 16 + char::from(self.next()?).to_digit(16).ok_or(Flaw::Syntax)?)
        })
    }

    fn number(&mut self) -> Result<(), Flaw> {
        self.eat(b"-");
        if !self.eat(b"0") {
            self.digits()?;
        }
        if self.eat(b".") {
            self.digits()?;
        }
        if self.eat(b"e") || self.eat(b"E") {
            if !self.eat(b"+") {
                self.eat(b"-");
            }
            self.digits()?;
        }
        Ok(())
    }

    fn digits(&mut self) -> Result<(), Flaw> {
        let digits;
        (digits, self.rest) = leading_digits(self.rest);
        require(!digits.is_empty())
    }

    fn skip_space(&mut self) {
        while let [b' ' | b'\t' | b'\r' | b'\n', rest @ ..] = self.rest {
            self.rest = rest;
        }
    }

    fn next(&mut self) -> Result<u8, Flaw> {
        self.rest.split_off_first().copied().ok_or(Flaw::Syntax)
    }

    fn eat(&mut self, token: &[u8]) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &[u8]) -> Result<(), Flaw> {
        require(self.eat(token))
    }
}

fn require(holds: bool) -> Result<(), Flaw> {
    if holds { Ok(()) } else { Err(Flaw::Syntax) }
}
