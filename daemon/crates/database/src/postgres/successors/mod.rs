//! A successor is made `LIKE` its target, and takes its place by DROP and RENAME.
//!
//! The queries beside this file write the statements from the catalog. Whatever they do not reproduce
//! is a reason in `obstacle.sql`. Should they miss something, the table's portrait changes, and the swap
//! is taken back.

mod portrait;
mod snapshots;

use super::connection::Postgres;
use super::settings::for_a_while;
use crate::{Blueprint, Database, Datum, Marks, Session, Successors, TableName};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::name::quote;
use portrait::Portrait;
use std::time::Duration;

const OBSTACLE: &str = include_str!("obstacle.sql");
const CREATION: &str = include_str!("creation.sql");
const INDEXES: &str = include_str!("indexes.sql");
const HANDOVER: &str = include_str!("handover.sql");

/// New readers queue behind a swap that waits for its locks, so it waits only this long at a time.
const LOCK_TIMEOUT: &str = "100ms";

/// It tries this many times, and lets the queue drain for this long in between.
const TRIES: (usize, Duration) = (5, Duration::from_millis(100));

/// For sorting an index, unless the server's administrator or the job has chosen an amount.
const SORT_MEMORY: &str = "256MB";

const HAS_USUAL_MEMORY: &str =
    "SELECT 1 FROM pg_settings WHERE name = 'maintenance_work_mem' AND source = 'default'";

const IS_ANALYZED: &str =
    "SELECT 1 FROM pg_stats WHERE schemaname = $1::name AND tablename = $2::name LIMIT 1";

impl Successors for Postgres {
    fn blueprint(&mut self, target: &TableName) -> Result<Result<Blueprint, String>> {
        if self.is_known_to_citus(target)? {
            return Ok(Err(format!("{target} is a Citus table")));
        }
        Ok(examine(self, target)?.map(Portrait::blueprint))
    }

    fn create_successor(
        &mut self,
        target: &TableName,
        successor: &TableName,
        mark: &str,
    ) -> Result<()> {
        let creation = self.value(CREATION, &names(target, successor)[..2])?.string();
        let (change, restore) = for_a_while(&[("default_tablespace", "")]);
        self.script(&format!("{change}; {creation}; {restore}"))?;
        self.adopt(successor, mark)
    }

    /// A key's index refuses what the key would. It becomes a constraint only at the swap, since that
    /// takes a lock for which a backup of the successor would have to end.
    fn complete_successor(
        &mut self,
        target: &TableName,
        successor: &TableName,
    ) -> Result<Vec<(String, String)>> {
        let indexes = self.query(INDEXES, &names(target, successor))?;
        let is_usual = !self.query(HAS_USUAL_MEMORY, &[])?.is_empty();
        let mut settings = vec![("default_tablespace", "")];
        settings.extend(is_usual.then_some(("maintenance_work_mem", SORT_MEMORY)));
        let (change, restore) = for_a_while(&settings);
        let mut statements = vec![change];
        statements.extend(indexes.iter().map(|index| index[2].string()));
        statements.push(restore);
        self.script(&statements.join("; "))?;
        Ok(indexes.iter().map(|index| (index[0].string(), index[1].string())).collect())
    }

    fn analyze_successor(&mut self, target: &TableName, successor: &TableName) -> Result<()> {
        let table = [target.schema.as_str().into(), target.name.as_str().into()];
        if self.query(IS_ANALYZED, &table)?.is_empty() {
            return Ok(());
        }
        self.script(&format!("ANALYZE {}", successor.sql()))
    }

    fn swap(
        &mut self,
        target: &TableName,
        successor: &TableName,
        if_empty: bool,
    ) -> Result<Result<(), String>> {
        if let Some(process) = snapshots::outwait(self)? {
            return Ok(Err(format!("server process {process} is reading an earlier snapshot")));
        }
        let db: &mut dyn Database = self;
        for _ in 0..TRIES.0 {
            match db.tentatively(|db| hand_over(db, target, successor, if_empty))? {
                Err(fault) if fault.cause == Cause::Busy => std::thread::sleep(TRIES.1),
                done => return Ok(done.map_err(|fault| fault.message)),
            }
        }
        Ok(Err(format!("another transaction is using {target}")))
    }
}

fn names(target: &TableName, successor: &TableName) -> [Datum; 3] {
    [target.sql(), successor.sql(), successor.name.clone()].map(Datum::Text)
}

/// The table's portrait, or why it cannot be swapped.
fn examine(db: &mut dyn Database, table: &TableName) -> Result<Result<Portrait, String>> {
    let sql = format!("SELECT ({OBSTACLE}), ({})", portrait::QUERY);
    let params = [table.sql(), table.to_string()].map(Datum::Text);
    let answer = db.query(&sql, &params)?.concat();
    match answer[0].shown() {
        Some(obstacle) => Ok(Err(obstacle)),
        None => Portrait::read(&answer[1], table).map(Ok),
    }
}

/// The caller takes all of it back if it fails.
fn hand_over(
    db: &mut dyn Database,
    target: &TableName,
    successor: &TableName,
    if_empty: bool,
) -> Result<()> {
    let refusal = |why: String| Fault::new(Cause::Database, why);
    let (change, restore) = for_a_while(&[("lock_timeout", LOCK_TIMEOUT)]);
    let aside = TableName { name: format!("{}_old", successor.name), ..target.clone() };
    // GRANT and REVOKE take no lock on a table. They do wait for its catalog row, which a renaming changes.
    db.script(&format!(
        "{change}; LOCK TABLE {0}, {1}; ALTER TABLE {1} RENAME TO {2}; ALTER TABLE {3} RENAME TO {4}",
        successor.sql(),
        target.sql(),
        quote(&aside.name),
        aside.sql(),
        quote(&target.name)
    ))?;
    if if_empty && !db.is_empty(target)? {
        return Err(refusal(format!("{target} is no longer empty")));
    }
    let before = examine(db, target)?.map_err(refusal)?;
    let handover = db.value(HANDOVER, &names(target, successor))?.string();
    db.script(&format!("{handover}; {restore}"))?;
    match before.difference(examine(db, target)?.map_err(refusal)?) {
        Some(part) => Err(refusal(format!("a new {target} would differ from the old in {part}"))),
        None => Ok(()),
    }
}
