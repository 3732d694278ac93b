//! What `run` and `check` both ask of the targets before a run begins.

use longshore_database::apply::Layout;
use longshore_database::ledger::{Ledgers, RunRow};
use longshore_database::{Database, TableName};
use longshore_job::{Operator, Plan};
use longshore_model::fault::Result;

/// The other jobs' open runs. Fails if one of them holds one of `targets`.
pub fn other_runs<'t>(
    db: &mut dyn Database,
    plan: &Plan,
    targets: impl Iterator<Item = &'t TableName>,
) -> Result<Vec<RunRow>> {
    let mut runs = Ledgers::find(db)?.open_runs(db)?;
    runs.retain(|run| run.job != plan.name);
    for target in targets {
        let holds = |run: &&RunRow| run.detail.tables.targets().any(|held| held == target);
        if let Some(holder) = runs.iter().find(holds) {
            return Err(holder.refusal(target));
        }
    }
    Ok(runs)
}

pub fn check_operator(db: &mut dyn Database, plan: &Plan, targets: &[TableName]) -> Result<()> {
    let refuse = |why| Err(plan.text.mistake("operator", why).advise("Use operator = \"update\"."));
    match targets {
        _ if plan.operator != Operator::Load => Ok(()),
        [target] if db.is_empty(target)? => Ok(()),
        [target] => {
            refuse(format!("the load operator needs an empty table, and {target} has rows"))
        }
        _ => refuse("the load operator fills one table".to_owned()),
    }
}

pub fn slow_lookups(layout: &Layout) -> Vec<String> {
    let warnings = layout.rules.iter().filter_map(|rule| {
        let table = &layout.targets[rule.target];
        let first = &table.columns[rule.key.first()?.column].name;
        let indexed = rule.key.iter().any(|key| table.indexed.contains(&key.column));
        let name = &table.name;
        (!indexed)
            .then(|| format!("warning: {name}.{first} has no index, so each record scans {name}"))
    });
    warnings.collect()
}
