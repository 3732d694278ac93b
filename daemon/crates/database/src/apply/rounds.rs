//! Applying records in rounds, and the queries that find those which cannot go in one.

use super::sets::{Sets, try_set};
use super::strategy::{Rounds, counter};
use crate::rules::{
    Assignment, BoundRule, Outcome, RECORD, Selection, Single, Sql, WORK, assigned, column,
    columns_of, flag, highest_key,
};
use crate::{Database, Table, joined};
use longshore_job::Mode;
use longshore_model::fault::Result;
use longshore_model::name::quote;

/// With fewer records than this left, another round costs more than it saves.
const FEW: usize = 32;

const NEVER: &str = "1 = 0";
const ALWAYS: &str = "1 = 1";

/// The records that are kept out of a round, each list in ascending order.
struct Held {
    waiting: Vec<u64>,
    /// Those of a [lone insert](Sets::lone_insert) whose key a row has already. They need no more.
    duplicates: Vec<u64>,
}

impl Sets<'_> {
    /// The target's rule, if it has only one, and that does nothing with a record whose key it finds but
    /// count or refuse it. Such a rule takes no row away, so a key that is there stays there.
    pub(super) fn lone_insert(&self) -> Option<(usize, &BoundRule)> {
        let mut rules = self.layout.rules_of(self.target);
        rules.next().filter(|(_, rule)| {
            rules.next().is_none()
                && rule.mode.only_inserts()
                && !rule.key.is_empty()
                && self.sql.rivals(rule).is_none()
        })
    }

    /// Each round applies the first record of every key. Returns what has to go one by one.
    ///
    /// A round must take a fair share of what is left, so the work is linear however hot a key is.
    pub fn in_rounds(
        &self,
        db: &mut dyn Database,
        rounds: &Rounds,
        range: &Selection,
        wary: &mut bool,
        outcome: &mut Outcome,
    ) -> Result<Option<Selection>> {
        let mut left = range.clone();
        while left.most() >= FEW {
            let round = try_set(db, |db| {
                let held = self.held_back(db, rounds, &left, *wary)?;
                let is_fair = |held: &Held| held.waiting.len() * 8 <= left.most() * 7;
                let Some(Held { waiting, duplicates }) = held.filter(is_fair) else {
                    return Ok(None);
                };
                let picked = left.without(&waiting).without(&duplicates);
                let mut done = self.apply(db, &picked)?;
                if let Some((index, rule)) = self.lone_insert() {
                    let ending = Single::new(self.sql, rule).found;
                    duplicates.iter().for_each(|record| done.end(*record, index, ending.clone()));
                }
                Ok(Some((done, waiting)))
            })?;
            match round {
                Some(Some((done, held))) => {
                    outcome.add(done);
                    if held.is_empty() {
                        return Ok(None);
                    }
                    left = Selection::of(held);
                    // An insert that was held back once would be held back again.
                    if self.layout.rules_of(self.target).all(|(_, rule)| rule.mode.only_inserts()) {
                        break;
                    }
                }
                None if !*wary => *wary = true,
                _ => break,
            }
        }
        Ok(Some(left))
    }

    /// The records to keep out of this round: all but the first of each key and, if `wary`, those
    /// that look like being refused. `None` if one of them might then draw its number too late.
    fn held_back(
        &self,
        db: &mut dyn Database,
        rounds: &Rounds,
        left: &Selection,
        wary: bool,
    ) -> Result<Option<Held>> {
        let rules = self.layout.rules_of(self.target).map(|(_, rule)| rule);
        let key = self.sql.values(&self.layout.targets[self.target], &rounds.key);
        let repeated =
            format!("row_number() OVER (PARTITION BY {key} ORDER BY {WORK}.{RECORD}) > 1");
        let repeated = if rounds.key.is_empty() { NEVER } else { &repeated };
        let lone = self.lone_insert().filter(|_| wary);
        // A lone insert's duplicates are set apart first.
        let doubt = |rule| match lone {
            Some(_) => self.sql.doubt(rule, NEVER),
            None => self.sql.doubt(rule, &self.sql.finds(rule)),
        };
        let mut doubts = vec![NEVER.to_owned()];
        doubts.extend(rules.clone().find_map(|rule| self.sql.unkeyed(rule)));
        doubts.extend(rules.clone().filter(|_| wary).map(|rule| match &rule.when {
            Some(when) => {
                format!("CASE WHEN {} THEN {} END = 1", self.sql.formula(when), flag(&doubt(rule)))
            }
            None => doubt(rule),
        }));
        let (is_duplicate, doubts) =
            (lone.map_or(NEVER.into(), |(_, rule)| self.sql.finds(rule)), doubts.join(" OR "));
        let held = format!(
            "CASE WHEN {is_duplicate} THEN 3 WHEN {repeated} THEN 2 WHEN {doubts} THEN 1 ELSE 0 END"
        );
        let (from, taken) = (self.sql.from(self.work, left), self.sql.taken(rules));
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
        let records = |is_duplicate: bool| {
            let rows = rows.iter().filter(|row| (row[1].number() == 3) == is_duplicate);
            rows.map(|row| row[0].number()).collect()
        };
        Ok((!rounds.draws || !may_insert)
            .then(|| Held { waiting: records(false), duplicates: records(true) }))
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
            let wanted = writes.iter().map(|(rule, values)| {
                let taken = self
                    .sql
                    .taken([&self.layout.rules[*rule]].into_iter())
                    .unwrap_or(ALWAYS.into());
                let [key, values] = [("k", &rounds.key), ("u", values)].map(|(prefix, all)| {
                    let named = |(i, it)| format!("{} AS {prefix}{i}", self.sql.value(table, it));
                    joined(all.iter().enumerate().map(named), ", ")
                });
                format!(
                    "SELECT DISTINCT {key}, {values} {} AND {taken}",
                    self.sql.from(self.work, range)
                )
            });
            let index = &writes[0].1;
            let values = names("u", index.len());
            let by_another = format!(
                "FROM {} WHERE {} AND {} = 0",
                table.name.sql(),
                equal("u", index),
                flag(&equal("k", &rounds.key))
            );
            let (dialect, wanted) = (self.layout.dialect, joined(wanted, " UNION "));
            let given = joined((0..index.len()).map(|i| format!("u{i} IS NOT NULL")), " AND ");
            let judged = format!(
                "SELECT {values}, {} AS held FROM ({wanted}) AS wanted WHERE {given}",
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
    /// True of a record whose key a row has.
    fn finds(&self, rule: &BoundRule) -> String {
        let table = self.table(rule);
        let exists = self.layout.dialect.exists(&self.lookup(rule));
        match counter(table, rule) {
            Some(key) => {
                let (value, highest) =
                    (self.value(table, key), highest_key(self.layout.dialect, table, key.column));
                format!("CASE WHEN {value} > ({highest}) THEN 0 ELSE {} END = 1", flag(&exists))
            }
            None if rule.key.is_empty() => NEVER.to_owned(),
            None => exists,
        }
    }

    /// True of a record that the rule would probably not just apply. `found` says if its key is there.
    fn doubt(&self, rule: &BoundRule, found: &str) -> String {
        let table = self.table(rule);
        let row = |assignments: &[Assignment], unassigned: &dyn Fn(usize) -> String, from: &str| {
            let columns = table.columns.iter().enumerate().map(|(place, column)| {
                let value = assigned(assignments, place).map(|a| self.value(table, a));
                (column.name.clone(), value.unwrap_or_else(|| unassigned(place)))
            });
            let (row, written) = (Vec::from_iter(columns), columns_of(assignments));
            let is_true =
                |test: &str| self.layout.dialect.is_true_of(&row, from, &table.name.name, test);
            if table.shards.is_none() {
                return is_true(&self.violation(table, &written));
            }
            // A shard can be joined to the record, and not to a row that is made of it.
            let value = |place| {
                let given = assigned(assignments, place).or(assigned(&rule.key, place));
                Some(self.value(table, given?))
            };
            let flaws = [is_true(&joined(flaws(table, &written), " OR "))].into_iter();
            format!("({})", joined(flaws.chain(self.orphans(table, &written, &value)), " OR "))
        };
        let null = |place: usize| self.layout.dialect.cast("NULL", &table.columns[place].ty);
        let inserted = || row(&rule.values, &null, self.nowhere(table));
        let updated = || row(&rule.set, &|place| column(table, place), &self.lookup(rule));
        match rule.mode {
            Mode::Insert | Mode::Replace => format!("({found} OR {})", inserted()),
            Mode::Upsert | Mode::Sync | Mode::History => format!(
                "CASE WHEN {found} THEN {} ELSE {} END = 1",
                flag(&updated()),
                flag(&inserted())
            ),
            Mode::Update => format!("(NOT {found} OR {})", updated()),
            Mode::Delete => format!("NOT {found}"),
        }
    }

    /// True if the row that the query `row` gives has a [violation](Self::violation).
    pub(crate) fn violates(&self, table: &Table, row: &str, written: &[usize]) -> String {
        let (name, broken) = (quote(&table.name.name), self.violation(table, written));
        self.layout.dialect.exists(&format!("FROM ({row}) AS {name} WHERE {broken}"))
    }

    /// True of a row that breaks a CHECK, or breaks a NOT NULL or a foreign key of the `written` columns.
    fn violation(&self, table: &Table, written: &[usize]) -> String {
        let orphans = self.orphans(table, written, &|place| Some(column(table, place)));
        joined(flaws(table, written).chain(orphans), " OR ")
    }

    /// For each foreign key of the `written` columns whose values are known: true if it finds no parent.
    fn orphans(
        &self,
        table: &Table,
        written: &[usize],
        value: &dyn Fn(usize) -> Option<String>,
    ) -> Vec<String> {
        let keys = table.foreign_keys.iter().filter(|key| {
            !key.parent_columns.is_empty()
                && key.columns.iter().any(|place| written.contains(place))
        });
        let orphans = keys.filter_map(|key| {
            let values: Vec<_> = key.columns.iter().map(|it| value(*it)).collect::<Option<_>>()?;
            let pairs = values.iter().zip(&key.parent_columns);
            let equal = pairs.map(|(own, its)| format!("longshore_p.{} = {own}", quote(its)));
            let parent = format!(
                "FROM {} AS longshore_p WHERE {}",
                key.parent.sql(),
                joined(equal, " AND ")
            );
            let given = joined(values.iter().map(|own| format!("{own} IS NOT NULL")), " OR ");
            Some(format!("(({given}) AND NOT {})", self.layout.dialect.exists(&parent)))
        });
        orphans.collect()
    }
}

/// Conditions of which one holds if a row breaks a CHECK, or a NOT NULL of the `written` columns.
fn flaws<'t>(table: &'t Table, written: &'t [usize]) -> impl Iterator<Item = String> + 't {
    let is_required =
        |place: &&usize| table.columns[**place].not_null || table.placed_by() == Some(**place);
    let nulls =
        written.iter().filter(is_required).map(|it| format!("{} IS NULL", column(table, *it)));
    let checks = table.checks.iter().map(|check| format!("NOT ({check})"));
    [NEVER.to_owned()].into_iter().chain(nulls).chain(checks)
}
