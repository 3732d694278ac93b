//! Workbooks.

use super::{import, unconverted};
use crate::assert_numbered;
use longshore_tests::files::workbook::{Sheet, ods, xlsx, xlsx_with};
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
            xlsx_with(
                &format!("<workbookPr date1904='{}'/>", u8::from(year == 1904)),
                &[Sheet::new("S", ["day|at|clock|zip|n|ssn|price", &row])],
            ),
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

#[test]
fn a_corrected_reject_has_the_numbers_and_dates_that_the_sheet_had() {
    let site = Site::new(Backend::Sqlite);
    site.db
        .exec("CREATE TABLE t (id integer, n decimal(9,3), own decimal(9,3), day date, note text)");
    let rows = [
        "|id|n|own|day|note",
        "|1|1.125|1.125|46024@yyyy-mm-dd|'1.5,",
        "|x|1.125|1.125|46024@yyyy-mm-dd|'1.5,",
    ];
    site.write("in.csv", xlsx(&[Sheet::new("S", rows)]));
    site.job("format = { decimal = ',', thousands = '.', date_format = '%Y-%d-%m', field.own = { decimal = '.', thousands = '' } }");
    site.run().exits(4);
    site.command(&["rejects", "job", "--export", "bad.csv"]).finish().exits(0);
    site.write(
        "bad.csv",
        std::fs::read_to_string(site.path("bad.csv")).unwrap().replace("\"x\"", "2"),
    );

    site.attempt().args(&["--source", "bad.csv"]).finish().exits(0);

    assert_eq!(site.db.rows("SELECT n, own, day, note FROM t"), ["1.125|1.125|2026-01-02|1.5,"; 2]);
}

#[test]
fn a_formula_s_zero_is_no_value_in_a_workbook_that_asks_to_be_recalculated() {
    for (settings, status, rows) in [("<calcPr fullCalcOnLoad='1'/>", 4, 2), ("", 0, 3)] {
        let site = Site::new(Backend::Sqlite);
        site.write(
            "in.xlsx",
            xlsx_with(settings, &[Sheet::new("S", ["id|n", "1|0", "2|=A3:2", "3|=A4:0"])]),
        );
        import(&site, "in.xlsx", &["--create"]).exits(status);
        assert_eq!(site.db.count("t"), rows);
    }
}

#[test]
fn a_title_of_two_lines_is_not_taken_for_the_header() {
    let site = Site::new(Backend::Sqlite);
    let rows =
        ["Report", "Generated|46024@yyyy-mm-dd", "", "id|note|n", "1|note 1|5", "2|note 2|6"];
    site.write("in/a.xlsx", xlsx(&[Sheet::new("S", rows)]));
    site.write("in/~$a.xlsx", "\x03Ada");
    import(&site, "in/*.xlsx", &["--create"]).exits(8).says("--skip-rows 3");

    import(&site, "in/*.xlsx", &["--create", "--skip-rows", "3"]).exits(0);

    assert_numbered(&site, 2);
}

#[test]
fn a_web_page_with_a_workbook_s_name_creates_no_table() {
    let site = Site::new(Backend::Sqlite);
    site.write("in.xls", "<HTML>\n<table><tr><td>1</td></tr></table>\n");
    import(&site, "in.xls", &["--create"]).exits(8).says("HTML");
}
