//! Whether a load that is applied may commit.

use super::lane::Lane;
use super::replace::{self, Turnover};
use crate::job_sql::checks;
use longshore_database::apply::Layout;
use longshore_model::fault::Result;

pub fn judge(lane: &mut Lane, layout: &Layout, turnover: &Turnover) -> Result<()> {
    lane.check_error_limit()?;
    replace::check(lane, layout, turnover)?;
    checks::run(lane.db, &lane.plan.checks, || checks::advice_for_load(&lane.run))
}
