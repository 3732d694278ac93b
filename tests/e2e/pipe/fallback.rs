//! The fallback file: its cap, its trimming, and what a release leaves.

use super::{fallback_size, holder, job, piped, send, writer};
use crate::{after_checkpoint, assert_numbered, numbered_csv};
use longshore_tests::{Backend, Site};

const MIB: u64 = 1 << 20;

#[test]
fn a_staged_load_pauses_at_the_cap_and_goes_on_under_a_higher_one() {
    let site = Site::new(Backend::Sqlite);
    let source = |cap| format!("path = 'fifo', on_restart = 'continue', max_fallback_size = {cap}");
    piped(&site, &source(MIB), "");
    let csv = numbered_csv(150_000);
    site.write("in.csv", &csv);
    let (_holder, _writer) = (holder(&site), writer(&site, "in.csv"));

    site.run().exits(12).says("max_fallback_size");

    assert_eq!(fallback_size(&site), MIB + 1);
    site.job(&job(&source(csv.len() as u64), ""));
    assert!(site.run().exits(0).report().resumed_from > 0);
    assert_numbered(&site, 150_000);
}

#[test]
fn a_stream_stays_under_the_cap_and_resumes_from_a_trimmed_fallback() {
    for restart in ["continue", "replay"] {
        let site = Site::new(Backend::Sqlite);
        let source = format!("path = 'fifo', on_restart = '{restart}', max_fallback_size = {MIB}");
        piped(&site, &source, "operator = 'stream'\ncheckpoint.rows = 10000");
        site.write("in.csv", numbered_csv(300_000));
        let holder = (restart == "continue").then(|| holder(&site));
        let mut current = writer(&site, "in.csv");

        for _ in 0..2 {
            site.attempt().crash_at(&after_checkpoint(10));
            assert!((1..=MIB).contains(&fallback_size(&site)));
            if holder.is_none() {
                current.kill();
                current = writer(&site, "in.csv");
            }
        }

        assert_eq!(site.run().exits(0).report().resumed_from, 200_000);
        assert_numbered(&site, 300_000);
    }
}

#[test]
fn release_keeps_the_fallback_file_says_where_and_the_next_run_does_not_read_it() {
    let site = Site::new(Backend::Sqlite);
    piped(&site, "path = 'fifo', on_restart = 'continue'", "pause_after_acquisition = true");
    let process = site.attempt().spawn();
    send(&site, "id,note\n7,released\n");
    process.wait().exits(12);

    let notes = site.command(&["release", "job", "--json"]).finish().exits(0).report().notes;

    let kept = notes.iter().find_map(|note| note.split_once("is kept in ")).unwrap().1;
    assert_eq!(std::fs::read_to_string(kept).unwrap(), "id,note\n7,released\n");
    site.job(&job("path = 'fifo', on_restart = 'continue'", ""));
    let process = site.attempt().spawn();
    send(&site, &numbered_csv(2));
    process.wait().exits(0);
    assert_numbered(&site, 2);
}

#[test]
fn a_writer_that_goes_on_cannot_do_without_the_fallback_file() {
    let site = Site::new(Backend::Sqlite);
    piped(&site, "path = 'fifo', on_restart = 'continue'", "checkpoint.rows = 50000");
    site.write("in.csv", numbered_csv(200_000));
    let (_holder, _writer) = (holder(&site), writer(&site, "in.csv"));
    site.attempt().crash_at(&after_checkpoint(1));

    std::fs::remove_dir_all(site.state_dir()).unwrap();

    site.run().exits(12).says("put the file back");
}

#[test]
fn no_crash_point_leaves_one_run_s_bytes_to_the_next() {
    let start = |site: &Site| {
        piped(
            site,
            "path = 'fifo', on_restart = 'continue', end_marker = 'END'",
            "checkpoint.rows = 2",
        );
        (holder(site), send(site, &(numbered_csv(3) + "END\n")))
    };
    let first = Site::new(Backend::Sqlite);
    let _ends = start(&first);
    let points = first.attempt().crash_points().1;
    assert!(points.len() > 10, "{points:?}");
    for point in points {
        let site = first.another();
        let _ends = start(&site);
        site.attempt().crash_at(&point);

        if !site.command(&["status", "job"]).finish().mentions("finished") {
            site.run().exits(0);
        }

        assert_numbered(&site, 3);
        assert!(!site.state_dir().join("sources/job").exists(), "{point}");
    }
}

#[test]
fn a_stream_pauses_over_a_record_that_the_cap_cannot_hold() {
    let site = Site::new(Backend::Sqlite);
    piped(
        &site,
        &format!("command = 'cat in.csv', max_fallback_size = {MIB}"),
        "operator = 'stream'",
    );
    site.write("in.csv", format!("id,note\n1,{}\n", "x".repeat(2 << 20)));

    site.run().exits(12).says("max_fallback_size, 1048576 bytes; raise it");
}
