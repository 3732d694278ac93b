//! Zips.

use super::{csv, import, unconverted};
use crate::assert_numbered;
use longshore_tests::files::{bzip2, xz, zip};
use longshore_tests::{Backend, Site};

fn site(content: Vec<u8>) -> Site {
    let site = Site::new(Backend::Sqlite);
    site.db.exec("CREATE TABLE t (id integer, note text)");
    site.write("in.zip", content);
    site
}

#[test]
fn files_come_in_name_order_each_with_its_header_and_litter_is_passed_over() {
    let site = site(zip(&[
        ("out/b.csv", b"note;id\nnote 3;3\nbad;x\nnote 4;4"),
        ("__MACOSX/out/._b.csv", b"\0\x05\x16\x07"),
        (".DS_Store", b"\0\0\0\x01Bud1"),
        ("../../a.csv", b"id,note\n1,note 1\n2,note 2"),
    ]));

    import(&site, "in.zip", &[]).exits(4);

    assert_eq!(site.db.rows("SELECT id FROM t ORDER BY rowid"), ["1", "2", "3", "4"]);
    assert!(unconverted(&site)[0].starts_with("in.zip/out/b.csv|3|invalid_integer"));
}

#[test]
fn member_chooses_among_the_files() {
    let site = site(zip(&[("README.txt", b"About\nthe data"), ("data/A.CSV", &csv(1..=3))]));
    import(&site, "in.zip", &[]).exits(8).says("README.txt").says("member");
    import(&site, "in.zip", &["--member", "*.tsv"]).exits(8).says("README.txt").says("data/A.CSV");

    import(&site, "in.zip", &["--member", "*.csv"]).exits(0);

    assert_numbered(&site, 3);
}

#[test]
fn a_zip_with_nothing_to_load_is_refused() {
    import(&site(zip(&[])), "in.zip", &[]).exits(8).says("no files");
    import(&site(zip(&[("a.csv", b"")])), "in.zip", &[]).exits(8).says("a.csv: it is empty");
    import(&site(zip(&[("a.zip", &zip(&[("a.csv", &csv(1..=1))]))])), "in.zip", &[])
        .exits(8)
        .says("inside a zip");
}

#[test]
fn xz_and_bzip2_may_have_several_streams() {
    for compress in [xz, bzip2] {
        let site = site([compress(&csv(1..=2)), compress(b""), compress(b"3,note 3\n")].concat());
        import(&site, "in.zip", &[]).exits(0);
        assert_numbered(&site, 3);
    }
}

#[test]
fn a_file_about_the_data_creates_no_table() {
    let site = site(zip(&[("README", b"About\nthe data"), ("a.csv", &csv(1..=3))]));
    site.db.exec("DROP TABLE t");
    import(&site, "in.zip", &["--create"]).exits(8).says("member");

    import(&site, "in.zip", &["--create", "--member", "*.csv"]).exits(0);

    assert_numbered(&site, 3);
}
