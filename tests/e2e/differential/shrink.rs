//! Cutting a case that fails down to what makes it fail.

use super::bench::Bench;
use super::case::Case;
use super::judge::{Difference, judge};

/// For one file. Each try is a load.
const MOST_TRIES: usize = 80;

struct Shrinker<'a> {
    bench: &'a mut Bench,
    case: Case,
    difference: Difference,
    tries: usize,
}

pub fn shrink(bench: &mut Bench, case: Case, difference: Difference) -> (Case, Difference) {
    let mut it = Shrinker { bench, case, difference, tries: 0 };
    if it.case.job().kill.is_some() {
        it.attempt(|case| case.loads[0].job.kill = None);
    }
    for place in (0..it.case.loads.len()).rev() {
        if it.case.loads.len() > 1 {
            it.attempt(|case| drop(case.loads.remove(place)));
        }
    }
    for place in (0..it.case.schema.additions.len()).rev() {
        it.attempt(|case| drop(case.schema.additions.remove(place)));
    }
    for load in 0..it.case.loads.len() {
        it.cut(load);
    }
    (it.case, it.difference)
}

impl Shrinker<'_> {
    fn cut(&mut self, load: usize) {
        self.tries = 0;
        for place in (1..self.case.loads[load].job.rules.len()).rev() {
            self.attempt(|case| drop(case.loads[load].job.rules.remove(place)));
        }
        let mut size = self.case.loads[load].input.records.len();
        while size > 1 {
            size = size.div_ceil(2);
            // The first record stays, since it tells what fields JSON lines have.
            let mut end = self.case.loads[load].input.records.len();
            while end > 1 {
                let start = end.saturating_sub(size).max(1);
                self.attempt(|case| drop(case.loads[load].input.records.drain(start..end)));
                end = start;
            }
        }
    }

    /// Keeps a change under which the case still fails in the same way.
    fn attempt(&mut self, change: impl FnOnce(&mut Case)) {
        self.tries += 1;
        let mut case = self.case.clone();
        change(&mut case);
        if self.tries <= MOST_TRIES
            && let Err(difference) = judge(self.bench, &case)
            && difference.what == self.difference.what
        {
            (self.case, self.difference) = (case, difference);
        }
    }
}
