//! The places in a statement where the blanks at the end of a CHAR would show.

use crate::lexer::{Kind, Token};

const MEASURING: [&str; 5] =
    ["CHARACTER_LENGTH", "CHAR_LENGTH", "CONCAT", "LENGTH", "OCTET_LENGTH"];

/// For each token that is a pair of brackets, whether padding shows in what it gives: beside `||`, in
/// a length, or in a function or a CASE that stands there. `is_shown` says so of all the `tokens`.
pub fn shown(tokens: &[Token], mut is_shown: bool) -> Vec<bool> {
    let is = |place: usize, words: &[&str]| tokens.get(place).is_some_and(|it| it.is_any(words));
    let is_joined =
        |first: usize, last: usize| is(first.wrapping_sub(1), &["||"]) || is(last + 1, &["||"]);
    let (mut ends, mut open) = (vec![0; tokens.len()], Vec::new());
    for place in 0..tokens.len() {
        open.extend(is(place, &["CASE"]).then_some(place));
        open.pop_if(|_| is(place, &["END"])).into_iter().for_each(|start| ends[start] = place);
    }
    // For each open CASE, whether padding shows around it and in its results.
    let mut cases = Vec::new();
    let at = |(place, token): (usize, &Token)| {
        if token.is("CASE") {
            cases.push((is_shown, is_shown || is_joined(place, ends[place])));
        }
        if token.is_any(&["CASE", "WHEN"]) || (token.is("FROM") && is(0, &["SELECT", "SEL"])) {
            is_shown = false;
        } else if token.is_any(&["THEN", "ELSE"]) {
            is_shown = cases.last().is_some_and(|it| it.1);
        } else if token.is("END") {
            is_shown = cases.pop().is_some_and(|it| it.0);
        }
        let before = place.wrapping_sub(1);
        let is_call = tokens.get(before).is_some_and(|it| matches!(it.kind, Kind::Word(_)));
        let trims = is(before, &["TRIM", "RTRIM"])
            && !matches!(&token.kind, Kind::Group(inner) if inner.iter().any(|it| it.is("LEADING")));
        let is_operand = is_joined(place - usize::from(is_call), place);
        !trims && (is_shown || is_operand || is(before, &MEASURING))
    };
    tokens.iter().enumerate().map(at).collect()
}

/// Whether any of the tokens, however deep, is the type CHAR.
pub fn has_char(tokens: &[Token]) -> bool {
    tokens.iter().any(|token| match &token.kind {
        Kind::Group(inner) => has_char(inner),
        _ => token.is_any(&["CHAR", "CHARACTER"]),
    })
}
