//! `format.trailer`.

use super::{csv, import};
use crate::{after_checkpoint, assert_numbered};
use longshore_tests::files::workbook::{Sheet, xlsx};
use longshore_tests::files::{xz, zip};
use longshore_tests::{Backend, Site, Way, on_each_database};
use std::ops::RangeInclusive;

on_each_database!(a_bad_trailer_leaves_the_target_as_it_was_on_every_route);

const TRAILER: &str = "format.trailer = { starts_with = 'TRL', count_field = 2 }\n";
const FLAGS: [&str; 4] =
    ["--set", "format.trailer.starts_with=TRL", "--set", "format.trailer.count_field=2"];

fn site_like(like: &Site, keys: &str) -> Site {
    let site = like.another();
    site.db.exec("CREATE TABLE t (id integer, note text)");
    site.job(&format!("{TRAILER}{keys}"));
    site
}

fn site(keys: &str) -> Site {
    site_like(&Site::new(Backend::Sqlite), keys)
}

fn ending(ids: RangeInclusive<i32>, end: &str) -> Vec<u8> {
    [csv(ids), end.into()].concat()
}

fn whole(ids: RangeInclusive<i32>) -> Vec<u8> {
    ending(ids.clone(), &format!("TRL,{:09}\r\n\r\n\x1A", ids.count()))
}

fn a_bad_trailer_leaves_the_target_as_it_was_on_every_route(like: Site) {
    for way in Way::all(like.db.backend()).iter().filter(|way| way.route != "stream") {
        println!("{way}");
        let site = site_like(&like, &way.keys(400));
        for (end, message) in [
            ("1001,no", "line 1002: the file has no trailer"),
            (
                "TRL,1500\n",
                "line 1002: the trailer's count is 1,500, but the file has 1,000 records",
            ),
            ("TRL,many\n", "is not a number"),
            ("TRL,1000\n1001,note 1001\n", "line 1003: the file goes on after its trailer"),
        ] {
            site.write("in.csv", ending(1..=1000, end));
            site.run().exits(12).says("in.csv").says(message);
            assert_eq!(site.db.count("t"), 0);
        }
        site.write("in.csv", whole(1..=1500));

        let counts = site.run().exits(0).counts();

        assert_eq!((counts.read, counts.rejected, counts.ignored), (1500, 0, 0));
        assert_numbered(&site, 1500);
        assert_eq!(site.run().exits(0).json()["already_loaded"], true);
    }
}

#[test]
fn a_file_that_lacked_records_in_its_middle_is_loaded_as_the_advice_says() {
    for pack in [<[u8]>::to_vec, xz, |text: &[u8]| zip(&[("a.csv", text)])] {
        let site = site("checkpoint.rows = 100");
        site.write("in.csv", pack(&ending(101..=500, "TRL,500")));
        site.run().exits(12).says("add --from-start");
        site.write("in.csv", pack(&whole(1..=500)));

        site.attempt().arg("--from-start").finish().exits(0);

        assert_numbered(&site, 500);
    }
}

#[test]
fn a_packed_file_that_was_cut_off_goes_on_once_it_is_whole() {
    for pack in [xz, |text: &[u8]| zip(&[("a.csv", text)])] {
        let site = site("checkpoint.rows = 100");
        site.write("in.csv", pack(&ending(1..=300, "301,n")));
        site.run().exits(12).says("no trailer");
        site.write("in.csv", pack(&whole(1..=500)));

        site.run().exits(0);

        assert_numbered(&site, 500);
    }
}

#[test]
fn standard_input_that_was_cut_off_is_loaded_as_the_advice_says() {
    let site = site("source = { module = 'pipe', path = '-' }\ncheckpoint.rows = 100");
    let send = |input: Vec<u8>, flag: &str| {
        site.write("in.csv", input);
        site.shell(&format!("cat in.csv | \"$0\" --state-dir state run job.toml {flag}")).finish()
    };
    send(csv(1..=300), "").exits(12).says("no trailer").says("--from-start");

    send(whole(1..=500), "--from-start").exits(0);

    assert_numbered(&site, 500);
}

#[test]
fn the_count_spans_attempts_in_every_file_and_member() {
    for (last, status) in [("TRL|600", 0), ("TRL|599", 12)] {
        let site = site("source.path = 'in/*'\ncheckpoint.rows = 300");
        site.write("in/a", whole(1..=600));
        site.write("in/b", xz(&whole(601..=1200)));
        site.write("in/c", zip(&[("1.csv", &whole(1201..=1800)), ("2.csv", &whole(1801..=2400))]));
        let rows = (2401..=3000).map(|id| format!("{id}|note {id}"));
        site.write(
            "in/d",
            xlsx(&[Sheet::new(
                "S",
                ["id|note".into()].into_iter().chain(rows).chain([last.into()]),
            )]),
        );
        for _ in 0..9 {
            site.attempt().crash_at(&after_checkpoint(1));
        }

        let outcome = site.run().exits(status);

        if status == 0 {
            assert_numbered(&site, 3000);
        } else {
            outcome.says("d/S, line 602: the trailer's count is 599, but the file has 600 records");
            assert_eq!(site.db.count("t"), 0);
        }
    }
}

#[test]
fn the_count_holds_with_converters() {
    let site = site("checkpoint.rows = 10000");
    let attempt = || site.attempt().env("LONGSHORE_CONVERTERS", "2");
    site.write("in.csv", ending(1..=60_000, "TRL,60000\n60001,note 60001\n"));
    attempt().crash_at(&after_checkpoint(3));
    attempt().finish().exits(12).says("which follows 60,000 records");
    site.write("in.csv", whole(1..=90_000));

    attempt().finish().exits(0);

    assert_numbered(&site, 90_000);
}

