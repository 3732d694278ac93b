//! Files that are cut off, corrupt, locked or past a limit.

use super::{TYPES, csv, import};
use crate::assert_numbered;
use longshore_tests::files::parquet::{self, Values};
use longshore_tests::files::workbook::ods;
use longshore_tests::{Backend, Outcome, Site, files};

fn site() -> Site {
    let site = Site::new(Backend::Sqlite);
    site.db.exec("CREATE TABLE t (id integer, note text)");
    site.job("source.path = 'the-file'");
    site
}

#[track_caller]
fn assert_stopped(site: &Site, outcome: Outcome) -> Outcome {
    assert!(
        matches!(outcome.status.code(), Some(8 | 12)) && !outcome.mentions("panicked"),
        "{outcome}"
    );
    assert_eq!(site.db.count("t"), 0);
    outcome.says("the-file")
}

/// Under a limit of 1 GB on memory.
#[track_caller]
fn refusal(content: Vec<u8>) -> Outcome {
    let site = site();
    site.write("the-file", content);
    assert_stopped(&site, site.shell("ulimit -d 1000000; exec \"$0\" run job.toml").finish())
}

#[test]
fn a_file_that_is_cut_off_stops_the_run_until_it_is_whole() {
    for (name, write) in TYPES {
        let (site, whole) = (site(), write(1..=3000));
        for length in [20, whole.len() / 2, whole.len() - 1] {
            println!("{name}, {length} bytes");
            site.write("the-file", &whole[..length]);
            assert_stopped(&site, site.attempt().arg("--from-start").finish());
        }

        site.write("the-file", whole);
        site.attempt().arg("--from-start").finish().exits(0);
        assert_numbered(&site, 3000);
    }
}

#[test]
fn a_flipped_bit_never_changes_what_is_loaded_of_a_file_with_checksums() {
    let mut random = fastrand::Rng::with_seed(longshore_tests::seed());
    for (name, write) in TYPES.iter().filter(|(name, _)| !matches!(*name, "Parquet" | "JSON")) {
        for _ in 0..6 {
            let (site, mut bytes) = (site(), write(1..=900));
            let at = random.usize(12..bytes.len());
            println!("{name}, byte {at}");
            bytes[at] ^= 1 << random.u8(..8);
            site.write("the-file", bytes);
            match site.run() {
                outcome if outcome.status.success() => assert_numbered(&site, 900),
                outcome => _ = assert_stopped(&site, outcome),
            }
        }
    }
}

#[test]
fn no_damage_to_a_parquet_file_is_a_crash() {
    let mut random = fastrand::Rng::with_seed(longshore_tests::seed());
    let (site, whole) = (site(), parquet::numbered(1..=40, 20));
    for _ in 0..60 {
        let mut bytes = whole.clone();
        bytes[random.usize(5..whole.len())] = random.u8(..);
        site.write("the-file", bytes);
        let outcome = site.command(&["check", "job.toml"]).finish();
        assert!(
            matches!(outcome.status.code(), Some(0 | 4 | 8 | 12)) && !outcome.mentions("panicked"),
            "{outcome}"
        );
    }
}

#[test]
fn a_password_is_named() {
    let mut zip = files::zip(&[("a.csv", &csv(1..=3))]);
    let directory = zip.windows(4).position(|it| it == b"PK\x01\x02").unwrap();
    [6, directory + 8].into_iter().for_each(|flags| zip[flags] |= 1);
    refusal(zip).says("a.csv: it is protected by a password");

    refusal([&b"PARE"[..], &[0; 40], b"PARE"].concat()).says("encrypted");
}

#[test]
fn a_zip_that_claims_too_much_or_too_little_is_refused() {
    let claiming = |size: u32| {
        let mut zip = files::zip(&[("a.csv", &csv(1..=3000))]);
        let directory = zip.windows(4).position(|it| it == b"PK\x01\x02").unwrap();
        zip[directory + 24..][..4].copy_from_slice(&size.to_le_bytes());
        refusal(zip)
    };
    claiming(4_000_000_000).says("expands to over 1,000 times its size");
    claiming(100).says("cut off or damaged");
}

#[test]
fn a_sheet_that_repeats_a_cell_without_end_is_refused() {
    let cell = "<table:table-cell table:number-columns-repeated='90' office:value-type='float' office:value='1'/>";
    let rows =
        format!("<table:table-row table:number-rows-repeated='1000000'>{cell}</table:table-row>");
    refusal(ods(&rows)).says("over 8,000,000 cells");
}

#[test]
fn a_page_that_claims_two_gigabytes_is_refused() {
    let mut bytes = parquet::numbered(1..=3000, 3000);
    bytes[7..12].copy_from_slice(b"\xFE\xFF\xFF\xFF\x0F");
    refusal(bytes).says("over 256 MiB");
}

#[test]
fn deep_nesting_is_refused() {
    let schema =
        format!("{} required int32 id; {}", "required group g {".repeat(120), "}".repeat(120));
    refusal(parquet::file(&schema, [vec![Values::Int32(vec![1]).required()]]))
        .says("over 100 levels");

    refusal("{\"a\":".repeat(100_000).into()).says("over 256 levels");
}

#[test]
fn a_file_of_another_type_than_the_job_names_is_refused() {
    let site = site();
    site.write("the-file", csv(1..=3));
    assert_stopped(&site, import(&site, "the-file", &["--type", "parquet"]))
        .says("not a Parquet file");
    assert_stopped(&site, import(&site, "the-file", &["--type", "xlsx"])).says("not a workbook");
}
