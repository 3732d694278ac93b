//! Shows that refused records and a hot key take time linear in their number.
//!
//! `cargo bench -p longshore-tests --bench scaling -- [ROWS]`; the default is 1,000,000.

use longshore_tests::{Backend, Cluster, Site, bench};
use std::io::Write;

struct Case {
    name: &'static str,
    rule: &'static str,
    /// The key of the record with this number.
    key: fn(u64) -> u64,
    /// The table's rows and their sum after this many records.
    result: fn(u64) -> (u64, u64),
}

const ADD: &str = "mode = 'upsert'\nset.amount = 'amount + :amount'";

const CASES: [Case; 4] = [
    Case { name: "clean inserts", rule: "", key: |n| n, result: |n| (n, n) },
    Case {
        name: "5% refused",
        rule: "",
        key: |n| if n % 20 == 0 { n - 7 } else { n },
        result: |n| (n - n / 20, n - n / 20),
    },
    Case { name: "clean upserts", rule: ADD, key: |n| n, result: |n| (n, n) },
    Case { name: "one key", rule: ADD, key: |_| 1, result: |n| (1, n) },
];

fn main() {
    let Some([rows]) = bench::start([1_000_000]) else { return };
    let cluster = Cluster::private();
    cluster.configure("fsync = on");
    println!("{:<10}{:<15}{:>12}{rows:>12}{:>8}", "seconds", "", rows / 4, "ratio");
    for backend in [Backend::Sqlite, Backend::Postgres] {
        for case in &CASES {
            let site = || match backend {
                Backend::Sqlite => Site::new(backend),
                _ => Site::on(&cluster),
            };
            let [quarter, whole] = [rows / 4, rows].map(|rows| case.seconds(&site(), rows));
            let (database, name, ratio) = (format!("{backend:?}"), case.name, whole / quarter);
            println!("{database:<10}{name:<15}{quarter:>12.2}{whole:>12.2}{ratio:>8.1}");
        }
    }
}

impl Case {
    fn seconds(&self, site: &Site, rows: u64) -> f64 {
        site.db.exec("CREATE TABLE t (id integer PRIMARY KEY, amount bigint, note text)");
        let mut csv = b"id,amount,note\n".to_vec();
        (1..=rows).for_each(|n| writeln!(csv, "{},1,note {n}", (self.key)(n)).unwrap());
        site.write("in.csv", csv);
        site.job(&format!("[[apply]]\n{}", self.rule));
        let (count, sum) = (self.result)(rows);

        let sample = bench::measure(site.attempt().into_command(), if sum < rows { 4 } else { 0 });

        assert_eq!(site.db.value("SELECT count(*), sum(amount) FROM t"), format!("{count}|{sum}"));
        sample.time.as_secs_f64()
    }
}
