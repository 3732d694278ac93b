//! A target's definition, rewritten for its successor.

use crate::sqlite::connection::Sqlite;
use crate::{Datum, MARK, Session, TableName, joined};
use longshore_job::{Flavor, tokens, words};
use longshore_model::fault::Result;
use longshore_model::name::quote;
use rusqlite::Connection;
use rusqlite::config::DbConfig;

/// The first reason why the table `$1` must see each row come and go. `$2` starts Longshore's triggers.
const OBSTACLE: &str = "SELECT CASE
    WHEN (SELECT type FROM pragma_table_list($1) WHERE schema = 'main') IS NOT 'table'
        THEN 'is not an ordinary table'
    WHEN EXISTS (SELECT 1 FROM sqlite_schema AS child, pragma_foreign_key_list(child.name, 'main') AS fk
        WHERE child.type = 'table' AND $1 COLLATE NOCASE IN (child.name, fk.\"table\"))
        THEN 'has a foreign key, or one leads to it'
    WHEN EXISTS (SELECT 1 FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = $1 COLLATE NOCASE
        AND name NOT GLOB $2 || '*:tag:*') THEN 'has a trigger' END";

/// Reading `temp` before it is listed would open it.
const HAS_TEMP: &str = "SELECT 1 FROM pragma_database_list WHERE name = 'temp'";

const TEMP_TRIGGER: &str = "SELECT 'has a trigger' FROM temp.sqlite_schema
    WHERE type = 'trigger' AND tbl_name = $1 COLLATE NOCASE";

/// Oldest first. A row meets them in the opposite order, which decides what a refusal names.
const INDEXES: &str = "SELECT list.name, list.\"unique\", sql, list.origin
    FROM pragma_index_list($1, 'main') AS list
    JOIN sqlite_schema ON type = 'index' AND sqlite_schema.name = list.name ORDER BY list.seq DESC";

const KEY: &str =
    "SELECT name, coll, \"desc\" FROM pragma_index_xinfo($1, 'main') WHERE key ORDER BY seqno";

pub struct Design {
    /// What follows the name in CREATE TABLE.
    pub body: String,
    pub indexes: Vec<Index>,
    /// It has a row in `sqlite_sequence`, once it has had any rows.
    pub counts: bool,
}

pub struct Index {
    /// The target's name for it.
    pub name: String,
    is_unique: bool,
    /// What follows the table's name in CREATE INDEX. `None` if the table's own definition makes it.
    tail: Option<String>,
}

impl Design {
    /// The inner error says why the table can have no successor.
    pub fn of(db: &mut Sqlite, table: &TableName) -> Result<Result<Self, String>> {
        let name = [Datum::from(table.name.as_str())];
        let mut obstacle = db.value(OBSTACLE, &[name[0].clone(), MARK.into()])?;
        if obstacle == Datum::Null && !db.query(HAS_TEMP, &[])?.is_empty() {
            obstacle = db.value(TEMP_TRIGGER, &name)?;
        }
        if let Some(obstacle) = obstacle.text() {
            return Ok(Err(format!("{table} {obstacle}")));
        }
        // A table WITHOUT ROWID is clustered: its rows lie in the index of its primary key.
        let sql = "SELECT sql, wr, (SELECT max(pk) FROM pragma_table_info($1, 'main'))
            FROM sqlite_schema AS own, pragma_table_list($1) AS list
            WHERE own.type = 'table' AND own.name = list.name AND list.schema = 'main'";
        let definition = db.query(sql, &name)?.concat();
        let text = definition[0].string();
        let [is_clustered, has_primary_key] = [1, 2].map(|at| definition[at].number() > 0);
        if words(&text, Flavor::Sqlite).windows(2).any(|pair| pair == ["on", "conflict"]) {
            return Ok(Err(format!("{table} has an ON CONFLICT clause")));
        }
        let listed = db.query(INDEXES, &name)?;
        // A primary key with no index of its own is the row id.
        let is_row_id = listed.iter().all(|row| row[3].text() != Some("pk"));
        let has_key = listed.iter().any(|row| row[1].number() == 1);
        // The rows of records whose keys may have come before arrive last, and row ids would show it.
        if has_key && !is_clustered && !(is_row_id && has_primary_key) {
            return Ok(Err(format!("{table} has a unique key, but numbers its rows as they come")));
        }
        let mut indexes = Vec::new();
        for row in &listed {
            let tail = match row[2].text() {
                Some(sql) => Some(from_bracket(sql).to_owned()),
                None if is_clustered => None,
                None => Some(key_columns(db, &row[0])?),
            };
            indexes.push(Index { name: row[0].string(), is_unique: row[1].number() == 1, tail });
        }
        let body = from_bracket(&text);
        let body = if is_clustered { body.to_owned() } else { without_keys(body, "unique") };
        let counts = tokens(&body, Flavor::Sqlite);
        let counts = counts.iter().any(|(_, word)| word.eq_ignore_ascii_case("autoincrement"));
        Ok(Ok(Self { body, indexes, counts }))
    }

    /// Spelled as SQLite stores it.
    pub fn creation(&self, successor: &str, mark: &str) -> String {
        format!("CREATE TABLE {} /*{mark}*/ {}", quote(successor), self.body)
    }

    /// It has no indexes either.
    pub fn without_primary_key(&self) -> Self {
        Self { body: without_keys(&self.body, "primary"), indexes: Vec::new(), counts: false }
    }

    /// For each index, its name on the successor, and the statement that builds it if one has to.
    pub fn copies(&self, successor: &str) -> Vec<(String, Option<String>)> {
        let copy = |(place, index): (usize, &Index)| {
            let Some(tail) = &index.tail else {
                let number = index.name.rsplit('_').next().unwrap_or_default();
                return (format!("sqlite_autoindex_{successor}_{number}"), None);
            };
            let name = format!("{successor}_{place:05}");
            let kind = if index.is_unique { "UNIQUE INDEX" } else { "INDEX" };
            let sql = format!("CREATE {kind} {} ON {} {tail}", quote(&name), quote(successor));
            (name, Some(sql))
        };
        self.indexes.iter().enumerate().map(copy).collect()
    }
}

/// Old definitions write their strings in double quotes.
pub fn define(db: &Connection, statements: &[String]) -> rusqlite::Result<()> {
    let before = db.db_config(DbConfig::SQLITE_DBCONFIG_DQS_DDL)?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DDL, true)?;
    let defined = statements.iter().try_for_each(|sql| db.execute(sql, []).map(drop));
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DDL, before).and(defined)
}

