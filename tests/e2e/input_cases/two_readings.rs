//! Numbers and last rows that a table which exists could take in two ways.

use super::{created, import, import_of, rejects, rows};
use crate::after_checkpoint;
use longshore_tests::{Backend, Site, on_each_database};

on_each_database!(a_point_that_may_part_thousands_is_rejected, a_total_with_no_label_is_rejected);

fn stock(like: &Site) -> Site {
    let site = like.another();
    site.db.exec("CREATE TABLE t (sku varchar(20), price numeric(12,3), qty integer)");
    site
}

fn a_point_that_may_part_thousands_is_rejected(like: Site) {
    for file in [
        "sku;price;qty\n1.250;7;1\nb;1.250;2\nc;3;2.000\n",
        "sku;price;qty\n1.250;7;1\nb;1.250;2\nc;3,50;3\n",
        "sku\tprice\tqty\n1.250\t7\t1\nb\t1.250\t2\nc\t3,50\t3\n",
    ] {
        let site = stock(&like);
        import(&site, file, "").exits(4);
        assert_eq!(rows(&site), ["1.25|7|1"]);
        assert_eq!(site.db.rows("SELECT sku FROM t"), ["1.250"]);
        let both = "1.250 with format.decimal = \".\", or 1250 with format.decimal = \",\" and format.thousands = \".\"";
        assert!(rejects(&site)[0].contains(both), "{:?}", rejects(&site));
    }
    for (flags, row) in [
        ("--decimal .", "b|1.25|2"),
        ("--decimal , --thousands .", "b|1250|2"),
        ("--set 'format.field.price.decimal=.'", "b|1.25|2"),
    ] {
        let site = stock(&like);
        import(&site, "sku;price;qty\nb;1.250;2\n", flags).exits(0);
        assert_eq!(rows(&site), [row]);
    }
}

#[test]
fn a_point_with_one_reading_needs_no_flag() {
    for file in [
        "sku;price;qty\nb;1.250;2\nc;3.5;3\n",
        "sku;price;qty\nb;1.250;2\nc;0.125;3\n",
        "sku;price;qty\nb;1.250;2\nc 1,5;1234.125;3\n",
        "sku,price,qty\nb,1.250,2\n",
        "sku\tprice\tqty\nb\t1.250\t2\n",
    ] {
        let site = stock(&Site::new(Backend::Sqlite));
        import(&site, file, "").exits(0);
        assert_eq!(rows(&site)[0], "b|1.25|2");
    }
    let (site, _) = created(&Site::new(Backend::Sqlite), "sku;price\na;3.5\n", "");
    import(&site, "sku;price\nb;1.250\n", "").exits(0);
    import(&site, "sku;price\nc;2.500\nd;3,50\ne;4\n", "").exits(4);
    assert_eq!(rows(&site), ["a|3.5", "b|1.25", "e|4"]);
    // The value that settles it lies past what a load looks at.
    let late = format!("sku;price\n{}b;3.5\n", "a;1.250\n".repeat(150_000));
    assert_eq!(created(&Site::new(Backend::Sqlite), &late, "").0.db.count("t"), 150_001);
}

fn a_total_with_no_label_is_rejected(like: Site) {
    for (flags, status, count) in
        [("", 4, 2), ("--skip-last-rows 1", 0, 2), ("--skip-last-rows 0", 0, 3)]
    {
        let site = stock(&like);
        import(&site, "sku,price,qty\na,1.5,5\nb,2.25,6\n,,11\n", flags).exits(status);
        assert_eq!(site.db.count("t"), count);
    }
    import(&stock(&like), "sku,price,qty\na,1.5,5\nb,2.25,6\n,1,12\n", "").exits(0);
}

#[test]
fn both_are_known_in_a_resumed_run_and_by_converters() {
    for (records, last, codes) in [
        (600, 3000, &["invalid_number", "closing_total"][..]),
        (600, 3001, &["invalid_number"]),
        (60_000, 300_000, &["invalid_number", "closing_total"]),
        (60_000, 9, &["invalid_number"]),
    ] {
        let site = stock(&Site::new(Backend::Sqlite));
        site.write(
            "in.csv",
            format!("sku;price;qty\n{}b;1.250;5\n;;{last}\n", "a;1;5\n".repeat(records - 1)),
        );
        let flags = format!("--set checkpoint.rows={}", records / 6);
        let again = || import_of(&site, "in.csv", &flags).env("LONGSHORE_CONVERTERS", "2");
        again().crash_at(&after_checkpoint(2));

        again().finish().exits(4);

        assert_eq!(site.db.rows("SELECT code FROM t_ET ORDER BY record_no"), codes);
    }
}
