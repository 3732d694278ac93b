//! A position in a list of tokens, and the ways to read on from it.

use crate::lexer::{Kind, Text, Token};
use crate::mistake::{Mistake, Parsed, Place};

/// The longest string that `||` may make.
const LONGEST: usize = 1 << 20;

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub rest: &'a [Token],
    /// What a mistake points at once there is no token left.
    last: Place,
}

impl<'a> Cursor<'a> {
    pub fn new(tokens: &'a [Token], around: Place) -> Self {
        Self { rest: tokens, last: tokens.last().map_or(around, |token| token.at) }
    }

    pub fn at(&self) -> Place {
        self.rest.first().map_or(self.last, |token| token.at)
    }

    pub fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn kind(&self) -> Option<&'a Kind> {
        self.rest.first().map(|token| &token.kind)
    }

    pub fn take(&mut self) -> Option<&'a Token> {
        self.rest.split_off_first()
    }

    /// Whether one of `words` comes next.
    pub fn sees(&self, words: &[&str]) -> bool {
        self.rest.first().is_some_and(|token| token.is_any(words))
    }

    /// Takes the words and signs of `phrase`, which are separated by spaces, if they all come next.
    pub fn eat(&mut self, phrase: &str) -> bool {
        let mut ahead = *self;
        let found = phrase.split(' ').all(|word| ahead.take().is_some_and(|token| token.is(word)));
        if found {
            *self = ahead;
        }
        found
    }

    pub fn eat_any(&mut self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.eat(phrase))
    }

    pub fn expect(&mut self, phrase: &str) -> Parsed<()> {
        phrase
            .split(' ')
            .try_for_each(|word| if self.eat(word) { Ok(()) } else { Err(self.expected(word)) })
    }

    pub fn expected(&self, what: &str) -> Mistake {
        let message = match self.rest.first() {
            Some(token) => format!("expected {what}, and found {}", token.shown()),
            None => format!("expected {what} after this"),
        };
        Mistake::new(self.at(), message)
    }

    /// Fails if any token is left. `what` is what should have come instead.
    pub fn finish(&self, what: &str) -> Parsed<()> {
        if self.is_done() { Ok(()) } else { Err(self.expected(what)) }
    }

    /// Takes a name. A string or a number counts as one too, since a variable's value is one of
    /// those.
    pub fn name(&mut self, what: &str) -> Parsed<String> {
        match self.kind() {
            Some(
                Kind::Word(name)
                | Kind::Name(name)
                | Kind::Number(name)
                | Kind::Text(Text { value: name, .. }),
            ) => {
                self.take();
                Ok(name.clone())
            }
            _ => Err(self.expected(what)),
        }
    }

    /// A name, with its place.
    pub fn named(&mut self, what: &str) -> Parsed<Text> {
        let at = self.at();
        Ok(Text::new(self.name(what)?, at))
    }

    /// What is in the round brackets that come next, if they do.
    pub fn try_group(&mut self) -> Option<Self> {
        let Some(Kind::Group(inner)) = self.kind() else { return None };
        Some(Self::new(inner, self.take()?.at))
    }

    pub fn group(&mut self) -> Parsed<Self> {
        self.try_group().ok_or_else(|| self.expected("("))
    }

    /// Takes what comes before the first of `words` that is outside any CASE, or else everything.
    pub fn until(&mut self, words: &[&str]) -> Self {
        let mut depth = 0_usize;
        let end = self.rest.iter().position(|token| {
            let found = depth == 0 && token.is_any(words);
            depth = (depth + usize::from(token.is("CASE"))).saturating_sub(token.is("END").into());
            found
        });
        let (at, (taken, rest)) = (self.at(), self.rest.split_at(end.unwrap_or(self.rest.len())));
        self.rest = rest;
        Self::new(taken, at)
    }

    /// The pieces between separators, less the empty ones.
    pub fn split(mut self, separator: &str) -> Vec<Self> {
        let mut pieces = Vec::new();
        while !self.is_done() {
            pieces.extend(Some(self.until(&[separator])).filter(|piece| !piece.is_done()));
            self.take();
        }
        pieces
    }

    /// Strings and numbers, joined by `||`.
    pub fn text(&mut self) -> Parsed<Text> {
        let mut text = self.piece()?;
        while self.eat("||") {
            text.append(&self.piece()?);
            if text.value.len() > LONGEST {
                return Err(Mistake::new(text.at(), "this string is longer than 1 MiB"));
            }
        }
        Ok(text)
    }

    fn piece(&mut self) -> Parsed<Text> {
        let text = match self.kind() {
            Some(Kind::Text(text)) => text.clone(),
            Some(Kind::Number(number)) => Text::new(number, self.at()),
            Some(Kind::Template(name)) if name == "TDWALLET" => {
                self.take();
                return self.group().map(|inner| Text::new("$tdwallet", inner.at()));
            }
            _ => return Err(self.expected("a string in single quotes")),
        };
        self.take();
        Ok(text)
    }

    /// One string, or several in square brackets.
    pub fn texts(&mut self) -> Parsed<Vec<Text>> {
        let Some(Kind::List(inner)) = self.kind() else { return Ok(vec![self.text()?]) };
        let items = Self::new(inner, self.at()).split(",");
        self.take();
        items
            .into_iter()
            .map(|mut item| item.text().and_then(|text| item.finish(", or ]").map(|()| text)))
            .collect()
    }
}
