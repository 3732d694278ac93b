//! Statements that change the session's settings.

use super::statement::{after, skipping, transact_setting};
use super::words::code;
use super::{Flavor, Kind, Statement, Token, commands, words};

/// After PostgreSQL's SET, these words say that the setting ends with the transaction.
const PASSING: [&str; 3] = ["local", "constraints", "transaction"];

/// SQLite's pragmas that last as long as the connection, and leave the file alone.
const PRAGMAS: [&str; 20] = [
    "analysis_limit",
    "automatic_index",
    "busy_timeout",
    "cache_size",
    "cache_spill",
    "case_sensitive_like",
    "cell_size_check",
    "checkpoint_fullfsync",
    "foreign_keys",
    "fullfsync",
    "ignore_check_constraints",
    "journal_size_limit",
    "legacy_alter_table",
    "mmap_size",
    "recursive_triggers",
    "secure_delete",
    "temp_store",
    "threads",
    "trusted_schema",
    "wal_autocheckpoint",
];

/// A setting's name and the words of the value that a statement gives it, all in lower case.
pub(super) struct Change {
    pub name: String,
    pub value: Vec<String>,
}

impl Change {
    fn new(name: &Token, value: &[Token]) -> Self {
        let parts = skipping(value, &["to"]).iter().filter(|token| token.kind != Kind::Sign);
        let words =
            |part: &Token| longshore_model::text::words(&part.content()).collect::<Vec<_>>();
        Self { name: name.content().to_lowercase(), value: parts.flat_map(words).collect() }
    }
}

impl Statement<'_> {
    /// Whether it changes only the session, and can be run again on a new connection.
    pub fn is_setting(&self) -> bool {
        match self.flavor {
            Flavor::Sqlite => {
                self.after("pragma").is_some()
                    && self.pragma().is_some_and(|it| PRAGMAS.contains(&it.name.as_str()))
            }
            Flavor::Postgres => match self.after("set").or(self.after("reset")) {
                Some([first, ..]) => !first.is_any(&PASSING),
                _ => self.is_bare_set_config(),
            },
            Flavor::Mssql => transact_setting(&self.tokens).is_some(),
            Flavor::Mysql => self.after("set").is_some(),
        }
    }

    /// The name of the custom PostgreSQL setting, such as `app.tenant`, that it makes for the session.
    pub fn custom_setting(&self) -> Option<String> {
        let name = self.changed_names().into_iter().next().filter(|_| self.is_setting());
        name.filter(|name| name.contains('.'))
    }

    /// The PostgreSQL settings that it is seen to change until the transaction ends.
    pub fn local_settings(&self) -> Vec<String> {
        if self.is_setting() { Vec::new() } else { self.changed_names() }
    }

    /// The PostgreSQL settings that it is seen to change, by their whole names in lower case.
    fn changed_names(&self) -> Vec<String> {
        if self.flavor != Flavor::Postgres || self.defines_routine() {
            return Vec::new();
        }
        let mut names = Vec::new();
        for command in commands(self.text, self.flavor) {
            let tokens = code(&command, self.flavor);
            for (place, tail) in (0..tokens.len()).map(|place| (place, &tokens[place..])) {
                let first = after(tail, "set").filter(|_| place == 0);
                if let Some(rest) = after(tail, "set local").or(first) {
                    names.push(name_after_set(rest));
                } else if let Some([name, ..]) = after(tail, "set_config (") {
                    names.push(name.content().to_lowercase());
                }
            }
        }
        names
    }

    /// The settings that it is seen to change, for however long.
    pub(super) fn changes(&self) -> Vec<Change> {
        let tails = (0..self.tokens.len()).map(|place| &self.tokens[place..]);
        match self.flavor {
            _ if self.defines_routine() => Vec::new(),
            Flavor::Sqlite => self.pragma().into_iter().collect(),
            Flavor::Postgres => {
                let rest = self.after("set").or(self.after("reset")).unwrap_or_default();
                let own = skipping(rest, &["session", "local"]).split_first();
                let called = tails.filter_map(|tail| match after(tail, "set_config (")? {
                    [name, _, value, ..] => Some((name, std::slice::from_ref(value))),
                    _ => None,
                });
                own.into_iter().chain(called).map(|(it, value)| Change::new(it, value)).collect()
            }
            Flavor::Mssql => tails.filter_map(|it| after(it, "set")).flat_map(switches).collect(),
            Flavor::Mysql => {
                let each = self.assignments().into_iter();
                each.map(|(name, value)| Change { name, ..Change::new(&self.tokens[0], value) })
                    .collect()
            }
        }
    }

    /// A pragma that is given a value. SQLite carries many out even under EXPLAIN.
    fn pragma(&self) -> Option<Change> {
        let rest = after(skipping(&self.tokens, &["explain", "query plan"]), "pragma")?;
        let sign = rest.iter().position(|token| token.is_any(&["=", "("]))?;
        Some(Change::new(rest[..sign].last()?, &rest[sign..]))
    }

    /// Whether it is `SELECT set_config(…)` for the session and nothing more. Only a value that comes
    /// out the same each time counts, since no other can be set again.
    fn is_bare_set_config(&self) -> bool {
        let call = skipping(self.after("select").unwrap_or_default(), &["pg_catalog ."]);
        let Some(rest) = after(call, "set_config (") else { return false };
        let steady = ["pg_catalog", "current_setting", "text", "true", "false"];
        let is_steady =
            |it: &Token| !matches!(it.kind, Kind::Word | Kind::Name) || it.is_any(&steady);
        arguments(rest).len() + 1 == rest.len()
            && outlasts_transaction(rest)
            && rest.iter().all(is_steady)
    }

    /// Whether it is seen to change PostgreSQL's session in a way that cannot be repeated.
    pub(super) fn hides_setting(&self) -> bool {
        let only_names = ["create", "alter", "drop", "grant", "revoke", "comment"];
        if self.flavor != Flavor::Postgres
            || self.is_setting()
            || self.tokens[0].is_any(&only_names)
        {
            return false;
        }
        let commands = commands(self.text, self.flavor);
        // An UPDATE that is put together from strings may have its SET at the start of one.
        let is_cut = |words: Vec<String>| {
            words.iter().any(|it| it == "update") && !words.iter().any(|it| it == "set")
        };
        let has_cut_update = commands.iter().any(|it| is_cut(words(it, self.flavor)));
        commands.iter().any(|command| {
            let tokens = code(command, self.flavor);
            (0..tokens.len()).any(|place| {
                let starts =
                    place == 0 || tokens[place - 1].is_any(&["begin", "then", "else", "loop"]);
                let set = after(&tokens[place..], "set").and_then(<[_]>::first).filter(|_| starts);
                set.is_some_and(|it| !it.is_any(&PASSING) && !has_cut_update)
                    || after(&tokens[place..], "set_config (").is_some_and(outlasts_transaction)
            })
        })
    }
}

