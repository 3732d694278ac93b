//! Delimited files that loaders are known to get wrong.

use crate::{after_checkpoint, numbered};
use longshore_tests::{Site, on_each_database};

on_each_database!(
    a_byte_order_mark_is_not_part_of_a_field,
    line_ends_in_quotes_are_kept_exactly,
    a_record_of_several_lines_is_never_split_by_a_checkpoint,
    one_header_is_skipped_for_each_file,
    a_guessed_delimiter_never_discards_a_record,
    backslashes_are_kept_as_typed,
    an_empty_string_is_not_null,
    a_nul_byte_rejects_its_record_and_is_kept_in_et,
    bytes_that_are_not_utf8_are_rejected_with_a_hint,
    a_quote_left_open_at_the_end_rejects_its_line,
    a_stray_quote_does_not_swallow_the_file,
    a_huge_field_loads_up_to_the_limit,
);

/// Loads the files into `t (k integer, v text)` in three ways, and hands each result to `check`:
/// undisturbed, with a checkpoint every two records, and killed after every record.
fn load_each_way(site: &Site, files: &[&[u8]], keys: &str, check: impl Fn(&Site)) {
    for (rows, killed) in [(1000, false), (2, false), (1, true)] {
        println!("checkpoint.rows = {rows}, killed: {killed}");
        let site = site.another();
        site.db.exec("CREATE TABLE t (k integer, v text)");
        for (i, file) in files.iter().enumerate() {
            site.write(&format!("in{i}.csv"), file);
        }
        site.job(&format!("source.path = 'in*.csv'\ncheckpoint.rows = {rows}\n{keys}"));

        if killed {
            site.attempt().crash_at(&after_checkpoint(1));
            // An attempt that resumes takes no start-of-data checkpoint.
            let next = "after:acquisition:commit:checkpoint";
            let attempt = || site.attempt().env("LONGSHORE_CRASH_AT", next).finish();
            assert!((0..20).any(|_| !attempt().was_killed()), "the attempts made no progress");
        } else {
            site.run();
        }

        let status = site.status();
        assert_eq!(status.state, "finished", "{status:?}");
        assert_eq!(status.counts.inserted, site.db.count("t"));
        assert_eq!(status.counts.read, status.counts.inserted + status.counts.rejected);
        check(&site);
    }
}

fn rows(site: &Site) -> Vec<String> {
    site.db.rows("SELECT k, v FROM t ORDER BY k, v")
}

fn assert_loads(site: &Site, files: &[&[u8]], keys: &str, expected: &[&str]) {
    load_each_way(site, files, keys, |site| {
        assert_eq!(rows(site), expected);
        assert_eq!(site.status().counts.rejected, 0);
    });
}

const NO_HEADER: &str = "format.header = false";

fn a_byte_order_mark_is_not_part_of_a_field(site: Site) {
    let expected = ["1|a", "2|b", "3|c"];
    assert_loads(&site, &[b"\xEF\xBB\xBFk,v\n1,a\n2,b\n3,c\n"], "", &expected);
    assert_loads(&site, &[b"\xEF\xBB\xBF1,a\n2,b\n", b"\xEF\xBB\xBF3,c\n"], NO_HEADER, &expected);
}

fn line_ends_in_quotes_are_kept_exactly(site: Site) {
    let file = b"k,v\r\n1,\"a\nb\"\r\n2,\"c\r\nd\"\r\n3,e\r\n";
    assert_loads(&site, &[file], "", &["1|a\nb", "2|c\r\nd", "3|e"]);
}

fn a_record_of_several_lines_is_never_split_by_a_checkpoint(site: Site) {
    let file = b"1,x\n2,\"top\n3,middle\nend\"\n4,y\n";
    assert_loads(&site, &[file], NO_HEADER, &["1|x", "2|top\n3,middle\nend", "4|y"]);
}

fn one_header_is_skipped_for_each_file(site: Site) {
    let files: [&[u8]; 3] = [b"k,v\n1,a\n2,b\n3,c", b"k,v\n", b"v;k\nd;4\ne;5\n"];
    assert_loads(&site, &files, "", &["1|a", "2|b", "3|c", "4|d", "5|e"]);
}

fn a_guessed_delimiter_never_discards_a_record(site: Site) {
    assert_loads(&site, &[b"v\nalpha\nbeta;gamma\n"], "", &["NULL|alpha", "NULL|beta;gamma"]);
}

fn backslashes_are_kept_as_typed(site: Site) {
    let file = b"k,v\n1,D:\\new\\201\n2,\\.\n3,\\N\n4,\"end\\\"\n";
    assert_loads(&site, &[file], "", &[r"1|D:\new\201", r"2|\.", r"3|\N", r"4|end\"]);
    assert_loads(&site, &[b"v\n\\.\nafter\n"], "", &[r"NULL|\.", "NULL|after"]);
}

fn an_empty_string_is_not_null(site: Site) {
    assert_loads(&site, &[b"1,\"\"\n2,\n"], NO_HEADER, &["1|", "2|NULL"]);
}

fn a_nul_byte_rejects_its_record_and_is_kept_in_et(site: Site) {
    load_each_way(&site, &[b"1,a\n2,c\0d\n3,e\n"], NO_HEADER, |site| {
        assert_eq!(rows(site), ["1|a", "3|e"]);
        let reject = site.db.value("SELECT record_no, field, code, raw FROM t_ET");
        assert!(reject.starts_with(r"2|v|nul_character|\x322c630064"), "{reject}");
    });
}

fn bytes_that_are_not_utf8_are_rejected_with_a_hint(site: Site) {
    load_each_way(&site, &[b"1,a\n2,caf\xE9\n3,e\n"], NO_HEADER, |site| {
        assert_eq!(rows(site), ["1|a", "3|e"]);
        let reject = site.db.value("SELECT record_no, field, code, raw, message FROM t_ET");
        assert!(reject.starts_with(r"2|v|invalid_utf8|\x322c636166e9"), "{reject}");
        assert!(reject.contains("encoding"), "{reject}");
    });
}

fn a_quote_left_open_at_the_end_rejects_its_line(site: Site) {
    load_each_way(&site, &[b"1,\"ok\"\n2,\"cut sho"], NO_HEADER, |site| {
        assert_eq!(rows(site), ["1|ok"]);
        assert_eq!(site.db.rows("SELECT line_no, code FROM t_ET"), ["2|unclosed_quote"]);
    });
}

fn a_stray_quote_does_not_swallow_the_file(site: Site) {
    const SIZE: usize = 100_000_000;
    numbered(&site, 0, "format.max_record_size = 1_000_000");
    site.write("in.csv", "id,note\n1,a\n2,\"stray\n".to_owned() + &"3,filling\n".repeat(SIZE / 10));

    let mut process = site.attempt().stop_at("after:acquisition:journal:paused");

    assert!(process.peak_memory() < SIZE as u64, "{} bytes", process.peak_memory());
    process.wake();
    process.wait().exits(12).says("line 3");
    assert_eq!(site.db.count("t"), 0);
}

fn a_huge_field_loads_up_to_the_limit(site: Site) {
    let huge = "x".repeat(2 << 20);
    numbered(&site, 0, "format.max_record_size = 2_000_000");
    site.write("in.csv", format!("id,note\n1,a\n2,{huge}\n3,c\n"));

    site.run().exits(12).says("max_record_size").says("line 3");

    site.job("");
    site.run().exits(0);
    assert_eq!(site.db.count("t"), 3);
    assert!(site.db.value("SELECT note FROM t WHERE id = 2") == huge);
}
