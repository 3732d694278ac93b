//! What `import --create` adds to a plan.

use crate::reading::infer_table::{NewTable, infer_table};
use crate::site::Site;
use crate::targets::conventions;
use longshore_database::ledger::Ledgers;
use longshore_database::{Connector, Database, IfMissing, Presence, UNCLAIMED};
use longshore_job::Plan;
use longshore_model::control::Control;
use longshore_model::fault::Result;

/// Gives `plan` the statement that creates its table, unless that exists, and in either case the
/// conventions that its source is read with. Returns the notes on a new table. With `preview`, the
/// source is left as it is.
pub fn plan_creation(
    site: &Site,
    plan: &mut Plan,
    preview: bool,
    control: &Control,
) -> Result<Vec<String>> {
    let mut db =
        Connector::new(plan.database.clone(), control.clone()).connect(IfMissing::Pretend)?;
    if !preview && !plan.is_dry {
        drop_unclaimed(&mut *db, plan)?;
    }
    if db.find(&plan.rules[0].table)?.is_some() {
        // A run recalls them in each attempt.
        if preview {
            *plan = conventions::recall(plan, &mut *db)?.into_owned();
        }
        return Ok(Vec::new());
    }
    let dialect = db.dialect();
    drop(db);
    let NewTable { sql, conventions, notes } = infer_table(site, plan, dialect, preview, control)?;
    plan.create = Some(sql);
    plan.format.assume(&conventions);
    Ok(notes)
}

/// Drops the table that an earlier `--create` made, if that was killed before it had a run. The table
/// would otherwise be loaded without the conventions that it was made for.
fn drop_unclaimed(db: &mut dyn Database, plan: &Plan) -> Result<()> {
    let Some(table) = db.find(&plan.rules[0].table)? else { return Ok(()) };
    let unclaimed = Presence::Marked(UNCLAIMED.into());
    if db.presence(&table)? != unclaimed {
        return Ok(());
    }
    db.begin()?;
    db.exclude_other_setups()?;
    let runs = Ledgers::find(db)?.open_runs(db)?;
    let is_held = runs.iter().any(|run| run.detail.tables.targets().any(|it| *it == table));
    if !is_held && db.presence(&table)? == unclaimed && db.is_empty(&table)? {
        db.drop_table(&table)?;
    }
    db.commit()
}
