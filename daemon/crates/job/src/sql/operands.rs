//! Where the operands in a piece of SQL start and end.

use super::{Kind, Token};
use std::collections::HashMap;
use std::ops::Range;

pub(super) struct Operands<'a> {
    pub tokens: Vec<Token<'a>>,
    /// The place of each bracket's, CASE's and END's other half. Any other token has its own place.
    pub partners: Vec<usize>,
}

impl<'a> Operands<'a> {
    pub fn of(tokens: Vec<Token<'a>>) -> Self {
        let (mut partners, mut open) = (Vec::from_iter(0..tokens.len()), Vec::new());
        for (place, token) in tokens.iter().enumerate() {
            let opener = if token.is(")") { "(" } else { "case" };
            if token.is_any(&["(", "case"]) {
                open.push(place);
            } else if token.is_any(&[")", "end"])
                && let Some(start) = open.pop_if(|it| tokens[*it].is(opener))
            {
                partners.swap(start, place);
            }
        }
        Self { tokens, partners }
    }

    pub fn is(&self, place: usize, words: &[&str]) -> bool {
        self.tokens.get(place).is_some_and(|it| it.is_any(words))
    }

    pub fn name(&self, place: usize) -> Option<String> {
        self.tokens.get(place).filter(|it| it.kind != Kind::Number)?.word()
    }

    /// The operand that ends just before `end`.
    pub fn before(&self, end: usize) -> Range<usize> {
        let mut start = self.partners[end - 1];
        while start > 0 && self.is(start, &["("]) && self.name(start - 1).is_some() {
            start -= 1;
            if start == 0 || !self.is(start, &["over"]) {
                break;
            }
            start = self.partners[start - 1];
        }
        start..end
    }

    /// The operand that starts just after `sign`.
    pub fn after(&self, sign: usize) -> Range<usize> {
        let mut last = sign + 1;
        while self.is(last + 1, &["."]) {
            last += 2;
        }
        last += usize::from(self.name(last).is_some() && self.is(last + 1, &["("]));
        let last = if self.is(sign + 1, &["case"]) { sign + 1 } else { last };
        sign + 1..self.partners.get(last).map_or(0, |it| it + 1)
    }

    /// The operands that each alias names, with AS or without.
    pub fn aliases(&self) -> HashMap<String, Vec<Range<usize>>> {
        let mut aliases = HashMap::<_, Vec<_>>::new();
        for place in 2..self.tokens.len() {
            let follows_operand = self.is(place - 1, &[")"]) || self.name(place - 1).is_some();
            if let Some(alias) = self.name(place)
                && follows_operand
                && self.is(place + 1, &[",", "from"])
            {
                let end = place - usize::from(self.is(place - 1, &["as"]));
                aliases.entry(alias).or_default().push(self.before(end));
            }
        }
        aliases
    }

    /// The places in `range` that are in none of its brackets or CASEs, and those that open one.
    pub fn level(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let next = |it: &usize| Some(self.partners.get(*it)?.max(it) + 1);
        std::iter::successors(Some(range.start), next).take_while(move |it| *it < range.end)
    }

    /// The parts of `range` between those of its own tokens that are `marks`.
    pub fn split(&self, range: Range<usize>, marks: &[&str]) -> Vec<Range<usize>> {
        let ends = self.level(range.clone()).filter(|it| self.is(*it, marks)).chain([range.end]);
        let mut start = range.start;
        ends.map(|end| std::mem::replace(&mut start, end + 1)..end).collect()
    }

    /// What stands in the bracket or the CASE that opens at `place`.
    pub fn inside(&self, place: usize) -> Range<usize> {
        place + 1..self.partners[place].max(place + 1)
    }
}
