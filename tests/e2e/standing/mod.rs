//! Targets and sessions that change under a run.

mod after;
mod emptied;
mod leftovers;
mod rivals;
mod settings;
mod types;

use longshore_tests::{Outcome, Site};

/// A way of loading that commits every two records, and the crash point after its first commit.
type Way = (&'static str, &'static str);

const PACKS: Way = (
    "operator = 'stream'\nstream = { pack = 2, latency_ms = 600000 }\ncheckpoint.seconds = 600",
    "after:acquisition:commit:pack",
);
const RANGES: Way = (
    "commit = 'checkpointed'\ncheckpoint = { rows = 2, seconds = 600 }",
    "after:application:commit:range",
);
/// This one has staged every record by then, and applied none.
const ATOMIC: Way = ("route = 'staged'", "after:application:commit:begin");

#[derive(Clone, Copy, Debug)]
enum Moment {
    WhileItRuns,
    BetweenAttempts,
}

const MOMENTS: [Moment; 2] = [Moment::WhileItRuns, Moment::BetweenAttempts];

/// Runs the site's job, with `change` made at a crash point.
#[track_caller]
fn run_with(site: &Site, point: &str, moment: Moment, change: impl FnOnce()) -> Outcome {
    match moment {
        Moment::WhileItRuns => {
            let mut process = site.attempt().stop_at(point);
            change();
            process.wake();
            process.wait()
        }
        Moment::BetweenAttempts => {
            site.attempt().crash_at(point);
            change();
            site.run()
        }
    }
}
