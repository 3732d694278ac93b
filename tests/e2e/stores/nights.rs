//! Each object is loaded once, from night to night.

use super::{assert_large, csv, job, large, run};
use crate::assert_numbered;
use longshore_tests::{Bucket, Site};

in_each_store!(
    an_unchanged_object_is_not_fetched_again,
    an_object_that_is_put_again_is_judged_by_its_content,
);

fn an_unchanged_object_is_not_fetched_again(site: Site, bucket: Bucket) {
    let content = large();
    bucket.put("in/1.csv", &content);
    job(&site, &bucket.url("in/*.csv"), "");
    run(&site, &bucket).exits(0);
    assert!(bucket.take_sent() < content.len() as u64 * 105 / 100);

    assert!(run(&site, &bucket).exits(0).report().already_loaded);
    job(&site, &bucket.url("in/1.csv"), "");
    assert!(run(&site, &bucket).exits(0).report().already_loaded);
    assert_large(&site);
    bucket.put("in/2.csv", csv(0..=0));
    job(&site, &bucket.url("in/*.csv"), "");
    assert_eq!(run(&site, &bucket).exits(0).counts().inserted, 1);

    assert!(bucket.take_sent() < 20_000);
}

fn an_object_that_is_put_again_is_judged_by_its_content(site: Site, bucket: Bucket) {
    job(&site, &bucket.url("a.csv"), "");
    let night = |content: String| {
        bucket.put("a.csv", content);
        run(&site, &bucket)
    };
    night(csv(1..=4)).exits(0);

    assert!(night(csv(1..=4)).exits(0).report().already_loaded);
    assert_eq!(night(csv(1..=6)).exits(0).counts().inserted, 2);
    night(csv(1..=6).replace("note 3", "note x")).exits(8).says("changed since it was loaded");
    assert_eq!(night(csv(7..=8)).exits(0).counts().inserted, 2);

    assert_numbered(&site, 8);
}
