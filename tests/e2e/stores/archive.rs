//! `archive_dir` in a bucket.

use super::{csv, job, run};
use crate::assert_numbered;
use longshore_tests::{Bucket, Site};

in_each_store!(
    loaded_objects_move_and_overwrite_nothing,
    a_move_that_a_kill_cut_short_is_finished,
    an_object_that_was_replaced_after_it_was_read_stays,
);
in_store!(Minio: the_archive_is_another_folder_of_the_same_bucket);

fn archiving(site: &Site, bucket: &Bucket) {
    let keys = format!("source.archive_dir = '{}'\nroute = 'staged'", bucket.url("in/done"));
    job(site, &bucket.url("in/**/*.csv"), &keys);
}

fn loaded_objects_move_and_overwrite_nothing(site: Site, bucket: Bucket) {
    archiving(&site, &bucket);
    bucket.put("in/a b+é.csv", csv(1..=1));
    bucket.put("in/day=1/a.csv", csv(2..=2));
    run(&site, &bucket).exits(0);
    assert_eq!(bucket.keys(), ["in/done/a b+é.csv", "in/done/day=1/a.csv"]);
    run(&site, &bucket).exits(8).says("no object matches");

    bucket.put("in/day=1/a.csv", csv(3..=3));
    run(&site, &bucket).exits(0);

    assert_numbered(&site, 3);
    let contents: Vec<_> = bucket.keys().iter().map(|key| bucket.get(key)).collect();
    assert_eq!(contents, [1, 2, 3].map(|id| csv(id..=id)));
    assert!(bucket.keys()[2].starts_with("in/done/day=1/a.csv."));
}

fn a_move_that_a_kill_cut_short_is_finished(site: Site, bucket: Bucket) {
    archiving(&site, &bucket);
    bucket.put("in/a.csv", csv(1..=1));
    bucket.put("in/b.csv", csv(2..=2));
    bucket.reached_by(site.attempt()).crash_at("after:application:commit:applied");
    assert_eq!(bucket.keys(), ["in/a.csv", "in/b.csv"]);
    // As if it had been copied, and not yet removed.
    bucket.put("in/done/a.csv", csv(1..=1));

    run(&site, &bucket).exits(0);

    assert_numbered(&site, 2);
    assert_eq!(bucket.keys(), ["in/done/a.csv", "in/done/b.csv"]);
}

fn an_object_that_was_replaced_after_it_was_read_stays(site: Site, bucket: Bucket) {
    archiving(&site, &bucket);
    bucket.put("in/a.csv", csv(1..=1));
    let mut attempt =
        bucket.reached_by(site.attempt()).stop_at("before:application:commit:applied");

    bucket.put("in/a.csv", csv(2..=2));
    attempt.wake();
    attempt.wait().exits(0);

    assert_eq!(bucket.keys(), ["in/a.csv"]);
    run(&site, &bucket).exits(0);
    assert_numbered(&site, 2);
    assert_eq!(bucket.get("in/done/a.csv"), csv(2..=2));
}

fn the_archive_is_another_folder_of_the_same_bucket(site: Site, bucket: Bucket) {
    bucket.put("in/a.csv", csv(1..=1));
    for (folder, words) in [
        ("done", "in the same bucket"),
        ("s3://other/done", "in the same bucket"),
        (&bucket.url("in"), "is in the folder that `archive_dir` names"),
    ] {
        job(&site, &bucket.url("in/*.csv"), &format!("source.archive_dir = '{folder}'"));
        run(&site, &bucket).exits(8).says(words);
    }
    assert_eq!(site.db.count("t"), 0);
}
