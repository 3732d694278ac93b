//! `longshore modules test`.

use super::{build_squares, faulty, fill_folder, with_plugins};
use crate::numbered_csv;
use longshore_tests::{Backend, Outcome, Site};

fn test(site: &Site, arguments: &[&str]) -> Outcome {
    with_plugins(site.command(&["modules", "test"]).args(arguments)).finish()
}

#[test]
fn the_bundled_and_example_modules_pass() {
    let site = Site::new(Backend::Sqlite);
    site.write("a.csv", numbered_csv(50_000));
    site.write("b.csv", "");
    site.write("c.csv", numbered_csv(3));
    build_squares(&site);
    fill_folder(&site, 350);

    for (name, option) in [
        ("file", "path=*.csv"),
        ("pipe", "command=cat a.csv"),
        ("squares", "count=4321"),
        ("listing", "folder=folder"),
    ] {
        let outcome = test(&site, &[name, "-o", option]).exits(0).says("passed   seeks");
        assert_eq!(outcome.mentions("passed   settles"), name == "file", "{outcome}");
    }
}

#[test]
fn a_wrong_module_fails_the_check_that_it_breaks_with_the_reason() {
    assert_eq!(test(&faulty("none", ""), &["faulty", "--json"]).exits(0).json()["passed"], true);
    for (fault, check, reason) in [
        ("skips one", "seeks", "after block 4: after 0 bytes it yields \"6,note 6"),
        ("skips the last", "seeks", "after block 8: it stops 9 bytes early"),
        ("other replay", "starts over", "where it had"),
        ("any position", "refuses a foreign position", "0xFF"),
        ("any option", "refuses an unknown option", "a typo"),
        ("no message", "refuses an unknown option", "no message"),
        ("segfault", "reads", "SIGSEGV"),
        ("hang", "reads", "hung in `read`"),
        ("null block", "reads", "null pointer"),
    ] {
        let seconds = if fault == "hang" { "3" } else { "60" };
        let arguments = ["faulty", "--json", "--hang-seconds", seconds];
        let result = test(&faulty(fault, ""), &arguments).exits(8).json();
        let mut checks = result["checks"].as_array().unwrap().iter();
        let failed: Vec<_> = checks.by_ref().filter(|it| it["result"] == "failed").collect();
        assert_eq!((failed.len(), &failed[0]["check"]), (1, &check.into()), "{fault}: {result}");
        assert!(failed[0]["detail"].as_str().unwrap().contains(reason), "{fault}: {result}");
    }
}

#[test]
fn a_module_that_sleeps_through_its_deadline_fails() {
    test(&faulty("late", ""), &["faulty"]).exits(8).says("failed   keeps deadlines");
}

#[test]
fn options_that_the_module_refuses_are_the_tester_s_mistake() {
    let site = Site::new(Backend::Sqlite);
    test(&site, &["file"]).exits(8).says("path").says("-o KEY=VALUE");
    test(&site, &["absent"]).exits(8).says("there is no module");
}
