//! One record at a time, through prepared statements.

use super::connection::{ORPHAN, Sqlite};
use super::dialect::REFUSE;
use crate::rules::NO_SUCCESSOR;
use crate::rules::*;
use crate::{Table, literal};
use longshore_model::fault::Result;
use rusqlite::{ErrorCode, Row, Statement};

struct Prepared<'c> {
    statement: Statement<'c>,
    /// The slots that it takes as parameters.
    slots: Vec<usize>,
    /// Set if it writes a view. SQLite then counts only the rows that the view's triggers change.
    through: Option<&'c Sqlite>,
}

struct Move<'c> {
    rule: usize,
    single: Single,
    when: Option<Prepared<'c>>,
    barred: Vec<Prepared<'c>>,
    find: Option<Prepared<'c>>,
    /// Follows `find`, if that has closed a row.
    successor: Option<Prepared<'c>>,
    narrower: Vec<(Prepared<'c>, Prepared<'c>)>,
    /// Finds a row that a trigger has kept from being changed.
    withheld: Option<Prepared<'c>>,
    insert: Option<Prepared<'c>>,
    /// An insert of a key that exists just fails, so the key is looked up only then.
    inserts_first: bool,
}

pub fn apply(db: &Sqlite, routine: &Routine, outcome: &mut Outcome) -> Result<()> {
    let fault = |error| db.fault(error);
    let sql = Sql::new(routine.layout, Fields::Bound);
    let moves = routine.rules.iter().map(|(index, rule)| Move::new(db, *index, sql, rule));
    let mut moves = moves.collect::<rusqlite::Result<Vec<_>>>().map_err(fault)?;
    let mut rules = routine.rules.iter().map(|(_, rule)| rule);
    let fenced_in = rules.any(|rule| is_involved(sql.table(rule)) || rule.periods.is_some());
    let savepoint = |sql: &str| match fenced_in {
        true => db.connection.prepare_cached(sql).and_then(|mut s| s.raw_execute()).map_err(fault),
        false => Ok(0),
    };
    // SQLite says only whether some deferred key dangles, not how many do.
    let dangling = db.defers || db.deferred_violations();
    // SQLite applies no rounds, so the selection is a whole range.
    let (work, Selection { first, last, .. }) = (routine.work.sql(), routine.selection);
    let rest =
        format!("SELECT * FROM {work} WHERE {RECORD} BETWEEN ?1 AND {last} ORDER BY {RECORD}");
    let mut rest = db.connection.prepare(&rest).map_err(fault)?;
    let mut records = rest.query([first.cast_signed()]).map_err(fault)?;
    // How many moves the next record has been through.
    let mut made = 0;
    'records: while let Some(row) = records.next().map_err(fault)? {
        let record = row.get::<_, i64>(routine.layout.slots.len()).map_err(fault)?.cast_unsigned();
        let mut taken = made > 0;
        for (place, next) in moves.iter_mut().enumerate().skip(std::mem::take(&mut made)) {
            if let Some(reason) = db.rollbacks.reason(record, next.rule) {
                // Other records may have been left out since, and the rule may count them.
                if next.when.as_mut().is_none_or(|when| when.hits(row).unwrap_or(true)) {
                    let barred = next.bar(row).ok().flatten();
                    outcome.end(record, next.rule, barred.unwrap_or(Ending::Refused(reason)));
                    taken = true;
                }
                continue;
            }
            savepoint("SAVEPOINT longshore_one")?;
            let tried = match next.make(db, row) {
                Ok(_) if fenced_in && !dangling && db.deferred_violations() => {
                    Err(reason(ORPHAN.into()))
                }
                Ok(ending) => Ok(ending),
                Err(error) if is_about_the_row(&error) => Err(reason(error.to_string())),
                Err(error) => return Err(fault(error)),
            };
            match tried {
                Ok(ending) => {
                    taken |= ending.is_some();
                    ending.into_iter().for_each(|ending| outcome.end(record, next.rule, ending));
                    savepoint("RELEASE longshore_one")?;
                }
                Err(reason) if db.connection.is_autocommit() => {
                    return Err(db.rollbacks.ended_by(record, next.rule, reason));
                }
                Err(reason) => {
                    outcome.end(record, next.rule, Ending::Refused(reason));
                    // In a transaction that has changed the schema, ROLLBACK TO ends every query.
                    drop(records);
                    savepoint("ROLLBACK TO longshore_one")?;
                    savepoint("RELEASE longshore_one")?;
                    records = rest.query([record.cast_signed()]).map_err(fault)?;
                    made = place + 1;
                    continue 'records;
                }
            }
        }
        outcome.untaken += u64::from(!taken);
    }
    Ok(())
}

