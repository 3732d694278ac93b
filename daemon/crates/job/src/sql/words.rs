//! The tokens, words and calls in a piece of SQL.
//!
//! None of these functions finds anything in a piece that leaves a quote open.

use super::{Flavor, Kind, Token, lex};
use std::ops::Range;

/// Every token but white space and comments, as it is written. An operator comes a character at a
/// time.
pub fn tokens(sql: &str, flavor: Flavor) -> Vec<(Range<usize>, &str)> {
    code(sql, flavor).iter().map(|token| (token.range(), token.text)).collect()
}

/// The words, names and numbers outside strings and comments, unquoted and in lower case.
pub fn words(sql: &str, flavor: Flavor) -> Vec<String> {
    code(sql, flavor).iter().filter_map(Token::word).collect()
}

/// The last part of each name that a `(` follows, in lower case unless it is quoted.
pub fn calls(sql: &str, flavor: Flavor) -> Vec<String> {
    let name = |pair: &[Token]| match pair[0].kind {
        Kind::Word if pair[1].is("(") => pair[0].word(),
        Kind::Name if pair[1].is("(") => Some(pair[0].content()),
        _ => None,
    };
    code(sql, flavor).windows(2).filter_map(name).collect()
}

/// The tokens that are neither white space nor comments.
pub(super) fn code(sql: &str, flavor: Flavor) -> Vec<Token<'_>> {
    lex(sql, flavor).into_iter().flatten().filter(Token::is_code).collect()
}
