//! A stream of several files on several lanes. Whatever happens to it, it ends as one lane would.

mod choosing;
mod kills;
mod nights;
mod side_by_side;

use longshore_tests::{Counts, Site, assert_same_rows};

const FILES: [&str; 4] = ["in-a.csv", "in-b.csv", "in-c.csv", "in-d.csv"];

/// Four files of `each` numbered records. Some do not convert and some break a CHECK. The table has
/// no key, so a record loaded twice shows.
fn set_up(site: &Site, each: u64, keys: &str) {
    site.db.exec("CREATE TABLE t (id integer, amount integer CHECK (amount >= 0))");
    for (index, name) in (0..).zip(FILES) {
        site.write(name, file(index * each + 1..=(index + 1) * each, index == 2));
    }
    job(site, keys);
}

fn job(site: &Site, keys: &str) {
    let source = if keys.contains("source.path") { "" } else { "source.path = 'in-*.csv'" };
    site.job(&format!("operator = 'stream'\n{source}\n{keys}"));
}

/// A file that is `swapped` has its columns the other way round, so its rejects need another header.
fn file(ids: impl Iterator<Item = u64>, swapped: bool) -> String {
    let line = |id: &str, amount: &str| match swapped {
        true => format!("{amount},{id}\n"),
        false => format!("{id},{amount}\n"),
    };
    let amount = |id| {
        if id % 7 == 3 {
            "x"
        } else if id % 7 == 5 {
            "-1"
        } else {
            "1"
        }
    };
    line("id", "amount") + &ids.map(|id| line(&id.to_string(), amount(id))).collect::<String>()
}

/// All that a user can see of a finished load.
#[derive(Debug, PartialEq)]
struct Loaded {
    counts: Counts,
    rejects: Vec<String>,
    /// Each file's name, records and rejects.
    deliveries: Vec<String>,
    tables: Vec<String>,
}

impl Loaded {
    /// What one undisturbed lane makes of the files of [`set_up`].
    fn by_one_lane(like: &Site, each: u64) -> Self {
        let site = like.another();
        set_up(&site, each, "");
        site.run().exits(4);
        Self::at(&site, each)
    }

    #[track_caller]
    fn at(site: &Site, each: u64) -> Self {
        assert_rows(site, 4 * each);
        let loads = site.command(&["loads", "job", "--json"]).finish().exits(0).json_lines();
        let mut deliveries: Vec<_> = loads
            .iter()
            .map(|it| format!("{} {} {}", it["path"], it["records"], it["rejected"]))
            .collect();
        deliveries.sort();
        let counts = site.status().counts;
        Self { counts, rejects: site.rejects("t"), deliveries, tables: site.db.tables() }
    }
}

/// The table has each good record up to `last` once.
#[track_caller]
fn assert_rows(site: &Site, last: u64) {
    let good = (1..=last).filter(|id| ![3, 5].contains(&(id % 7)));
    let expected: Vec<_> = good.map(|id| id.to_string()).collect();
    assert_same_rows(&site.db.rows("SELECT id FROM t ORDER BY id"), &expected, "t");
}

/// The lanes that have journalled a checkpoint.
fn lanes_in_journal(site: &Site) -> Vec<u64> {
    let mut lanes: Vec<_> = site.events().iter().filter_map(|it| it["lane"].as_u64()).collect();
    lanes.sort_unstable();
    lanes.dedup();
    lanes
}
