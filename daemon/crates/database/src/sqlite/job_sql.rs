//! Running a job's own SQL.

use super::connection::Sqlite;
use super::session::datum;
use crate::sql_text::shown_row;
use crate::{JobSql, Session, SessionState, TemporaryObject, literal};
use longshore_job::{Flavor, statements};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::name::quote;
use rusqlite::config::DbConfig;

impl JobSql for Sqlite {
    /// Inside a transaction, nothing that the SQL does can commit.
    fn job_script(&mut self, sql: &str) -> Result<()> {
        let is_inside = !self.connection.is_autocommit();
        self.connection.commit_hook(Some(move || is_inside)).map_err(|error| self.fault(error))?;
        let done = run_each(self, sql);
        self.connection.commit_hook(None::<fn() -> bool>).map_err(|error| self.fault(error))?;
        if is_inside && self.connection.is_autocommit() {
            return done
                .and(Err(Fault::new(Cause::Database, "the statement ended the transaction")));
        }
        done
    }

    fn first_rows(&mut self, query: &str, most: usize) -> Result<Vec<String>> {
        // Else a name in double quotes that no column has would pass for a string.
        self.validate(&format!("SELECT 1 FROM ({query}\n)"))?;
        self.with(|connection| {
            let mut statement = connection.prepare(query)?;
            let names: Vec<_> = statement.column_names().map(str::to_owned).collect();
            let rows = statement.raw_query().mapped(|row| {
                let cell = |at: usize| {
                    row.get_ref(at).map(|value| (names[at].as_str(), datum(value).shown()))
                };
                Ok(shown_row(
                    (0..names.len()).map(cell).collect::<rusqlite::Result<Vec<_>>>()?.into_iter(),
                ))
            });
            rows.take(most).collect()
        })
    }

    fn reset_session(&mut self) -> Result<()> {
        enforce_foreign_keys(self, true)
    }

    /// A rollback takes back everything that a job may do.
    fn contain(&mut self, _commands: &[String], _sequences: bool) -> Result<Option<String>> {
        Ok(None)
    }
}

/// Only a pragma makes a setting, and none can hide in another statement.
impl SessionState for Sqlite {
    fn temporary_objects(&mut self) -> Result<Vec<TemporaryObject>> {
        // Reading `temp` before it is listed would open it, and `PRAGMA temp_store` would then fail.
        let listed = "SELECT name FROM pragma_database_list WHERE name <> 'main'";
        let mut objects = Vec::new();
        for database in self.query(listed, &[])?.concat() {
            let database = database.string();
            let sql = if database == "temp" {
                "SELECT 'temporary ' || type, name, type = 'trigger' FROM temp.sqlite_schema
                WHERE type <> 'index' AND name NOT GLOB 'sqlite_*' AND name <> 'longshore_pack'"
                    .to_owned()
            } else {
                format!(
                    "SELECT 'attached database', {}, 0
                    UNION ALL SELECT 'attached ' || type, name, 0 FROM {}.sqlite_schema
                    WHERE type IN ('table', 'view')
                    AND name COLLATE NOCASE NOT IN (SELECT name FROM main.sqlite_schema)",
                    literal(&database),
                    quote(&database)
                )
            };
            objects.extend(self.query(&sql, &[])?.iter().map(|row| TemporaryObject::from_row(row)));
        }
        Ok(objects)
    }
}

fn run_each(db: &mut Sqlite, sql: &str) -> Result<()> {
    let statements = statements(sql, Flavor::Sqlite);
    for statement in statements.map_err(|why| Fault::new(Cause::Database, why))? {
        match foreign_keys(statement.text) {
            // The pragma does nothing inside a transaction, where this call still does.
            Some(on) => enforce_foreign_keys(db, on)?,
            None => db.script(statement.text)?,
        }
    }
    Ok(())
}

fn enforce_foreign_keys(db: &mut Sqlite, on: bool) -> Result<()> {
    let set = db.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY, on);
    set.map(drop).map_err(|error| db.fault(error))
}

/// What a `PRAGMA foreign_keys` sets. SQLite itself is asked, since it has many spellings for each.
fn foreign_keys(statement: &str) -> Option<bool> {
    let tokens = longshore_job::tokens(statement, Flavor::Sqlite);
    let is = |token: &(_, &str), word: &str| {
        token.1.trim_matches(['"', '\'', '`', '[', ']']).eq_ignore_ascii_case(word)
    };
    let name = tokens.iter().take(4).position(|token| is(token, "foreign_keys"))?;
    if !is(&tokens[0], "pragma") || name + 1 == tokens.len() {
        return None;
    }
    let idle = rusqlite::Connection::open_in_memory().ok()?;
    idle.execute_batch(statement).ok()?;
    idle.db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY).ok()
}
