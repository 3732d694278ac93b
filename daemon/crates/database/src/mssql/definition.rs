//! Reading the SQL that the catalog keeps for a default, a CHECK or a trigger.

use crate::joined;
use longshore_model::name::quote;
use sqlparser::dialect::MsSqlDialect;
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, Tokenizer};

const NEXT_VALUE: [Keyword; 3] = [Keyword::NEXT, Keyword::VALUE, Keyword::FOR];

fn tokens(sql: &str) -> Option<Vec<Token>> {
    let mut tokens = Tokenizer::new(&MsSqlDialect {}, sql).tokenize().ok()?;
    tokens.retain(|token| !matches!(token, Token::Whitespace(_)));
    Some(tokens)
}

/// Whether it may call a user's function, which can read any table. Such a call always names the
/// function's schema.
pub fn calls_function(sql: &str) -> bool {
    let is_call = |tokens: &[Token]| {
        matches!(tokens, [Token::Word(schema), Token::Period, Token::Word(_), Token::LParen]
            if !schema.value.eq_ignore_ascii_case("sys"))
    };
    tokens(sql).is_none_or(|tokens| tokens.windows(4).any(is_call))
}

/// The quoted name of the sequence, if the default is its next value and nothing more.
pub fn sequence(sql: &str) -> Option<String> {
    let mut words = Vec::new();
    for token in tokens(sql)? {
        match token {
            Token::Word(word) => words.push(word),
            Token::LParen | Token::RParen | Token::Period => {}
            _ => return None,
        }
    }
    let (opening, name) = words.split_at_checked(3)?;
    let is_next = opening.iter().map(|word| word.keyword).eq(NEXT_VALUE);
    is_next.then(|| joined(name.iter().map(|word| quote(&word.value)), "."))
}

/// Whether it draws from a sequence, which is not allowed under CASE or TOP.
pub fn draws(sql: &str) -> bool {
    let is_next = |tokens: &[Token]| tokens.iter().map(keyword).eq(NEXT_VALUE);
    tokens(sql).is_some_and(|tokens| tokens.windows(3).any(is_next))
}

/// Whether a default can stand inside a CASE.
pub fn is_expression(sql: &str) -> bool {
    let is_bound = |token: &Token| is_word(token, "newsequentialid");
    !draws(sql) && tokens(sql).is_some_and(|tokens| !tokens.iter().any(is_bound))
}

/// The columns of which a trigger asks whether an UPDATE has named them. `None` if that may be any.
pub fn asked_about(trigger: &str) -> Option<Vec<String>> {
    let tokens = tokens(trigger)?;
    if tokens.iter().any(|token| is_word(token, "columns_updated")) {
        return None;
    }
    let asked = tokens.windows(4).filter_map(|tokens| match tokens {
        [update, Token::LParen, Token::Word(column), Token::RParen]
            if is_word(update, "update") =>
        {
            Some(column.value.to_lowercase())
        }
        _ => None,
    });
    Some(asked.collect())
}

fn keyword(token: &Token) -> Keyword {
    if let Token::Word(word) = token { word.keyword } else { Keyword::NoKeyword }
}

fn is_word(token: &Token, wanted: &str) -> bool {
    matches!(token, Token::Word(word) if word.value.eq_ignore_ascii_case(wanted))
}
