//! What became of the records that were applied.

use super::Layout;
use longshore_model::state::Counts;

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
    pub rule: usize,
    pub reason: Reason,
}

pub struct Outcome {
    /// Per rule, indexed by [`Count`].
    counts: Vec<[u64; 4]>,
    /// Records that no rule took.
    pub untaken: u64,
    pub refusals: Vec<Refusal>,
}

impl Count {
    pub const ALL: [Self; 4] = [Self::Inserted, Self::Updated, Self::Deleted, Self::Ignored];
}

impl Outcome {
    pub fn new(layout: &Layout) -> Self {
        Self { counts: vec![[0; 4]; layout.rules.len()], untaken: 0, refusals: Vec::new() }
    }

    pub fn count(&mut self, rule: usize, count: Count, records: u64) {
        self.counts[rule][count as usize] += records;
    }

    pub fn end(&mut self, record: u64, rule: usize, ending: Ending) {
        match ending {
            Ending::Counted(count) => self.count(rule, count, 1),
            Ending::Refused(reason) => self.refusals.push(Refusal { record, rule, reason }),
        }
    }

    pub fn add(&mut self, other: Self) {
        for (own, more) in self.counts.iter_mut().flatten().zip(other.counts.concat()) {
            *own += more;
        }
        self.untaken += other.untaken;
        self.refusals.extend(other.refusals);
    }

    pub fn of_rule(&self, rule: usize, count: Count) -> u64 {
        self.counts[rule][count as usize]
    }

    pub fn total(&self, count: Count) -> u64 {
        self.counts.iter().map(|counts| counts[count as usize]).sum()
    }

    /// Whether a rule refused some record, or passed over it.
    pub fn turns_any_away(&self) -> bool {
        !self.refusals.is_empty() || self.total(Count::Ignored) > 0
    }

    pub fn add_to(&self, counts: &mut Counts) {
        counts.inserted += self.total(Count::Inserted);
        counts.updated += self.total(Count::Updated);
        counts.deleted += self.total(Count::Deleted);
        counts.ignored += self.total(Count::Ignored) + self.untaken;
        counts.rejected += self.refusals.len() as u64;
    }
}
