//! Whether a `replace` has been done already. It reads all of its files or none.

use super::inventory::{Inventory, Rest};
use super::scope::{Scope, TableState};
use crate::deliveries::clearing::Load;
use longshore_database::target_log::Replacement;
use std::collections::HashSet;

impl Inventory {
    /// Whether the latest load of each table that the job replaces was these files, under these rules.
    pub fn has_replaced(&self, load: Load, scope: &Scope) -> bool {
        let likes: Vec<_> =
            self.items.iter().filter(|it| it.is_unchanged()).flat_map(|it| &it.like).collect();
        let distinct: HashSet<_> = likes.iter().map(|it| it.since).collect();
        let is_drained = !likes.is_empty() && likes.iter().all(|it| scope.was_drained(it));
        let is_last = |last: &Replacement| {
            // Once any step has something new, the later loads have to start from a replaced table.
            (&last.job, last.files) == (&scope.job, likes.len())
                && !(last.is_added_to && load.has_begun)
                && likes.iter().all(|it| it.run == last.run && !scope.has_other_rules(it))
        };
        let mut replaced =
            scope.targets.iter().filter(|it| load.plan.replaces_table(&it.name.name));
        !matches!(self.rest, Rest::Missing(_) | Rest::Unlisted { has_more: true })
            && distinct.len() == self.items.len()
            && replaced.all(|target| {
                // The later steps of a job that has begun need the rows again.
                let has_rows = target.state == TableState::Filled
                    || (is_drained && !(load.has_begun && load.plan.step.is_some()));
                has_rows && target.log.replaced.as_ref().is_some_and(is_last)
            })
    }
}
