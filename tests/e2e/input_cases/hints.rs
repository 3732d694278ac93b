//! Each hint about a file, followed on a table that exists.

use super::{import, import_of, rejects, rows};
use longshore_tests::{Backend, Site};

/// A file for `t (k, v)`, the type of `v`, what the first try says, the flags for that, and `v` then.
const HINTS: [(&str, &str, &str, &str, &str); 21] = [
    (
        "k;v\n1;1.234,5\n",
        "numeric",
        "format.decimal = \",\" and format.thousands = \".\"",
        "--decimal , --thousands .",
        "1234.5",
    ),
    (
        "k;v\n1;1.250\n",
        "integer",
        "1250 with format.decimal = \",\"",
        "--decimal , --thousands .",
        "1250",
    ),
    ("k;v\n1;1\u{a0}250\n", "integer", "format.thousands = \" \"", "--thousands ' '", "1250"),
    ("k,v\n1,2.5\n", "integer", "format.round = true", "--round", "3"),
    ("k,v\n1,\"n/a\"\n", "integer", "format.null", "--null n/a", "NULL"),
    ("k,v\n1,\"?\"\n", "boolean", "format.null", "--null '?'", "NULL"),
    (
        "k,v\n1,31.01.2026\n",
        "date",
        "format.date_format = \"%d.%m.%Y\"",
        "--date-format %d.%m.%Y",
        "2026-01-31",
    ),
    (
        "k,v\n1,03-Feb-26\n",
        "date",
        "format.date_format = \"%d-%b-%y\"",
        "--date-format %d-%b-%y",
        "2026-02-03",
    ),
    (
        "k,v\n1,1/31/26 2:30 PM\n",
        "timestamp",
        "format.date_format = \"%m/%d/%y\"",
        "--date-format %m/%d/%y",
        "2026-01-31 14:30:00",
    ),
    (
        "k,v\n1,1767225600\n",
        "date",
        "format.date_format = \"epoch_s\"",
        "--date-format epoch_s",
        "2026-01-01",
    ),
    ("k,v\n1,a,b\n", "text", "format.long_records = \"cut\"", "--long-records cut", "a"),
    ("k,v\n1\n", "text", "format.short_records = \"pad\"", "--short-records pad", "NULL"),
    ("k,v\n1,\"a\\\"b\"\n", "text", "format.escape", "--escape '\\'", "a\"b"),
    (
        ",k,v\n0,1,a\n",
        "text",
        "list column_1 in format.ignore_fields",
        "--ignore-fields column_1",
        "a",
    ),
    ("k,\n1,a\n", "text", "format.rename", "--rename column_2=v", "a"),
    ("k,v,v\n1,a,b\n", "text", "\"v_2\" in format.ignore_fields", "--ignore-fields v_2", "a"),
    ("k,v,V\n1,a,b\n", "text", "\"V_2\" in format.ignore_fields", "--ignore-fields V_2", "a"),
    (
        "v,v\n1,a\n",
        "text",
        "\"v_2\" a column with format.rename",
        "--rename v=k --rename v_2=v",
        "a",
    ),
    ("k,wert\n1,a\n", "text", "format.rename", "--rename wert=v", "a"),
    ("1,a\n", "text", "format.header = false", "--no-header", "a"),
    ("nr;wert\n1;a\n", "text", "format.rename", "--rename nr=k --rename wert=v", "a"),
];

#[test]
fn a_file_loads_once_its_hint_is_followed() {
    for (file, ty, hint, flags, expected) in HINTS {
        let site = Site::new(Backend::Sqlite);
        site.db.exec(&format!("CREATE TABLE t (k integer, v {ty})"));
        import(&site, file, "").says(hint);

        import(&site, file, flags).exits(0);

        assert_eq!(rows(&site), [format!("1|{expected}")], "{file}");
    }
}

#[test]
fn a_field_that_differs_from_the_rest_loads_under_a_key_of_its_own() {
    let (file, flags) = (
        "d;n\n31.01.2026;1,5\n1/31/2026;2.5\n",
        "--date-format %d.%m.%Y --decimal , --thousands .",
    );
    let site = Site::new(Backend::Sqlite);
    site.db.exec("CREATE TABLE t (d date, n numeric)");
    import(&site, file, flags).exits(4);
    assert!(rejects(&site)[0].contains("date_format = \"%m/%d/%Y\" under format.field"));

    let own = "--set format.field.d.date_format=%m/%d/%Y --set format.field.n.decimal=.";
    import(&site, "d;n\n1/31/2026;2.5\n", &format!("{flags} {own} --again")).exits(0);

    assert_eq!(rows(&site), ["2026-01-31|1.5", "2026-01-31|2.5"]);
}

#[test]
fn no_table_is_created_until_the_encoding_is_known() {
    for (flags, status, expected) in
        [("--encoding windows-1252", 0, &["1|a", "2|café"][..]), ("--encoding utf-8", 4, &["1|a"])]
    {
        let site = Site::new(Backend::Sqlite);
        site.write("in.csv", b"k,v\n1,a\n2,caf\xE9\n");
        import_of(&site, "in.csv", "--create").finish().exits(8).says("line 3").says(flags);

        import_of(&site, "in.csv", &format!("--create {flags}")).finish().exits(status);

        assert_eq!(rows(&site), expected);
    }
}
