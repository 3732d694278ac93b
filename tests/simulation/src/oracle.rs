//! What the tables must hold: a job's rules, applied to one record at a time.

use longshore_job::Mode;
use longshore_model::state::Counts;

/// The targets. Each has an `id`, and an `amount` that cannot go below zero.
pub const TABLES: [&str; 2] = ["t", "u"];

/// What a target holds before the job, unless it starts empty.
pub const OPENING: (u64, i64) = (1, 3);

#[derive(Clone, Copy)]
pub struct Record {
    pub id: u64,
    /// `None` does not convert.
    pub amount: Option<i64>,
    /// What a rule's `when` looks at.
    pub op: char,
    pub line: usize,
}

#[derive(Clone, Copy)]
pub struct Rule {
    /// Its place in [`TABLES`].
    pub table: usize,
    pub mode: Mode,
    /// The `op` of the records that it takes. With `None` it takes all.
    pub when: Option<&'static [char]>,
    /// An update adds to the amount, rather than setting it.
    pub adds: bool,
    /// A duplicate or a missing row is ignored, rather than rejected.
    pub ignores: bool,
}

#[derive(Clone, Default)]
pub struct Rules {
    /// The first is on the first table.
    pub list: Vec<Rule>,
    /// For each table, whether `id` is its primary key. Without one, a record loaded twice shows.
    pub has_key: [bool; 2],
    pub starts_empty: bool,
    /// The `load` operator drops a record that equals an earlier one.
    pub drops_copies: bool,
}

/// Rows are `id|amount`, in the order of their making. Rejects are `record|line|code`, sorted as text.
#[derive(Clone, Default, Debug, PartialEq)]
pub struct Contents {
    pub rows: [Vec<String>; 2],
    pub unconverted: Vec<String>,
    pub refused: [Vec<String>; 2],
}

#[derive(Clone)]
pub struct Oracle<'a> {
    rules: &'a Rules,
    rows: [Vec<(u64, i64)>; 2],
    earlier: Vec<(u64, i64)>,
    unconverted: Vec<String>,
    refused: [Vec<String>; 2],
    pub counts: Counts,
}

impl<'a> Oracle<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        let rows = [(); 2].map(|()| Vec::from_iter((!rules.starts_empty).then_some(OPENING)));
        let (earlier, unconverted, refused, counts) = Default::default();
        Self { rules, rows, earlier, unconverted, refused, counts }
    }

    /// `number` is the one that the record's rejects get.
    pub fn apply(&mut self, number: u64, record: &Record) {
        if self.counts.read == 0 && self.rules.list[0].mode == Mode::Replace {
            self.rows[0].clear();
        }
        self.counts.read += 1;
        let reject = |code| format!("{number}|{}|{code}", record.line);
        let Some(amount) = record.amount else {
            self.counts.rejected += 1;
            return self.unconverted.push(reject("invalid_integer"));
        };
        let is_copy = self.rules.drops_copies && self.earlier.contains(&(record.id, amount));
        self.earlier.push((record.id, amount));
        let takes = |rule: &&Rule| !is_copy && rule.when.is_none_or(|it| it.contains(&record.op));
        let taking: Vec<_> = self.rules.list.iter().filter(takes).collect();
        self.counts.ignored += u64::from(taking.is_empty());
        for rule in taking {
            match self.try_rule(rule, record.id, amount) {
                Ok(()) => {}
                Err("duplicate" | "missing") if rule.ignores => self.counts.ignored += 1,
                Err(code) => {
                    self.counts.rejected += 1;
                    self.refused[rule.table].push(reject(code));
                }
            }
        }
    }

    /// Fails with the reject's code.
    fn try_rule(&mut self, rule: &Rule, id: u64, amount: i64) -> Result<(), &'static str> {
        let (rows, has_key) = (&mut self.rows[rule.table], self.rules.has_key[rule.table]);
        let checked = |amount| if amount < 0 { Err("check") } else { Ok(amount) };
        match (rule.mode, rows.iter().position(|row| has_key && row.0 == id)) {
            (Mode::Sync | Mode::History, _) => unreachable!("no such rule is drawn"),
            (Mode::Insert | Mode::Replace, Some(_)) => return Err("duplicate"),
            (Mode::Update | Mode::Delete, None) => return Err("missing"),
            (Mode::Insert | Mode::Replace | Mode::Upsert, None) => {
                rows.push((id, checked(amount)?));
                self.counts.inserted += 1;
            }
            (Mode::Update | Mode::Upsert, Some(row)) => {
                rows[row].1 = checked(amount + if rule.adds { rows[row].1 } else { 0 })?;
                self.counts.updated += 1;
            }
            (Mode::Delete, Some(row)) => {
                rows.remove(row);
                self.counts.deleted += 1;
            }
        }
        Ok(())
    }

    pub fn rows(&self) -> [Vec<String>; 2] {
        let shown = |(id, amount): &(u64, i64)| format!("{id}|{amount}");
        self.rows.each_ref().map(|rows| rows.iter().map(shown).collect())
    }

    pub fn contents(&self) -> Contents {
        let (unconverted, refused) = (sorted(self.unconverted.clone()), self.refused.clone());
        Contents { rows: self.rows(), unconverted, refused: refused.map(sorted) }
    }
}

pub fn sorted(mut lines: Vec<String>) -> Vec<String> {
    lines.sort();
    lines
}
