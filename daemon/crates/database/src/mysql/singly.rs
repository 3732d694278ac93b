//! One record at a time. MySQL runs no block of statements that is not stored, so the loop is here.
//!
//! Each statement joins the record's row of the work table, and so sees the same types as a set does.

use super::connection::{Mysql, Written};
use super::dialect::DIALECT;
use super::error;
use super::expressions::makes_up;
use crate::rules::*;
use crate::{Datum, Session, joined};
use longshore_model::fault::{Cause, Result};

/// Setting it again moves it.
const SAVEPOINT: &str = "longshore_one";

struct Move<'a> {
    index: usize,
    rule: &'a BoundRule,
    sql: Sql<'a>,
    single: Single,
    /// Gives the place of the first of `verdicts` that holds, or NULL.
    judge: Option<String>,
    verdicts: Vec<Verdict>,
}

enum Verdict {
    Untaken,
    End(Ending),
    /// The place of a narrower find.
    Narrower(usize),
}

pub fn apply(db: &mut Mysql, routine: &Routine, outcome: &mut Outcome) -> Result<()> {
    let sql = Sql::new(routine.layout, Fields::Work);
    let moves: Vec<_> =
        routine.rules.iter().map(|(index, rule)| Move::new(*index, sql, rule)).collect();
    let numbers = routine.query.replacen(&format!("{WORK}.*"), RECORD, 1);
    for record in db.query(&numbers, &[])?.concat().iter().map(Datum::number) {
        let from = format!("{} AS {WORK} WHERE {WORK}.{RECORD} = {record}", routine.work.sql());
        let mut is_taken = false;
        for next in &moves {
            let mut has_written = false;
            let ending = match next.make(db, &from, &mut has_written) {
                Ok(ending) => ending,
                Err(fault) if fault.cause == Cause::Row => {
                    if has_written {
                        db.look_up(&format!("ROLLBACK TO {SAVEPOINT}"), &[])?;
                    }
                    let reason = error::reason(fault, sql.table(next.rule));
                    Some(Ending::Refused(next.explained(db, &from, reason)?))
                }
                Err(fault) => return Err(fault),
            };
            is_taken |= ending.is_some();
            ending.into_iter().for_each(|ending| outcome.end(record, next.index, ending));
        }
        outcome.untaken += u64::from(!is_taken);
    }
    Ok(())
}

impl<'a> Move<'a> {
    fn new(index: usize, sql: Sql<'a>, rule: &'a BoundRule) -> Self {
        let mut single = Single::new(sql, rule);
        let mut tests = Vec::from_iter(
            single.when.iter().map(|it| (format!("{} = 0", flag(it)), Verdict::Untaken)),
        );
        tests.extend(
            single.barred.iter().map(|(holds, it)| (holds.clone(), Verdict::End(it.clone()))),
        );
        let narrower = single.narrower.iter().enumerate();
        tests.extend(narrower.map(|(place, (holds, _))| (holds.clone(), Verdict::Narrower(place))));
        if let Some(Find::Lookup(from)) = &single.find {
            tests.push((DIALECT.exists(from), Verdict::End(single.found.clone())));
            single.find = None;
        }
        let cases = tests
            .iter()
            .enumerate()
            .map(|(place, (holds, _))| format!("WHEN {holds} THEN {place}"));
        let judge = (!tests.is_empty()).then(|| format!("SELECT CASE {} END", joined(cases, " ")));
        Self {
            index,
            rule,
            sql,
            single,
            judge,
            verdicts: tests.into_iter().map(|it| it.1).collect(),
        }
    }

    /// `None` if the rule does not take the record. `from` is the work table and its WHERE.
    fn make(&self, db: &mut Mysql, from: &str, has_written: &mut bool) -> Result<Option<Ending>> {
        let judged = self
            .judge
            .as_ref()
            .map(|it| db.value(&format!("{it} FROM {from}"), &[]))
            .transpose()?;
        let find = match judged
            .filter(|it| *it != Datum::Null)
            .map(|it| &self.verdicts[it.number() as usize])
        {
            Some(Verdict::Untaken) => return Ok(None),
            Some(Verdict::End(ending)) => return Ok(Some(ending.clone())),
            Some(Verdict::Narrower(place)) => Some(&self.single.narrower[*place].1),
            None => self.single.find.as_ref(),
        };
        // The savepoint travels with the first statement that may write.
        let mut write = |db: &mut Mysql, sql: String| match std::mem::replace(has_written, true) {
            true => db.execute(&sql, &[]),
            false => {
                db.note_write(Written::Own);
                db.execute(&format!("SAVEPOINT {SAVEPOINT}; {sql}"), &[])
            }
        };
        let joining =
            |change: &str| DIALECT.change_from(change, from, &self.sql.matches(self.rule));
        let is_found = match find {
            None => false,
            Some(Find::Lookup(rows)) => !db
                .query(&format!("SELECT 1 FROM {from} AND {}", DIALECT.exists(rows)), &[])?
                .is_empty(),
            Some(Find::Change(change)) => write(db, joining(change))? > 0,
            Some(Find::Supersede { close, successor: (head, values) }) => {
                write(db, joining(close))? > 0
                    && write(db, format!("{head} SELECT {values} FROM {from}"))? > 0
            }
        };
        Ok(Some(match &self.single.absent {
            _ if is_found => self.single.found.clone(),
            Absent::End(ending) => ending.clone(),
            Absent::Insert(_) => {
                write(db, self.sql.insert_from(self.rule, from))?;
                Ending::Counted(Count::Inserted)
            }
        }))
    }

    /// Says so if the value that the server refused stands for a NULL.
    fn explained(&self, db: &mut Mysql, from: &str, reason: Reason) -> Result<Reason> {
        let table = self.sql.table(self.rule);
        for it in self.rule.values.iter().chain(&self.rule.set).filter(|_| reason.code == "refused")
        {
            let column = &table.columns[it.column];
            if !makes_up(column) || !reason.message.contains(&column.name) {
                continue;
            }
            let test = format!("SELECT 1 FROM {from} AND {} IS NULL", self.sql.value(table, it));
            match db.query(&test, &[]) {
                Ok(rows) if !rows.is_empty() => {
                    let message = format!("Column '{}' cannot be null", column.name);
                    return Ok(Reason {
                        code: "not_null".into(),
                        column: Some(column.name.clone()),
                        message,
                    });
                }
                Err(fault) if !matches!(fault.cause, Cause::Row | Cause::Database) => {
                    return Err(fault);
                }
                _ => {}
            }
        }
        Ok(reason)
    }
}
