//! SIGKILL on each side of every commit and every journal append.

use longshore_tests::{Accounts, Outcome, Site, Way, on_each_database, on_mysql_too};

on_mysql_too!(a_crash_at_any_point_changes_nothing);
on_each_database!(
    every_phase_has_crash_points_around_its_commits_and_appends,
    a_crash_on_any_other_route_changes_nothing,
    a_crash_at_any_commit_changes_nothing_even_if_the_journal_is_lost,
    a_crash_at_any_point_of_resuming_changes_nothing,
    a_crash_in_the_cleanup_of_a_clean_load_leaves_no_tables,
);

const KEYS: &str = r#"
    database.before = [
        "CREATE TABLE steps (name text)",
        "INSERT INTO steps VALUES ('before')",
    ]
    database.after = [
        "INSERT INTO steps SELECT concat('after ', count(*)) FROM t",
        "INSERT INTO steps VALUES ('last')",
    ]
"#;

/// An undisturbed run, and the points that it passed.
struct Reference {
    site: Site,
    way: Way,
    accounts: Accounts,
    points: Vec<String>,
}

impl Reference {
    fn with_rejects(site: Site) -> Self {
        Self::by_way(site, Way::STAGED)
    }

    fn by_way(site: Site, way: Way) -> Self {
        let reference = Self::of(site, way, way.accounts(1, 25, 3));
        assert!(reference.site.db.count("t_ET") > 0 && reference.site.db.count("t_UV") > 0);
        reference
    }

    fn of(site: Site, way: Way, accounts: Accounts) -> Self {
        accounts.set_up(&site, &(way.keys(10) + KEYS));
        let (outcome, points) = site.attempt().crash_points();
        assert_eq!(outcome.counts(), accounts.counts, "{outcome}");
        assert_eq!(outcome.route(), way.to_string(), "{outcome}");
        Self { site, way, accounts, points }
    }

    fn points_with(&self, part: &str) -> Vec<&str> {
        let points = self.points.iter().map(String::as_str).filter(|point| point.contains(part));
        let points: Vec<_> = points.collect();
        assert!(!points.is_empty(), "no {part} among {:#?}", self.points);
        points
    }

    fn crashed_at(&self, point: &str) -> Site {
        println!("{}: crash at {point}", self.way);
        let site = self.site.another();
        self.accounts.set_up(&site, &(self.way.keys(10) + KEYS));
        site.attempt().crash_at(point);
        if self.way.route != "stream" {
            self.accounts.assert_not_half_loaded(&site);
        }
        site
    }

    /// `last` is the attempt that was left to finish.
    #[track_caller]
    fn assert_matched_by(&self, site: &Site, last: Outcome) {
        let (counts, rejects) = (self.accounts.counts, self.accounts.counts.rejected > 0);
        if last.report().already_loaded {
            last.exits(0);
        } else {
            assert_eq!(last.exits(if rejects { 4 } else { 0 }).counts(), counts);
        }
        self.accounts.assert_loaded(site);
        if rejects {
            assert_eq!(site.rejects("t"), self.site.rejects("t"));
        }
        let after = format!("after {}", site.db.count("t"));
        assert_eq!(site.db.rows("SELECT name FROM steps ORDER BY 1"), [&after, "before", "last"]);
        assert_eq!(site.db.tables(), self.site.db.tables());
        assert_eq!(site.db.rows("SELECT state FROM longshore_loads"), ["finished"]);
    }
}

fn every_phase_has_crash_points_around_its_commits_and_appends(site: Site) {
    let reference = Reference::with_rejects(site);

    for phase in ["setup", "acquisition", "application", "cleanup"] {
        for kind in ["commit", "journal"] {
            let before = reference.points_with(&format!("before:{phase}:{kind}:"));
            let after = reference.points_with(&format!("after:{phase}:{kind}:"));
            assert_eq!(before.len(), after.len(), "{before:?} against {after:?}");
        }
    }
    assert_eq!(reference.points_with(":journal:").len(), 2 * reference.site.events().len());
}

fn a_crash_at_any_point_changes_nothing(site: Site) {
    let reference = Reference::with_rejects(site);
    for point in reference.points_with(":") {
        let site = reference.crashed_at(point);

        let last = site.run();

        reference.assert_matched_by(&site, last);
        assert_eq!(site.status().counts, reference.accounts.counts);
    }
}

/// Only the points at which a route differs from the staged one are tried. Every third loses the journal.
fn a_crash_on_any_other_route_changes_nothing(like: Site) {
    for &way in &Way::all(like.db.backend())[1..] {
        let reference = Reference::by_way(like.another(), way);
        let parts: &[_] = match way {
            Way::DIRECT => &["after:setup:commit", ":acquisition:", ":application:"],
            Way::OVERLAPPED => &[":acquisition:commit:", ":application:"],
            Way::SWAP => &[":setup:commit:", ":acquisition:commit:", ":application:commit:"],
            _ => &[":acquisition:commit:"],
        };
        let points = parts.iter().flat_map(|part| reference.points_with(part));
        // A relay commits a pack only if the machine is slow, so the next run may not.
        for (turn, point) in points.filter(|point| !point.contains(":pack")).enumerate() {
            let site = reference.crashed_at(point);
            if turn % 3 == 2 {
                std::fs::remove_dir_all(site.state_dir()).unwrap();
            }

            let last = site.run();

            reference.assert_matched_by(&site, last);
        }
    }
}

fn a_crash_at_any_commit_changes_nothing_even_if_the_journal_is_lost(site: Site) {
    let reference = Reference::with_rejects(site);
    for point in reference.points_with(":commit:") {
        let site = reference.crashed_at(point);
        std::fs::remove_dir_all(site.state_dir()).unwrap();

        let last = site.run();

        reference.assert_matched_by(&site, last);
    }
}

fn a_crash_at_any_point_of_resuming_changes_nothing(site: Site) {
    let reference = Reference::with_rejects(site);
    // Here the database is ahead of the journal, which the next attempt has to put right.
    for first in ["after:acquisition:commit:end-of-data", "after:application:commit:applied"] {
        let (_, points) = reference.crashed_at(first).attempt().crash_points();
        let in_setup: Vec<_> = points.iter().filter(|point| point.contains(":setup:")).collect();
        assert!(!in_setup.is_empty(), "{points:#?}");
        for second in in_setup {
            let site = reference.crashed_at(first);
            println!("and at {second}");
            site.attempt().crash_at(second);

            let last = site.run();

            reference.assert_matched_by(&site, last);
        }
    }
}

fn a_crash_in_the_cleanup_of_a_clean_load_leaves_no_tables(site: Site) {
    let reference = Reference::of(site, Way::STAGED, Accounts::new(1, 25, 1 << 40));
    crate::assert_tables(&reference.site, &["steps", "t"]);
    for point in reference.points_with(":cleanup:") {
        let site = reference.crashed_at(point);

        let last = site.run();

        reference.assert_matched_by(&site, last);
    }
}
