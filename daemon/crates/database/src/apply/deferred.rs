//! Constraints that are checked when the transaction ends.
//!
//! The database only says that one is broken, not by which record. So the records are looked for in
//! the rows that break it, and the work is done again without them. Where none can be found, it is
//! done again with every constraint checked at each record.

use super::applier::Applier;
use super::sets::try_set;
use crate::rules::{
    Assignment, BoundRule, Fields, RECORD, Reason, Selection, Sql, WORK, assigned, column,
};
use crate::rules::{Layout, Pass, Rollbacks};
use crate::{Database, Link, Table, TableName, joined};
use longshore_job::Mode;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::name::quote;
use std::sync::Arc;

/// Leaving a record out may orphan others. This many generations of them are looked for.
const MOST_PASSES: usize = 32;

/// How to find the records of one rule that break a constraint.
struct Suspects {
    /// A query for them.
    query: String,
    /// True of a record that was left out, if it would break nothing now.
    is_clear: Option<String>,
    reason: Reason,
}

type Search = fn(&Sql, &BoundRule, &str) -> Vec<Suspects>;

/// In this order, since leaving out the records of one kind may mend the next.
const SEARCHES: [Search; 3] = [
    |sql, rule, records| sql.repeating(rule, records),
    |sql, rule, records| sql.abandoning(rule, records),
    |sql, rule, records| sql.orphaned(rule, records),
];

/// Records that have been applied while their deferred constraints waited.
pub struct Unchecked {
    pub layout: Arc<Layout>,
    pub work: TableName,
    pub range: Selection,
    pub pass: Pass,
}

/// Fails as [`Cause::RolledBack`] if a constraint is broken, once it has learnt how to do the work
/// again without that. With `is_all`, the transaction has done nothing but apply these records.
pub fn check_deferred(
    db: &mut dyn Database,
    rollbacks: &Rollbacks,
    all: &[Unchecked],
    is_all: bool,
) -> Result<()> {
    let again = || Err(Fault::new(Cause::RolledBack, "a deferred constraint failed"));
    let each = || {
        all.iter().map(|it| {
            rollbacks.turn_to(it.pass);
            (Applier::new(&it.layout, rollbacks.clone()), it)
        })
    };
    let Some(broken) = db.broken_constraint()? else {
        let mut is_pardoned = false;
        for (applier, it) in each() {
            is_pardoned |= applier.pardon(db, &it.work, &it.range)?;
        }
        return if is_pardoned { again() } else { Ok(()) };
    };
    let revoked: Vec<_> = each().map(|(applier, it)| applier.revoke(&it.range)).collect();
    if revoked.iter().any(|(has_revoked, _)| *has_revoked) {
        return again();
    }
    for search in SEARCHES.into_iter().filter(|_| revoked.iter().all(|(_, has_passes)| *has_passes))
    {
        let mut is_found = false;
        for (applier, it) in each() {
            is_found |= applier.blame(db, &it.work, &it.range, search)?;
        }
        if is_found {
            return again();
        }
    }
    let takes_parents = |layout: &Layout| {
        let mut rules = layout.rules.iter().filter(|it| it.mode == Mode::Replace || it.syncs);
        rules.any(|rule| !layout.targets[rule.target].deferred.children.is_empty())
    };
    match all {
        _ if all.iter().any(|it| takes_parents(&it.layout)) => Err(Fault::new(
            Cause::Database,
            broken.message,
        )
        .advise(
            "The table is as it was. Put the rows that other tables refer to into the input, or \
             change those tables, then run the job again.",
        )),
        [only] if is_all => {
            rollbacks.blame.hasten(&only.range);
            again()
        }
        _ => {
            let why = format!(
                "a deferred constraint is broken at the end, and no record is to blame: {broken}"
            );
            Err(Fault::new(Cause::Database, why).advise(
                "The tables are as they were. Correct them or the job's SQL and run the job again, or \
                 correct the input and run it with --from-start.",
            ))
        }
    }
}

