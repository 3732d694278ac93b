//! Where one statement ends and the next begins.

use super::{Flavor, Kind, Token, lex};

/// SQL Server's options that outlast their batch. Longshore puts the others back after it.
const OPTIONS: [&str; 7] = [
    "context_info",
    "datefirst",
    "dateformat",
    "deadlock_priority",
    "language",
    "lock_timeout",
    "query_governor_cost_limit",
];

pub struct Statement<'a> {
    /// Its own slice of the source, without its `;`.
    pub text: &'a str,
    /// As [`words`](super::words()) gives them.
    pub words: Vec<String>,
    /// Never empty. They are placed in the source, and none is white space or a comment.
    pub(super) tokens: Vec<Token<'a>>,
    pub(super) flavor: Flavor,
}

impl Statement<'_> {
    /// A script's query ends in this comment if it was written for its source, and not for Teradata.
    pub const AS_WRITTEN: &'static str = "/* as written */";
}

/// The statements that are not empty. The body of a trigger or a routine is part of its definition.
///
/// SQL Server needs no `;`, so there one [`Statement`] may really be several. A `SET` that outlasts
/// its batch is always split off, unless it is inside a block or under a condition.
pub fn statements(sql: &str, flavor: Flavor) -> Result<Vec<Statement<'_>>, String> {
    let tokens: Vec<_> = lex(sql, flavor)?.into_iter().filter(Token::is_code).collect();
    let (mut rest, mut statements) = (&tokens[..], Vec::new());
    while let Some(first) = rest.first() {
        if first.is(";") {
            rest = &rest[1..];
            continue;
        }
        let length = match flavor {
            Flavor::Mssql => transact_length(rest),
            Flavor::Mysql => mysql_length(rest),
            _ => length(rest, flavor)?,
        };
        let own;
        (own, rest) = rest.split_at(length);
        statements.push(Statement {
            text: &sql[first.at..own[length - 1].range().end],
            words: own.iter().filter_map(Token::word).collect(),
            tokens: own.to_vec(),
            flavor,
        });
    }
    Ok(statements)
}

/// The smallest pieces of `sql` that can be sent one by one. SQL Server's variables end with their batch.
pub fn batches(sql: &str, flavor: Flavor) -> Vec<&str> {
    match statements(sql, flavor) {
        Ok(all) if flavor != Flavor::Mssql => all.iter().map(|statement| statement.text).collect(),
        _ => vec![sql],
    }
}

impl<'a> Statement<'a> {
    pub(crate) fn tokens(&self) -> &[Token<'a>] {
        &self.tokens
    }

    /// Whether it defines a trigger or a routine, whose body is run only later.
    pub(super) fn defines_routine(&self) -> bool {
        defines_routine(&self.tokens, self.flavor)
    }

    /// What follows `phrase`, if it starts with that.
    pub(super) fn after(&self, phrase: &str) -> Option<&[Token<'a>]> {
        after(&self.tokens, phrase)
    }
}

/// What follows the words and signs of `phrase`, which are separated by spaces, if `tokens` start with them.
pub(super) fn after<'t, 'a>(tokens: &'t [Token<'a>], phrase: &str) -> Option<&'t [Token<'a>]> {
    phrase.split(' ').try_fold(tokens, |rest, word| {
        rest.split_first().filter(|(first, _)| first.is(word)).map(|(_, rest)| rest)
    })
}

/// `tokens` without any of `phrases` at their start.
pub(super) fn skipping<'t, 'a>(mut tokens: &'t [Token<'a>], phrases: &[&str]) -> &'t [Token<'a>] {
    while let Some(rest) = phrases.iter().find_map(|phrase| after(tokens, phrase)) {
        tokens = rest;
    }
    tokens
}

fn defines_routine(tokens: &[Token], flavor: Flavor) -> bool {
    if flavor == Flavor::Mysql {
        return defines_mysql_routine(tokens);
    }
    let tokens = skipping(tokens, &["explain", "query plan"]);
    let rest =
        after(tokens, "create").or(after(tokens, "alter").filter(|_| flavor == Flavor::Mssql));
    let rest = skipping(rest.unwrap_or_default(), &["or replace", "or alter", "temp", "temporary"]);
    rest.first().is_some_and(|it| it.is_any(&["trigger", "function", "procedure", "proc"]))
}

