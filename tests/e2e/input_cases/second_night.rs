//! What was inferred from the file that created a table holds for the files after it.

use super::{created, import, import_of, rejects, rows};
use crate::after_checkpoint;
use longshore_tests::{Site, on_each_database};

on_each_database!(
    a_later_file_that_settles_nothing_is_read_as_the_first,
    a_file_from_elsewhere_must_say_its_decimal_mark,
    a_mark_that_the_first_file_left_open_is_not_guessed_later,
    a_killed_load_resumes_with_the_same_conventions,
    the_printed_job_says_what_was_inferred,
    a_table_that_is_created_anew_forgets_them,
);

const FIRST: &str = "sku;price;qty;day\na;3,50;1.250;31/01/2026\n";
const SECOND: &str = "sku;price;qty;day\nb;1.250;2.000;02/03/2026\n";
const BOTH: [&str; 2] = ["a|3.5|1250|2026-01-31", "b|1250|2000|2026-03-02"];

fn a_later_file_that_settles_nothing_is_read_as_the_first(site: Site) {
    for flags in ["--create", ""] {
        let (site, _) = created(&site, FIRST, "");
        import(&site, FIRST, flags).exits(0).says("nothing is new");
        import(&site, SECOND, flags).exits(0).says("as when the table was created");
        assert_eq!(rows(&site), BOTH);
    }
    let (site, _) = created(&site, FIRST, "");
    site.write("in.csv", SECOND);
    site.job("name = 't'");
    site.command(&["check", "job.toml"]).finish().exits(0).says("2026-03-02");
    site.run().exits(0);
    assert_eq!(rows(&site), BOTH);
}

fn a_file_from_elsewhere_must_say_its_decimal_mark(site: Site) {
    let (site, _) = created(&site, FIRST, "");
    let other = "sku,price,qty,day\nb,1.250,2,2026-03-02\n";
    import(&site, other, "").exits(8).says("format.decimal = \".\"");
    import(&site, other, "--decimal .").exits(0);
    assert_eq!(rows(&site)[1], "b|1.25|2|2026-03-02");
}

fn a_mark_that_the_first_file_left_open_is_not_guessed_later(site: Site) {
    let (site, _) = created(&site, "sku;qty\na;12\n", "");
    import(&site, "sku;qty\nb;2.000\nc;7\n", "--create").exits(4);
    assert!(
        rejects(&site)[0].contains("2000 with format.decimal = \",\" and format.thousands = \".\"")
    );
    import(&site, "sku;qty\nb;2.000\n", "--create --again --decimal , --thousands .").exits(0);
    assert_eq!(rows(&site), ["a|12", "b|2000", "c|7"]);
}

fn a_killed_load_resumes_with_the_same_conventions(site: Site) {
    let file = FIRST.to_owned() + SECOND.split_once('\n').unwrap().1;
    for point in ["before:setup:commit:setup", "after:setup:commit:setup", &after_checkpoint(1)] {
        for source in ["in.csv", "- < in.csv"] {
            let site = site.another();
            site.write("in.csv", &file);
            let again = || import_of(&site, source, "--create --set checkpoint.rows=1");
            again().crash_at(point);
            again().finish().exits(0);
            assert_eq!(rows(&site), BOTH, "{source} at {point}");
        }
    }
}

fn the_printed_job_says_what_was_inferred(site: Site) {
    let printed = |site: &Site| {
        let outcome = import(site, FIRST, "--create --print-job").exits(0);
        outcome
            .says("decimal = \",\"")
            .says("thousands = \".\"")
            .says("date_format = \"%d/%m/%Y\"")
            .stdout
    };
    site.printed_job(&printed(&site));
    site.run().exits(0);
    site.write("in.csv", SECOND);
    site.run().exits(0);
    assert_eq!(rows(&site), BOTH);

    assert!(!printed(&created(&site, FIRST, "").0).contains("CREATE"));
}

fn a_table_that_is_created_anew_forgets_them(site: Site) {
    let (site, _) = created(&site, FIRST, "");
    site.db.exec("DROP TABLE t");
    import(&site, "sku;price\na;3.5\n", "--create").exits(0);
    import(&site, "sku;price\nb;1.250\n", "--create").exits(0);
    assert_eq!(rows(&site), ["a|3.5", "b|1.25"]);
}
