//! Applying records in sets.

use crate::rules::{
    ABSENT, Assignment, BoundRule, Count, Fields, Layout, Outcome, RECORD, Selection, Sql, WORK,
};
use crate::{Database, TableName, joined};
use longshore_job::Mode;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::name::quote;

/// Runs set-based statements. `None` if it failed in a way that single records may explain.
pub fn try_set<T>(
    db: &mut dyn Database,
    action: impl FnOnce(&mut dyn Database) -> Result<T>,
) -> Result<Option<T>> {
    let explicable = |fault: &Fault| matches!(fault.cause, Cause::Row | Cause::Database);
    match db.tentatively(|db| action(db)) {
        Ok(Ok(value)) => Ok(Some(value)),
        Ok(Err(fault)) if explicable(&fault) => Ok(None),
        Err(fault) if explicable(&fault) => Err(Fault::new(Cause::RolledBack, fault.message)),
        Ok(Err(fault)) | Err(fault) => Err(fault),
    }
}

/// The set-based statements for one target.
#[derive(Clone, Copy)]
pub struct Sets<'a> {
    pub layout: &'a Layout,
    pub sql: Sql<'a>,
    pub target: usize,
    pub work: &'a TableName,
}

impl<'a> Sets<'a> {
    pub fn new(layout: &'a Layout, fields: Fields, target: usize, work: &'a TableName) -> Self {
        Self { layout, sql: Sql::new(layout, fields), target, work }
    }

    /// Applies a target's one rule, an upsert, in one statement. `None` if that fails, as it does when a
    /// key comes twice.
    pub fn merge(&self, db: &mut dyn Database, range: &Selection) -> Result<Option<Outcome>> {
        let Some((index, rule)) = self.layout.rules_of(self.target).next() else { return Ok(None) };
        for merge in self.sql.merges(rule, self.work, range) {
            let counts = try_set(db, |db| match self.has_exceptions(db, range)? {
                true => Err(Fault::new(Cause::Row, "some records lack a key or a field")),
                false => Ok(db.query(&merge, &[])?.concat()),
            })?;
            if let Some(counts) = counts {
                let mut outcome = Outcome::new(self.layout);
                outcome.count(index, Count::Inserted, counts[0].number());
                outcome.count(index, Count::Updated, counts[1].number());
                return Ok(Some(outcome));
            }
        }
        Ok(None)
    }

    /// Whether the range has a record that an upsert in one statement would get wrong.
    fn has_exceptions(&self, db: &mut dyn Database, range: &Selection) -> Result<bool> {
        let nulls =
            self.layout.rules_of(self.target).filter_map(|(_, rule)| self.sql.unkeyed(rule));
        let lacks = self.layout.sparse.then(|| format!("{WORK}.{ABSENT} IS NOT NULL"));
        let odd = joined(nulls.chain(lacks), " OR ");
        let sql = format!("SELECT 1 {} AND ({odd})", self.sql.from(self.work, range));
        Ok(!odd.is_empty() && !db.query(&self.layout.dialect.limited(&sql, 1), &[])?.is_empty())
    }

    /// Applies each rule in turn to records that do not depend on each other.
    pub fn apply(&self, db: &mut dyn Database, picked: &Selection) -> Result<Outcome> {
        let mut outcome = Outcome::new(self.layout);
        for (index, rule) in self.layout.rules_of(self.target) {
            let set = self.sql.set(rule, self.work, picked);
            let changed = set.change.map(|sql| db.execute(&sql, &[])).transpose()?;
            let inserted =
                set.insert.map_or(Ok(0), |sql| db.insert_set(&sql, self.sql.table(rule), rule))?;
            outcome.count(index, Count::Inserted, inserted);
            let found = match (rule.mode, changed) {
                (Mode::Insert | Mode::Replace, _) => continue,
                (Mode::Upsert, Some(changed)) => changed,
                _ => {
                    let found = db.value(&set.count, &[])?.number() - inserted;
                    if rule.mode != Mode::Upsert && changed != Some(found) {
                        return Err(Fault::new(Cause::Row, "some records found no row"));
                    }
                    found
                }
            };
            let count = if rule.mode == Mode::Delete { Count::Deleted } else { Count::Updated };
            outcome.count(index, count, found);
        }
        Ok(outcome)
    }
}

/// One rule over a set of records with distinct keys.
pub(crate) struct SetStatements {
    /// The UPDATE or DELETE.
    pub change: Option<String>,
    pub insert: Option<String>,
    /// Counts the records that the rule takes.
    pub count: String,
}

impl Sql<'_> {
    /// Numbers drawn from a sequence should follow the source's order.
    fn in_order(&self, rule: &BoundRule, insert: String) -> String {
        let table = self.table(rule);
        let may_draw = self.layout.sparse && !table.defaults.is_empty();
        let fills_all = rule.values.len() == table.columns.len() && !may_draw;
        match fills_all && self.layout.dialect.capabilities().prefers_sets {
            true => insert,
            false => format!("{insert} ORDER BY {WORK}.{RECORD}"),
        }
    }

    pub(crate) fn set(
        &self,
        rule: &BoundRule,
        work: &TableName,
        selection: &Selection,
    ) -> SetStatements {
        let records = self.records(rule, work, selection);
        let insert = rule.mode.inserts().then(|| {
            let mut new = records.clone();
            if rule.mode == Mode::Upsert {
                new += &format!(" AND NOT {}", self.layout.dialect.exists(&self.lookup(rule)));
                new = self.picked_first(rule, new);
            }
            self.in_order(rule, self.insert_from(rule, &new))
        });
        let (change, count) =
            (self.change_from(rule, &records), format!("SELECT count(*) FROM {records}"));
        SetStatements { change, insert, count }
    }

    /// The ways that its database has to do a rule's upsert in one statement, the fastest first.
    fn merges(&self, rule: &BoundRule, work: &TableName, selection: &Selection) -> Vec<String> {
        let name = |it: &Assignment| quote(&self.table(rule).columns[it.column].name);
        let [key, set] = [&rule.key, &rule.set].map(|it| Vec::from_iter(it.iter().map(name)));
        let (dialect, records) = (self.layout.dialect, self.records(rule, work, selection));
        let insert = |records: &str| self.in_order(rule, self.insert_from(rule, records));
        let split = self.change_from(rule, &records).and_then(|update| {
            dialect.update_or_insert(&update, &|new| insert(&format!("{records} AND {new}")))
        });
        split.into_iter().chain(dialect.merge(&insert(&records), &key, &set)).collect()
    }
}