/// How many tokens the first statement has, in SQLite or PostgreSQL.
fn length(tokens: &[Token], flavor: Flavor) -> Result<usize, String> {
    let is_routine = defines_routine(tokens, flavor);
    let (mut place, mut depth) = (0, 0_usize);
    while let Some(token) = tokens.get(place) {
        let opens_body = match flavor {
            Flavor::Postgres => depth == 0 && after(&tokens[place..], "begin atomic").is_some(),
            _ => token.is("begin"),
        };
        if is_routine && opens_body {
            // Each statement of a body has its `;`, and the END of a CASE never follows one.
            let is_end = |it: &usize| after(&tokens[*it..], "; end").is_some();
            place = match after(&tokens[place..], "begin atomic end") {
                Some(_) => place + 2,
                None => (place..tokens.len()).find(is_end).ok_or("a BEGIN has no `; END`")? + 1,
            };
        } else if token.is(";") && depth == 0 {
            break;
        } else if flavor == Flavor::Postgres {
            // A rule may have several actions, in brackets.
            depth = (depth + usize::from(token.is("("))).saturating_sub(token.is(")").into());
        }
        place += 1;
    }
    Ok(place)
}

/// How many tokens the first statement has, in SQL Server.
fn transact_length(tokens: &[Token]) -> usize {
    // A definition takes the rest of its batch.
    if defines_routine(tokens, Flavor::Mssql) {
        return tokens.len();
    }
    if let Some(length) = transact_setting(tokens) {
        return length;
    }
    let (mut depth, mut is_conditional) = (0_usize, false);
    let ends = |(place, token): (usize, &Token)| {
        let next_is = |words: &[&str]| tokens.get(place + 1).is_some_and(|it| it.is_any(words));
        let opens = token.is("case")
            || (token.is("begin") && !next_is(&["tran", "transaction", "distributed", "dialog"]));
        depth = (depth + usize::from(opens)).saturating_sub(token.is("end").into());
        let follows_drop = place > 1 && tokens[place - 2].is("drop");
        is_conditional |= token.is_any(&["if", "while"]) && !follows_drop;
        depth == 0
            && ((token.is(";") && !next_is(&["else"]))
                || (!is_conditional && transact_setting(&tokens[place..]).is_some()))
    };
    tokens.iter().enumerate().position(ends).unwrap_or(tokens.len())
}

/// How many tokens long SQL Server's setting is, if `tokens` start with one.
pub(super) fn transact_setting(tokens: &[Token]) -> Option<usize> {
    let (name, rest) = after(tokens, "set")?.split_first()?;
    let (value, rest) = after(rest, "-").unwrap_or(rest).split_first()?;
    let is_constant = value.kind != Kind::Sign && !value.text.starts_with('@');
    (name.is_any(&OPTIONS) && is_constant).then_some(tokens.len() - rest.len())
}

fn defines_mysql_routine(tokens: &[Token]) -> bool {
    let Some(rest) = after(tokens, "create").or(after(tokens, "alter")) else { return false };
    let rest = skipping(rest, &["or replace", "aggregate"]);
    // A definer is a user's name and a host's.
    let places = if after(rest, "definer").is_some() { 8 } else { 1 };
    rest.iter().take(places).any(|it| it.is_any(&["trigger", "function", "procedure", "event"]))
}

/// How many tokens the first statement has, in MySQL. A routine's body is part of it.
fn mysql_length(tokens: &[Token]) -> usize {
    let (is_routine, mut depth) = (defines_mysql_routine(tokens), 0_usize);
    for (place, token) in tokens.iter().enumerate() {
        if token.is(";") && depth == 0 {
            return place;
        }
        if !is_routine || (place > 0 && tokens[place - 1].is_any(&["end", "."])) {
            continue;
        }
        let ends_block = |next: &Token| !next.is_any(&["if", "loop", "while", "repeat", "for"]);
        if token.is_any(&["begin", "case"]) {
            depth += 1;
        } else if token.is("end") && tokens.get(place + 1).is_none_or(ends_block) {
            depth = depth.saturating_sub(1);
        } else if token.is("then") && depth == 0 {
            // The body is an IF with no BEGIN around it, and takes the rest.
            break;
        }
    }
    tokens.len() - usize::from(tokens.last().is_some_and(|it| it.is(";")))
}