#[test]
fn one_bad_file_of_a_glob_keeps_all_from_being_recorded() {
    for bad in [Vec::new(), csv(3..=4), zip(&[("1.csv", &whole(3..=4)), ("2.csv", b"")])] {
        let site = site("source.path = 'in/*'");
        site.write("in/a", whole(1..=2));
        site.write("in/second", bad);
        let outcome = site.run().says("second");
        assert!(matches!(outcome.status.code(), Some(8 | 12)), "{outcome}");
        assert_eq!(site.db.count("t"), 0);
        site.write("in/second", whole(3..=4));

        site.attempt().arg("--from-start").finish().exits(0);

        assert_numbered(&site, 4);
    }
}

#[test]
fn last_night_s_records_under_a_higher_count_are_not_skipped_as_loaded() {
    let site = site("");
    site.write("in.csv", whole(1..=20));
    site.run().exits(0);
    site.write("in.csv", ending(1..=20, "TRL,30"));
    site.run().exits(12).says("count is 30");
    site.write("in.csv", whole(1..=30));

    site.run().exits(0);

    assert_numbered(&site, 30);
}

#[test]
fn a_stream_keeps_what_it_has_applied_and_never_applies_it_twice() {
    let site = site("operator = 'stream'");
    site.write("in.csv", ending(1..=20, "21,no"));
    site.run().exits(12).says("A stream has applied");
    assert_numbered(&site, 20);
    site.command(&["release", "job"]).finish().exits(0);
    site.run().exits(12).says("no trailer");
    site.write("in.csv", whole(1..=30));

    site.run().exits(0);

    assert_numbered(&site, 30);
}

#[test]
fn a_count_that_includes_the_header_and_the_trailer_names_its_key() {
    let site = site("");
    site.write("in.csv", ending(1..=3, "TRL,6"));
    assert!(!import(&site, "in.csv", &FLAGS).exits(12).to_string().contains("count_extra"));
    site.write("in.csv", ending(1..=3, "TRL,5"));
    import(&site, "in.csv", &FLAGS).exits(12).says("format.trailer.count_extra = 2");

    import(
        &site,
        "in.csv",
        &[&FLAGS[..], &["--set", "format.trailer.count_extra=2", "--from-start"]].concat(),
    )
    .exits(0);

    assert_numbered(&site, 3);
}

#[test]
fn a_new_table_is_made_without_the_trailer_and_only_from_a_whole_file() {
    let site = Site::new(Backend::Sqlite);
    let flags = [&FLAGS[..], &["--create", "--no-header", "--fields", "id,note"]].concat();
    site.write("in.csv", "1;note 1\nTRL;3;x\n");
    import(&site, "in.csv", &flags).exits(8).says("count is 3");
    assert!(!site.db.has_table("t"));
    site.write("in.csv", "1;note 1\nTRL;1;x\n");

    import(&site, "in.csv", &flags).exits(0);

    assert_eq!(site.db.rows("SELECT typeof(id), id, note FROM t"), ["integer|1|note 1"]);
}

#[test]
fn check_judges_the_trailer_of_a_short_file_and_the_key() {
    let site = site("");
    let check = || site.command(&["check", "job.toml"]).finish();
    site.write("in.csv", whole(1..=3));
    check().exits(0);
    site.write("in.csv", csv(1..=3));
    check().exits(8).says("no trailer");
    site.write("in.csv", "{\"id\": 1}\n");
    check().exits(8).says("format.trailer does not apply to JSON");
    for (keys, message) in [
        ("trailer = 'TRL'", "starts_with"),
        ("trailer = { starts_with = '' }", "starts_with must be"),
        ("trailer = { starts_with = 'T', count_field = 0 }", "count_field must be from 1"),
        ("trailer = { starts_with = 'T', count_at = [5, 2] }", "count_at must be"),
        ("trailer = { starts_with = 'T', count_extra = 2 }", "needs count_field"),
        ("type = 'parquet', trailer = { starts_with = 'T' }", "does not apply"),
    ] {
        site.job(&format!("format = {{ {keys} }}"));
        check().exits(8).says(message);
    }
}

#[test]
fn an_export_of_rejects_loads_again_though_a_record_is_deleted_from_it() {
    let fixed =
        "type = 'fixed', widths = [2, 6], trailer = { starts_with = 'TRL', count_at = [4, 8] }";
    for (keys, input) in [
        (TRAILER.into(), "id,note\n1,note 1\nx,note 2\ny,note 3\nTRL,3\n"),
        (format!("format = {{ {fixed} }}"), "idnote\n1 note 1\nx note 2\ny note 3\nTRL00003\n"),
    ] {
        let site = site("");
        site.job(&keys);
        site.write("in.csv", input);
        site.run().exits(4);
        site.command(&["rejects", "job", "--export", "bad.csv"]).finish().exits(0);
        let export = std::fs::read_to_string(site.path("bad.csv")).unwrap().replace('x', "2");
        site.write(
            "bad.csv",
            String::from_iter(export.split_inclusive('\n').filter(|it| !it.starts_with('y'))),
        );

        site.attempt().args(&["--source", "bad.csv"]).finish().exits(0);

        assert_numbered(&site, 2);
    }
}