/// A failed statement undoes itself, unless a trigger or a deferred key is involved.
fn is_involved(table: &Table) -> bool {
    table.reactive || !table.foreign_keys.is_empty() || !table.referrers.is_empty()
}

impl<'c> Move<'c> {
    fn new(db: &'c Sqlite, index: usize, sql: Sql, rule: &BoundRule) -> rusqlite::Result<Self> {
        let (single, table) = (Single::new(sql, rule), sql.table(rule));
        let prepare = |sql: Option<String>| sql.map(|sql| Prepared::new(db, &sql)).transpose();
        let test = |condition: &String| format!("SELECT 1 WHERE {condition}");
        let finding = |find: &Find| match find {
            Find::Lookup(from) => format!("SELECT 1 {from}"),
            Find::Change(change) | Find::Supersede { close: change, .. } => {
                format!("{change} WHERE {}", sql.matches(rule))
            }
        };
        let through = table.view.is_some().then_some(db);
        let find = |find: &Find| Ok(Prepared { through, ..Prepared::new(db, &finding(find))? });
        // A view takes no UPDATE that leaves out every column of its UPDATE OF triggers.
        let refusing = |error: rusqlite::Error| {
            let message = literal(&error.to_string());
            let refusal = format!("SELECT {REFUSE}({message}) {}", sql.lookup(rule));
            if through.is_some() { Prepared::new(db, &refusal) } else { Err(error) }
        };
        let narrower = single.narrower.iter().map(|(lacks, narrow)| {
            Ok((Prepared::new(db, &test(lacks))?, find(narrow).or_else(refusing)?))
        });
        Ok(Self {
            when: prepare(single.when.as_ref().map(test))?,
            barred: (single.barred.iter().map(|(holds, _)| Prepared::new(db, &test(holds))))
                .collect::<rusqlite::Result<_>>()?,
            successor: prepare(match &single.find {
                Some(Find::Supersede { successor: (head, values), .. }) => {
                    Some(format!("{head} VALUES ({values})"))
                }
                _ => None,
            })?,
            find: single.find.as_ref().map(find).transpose()?,
            narrower: narrower.collect::<rusqlite::Result<_>>()?,
            withheld: prepare(
                single.withheld.as_ref().map(|_| finding(&Find::Lookup(sql.lookup(rule)))),
            )?,
            insert: prepare(match &single.absent {
                Absent::Insert(sql) => Some(sql.clone()),
                Absent::End(_) => None,
            })?,
            inserts_first: rule.mode.only_inserts()
                && !is_involved(table)
                && table.is_unique(&columns_of(&rule.key))
                && rule
                    .key
                    .iter()
                    .all(|key| key.value.bare().is_some() && rule.values.contains(key)),
            rule: index,
            single,
        })
    }

