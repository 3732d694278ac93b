//! Copies that are cut off, and sources that change meanwhile.

use super::{assert_same_shop, copy, copy_in_steps, shop};
use longshore_tests::{Backend, Invocation, Site};

longshore_tests::on_mysql_too!(
    a_crash_at_any_commit_changes_nothing,
    what_has_changed_in_the_source_is_copied_again_and_the_rest_is_kept,
    a_release_leaves_nothing_and_so_does_starting_over,
);

const TABLES: [&str; 3] = ["customers", "orders", "visits"];

/// On one lane the tables come in a known order: two pieces of orders, then visits, then customers.
fn on_one_lane(from: &Site, into: &Site) -> Invocation {
    copy_in_steps(from, into).args(&["--connections", "1"])
}

fn cut_off(from: &Site, into: &Site, checkpoints: u32) {
    on_one_lane(from, into).crash_at(&format!("after:acquisition:commit:checkpoint#{checkpoints}"));
}

/// Every other time, the journal is lost too.
fn a_crash_at_any_commit_changes_nothing(site: Site) {
    let from = shop(Backend::Sqlite);
    let (_, mut points) = on_one_lane(&from, &site).crash_points();
    let is_repeat = |point: &String| {
        point.contains(":checkpoint#") && !point.ends_with("#2") && !point.ends_with("#6")
    };
    points.retain(|point| {
        (point.contains(":commit:") || point.ends_with("finished#1")) && !is_repeat(point)
    });
    points.retain(|point| !point.starts_with("after:cleanup:journal"));
    assert!(points.len() > 15, "{points:?}");
    for (turn, point) in points.iter().enumerate() {
        let site = site.another();
        on_one_lane(&from, &site).crash_at(point);
        if turn % 2 == 1 && !point.contains("cleanup#") && !point.contains("finished") {
            std::fs::remove_dir_all(site.state_dir()).unwrap();
        }

        let outcome = copy_in_steps(&from, &site).finish();

        let counts = outcome.counts();
        assert_eq!((counts.read, counts.inserted), (140, 140), "{point}\n{outcome}");
        outcome.exits(0);
        assert_same_shop(&from, &site);
        super::assert_refused(&site, "INSERT INTO customers (name) VALUES ('name 1')");
        let mut tables = site.db.tables();
        tables.retain(|it| !it.starts_with("longshore_"));
        assert_eq!(tables, TABLES, "{point}");
    }
}

fn what_has_changed_in_the_source_is_copied_again_and_the_rest_is_kept(site: Site) {
    // After 14 checkpoints both pieces of orders are done, and 20 visits.
    let cases = [
        ("SELECT 1", 120),
        ("UPDATE orders SET note = 'changed' WHERE id = 3", 70),
        ("DELETE FROM orders WHERE id = 99; INSERT INTO orders VALUES (-1, 1, 'first')", 20),
        ("INSERT INTO orders VALUES (101, 1, 'last'); INSERT INTO visits VALUES ('new', 9)", 120),
        ("UPDATE visits SET seconds = 5 WHERE rowid = 1", 120),
        ("DELETE FROM visits WHERE rowid > 5", 120),
    ];
    for (change, kept) in cases {
        let (from, site) = (shop(Backend::Sqlite), site.another());
        cut_off(&from, &site, 14);
        from.db.exec(change);

        let outcome = copy_in_steps(&from, &site).arg("--verify").finish().exits(0);

        assert_eq!(outcome.report().resumed_from, kept, "{change}");
        assert_eq!(
            outcome.mentions("had changed in the source"),
            change.contains("WHERE"),
            "{change}"
        );
        assert_eq!(
            outcome.counts().inserted,
            TABLES.iter().map(|it| from.db.count(it)).sum::<u64>()
        );
        assert_same_shop(&from, &site);
    }
}

fn a_release_leaves_nothing_and_so_does_starting_over(site: Site) {
    let from = shop(Backend::Sqlite);
    cut_off(&from, &site, 14);
    site.write("in.csv", "id\n500\n");
    let import = ["import", "in.csv", "--into", &site.db.url(), "--table", "orders"];
    site.command(&import).finish().exits(8).says("orders is being loaded by job moved");
    site.command(&import).args(&["--name", "moved"]).finish().exits(8).says("has an open run");
    copy(&from, &site).args(&["--tables", "orders"]).finish().exits(8).says("other tables");

    site.command(&["release", "moved"]).finish().exits(0);
    crate::assert_tables(&site, &[]);

    cut_off(&from, &site, 14);
    from.db.exec("ALTER TABLE visits ADD COLUMN more integer");
    copy(&from, &site).finish().exits(8).says("altered visits").says("--from-start");
    copy(&from, &site).arg("--from-start").finish().exits(0);
    assert_same_shop(&from, &site);
}

#[test]
fn a_table_that_has_lost_rows_is_filled_again_and_a_strangers_rows_are_never_deleted() {
    let (from, site) = (shop(Backend::Sqlite), Site::new(Backend::Postgres));
    cut_off(&from, &site, 14);
    site.db.exec("TRUNCATE orders; INSERT INTO visits VALUES ('mine', 1)");

    copy(&from, &site).finish().exits(8).says("another program has put 1 row into visits");
    site.db.exec("DELETE FROM visits WHERE page = 'mine'");
    copy(&from, &site).finish().exits(0);
    assert_same_shop(&from, &site);

    let site = site.another();
    cut_off(&from, &site, 14);
    site.db.exec("INSERT INTO visits VALUES ('mine', 1)");
    site.command(&["release", "moved"]).finish().exits(0).says("visits was kept");
    crate::assert_tables(&site, &["visits"]);
}

#[test]
fn once_it_has_its_rows_a_copy_needs_its_source_no_more() {
    let (from, site) = (shop(Backend::Sqlite), Site::new(Backend::Postgres));
    copy(&from, &site).crash_at("after:application:commit:apply");
    std::fs::remove_file(from.db.name()).unwrap();

    copy(&from, &site).finish().exits(0);

    super::assert_refused(&site, "INSERT INTO orders (customer) VALUES (77)");
}

#[test]
fn a_lost_connection_on_either_side_is_mended_by_the_same_process() {
    for is_source in [true, false] {
        let (from, site) = (shop(Backend::Postgres), Site::new(Backend::Postgres));
        let mut process =
            copy_in_steps(&from, &site).stop_at("after:acquisition:commit:checkpoint#2");
        let db = if is_source { &from.db } else { &site.db };
        db.exec("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()");

        process.wake();

        assert_eq!(process.wait().exits(0).report().attempt, 2);
        assert_same_shop(&from, &site);
    }
}
