//! Waiting for more files, in a source that is followed.

use super::inventory::PAUSE;
use crate::reading::gauge::Gauge;
use crate::site::Site;
use longshore_format::Names;
use longshore_job::Plan;
use longshore_model::control::{Control, POLL};
use longshore_model::fault::Result;
use longshore_plugin_api::Listed;
use std::time::Instant;

/// Waits until a source that is followed lists other files than `listing`.
pub fn wait_for_change(
    (site, plan): (&Site, &Plan),
    listing: &[Listed],
    control: &Control,
) -> Result<()> {
    let mut pause = PAUSE;
    loop {
        let start = Instant::now();
        while start.elapsed() < pause {
            // All that has been read is checkpointed already.
            control.take_checkpoint_request();
            control.sleep(POLL)?;
        }
        let start = Instant::now();
        if Gauge::open(site, plan, Names::default(), control)?.feed.list()? != listing {
            return Ok(());
        }
        // A large folder is looked at less often, so that waiting stays cheap.
        pause = (start.elapsed() * 50).clamp(PAUSE, PAUSE * 40);
    }
}