    /// `None` if the rule does not take the record.
    fn make(&mut self, db: &Sqlite, row: &Row) -> rusqlite::Result<Option<Ending>> {
        let hit =
            |prepared: &mut Option<Prepared>| prepared.as_mut().map(|p| p.hits(row)).transpose();
        Ok(if hit(&mut self.when)? == Some(false) {
            None
        } else if let Some(ending) = self.bar(row)? {
            Some(ending)
        } else if self.inserts_first {
            match hit(&mut self.insert) {
                Ok(_) => Some(Ending::Counted(Count::Inserted)),
                Err(error) if is_about_the_row(&error) && hit(&mut self.find)? == Some(true) => {
                    Some(self.single.found.clone())
                }
                Err(error) => return Err(error),
            }
        } else if self.finds(db, row)? {
            Some(self.single.found.clone())
        } else if hit(&mut self.withheld)? == Some(true) {
            self.single.withheld.clone()
        } else if let Absent::End(ending) = &self.single.absent {
            Some(ending.clone())
        } else {
            // A trigger that takes the row out of the statement may have put it into another table.
            let before = db.connection.total_changes();
            let inserted =
                hit(&mut self.insert)? == Some(true) || db.connection.total_changes() > before;
            Some(Ending::Counted(if inserted { Count::Inserted } else { Count::Ignored }))
        })
    }

    fn bar(&mut self, row: &Row) -> rusqlite::Result<Option<Ending>> {
        for (holds, (_, ending)) in self.barred.iter_mut().zip(&self.single.barred) {
            if holds.hits(row)? {
                return Ok(Some(ending.clone()));
            }
        }
        Ok(None)
    }

    fn finds(&mut self, db: &Sqlite, row: &Row) -> rusqlite::Result<bool> {
        for (lacks, find) in &mut self.narrower {
            if lacks.hits(row)? {
                return find.hits(row);
            }
        }
        let is_found = self.find.as_mut().map_or(Ok(false), |find| find.hits(row))?;
        let before = db.connection.total_changes();
        if let Some(successor) = self.successor.as_mut().filter(|_| is_found)
            && !successor.hits(row)?
            && db.connection.total_changes() == before
        {
            let refusal = rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_CONSTRAINT);
            return Err(rusqlite::Error::SqliteFailure(refusal, Some(NO_SUCCESSOR.into())));
        }
        Ok(is_found)
    }
}

impl<'c> Prepared<'c> {
    fn new(db: &'c Sqlite, sql: &str) -> rusqlite::Result<Self> {
        let statement = db.connection.prepare(sql)?;
        let slots = 0..statement.parameter_count();
        let slots = slots.filter(|slot| statement.parameter_name(slot + 1).is_some()).collect();
        Ok(Self { statement, slots, through: None })
    }

    /// Whether it finds or changes any row.
    fn hits(&mut self, row: &Row) -> rusqlite::Result<bool> {
        for &slot in &self.slots {
            self.statement.raw_bind_parameter(slot + 1, row.get_ref(slot)?)?;
        }
        if self.statement.column_count() > 0 {
            Ok(self.statement.raw_query().next()?.is_some())
        } else {
            let changes = || self.through.map(|db| db.connection.total_changes());
            let before = changes();
            Ok(self.statement.raw_execute()? > 0 || changes() > before)
        }
    }
}

/// Once a statement is prepared, SQLite's generic error comes from a function that was given a
/// value it cannot take.
fn is_about_the_row(error: &rusqlite::Error) -> bool {
    use ErrorCode::*;
    matches!(error.sqlite_error_code(), Some(ConstraintViolation | TypeMismatch | TooBig | Unknown))
}

fn reason(message: String) -> Reason {
    let (kind, about) = message.split_once(" constraint failed").unwrap_or_default();
    let code = match kind {
        "UNIQUE" => "unique",
        "NOT NULL" => "not_null",
        "CHECK" => "check",
        "FOREIGN KEY" => "foreign_key",
        _ => "refused",
    };
    let column =
        about.split_once('.').filter(|_| code == "not_null").map(|(_, column)| column.to_owned());
    Reason { code: code.to_owned(), column, message }
}
