//! Copying into tables that are there: the modes, the order of tables, and cycles.

use super::{assert_refused, assert_same_shop, copy, copy_in_steps, rejects, shop, sqlite};
use longshore_tests::{Backend, Site};

longshore_tests::on_mysql_too!(
    each_mode_does_its_work_on_the_second_night,
    cycles_are_filled_synced_and_replaced_and_stay_enforced,
    a_row_with_no_parent_is_a_reject_and_takes_its_children_along,
    a_crash_shows_the_old_rows_or_the_new,
);

const SECOND_NIGHT: &str = "
    DELETE FROM orders WHERE customer = 1; DELETE FROM customers WHERE id = 1;
    INSERT INTO customers VALUES (11, 'name 1'); INSERT INTO orders VALUES (101, 11, 'new');
    UPDATE orders SET note = 'changed' WHERE id = 5; DELETE FROM visits WHERE rowid = 1";

fn each_mode_does_its_work_on_the_second_night(site: Site) {
    let from = shop(Backend::Sqlite);
    let run = |flags: &[&str]| copy(&from, &site).args(flags).finish();
    run(&[]).exits(0);
    run(&[]).exits(8).says("rows already, in customers, orders").says("--mode sync");
    from.db.exec(SECOND_NIGHT);

    let counts = run(&["--mode", "sync"]).exits(0).counts();
    assert_eq!(
        (counts.inserted, counts.updated, counts.deleted, counts.ignored),
        (2 + 29, 1, 11, 9 + 89)
    );
    assert_same_shop(&from, &site);

    from.db.exec("DELETE FROM orders WHERE id = 2; UPDATE orders SET note = 'again' WHERE id = 5");
    run(&["--mode", "upsert"]).exits(8).says("visits has no key");
    let counts = run(&["--mode", "upsert", "--exclude", "visits"]).exits(0).counts();
    assert_eq!((counts.updated, counts.deleted, site.db.count("orders")), (1, 0, 91));

    run(&["--mode", "replace", "--verify"]).exits(0);
    assert_same_shop(&from, &site);

    from.db.exec("INSERT INTO customers VALUES (12, 'twelve')");
    let counts = run(&["--mode", "insert", "--tables", "cust*"]).exits(4).counts();
    assert_eq!((counts.inserted, counts.rejected), (1, 10));
    assert!(rejects(&site)[0].starts_with("customers|id = 2|"), "{:?}", rejects(&site));
}

const CYCLES: &str = "
    CREATE TABLE shops (id integer PRIMARY KEY, boss integer NOT NULL REFERENCES people (id) ON DELETE RESTRICT);
    CREATE TABLE people (id integer PRIMARY KEY, shop integer NOT NULL REFERENCES shops (id), mentor integer REFERENCES people (id));
    CREATE TABLE badges (person integer NOT NULL REFERENCES people (id));
    PRAGMA foreign_keys = OFF;";

/// Has the target make the tables, empty and with all their keys.
fn with_cycles(site: &Site, rows: &str) -> Site {
    let from = sqlite(CYCLES);
    copy(&from, site).finish().exits(0);
    from.db.exec(&format!("PRAGMA foreign_keys = OFF; {rows}"));
    from
}

fn cycles_are_filled_synced_and_replaced_and_stay_enforced(site: Site) {
    let rows = "INSERT INTO shops VALUES (1, 3), (2, 1); INSERT INTO badges VALUES (1), (3);
        INSERT INTO people VALUES (1, 1, 3), (2, 2, 2), (3, 2, 1)";
    let from = with_cycles(&site, rows);
    copy(&from, &site).arg("--verify").finish().exits(0);

    for (mode, n) in [("sync", 10), ("replace", 20)] {
        from.db.exec(&format!(
            "PRAGMA foreign_keys = OFF; DELETE FROM shops; DELETE FROM people; DELETE FROM badges;
             INSERT INTO shops VALUES ({n}, {n} + 1); INSERT INTO people VALUES ({n}, {n}, {n} + 1), ({n} + 1, {n}, {n});
             INSERT INTO badges VALUES ({n})"
        ));
        copy(&from, &site).args(&["--mode", mode, "--verify"]).finish().exits(0);
    }

    let checking =
        if site.db.backend() == Backend::Sqlite { "PRAGMA foreign_keys = ON;" } else { "" };
    for change in ["shops SET boss = 5", "people SET shop = 5", "people SET mentor = 5"] {
        assert_refused(&site, &format!("{checking} UPDATE {change}"));
    }
    site.db.exec("INSERT INTO people (shop) VALUES (20)");
    assert_eq!(site.db.value("SELECT max(id) FROM people"), "22");

    // The badges are not copied, and still need their people.
    from.db.exec("PRAGMA foreign_keys = OFF; UPDATE people SET mentor = NULL; DELETE FROM people WHERE id = 20");
    copy(&from, &site)
        .args(&["--mode", "sync", "--exclude", "badges"])
        .finish()
        .exits(12)
        .says("badges");
    assert_eq!(site.db.count("people"), 3);
}

