//! A module that is built against the first release's header.

use super::with_plugins;
use crate::after_checkpoint;
use longshore_tests::{Backend, Site, assert_same_rows};

fn site() -> Site {
    let site = Site::new(Backend::Sqlite);
    site.build_module("ledger", "tests/fixtures/v1-module/ledger.c", &[]);
    site.db.exec("CREATE TABLE t (id integer, note text, code text)");
    site
}

fn resumes_after_a_kill(yields: &str) {
    for isolate in [true, false] {
        let site = site();
        let source = format!("module = 'ledger'\nyields = '{yields}'\nisolate = {isolate}");
        site.job(&format!("checkpoint.rows = 1234\n[source]\n{source}"));

        with_plugins(site.attempt()).crash_at(&after_checkpoint(2));
        let report = with_plugins(site.attempt()).finish().exits(0).report();

        assert_eq!(report.resumed_from, 2468);
        let note = |id| if id % 3 == 0 { "none".into() } else { format!("note {id}") };
        let expected: Vec<_> = (1..=5000).map(|id| format!("{id}|{}|c{id}", note(id))).collect();
        let rows = site.db.rows("SELECT id, coalesce(note, 'none'), code FROM t ORDER BY id");
        assert_same_rows(&rows, &expected, "t");
    }
}

#[test]
fn its_bytes_load_and_resume_after_a_kill() {
    resumes_after_a_kill("bytes");
}

#[test]
fn its_rows_load_and_resume_after_a_kill() {
    resumes_after_a_kill("rows");
}

#[test]
fn an_option_called_follow_still_means_that_it_never_ends() {
    let site = site();
    site.job("source = { module = 'ledger', follow = true }");

    with_plugins(site.attempt()).finish().exits(8).says("a source that never ends needs");
}
