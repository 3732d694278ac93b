//! Runs that an earlier release left paused.

use longshore_tests::{Backend, Counts, Site};
use std::path::Path;

#[test]
fn a_run_paused_in_the_first_formats_goes_on_from_its_checkpoint() {
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/v1");
    for (phase, resumed_from) in [("acquisition", 6), ("application", 9)] {
        let site = Site::new(Backend::Sqlite);
        let copy = |from: &str, to: &str| site.write(to, std::fs::read(stored.join(from)).unwrap());
        const SEGMENT: &str = "00000000000000000000.log";
        copy(&format!("{phase}/{SEGMENT}"), &format!("state/jobs/job/{SEGMENT}"));
        copy(&format!("{phase}/test.db"), "test.db");
        ["in.csv", "job.toml"].into_iter().for_each(|name| copy(name, name));
        let paused = site.status();
        assert_eq!((&*paused.state, &*paused.phase), ("paused", phase));
        site.command(&["journal", "verify"]).finish().exits(0);

        let report = site.run().exits(4).report();

        assert_eq!((report.run, report.resumed_from), (paused.run, resumed_from));
        assert_eq!(
            report.counts,
            Counts { read: 9, inserted: 3, updated: 2, rejected: 4, ..Counts::ZERO }
        );
        assert_eq!(
            site.db.rows("SELECT * FROM t"),
            ["1|15|again", "2|21|last", "4|NULL|no amount"]
        );
        assert_eq!(site.db.rows("SELECT line_no FROM t_ET ORDER BY 1"), ["3", "9"]);
        assert_eq!(site.db.rows("SELECT line_no FROM t_UV ORDER BY 1"), ["6", "10"]);
        site.command(&["rejects", "job"]).finish().exits(0).says("in.csv, line 6");
        assert!(site.run().exits(0).report().already_loaded);
    }
}
