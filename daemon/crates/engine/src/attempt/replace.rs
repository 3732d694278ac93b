//! `replace` and `sync`: how much of a table they take away, and the proof that this needs.

use crate::attempt::lane::Lane;
use longshore_database::apply::BoundRule;
use longshore_database::apply::{Count, Layout, Outcome};
use longshore_database::{Database, TableName};
use longshore_job::{Limit, Mode};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::text::keyword;
use longshore_model::text::{counted, grouped};

/// For each target: how many rows it had within its scope, if it is replaced or synced, and what has
/// become of that.
pub struct Turnover {
    had: Vec<u64>,
    /// How many of the input's records it holds.
    pub accepted: Vec<u64>,
    /// How many of its rows `sync` has found missing from the input.
    pub missing: Vec<u64>,
    removed: u64,
}

impl Turnover {
    pub fn new(db: &mut dyn Database, layout: &Layout) -> Result<Self> {
        let (mut had, mut removed) = (vec![0; layout.targets.len()], 0);
        for (target, rule) in replacing(layout) {
            had[target] = count_scope(db, &layout.targets[target].name, rule)?;
            removed += if rule.syncs { 0 } else { had[target] };
        }
        Ok(Self { accepted: vec![0; had.len()], missing: vec![0; had.len()], had, removed })
    }

    /// `layout` may be that of one pass.
    pub fn add(&mut self, layout: &Layout, outcome: &Outcome) {
        for (index, rule) in layout.rules.iter().enumerate() {
            let updated = if rule.syncs { outcome.of_rule(index, Count::Updated) } else { 0 };
            self.accepted[rule.home] += outcome.of_rule(index, Count::Inserted) + updated;
        }
    }

    /// The rows that `replace` has removed.
    pub fn removed(&self) -> u64 {
        self.removed
    }
}

pub fn count_scope(db: &mut dyn Database, table: &TableName, rule: &BoundRule) -> Result<u64> {
    Ok(db.value(&format!("SELECT count(*) {}", scope_of(table, rule)), &[])?.number())
}

fn scope_of(table: &TableName, rule: &BoundRule) -> String {
    let scope = rule.scope.as_ref().map(|scope| format!(" WHERE {scope}"));
    format!("FROM {}{}", table.sql(), scope.unwrap_or_default())
}

/// Empties the targets that are replaced. They must have been counted first, since a delete may cascade.
pub fn empty(db: &mut dyn Database, layout: &Layout) -> Result<()> {
    // Tables are filled parents first, so they are emptied the other way round.
    replacing(layout).rev().filter(|(_, rule)| !rule.syncs).try_for_each(|(target, rule)| {
        let name = &layout.targets[target].name;
        let emptied = db.script(&format!("DELETE {}", scope_of(name, rule)));
        emptied.map_err(|fault| fault.within(format!("emptying {name}")))
    })
}

/// Each target that is replaced or synced, with a rule that says so.
fn replacing(layout: &Layout) -> impl DoubleEndedIterator<Item = (usize, &BoundRule)> {
    (0..layout.targets.len()).filter_map(|target| {
        let mut rules = layout.rules_of(target).map(|(_, rule)| rule);
        Some((target, rules.find(|rule| rule.mode == Mode::Replace || rule.syncs)?))
    })
}

/// Fails if a table would lose too many of its rows.
pub fn check(lane: &Lane, layout: &Layout, turnover: &Turnover) -> Result<()> {
    let rules = lane.plan.rules.iter().zip(&layout.rules);
    for (rule, bound) in rules.filter(|(rule, _)| rule.mode.replaces()) {
        let (had, has) = (turnover.had[bound.target], turnover.accepted[bound.target]);
        let scope = if rule.scope.is_some() { "its scope of " } else { "" };
        let (mode, table) =
            (keyword(rule.mode), format!("{scope}{}", layout.targets[bound.target].name));
        let abandon = format!("or abandon the run with {}", lane.run.release_command());
        if !rule.allow_empty && has == 0 {
            let message = format!("no record was accepted, so {mode} would leave {table} empty");
            return Err(Fault::job(message + &lane.first_reject()).advise(format!(
                "The table is as it was, and stays locked. Correct the input and run the job \
                 again, set allow_empty = true in the rule, {abandon}."
            )));
        }
        let limit = rule.max_deleted.or((!rule.allow_empty).then(|| Limit::of_deletes(had)));
        let lost =
            if bound.syncs { turnover.missing[bound.target] } else { had.saturating_sub(has) };
        if let Some(limit) = limit.filter(|limit| !limit.allows(lost, had)) {
            let change = match (bound.syncs, counted(had, "row")) {
                (true, had) => format!("delete {} of the {had} in {table}", grouped(lost)),
                (false, had) => format!("take {table} from {had} to {}", grouped(has)),
            };
            let message =
                format!("{mode} would {change}, which is past its max_deleted of {limit}");
            return Err(Fault::new(Cause::MaxDeleted, message).advise(format!(
                "The table is as it was, and stays locked. If the input is short, correct it and run the \
                 job again. If it is right, run the job with --max-deleted {lost}, {abandon}."
            )));
        }
    }
    Ok(())
}
