//! Kills, lost connections, and objects that change under a run.

use super::{LARGE, assert_large, csv, job, large, run};
use crate::{after_checkpoint, assert_numbered};
use longshore_tests::{Backend, Bucket, Site, wait_until};

in_each_store!(
    a_resume_at_nine_tenths_fetches_little_and_a_copy_is_still_known,
    a_change_between_attempts_is_refused_unless_it_follows_the_checkpoint,
    an_object_that_is_replaced_under_a_run_is_never_mixed,
);
in_store!(Minio:
    a_cut_connection_is_made_again,
    a_glob_survives_a_kill_at_each_checkpoint_in_postgresql,
    a_finished_object_that_changes_under_an_open_run_is_refused,
);

fn a_resume_at_nine_tenths_fetches_little_and_a_copy_is_still_known(site: Site, bucket: Bucket) {
    let content = large();
    bucket.put("in/a.csv", &content);
    let put_at = jiff::Timestamp::now().as_second();
    job(&site, &bucket.url("in/*.csv"), &format!("checkpoint.rows = {}", LARGE / 10));
    bucket.reached_by(site.attempt()).crash_at(&after_checkpoint(9));
    bucket.take_sent();

    let report = run(&site, &bucket).exits(0).report();

    let sent = bucket.take_sent();
    assert_eq!(report.resumed_from, LARGE * 9 / 10);
    assert!(sent < content.len() as u64 * 15 / 100, "{sent} bytes were fetched");
    assert!(run(&site, &bucket).exits(0).report().already_loaded);
    assert!(bucket.take_sent() < 10_000);

    // With the same time, it would count as moved.
    wait_until("the next second", || jiff::Timestamp::now().as_second() > put_at);
    bucket.put("in/b.csv", &content);
    bucket.delete("in/a.csv");
    run(&site, &bucket).exits(8).says("the same records as another file");
    // Its records are now cut another way, so only its bytes can show that it was loaded.
    bucket.put("in/a.csv", &content);
    bucket.delete("in/b.csv");
    job(
        &site,
        &bucket.url("in/*.csv"),
        "format.skip_rows = 2\nformat.header = false\nformat.fields = ['id', 'note']",
    );
    assert!(run(&site, &bucket).exits(0).report().already_loaded);
    assert_large(&site);
}

fn a_change_between_attempts_is_refused_unless_it_follows_the_checkpoint(
    site: Site,
    bucket: Bucket,
) {
    bucket.put("a.csv", large().replace("\n9999,", "\nlate,"));
    job(&site, &bucket.url("a.csv"), "checkpoint.rows = 1000");
    bucket.reached_by(site.attempt()).crash_at(&after_checkpoint(2));

    bucket.put("a.csv", large().replace("\n2,", "\n3,"));
    run(&site, &bucket).exits(8).says("a.csv has changed");
    assert_eq!(site.db.count("t"), 0);
    bucket.put("a.csv", large());
    assert_eq!(run(&site, &bucket).exits(0).report().resumed_from, 2000);

    assert_large(&site);
    assert!(run(&site, &bucket).exits(0).report().already_loaded);
}

fn an_object_that_is_replaced_under_a_run_is_never_mixed(site: Site, bucket: Bucket) {
    bucket.put("a.csv", large().replace("nn", "oo"));
    job(&site, &bucket.url("a.csv"), "checkpoint.rows = 100");
    let mut attempt = bucket.reached_by(site.attempt()).stop_at(&after_checkpoint(1));

    bucket.put("a.csv", large());
    attempt.wake();

    attempt.wait().exits(8).says("replaced or removed while it was read");
    run(&site, &bucket).exits(8).says("a.csv has changed");
    assert_eq!(site.db.count("t"), 0);
    bucket.reached_by(site.attempt()).arg("--from-start").finish().exits(0);
    assert_large(&site);
    assert_eq!(site.db.count("t WHERE note LIKE '%o%'"), 0);
}

fn a_cut_connection_is_made_again(site: Site, bucket: Bucket) {
    let content = large();
    bucket.put("a.csv", &content);
    job(&site, &bucket.url("a.csv"), "");
    bucket.cut_every(4_500_000);

    let report = run(&site, &bucket).exits(0).report();

    assert!(bucket.take_sent() > content.len() as u64);
    assert_eq!(report.attempt, 1);
    assert_large(&site);
}

fn a_glob_survives_a_kill_at_each_checkpoint_in_postgresql(_: Site, bucket: Bucket) {
    let site = Site::new(Backend::Postgres);
    site.db.exec("CREATE TABLE t (id integer, note text)");
    (0..3).for_each(|n| bucket.put(&format!("in/{n}.csv"), csv(n * 3 + 1..=n * 3 + 3)));
    let keys = format!("source.archive_dir = '{}'\ncheckpoint.rows = 2", bucket.url("done"));
    job(&site, &bucket.url("in/*.csv"), &keys);

    (0..3).for_each(|_| _ = bucket.reached_by(site.attempt()).crash_at(&after_checkpoint(1)));

    assert_eq!(run(&site, &bucket).exits(0).report().resumed_from, 6);
    assert_numbered(&site, 9);
    assert_eq!(bucket.keys(), ["done/0.csv", "done/1.csv", "done/2.csv"]);
}

fn a_finished_object_that_changes_under_an_open_run_is_refused(site: Site, bucket: Bucket) {
    bucket.put("1.csv", csv(1..=1));
    bucket.put("2.csv", csv(2..=9));
    job(&site, &bucket.url("*.csv"), "checkpoint.rows = 3");
    bucket.reached_by(site.attempt()).crash_at(&after_checkpoint(1));

    bucket.put("1.csv", csv(7..=7));
    run(&site, &bucket).exits(8).says("1.csv has changed");
    bucket.put("1.csv", csv(1..=1));
    run(&site, &bucket).exits(0);

    assert_numbered(&site, 9);
}
