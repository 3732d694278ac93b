//! Comparing all of a run's records with a table, for a rule that [goes alone](BoundRule::goes_alone).
//!
//! A record that is turned away here stays in the work table with its number negated. No range has it
//! then, but its key still keeps its row from being deleted. A record that did not convert is staged
//! so too, if its key did.

use super::try_set;
use crate::rules::*;
use crate::{Database, Filled, Table, TableName, joined};
use longshore_format::Kind;
use longshore_job::Treatment;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::name::quote;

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

/// A reason to turn records away.
pub struct Ground {
    /// Gives their numbers.
    query: String,
    ending: Ending,
}

impl<'a> Comparison<'a> {
    pub fn new(layout: &'a Layout, work: &'a TableName, records: u64) -> Self {
        let (sql, rule) = (Sql::new(layout, Fields::Work), &layout.rules[0]);
        Self { sql, rule, table: sql.table(rule), work, all: Selection::range(1, records) }
    }

    fn records(&self) -> String {
        self.sql.records(self.rule, self.work, &self.all)
    }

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
                Some((it, dialect.as_column(value, &it.ty)))
            },
        );
        let row: Vec<_> = row.collect();
        let values = row.iter().map(|(it, value)| format!("{value} AS {}", quote(&it.name)));
        let mut query =
            format!("SELECT {}", joined(values.chain(["1 AS longshore_one".into()]), ", "));
        // The scope compares a record's text as it does a row's.
        let is_text = |it: &crate::Column| matches!(it.ty.kind, Kind::Text { .. });
        if dialect.unites_collations() && row.iter().any(|(it, _)| is_text(it)) {
            let names = joined(row.iter().map(|(it, _)| quote(&it.name)), ", ");
            let none = format!(
                "SELECT {names}, 1 AS longshore_one FROM {} WHERE 1 = 0",
                self.table.name.sql()
            );
            query = format!("{none} UNION ALL {query}");
        }
        Some(
            dialect.exists(&format!(
                "FROM ({query}) AS {} WHERE {scope}",
                quote(&self.table.name.name)
            )),
        )
    }

    /// In the order in which they are to be used: each overlooks the records of those before it.
    pub fn grounds(&self) -> Vec<Ground> {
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
        if !rule.syncs {
            return grounds;
        }
        let key = joined(rule.key.iter().map(|part| self.sql.key_value(rule, part)), ", ");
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
        grounds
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

    /// Takes the records that `when` passes over out of the work table, so that it need not be asked again.
    pub fn drop_untaken(&self, db: &mut dyn Database) -> Result<()> {
        let (work, untaken) = (self.work.sql(), self.keeping(false));
        db.script(&format!("DELETE FROM {work} WHERE {RECORD} IN (SELECT {RECORD} FROM {untaken})"))
    }

    /// A work table and its WHERE, for the records that keep their rows, or for the others.
    fn keeping(&self, keeps: bool) -> String {
        let taken =
            self.rule.when.as_ref().map_or("1".into(), |when| flag(&self.sql.formula(when)));
        format!(
            "{} AS {WORK} WHERE CASE WHEN {WORK}.{RECORD} < 0 THEN 1 ELSE {taken} END = {}",
            self.work.sql(),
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
        tests.push(unmatched(&joined(equal, " AND ")));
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

    /// Copies to a scratch table the records that may change something. Returns that, and how many
    /// records are left out.
    pub fn pick_changes(&self, db: &mut dyn Database, schema: &str) -> Result<(TableName, u64)> {
        let (sql, layout) = (self.sql, self.sql.layout);
        let scratch = fresh_scratch(db, &layout.work_definition(), schema)?;
        let columns = layout.work_columns();
        let own = joined(columns.iter().map(|it| format!("{WORK}.{it}")), ", ");
        let insert =
            format!("INSERT INTO {} ({}) SELECT {own} FROM", scratch.sql(), columns.join(", "));
        let differs = format!("NOT EXISTS (SELECT 1 {})", sql.equal_row(self.rule));
        let mut statements =
            vec![format!("{insert} {} AND {differs} ORDER BY {WORK}.{RECORD}", self.records())];
        // A record that agrees with the current row is a change once an earlier record has made one.
        if self.rule.periods.is_some() {
            let key: Vec<_> =
                self.rule.key.iter().map(|part| sql.key_value(self.rule, part)).collect();
            let named = joined(
                key.iter().enumerate().map(|(n, it)| format!("{it} AS longshore_{n}")),
                ", ",
            );
            let same = joined(
                key.iter().enumerate().map(|(n, it)| format!("longshore_{n} = {it}")),
                " AND ",
            );
            let (picked, keys) = (scratch.sql(), key.join(", "));
            statements.push(format!(
                "{insert} (SELECT {named}, min({RECORD}) AS longshore_first FROM {picked} AS {WORK} GROUP BY {keys}) \
                 AS longshore_c, {} AND {same} AND {WORK}.{RECORD} > longshore_first AND NOT EXISTS \
                 (SELECT 1 FROM {picked} AS longshore_p WHERE longshore_p.{RECORD} = {WORK}.{RECORD})",
                self.records()
            ));
        }
        let pick = |db: &mut dyn Database| {
            statements.iter().map(|it| db.execute(it, &[])).sum::<Result<u64>>()
        };
        let picked = match self.all.last < FEW
            && self.rule.key.iter().any(|it| self.table.indexed.contains(&it.column))
        {
            true => db
                .applying(true)
                .and_then(|()| pick(db))
                .and_then(|it| db.applying(false).map(|()| it))?,
            false => self.on_whole(db, pick)?,
        };
        let taken = db.value(&format!("SELECT count(*) FROM {}", self.records()), &[])?.number();
        Ok((scratch, taken - picked))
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

/// A scratch table keeps its columns until it is dropped, and an earlier step may have left one.
fn fresh_scratch(db: &mut dyn Database, columns: &str, schema: &str) -> Result<TableName> {
    let usual = db.dialect().scratch_table();
    drop_scratch(db, &usual)?;
    db.scratch(columns, schema)
}

pub fn drop_scratch(db: &mut dyn Database, scratch: &TableName) -> Result<()> {
    db.script(&format!("DROP TABLE IF EXISTS {}", scratch.sql()))
}
