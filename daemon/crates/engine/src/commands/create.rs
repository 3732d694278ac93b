//! What `import --create` adds to a plan.

use crate::reading::infer_table::{NewTable, infer_table};
use crate::site::Site;
use crate::targets::conventions;
use longshore_database::{Connector, IfMissing};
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