impl Applier<'_> {
    /// Lets deferred constraints wait while `range` is applied, if they should. Says whether they do.
    pub fn defer(&self, db: &mut dyn Database, range: &Selection) -> bool {
        let may_wait = !self.rollbacks.blame.is_hasty(range);
        // Those of the transaction's other work wait too, though these records can break none.
        db.defer(may_wait && (self.strategy.defers || self.layout.is_followed));
        may_wait && self.strategy.defers
    }

    /// Takes back the latest pardons in `range`, which may be what broke a constraint. Returns whether
    /// there were any, and whether the range has passes left.
    fn revoke(&self, range: &Selection) -> (bool, bool) {
        let has_passes = self.rollbacks.begin_pass(range) <= MOST_PASSES;
        (self.rollbacks.blame.revoke(!has_passes), has_passes)
    }

    /// Blames the records of `range` that one search finds. False if it finds no new one.
    fn blame(
        &self,
        db: &mut dyn Database,
        work: &TableName,
        range: &Selection,
        search: Search,
    ) -> Result<bool> {
        let (sql, mut is_found) = (Sql::new(self.layout, Fields::Work), false);
        for (index, rule) in self.layout.rules.iter().enumerate() {
            for Suspects { query, reason, .. } in
                search(&sql, rule, &sql.records(rule, work, range))
            {
                for row in try_set(db, |db| db.query(&query, &[]))?.unwrap_or_default() {
                    is_found |= self.rollbacks.blame.lay(row[0].number(), index, &reason);
                }
            }
        }
        Ok(is_found)
    }

    /// Once the constraints hold: takes back the blame that leaving other records out has made wrong,
    /// once for each record. True if there was any, so that `range` must be applied again.
    fn pardon(&self, db: &mut dyn Database, work: &TableName, range: &Selection) -> Result<bool> {
        let (sql, mut cleared) = (Sql::new(self.layout, Fields::Work), Vec::new());
        for (index, rule) in self.layout.rules.iter().enumerate() {
            for suspects in SEARCHES.iter().flat_map(|search| search(&sql, rule, "")) {
                let blamed = self.rollbacks.blame.pardonable(index, range, &suspects.reason);
                let Some(is_clear) = suspects.is_clear.filter(|_| !blamed.is_empty()) else {
                    continue;
                };
                let query = format!(
                    "SELECT {RECORD} {} AND {is_clear}",
                    sql.from(work, &Selection::of(blamed))
                );
                let rows = try_set(db, |db| db.query(&query, &[]))?.unwrap_or_default();
                cleared.extend(rows.iter().map(|row| (row[0].number(), index)));
            }
        }
        if cleared.is_empty() || self.rollbacks.begin_pass(range) > MOST_PASSES {
            self.rollbacks.blame.pardon(&[]);
            return Ok(false);
        }
        self.rollbacks.blame.pardon(&cleared);
        Ok(true)
    }
}