/// A definition from its first bracket on, which is all that follows the names.
fn from_bracket(sql: &str) -> &str {
    let tokens = tokens(sql, Flavor::Sqlite);
    &sql[tokens.iter().find(|(_, text)| *text == "(").map_or(0, |(place, _)| place.start)..]
}

fn key_columns(db: &mut Sqlite, index: &Datum) -> Result<String> {
    let columns = db.query(KEY, std::slice::from_ref(index))?;
    let columns = columns.iter().map(|row| {
        let order = if row[2].number() == 1 { "DESC" } else { "ASC" };
        format!("{} COLLATE {} {order}", quote(&row[0].string()), quote(&row[1].string()))
    });
    Ok(format!("({})", joined(columns, ", ")))
}

/// Puts a CHECK that always holds in place of each key that starts with this word, since that may stand
/// wherever a key may.
fn without_keys(body: &str, word: &str) -> String {
    let tokens = tokens(body, Flavor::Sqlite);
    let is = |at: usize, word: &str| tokens[at].1.eq_ignore_ascii_case(word);
    let mut changed = body.to_owned();
    for first in (0..tokens.len()).rev().filter(|at| is(*at, word)) {
        let last =
            (first + 1..tokens.len()).take_while(|at| ["key", "asc"].iter().any(|it| is(*at, it)));
        let last = last.last().unwrap_or(first);
        let mut depth = 0;
        let ends = |at: &usize| {
            depth += i32::from(is(*at, "(")) - i32::from(is(*at, ")"));
            depth == 0
        };
        // A table's constraint goes on to the end of its list of columns.
        let list = (last + 1..tokens.len()).find(ends).filter(|_| is(last + 1, "("));
        let end = tokens[list.unwrap_or(last)].0.end;
        changed.replace_range(tokens[first].0.start..end, "CHECK (1)");
    }
    changed
}

#[cfg(test)]
mod tests {
    use super::without_keys;

    #[test]
    fn unique_keys_are_taken_out_of_a_definition_and_nothing_else_is() {
        let body = r#"(a integer PRIMARY KEY, "unique" DEFAULT 'unique' Unique NOT NULL, /* unique */
            CONSTRAINT k UNIQUE ((a) COLLATE nocase, [unique]) UNIQUE(a))"#;
        let bare = r#"(a integer PRIMARY KEY, "unique" DEFAULT 'unique' CHECK (1) NOT NULL, /* unique */
            CONSTRAINT k CHECK (1) CHECK (1))"#;

        assert_eq!(without_keys(body, "unique"), bare);
        assert_eq!(
            without_keys("(a integer Primary Key ASC NOT NULL)", "primary"),
            "(a integer CHECK (1) NOT NULL)"
        );
        assert_eq!(
            without_keys("(a integer, PRIMARY KEY (a DESC))", "primary"),
            "(a integer, CHECK (1))"
        );
    }
}
