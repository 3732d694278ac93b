//! A database as its own tools write it out.

use crate::{Backend, Db, postgres_program};
use std::process::Command;

impl Db {
    /// The lines of `pg_dump` or of `sqlite3 .dump`, less Longshore's own tables and the error tables of
    /// `t`. Without `rows`, it has only the definitions.
    pub fn dump(&self, rows: bool) -> Vec<String> {
        let mut command;
        if self.backend() == Backend::Postgres {
            command = Command::new(postgres_program("pg_dump"));
            command.args(["-T", "*.longshore_*", "-T", "*.t_(et|uv|log|wt)*", &self.url()]);
            command.args((!rows).then_some("--schema-only"));
        } else {
            command = Command::new("sqlite3");
            command.args([self.name(), if rows { ".dump" } else { ".schema" }]);
        }
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let text = String::from_utf8(output.stdout).unwrap();
        if self.backend() == Backend::Postgres {
            // Each dump has a random key of its own.
            let is_key =
                |line: &str| line.starts_with("\\restrict") || line.starts_with("\\unrestrict");
            return text.lines().filter(|line| !is_key(line)).map(str::to_owned).collect();
        }
        let is_own = |statement: &str| {
            let head = statement.split('(').next().unwrap().to_lowercase();
            ["longshore", "t_et", "t_uv", "t_log", "t_wt"].iter().any(|name| head.contains(name))
        };
        text.split(";\n").filter(|it| !is_own(it)).map(str::to_owned).collect()
    }
}
