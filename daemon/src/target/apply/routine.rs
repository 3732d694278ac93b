//! Applying records one at a time: what a database is asked to do, and what it answers.

use super::{Assignment, Fields, Layout, RECORD, Selection, Sql, Step, WORK};
use crate::job::{Mode, Treatment};
use crate::state::Counts;
use crate::target::{TableName, joined};

pub struct Routine<'a> {
    pub layout: &'a Layout,
    /// The steps to run on each record, each with its place among all steps.
    pub steps: Vec<(usize, &'a Step)>,
    /// Gives the work table's rows in the order in which they are to be applied.
    pub query: String,
    pub work: &'a TableName,
    pub selection: &'a Selection,
}

/// One rule for one record. Every mode is the same three moves: look for the row with the record's
/// key, changing it on the way if the mode says so; if it was there, end as `found`; if not,
/// `absent`.
pub struct Single {
    pub when: Option<String>,
    /// An insert with no key has nothing to look for.
    pub find: Option<Find>,
    pub found: Ending,
    pub absent: Absent,
}

pub enum Find {
    /// `FROM … WHERE …`
    Lookup(String),
    /// An UPDATE or a DELETE.
    Change(String),
}

pub enum Absent {
    Insert(String),
    End(Ending),
}

#[derive(Clone)]
pub enum Ending {
    Counted(Count),
    Refused(Reason),
}

#[derive(Clone, Copy)]
pub enum Count {
    Inserted,
    Updated,
    Deleted,
    Ignored,
}

#[derive(Clone)]
pub struct Reason {
    pub code: String,
    pub column: Option<String>,
    pub message: String,
}

pub struct Refusal {
    pub record: u64,
    pub step: usize,
    pub reason: Reason,
}

pub struct Outcome {
    /// Per step, indexed by [`Count`].
    counts: Vec<[u64; 4]>,
    /// Records that no rule took.
    pub untaken: u64,
    pub refusals: Vec<Refusal>,
}

impl<'a> Routine<'a> {
    /// For one target or for all. With `by_key`, each key's records are brought together.
    pub fn new(
        layout: &'a Layout,
        target: Option<usize>,
        work: &'a TableName,
        selection: &'a Selection,
        by_key: Option<&[Assignment]>,
    ) -> Self {
        let sql = Sql::new(layout, Fields::Work);
        let steps = layout.steps.iter().enumerate();
        let steps: Vec<_> =
            steps.filter(|(_, step)| target.is_none_or(|t| t == step.target)).collect();
        // Only a key of plain fields can be sorted by: an expression might fail on some record.
        let plain = by_key.filter(|key| key.iter().all(|part| part.value.bare().is_some()));
        let key = plain.into_iter().flatten().map(|part| sql.value(sql.table(steps[0].1), part));
        let order = joined(key.chain([RECORD.to_owned()]), ", ");
        let query = format!("SELECT {WORK}.* {} ORDER BY {order}", sql.from(work, selection));
        Self { layout, steps, query, work, selection }
    }
}

impl Single {
    pub fn new(sql: Sql, step: &Step) -> Self {
        let table = sql.table(step);
        let key = joined(step.key.iter().map(|key| &table.columns[key.column].name), ", ");
        let treat = |treatment, code: &str, message: String| match treatment {
            Treatment::Ignore => Ending::Counted(Count::Ignored),
            Treatment::Mark => {
                Ending::Refused(Reason { code: code.into(), column: Some(key.clone()), message })
            }
        };
        let name = &table.name;
        let lookup = || (!step.key.is_empty()).then(|| Find::Lookup(sql.lookup(step)));
        let missing =
            || treat(step.missing, "missing", format!("{name} has no row with this key ({key})"));
        Self {
            when: step.when.as_ref().map(|when| sql.formula(when)),
            find: sql.change_one(step).map(Find::Change).or_else(lookup),
            found: match step.mode {
                Mode::Insert | Mode::Replace => treat(
                    step.duplicates,
                    "duplicate",
                    format!("{name} already has a row with this key ({key})"),
                ),
                Mode::Update | Mode::Upsert => Ending::Counted(Count::Updated),
                Mode::Delete => Ending::Counted(Count::Deleted),
            },
            absent: sql.insert_one(step).map_or_else(|| Absent::End(missing()), Absent::Insert),
        }
    }

    /// The one way in which a rule can itself refuse a record.
    pub fn mark(self) -> Option<Reason> {
        match (self.found, self.absent) {
            (Ending::Refused(reason), _) | (_, Absent::End(Ending::Refused(reason))) => {
                Some(reason)
            }
            _ => None,
        }
    }
}

impl Count {
    pub const ALL: [Self; 4] = [Self::Inserted, Self::Updated, Self::Deleted, Self::Ignored];
}

impl Outcome {
    pub fn new(layout: &Layout) -> Self {
        Self { counts: vec![[0; 4]; layout.steps.len()], untaken: 0, refusals: Vec::new() }
    }

    pub fn count(&mut self, step: usize, count: Count, records: u64) {
        self.counts[step][count as usize] += records;
    }

    pub fn end(&mut self, record: u64, step: usize, ending: Ending) {
        match ending {
            Ending::Counted(count) => self.count(step, count, 1),
            Ending::Refused(reason) => self.refusals.push(Refusal { record, step, reason }),
        }
    }

    pub fn add(&mut self, other: Self) {
        for (own, more) in self.counts.iter_mut().flatten().zip(other.counts.concat()) {
            *own += more;
        }
        self.untaken += other.untaken;
        self.refusals.extend(other.refusals);
    }

    pub fn of_step(&self, step: usize, count: Count) -> u64 {
        self.counts[step][count as usize]
    }

    pub fn total(&self, count: Count) -> u64 {
        self.counts.iter().map(|counts| counts[count as usize]).sum()
    }

    pub fn add_to(&self, counts: &mut Counts) {
        counts.inserted += self.total(Count::Inserted);
        counts.updated += self.total(Count::Updated);
        counts.deleted += self.total(Count::Deleted);
        counts.ignored += self.total(Count::Ignored) + self.untaken;
        counts.rejected += self.refusals.len() as u64;
    }
}
