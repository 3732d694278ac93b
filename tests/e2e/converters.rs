//! Ranges of one file on several converters. A load ends as it does with the reader alone.

use super::after_checkpoint;
use longshore_tests::{Backend, Invocation, Site, assert_same_rows, on_each_database};
use std::io::Write;

const TABLE: &str = "CREATE TABLE t (id integer, amount integer CHECK (amount >= 0), note text)";

/// Most notes hold quoted line breaks, and between them what looks like a record. Some records are
/// blank, do not convert, have the wrong shape or break a CHECK. The last has no line end.
fn records(ids: std::ops::RangeInclusive<u64>) -> String {
    let mut random = fastrand::Rng::with_seed(*ids.start());
    let record = |id| {
        let (filler, end) = ("é".repeat(random.usize(..60)), ["\n", "\r\n"][random.usize(..2)]);
        match random.u8(..60) {
            0 => format!("{end}{id},x,\"bad{end}number\""),
            1 => format!("{end}{id},-1,\"refused{end}\""),
            2 => format!("{end}{id},1,\"one{end}field\",more"),
            3 => format!("{end}{id},1,\"text\" after"),
            4 => format!("{end}{end},,"),
            5..15 => format!("{end}{id},1,5\" {filler}"),
            15..25 => format!("{end}{id},1,{filler}"),
            _ => format!("{end}{id},2,\"{filler}{end}0,0,\"\"inside\"\"{end}\""),
        }
    };
    ids.map(record).collect()
}

fn file(count: u64) -> String {
    "id,amount,note".to_owned() + &records(1..=count)
}

fn attempt(site: &Site, converters: usize) -> Invocation {
    site.attempt().env("LONGSHORE_CONVERTERS", converters.to_string())
}

/// Runs to the end with three converters, which must have been given several ranges.
#[track_caller]
fn run_shared(site: &Site, code: i32) -> String {
    let (outcome, points) = attempt(site, 3).crash_points();
    assert!(points.contains(&"after:range#2".to_owned()), "{points:?}");
    outcome.exits(code).report().error.unwrap_or_default()
}

/// Two sites with the same table, job and file.
fn pair(site: &Site, keys: &str, name: &str, content: &[u8]) -> [Site; 2] {
    [(); 2].map(|()| {
        let site = site.another();
        site.db.exec(TABLE);
        site.write(name, content);
        site.job(&format!("source.path = '{name}'\n{keys}"));
        site
    })
}

#[track_caller]
fn assert_alike(shared: &Site, alone: &Site) {
    let rows = |site: &Site| site.db.rows("SELECT id, amount, note FROM t ORDER BY id");
    let counts = |site: &Site| site.status().counts;
    assert_same_rows(&rows(shared), &rows(alone), "t");
    assert_same_rows(&shared.rejects("t"), &alone.rejects("t"), "the rejects");
    assert_eq!(counts(shared), counts(alone));
    assert!(counts(alone).inserted > 100 && counts(alone).rejected > 10);
}

/// How many records had been read at each checkpoint.
fn checkpoints(site: &Site) -> Vec<u64> {
    let events = site.events().into_iter().filter(|event| event["event"] == "checkpoint");
    events.map(|event| event["counts"]["read"].as_u64().unwrap()).collect()
}

on_each_database!(quoted_line_breaks_bad_records_and_kills_give_the_same_load);
fn quoted_line_breaks_bad_records_and_kills_give_the_same_load(site: Site) {
    for keys in ["", "operator = 'stream'\nstream.pack = 700"] {
        let keys = format!("checkpoint.rows = 1400\n{keys}");
        let [shared, alone] = pair(&site, &keys, "in.csv", file(20_000).as_bytes());
        attempt(&alone, 0).finish().exits(4);

        attempt(&shared, 3).crash_at(&after_checkpoint(3));
        attempt(&shared, 1).crash_at("after:range#3");
        run_shared(&shared, 4);

        assert_alike(&shared, &alone);
        assert!(shared.status().resumed_from >= 4200);
    }
}

#[test]
fn a_compressed_file_has_the_same_checkpoints_and_resumes_from_a_converters() {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(file(6000).as_bytes()).unwrap();
    let (site, packed) = (Site::new(Backend::Sqlite), packed.finish().unwrap());
    let [shared, alone] = pair(&site, "checkpoint.rows = 500", "in.csv.gz", &packed);
    attempt(&alone, 0).finish().exits(4);

    attempt(&shared, 2).crash_at(&after_checkpoint(4));
    run_shared(&shared, 4);

    assert_alike(&shared, &alone);
    let (mut found, mut expected) = (checkpoints(&shared), checkpoints(&alone));
    found.dedup();
    expected.dedup();
    assert_eq!(found, expected);
    assert!(found.contains(&5500), "{found:?}");
}

#[test]
fn a_file_that_converters_loaded_is_known_again_when_it_has_grown() {
    let site = Site::new(Backend::Sqlite);
    let content = file(3000) + "\n";
    let [shared, alone] = pair(&site, "checkpoint.rows = 400", "in.csv", content.as_bytes());
    run_shared(&shared, 4);
    attempt(&alone, 0).finish().exits(4);

    for site in [&shared, &alone] {
        site.write(
            "in.csv",
            content.replace("id,amount,note", "ID,amount,note") + &records(3001..=6000),
        );
    }
    run_shared(&shared, 4);
    attempt(&alone, 0).finish().exits(4);

    assert_alike(&shared, &alone);
    assert_eq!(shared.db.value("SELECT count(*) - count(DISTINCT id) FROM t"), "0");
}

#[test]
fn a_fault_in_the_format_stops_the_load_at_its_line_with_the_records_before_it_kept() {
    let site = Site::new(Backend::Sqlite);
    let content = file(2345) + "\n1,1,\"a\nb\"c" + &records(3000..=3500);
    let keys = "operator = 'stream'\nstream.pack = 400";
    let [shared, alone] = pair(&site, keys, "in.csv", content.as_bytes());
    let line = format!("in.csv, line {}", file(2345).lines().count() + 1);
    attempt(&alone, 0).finish().exits(12).says(&line);

    let error = run_shared(&shared, 12);

    assert!(error.contains(&line), "{error}");
    assert_alike(&shared, &alone);
}

#[test]
fn rejects_that_outgrow_a_batch_end_it_within_its_range() {
    let site = Site::new(Backend::Sqlite);
    let content = file(200) + &"\n1,x,".repeat(30_000) + &records(201..=400);
    let keys = "operator = 'stream'\nstream.pack = 15100";
    let [shared, alone] = pair(&site, keys, "in.csv", content.as_bytes());
    attempt(&alone, 0).finish().exits(4);

    run_shared(&shared, 4);

    assert_alike(&shared, &alone);
}
