//! What SQLite's tables can have, beyond constraints, indexes and plain triggers.

use super::features::features;

const COLUMNS: &str = "id integer PRIMARY KEY, v text CHECK (v <> 'bad')";

/// The plain table, a table `log`, and then `more`.
fn with(more: &str) -> String {
    format!("CREATE TABLE t ({COLUMNS}); CREATE TABLE log (id integer PRIMARY KEY, v text); {more}")
}

fn on_conflict(action: &str) -> String {
    format!(
        "CREATE TABLE t (id integer PRIMARY KEY,
             v text UNIQUE ON CONFLICT {action} NOT NULL ON CONFLICT {action} DEFAULT 'none')"
    )
}

features! { Sqlite;
    a_strict_table: "CREATE TABLE t (id int PRIMARY KEY, v text CHECK (v <> 'bad'), more any) STRICT",
    a_table_without_row_ids: format!("CREATE TABLE t ({COLUMNS}) WITHOUT ROWID"),
    a_descending_key_that_is_no_row_id: "CREATE TABLE t (id integer PRIMARY KEY DESC, v text)",
    columns_named_like_the_row_id: format!(
        "CREATE TABLE t ({COLUMNS}, rowid text DEFAULT 'r', oid AS (id * 2), _rowid_ AS (v) STORED)"
    ),
    a_table_made_from_a_query: "CREATE TABLE t AS SELECT CAST(1 AS int) AS id, CAST('z' AS text) AS v",
    conflicts_that_fail: on_conflict("FAIL"),
    conflicts_that_roll_back: on_conflict("ROLLBACK"),
    conflicts_that_are_ignored: on_conflict("IGNORE"),
    conflicts_that_replace: on_conflict("REPLACE"),
    a_conflict_clause_in_a_trigger: with(
        "CREATE TRIGGER i AFTER INSERT ON t BEGIN INSERT OR REPLACE INTO log VALUES (0, new.v); END;
         CREATE TRIGGER u AFTER UPDATE OF v ON t BEGIN INSERT OR IGNORE INTO log VALUES (1, new.v); END"
    ),
    a_conflict_clause_in_the_table_and_another_in_its_trigger: format!(
        "{}; CREATE TABLE log (id integer PRIMARY KEY, v text);
         CREATE TRIGGER i AFTER INSERT ON t BEGIN INSERT OR REPLACE INTO log VALUES (0, new.v); END",
        on_conflict("ABORT")
    ),
    a_column_named_conflict_and_a_clause_in_a_trigger: format!(
        "CREATE TABLE t ({COLUMNS}, conflict text); CREATE TABLE log (id integer PRIMARY KEY);
         CREATE TRIGGER i AFTER INSERT ON t BEGIN INSERT OR IGNORE INTO log VALUES (0); END"
    ),
    triggers_that_skip_rows: with(
        "CREATE TRIGGER i BEFORE INSERT ON t WHEN new.id = 17 BEGIN SELECT RAISE(IGNORE); END;
         CREATE TRIGGER u BEFORE UPDATE ON t WHEN old.id = 15 BEGIN SELECT RAISE(IGNORE); END;
         CREATE TRIGGER d BEFORE DELETE ON t WHEN old.id = 16 BEGIN SELECT RAISE(IGNORE); END"
    ),
    a_trigger_that_changes_its_own_table: with(
        "CREATE TRIGGER i AFTER INSERT ON t BEGIN DELETE FROM t WHERE id = new.id - 1; END;
         CREATE TRIGGER u AFTER UPDATE ON t BEGIN UPDATE t SET v = upper(v) WHERE id = new.id; END"
    ),
    triggers_that_keep_a_full_text_index: with(
        "CREATE VIRTUAL TABLE words USING fts5(v);
         CREATE TRIGGER i AFTER INSERT ON t BEGIN INSERT INTO words (rowid, v) VALUES (new.id, new.v); END;
         CREATE TRIGGER u AFTER UPDATE ON t BEGIN UPDATE words SET v = new.v WHERE rowid = new.id; END;
         CREATE TRIGGER d AFTER DELETE ON t BEGIN DELETE FROM words WHERE rowid = old.id; END"
    ),
    a_spatial_index: "CREATE VIRTUAL TABLE t USING rtree(id, low, high, +v)",
}
