//! The routes of a load. Whichever is taken, the result is that of the staged one.

mod direct;
mod overlapped;
mod planner;
mod relay;
mod scattered_keys;
mod swap;

use longshore_tests::{Counts, Site, wait_until};

const TABLE: &str = "CREATE TABLE t (id integer PRIMARY KEY, amount integer CHECK (amount >= 0))";

/// Records 1 to `count`. Some do not convert, some break the CHECK, and some have an earlier key.
fn set_up(site: &Site, count: u64, keys: &str) {
    site.db.exec(TABLE);
    let line = |record: u64| match record % 20 {
        3 => format!("{record},x\n"),
        5 => format!("{record},-1\n"),
        8 | 19 => format!("{},{record}\n", record / 2),
        _ => format!("{record},{record}\n"),
    };
    site.write("in.csv", "id,amount\n".to_owned() + &(1..=count).map(line).collect::<String>());
    site.job(keys);
}

/// All that a user can see of a finished load.
#[derive(Debug, PartialEq)]
struct Loaded {
    counts: Counts,
    rows: Vec<String>,
    rejects: Vec<String>,
    tables: Vec<String>,
}

impl Loaded {
    /// What one undisturbed connection stages and applies of the file of [`set_up`].
    fn staged(like: &Site, count: u64) -> Self {
        let site = like.another();
        set_up(&site, count, "route = 'staged'");
        site.run().exits(4);
        Self::at(&site)
    }

    #[track_caller]
    fn at(site: &Site) -> Self {
        let (counts, rows) = (site.status().counts, site.db.rows("SELECT * FROM t ORDER BY id"));
        Self { counts, rows, rejects: site.rejects("t"), tables: site.db.tables() }
    }
}

fn wait_for_waiting_sessions(site: &Site, count: u64) {
    let waiting =
        "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
    wait_until("sessions wait for a lock", || site.db.count(waiting) == count);
}