fn a_row_with_no_parent_is_a_reject_and_takes_its_children_along(site: Site) {
    let rows = "INSERT INTO shops VALUES (1, 1), (2, 3); INSERT INTO badges VALUES (1), (3);
        INSERT INTO people VALUES (1, 1, NULL), (2, 1, 99), (3, 1, 2), (4, 2, 1)";
    let from = with_cycles(&site, rows);

    let counts = copy(&from, &site).finish().exits(4).counts();

    assert_eq!((counts.read, counts.inserted, counts.rejected), (8, 3, 5));
    let keys =
        Vec::from_iter(rejects(&site).iter().map(|it| it.rsplit_once('|').unwrap().0.to_owned()));
    assert_eq!(
        keys,
        ["badges|person = 3", "people|id = 2", "people|id = 3", "people|id = 4", "shops|id = 2"]
    );
    assert_eq!(["people", "shops", "badges"].map(|it| site.db.count(it)), [1, 1, 1]);
}

fn a_crash_shows_the_old_rows_or_the_new(site: Site) {
    let (from, old) = (shop(Backend::Sqlite), shop(Backend::Sqlite));
    copy(&from, &site).finish().exits(0);
    from.db.exec(SECOND_NIGHT);
    let sync = || copy_in_steps(&from, &site).args(&["--mode", "sync"]);

    for point in [
        "after:setup:commit:work",
        "after:acquisition:commit:checkpoint#7",
        "before:application:commit:apply",
    ] {
        sync().crash_at(point);
        assert_same_shop(&old, &site);
    }
    from.db.exec("UPDATE orders SET note = 'late' WHERE id = 6");
    sync().crash_at("after:application:commit:apply");
    assert_same_shop(&from, &site);

    assert_eq!(sync().finish().exits(0).counts().updated, 2);
    crate::assert_tables(&site, &["customers", "orders", "visits"]);
}

#[test]
fn emptying_a_table_needs_proof() {
    let (from, site) = (shop(Backend::Sqlite), Site::new(Backend::Postgres));
    let run = |flags: &[&str]| copy(&from, &site).args(flags).finish();
    run(&[]).exits(0);

    from.db.exec("DELETE FROM orders WHERE id > 49");
    for mode in ["replace", "sync"] {
        run(&["--mode", mode, "--from-start"])
            .exits(12)
            .says("orders would lose 51 of its 100 rows");
    }
    from.db.exec("UPDATE visits SET seconds = 'long' WHERE rowid = 1");
    run(&["--mode", "sync", "--max-deleted", "51"]).exits(12).says("error_limit");
    assert_eq!(site.db.count("orders"), 100);
    from.db.exec("UPDATE visits SET seconds = 1 WHERE rowid = 1");
    run(&["--mode", "sync", "--max-deleted", "51"]).exits(0);
    assert_same_shop(&from, &site);

    site.db.exec("CREATE TABLE notes (id integer REFERENCES orders ON DELETE CASCADE); INSERT INTO notes VALUES (1)");
    run(&["--mode", "replace"]).exits(8).says("emptying orders would change notes");
    site.db.exec("ALTER TABLE visits DROP COLUMN page");
    run(&["--mode", "sync"]).exits(8).says("visits has no column page");
}
