//! Lanes that are paused, released or archived, and the runs that follow.

use super::{FILES, Loaded, assert_rows, file, job, set_up};
use longshore_tests::{Site, on_each_database};

on_each_database!(
    a_released_run_s_files_go_on_where_each_lane_stopped,
    the_error_limit_counts_the_rejects_of_all_lanes,
    a_file_that_arrives_between_attempts_is_loaded,
    a_file_that_changes_under_a_later_lane_stops_them_all,
    each_lane_archives_what_it_has_loaded,
);

const KEYS: &str = "connections = 2\nstream.pack = 6";

fn a_released_run_s_files_go_on_where_each_lane_stopped(site: Site) {
    set_up(&site, 20, KEYS);
    site.attempt().crash_at("after:acquisition:commit:pack#9");

    let released = site.command(&["release", "job", "--json"]).finish().exits(0).counts();

    let numbers = site.db.rows("SELECT record_no FROM t_ET UNION ALL SELECT record_no FROM t_UV");
    assert_eq!(numbers.len() as u64, released.rejected);
    assert!(numbers.iter().all(|it| it.parse::<u64>().unwrap() <= released.read), "{numbers:?}");
    assert_eq!(site.run().exits(4).counts().read, 80 - released.read);
    assert_rows(&site, 80);
}

fn the_error_limit_counts_the_rejects_of_all_lanes(site: Site) {
    let expected = Loaded::by_one_lane(&site, 20);
    // Neither lane has that many by itself.
    set_up(&site, 20, &format!("error_limit = 15\n{KEYS}"));

    site.run().exits(12).says("error_limit");

    assert!(site.db.count("t_ET") + site.db.count("t_UV") <= 15);
    job(&site, KEYS);
    site.run().exits(4);
    assert_eq!(Loaded::at(&site, 20), expected);
}

fn a_file_that_arrives_between_attempts_is_loaded(like: Site) {
    for point in ["after:acquisition:commit:pack#2", "before:acquisition:commit:end-of-data"] {
        let site = like.another();
        set_up(&site, 20, KEYS);
        site.attempt().crash_at(point);
        site.write("in-a2.csv", file(81..=90, false));

        assert_eq!(site.run().exits(4).counts().read, 90);

        assert_rows(&site, 90);
    }
}

fn a_file_that_changes_under_a_later_lane_stops_them_all(site: Site) {
    // The first lane cannot make so many commits alone.
    set_up(&site, 20, "connections = 2\nstream.pack = 10");
    site.attempt().crash_at("after:acquisition:commit:pack#5");
    site.write(FILES[2], file(1001..=1020, true));
    let rows = site.db.count("t");

    site.run().exits(8).says("in-c.csv").says("changed");

    assert_eq!(site.db.count("t"), rows);
}

fn each_lane_archives_what_it_has_loaded(like: Site) {
    let keys = format!("{KEYS}\nsource.path = 'in-*.csv'\nsource.archive_dir = 'done'");
    for point in ["before:acquisition:journal:archived#2", "before:acquisition:commit:end-of-data"]
    {
        let site = like.another();
        set_up(&site, 20, &keys);
        site.attempt().crash_at(point);

        site.run().exits(4);

        assert_rows(&site, 80);
        assert_eq!(site.db.value("SELECT max(record_no) FROM t_ET"), "80");
        assert_eq!(std::fs::read_dir(site.path("done")).unwrap().count(), FILES.len());
        assert!(FILES.iter().all(|name| !site.path(name).exists()));
    }
}
