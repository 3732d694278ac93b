//! Locks, guards, and abandoning a run in each phase.

use crate::{after_checkpoint, assert_numbered, numbered};
use longshore_tests::{Outcome, Site, on_each_database, wait_until};

on_each_database!(
    release_in_acquisition_drops_the_tables_and_frees_every_target,
    release_needs_no_journal,
    release_in_application_needs_in_apply,
    a_part_applied_table_is_freed_once_it_is_empty,
    force_frees_a_part_applied_table_as_it_is,
    release_after_application_only_cleans_up,
    releasing_a_stream_says_what_stays,
    release_can_be_killed_and_run_again,
    release_refuses_a_live_run,
    release_keeps_the_rejects_of_earlier_runs,
    a_guard_refuses_other_writers_until_the_run_ends,
    wait_takes_its_turn,
);

fn release(site: &Site, flags: &[&str]) -> Outcome {
    site.command(&["release", "job"]).args(flags).finish()
}

fn run_other(site: &Site) -> Outcome {
    site.named_job("other", "");
    site.command(&["run", "other.toml"]).finish()
}

#[track_caller]
fn assert_free(site: &Site) {
    crate::assert_tables(site, &["t"]);
    run_other(site).exits(0);
}

fn release_in_acquisition_drops_the_tables_and_frees_every_target(site: Site) {
    numbered(&site, 10, "checkpoint.rows = 2\napply = [{ table = 'u' }, { table = 't' }]");
    site.db.exec("CREATE TABLE u (id integer, note text); INSERT INTO u VALUES (1, 'kept')");
    site.attempt().crash_at(&after_checkpoint(2));
    run_other(&site).exits(8).says("t is being loaded by job job").says("longshore release job");

    release(&site, &[]).exits(0);

    assert_eq!(site.status().state, "released");
    assert_eq!(site.db.rows("SELECT * FROM u"), ["1|kept"]);
    site.db.exec("DROP TABLE u");
    assert_free(&site);
}

fn release_needs_no_journal(site: Site) {
    numbered(&site, 10, "checkpoint.rows = 2");
    site.attempt().crash_at(&after_checkpoint(2));
    let (url, run) = (site.db.url(), site.status().run);

    let elsewhere = site.bare_command().args(&["release", "--database", &url, "--table", "t"]);
    elsewhere.finish().exits(0).says("released");

    crate::assert_tables(&site, &["t"]);
    let next = site.run().exits(0).report();
    assert!(next.run != run && next.resumed_from == 0, "{next:?}");
    assert_numbered(&site, 10);
}

fn release_in_application_needs_in_apply(site: Site) {
    numbered(&site, 10, "route = 'staged'");
    site.attempt().crash_at("before:application:commit:applied");
    release(&site, &[]).exits(8).says("--in-apply");
    assert_eq!(site.db.count("t_WT"), 10);

    release(&site, &["--in-apply"]).exits(0);

    assert_eq!(site.db.count("t"), 0);
    assert_free(&site);
}

fn lock_for_restoration(site: &Site) {
    numbered(site, 10, "commit = 'checkpointed'\ncheckpoint.rows = 3");
    site.attempt().crash_at("after:application:commit:range");
    release(site, &["--in-apply"]).exits(0).says("first 3 records").says("stays locked");
    assert!(site.status().notes.concat().contains("stay locked"));
    site.run().exits(8).says("part applied");
    run_other(site).exits(8).says("part applied");
    release(site, &["--in-apply"]).exits(8).says("Empty it");
    assert_numbered(site, 3);
}

fn a_part_applied_table_is_freed_once_it_is_empty(site: Site) {
    lock_for_restoration(&site);
    site.db.exec("DELETE FROM t");

    release(&site, &["--in-apply"]).exits(0);

    assert_eq!(site.run().exits(0).report().resumed_from, 0);
    assert_numbered(&site, 10);
}

fn force_frees_a_part_applied_table_as_it_is(site: Site) {
    lock_for_restoration(&site);

    release(&site, &["--in-apply", "--force"]).exits(0);

    assert_numbered(&site, 3);
    assert_free(&site);
}

