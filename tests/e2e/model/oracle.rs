//! One record at a time, one rule at a time.

use super::case::*;
use longshore_tests::Counts;

/// A row may break several constraints, and the databases differ in which they report.
type Codes = Vec<&'static str>;

pub struct Model {
    pub counts: Counts,
    tables: Vec<Vec<Row>>,
    /// Target, record number, codes.
    rejects: Vec<(usize, usize, Codes)>,
}

pub fn apply(case: &Case) -> Model {
    let tables = case.tables.iter().map(|table| table.rows.clone()).collect();
    let counts = Counts { read: case.records.len() as u64, ..Counts::ZERO };
    let mut model = Model { counts, tables, rejects: Vec::new() };
    for rule in case.rules.iter().filter(|rule| rule.mode == Mode::Replace) {
        model.tables[rule.table].clear();
    }
    for (place, record) in case.records.iter().enumerate() {
        let is_copy = matches!(case.operator, Operator::Load { .. })
            && case.records[..place].contains(record);
        match record {
            Record::Unconvertible => model.rejects.push((0, place + 1, vec!["invalid_integer"])),
            Record::Good(op, row) if !is_copy => {
                let rules = case.rules.iter().filter(|rule| rule.when.is_none_or(|w| w == *op));
                model.counts.ignored += u64::from(rules.clone().count() == 0);
                for rule in rules {
                    if let Err(codes) = model.step(case, rule, *row) {
                        model.rejects.push((rule.table, place + 1, codes));
                    }
                }
            }
            _ => model.counts.ignored += 1,
        }
    }
    model.counts.rejected = model.rejects.len() as u64;
    model
}

impl Model {
    fn step(&mut self, case: &Case, rule: &Rule, new: Row) -> Result<(), Codes> {
        let table = &case.tables[rule.table];
        // With no primary key, an insert's key is a unique index.
        let key = if table.key == 0 && table.code_unique { CODE..CODE + 1 } else { 0..table.key };
        let wanted = &new[key.clone()];
        let can_match = !wanted.is_empty() && !wanted.contains(&None);
        let (mut tables, mut counts) = (self.tables.clone(), self.counts);
        let rows = &mut tables[rule.table];
        let found = rows.iter().position(|row| can_match && row[key.clone()] == *wanted);
        match (rule.mode, found) {
            (Mode::Insert | Mode::Replace | Mode::Upsert, None) => {
                rows.push(new);
                counts.inserted += 1;
            }
            (Mode::Update | Mode::Upsert, Some(place)) => {
                let mut added = rows[place];
                added[AMOUNT] = added[AMOUNT].zip(new[AMOUNT]).map(|(old, more)| old + more);
                rows[place] = if rule.adds { added } else { new };
                counts.updated += 1;
            }
            (Mode::Delete, Some(place)) => {
                rows.remove(place);
                counts.deleted += 1;
            }
            _ if rule.ignores => counts.ignored += 1,
            (_, Some(_)) => return Err(vec!["duplicate"]),
            (_, None) => return Err(vec!["missing"]),
        }
        let broken = broken(case, &tables);
        if !broken.is_empty() {
            return Err(broken);
        }
        (self.tables, self.counts) = (tables, counts);
        Ok(())
    }

    /// As the database prints them, sorted as text.
    pub fn rows(&self, table: usize) -> Vec<String> {
        let mut rows: Vec<_> =
            self.tables[table].iter().map(|row| shown(row, "NULL", "|")).collect();
        rows.sort();
        rows
    }

    /// `found` holds `RECORD|CODE` for each row of a target's error tables.
    pub fn assert_rejects(&self, table: usize, mut found: Vec<String>, what: &str) {
        let mut expected: Vec<_> = self.rejects.iter().filter(|reject| reject.0 == table).collect();
        expected.sort_by_key(|(_, _, codes)| codes.len());
        for (_, record, codes) in expected {
            let fits = |row: &String| codes.iter().any(|code| *row == format!("{record}|{code}"));
            let place = found.iter().position(fits);
            found.remove(
                place.unwrap_or_else(|| panic!("{what}\nno {record} {codes:?} in {found:?}")),
            );
        }
        assert!(found.is_empty(), "{what}\nrejected, though not by the model: {found:?}");
    }
}

/// The constraints that the tables break.
fn broken(case: &Case, tables: &[Vec<Row>]) -> Codes {
    let mut codes = Vec::new();
    let first_ids: std::collections::HashSet<_> = tables[0].iter().map(|row| row[ID]).collect();
    for (table, rows) in case.tables.iter().zip(tables) {
        let mut seen = std::collections::HashSet::new();
        for row in rows {
            let null = row[..table.key].contains(&None)
                || (table.amount_required && row[AMOUNT].is_none());
            let negative = table.amount_checked && row[AMOUNT].is_some_and(|amount| amount < 0);
            let repeated = table.code_unique
                && (row[CODE].is_some() || case.nulls_collide)
                && !seen.insert(row[CODE]);
            let orphan = row[PARENT].is_some_and(|parent| match table.parent {
                Parent::None => false,
                Parent::Fixed => parent > PARENTS,
                Parent::FirstTarget => !first_ids.contains(&Some(parent)),
            });
            let all = [
                (null, "not_null"),
                (negative, "check"),
                (repeated, "unique"),
                (orphan, "foreign_key"),
            ];
            codes.extend(all.into_iter().filter(|(holds, _)| *holds).map(|(_, code)| code));
        }
    }
    codes
}
