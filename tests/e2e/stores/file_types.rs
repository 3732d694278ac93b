//! Objects that have to be unpacked.

use super::{job, run};
use crate::{after_checkpoint, assert_numbered};
use longshore_tests::files::parquet;
use longshore_tests::files::workbook::{Sheet, xlsx};
use longshore_tests::{Bucket, Site};

in_each_store!(a_workbook_creates_its_table_with_no_flag);
in_store!(Minio: a_parquet_file_is_resumed_at_its_row_group);

fn a_workbook_creates_its_table_with_no_flag(site: Site, bucket: Bucket) {
    site.db.exec("DROP TABLE t");
    bucket.put(
        "sales.xlsx",
        xlsx(&[Sheet::new("May", ["Sales", "", "id|note", "1|note 1", "2|note 2"])]),
    );
    let import =
        ["import", &bucket.url("sales.xlsx"), "--into", &site.db.url(), "--table", "t", "--create"];

    bucket.reached_by(site.command(&import)).finish().exits(0);

    assert_numbered(&site, 2);
}

fn a_parquet_file_is_resumed_at_its_row_group(site: Site, bucket: Bucket) {
    let content = parquet::numbered(1..=200_000, 4100);
    bucket.put("a.parquet", &content);
    job(&site, &bucket.url("a.parquet"), "checkpoint.rows = 20000");
    bucket.reached_by(site.attempt()).crash_at(&after_checkpoint(9));
    bucket.take_sent();

    assert_eq!(run(&site, &bucket).exits(0).report().resumed_from, 180_000);

    // The last tenth, and before it the rest of a row group and of the module's block.
    let sent = bucket.take_sent();
    assert!(
        sent < content.len() as u64 / 10 + 400_000,
        "{sent} of {} bytes were fetched",
        content.len()
    );
    assert_numbered(&site, 200_000);
    assert!(run(&site, &bucket).exits(0).report().already_loaded);
}
