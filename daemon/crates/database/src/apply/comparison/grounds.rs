//! Turning away the records that a rule must not see: those that fail, lie outside its scope, or repeat a key.

use super::{Comparison, drop_scratch, fresh_scratch};
use crate::rules::*;
use crate::{Database, Filled, TableName, joined};
use longshore_format::Kind;
use longshore_job::Treatment;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::name::quote;

/// A reason to turn records away.
pub struct Ground {
    /// Gives their numbers.
    query: String,
    ending: Ending,
}

impl Comparison<'_> {
    /// Refuses the records of `range` for which an expression fails. One such record would fail every
    /// statement on the whole input.
    pub fn failures(&self, db: &mut dyn Database, range: &Selection) -> Result<Outcome> {
        let (sql, rule, mut outcome) = (self.sql, self.rule, Outcome::new(self.sql.layout));
        let is_computed = |it: &&Assignment| it.value.bare().is_none();
        let key = rule.key.iter().filter(is_computed);
        let mut tests: Vec<_> =
            key.map(|it| format!("{} IS NULL", sql.value(self.table, it))).collect();
        for it in rule.compared.iter().filter(is_computed) {
            let test = format!("{} IS NULL", sql.value(self.table, it));
            // One that is only in `set` may read the row.
            tests.push(match rule.values.contains(it) {
                true => test,
                false => sql.layout.dialect.exists(&format!("{} AND {test}", sql.lookup(rule))),
            });
        }
        tests.extend(self.in_scope());
        if tests.is_empty() && rule.when.is_none() {
            return Ok(outcome);
        }
        let sum = joined(tests.iter().map(|it| flag(it)).chain(["0".into()]), " + ");
        let count = |part: &Selection| {
            format!("SELECT count(*) FROM {} AND {sum} >= 0", sql.records(rule, self.work, part))
        };
        for (record, fault) in count_around_failures(db, range, &count)?.1 {
            let reason = Reason { code: "refused".into(), column: None, message: fault.message };
            outcome.end(record, 0, Ending::Refused(reason));
        }
        Ok(outcome)
    }

    /// True of a record whose row would lie in the rule's scope.
    fn in_scope(&self) -> Option<String> {
        let (scope, dialect) = (self.rule.scope.as_ref()?, self.sql.layout.dialect);
        let named = longshore_job::words(scope, dialect.flavor());
        let columns = self.table.columns.iter().enumerate();
        let row = columns.filter(|(_, it)| named.contains(&it.name.to_lowercase())).filter_map(
            |(place, it)| {
                let value = match assigned(&self.rule.values, place) {
                    Some(given) => {
                        self.sql.or_default(self.table, given, self.sql.value(self.table, given))
                    }
                    None => {
                        let default = self
                            .table
                            .defaults
                            .get(&place)
                            .filter(|_| it.filled == Filled::Default)?;
                        dialect.unstaged(&format!("({default})"), &it.ty)
                    }
                };
                Some((it, dialect.as_column(value, &it.ty) + &self.table.collate(place)))
            },
        );
        let row: Vec<_> = row.collect();
        let is_text = row.iter().any(|(it, _)| matches!(it.ty.kind, Kind::Text { .. }));
        let mut row = Vec::from_iter(row.into_iter().map(|(it, value)| (it.name.clone(), value)));
        let names = joined(row.iter().map(|(name, _)| quote(name)), ", ");
        row.push(("longshore_one".into(), "1".into()));
        let table = &self.table.name;
        if !dialect.unites_collations() || !is_text || self.table.shards.is_some() {
            return Some(dialect.is_true_of(
                &row,
                self.sql.nowhere(self.table),
                &table.name,
                scope,
            ));
        }
        // The scope compares a record's text as it does a row's.
        let none = format!("SELECT {names}, 1 AS longshore_one FROM {} WHERE 1 = 0", table.sql());
        let values = joined(row.iter().map(|(_, value)| value), ", ");
        let alias = quote(&table.name);
        Some(
            dialect.exists(&format!(
                "FROM ({none} UNION ALL SELECT {values}) AS {alias} WHERE {scope}"
            )),
        )
    }

    /// In the order in which they are to be used: each overlooks the records of those before it.
    pub fn grounds(&self, db: &mut dyn Database) -> Result<Vec<Ground>> {
        let (rule, name) = (self.rule, &self.table.name);
        let refused = |code: &str, column, message| {
            Ending::Refused(Reason { code: code.into(), column, message })
        };
        let mut grounds = Vec::from_iter(self.in_scope().map(|inside| Ground {
            query: format!("SELECT {RECORD} FROM {} AND {} = 0", self.records(), flag(&inside)),
            ending: refused(
                "scope",
                None,
                format!("the record lies outside the rule's scope of {name}"),
            ),
        }));
        if !rule.syncs || (rule.key.len() == 1 && !self.count_records(db, true)?.1) {
            return Ok(grounds);
        }
        let key = rule.key.iter().map(|part| self.sql.key_value(rule, part));
        let key = joined(key.chain(self.sql.loose_place(rule)), ", ");
        let keyed = self.null_key().map(|nulls| format!(" AND NOT {nulls}")).unwrap_or_default();
        let first = |by: &str| format!("min({WORK}.{RECORD}) OVER (PARTITION BY {by})");
        let repeats = |more: &str, test: &str| {
            format!(
                "SELECT {RECORD} FROM (SELECT {WORK}.{RECORD}, {} AS longshore_first{more} FROM {}{keyed}) \
                 AS longshore_r WHERE {RECORD} > longshore_first{test}",
                first(&key),
                self.records()
            )
        };
        let ignored = Ending::Counted(Count::Ignored);
        if rule.duplicates == Treatment::IgnoreEqual {
            let values = rule.compared.iter().flat_map(|it| self.telling(it));
            let twin = format!(
                ", {} AS longshore_twin",
                first(&joined([key.clone()].into_iter().chain(values), ", "))
            );
            let query = repeats(&twin, " AND longshore_twin = longshore_first");
            grounds.push(Ground { query, ending: ignored.clone() });
        }
        let columns = joined(rule.key.iter().map(|it| &self.table.columns[it.column].name), ", ");
        let message = format!("an earlier record for {name} has this key ({columns})");
        let ending = match rule.duplicates {
            Treatment::Ignore => ignored,
            _ => refused("duplicate", Some(columns), message),
        };
        grounds.push(Ground { query: repeats("", ""), ending });
        Ok(grounds)
    }

    /// Expressions that are equal for two records if they give a column the same.
    fn telling(&self, it: &Assignment) -> Vec<String> {
        let (sql, dialect) = (self.sql, self.sql.layout.dialect);
        if it.value.bare().is_none() && self.rule.values.contains(it) {
            // Some types have no equality.
            let value =
                dialect.text_of(&sql.value(self.table, it), &self.table.columns[it.column].ty);
            return vec![dialect.exactly(&value, &dialect.type_of(Kind::Text { max_chars: None }))];
        }
        let slots = it.value.slots().map(|slot| &sql.layout.slots[slot]);
        let fields =
            slots.map(|slot| dialect.exactly(&format!("{WORK}.{}", slot.column), &slot.ty));
        fields.chain(sql.lacks(it).map(|lacks| flag(&lacks))).collect()
    }

    /// Lists the records of a ground in a scratch table, unless there are none.
    pub fn list(
        &self,
        db: &mut dyn Database,
        ground: &Ground,
        schema: &str,
    ) -> Result<Option<TableName>> {
        let columns = format!("{RECORD} {}", self.sql.layout.dialect.record_type());
        let scratch = fresh_scratch(db, &columns, schema)?;
        let fill = format!("INSERT INTO {} {} ORDER BY 1", scratch.sql(), ground.query);
        match self.on_whole(db, |db| db.execute(&fill, &[]))? {
            0 => drop_scratch(db, &scratch).map(|()| None),
            _ => Ok(Some(scratch)),
        }
    }

    /// What becomes of the records of `range` that [`Self::list`] has listed, and their numbers.
    pub fn listed(
        &self,
        db: &mut dyn Database,
        (ground, list): (&Ground, &TableName),
        range: &Selection,
    ) -> Result<(Outcome, Vec<u64>)> {
        let rows =
            db.query(&format!("SELECT {RECORD} {} ORDER BY 1", self.sql.from(list, range)), &[])?;
        let records: Vec<_> = rows.iter().map(|row| row[0].number()).collect();
        let mut outcome = Outcome::new(self.sql.layout);
        records.iter().for_each(|record| outcome.end(*record, 0, ground.ending.clone()));
        Ok((outcome, records))
    }

    /// `records` are in ascending order.
    pub fn set_aside(&self, db: &mut dyn Database, records: Vec<u64>) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        let picked = self.sql.selected(&Selection::of(records)).replace(&format!("{WORK}."), "");
        db.script(&format!("UPDATE {} SET {RECORD} = -{RECORD} WHERE {picked}", self.work.sql()))
    }
}

