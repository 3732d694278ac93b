//! `history` for a set of records: one statement closes their rows, and one adds the new ones.

use super::sets::Sets;
use crate::rules::{
    ABSENT, BoundRule, Count, Outcome, Periods, RECORD, Selection, WORK, columns_of,
};
use crate::{Database, Filled, joined};
use longshore_model::fault::Result;

impl Sets<'_> {
    /// Whether records with different keys leave each other alone.
    pub fn has_independent_keys(&self, rule: &BoundRule) -> bool {
        let (table, key) = (self.sql.table(rule), columns_of(&rule.key));
        let is_drawn = |column: &usize| {
            table.columns[*column].filled == Filled::Sequence
                && !columns_of(&rule.values).contains(column)
        };
        let keeps_apart = |equal: &Vec<usize>| {
            key.iter().all(|column| equal.contains(column)) || equal.iter().any(is_drawn)
        };
        table.collisions.as_ref().is_some_and(|all| all.iter().all(keeps_apart))
    }

    /// Applies the records of `range` that only begin a new period, and returns the others.
    pub fn supersede(
        &self,
        db: &mut dyn Database,
        (rule, periods): (&BoundRule, &Periods),
        range: &Selection,
    ) -> Result<(Outcome, Vec<u64>)> {
        let (sql, table) = (self.sql, self.sql.table(rule));
        let mut odd = vec![sql.is_no_succession(rule, periods)];
        odd.extend(sql.unkeyed(rule));
        odd.extend(self.layout.sparse.then(|| format!("{WORK}.{ABSENT} IS NOT NULL")));
        let key = joined(rule.key.iter().map(|part| sql.key_value(rule, part)), ", ");
        let others = format!(
            "SELECT {RECORD} FROM (SELECT {WORK}.*, count(*) OVER (PARTITION BY {key}) AS longshore_n FROM {}) \
             AS {WORK} WHERE longshore_n > 1 OR {} ORDER BY 1",
            sql.records(rule, self.work, range),
            odd.join(" OR ")
        );
        let others: Vec<_> = db.query(&others, &[])?.iter().map(|row| row[0].number()).collect();

        let records = sql.records(rule, self.work, &range.without(&others));
        let closed = sql
            .set_from(rule, &periods.closing, &records)
            .map_or(Ok(0), |it| db.execute(&it, &[]))?;
        let (head, values) = sql.successor(rule, periods);
        let insert = format!("{head} SELECT {values} FROM {records} ORDER BY {WORK}.{RECORD}");
        let added = db.insert_set(&insert, table, rule)?;
        let mut outcome = Outcome::new(self.layout);
        outcome.count(0, Count::Updated, closed.min(added));
        outcome.count(0, Count::Inserted, added.saturating_sub(closed));
        Ok((outcome, others))
    }
}
