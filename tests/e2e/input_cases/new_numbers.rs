//! The numbers of a file from which a table is created.

use super::{assert_readings, columns, created, rows};
use longshore_tests::{Site, on_each_database};

on_each_database!(
    one_value_settles_the_marks_of_all_columns,
    numbers_with_two_readings_are_refused,
    versions_lists_and_codes_stay_text,
    exponents_and_long_fractions_are_floats,
    a_column_that_is_almost_numbers_names_the_flags_for_that,
);

fn one_value_settles_the_marks_of_all_columns(site: Site) {
    for (file, expected) in [
        ("sku;price;qty\na;3,50;1.250\nb;0,75;12\n", ["a|3.5|1250", "b|0.75|12"]),
        ("sku;price;qty\na;3.5;1.250\nb;7;12\n", ["a|3.5|1.25", "b|7|12"]),
        ("sku,price,qty\na,\"3,50\",1.250\nb,\"0,75\",12\n", ["a|3.5|1250", "b|0.75|12"]),
        ("sku,price,qty\na,\"1,204.50\",\"1,250\"\nb,7,12\n", ["a|1204.5|1250", "b|7|12"]),
        ("sku;price;qty\na;1\u{a0}204,5 €;1 250\nb;7,00- €;12\n", ["a|1204.5|1250", "b|-7|12"]),
        ("sku;price;qty\na;1'204.5;(3)\nb;−7;12\n", ["a|1204.5|-3", "b|-7|12"]),
    ] {
        let (site, outcome) = created(&site, file, "");
        assert!(!columns(&outcome).replace("sku text", "").contains("text"), "{outcome}");
        assert_eq!(rows(&site), expected, "{file}");
    }
    assert_eq!(rows(&created(&site, "sku,kg\na,1.250\n", "").0), ["a|1.25"]);
}

fn numbers_with_two_readings_are_refused(site: Site) {
    let (small, large): (&[_], &[_]) = (&["a|1.25", "b|2.5"], &["a|1250", "b|2500"]);
    for file in ["sku;qty\na;1.250\nb;2.500\n", "sku\tqty\na\t1.250\nb\t2.500\n"] {
        assert_readings(
            &site,
            file,
            &[("--decimal .", small), ("--decimal , --thousands .", large)],
        );
    }
    assert_readings(
        &site,
        "sku;qty\na;1,250\nb;2,500\n",
        &[("--decimal ,", small), ("--thousands ,", large)],
    );
    assert_readings(&site, "a;b;c\n0,5;0.5;1.250\n", &[("--decimal .", &["0,5|0.5|1.25"])]);
}

fn versions_lists_and_codes_stay_text(site: Site) {
    for values in [
        ["3.1", "3.10", "3.2"],
        ["3.9", "3.10", "4"],
        ["\"1,2\"", "\"2,5\"", "3"],
        ["\"101,102,103\"", "\"104,105\"", "106"],
        ["192.168.100.200", "10.100.100.200", "10.100.100.201"],
        ["555 123 456", "555 123 457", "555 123 458"],
        ["\"2,2\"", "\"20,12\"", "\"0,1\""],
        ["(1)", "(2)", "(3)"],
        ["$5", "€6", "€7"],
    ] {
        for other in ["0.5,", "7,"] {
            let file = values.iter().fold("n,v\n".to_owned(), |file, it| file + other + it + "\n");
            let (site, outcome) = created(&site, &file, "");
            assert!(columns(&outcome).ends_with("v text"), "{file}");
            assert_eq!(site.db.value("SELECT count(DISTINCT v) FROM t"), "3");
        }
    }
    assert_eq!(columns(&created(&site, "v\n19.90\n5.5\n3\n", "").1), "v numeric");
}

fn exponents_and_long_fractions_are_floats(site: Site) {
    let (site, outcome) = created(&site, "a,b,c\n1e-05,0.30000000000000004,inf\n0.5,1.5,2.5\n", "");
    let (long, infinite) =
        site.db.pick(("float", "float"), ("numeric", "float"), ("numeric", "text"));
    assert_eq!(columns(&outcome), format!("a float, b {long}, c {infinite}"));
    assert_eq!(site.db.value("SELECT b FROM t WHERE a = 0.00001"), "0.30000000000000004");
}

fn a_column_that_is_almost_numbers_names_the_flags_for_that(site: Site) {
    for (file, flags, expected) in [
        (
            "k,n\na,\"1,204\"\nb,17\nc,NA\n",
            "--null NA --thousands ,",
            &["a|1204", "b|17", "c|NULL"][..],
        ),
        ("k,n\na,\"1,204\"\nb,17\nc,NA\n", "--null NA --decimal ,", &["a|1.204", "b|17", "c|NULL"]),
        ("k,n\na,\"17\"\nb,\"\\N\"\nc,-\n", "--null '\\N' --null -", &["a|17", "b|NULL", "c|NULL"]),
        (
            "k,n.1\nNA,17\nDE,NA\n",
            "--set 'format.field.\"n.1\".null=[\"NA\"]'",
            &["DE|NULL", "NA|17"],
        ),
        (
            "k;n\n0,5;0.5\n",
            "--set format.field.n.decimal=. --set format.field.n.thousands=",
            &["0.5|0.5"],
        ),
        ("n\n3.1\n3.10\n", "--set format.types.n=decimal", &["3.1", "3.1"]),
    ] {
        assert!(columns(&created(&site, file, "").1.says(flags)).ends_with(" text"), "{file}");
        let (site, outcome) = created(&site, file, flags);
        assert!(!columns(&outcome).ends_with(" text"), "{outcome}");
        assert_eq!(rows(&site), expected);
    }
    created(&site, "n\n1\n2\nabout 3\n", "").1.says("n is text because of \"about 3\" on line 4");
}
