//! `sync`, and `replace` with a scope, by plain SQL.

use super::expected::{Pass, Refused};
use super::job::Mode;
use super::plain::{Step, Writer};
use super::schema::Key;
use super::twin::Twin;

/// The rows in the scope whose keys no record has, as `FROM … WHERE …`.
pub struct Missing(String);

impl Missing {
    /// Returns how many have gone. `None` if the database refuses.
    pub fn delete(&self, twin: &mut Twin) -> Option<u64> {
        let count = format!("SELECT count(*) {}", self.0);
        let before = twin.number(&count);
        twin.attempt(&format!("DELETE {}", self.0)).then(|| before - twin.number(&count))
    }
}

impl<'a> Pass<'a, '_> {
    /// Ends the records that the rule does not take, or rejects before it writes. Returns the others,
    /// and those that it rejected.
    fn sift(&mut self) -> [Vec<(usize, Writer<'a>)>; 2] {
        let (mut left, mut rejected) = (Vec::new(), Vec::new());
        for (number, record) in self.records.clone() {
            let tests = [
                (self.rule.when.map(|when| record.expression(when)), "untaken"),
                (Some(record.evaluates()).filter(|_| self.rule.mode == Mode::Sync), "expression"),
                (record.is_in_scope(), "scope"),
            ];
            let ending =
                tests.into_iter().find_map(|(test, otherwise)| match self.twin.holds(&test?) {
                    Some(true) => None,
                    Some(false) => Some(otherwise),
                    None => Some("expression"),
                });
            let Some(ending) = ending else {
                left.push((number, record));
                continue;
            };
            self.end(number, ending);
            rejected.extend((ending != "untaken").then_some((number, record)));
        }
        [left, rejected]
    }

    fn write(&mut self, records: Vec<(usize, Writer)>) {
        self.apply(records.iter().map(|(n, it)| (*n, Step { when: None, ..it.step() })).collect());
    }

    /// The scope has been emptied already.
    pub fn replace(&mut self) {
        let [left, _] = self.sift();
        self.write(left);
    }

    /// `unreadable` has each record that did not convert, if it has fields. Returns the deletes that
    /// have to wait.
    pub fn sync(
        &mut self,
        unreadable: Vec<Option<Writer<'a>>>,
    ) -> Result<Option<Missing>, Refused> {
        let scope = self.rule.scope.unwrap_or("1 = 1");
        let repeats =
            format!("EXISTS (SELECT 1 FROM t WHERE {scope} GROUP BY id HAVING count(*) > 1)");
        if self.schema.key == Key::Loose && self.twin.holds(&repeats) == Some(true) {
            return Err(Refused("several rows have the same key"));
        }
        let [taken, rejected] = self.sift();
        let keepers = taken.iter().chain(&rejected).map(|(_, it)| Some(*it)).chain(unreadable);
        let keys: Option<String> = keepers
            .map(|it| it.filter(|it| it.spelt_key().is_some()))
            .map(|it| Some(format!(" WHEN {} THEN 0", it?.has_key())))
            .collect();
        let left = self.drop_duplicates(taken);

        let mut missing = keys.map(|keys| {
            Missing(format!(
                "FROM t WHERE ({scope}) AND CASE WHEN 1 = 0 THEN 0{keys} ELSE 1 END = 1"
            ))
        });
        if missing.is_none() {
            self.tally.note("a reject with no key");
        }
        let first = missing.as_ref().filter(|_| !self.schema.refers_to_itself);
        if let Some(deleted) = first.and_then(|it| it.delete(self.twin)) {
            self.tally.deleted += deleted;
            missing = None;
        }

        let mut changed = Vec::new();
        for (number, record) in left {
            match self.twin.holds(&record.has_equal_row()) {
                Some(true) => self.end(number, "equal"),
                _ => changed.push((number, record)),
            }
        }
        self.write(changed);
        Ok(missing)
    }

    fn drop_duplicates(&mut self, records: Vec<(usize, Writer<'a>)>) -> Vec<(usize, Writer<'a>)> {
        let mut left: Vec<(usize, Writer)> = Vec::new();
        let mut firsts = std::collections::BTreeMap::new();
        for (number, record) in records {
            let Some(first) = record
                .spelt_key()
                .map(|key| *firsts.entry(key).or_insert(left.len()))
                .and_then(|place| left.get(place))
            else {
                left.push((number, record));
                continue;
            };
            let ending = match () {
                () if self.rule.ignores => "ignored",
                () if self.rule.ignores_equal
                    && self.twin.holds(&record.equals(&first.1)) == Some(true) =>
                {
                    "copy"
                }
                () => "duplicate",
            };
            self.end(number, ending);
        }
        left
    }
}
