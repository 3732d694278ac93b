//! A job's own SQL, and what it leaves in the session.

use super::connection::{Mysql, Written};
use super::statement::Heed;
use crate::sql_text::shown_row;
use crate::{Datum, JobSql, Session, SessionState, TemporaryObject};
use longshore_job::{Definition, Flavor, Statement, statements};
use longshore_model::fault::{Fault, Result};
use longshore_model::name::quote;

impl JobSql for Mysql {
    /// What a procedure or a prepared statement does cannot be seen, so the server is told to refuse a
    /// commit. That takes XA, which not every cluster has, so no other job uses it.
    fn foresee(&mut self, sql: &[&String]) -> Result<()> {
        let all: Vec<_> =
            sql.iter().flat_map(|it| statements(it, Flavor::Mysql)).flatten().collect();
        let changes = all.iter().filter(|it| it.definition().is_none()).map(|it| it.text);
        self.refuse_writes_without_rollback(changes, "the job's SQL")?;
        if !self.is_strict && all.iter().any(Statement::runs_unseen_sql) {
            if !self.server.is_mariadb {
                // Otherwise there can be no temporary tables. It is unknown before 8.0.29.
                _ = self.look_up("SET xa_detach_on_prepare = OFF", &[]);
            }
            self.is_strict = true;
        }
        Ok(())
    }

    fn job_script(&mut self, sql: &str) -> Result<()> {
        let all = statements(sql, Flavor::Mysql).map_err(Fault::job)?;
        all.iter().try_for_each(|statement| self.job_statement(statement))
    }

    /// Whatever it writes is taken back.
    fn first_rows(&mut self, query: &str, most: usize) -> Result<Vec<String>> {
        self.look_up(&format!("SAVEPOINT longshore_read; SET sql_select_limit = {most}"), &[])?;
        let answer = self.send(query.as_bytes(), Heed::None, most);
        let undo = format!("SET sql_select_limit = {}; ROLLBACK TO longshore_read", u64::MAX);
        let undone = self.look_up(&undo, &[]);
        let answer = answer.and_then(|answer| undone.map(|_| answer))?;
        let names: Vec<_> = answer.columns.iter().map(|it| it.name_str()).collect();
        let shown = |row: &Vec<Datum>| {
            shown_row(names.iter().map(|it| &**it).zip(row.iter().map(Datum::shown)))
        };
        Ok(answer.rows.iter().map(shown).collect())
    }

    fn reset_session(&mut self) -> Result<()> {
        for name in std::mem::take(&mut self.job_settings) {
            let first = match name.as_str() {
                "foreign_key_checks" => "1",
                name if name.starts_with('@') => "NULL",
                _ => "DEFAULT",
            };
            self.look_up(&format!("SET {name} = {first}"), &[])?;
        }
        Ok(())
    }

    /// What a trigger or a procedure goes on to do is not followed.
    fn contain(&mut self, _commands: &[String], _sequences: bool) -> Result<Option<String>> {
        Ok(None)
    }
}

impl Mysql {
    fn job_statement(&mut self, statement: &Statement) -> Result<()> {
        if let Some(definition) = statement.definition() {
            if self.transaction.as_ref().is_some_and(|it| it.is_trial) {
                return Err(Fault::job("a definition cannot be tried, since it commits by itself"));
            }
            self.define(statement.text)?;
            self.note_write(if definition == Definition::Fills {
                Written::Job
            } else {
                Written::Nothing
            });
            return Ok(());
        }
        if !statement.is_setting() {
            self.note_write(Written::Job);
        }
        self.send(statement.text.as_bytes(), Heed::None, 0)?;
        self.job_settings.extend(statement.variables_set());
        for (name, is_made) in statement.temporary_tables() {
            if !is_made {
                self.job_tables.remove(&name);
            } else if self.job_tables.insert(name.clone()) {
                // A rollback would leave it, and the statement may be run again.
                self.undo_at_rollback(format!("DROP TEMPORARY TABLE IF EXISTS {}", quote(&name)));
            }
        }
        if statement.runs_unseen_sql() {
            self.script(&self.server.settings.clone())?;
        }
        Ok(())
    }
}

impl SessionState for Mysql {
    /// The server lists none, so these are the ones that the job's SQL was seen to make.
    fn temporary_objects(&mut self) -> Result<Vec<TemporaryObject>> {
        let mut found = Vec::new();
        for name in self.job_tables.clone() {
            if self.show_create(&name)?.is_some_and(|it| it.starts_with("CREATE TEMPORARY")) {
                found.push(TemporaryObject {
                    kind: "temporary table".into(),
                    name,
                    acts_unnamed: false,
                });
            } else {
                self.job_tables.remove(&name);
            }
        }
        Ok(found)
    }
}
