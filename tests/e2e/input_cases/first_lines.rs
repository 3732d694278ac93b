//! Titles, missing headers and totals in a file from which a table is created.

use super::{assert_readings, columns, created, import, rejects, rows};
use longshore_tests::{Site, on_each_database};

on_each_database!(
    a_first_line_that_looks_like_data_is_refused,
    a_first_line_of_words_is_refused_if_they_are_like_their_values,
    years_and_dates_may_head_columns_of_amounts,
    a_title_is_skipped,
    a_line_that_may_be_a_title_or_the_header_is_refused,
    a_closing_total_is_refused_or_rejected,
);

fn a_first_line_that_looks_like_data_is_refused(site: Site) {
    assert_readings(
        &site,
        "Ada,31,2026-01-02\nBob,45,2026-01-03\n",
        &[
            ("--no-header", &["Ada|31|2026-01-02", "Bob|45|2026-01-03"]),
            ("--header", &["Bob|45|2026-01-03"]),
        ],
    );
    assert_readings(
        &site,
        "Ada;1990\nBob;1985\n",
        &[("--no-header --delimiter ';'", &["Ada|1990", "Bob|1985"])],
    );
    for file in
        ["Ada,ada@a.example\nBob,bob@b.example\n", "Ada,true\nBob,false\n", "Ada,-1.5\n", "7\n8\n"]
    {
        import(&site, file, "--create").exits(8).says("the first line looks like data");
    }

    let (_, by_place) = created(&site, "Ada\t31\nBob\t45\n", "--no-header");
    assert_eq!(columns(&by_place), "column_1 text, column_2 bigint");
    let (_, named) = created(&site, "Ada;31\nBob;45\n", "--no-header --fields name,age");
    assert_eq!(columns(&named), "name text, age bigint");
}

fn a_first_line_of_words_is_refused_if_they_are_like_their_values(site: Site) {
    assert_readings(
        &site,
        "Ada,London\nBob,Paris\nCy,London\n",
        &[
            ("--no-header", &["Ada|London", "Bob|Paris", "Cy|London"]),
            ("--header", &["Bob|Paris", "Cy|London"]),
        ],
    );
    for file in [
        "K-17,Ada\nK-204,Bob\n",
        "user1,Ada\nuser2,Bob\n",
        "FR,France\nDE,Germany\nIT,Italy\n",
        "Ada,3 Feb 2026\nBob,14 Mar 2026\n",
        "Ada,NA\nBob,45\n",
        "Ada,,yes\nBob,45,yes\n",
    ] {
        import(&site, file, "--create").exits(8).says("the first line looks like data");
    }
    for file in [
        "Name,City\nBob,Paris\n",
        "col1,col2\nval1,val2\n",
        "ID,NAME\nFR,France\nDE,Germany\n",
        "field,width\nfield,5\nname,7\n",
        "Region,NA,EU\nNorth,1,2\n",
    ] {
        created(&site, file, "");
    }
}

fn years_and_dates_may_head_columns_of_amounts(site: Site) {
    let (_, outcome) = created(&site, "land,2025,1/22/26\nFR,1.5,7\nDE,2000,8\n", "");
    assert_eq!(columns(&outcome), "land text, 2025 numeric, 1/22/26 bigint");
}

fn a_title_is_skipped(site: Site) {
    for (title, delimiter) in [
        ("Sales for May\n\n", ","),
        ("Sales for May\n", ";"),
        ("Sales, north\n\n", ","),
        ("Sales;;\n;;\n", ";"),
        ("# Exported: 2026-05-31\n# By: Ada\n", "\t"),
        ("Who,,\n", ","),
    ] {
        let table = "id,name,amount\n1,a,5\n2,b,6\n".replace(',', delimiter);
        let (site, outcome) = created(&site, &format!("{title}{table}"), "");
        assert_eq!(
            columns(&outcome.says("above the header")),
            "id bigint, name text, amount bigint"
        );
        assert_eq!(rows(&site), ["1|a|5", "2|b|6"]);
    }
}

fn a_line_that_may_be_a_title_or_the_header_is_refused(site: Site) {
    assert_readings(
        &site,
        "\nname\nSmith, Jo\nDoe, Al\n",
        &[("--skip-rows 2", &["Doe|Al"]), ("--delimiter tab", &["Doe, Al", "Smith, Jo"])],
    );
    assert_readings(
        &site,
        "Who,What,\nid,item,n\n1,a,5\n",
        &[("--skip-rows 1", &["1|a|5"]), ("--header", &["1|a|5", "id|item|n"])],
    );
    assert_readings(
        &site,
        "a,b\nr1,1,2\nr2,3,4\n",
        &[("--skip-rows 1 --no-header", &["r1|1|2", "r2|3|4"])],
    );
    assert_readings(
        &site,
        "a;b,c\nx;y,z\n",
        &[("--delimiter ,", &["x;y|z"]), ("--delimiter ';'", &["x|y,z"])],
    );
}

fn a_closing_total_is_refused_or_rejected(site: Site) {
    let sales = "Sales for May\n\nid,amount\n1,5\n2,6\n";
    for total in ["Total,11", "Grand Total:,12", ",11", "Yhteensä,11", "Total: 11", "Total,11\n\n"]
    {
        import(&site, &format!("{sales}{total}\n"), "--create")
            .exits(8)
            .says("--skip-last-rows 1 (format.skip_last_rows");
    }
    import(&site, "who,n\nAda,5\nTOTAL,5\nSource: us\n", "--create")
        .exits(8)
        .says("--skip-last-rows 2");
    assert_readings(
        &site,
        "firm,n\nShell,5\nTotal,6\n",
        &[("--skip-last-rows 0", &["Shell|5", "Total|6"])],
    );
    created(&site, "id,n\n1,1\n2,2\n3,3\n", "");
    created(&site, "age,n\nold,1\nTotal,1\nold,2\nTotal,2\n", "");

    site.db.exec("CREATE TABLE t (id integer, amount integer)");
    import(&site, &format!("{sales}Total,11\nTotal: 11\n"), "").exits(4);
    assert_eq!(
        rejects(&site).iter().filter(|it| it.contains("format.skip_last_rows = 1")).count(),
        2
    );
}
