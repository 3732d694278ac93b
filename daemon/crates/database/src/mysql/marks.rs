//! A table's mark is its comment, which CREATE TABLE itself gives it.
//!
//! A dry run makes temporary tables instead, and only pretends to drop any other.

use super::connection::{Mysql, Written};
use super::dialect::string;
use super::error::{self, NO_PRIMARY_KEY, TABLE_EXISTS};
use crate::{Locks, Marks, Presence, TableName, UNCLAIMED};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::name::{SqlName, quote};

const OPTIONS: &str = "ENGINE = InnoDB ROW_FORMAT = DYNAMIC DEFAULT CHARACTER SET utf8mb4";

/// For a server that takes no table without a primary key.
const HIDDEN_KEY: &str = "longshore_row bigint NOT NULL AUTO_INCREMENT INVISIBLE PRIMARY KEY";

impl Marks for Mysql {
    fn create(&mut self, table: &TableName, columns: &str, mark: &str) -> Result<()> {
        self.check_home(table)?;
        let mut create = |columns: &str| {
            if self.is_dry() {
                self.make_temporary(&table.sql(), &format!("({columns}) {OPTIONS}"))?;
                self.pretended.insert(table.name.clone(), Presence::Marked(mark.into()));
                return Ok(());
            }
            let (table, mark) = (table.sql(), string(mark));
            self.define_aside(&format!("CREATE TABLE {table} ({columns}) {OPTIONS} COMMENT {mark}"))
        };
        match create(columns) {
            Err(fault) if NO_PRIMARY_KEY.contains(&error::number(&fault)) => {
                create(&format!("{columns}, {HIDDEN_KEY}"))
            }
            // The other connection of an attempt that was killed has only just made it.
            Err(fault) if error::number(&fault) == TABLE_EXISTS => {
                Err(Fault::new(Cause::Busy, fault.message))
            }
            created => created,
        }
    }

    /// It is marked until the transaction commits, and dropped if that is rolled back.
    fn create_target(&mut self, name: &SqlName, sql: &str) -> Result<()> {
        let table = self.named(name);
        self.check_home(&table)?;
        self.exclude_other_setups()?;
        if self.presence(&table)? == Presence::Absent {
            if self.is_dry() {
                self.make_temporary(&table.sql(), &sql[sql.find(" (\n").unwrap_or(0)..])?;
                self.pretended.insert(table.name.clone(), Presence::Foreign);
                return Ok(());
            }
            self.define(&format!("{sql} ENGINE = InnoDB COMMENT {}", string(UNCLAIMED)))?;
            self.undo_at_rollback(format!("DROP TABLE IF EXISTS {}", table.sql()));
        }
        self.claim(&table)
    }

    /// A crash can leave it, where the next attempt finds it.
    fn add_column(&mut self, table: &TableName, name: &str, declared: &str) -> Result<()> {
        let (table, name) = (table.sql(), quote(name));
        self.define(&format!("ALTER TABLE {table} ADD {name} {declared} NULL"))?;
        self.undo_at_rollback(format!("ALTER TABLE {table} DROP COLUMN {name}"));
        Ok(())
    }

    /// The first release loaded no MySQL.
    fn adopt(&mut self, _table: &TableName, _mark: &str) -> Result<()> {
        Ok(())
    }

    fn presence(&mut self, table: &TableName) -> Result<Presence> {
        if table.schema != self.server.database {
            self.check_home(table)?;
        }
        if let Some(pretended) = self.pretended.get(&table.name) {
            return Ok(pretended.clone());
        }
        let sql = "SELECT table_comment FROM information_schema.tables \
            WHERE table_schema = database() AND table_name = $1";
        let found = self.look_up(sql, &[table.name.as_str().into()])?;
        Ok(found.first().map_or(Presence::Absent, |row| Presence::of(row[0].text())))
    }

    fn drop_table(&mut self, table: &TableName) -> Result<()> {
        if self.is_dry() {
            self.look_up(&format!("DROP TEMPORARY TABLE IF EXISTS {}", table.sql()), &[])?;
            self.pretended.insert(table.name.clone(), Presence::Absent);
            return Ok(());
        }
        self.impatiently(|db, setting| {
            let sql = format!("{setting}; DROP TABLE {}", table.sql());
            if db.written() == Written::Job { db.define_aside(&sql) } else { db.define(&sql) }
        })
    }
}

impl Mysql {
    /// Takes the mark off a new target, once the transaction has committed.
    pub fn claim(&mut self, table: &TableName) -> Result<()> {
        match self.presence(table)? == Presence::Marked(UNCLAIMED.into()) {
            true => self.define_later(format!("ALTER TABLE {} COMMENT ''", table.sql())),
            false => Ok(()),
        }
    }
}
