//! The job in `examples/warehouse`, through its three nights.

use longshore_tests::{Backend, Invocation, Site, on_each_database};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

on_each_database!(a_kill_at_any_point_leaves_one_night_or_the_next);

/// All the tables, read by one statement.
const SNAPSHOT: &str = "
    SELECT concat('customer ', customer_id, ' ', name, ' ', city, ' ', valid_from, ' ', valid_to) FROM customers
    UNION ALL SELECT concat('product ', sku, ' ', CAST(price * 100 AS integer)) FROM products
    UNION ALL SELECT concat('stock ', sku, ' ', qty) FROM stock
    UNION ALL SELECT concat('sale ', sold_on, ' ', sku, ' ', load_file, ' ', load_line) FROM sales";

fn example() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/warehouse")
}

fn copy_to(site: &Site) {
    for night in ["night-1", "night-2", "night-3"] {
        for file in example().join(night).read_dir().unwrap().flatten() {
            site.write(
                &format!("{night}/{}", file.file_name().display()),
                fs::read(file.path()).unwrap(),
            );
        }
    }
    let mut job = fs::read_to_string(example().join("nightly.toml")).unwrap();
    for table in ["customers", "products", "stock", "sales"]
        .into_iter()
        .filter(|_| site.db.backend() == Backend::Mssql)
    {
        job = job.replace(
            &format!("CREATE TABLE IF NOT EXISTS {table}"),
            &format!("IF OBJECT_ID('{table}') IS NULL CREATE TABLE {table}"),
        );
    }
    site.write("nightly.toml", job);
}

fn night(site: &Site, number: usize) -> Invocation {
    let (night, url) = (format!("NIGHT={number}"), site.db.url());
    site.command(&["run", "nightly.toml", "--json", "-u", &night, "--database", &url])
}

fn snapshot(site: &Site) -> BTreeSet<String> {
    // A sale that was loaded twice would be lost in a set.
    let rows = site.db.rows(&match site.db.is_mysql() {
        true => SNAPSHOT.replace("concat(", "concat_ws('', ").replace("AS integer", "AS SIGNED"),
        false => SNAPSHOT.into(),
    });
    let set = BTreeSet::from_iter(rows.iter().cloned());
    assert_eq!(set.len(), rows.len(), "{rows:#?}");
    set
}

#[test]
fn its_script_loads_three_nights_into_sqlite() {
    let site = Site::new(Backend::Sqlite);
    copy_to(&site);
    site.write("run", fs::read(example().join("run")).unwrap());

    let script = format!("LONGSHORE=$0 sh run --database {}", site.db.url());
    site.shell(&script)
        .finish()
        .exits(0)
        .says("step stock      finished  read 3, inserted 1, updated 1, deleted 1, ignored 1");

    let moves = site
        .db
        .rows("SELECT city, valid_from, valid_to FROM customers WHERE customer_id = 2 ORDER BY 2");
    assert_eq!(
        moves,
        ["Leith|2026-03-01|2026-03-02", "Hull|2026-03-02|2026-03-03", "Leith|2026-03-03|NULL"]
    );
    assert_eq!(
        site.db.rows("SELECT sku, qty FROM stock ORDER BY sku"),
        ["BUOY|30", "LAMP|18", "OAR|9", "ROPE|35"]
    );
    assert_eq!(site.db.rows("SELECT line_no, code FROM sales_UV"), ["4|foreign_key"]);
    assert_eq!(
        [site.db.count("customers"), site.db.count("products"), site.db.count("sales")],
        [7, 4, 8]
    );
}

fn a_kill_at_any_point_leaves_one_night_or_the_next(site: Site) {
    copy_to(&site);
    let (mut states, mut nights) = (vec![BTreeSet::new()], Vec::new());
    for number in 1..=3 {
        let (outcome, points) = night(&site, number).crash_points();
        nights.push((outcome.counts(), points));
        states.push(snapshot(&site));
    }
    let all: BTreeSet<_> = nights.iter().flat_map(|(_, points)| points).collect();
    assert!(
        all.contains(&"after:application:commit:applied#1".to_owned()) && all.len() > 60,
        "{all:#?}"
    );

    let play = |(turn, point): &(usize, &String)| {
        println!("crash at {point}");
        let site = site.another();
        copy_to(&site);
        for (index, (counts, points)) in nights.iter().enumerate() {
            let allowed = &states[index..=index + 1];
            let last = while_reading(&site, allowed, || {
                if points.contains(point) {
                    night(&site, index + 1).crash_at(point);
                    look(&site, allowed);
                }
                // Every third time it goes on as on another host.
                if (turn + index) % 3 == 0 {
                    _ = fs::remove_dir_all(site.state_dir());
                }
                night(&site, index + 1).finish()
            });
            let report = last.report();
            assert!(
                report.state == "finished" && (report.counts == *counts || report.already_loaded),
                "{last}"
            );
            assert_eq!(snapshot(&site), states[index + 1]);
        }
        let own = [
            "customers",
            "longshore_deliveries",
            "longshore_loads",
            "longshore_targets",
            "products",
            "sales",
        ];
        assert_eq!(site.db.tables(), [&own[..], &["sales_uv", "stock"]].concat());
        assert_eq!(site.db.count("sales_UV"), 1);
    };
    // Just before an append, all that is stored is as it was just after the point before that.
    let all = all
        .into_iter()
        .filter(|point| !point.starts_with("before:") || !point.contains(":journal:"));
    // This is the longest test, and among the last to start.
    let all = Vec::from_iter(all.enumerate());
    std::thread::scope(|scope| {
        for share in all.chunks(all.len().div_ceil(3)) {
            scope.spawn(|| share.iter().for_each(play));
        }
    });
}

fn look(site: &Site, allowed: &[BTreeSet<String>]) {
    // The first night makes the tables.
    if !allowed[0].is_empty() || site.db.has_table("sales") {
        let seen = snapshot(site);
        assert!(allowed.contains(&seen), "a mix of two nights: {seen:#?}");
    }
}

/// Reads the tables again and again while `work` is done, and fails if it sees anything but the `allowed`.
fn while_reading<T>(site: &Site, allowed: &[BTreeSet<String>], work: impl FnOnce() -> T) -> T {
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Relaxed) {
                look(site, allowed);
                std::thread::sleep(std::time::Duration::from_millis(40));
            }
        });
        let done = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        is_done.store(true, Relaxed);
        done.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
