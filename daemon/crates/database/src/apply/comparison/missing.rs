//! Finding and deleting the rows whose keys no record has.

use super::Comparison;
use crate::apply::try_set;
use crate::rules::*;
use crate::{Database, joined};
use longshore_model::fault::{Cause, Fault, Result};

impl Comparison<'_> {
    /// Takes the records that `when` passes over out of the work table, so that it need not be asked again.
    pub fn drop_untaken(&self, db: &mut dyn Database) -> Result<()> {
        let (work, untaken) = (self.work.sql(), self.keeping(false));
        // Not every database lets a DELETE read its own table, unless that is done first.
        let listed =
            format!("SELECT {RECORD} FROM (SELECT DISTINCT {RECORD} FROM {untaken}) AS untaken");
        db.script(&format!("DELETE FROM {work} WHERE {RECORD} IN ({listed})"))
    }

    /// A work table and its WHERE, for the records that keep their rows, or for the others.
    fn keeping(&self, keeps: bool) -> String {
        let taken =
            self.rule.when.as_ref().map_or("1".into(), |when| flag(&self.sql.formula(when)));
        format!(
            "{} AS {WORK} WHERE CASE WHEN {WORK}.{RECORD} < 0 THEN 1 ELSE {taken} END = {}",
            self.sql.whole(&self.work.sql()),
            u8::from(keeps)
        )
    }

    /// Whether every record has a key here, those that were `turned_away` too.
    pub fn knows_all_keys(&self, db: &mut dyn Database, turned_away: u64) -> Result<bool> {
        let keyless = self.null_key().unwrap_or("1 = 0".into());
        let counts = [format!("{WORK}.{RECORD} < 0"), keyless]
            .map(|it| format!("count(CASE WHEN {it} THEN 1 END)"));
        let query = format!("SELECT {} FROM {}", counts.join(", "), self.keeping(true));
        let row = try_set(db, |db| db.query(&query, &[]))?.map(|rows| rows.concat());
        Ok(row.is_some_and(|row| row[0].number() >= turned_away && row[1].number() == 0))
    }

    /// `FROM … WHERE …`, for the rows in the scope whose keys no record has.
    fn missing(&self) -> String {
        let (sql, rule, name) = (self.sql, self.rule, self.table.name.sql());
        let key: Vec<_> = rule.key.iter().map(|it| column(self.table, it.column)).collect();
        let unmatched = |matches: &str| {
            sql.layout.dialect.unmatched(&name, &key.join(", "), &self.keeping(true), matches)
        };
        let equal = rule
            .key
            .iter()
            .zip(&key)
            .map(|(part, own)| format!("{own} = {}", sql.key_value(rule, part)));
        let mut tests = Vec::from_iter(rule.scope.clone());
        tests.push(unmatched(&joined(equal.chain(sql.same_place(rule)), " AND ")));
        // Only a plain equality can be hashed, so the few rows with a NULL are looked for apart.
        if sql.layout.nulls_match(rule) {
            let whole = joined(key.iter().map(|it| format!("{it} IS NOT NULL")), " AND ");
            tests.push(format!("(({whole}) OR {})", unmatched(&sql.matches(rule))));
        }
        format!("FROM {name} WHERE {}", tests.join(" AND "))
    }

    pub fn count_missing(&self, db: &mut dyn Database) -> Result<u64> {
        self.on_whole(db, |db| {
            Ok(db.value(&format!("SELECT count(*) {}", self.missing()), &[])?.number())
        })
    }

    /// Returns what the database counts, which under a trigger may not be the rows that have gone.
    pub fn delete_missing(&self, db: &mut dyn Database) -> Result<u64> {
        self.on_whole(db, |db| db.execute(&format!("DELETE {}", self.missing()), &[]))
    }

    /// Fails if two rows in the scope share a key, as they can where no index forbids it.
    pub fn check_distinct(&self, db: &mut dyn Database) -> Result<()> {
        let (name, key) = (&self.table.name, columns_of(&self.rule.key));
        if self.table.uniques.iter().any(|unique| unique.iter().all(|it| key.contains(it))) {
            return Ok(());
        }
        let list = joined(key.iter().map(|it| column(self.table, *it)), ", ");
        let scope = self.rule.scope.as_deref().unwrap_or("1 = 1");
        let query = format!(
            "SELECT 1 AS one FROM {} WHERE {scope} GROUP BY {list} HAVING count(*) > 1",
            name.sql()
        );
        if db.query(&self.sql.layout.dialect.limited(&query, 1), &[])?.is_empty() {
            return Ok(());
        }
        let names = joined(key.iter().map(|it| &self.table.columns[*it].name), ", ");
        Err(Fault::new(Cause::Database, format!("several rows have the same key ({names})")).advise(
            "The table is as it was. Delete the extra rows or name a longer key, then run the job again.",
        ))
    }
}
