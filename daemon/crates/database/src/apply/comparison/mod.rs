//! Comparing all of a run's records with a table, for a rule that [goes alone](BoundRule::goes_alone).
//!
//! A record that is turned away here stays in the work table with its number negated. No range has it
//! then, but its key still keeps its row from being deleted. A record that did not convert is staged
//! so too, if its key did.

mod grounds;
mod missing;

pub use grounds::count_untaken;

use crate::rules::*;
use crate::{Database, Table, TableName, joined};
use longshore_model::fault::Result;

/// Fewer records than this are looked up one by one, in place of reading the whole target.
const FEW: u64 = 10_000;

/// For a layout of one rule.
pub struct Comparison<'a> {
    sql: Sql<'a>,
    rule: &'a BoundRule,
    table: &'a Table,
    work: &'a TableName,
    /// Every record of the run.
    all: Selection,
}

impl<'a> Comparison<'a> {
    pub fn new(layout: &'a Layout, work: &'a TableName, records: u64) -> Self {
        let fields = match layout.placement(0) {
            _ if layout.targets[0].distant_shards().is_none() => Fields::Work,
            Some(placement) if placement.is_staged => Fields::Beside,
            _ => Fields::Apart,
        };
        let (sql, rule) = (Sql::new(layout, fields), &layout.rules[0]);
        Self { sql, rule, table: sql.table(rule), work, all: Selection::range(1, records) }
    }

    fn records(&self) -> String {
        self.sql.records(self.rule, self.work, &self.all)
    }

    /// True of a record with a NULL in its key, unless that finds a row.
    fn null_key(&self) -> Option<String> {
        let nulls_match = self.sql.layout.nulls_match(self.rule);
        let parts = self
            .rule
            .key
            .iter()
            .filter(|it| !nulls_match || self.table.columns[it.column].not_null);
        let nulls =
            joined(parts.map(|it| format!("{} IS NULL", self.sql.value(self.table, it))), " OR ");
        (!nulls.is_empty()).then(|| format!("({nulls})"))
    }

    /// Copies to a scratch table the records that may change something. Returns that, and how many
    /// records are left out.
    pub fn pick_changes(&self, db: &mut dyn Database, schema: &str) -> Result<(TableName, u64)> {
        let (sql, layout) = (self.sql, self.sql.layout);
        let columns = layout.work_columns();
        let own = joined(columns.iter().map(|it| format!("{WORK}.{it}")), ", ");
        let query = format!(
            "SELECT {own} FROM {} AND NOT EXISTS (SELECT 1 {}) ORDER BY {WORK}.{RECORD}",
            self.records(),
            sql.equal_row(self.rule)
        );
        let (taken, may_repeat) = self.count_records(db, self.rule.periods.is_some())?;
        let is_few = self.all.last < FEW
            && !self.sql.is_apart()
            && self.rule.key.iter().any(|it| self.table.indexed.contains(&it.column));
        let pick = |db: &mut dyn Database| {
            let usual = layout.dialect.scratch_table();
            drop_scratch(db, &usual)?;
            let made = if is_few { None } else { db.scratch_as(&query)? };
            let scratch = match made {
                Some(_) => usual,
                None => db.scratch(&layout.work_definition(), schema)?,
            };
            let insert = format!("INSERT INTO {} ({})", scratch.sql(), columns.join(", "));
            let mut picked =
                made.map_or_else(|| db.execute(&format!("{insert} {query}"), &[]), Ok)?;
            if self.rule.periods.is_some() && may_repeat {
                picked += db
                    .execute(&format!("{insert} SELECT {own} {}", self.followers(&scratch)), &[])?;
            }
            Ok((scratch, taken - picked))
        };
        if !is_few {
            return self.on_whole(db, pick);
        }
        db.applying(true)?;
        let picked = pick(db)?;
        db.applying(false).map(|()| picked)
    }

    /// `FROM … WHERE …`, for the other records that come after one of `picked` with their key. A record
    /// that agrees with a history's current row is a change once an earlier record has made one.
    fn followers(&self, picked: &TableName) -> String {
        let key: Vec<_> =
            self.rule.key.iter().map(|it| self.sql.key_value(self.rule, it)).collect();
        let named =
            joined(key.iter().enumerate().map(|(n, it)| format!("{it} AS longshore_{n}")), ", ");
        let same =
            joined(key.iter().enumerate().map(|(n, it)| format!("longshore_{n} = {it}")), " AND ");
        let (picked, keys) = (picked.sql(), key.join(", "));
        format!(
            "FROM (SELECT {named}, min({RECORD}) AS longshore_first FROM {picked} AS {WORK} GROUP BY {keys}) \
             AS longshore_c, {} AND {same} AND {WORK}.{RECORD} > longshore_first AND NOT EXISTS \
             (SELECT 1 FROM {picked} AS longshore_p WHERE longshore_p.{RECORD} = {WORK}.{RECORD})",
            self.records()
        )
    }

    /// How many records the rule takes, and whether two of them may have one key. That is only ruled out if
    /// `is_asked`, and for a key of one column, where it costs a third of finding them.
    fn count_records(&self, db: &mut dyn Database, is_asked: bool) -> Result<(u64, bool)> {
        let keys = match &self.rule.key[..] {
            [only] if is_asked => {
                let key = self.sql.loose_place(self.rule);
                format!("count(DISTINCT {})", key.unwrap_or(self.sql.key_value(self.rule, only)))
            }
            _ => "0".into(),
        };
        let query = format!("SELECT count(*), {keys} FROM {}", self.records());
        let row = self.on_whole(db, |db| db.query(&query, &[]))?.concat();
        Ok((row[0].number(), row[1].number() < row[0].number()))
    }

    fn on_whole<T>(
        &self,
        db: &mut dyn Database,
        action: impl FnOnce(&mut dyn Database) -> Result<T>,
    ) -> Result<T> {
        db.comparing(true)?;
        let done = action(db)?;
        db.comparing(false).map(|()| done)
    }
}

/// A scratch table keeps its columns until it is dropped, and an earlier step may have left one.
fn fresh_scratch(db: &mut dyn Database, columns: &str, schema: &str) -> Result<TableName> {
    let usual = db.dialect().scratch_table();
    drop_scratch(db, &usual)?;
    db.scratch(columns, schema)
}

pub fn drop_scratch(db: &mut dyn Database, scratch: &TableName) -> Result<()> {
    db.script(&db.dialect().drop_scratch(scratch))
}
