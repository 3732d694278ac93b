//! What is particular to MySQL's statements: which commit by themselves, and which a job may hold.

use super::statement::{after, skipping};
use super::tables::name;
use super::{Flavor, Kind, Statement, Token};

/// The verbs that commit by themselves, and do the same or fail if they are run a second time.
const DEFINING: [&str; 8] =
    ["create", "alter", "drop", "truncate", "analyze", "optimize", "grant", "revoke"];

/// The other verbs that a job may use.
const ORDINARY: [&str; 20] = [
    "select",
    "with",
    "values",
    "table",
    "(",
    "insert",
    "replace",
    "update",
    "delete",
    "load",
    "do",
    "call",
    "set",
    "prepare",
    "execute",
    "deallocate",
    "signal",
    "savepoint",
    "release",
    "rollback",
];

/// After SET, these words make it something other than a setting of the session's.
const NO_SETTING: [&str; 8] =
    ["global", "@@global", "persist", "@@persist", "persist_only", "password", "role", "statement"];

/// A statement that commits by itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Definition {
    /// It makes something unless that exists, and changes nothing else.
    AddsIfAbsent,
    /// It makes a table of a query's rows.
    Fills,
    Other,
}

impl<'a> Statement<'a> {
    /// `None` if a rollback takes it back, as in the other databases it always does.
    pub fn definition(&self) -> Option<Definition> {
        let is_defining = self.tokens[0].is_any(&DEFINING) || self.tokens[0].is("rename");
        if self.flavor != Flavor::Mysql || !is_defining || self.after_temporary().is_some() {
            return None;
        }
        let created = self.after("create").map(|rest| skipping(rest, &["or replace", "unique"]));
        let is_table = created.is_some_and(|it| after(it, "table").is_some());
        Some(match created.and_then(|it| it.get(1..)) {
            _ if is_table && self.tokens.iter().any(|it| it.is("select")) => Definition::Fills,
            Some(rest) if after(rest, "if not exists").is_some() => Definition::AddsIfAbsent,
            _ => Definition::Other,
        })
    }

    /// Whether it runs statements that are not its own text.
    pub fn runs_unseen_sql(&self) -> bool {
        self.tokens[0].is_any(&["call", "execute"])
    }

    /// The temporary tables that it makes or drops, each with whether it is made.
    pub fn temporary_tables(&self) -> Vec<(String, bool)> {
        let rest = self.after_temporary().unwrap_or_default();
        let (mut list, mut names) = (skipping(rest, &["if exists", "if not exists"]), Vec::new());
        while let Some((table, rest)) = name(list, self.flavor) {
            names.push((table.name.text, self.tokens[0].is("create")));
            list = after(rest, ",").unwrap_or_default();
        }
        names
    }

    fn after_temporary(&self) -> Option<&[Token<'a>]> {
        let rest = self.after("create").or(self.after("drop"))?;
        after(skipping(rest, &["or replace"]), "temporary table")
    }

    /// The variables that a SET gives values, in lower case. A user's own start with `@`.
    pub fn variables_set(&self) -> Vec<String> {
        let names = self.assignments().into_iter().map(|(name, _)| name);
        names.filter(|name| name != "names").collect()
    }

