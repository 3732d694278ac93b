//! Which objects a URL stands for.

use super::{csv, job, run};
use crate::assert_numbered;
use longshore_tests::{Bucket, Site};

in_each_store!(
    an_import_needs_only_the_url,
    a_glob_takes_its_objects_in_order_and_passes_over_markers,
    what_is_not_there_is_refused_by_name,
    the_module_conforms,
);
in_store!(Minio: a_listing_goes_on_past_a_thousand_objects, a_source_flag_may_be_a_url);

fn paths(site: &Site) -> Vec<String> {
    site.db.rows("SELECT path FROM longshore_deliveries ORDER BY number")
}

fn an_import_needs_only_the_url(site: Site, bucket: Bucket) {
    let key = "in/100% sure + é [1]#.csv";
    bucket.put(key, csv(1..=3));
    let import =
        ["import", &bucket.url(key), "--into", &site.db.url(), "--table", "new", "--create"];

    bucket.reached_by(site.command(&import)).finish().exits(0);

    assert_eq!(site.db.rows("SELECT id + 1 FROM new"), ["2", "3", "4"]);
    assert_eq!(paths(&site), [bucket.url(key)]);
}

fn a_glob_takes_its_objects_in_order_and_passes_over_markers(site: Site, bucket: Bucket) {
    let data = ["in/a.csv", "in/day=1/part-0", "in/day=2/_late.csv"];
    (1..).zip(data).for_each(|(id, key)| bucket.put(key, csv(id..=id)));
    for marker in ["in/", "in/day=1/", "in/empty/", "in/day=1/_SUCCESS", "in/day=2_$folder$"] {
        bucket.put(marker, "");
    }
    for other in ["in/day=1/.part-0.crc", "in/b.crc", "in/_temporary/0/part-1", "inner/a.csv"] {
        bucket.put(other, csv(9..=9));
    }
    job(&site, &bucket.url("in/*"), "");
    assert_eq!(run(&site, &bucket).exits(0).counts().inserted, 1);
    job(&site, &bucket.url("in/**"), "");

    run(&site, &bucket).exits(0);

    assert_numbered(&site, 3);
    assert_eq!(paths(&site), data.map(|key| bucket.url(key)));
    let name = "SELECT detail ->> '$.part.name' FROM longshore_deliveries WHERE number = 2";
    assert_eq!(site.db.value(name), "day=1/part-0");
}

fn what_is_not_there_is_refused_by_name(site: Site, bucket: Bucket) {
    bucket.put("in/a.csv", csv(1..=1));
    bucket.put("in/empty.txt", "");
    for (url, words) in [
        (bucket.url("in/b.csv"), format!("no object matches {}", bucket.url("in/b.csv"))),
        (bucket.url("in/*.json"), "no object matches".into()),
        (bucket.url("in/"), "is a folder".into()),
        (bucket.url("in/a**.csv"), "is no valid glob".into()),
        (bucket.url("in/../in/a.csv"), "a key cannot have".into()),
        (bucket.url("in/*.txt"), "is empty".into()),
        (bucket.url("*").replace("://", "://no"), "404".into()),
    ] {
        job(&site, &url, "");
        run(&site, &bucket).exits(8).says(&words);
    }
    assert_eq!(site.db.count("t"), 0);
}

fn the_module_conforms(site: Site, bucket: Bucket) {
    bucket.put("a.csv", csv(1..=20_000));
    bucket.put("b.csv", csv(1..=2));
    let path = format!("path={}", bucket.url("*.csv"));

    let test = bucket.reached_by(site.command(&["modules", "test", "object", "-o", &path]));

    test.finish().exits(0).says("lists parts");
}

fn a_listing_goes_on_past_a_thousand_objects(site: Site, bucket: Bucket) {
    // The first page has no match but the first.
    for id in 1..=1002 {
        bucket.put(&format!("{id:04}.{}", if id % 1001 < 2 { "csv" } else { "txt" }), csv(id..=id));
    }
    job(&site, &bucket.url("*.csv"), "");

    run(&site, &bucket).exits(0);

    assert_eq!(site.db.rows("SELECT id FROM t"), ["1", "1001", "1002"]);
}

fn a_source_flag_may_be_a_url(site: Site, bucket: Bucket) {
    (1..=2).for_each(|id| bucket.put(&format!("{id}.csv"), csv(id..=id)));
    job(&site, "${FROM}", "");
    let attempt = |flags: &[&str]| bucket.reached_by(site.attempt()).args(flags).finish().exits(0);

    attempt(&["-u", &format!("FROM={}", bucket.url("1.csv"))]);
    attempt(&["-u", "FROM=in.csv", "--source", &bucket.url("2.csv")]);

    assert_numbered(&site, 2);
}
