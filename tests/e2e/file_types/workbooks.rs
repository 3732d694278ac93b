//! Workbooks.

use super::{import, unconverted};
use crate::assert_numbered;
use longshore_tests::files::workbook::{Sheet, ods, xlsx, xlsx_counting_from};
use longshore_tests::{Backend, Site, on_each_database};

on_each_database!(
    the_table_under_a_title_and_a_merged_header_is_loaded,
    dates_and_codes_are_what_excel_shows,
    a_created_table_has_the_cells_types,
);

fn the_table_under_a_title_and_a_merged_header_is_loaded(site: Site) {
    let rows = [
        "|Sales for May,\nall shops",
        "",
        "|id|Sold|||note",
        "||price|qty",
        "|1|2.5|=B5*4:4||a \"b\",\nc",
        "",
        "|2|#DIV/0!|1||x",
        "|3|1|1||#N/A",
        "|4|1|=B9||y",
        "|5",
    ];
    let merged = vec!["B1:F1", "B3:B4", "C3:D3", "F3:F4"];
    site.write("in.xlsx", xlsx(&[Sheet { merged, ..Sheet::new("May", rows) }]));
    site.db.exec("CREATE TABLE t (id integer, price decimal(5,1), qty integer, note text)");

    import(&site, "in.xlsx", &[]).exits(4);

    assert_eq!(
        site.db.rows("SELECT id, price, qty, note FROM t ORDER BY id"),
        ["1|2.5|4|a \"b\",\nc", "5|NULL|NULL|NULL"]
    );
    let starts = [
        "7|cell_error|cell C7: \"#DIV/0!\"",
        "8|cell_error|cell F8: \"#N/A\"",
        "9|cell_error|cell D9: \"#NOT_CALCULATED\"",
    ];
    let rejects = unconverted(&site);
    assert_eq!(rejects.len(), 3);
    for (reject, start) in rejects.iter().zip(starts) {
        assert!(reject.starts_with(&format!("in.xlsx/May|{start}")), "{reject}");
    }
}

fn dates_and_codes_are_what_excel_shows(site: Site) {
    site.db.exec(
        "CREATE TABLE t (day date, at text, clock text, zip text, n integer, ssn text, price text)",
    );
    for (year, day) in [(1900, 46_024), (1904, 44_562)] {
        let row = format!(
            "{day}@yyyy-mm-dd|{day}.5@yyyy-mm-dd hh:mm:ss|0.75@hh:mm|417@00000|417@00000|12345678@000-00-0000|2.5@0.00"
        );
        site.write(
            &format!("in/{year}.xlsx"),
            xlsx_counting_from(year, &[Sheet::new("S", ["day|at|clock|zip|n|ssn|price", &row])]),
        );
    }

    import(&site, "in/*", &["--again"]).exits(0);

    assert_eq!(
        site.db.rows("SELECT * FROM t"),
        ["2026-01-02|2026-01-02 12:00:00|18:00:00|00417|417|012-34-5678|2.50"; 2]
    );
}

fn a_created_table_has_the_cells_types(site: Site) {
    let rows = [
        "Stock",
        "",
        "id|weight|zip|code|day",
        "1|1.25|417@00000|'12|46024@yyyy-mm-dd",
        "2|2.125|10115@00000|'13|46025@yyyy-mm-dd",
        "3|#REF!",
    ];
    site.write("in.xlsx", xlsx(&[Sheet::new("S", rows)]));

    import(&site, "in.xlsx", &["--create"]).exits(4).says("day date");

    assert_eq!(
        site.db.value("SELECT sum(id), sum(weight), min(zip), min(day) FROM t"),
        "3|3.375|00417|2026-01-02"
    );
}

#[test]
fn settings_for_text_leave_numbers_and_dates_alone() {
    let site = Site::new(Backend::Sqlite);
    site.db.exec("CREATE TABLE t (n decimal(9,3), day date)");
    site.write(
        "in.xlsx",
        xlsx(&[Sheet::new(
            "S",
            ["n|day", "1.125|46024@yyyy-mm-dd", "'1.125|2026-02-01", "#N/A|-"],
        )]),
    );

    let flags = [
        "--decimal",
        ",",
        "--thousands",
        ".",
        "--date-format",
        "%Y-%d-%m",
        "--null",
        "#N/A",
        "--null",
        "-",
        "--encoding",
        "utf-16le",
    ];
    import(&site, "in.xlsx", &flags).exits(0);

    assert_eq!(
        site.db.rows("SELECT * FROM t"),
        ["1.125|2026-01-02", "1125|2026-01-02", "NULL|NULL"]
    );
}

#[test]
fn several_sheets_with_data_are_refused_until_one_is_named() {
    let site = Site::new(Backend::Sqlite);
    site.db.exec("CREATE TABLE t (id integer, note text)");
    let lists = Sheet { is_hidden: true, ..Sheet::new("Lists", ["a", "b"]) };
    let [first, second] = [("May", 1), ("June", 2)]
        .map(|(name, id)| Sheet::new(name, ["id|note".into(), format!("{id}|note {id}")]));
    site.write("two.xlsx", xlsx(&[Sheet::new("April", ["x"]), second]));
    site.write("one.xlsx", xlsx(&[Sheet::new("Blank", [""]), lists, first]));

    import(&site, "one.xlsx", &[]).exits(0);
    import(&site, "two.xlsx", &[]).exits(8).says("\"April\", \"June\"").says("sheet");
    import(&site, "two.xlsx", &["--sheet", "July"]).exits(8).says("\"April\", \"June\"");
    import(&site, "two.xlsx", &["--sheet", "june"]).exits(0);

    assert_numbered(&site, 2);
}

#[test]
fn an_open_document_sheet_is_read_alike() {
    let site = Site::new(Backend::Sqlite);
    let text = |text| {
        format!(
            "<table:table-cell office:value-type='string'><text:p>{text}</text:p></table:table-cell>"
        )
    };
    let typed = |kind, key, value| {
        format!("<table:table-cell office:value-type='{kind}' office:{key}='{value}'/>")
    };
    let rows = [
        ["n", "at", "clock"].map(text),
        [
            typed("float", "value", "1.5"),
            typed("date", "date-value", "2026-01-02T03:04:05"),
            typed("time", "time-value", "PT18H30M00S"),
        ],
    ];
    site.write(
        "in.ods",
        ods(&rows
            .map(|row| format!("<table:table-row>{}</table:table-row>", row.concat()))
            .concat()),
    );

    import(&site, "in.ods", &["--create"]).exits(0);

    assert_eq!(site.db.value("SELECT * FROM t"), "1.5|2026-01-02 03:04:05|18:30:00");
}
