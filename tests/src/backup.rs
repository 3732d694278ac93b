//! Taking a database back to an earlier time, as its administrator would.

use crate::{Backend, Db, postgres_program};
use std::fs;
use std::path::Path;
use std::process::Command;
use tempfile::NamedTempFile;

/// A copy of a SQLite file, or what `pg_dump` wrote. On the other servers
/// the tables' rows are copied, and a table that is dropped stays gone.
pub struct Backup(NamedTempFile);

impl Db {
    pub fn back_up(&self) -> Backup {
        let file = NamedTempFile::new().unwrap();
        match self.backend() {
            Backend::Sqlite => _ = fs::copy(self.name(), &file).unwrap(),
            Backend::Postgres => self.client("pg_dump", &[], file.path()),
            Backend::Mysql => {
                for table in self.rows("SHOW TABLES") {
                    self.exec(&format!("CREATE TABLE kept_{table} AS SELECT * FROM {table}"));
                }
            }
            Backend::Mssql => {
                for table in self.tables() {
                    self.exec(&format!("SELECT * INTO kept_{table} FROM {table}"));
                }
            }
        }
        Backup(file)
    }

    /// Throws away all that has happened since the backup.
    pub fn restore(&self, Backup(file): &Backup) {
        if self.backend() == Backend::Sqlite {
            fs::copy(file, self.name()).unwrap();
        } else if self.backend() != Backend::Postgres {
            let tables = if self.is_mysql() { self.rows("SHOW TABLES") } else { self.tables() };
            for table in tables.iter().filter(|it| self.has_table(&format!("kept_{it}"))) {
                self.exec(&format!(
                    "DELETE FROM {table}; INSERT INTO {table} SELECT * FROM kept_{table}"
                ));
            }
        } else {
            self.exec("DROP SCHEMA public CASCADE; CREATE SCHEMA public");
            self.client("psql", &["--no-psqlrc", "--set=ON_ERROR_STOP=1"], file.path());
        }
    }

    fn client(&self, program: &str, flags: &[&str], file: &Path) {
        let mut command = Command::new(postgres_program(program));
        command.env_clear().args(flags).arg("--file").arg(file).arg(self.url());
        let output = command.output().unwrap();
        assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
    }
}
