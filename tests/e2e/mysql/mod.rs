//! What only MySQL and MariaDB have, as targets.

mod crashes;
mod job_sql;
mod logon;
mod modes;
mod tables;
mod values;

use longshore_tests::{Backend, Outcome, Site};

/// A site whose table `t` has these columns, spelled as they are.
fn with_table(columns: &str) -> Site {
    let site = Site::new(Backend::Mysql);
    site.db.session().exec(&format!("CREATE TABLE t ({columns})"));
    site
}

fn load(site: &Site, csv: &str) -> Outcome {
    site.write("in.csv", csv);
    site.run()
}

/// Each reject's record and code.
fn codes(site: &Site) -> Vec<String> {
    site.db.rows(
        "SELECT record_no, code FROM t_ET UNION ALL SELECT record_no, code FROM t_UV ORDER BY 1",
    )
}
