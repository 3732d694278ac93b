//! `replace`: emptying a table, and the proof that it takes.

use crate::attempt::lane::Lane;
use longshore_database::apply::Layout;
use longshore_database::{Database, TableName};
use longshore_job::{MaxDeleted, Mode};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::Event;
use longshore_model::text::{counted, grouped};

/// Returns how many rows each target had, or 0 for one that is not replaced.
pub fn empty(lane: &mut Lane, layout: &Layout) -> Result<Vec<u64>> {
    let mut had = vec![0; layout.targets.len()];
    let is_replaced =
        |target: &usize| layout.rules_of(*target).any(|(_, rule)| rule.mode == Mode::Replace);
    // All are counted first, since a delete may cascade.
    for target in (0..had.len()).filter(is_replaced) {
        had[target] = count(lane.db, &layout.targets[target].name)?;
    }
    // Tables are filled parents first, so they are emptied the other way round.
    for name in (0..had.len()).rev().filter(is_replaced).map(|target| &layout.targets[target].name)
    {
        let emptied = lane.db.script(&format!("DELETE FROM {}", name.sql()));
        emptied.map_err(|fault| fault.within(format!("emptying {name}")))?;
    }
    Ok(had)
}

/// Fails if a table that `had` rows has too few `inserted` in their place. Otherwise journals how
/// many rows went.
pub fn check_result(lane: &mut Lane, layout: &Layout, had: &[u64], inserted: &[u64]) -> Result<()> {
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
    if lane.plan.replaces() {
        lane.journal(Event::Emptied { rows: had.iter().sum() })?;
    }
    Ok(())
}

fn count(db: &mut dyn Database, table: &TableName) -> Result<u64> {
    Ok(db.value(&format!("SELECT count(*) FROM {}", table.sql()), &[])?.number())
}
