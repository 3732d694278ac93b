//! A direct load makes its run's tables only once it needs them. Most never do, and to make and drop
//! four tables takes longer than to load a small file.

use super::lane::Lane;
use longshore_database::Database;
use longshore_database::apply::Layout;
use longshore_job::{Plan, Tables};
use longshore_model::fault::Result;

/// Whether a direct load may begin without its tables.
pub fn may_put_off(plan: &Plan, db: &dyn Database) -> bool {
    let Tables { et, uv, log, .. } = &plan.tables;
    // A name that the job has chosen may be in a schema that takes no table, which setup should find.
    let are_named = !et.is_empty() || !uv.is_empty() || log.is_some();
    // After a crash, only the log table could say what such a source has to be told.
    // So it is for any load that commits together with others, and has closed its source by then.
    // And a replace has to have its files archived before it reads any others.
    let is_told_late = plan.source.awaits_commits()
        || plan.commit == longshore_job::Commit::Together
        || (plan.archives() && plan.replaces());
    !are_named && !is_told_late && db.dialect().capabilities().transactional_ddl
}

/// Makes them in the lane's open transaction, if they were put off.
pub fn make(lane: &mut Lane, layout: &Layout) -> Result<()> {
    if std::mem::take(&mut lane.run.detail.tables.are_put_off) {
        lane.run.detail.tables.create(lane.db, &layout.work_definition())?;
        lane.save_run()?;
    }
    Ok(())
}