fn release_after_application_only_cleans_up(site: Site) {
    numbered(&site, 10, "");
    site.attempt().crash_at("before:cleanup:commit:cleanup");

    release(&site, &[]).exits(0).says("only cleaned up");

    assert_eq!(site.status().state, "finished");
    assert!(site.run().exits(0).report().already_loaded);
    assert_numbered(&site, 10);
    assert_free(&site);
}

fn releasing_a_stream_says_what_stays(site: Site) {
    numbered(&site, 10, "operator = 'stream'\nstream.pack = 2");
    site.attempt().crash_at("after:acquisition:commit:pack#2");

    release(&site, &[]).exits(0).says("4 records stay in t");

    assert_eq!((site.status().counts.read, site.status().counts.inserted), (4, 4));
    assert_numbered(&site, 4);
    assert_free(&site);
}

fn release_can_be_killed_and_run_again(site: Site) {
    let interrupted = || {
        let site = site.another();
        numbered(&site, 10, "guard = true\ncheckpoint.rows = 2");
        site.attempt().crash_at(&after_checkpoint(2));
        site
    };
    let (_, points) = interrupted().command(&["release", "job"]).crash_points();
    assert_eq!(points.len(), 4, "{points:?}");
    for point in points {
        let site = interrupted();
        site.command(&["release", "job"]).crash_at(&point);

        release(&site, &[]).exits(0);

        assert_eq!(site.status().state, "released", "{point}");
        assert_free(&site);
    }
}

fn release_refuses_a_live_run(site: Site) {
    numbered(&site, 10, "checkpoint.rows = 2");
    let mut process = site.attempt().stop_at(&after_checkpoint(2));
    let url = site.db.url();

    release(&site, &[]).exits(8).says("another process");
    let elsewhere = site.bare_command().args(&["release", "--database", &url, "--table", "t"]);
    elsewhere.finish().exits(8).says("another process");

    process.wake();
    process.wait().exits(0);
    assert_numbered(&site, 10);
}

fn release_keeps_the_rejects_of_earlier_runs(site: Site) {
    numbered(&site, 0, "route = 'staged'");
    site.write("in.csv", "id,note\n1,a\nmonday,b\n");
    site.run().exits(4);
    site.write("in.csv", "id,note\n2,a\ntuesday,b\n");
    site.attempt().crash_at("after:acquisition:commit:end-of-data");

    release(&site, &[]).exits(0);

    assert_eq!(site.db.rows("SELECT record FROM t_ET"), ["monday,b"]);
}

fn a_guard_refuses_other_writers_until_the_run_ends(site: Site) {
    for keys in ["commit = 'checkpointed'", "operator = 'stream'"] {
        let site = site.another();
        numbered(&site, 10, &format!("guard = true\ncheckpoint.rows = 2\n{keys}"));
        site.db.exec("INSERT INTO t VALUES (0, 'old')");
        let writes =
            ["INSERT INTO t VALUES (0, 'x')", "UPDATE t SET id = id", "DELETE FROM t WHERE id = 0"];
        for point in [&after_checkpoint(1), "before:application:commit:applied"] {
            site.attempt().crash_at(point);
            for write in writes {
                let refusal = site.db.session().try_exec(write).unwrap_err();
                assert!(refusal.contains("is being loaded"), "{refusal}");
            }
        }

        site.run().exits(0);

        writes.iter().for_each(|write| site.db.exec(write));
        assert_numbered(&site, 10);
    }
}

fn wait_takes_its_turn(site: Site) {
    numbered(&site, 10, "pause_after_acquisition = true");
    site.run().exits(12);
    site.write("more.csv", "id,note\n11,note 11\n");
    site.named_job("other", "source.path = 'more.csv'");
    let waiting = site.command(&["run", "other.toml", "--wait"]).spawn();
    wait_until("it is queued", || site.command(&["status", "other"]).finish().mentions("queued"));

    site.run().exits(0);

    waiting.wait().exits(0);
    assert_numbered(&site, 11);
}