/// How many records of `range` no rule takes.
pub fn count_untaken(
    db: &mut dyn Database,
    layout: &Layout,
    work: &TableName,
    range: &Selection,
) -> Result<u64> {
    let sql = Sql::new(layout, Fields::Work);
    let Some(taken) = sql.taken(layout.rules.iter()) else { return Ok(0) };
    let count = |part: &Selection| {
        format!("SELECT count(*) {} AND {} = 0", sql.from(work, part), flag(&taken))
    };
    count_around_failures(db, range, &count).map(|(count, _)| count)
}

/// Adds up a count over `range`, less the records that make its query fail. Those are found by halving,
/// and returned in order with their faults.
fn count_around_failures(
    db: &mut dyn Database,
    range: &Selection,
    query: &dyn Fn(&Selection) -> String,
) -> Result<(u64, Vec<(u64, Fault)>)> {
    let (mut total, mut failures, mut left) = (0, Vec::new(), vec![range.clone()]);
    db.applying(true)?;
    while let Some(part @ Selection { first, last, .. }) = left.pop() {
        match db.tentatively(|db| db.value(&query(&part), &[]))? {
            Ok(count) => total += count.number(),
            Err(fault) if !matches!(fault.cause, Cause::Row | Cause::Database) => {
                return Err(fault);
            }
            Err(fault) if first == last => failures.push((first, fault)),
            Err(fault) => {
                // With no record at all, the fault would be the statement's own.
                if first == range.first && last == range.last {
                    db.value(&query(&Selection::range(1, 0)), &[]).map_err(|_| fault)?;
                }
                let middle = first.midpoint(last);
                left.extend([Selection::range(middle + 1, last), Selection::range(first, middle)]);
            }
        }
    }
    db.applying(false).map(|()| (total, failures))
}
