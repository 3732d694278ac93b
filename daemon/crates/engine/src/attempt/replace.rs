//! `replace`: emptying a table, and the proof that it takes.

use crate::attempt::lane::Lane;
use longshore_database::apply::{Count, Layout, Outcome};
use longshore_database::{Database, TableName};
use longshore_job::{MaxDeleted, Mode};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::text::{counted, grouped};

/// For each target: how many rows it had if it is replaced, and how many it has gained.
pub struct Turnover {
    had: Vec<u64>,
    pub inserted: Vec<u64>,
}

impl Turnover {
    /// Counts the rows of the targets that are replaced.
    pub fn new(db: &mut dyn Database, layout: &Layout) -> Result<Self> {
        let mut had = vec![0; layout.targets.len()];
        for (target, name) in replaced(layout) {
            had[target] = db.value(&format!("SELECT count(*) FROM {}", name.sql()), &[])?.number();
        }
        Ok(Self { inserted: vec![0; had.len()], had })
    }

    pub fn add(&mut self, layout: &Layout, outcome: &Outcome) {
        for (index, rule) in layout.rules.iter().enumerate() {
            self.inserted[rule.target] += outcome.of_rule(index, Count::Inserted);
        }
    }

    pub fn removed(&self) -> u64 {
        self.had.iter().sum()
    }
}

/// Empties the targets that are replaced. They must have been counted first, since a delete may cascade.
pub fn empty(db: &mut dyn Database, layout: &Layout) -> Result<()> {
    // Tables are filled parents first, so they are emptied the other way round.
    replaced(layout).rev().try_for_each(|(_, name)| {
        let emptied = db.script(&format!("DELETE FROM {}", name.sql()));
        emptied.map_err(|fault| fault.within(format!("emptying {name}")))
    })
}

fn replaced(layout: &Layout) -> impl DoubleEndedIterator<Item = (usize, &TableName)> {
    let targets = layout.targets.iter().map(|it| &it.name).enumerate();
    targets.filter(|(target, _)| layout.rules_of(*target).any(|(_, it)| it.mode == Mode::Replace))
}

/// Fails if a table has too few new rows in the place of its old ones.
pub fn check(lane: &Lane, layout: &Layout, Turnover { had, inserted }: &Turnover) -> Result<()> {
    let rules = lane.plan.rules.iter().zip(&layout.rules);
    for (rule, bound) in rules.filter(|(rule, _)| rule.mode == Mode::Replace) {
        let (table, had, has) =
            (&layout.targets[bound.target].name, had[bound.target], inserted[bound.target]);
        let abandon = format!("or abandon the run with {}", lane.run.release_command());
        if !rule.allow_empty && has == 0 {
            let message = format!("no record was accepted, so replace would leave {table} empty");
            return Err(Fault::job(message + &lane.first_reject()).advise(format!(
                "The table is as it was, and stays locked. Correct the input and run the job \
                 again, set allow_empty = true in the rule, {abandon}."
            )));
        }
        let limit = rule.max_deleted.or((!rule.allow_empty).then(|| MaxDeleted::usual(had)));
        let lost = had.saturating_sub(has);
        if let Some(limit) = limit.filter(|limit| !limit.allows(lost, had)) {
            let (has, had, lost) = (grouped(has), counted(had, "row"), lost);
            let message = format!(
                "replace would take {table} from {had} to {has}, which is past its max_deleted of {limit}"
            );
            return Err(Fault::new(Cause::MaxDeleted, message).advise(format!(
                "The table is as it was, and stays locked. If the input is short, correct it and run the \
                 job again. If it is right, run the job with --max-deleted {lost}, {abandon}."
            )));
        }
    }
    Ok(())
}
