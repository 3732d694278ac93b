//! What is said of a run that has ended.

use crate::{after_checkpoint, numbered, numbered_csv};
use longshore_tests::{Backend, Site};
use serde_json::Value;

const REPLACE: &str = "apply = [{ mode = 'replace' }]";

fn status(site: &Site) -> Value {
    site.command(&["status", "job", "--json"]).finish().exits(0).json()
}

#[test]
fn the_list_of_jobs_gives_a_phase_only_to_a_job_that_is_in_one() {
    let site = Site::new(Backend::Sqlite);
    numbered(&site, 3, "name = 'monday'");
    site.run().exits(0);
    site.job("name = 'tuesday'\ncheckpoint.rows = 1");
    site.attempt().crash_at(&after_checkpoint(1));

    let listing = site.command(&["status"]).finish().exits(0).stdout;

    let start = |line: &str| line.split_whitespace().take(3).collect::<Vec<_>>().join(" ");
    let rows: Vec<_> = listing.lines().skip(1).map(start).collect();
    assert_eq!(rows, ["monday finished -", "tuesday interrupted acquisition"]);
}

#[test]
fn the_summary_and_the_status_give_the_time_the_rate_and_the_rows_that_replace_removed() {
    let site = Site::new(Backend::Sqlite);
    numbered(&site, 30, REPLACE);
    assert_eq!(site.run().exits(0).json()["removed"], 0);
    site.write("in.csv", numbered_csv(40));

    let summary = site.command(&["run", "job.toml"]).finish().exits(0);

    let shown = site.command(&["status", "job"]).finish().exits(0);
    for outcome in [summary, shown] {
        outcome.says("read 40, inserted 40\n  replace removed 30 old rows\n  took ");
    }
    let report = status(&site);
    let rate = (40.0 / report["seconds"].as_f64().unwrap()).round();
    assert_eq!(report["records_per_second"].as_f64(), Some(rate));
    assert_eq!([&report["removed"], &report["deleted"]], [30, 0]);
    assert_eq!(report["phase"], "cleanup");
}

#[test]
fn removed_rows_count_once_and_the_time_between_attempts_does_not() {
    let points = ["before:application:commit:applied", "after:application:commit:applied"];
    for (route, point) in
        ["direct", "swap", "staged"].iter().flat_map(|it| points.map(|at| (it, at)))
    {
        let site = Site::new(Backend::Sqlite);
        numbered(&site, 5, &format!("route = '{route}'\n{REPLACE}"));
        site.db.exec("INSERT INTO t VALUES (8, 'old'), (9, 'old')");
        site.attempt().crash_at(point);

        let report = site.run().exits(0).json();

        assert_eq!(report["removed"], 2, "{point}");
        let events = site.events();
        let at = |index: usize| {
            events[index]["time"]
                .as_str()
                .unwrap()
                .parse::<jiff::Timestamp>()
                .unwrap()
                .as_microsecond()
        };
        let second = events.iter().rposition(|event| event["event"] == "submitted").unwrap();
        let worked = at(second - 1) - at(0) + at(events.len() - 1) - at(second);
        assert_eq!((report["seconds"].as_f64().unwrap() * 1e6).round() as i64, worked);
    }
}
