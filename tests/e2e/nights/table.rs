//! The rows of a target, and what each rule does to them.

use super::folder::Record;
use super::job::{Job, Rule};

#[derive(Clone, Default)]
pub struct Table {
    /// `id`, `n` and `mark`, oldest first. Only a history, or a table with no key, has an `id` twice.
    rows: Vec<[u32; 3]>,
    has_versions: bool,
}

impl Table {
    /// As [`Job::query`] gives them, sorted.
    pub fn rows(&self) -> Vec<String> {
        let text = |(place, [id, n, mark]): (usize, &[u32; 3])| {
            let later =
                self.rows[place + 1..].iter().filter(|it| self.has_versions && it[0] == *id);
            format!("{id}|{n}|{mark}|{}", later.count())
        };
        let mut rows: Vec<_> = self.rows.iter().enumerate().map(text).collect();
        rows.sort();
        rows
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Applies the records of one run.
    pub fn apply(&mut self, job: &Job, records: impl Iterator<Item = Record>) {
        self.has_versions = job.rule == Rule::History;
        let earlier = self.rows.len();
        for Record { id, n } in records {
            let (row, found) = ([id, n, job.mark()], self.rows.iter().rposition(|it| it[0] == id));
            match (job.rule, found) {
                (Rule::Append, _) | (_, None) => self.rows.push(row),
                // All of a run's records have one time, so it corrects the rows that it has added.
                (Rule::History, Some(at)) if at < earlier && self.rows[at] != row => {
                    self.rows.push(row)
                }
                (Rule::Upsert | Rule::History, Some(at)) => self.rows[at] = row,
                (Rule::Sum, Some(at)) => self.rows[at] = [id, self.rows[at][1] + n, job.mark()],
                (Rule::InsertNew | Rule::Sync, Some(_)) => {}
            }
        }
    }
}
