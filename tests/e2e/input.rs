//! Files that loaders are known to get wrong.

use crate::{after_checkpoint, numbered};
use longshore_tests::{Backend, Site, on_each_database};
use std::io::Write;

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
    other_encodings_load_by_name_or_by_their_mark,
    every_member_of_an_archive_is_read,
    a_cut_off_archive_never_finishes_until_it_is_whole,
    json_lines_and_fixed_width_resume_at_any_record,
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

fn other_encodings_load_by_name_or_by_their_mark(site: Site) {
    let keys = "format = { header = false, encoding = 'windows-1252' }";
    assert_loads(&site, &[b"1,a\n2,caf\xE9\n3,\x80\n"], keys, &["1|a", "2|café", "3|€"]);
    let utf16: Vec<_> =
        "\u{feff}k,v\n1,上\n2,𝄞\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_loads(&site, &[&utf16, b"v,k\nc,3\n"], "", &["1|上", "2|𝄞", "3|c"]);
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

fn every_member_of_an_archive_is_read(site: Site) {
    let first = [gzip(b"k,v\n1,a\n2,spl"), gzip(b"it\n")].concat();
    let second = [zstd(b"v,k\nc,3\nd"), zstd(b",4")].concat();
    assert_loads(&site, &[&first, &second], "", &["1|a", "2|split", "3|c", "4|d"]);
}

fn a_cut_off_archive_never_finishes_until_it_is_whole(site: Site) {
    for compress in [gzip, zstd] {
        let (site, whole) = (site.another(), compress(crate::numbered_csv(30_000).as_bytes()));
        numbered(&site, 0, "checkpoint.rows = 7000");
        site.write("in.csv", &whole[..whole.len() - 5]);

        for _ in 0..2 {
            site.run().exits(12).says("in.csv: the ").says("data is truncated");
        }

        assert_eq!(site.db.count("t"), 0);
        site.write("in.csv", &whole);
        assert!(site.run().exits(0).report().resumed_from >= 21_000);
        crate::assert_numbered(&site, 30_000);
    }
}

fn json_lines_and_fixed_width_resume_at_any_record(site: Site) {
    let files: [&[u8]; 2] = [b"{\"k\":1}\n{\"k\":2}", &gzip(b"{\"v\":{\"n\":1.10},\"K\":3}\n")];
    assert_loads(&site, &files, "format.type = 'jsonl'", &["1|NULL", "2|NULL", "3|{\"n\":1.10}"]);
    let keys = "format = { type = 'fixed', widths = [3, 4] }";
    assert_loads(
        &site,
        &[b"k  v\n  1a\n  2 b  \n", b"v  k\nc     3"],
        keys,
        &["1|a", "2| b", "3|c"],
    );
}

#[test]
fn a_first_line_that_may_be_a_record_is_skipped_only_if_the_job_says_so() {
    for (header, expected) in [(true, &["Ben"][..]), (false, &["Ada", "Ben"])] {
        let site = Site::new(Backend::Sqlite);
        site.db.exec("CREATE TABLE t (name text)");
        site.write("in.csv", "Ada\nBen\n");
        site.job("format.fields = ['name']");
        site.run().exits(8).says("header = true").says("header = false");

        site.job(&format!("format = {{ fields = ['name'], header = {header} }}"));

        site.run().exits(0);
        assert_eq!(site.db.rows("SELECT name FROM t"), expected);
    }
}

#[test]
fn a_key_that_a_json_file_lacks_is_left_alone_by_an_upsert() {
    let site = Site::new(Backend::Sqlite);
    site.db.exec("CREATE TABLE t (k integer PRIMARY KEY, v text, w text); INSERT INTO t VALUES (1, 'a', 'b')");
    site.write("in.csv", "{\"k\":1,\"v\":\"new\"}\n");
    site.job("format.type = 'jsonl'\napply = [{ mode = 'upsert' }]");
    site.run().exits(0);
    assert_eq!(site.db.value("SELECT * FROM t"), "1|new|b");
}

#[test]
fn a_source_with_no_line_end_is_refused_in_bounded_memory_in_every_format() {
    // The formats share this file, so that the kernel fills its pages only once.
    let plain = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    std::fs::write(&plain, "x").unwrap();
    std::fs::File::options().write(true).open(&plain).unwrap().set_len(2 << 30).unwrap();
    for format in ["", "type = 'jsonl'", "type = 'fixed', widths = [1, 1]", "encoding = 'latin1'"] {
        for compressed in [false, true] {
            let site = Site::new(Backend::Sqlite);
            numbered(
                &site,
                0,
                &format!("format = {{ max_record_size = 4_000_000, {format} }}")
                    .replace(",  }", " }"),
            );
            if compressed {
                site.write("in.csv", zstd(&vec![b'x'; 1 << 20]).repeat(2048));
            } else {
                std::fs::remove_file(site.path("in.csv")).unwrap();
                std::fs::hard_link(&plain, site.path("in.csv")).unwrap();
            }

            let mut process = site.attempt().stop_at("after:setup:journal:refused");

            assert!(process.peak_memory() < 100 << 20, "{format}: {} bytes", process.peak_memory());
            process.wake();
            process.wait().exits(8).says("max_record_size");
        }
    }
}

#[test]
fn fields_that_are_not_mapped_by_name_may_go_unused_in_any_order() {
    let site = Site::new(Backend::Sqlite);
    site.db.exec("CREATE TABLE t (k integer, v text)");
    site.write("in1.csv", "k,v\n1,a\n");
    site.write("in2.csv", "v,k\nb,2\n");
    site.job("source.path = 'in*.csv'\nformat.by_name = false\napply = [{ values.k = ':k' }]");
    site.run().exits(0);
    assert_eq!(rows(&site), ["1|NULL", "2|NULL"]);
}
