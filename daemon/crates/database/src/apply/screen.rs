//! Queries that find the records which cannot go in a set.

use super::sets::Sets;
use super::sql::{column, flag, highest};
use super::strategy::{Rounds, counter};
use super::{ABSENT, Assignment, RECORD, Selection, Sql, Step, WORK, assigned, columns_of};
use crate::{Database, Table, joined};
use longshore_job::Mode;
use longshore_model::fault::Result;
use longshore_model::name::quote;

const NEVER: &str = "1 = 0";
const ALWAYS: &str = "1 = 1";

impl Sets<'_> {
    /// The records to keep out of this round: all but the first of each key and, if `wary`, those
    /// that look like being refused. `None` if one of them might then draw its number too late.
    pub(super) fn held_back(
        &self,
        db: &mut dyn Database,
        rounds: &Rounds,
        left: &Selection,
        wary: bool,
    ) -> Result<Option<Vec<u64>>> {
        let steps = self.layout.steps_of(self.target).map(|(_, step)| step);
        let key = self.sql.values(&self.layout.targets[self.target], &rounds.key);
        let repeated =
            format!("row_number() OVER (PARTITION BY {key} ORDER BY {WORK}.{RECORD}) > 1");
        let repeated = if rounds.key.is_empty() { NEVER } else { &repeated };
        let mut doubts = vec![NEVER.to_owned()];
        doubts.extend(steps.clone().find_map(|step| self.sql.unkeyed(step)));
        doubts.extend(steps.clone().filter(|_| wary).map(|step| match &step.when {
            Some(when) => {
                format!(
                    "CASE WHEN {} THEN {} END = 1",
                    self.sql.formula(when),
                    flag(&self.sql.doubt(step))
                )
            }
            None => self.sql.doubt(step),
        }));
        let held =
            format!("CASE WHEN {repeated} THEN 2 WHEN {} THEN 1 ELSE 0 END", doubts.join(" OR "));
        let (from, taken) = (self.sql.from(self.work, left), self.sql.taken(steps));
        let taken = taken.unwrap_or(ALWAYS.into());
        let judged = format!("SELECT {WORK}.{RECORD}, {held} AS held {from} AND {taken}");
        let sql =
            format!("SELECT {RECORD}, held FROM ({judged}) AS judged WHERE held > 0 ORDER BY 1");
        let rows = db.query(&sql, &[])?;
        // A key's later record is inserted if its first is refused, or if NULL makes the two differ.
        let [has_doubt, has_repeat] =
            [1, 2].map(|why| rows.iter().any(|row| row[1].number() == why));
        let columns = &self.layout.targets[self.target].columns;
        let may_be_null = rounds.key.iter().any(|key| !columns[key.column].not_null);
        let may_insert =
            (has_repeat && (has_doubt || may_be_null)) || (has_doubt && self.layout.sparse);
        Ok((!rounds.draws || !may_insert).then(|| rows.iter().map(|row| row[0].number()).collect()))
    }

    /// Whether the range has a record that an upsert in one statement would get wrong.
    pub(super) fn has_exceptions(&self, db: &mut dyn Database, range: &Selection) -> Result<bool> {
        let nulls =
            self.layout.steps_of(self.target).filter_map(|(_, step)| self.sql.unkeyed(step));
        let lacks = self.layout.sparse.then(|| format!("{WORK}.{ABSENT} IS NOT NULL"));
        let odd = joined(nulls.chain(lacks), " OR ");
        let sql = format!("SELECT 1 {} AND ({odd})", self.sql.from(self.work, range));
        Ok(!odd.is_empty() && !db.query(&self.layout.dialect.limited(&sql, 1), &[])?.is_empty())
    }

    /// Whether two keys want the same value of another unique index, or one wants what another has.
    /// Then it matters which comes first.
    pub(super) fn contended(
        &self,
        db: &mut dyn Database,
        rounds: &Rounds,
        range: &Selection,
    ) -> Result<bool> {
        let table = &self.layout.targets[self.target];
        let names =
            |prefix: &str, count: usize| joined((0..count).map(|i| format!("{prefix}{i}")), ", ");
        let equal = |prefix: &str, assignments: &[Assignment]| {
            let pairs = assignments.iter().enumerate();
            joined(
                pairs.map(|(i, a)| format!("{} = wanted.{prefix}{i}", column(table, a.column))),
                " AND ",
            )
        };
        for writes in &rounds.rivals {
            let wanted = writes.iter().map(|(step, values)| {
                let taken = self
                    .sql
                    .taken([&self.layout.steps[*step]].into_iter())
                    .unwrap_or(ALWAYS.into());
                let (key, values) =
                    (self.sql.values(table, &rounds.key), self.sql.values(table, values));
                format!(
                    "SELECT DISTINCT {key}, {values} {} AND {taken}",
                    self.sql.from(self.work, range)
                )
            });
            let index = &writes[0].1;
            let (keys, values) = (names("k", rounds.key.len()), names("u", index.len()));
            let by_another = format!(
                "FROM {} WHERE {} AND {} = 0",
                table.name.sql(),
                equal("u", index),
                flag(&equal("k", &rounds.key))
            );
            let (dialect, wanted) = (self.layout.dialect, joined(wanted, " UNION "));
            let given = joined((0..index.len()).map(|i| format!("u{i} IS NOT NULL")), " AND ");
            let judged = format!(
                "SELECT {values}, {} AS held FROM ({wanted}) AS wanted ({keys}, {values}) WHERE {given}",
                flag(&dialect.exists(&by_another))
            );
            let sql = format!(
                "SELECT 1 FROM ({judged}) AS judged GROUP BY {values} HAVING count(*) > 1 OR max(held) = 1"
            );
            let sql = dialect.limited(&sql, 1);
            if !db.query(&sql, &[])?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Sql<'_> {
    /// True of a record that the step would probably not just apply.
    fn doubt(&self, step: &Step) -> String {
        let table = self.table(step);
        let exists = self.layout.dialect.exists(&self.lookup(step));
        let found = match counter(table, step) {
            Some(key) => {
                let (value, highest) = (self.value(table, key), highest(table, key.column));
                format!("CASE WHEN {value} > ({highest}) THEN 0 ELSE {} END = 1", flag(&exists))
            }
            None if step.key.is_empty() => NEVER.to_owned(),
            None => exists,
        };
        let row = |assignments: &[Assignment], unassigned: &dyn Fn(usize) -> String, from: &str| {
            let columns = table.columns.iter().enumerate().map(|(place, column)| {
                let value = assigned(assignments, place).map(|a| self.value(table, a));
                format!("{} AS {}", value.unwrap_or_else(|| unassigned(place)), quote(&column.name))
            });
            self.violates(
                table,
                &format!("SELECT {} {from}", joined(columns, ", ")),
                &columns_of(assignments),
            )
        };
        let null = |place: usize| self.layout.dialect.cast("NULL", &table.columns[place].ty);
        let inserted = || row(&step.values, &null, "");
        let updated = || row(&step.set, &|place| column(table, place), &self.lookup(step));
        match step.mode {
            Mode::Insert | Mode::Replace => format!("({found} OR {})", inserted()),
            Mode::Upsert => format!(
                "CASE WHEN {found} THEN {} ELSE {} END = 1",
                flag(&updated()),
                flag(&inserted())
            ),
            Mode::Update => format!("(NOT {found} OR {})", updated()),
            Mode::Delete => format!("NOT {found}"),
        }
    }

    /// True if the row that the query `row` gives breaks a CHECK, or breaks a NOT NULL or a foreign key
    /// of the `written` columns.
    pub fn violates(&self, table: &Table, row: &str, written: &[usize]) -> String {
        let exists = |from_where: &str| self.layout.dialect.exists(from_where);
        let required = written.iter().filter(|place| table.columns[**place].not_null);
        let nulls = required.map(|place| format!("{} IS NULL", column(table, *place)));
        let checks = table.checks.iter().map(|check| format!("NOT ({check})"));
        let keys = table.foreign_keys.iter().filter(|key| {
            !key.parent_columns.is_empty()
                && key.columns.iter().any(|place| written.contains(place))
        });
        let orphans = keys.map(|key| {
            let pairs = key.columns.iter().zip(&key.parent_columns);
            let equal = pairs
                .map(|(own, its)| format!("longshore_p.{} = {}", quote(its), column(table, *own)));
            let parent = format!(
                "FROM {} AS longshore_p WHERE {}",
                key.parent.sql(),
                joined(equal, " AND ")
            );
            let given =
                key.columns.iter().map(|own| format!("{} IS NOT NULL", column(table, *own)));
            format!("(({}) AND NOT {})", joined(given, " OR "), exists(&parent))
        });
        let broken = joined(
            [NEVER.to_owned()].into_iter().chain(nulls).chain(checks).chain(orphans),
            " OR ",
        );
        exists(&format!("FROM ({row}) AS {} WHERE {broken}", quote(&table.name.name)))
    }
}
