//! Reading a source as the one was read from which its job created the table.

use longshore_database::Database;
use longshore_database::ledger::target_log::{Creator, TargetLogs};
use longshore_format::Conventions;
use longshore_job::Plan;
use longshore_model::fault::Result;
use std::borrow::Cow;

/// `plan`, with what `import --create` inferred under the job's name, where the job says nothing else.
pub fn recall<'p>(plan: &'p Plan, db: &mut dyn Database) -> Result<Cow<'p, Plan>> {
    if plan.create.is_some() || plan.step.is_some() {
        return Ok(Cow::Borrowed(plan));
    }
    let Some(table) = db.find(&plan.rules[0].table)? else { return Ok(Cow::Borrowed(plan)) };
    let creator = TargetLogs::find(db)?.read(db, &table)?.and_then(|log| log.creator);
    let Some(creator) = creator.filter(|it| it.job == plan.name) else {
        return Ok(Cow::Borrowed(plan));
    };
    let mut plan = plan.clone();
    plan.format.assume(&creator.conventions);
    Ok(Cow::Owned(plan))
}

/// What is to be kept with a table that `plan` has just made.
pub fn to_keep(plan: &Plan) -> Option<Creator> {
    let conventions = &plan.format.assumed;
    (plan.create.is_some() && *conventions != Conventions::default())
        .then(|| Creator { job: plan.name.clone(), conventions: conventions.clone() })
}

/// For the summary.
pub fn note(plan: &Plan) -> Option<String> {
    let why =
        if plan.create.is_some() { "as the values show" } else { "as when the table was created" };
    plan.format.assumed.summary().map(|keys| format!("read with {keys}, {why}"))
}