impl Sql<'_> {
    /// The records whose rows have no parent.
    fn orphaned(&self, rule: &BoundRule, records: &str) -> Vec<Suspects> {
        let table = self.table(rule);
        let mut suspects = Vec::new();
        for link in table.deferred.parents.iter().filter(|link| !link.other_columns.is_empty()) {
            let given = link.columns.iter().map(|it| format!("{} IS NOT NULL", column(table, *it)));
            let orphans = format!(
                "FROM {} WHERE {} AND NOT EXISTS (SELECT 1 FROM {} AS longshore_o WHERE {})",
                table.name.sql(),
                joined(given, " AND "),
                link.other.sql(),
                linked(table, link)
            );
            let why = format!("{} has no row for this value, even at the end", link.other);
            for written in writes(rule, &link.columns) {
                let is_orphan = self.is_among(table, &written, &orphans);
                let query = format!("SELECT {RECORD} FROM {records} AND {is_orphan}");
                let is_clear = picked(&written, &link.columns)
                    .map(|values| self.is_in_other(table, &values, link));
                let reason = reason("foreign_key", table, &link.columns, &why);
                suspects.push(Suspects { query, is_clear, reason });
            }
        }
        suspects
    }

    /// The records that took away a row that others still refer to.
    fn abandoning(&self, rule: &BoundRule, records: &str) -> Vec<Suspects> {
        let table = self.table(rule);
        let suspects = table.deferred.children.iter().filter_map(|link| {
            let moves = link.columns.iter().any(|column| assigned(&rule.set, *column).is_some());
            let key = picked(&rule.key, &link.columns)?;
            let theirs = link.other_columns.iter().map(|it| format!("longshore_o.{}", quote(it)));
            let query = format!(
                "SELECT {RECORD} FROM {records} AND ({}) IN (SELECT {} FROM {} AS longshore_o \
                 WHERE NOT EXISTS (SELECT 1 FROM {} WHERE {}))",
                self.values(table, &key),
                joined(theirs, ", "),
                link.other.sql(),
                table.name.sql(),
                linked(table, link)
            );
            let why = format!("{} still refers to this row at the end", link.other);
            ((moves || rule.mode == Mode::Delete) && !link.other_columns.is_empty()).then(|| {
                Suspects {
                    query,
                    is_clear: Some(format!("NOT {}", self.is_in_other(table, &key, link))),
                    reason: reason("foreign_key", table, &link.columns, &why),
                }
            })
        });
        suspects.collect()
    }

    /// The records that gave their rows a value that an earlier row has.
    fn repeating(&self, rule: &BoundRule, records: &str) -> Vec<Suspects> {
        let (table, name) = (self.table(rule), self.table(rule).name.sql());
        let mut suspects = Vec::new();
        for unique in &table.deferred.uniques {
            let columns = joined(unique.iter().map(|it| column(table, *it)), ", ");
            let repeats = format!(
                "FROM {name} WHERE ({columns}) IN \
                 (SELECT {columns} FROM {name} GROUP BY {columns} HAVING count(*) > 1)"
            );
            for written in writes(rule, unique) {
                let Some(values) = picked(&written, unique) else { continue };
                let values = self.values(table, &values);
                let query = format!(
                    "SELECT {RECORD} FROM (SELECT {RECORD}, row_number() OVER (PARTITION BY {values} \
                     ORDER BY {WORK}.{RECORD} DESC) AS place, (SELECT count(*) FROM {name} \
                     WHERE ({columns}) = ({values})) AS holders FROM {records} AND {}) AS ranked \
                     WHERE place < holders",
                    self.is_among(table, &written, &repeats)
                );
                let why = format!("another row of {} still has this value at the end", table.name);
                let is_clear = Some(format!(
                    "NOT EXISTS (SELECT 1 FROM {name} WHERE ({columns}) = ({values}))"
                ));
                suspects.push(Suspects {
                    query,
                    is_clear,
                    reason: reason("unique", table, unique, &why),
                });
            }
        }
        suspects
    }

    /// True of a record whose `values`, one for each of the link's columns, some row of the other table has.
    fn is_in_other(&self, table: &Table, values: &[Assignment], link: &Link) -> String {
        let theirs =
            joined(link.other_columns.iter().map(|it| format!("longshore_o.{}", quote(it))), ", ");
        let (other, values) = (link.other.sql(), self.values(table, values));
        format!("EXISTS (SELECT 1 FROM {other} AS longshore_o WHERE ({theirs}) = ({values}))")
    }

    /// True of a record whose `values` are those of one of the table's `rows`, a `FROM … WHERE …`.
    fn is_among(&self, table: &Table, values: &[Assignment], rows: &str) -> String {
        let columns = joined(values.iter().map(|it| column(table, it.column)), ", ");
        format!("({}) IN (SELECT {columns} {rows})", self.values(table, values))
    }
}

/// For the rule's insert and its update, if they write any of `columns`: the values that tell the row
/// that a record wrote.
fn writes(rule: &BoundRule, columns: &[usize]) -> Vec<Vec<Assignment>> {
    // Any other expression may read the row as it was then.
    let is_known = |it: &&Assignment| it.value.bare().is_some() || rule.values.contains(it);
    let each = [&rule.values, &rule.set].into_iter().filter_map(|assignments| {
        let written: Vec<_> =
            assignments.iter().filter(|it| columns.contains(&it.column)).collect();
        let is_whole = rule.mode.only_inserts() && written.len() == columns.len();
        let key =
            rule.key.iter().filter(|key| !is_whole && assigned(&rule.set, key.column).is_none());
        let telling: Vec<_> =
            written.iter().copied().filter(is_known).chain(key).cloned().collect();
        (!written.is_empty() && !telling.is_empty()).then_some(telling)
    });
    let mut writes: Vec<_> = each.collect();
    writes.dedup();
    writes
}

/// The assignments to `columns`, in their order, if each has one.
fn picked(assignments: &[Assignment], columns: &[usize]) -> Option<Vec<Assignment>> {
    columns.iter().map(|column| assigned(assignments, *column).cloned()).collect()
}

/// True where a row of the table and one of the other, as `longshore_o`, are linked.
fn linked(table: &Table, link: &Link) -> String {
    let pairs = link.columns.iter().zip(&link.other_columns);
    joined(
        pairs.map(|(own, its)| format!("longshore_o.{} = {}", quote(its), column(table, *own))),
        " AND ",
    )
}

fn reason(code: &str, table: &Table, columns: &[usize], why: &str) -> Reason {
    let names = joined(columns.iter().map(|column| &table.columns[*column].name), ", ");
    let message = format!("a deferred constraint on ({names}) failed: {why}");
    Reason { code: code.to_owned(), column: Some(names), message }
}
