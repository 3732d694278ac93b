//! The dates of a file from which a table is created.

use super::{columns, created, rows};
use longshore_tests::{Site, on_each_database};

on_each_database!(
    one_value_settles_the_order_of_day_and_month,
    dates_that_nothing_settles_are_text_with_the_flag_for_each_reading,
    counts_since_1970_are_instants_on_request,
);

fn one_value_settles_the_order_of_day_and_month(site: Site) {
    for (file, expected) in [
        ("a,b\n31/01/2026,01/02/2026\n02/03/2026,\n", ["2026-01-31|2026-02-01", "2026-03-02|NULL"]),
        ("a,b\n2/3/2026,2026-01-02\n1/31/2026,\n", ["2026-01-31|NULL", "2026-02-03|2026-01-02"]),
        ("a,b\n31.01.2026,01-02-2026\n02.03.2026,\n", ["2026-01-31|2026-02-01", "2026-03-02|NULL"]),
        (
            "a,b\n31/01/2026,01/31/2026\n02/03/2026,02/03/2026\n",
            ["2026-01-31|2026-01-31", "2026-03-02|2026-02-03"],
        ),
    ] {
        let (site, outcome) = created(&site, file, "");
        assert_eq!(columns(&outcome), "a date, b date");
        assert_eq!(rows(&site), expected);
    }
    let (site, outcome) = created(&site, "at\n1/31/2026 2:30 PM\n", "");
    assert_eq!(columns(&outcome), "at timestamp");
    assert!(rows(&site)[0].starts_with("2026-01-31 14:30:00"));
    assert_eq!(columns(&created(&site, "a\n31/01/2026\n01/31/2026\n", "").1), "a text");
}

fn dates_that_nothing_settles_are_text_with_the_flag_for_each_reading(site: Site) {
    for (value, flags, expected) in [
        ("02/03/2026", "--date-format %d/%m/%Y", "2026-03-02"),
        ("02/03/2026", "--date-format %m/%d/%Y", "2026-02-03"),
        ("31.01.26", "--date-format %d.%m.%y", "2026-01-31"),
        ("03-Feb-26", "--date-format %d-%b-%y", "2026-02-03"),
    ] {
        let file = format!("k,day\nx,{value}\n");
        assert_eq!(columns(&created(&site, &file, "").1.says(flags)), "k text, day text");
        assert_eq!(rows(&created(&site, &file, flags).0), [format!("x|{expected}")]);
    }
}

fn counts_since_1970_are_instants_on_request(site: Site) {
    let (site, _) = created(&site, "id,at\n7,1767225600000\n", "--timestamp-format epoch_ms");
    assert_eq!(
        site.db.value("SELECT id FROM t WHERE at > '2025-12-31' AND at < '2026-01-02'"),
        "7"
    );
}