/// The name of the setting that `tokens` start with, after PostgreSQL's SET.
fn name_after_set(tokens: &[Token]) -> String {
    let tokens = skipping(tokens, &["session"]);
    let dots = tokens.chunks_exact(2).take_while(|pair| pair[1].is(".")).count();
    let parts: Vec<_> = tokens.iter().step_by(2).take(dots + 1).map(Token::content).collect();
    match parts.join(".").to_lowercase().as_str() {
        "time" => "timezone",
        "schema" => "search_path",
        "authorization" => "session_authorization",
        name => name,
    }
    .to_owned()
}

/// What comes before the `)` that closes a call, of the tokens after its `(`.
fn arguments<'t, 'a>(tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    let mut depth = 1_usize;
    let close = tokens.iter().position(|token| {
        depth = depth + usize::from(token.is("(")) - usize::from(token.is(")"));
        depth == 0
    });
    &tokens[..close.unwrap_or(tokens.len())]
}

/// `call` is what follows `set_config(`.
fn outlasts_transaction(call: &[Token]) -> bool {
    !arguments(call).last().is_some_and(|is_local| is_local.is("true"))
}

/// What `a, b ON` or `a, b OFF` sets, after SQL Server's SET.
fn switches(tokens: &[Token]) -> Vec<Change> {
    let commas = tokens.chunks_exact(2).take_while(|pair| pair[1].is(",")).count();
    let (names, rest) = tokens.split_at((2 * commas + 1).min(tokens.len()));
    let value = rest.first().filter(|it| it.is_any(&["on", "off"])).map(std::slice::from_ref);
    names.iter().step_by(2).filter_map(|name| Some(Change::new(name, value?))).collect()
}
