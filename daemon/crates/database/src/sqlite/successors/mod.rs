//! A successor stores its rows and indexes just as its target would, so the two can exchange B-trees.
//!
//! The swap changes only the `rootpage` of their rows in `sqlite_schema`, and then drops the successor
//! with the target's old trees. The target's definition, its place in the schema, its views and its
//! statistics are never touched. Like any other write, all of it commits or rolls back together.

mod design;
mod heap;

use super::connection::Sqlite;
use crate::{Blueprint, Database, Datum, Marks, Presence, Session, Successors, TableName};
use design::{Design, define};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::text::digest;
use rusqlite::Connection;

/// A table and its indexes, each with its definition.
const TREES: &str = "SELECT name, sql, rowid, rootpage FROM sqlite_schema
    WHERE type IN ('table', 'index') AND tbl_name = $1 COLLATE NOCASE";

/// Forbids writing to the schema again, and has the connection read it anew.
const RESET: &str = "PRAGMA writable_schema = RESET";

impl Successors for Sqlite {
    fn blueprint(&mut self, target: &TableName) -> Result<Result<Blueprint, String>> {
        let design = match Design::of(self, target)? {
            Ok(design) => design,
            Err(why) => return Ok(Err(why)),
        };
        let name = "longshore_successor";
        let mut statements = vec![design.creation(name, "")];
        statements.extend(design.copies(name).into_iter().filter_map(|(_, sql)| sql));
        // An expression may name its table, or a function that only another program has.
        if let Err(error) = Connection::open_in_memory().and_then(|db| define(&db, &statements)) {
            let why = self.fault(error).message;
            return Ok(Err(format!("{target} cannot be defined under another name: {why}")));
        }
        let later_indexes = statements.len() - 1;
        statements.extend(design.indexes.into_iter().map(|index| index.name));
        if design.counts {
            statements.push(highest_id(self, target)?.to_string());
        }
        Ok(Ok(Blueprint { digest: digest(&statements.join("\0")), later_indexes }))
    }

    fn create_successor(
        &mut self,
        target: &TableName,
        successor: &TableName,
        mark: &str,
    ) -> Result<()> {
        let design = Design::of(self, target)?.map_err(changed)?;
        self.with(|db| define(db, &[design.creation(&successor.name, mark)]))?;
        if design.counts { raise_highest_id(self, successor, target) } else { Ok(()) }
    }

    fn expect_scattered_rows(&mut self, target: &TableName, successor: &TableName) -> Result<()> {
        let design = Design::of(self, target)?.map_err(changed)?;
        heap::make(self, &design, successor)
    }

    fn complete_successor(
        &mut self,
        target: &TableName,
        successor: &TableName,
    ) -> Result<Vec<(String, String)>> {
        let design = Design::of(self, target)?.map_err(changed)?;
        heap::sort(self, &design, target, successor)?;
        let (made, statements): (Vec<_>, Vec<_>) =
            design.copies(&successor.name).into_iter().unzip();
        let statements: Vec<_> = statements.into_iter().flatten().collect();
        self.with(|db| define(db, &statements))?;
        Ok(made.into_iter().zip(design.indexes.into_iter().map(|index| index.name)).collect())
    }

    fn swap(
        &mut self,
        target: &TableName,
        successor: &TableName,
        if_empty: bool,
    ) -> Result<Result<(), String>> {
        let design = match Design::of(self, target)? {
            Ok(design) => design,
            Err(why) => return Ok(Err(why)),
        };
        if if_empty && !self.is_empty(target)? {
            return Ok(Err(format!("{target} is no longer empty")));
        }
        let Some(exchange) = exchange(self, &design, target, successor)? else {
            return Ok(Err(format!("{target} was changed after its successor was made")));
        };
        let db: &mut dyn Database = self;
        let swapped = db.tentatively(|db| {
            if design.counts {
                raise_highest_id(db, target, successor)?;
            }
            db.script(&format!("PRAGMA writable_schema = ON; {exchange} {RESET}"))?;
            // This also raises the schema's version, by which other connections notice the exchange.
            db.drop_table(successor)
        });
        if !matches!(swapped, Ok(Ok(()))) {
            db.script(RESET)?;
        }
        Ok(swapped?.map_err(|fault| fault.message))
    }
}

fn changed(why: String) -> Fault {
    Fault::new(Cause::TargetChanged, why)
}

/// The statements that exchange the trees. `None` unless the successor is, word for word, what would be
/// made for the target now: a tree that is read by another definition than wrote it is a corrupt one.
fn exchange(
    db: &mut Sqlite,
    design: &Design,
    target: &TableName,
    successor: &TableName,
) -> Result<Option<String>> {
    let Presence::Marked(mark) = db.presence(successor)? else { return Ok(None) };
    let old = db.query(TREES, &[target.name.as_str().into()])?;
    let new = db.query(TREES, &[successor.name.as_str().into()])?;
    let table = (successor.name.clone(), Some(design.creation(&successor.name, &mark)));
    let names = design.indexes.iter().map(|index| &index.name);
    let mut pairs = vec![(&target.name, table)];
    pairs.extend(names.zip(design.copies(&successor.name)));
    if old.len() != pairs.len() || new.len() != pairs.len() {
        return Ok(None);
    }
    let point = |row: &[Datum], at: &[Datum]| {
        let (row, page) = (row[2].number(), at[3].number());
        format!("UPDATE main.sqlite_schema SET rootpage = {page} WHERE rowid = {row}; ")
    };
    let statements = pairs.iter().map(|(name, (made, sql))| {
        let old = old.iter().find(|row| row[0].text() == Some(name))?;
        let new = new.iter().find(|row| row[0].text() == Some(made) && row[1].shown() == *sql)?;
        Some(point(old, new) + &point(new, old))
    });
    Ok(statements.collect())
}

/// The highest row id that a table with AUTOINCREMENT has ever had.
fn highest_id(db: &mut dyn Database, table: &TableName) -> Result<u64> {
    let sql = "SELECT seq FROM main.sqlite_sequence WHERE name = $1";
    Ok(db.value(sql, &[table.name.as_str().into()])?.number())
}

fn raise_highest_id(db: &mut dyn Database, of: &TableName, to_that_of: &TableName) -> Result<()> {
    let names = [of.name.as_str().into(), to_that_of.name.as_str().into()];
    let raise = "UPDATE main.sqlite_sequence AS own SET seq = max(own.seq, other.seq)
        FROM main.sqlite_sequence AS other WHERE own.name = $1 AND other.name = $2";
    if db.execute(raise, &names)? == 0 {
        let add = "INSERT INTO main.sqlite_sequence SELECT $1, seq FROM main.sqlite_sequence WHERE name = $2";
        db.execute(add, &names)?;
    }
    Ok(())
}
