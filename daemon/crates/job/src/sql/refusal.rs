//! The statements that a job may not hold, since they would break Longshore's promises.

use super::session::Change;
use super::statement::{after, skipping};
use super::{Flavor, Kind, Statement, Token};

const ON: &[&str] = &["on", "true", "yes", "1"];
const OFF: &[&str] = &["off", "false", "no", "0"];
const DURABILITY: &str = "a commit has to outlast a crash, and a rollback has to work";
const TRANSACTIONS: &str = "Longshore opens the transactions";
const CUTTING: &str = "no value may be cut or changed unseen";
const READING: &str = "Longshore's own SQL depends on it";

/// A setting, the words that its value may have, and why it may have no others.
type Guarded = (&'static str, &'static [&'static str], &'static str);

const SQLITE: [Guarded; 7] = [
    ("journal_mode", &["wal"], DURABILITY),
    ("synchronous", &[], DURABILITY),
    ("writable_schema", OFF, "it lets a statement damage the file"),
    ("schema_version", &[], "it can damage the file"),
    ("hard_heap_limit", &[], "it holds for every job in the process"),
    ("query_only", OFF, READING),
    ("count_changes", OFF, READING),
];

const POSTGRES: [Guarded; 9] = [
    (
        "synchronous_commit",
        &["on", "true", "yes", "1", "local", "remote_write", "remote_apply"],
        DURABILITY,
    ),
    ("standard_conforming_strings", ON, READING),
    ("client_encoding", &["utf8", "utf", "8", "unicode"], READING),
    ("names", &["utf8", "utf", "8", "unicode"], READING),
    ("bytea_output", &["hex"], READING),
    ("datestyle", &["iso", "dmy", "mdy", "ymd", "euro", "european", "us", "noneuropean"], READING),
    ("default_transaction_read_only", OFF, READING),
    ("characteristics", &[], TRANSACTIONS),
    ("all", &[], "Longshore has settings of its own among them"),
];

const MSSQL: [Guarded; 9] = [
    ("implicit_transactions", &[], TRANSACTIONS),
    ("ansi_defaults", &[], TRANSACTIONS),
    ("quoted_identifier", ON, "it changes what double quotes mean"),
    ("noexec", OFF, READING),
    ("parseonly", OFF, READING),
    ("fmtonly", OFF, READING),
    ("showplan_all", OFF, READING),
    ("showplan_text", OFF, READING),
    ("showplan_xml", OFF, READING),
];

const MYSQL: [Guarded; 21] = [
    ("autocommit", &[], TRANSACTIONS),
    ("completion_type", &[], TRANSACTIONS),
    ("transaction", &[], TRANSACTIONS),
    ("transaction_isolation", &[], TRANSACTIONS),
    ("transaction_read_only", &[], TRANSACTIONS),
    ("tx_isolation", &[], TRANSACTIONS),
    ("tx_read_only", &[], TRANSACTIONS),
    ("sql_mode", &[], CUTTING),
    ("sql_notes", ON, CUTTING),
    ("max_error_count", &[], CUTTING),
    ("unique_checks", ON, "a key that is there would go unnoticed"),
    ("time_zone", &["00", "utc"], "Longshore writes instants in UTC"),
    ("names", &["utf8mb4"], READING),
    ("character", &[], READING),
    ("charset", &[], READING),
    ("character_set_client", &[], READING),
    ("character_set_connection", &[], READING),
    ("character_set_results", &[], READING),
    ("sql_select_limit", &[], READING),
    ("sql_safe_updates", OFF, READING),
    ("max_sort_length", &[], READING),
];

impl Statement<'_> {
    /// Why a job may not run it, and what to do.
    pub fn refusal(&self) -> Option<String> {
        if self.controls_transaction() {
            let why = "Longshore opens and commits the transaction; leave this statement out";
            return Some(why.into());
        }
        if self.flavor == Flavor::Mysql
            && let Some(why) = self.mysql_refusal()
        {
            return Some(why);
        }
        if let Some(what) = self.needs_no_transaction() {
            return Some(format!("{what} cannot run in a transaction; run it apart from the job"));
        }
        if self.flavor == Flavor::Sqlite
            && self.tokens.iter().any(|it| it.is_parameter(self.flavor))
        {
            let why =
                "a parameter would be NULL here, where there are no fields; use a ${VARIABLE}";
            return Some(why.into());
        }
        if self.flavor == Flavor::Mssql && self.uses_another_database() {
            return Some("a job stays in the database of its URL; leave this statement out".into());
        }
        if self.flavor == Flavor::Postgres && self.has("pg_advisory_unlock_all") {
            return Some("pg_advisory_unlock_all would free Longshore's lock on the job".into());
        }
        if self.hides_setting() {
            let why = "a resumed run could not make this setting again; make it in a statement of \
                       its own, with a constant or a job variable, or make it local";
            return Some(why.into());
        }
        self.changes().iter().find_map(|change| forbidden(change, self.flavor))
    }

    /// Whether it runs this keyword or function, wherever that stands.
    pub(super) fn has(&self, phrase: &str) -> bool {
        self.each_after(phrase).next().is_some()
    }

    fn each_after(&self, phrase: &str) -> impl Iterator<Item = &[Token<'_>]> {
        let places = if self.defines_routine() { 0..0 } else { 0..self.tokens.len() };
        places.filter_map(move |place| after(&self.tokens[place..], phrase))
    }

    /// Whether it begins or ends a transaction. A job may have savepoints, if their names do not start
    /// with `longshore`.
    fn controls_transaction(&self) -> bool {
        let is_own = |name: Option<&Token>| {
            name.is_some_and(|it| !it.content().to_lowercase().starts_with("longshore"))
        };
        if self.flavor == Flavor::Mssql {
            // These are reserved words, and may start a statement anywhere.
            let is_partial = |rest: &[Token]| {
                let name = after(rest, "tran").or(after(rest, "transaction")).unwrap_or_default();
                let is_saved = |name: &Token| name.kind != Kind::Sign && !name.is_any(&VERBS);
                is_own(name.first().filter(|it| is_saved(it)))
            };
            let begins = ["begin tran", "begin transaction", "begin distributed", "commit"];
            return begins.iter().any(|phrase| self.has(phrase))
                || !self.each_after("rollback").all(is_partial);
        }
        let (verb, rest) = (&self.tokens[0], &self.tokens[1..]);
        let is_partial = after(skipping(rest, &["work", "transaction"]), "to").is_some();
        if verb.is_any(&["savepoint", "release"]) || (verb.is("rollback") && is_partial) {
            return !is_own(rest.last());
        }
        verb.is_any(&["begin", "start", "commit", "end", "rollback", "abort"])
            || self.after("prepare transaction").is_some()
    }

    fn uses_another_database(&self) -> bool {
        // USE HINT and USE PLAN are options of a query.
        self.each_after("use").any(|it| !it.first().is_some_and(|it| it.is_any(&["hint", "plan"])))
    }

    /// The name of a statement that cannot run in a transaction. The database would refuse it too, but
    /// in `after` only once the records are loaded.
    fn needs_no_transaction(&self) -> Option<String> {
        let phrases: &[&str] = match self.flavor {
            Flavor::Sqlite => &["vacuum"],
            Flavor::Mysql => &[],
            Flavor::Postgres => &[
                "vacuum",
                "create index concurrently",
                "create unique index concurrently",
                "drop index concurrently",
                "reindex index concurrently",
                "reindex table concurrently",
                "create database",
                "drop database",
                "alter system",
                "discard all",
            ],
            Flavor::Mssql => &["create database", "alter database", "drop database", "backup"],
        };
        phrases.iter().find(|phrase| self.after(phrase).is_some()).map(|it| it.to_uppercase())
    }
}

/// What may follow SQL Server's `ROLLBACK TRANSACTION` and not be a savepoint's name.
const VERBS: [&str; 20] = [
    "alter",
    "begin",
    "create",
    "declare",
    "delete",
    "drop",
    "else",
    "end",
    "exec",
    "execute",
    "if",
    "insert",
    "merge",
    "print",
    "raiserror",
    "return",
    "select",
    "set",
    "truncate",
    "update",
];

fn forbidden(change: &Change, flavor: Flavor) -> Option<String> {
    let guarded: &[Guarded] = match flavor {
        Flavor::Sqlite => &SQLITE,
        Flavor::Postgres => &POSTGRES,
        Flavor::Mssql => &MSSQL,
        Flavor::Mysql => &MYSQL,
    };
    let (name, allowed, why) = guarded.iter().find(|(name, ..)| *name == change.name)?;
    let is_allowed = |word: &String| allowed.contains(&word.as_str());
    (change.value.is_empty() || !change.value.iter().all(is_allowed)).then(|| {
        let name = if *name == "all" { "all settings" } else { name };
        format!("a job cannot change {name} so, since {why}; leave this statement out")
    })
}
