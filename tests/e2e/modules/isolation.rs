//! A bad module stops only its own job.

use super::{build_faulty, faulty, with_plugins};
use crate::{after_checkpoint, assert_numbered, numbered, numbered_csv};
use longshore_tests::{Backend, Site, wait_until};

#[test]
fn a_module_that_dies_or_hangs_pauses_its_job_and_a_mended_one_goes_on() {
    for (fault, words) in [
        ("segfault", "crashed in `read` or `position` (signal: 11 (SIGSEGV)"),
        ("wild block", "SIGSEGV"),
        ("abort", "SIGABRT"),
        ("exit", "exit status: 0"),
        ("hang", "hung in `read` or `position` for 3 s"),
        ("null block", "null pointer"),
        ("no columns", "rows have 0 columns"),
    ] {
        let site = faulty(fault, if fault == "hang" { "source.hang_seconds = 3" } else { "" });

        let report = with_plugins(site.attempt()).finish().exits(12).says(words).report();

        assert_eq!((&*report.state, report.counts.read), ("paused", 5), "{fault}");
        build_faulty(&site, "none");
        assert_eq!(with_plugins(site.attempt()).finish().exits(0).report().resumed_from, 5);
        assert_numbered(&site, 9);
    }
}

#[test]
fn a_library_that_cannot_be_used_refuses_its_job_and_is_listed_with_the_reason() {
    for (fault, words) in [
        ("other version", "built for ABI version 99"),
        ("no seek", "lacks position or seek"),
        ("segfault on load", "crashed while it was being loaded"),
        ("no symbol", "longshore_module_faulty"),
    ] {
        let site = faulty(fault, "");
        if fault == "no symbol" {
            site.build_module("faulty", "plugins/examples/squares/squares.c", &[]);
        }

        with_plugins(site.attempt()).finish().exits(8).says(words);
        with_plugins(site.command(&["modules"])).finish().exits(0).says(words).says("pipe");
    }
}

#[test]
fn a_segfault_pauses_its_own_job_while_the_service_finishes_another() {
    let site = faulty("segfault", "");
    site.db.exec("CREATE TABLE other (id integer, note text)");
    site.write("in.csv", numbered_csv(100));
    site.configure("plugin_dirs = ['plugins']\nallow.modules = ['faulty']");
    let daemon = site.serve();

    site.drop_job("bad", "source.module = 'faulty'");
    site.drop_job("good", "[[apply]]\ntable = 'other'");
    site.drop_job("rash", "source = { module = 'faulty', isolate = false }");

    let bad = site.failed("bad");
    assert!(bad.state == "paused" && bad.error.unwrap().contains("SIGSEGV"));
    assert_eq!(site.done("good").counts.inserted, 100);
    assert!(site.failed("rash").error.unwrap().contains("isolates every module"));
    daemon.terminate();
}

#[test]
fn a_hung_module_does_not_outlive_a_stop_or_a_kill() {
    for signal in [libc::SIGTERM, libc::SIGKILL] {
        let site = faulty("hang", "checkpoint.rows = 5");
        let mut process = with_plugins(site.attempt()).spawn();
        site.await_status("job", |report| report.counts.read == 5);
        let children = process.children();
        assert_eq!(children.len(), 1);

        process.signal(signal);

        process.wait();
        assert_eq!(site.status().state, "interrupted");
        wait_until("the child is gone", || !longshore_tests::is_alive(children[0]));
    }
}

#[test]
fn what_a_module_prints_stays_out_of_the_json() {
    let outcome = with_plugins(faulty("chatter", "").attempt()).finish().exits(0);
    assert_eq!((outcome.counts().inserted, outcome.stderr.trim()), (9, "chatter"));
}

#[test]
fn a_bundled_module_resumes_and_skips_the_same_when_isolated() {
    let site = Site::new(Backend::Sqlite);
    numbered(&site, 50_000, "checkpoint.rows = 20000");
    site.attempt().crash_at(&after_checkpoint(1));
    site.job("checkpoint.rows = 20000\nsource = { path = 'in.csv', isolate = true }");
    site.attempt().crash_at(&after_checkpoint(1));

    assert_eq!(site.run().exits(0).report().resumed_from, 40_000);

    assert!(site.run().exits(0).report().already_loaded);
    assert_numbered(&site, 50_000);
}
