//! The commands that some SQL runs. They include those in its strings: the body of a DO, and what
//! EXECUTE is given.

use super::{Flavor, Token, lex, statements};

/// How many strings within strings are looked into.
const DEEPEST: usize = 3;

/// Whether some string among `tokens` may be run as SQL, or by a shell.
pub(super) fn runs_strings(tokens: &[Token], flavor: Flavor) -> bool {
    let code: Vec<_> = tokens.iter().filter(|token| token.is_code()).collect();
    code.windows(2).any(|pair| match flavor {
        Flavor::Sqlite => false,
        Flavor::Mysql => {
            pair[0].is("prepare") || (pair[0].is("execute") && pair[1].is("immediate"))
        }
        Flavor::Postgres => {
            (pair[0].is("execute") && !pair[1].is_any(&["function", "procedure", "on", ","]))
                || (pair[0].is("program") && pair[1].is_text())
                || (pair[0].word().is_some_and(|it| it.starts_with("dblink")) && pair[1].is("("))
        }
        Flavor::Mssql => {
            let runners = ["sp_executesql", "xp_cmdshell", "openquery", "openrowset"];
            (pair[0].is_any(&["exec", "execute"]) && pair[1].is("("))
                || pair[0].word().is_some_and(|it| runners.contains(&it.as_str()))
        }
    })
}

/// What running `sql` is seen to run, cut at every `;`. That includes the SQL in its strings, and
/// leaves out the routines that it only defines.
pub fn commands(sql: &str, flavor: Flavor) -> Vec<String> {
    let mut found = Vec::new();
    let all = statements(sql, flavor).unwrap_or_default();
    let is_dynamic = all.iter().any(|it| runs_strings(&it.tokens, flavor));
    for statement in all.iter().filter(|it| !it.defines_routine()) {
        let is_block = statement.after("do").is_some();
        gather(statement.text, flavor, is_block || is_dynamic, DEEPEST, &mut found);
    }
    found
}

/// The same for the body of a routine.
pub fn commands_of_body(body: &str, flavor: Flavor) -> Vec<String> {
    let mut found = Vec::new();
    gather(body, flavor, false, DEEPEST, &mut found);
    found
}

fn gather(sql: &str, flavor: Flavor, is_dynamic: bool, depth: usize, found: &mut Vec<String>) {
    let Ok(tokens) = lex(sql, flavor) else {
        // A piece of a statement that is put together at run time may leave a quote open.
        return found.push(longshore_model::text::words(sql).collect::<Vec<_>>().join(" "));
    };
    let text = |tokens: &[Token]| tokens.iter().map(|token| token.text).collect();
    found.extend(tokens.split(|token| token.is(";")).map(text));
    if depth > 0 && (is_dynamic || runs_strings(&tokens, flavor)) {
        for string in tokens.iter().filter(|token| token.is_text()) {
            gather(&string.content(), flavor, false, depth - 1, found);
        }
    }
}
