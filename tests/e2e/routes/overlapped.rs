//! The overlapped route applies in one transaction while it stages with checkpoints.

use super::{Loaded, set_up};
use crate::after_checkpoint;
use longshore_tests::{Backend, Site};

const KEYS: &str = "route = 'overlapped'\ncheckpoint.rows = 20";

#[test]
fn records_are_applied_while_later_ones_are_staged() {
    let site = Site::new(Backend::Postgres);
    set_up(&site, 200, KEYS);

    // Staging may run a few batches ahead, but not this many.
    let mut process = site.attempt().stop_at(&after_checkpoint(8));

    // The rows are written, and nobody sees them.
    assert_eq!(site.db.count("t"), 0);
    assert_eq!(site.db.value("SELECT (pg_relation_size('t') > 0)::int"), "1");
    assert!(site.db.count("t_WT") > 0);
    process.wake();
    assert_eq!(process.wait().exits(4).route(), "overlapped on 2");
    assert_eq!(Loaded::at(&site), Loaded::staged(&site, 200));
}

#[test]
fn a_killed_run_goes_on_from_its_checkpoint() {
    let site = Site::new(Backend::Postgres);
    let expected = Loaded::staged(&site, 100);
    for (point, kept) in [(&*after_checkpoint(3), 60), ("before:application:commit:applied", 100)] {
        let site = site.another();
        set_up(&site, 100, KEYS);
        site.attempt().crash_at(point);

        let last = site.run().exits(4);

        assert_eq!((last.report().resumed_from, &*last.route()), (kept, "staged on 1"));
        assert_eq!(Loaded::at(&site), expected);
    }
}

#[test]
fn the_rejects_of_both_connections_count_towards_the_limit() {
    let site = Site::new(Backend::Postgres);
    let expected = Loaded::staged(&site, 100);
    // The targets' refusals pass the lower limit by themselves, and the higher one only with the others.
    for limit in [6, expected.counts.rejected - 1] {
        let site = site.another();
        set_up(&site, 100, &format!("{KEYS}\nerror_limit = {limit}"));

        let paused = site.run().exits(12).says("error_limit").report();

        assert_eq!((&*paused.phase, paused.counts.read), ("application", 100));
        assert_eq!((site.db.count("t"), site.db.count("t_UV")), (0, 0));
        site.job(KEYS);
        site.run().exits(4);
        assert_eq!(Loaded::at(&site), expected);
    }
}

#[test]
fn a_run_that_is_released_meanwhile_commits_nothing() {
    let site = Site::new(Backend::Postgres);
    set_up(&site, 100, KEYS);
    let mut process = site.attempt().stop_at("after:acquisition:commit:end-of-data");

    site.db.exec("UPDATE longshore_loads SET attempt = attempt + 1");
    process.wake();

    process.wait().exits(12).says("taken over");
    assert_eq!(site.db.count("t"), 0);
}