    /// Each name in a SET, and the tokens of its value.
    pub(super) fn assignments(&self) -> Vec<(String, &[Token<'a>])> {
        let scopes = ["session", "local", "@@session .", "@@local ."];
        let parts = self.after("set").unwrap_or_default().split(|it| it.is(","));
        let parts = parts.filter_map(|part| skipping(part, &scopes).split_first());
        parts
            .map(|(name, value)| (name.content().trim_start_matches("@@").to_lowercase(), value))
            .collect()
    }

    pub(super) fn mysql_refusal(&self) -> Option<String> {
        let verb = &self.tokens[0];
        let is_swap = verb.is("rename")
            || (verb.is("alter")
                && (self.has("exchange partition")
                    || self.tokens.iter().filter(|it| it.is("rename")).count() > 1));
        let why = match () {
            () if is_swap => {
                "this commits by itself, and if it ran again after a crash it could swap the names \
                 back; run it apart from the job"
            }
            () if verb.is("use") => {
                "a job stays in the database of its URL; leave this statement out"
            }
            () if !verb.is_any(&DEFINING) && !verb.is_any(&ORDINARY) => {
                let verb = longshore_model::text::abridged(verb.text, 20).to_uppercase();
                return Some(format!(
                    "{verb} is not known to leave the transaction open; run it apart from the job"
                ));
            }
            () if verb.is("load")
                && (self.has("local infile") || self.after("load data").is_none()) =>
            {
                "Longshore hands the server no file; load it with a step of its own"
            }
            () if self.has("release_all_locks") => {
                "release_all_locks would free Longshore's lock on the job"
            }
            () if verb.is("set")
                && (self.after("set default").is_some()
                    || self.tokens.iter().any(|it| it.is_any(&NO_SETTING))) =>
            {
                "a job may set only the variables of its own session; leave this statement out"
            }
            () if self.fills_variable() => {
                "a resumed run could not give this variable its value again; SET it to a constant or \
                 a job variable, or write the query where the value is used"
            }
            () => return None,
        };
        Some(why.into())
    }

    /// Whether it gives a variable some value other than a constant.
    fn fills_variable(&self) -> bool {
        let is_variable = |it: &Token| it.kind == Kind::Word && it.text.starts_with('@');
        let is_constant = |(name, value): &(String, &[Token])| {
            let is_word = |it: &Token| matches!(it.kind, Kind::Word | Kind::Name);
            let takes_words =
                !name.starts_with('@') && !value.iter().any(|it| it.is("(") || is_variable(it));
            takes_words
                || value.iter().all(|it| !is_word(it) || it.is_any(&["null", "true", "false"]))
        };
        let tails = || (0..self.tokens.len()).map(|place| &self.tokens[place..]);
        match self.after("set") {
            Some(_) => !self.assignments().iter().all(is_constant),
            None if self.defines_routine() => false,
            None => tails().any(|tail| match tail {
                [into, variable, ..] if into.is("into") => is_variable(variable),
                [variable, rest @ ..] => is_variable(variable) && after(rest, ": =").is_some(),
                [] => false,
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::statements;
    use super::{Definition::*, Flavor};

    #[test]
    fn statements_end_where_mysql_ends_them() {
        for all in [
            &[r"SELECT 'a\';b', `c;`, 1--1", "SELECT 2 # ;\n + 1"][..],
            &[
                "CREATE PROCEDURE p() BEGIN IF a THEN SET @end = CASE WHEN b THEN 1 END; END IF; END",
                "DO 1",
            ],
            &[
                "DO 1",
                "CREATE DEFINER = me@here TRIGGER g BEFORE INSERT ON t FOR EACH ROW IF a THEN DO 1; END IF",
            ],
        ] {
            let sql = all.join(";\n") + ";";
            let found = statements(&sql, Flavor::Mysql).unwrap();
            assert_eq!(Vec::from_iter(found.iter().map(|it| it.text)), all);
        }
        assert!(statements("SELECT 1 /*! ; COMMIT */", Flavor::Mysql).is_err());
    }

    #[test]
    fn what_commits_by_itself_is_told_from_what_does_not() {
        for (sql, expected) in [
            ("/* new */ Create TABLE IF NOT EXISTS t (id int)", Some(AddsIfAbsent)),
            ("CREATE TABLE IF NOT EXISTS t AS SELECT 1", Some(Fills)),
            ("CREATE OR REPLACE VIEW v AS SELECT 1", Some(Other)),
            ("ANALYZE TABLE t", Some(Other)),
            ("CREATE TEMPORARY TABLE t AS SELECT 1", None),
            ("DELETE FROM t WHERE note = 'drop'", None),
        ] {
            assert_eq!(statements(sql, Flavor::Mysql).unwrap()[0].definition(), expected, "{sql}");
        }
        assert_eq!(statements("DROP TABLE t", Flavor::Postgres).unwrap()[0].definition(), None);
    }

    #[test]
    fn what_would_break_a_promise_is_refused() {
        let refusal = |sql| statements(sql, Flavor::Mysql).unwrap()[0].refusal();
        for (sql, why) in [
            ("LOCK TABLES t WRITE", "LOCK is not known"),
            ("START TRANSACTION", "Longshore opens"),
            ("RENAME TABLE a TO c, b TO a, c TO b", "swap the names"),
            ("LOAD DATA LOCAL INFILE 'x' INTO TABLE t", "no file"),
            ("SET foreign_key_checks = 0, @@SESSION.sql_mode = ''", "sql_mode"),
            ("SET autocommit = 0", "autocommit"),
            ("SET NAMES latin1", "names"),
            ("SET GLOBAL max_connections = 9", "its own session"),
            ("SET @day = curdate()", "a resumed run"),
            ("SELECT max(id) INTO @last FROM t", "a resumed run"),
        ] {
            assert!(refusal(sql).is_some_and(|it| it.contains(why)), "{sql}: {:?}", refusal(sql));
        }
        for sql in
            ["SET foreign_key_checks = OFF, @day = '2026-01-01'", "CALL p()", "SET NAMES utf8mb4"]
        {
            assert_eq!(refusal(sql), None, "{sql}");
        }
    }
}
