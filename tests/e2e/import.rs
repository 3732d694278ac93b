//! `longshore import`.

use crate::{after_checkpoint, assert_numbered, numbered_csv};
use longshore_tests::{Backend, Invocation, Site, on_each_database};

on_each_database!(
    a_created_table_has_types_that_lose_nothing,
    a_value_at_the_very_end_still_decides_its_column_s_type,
    json_keys_that_come_late_get_their_columns,
    a_killed_import_resumes_and_is_not_loaded_twice,
    standard_input_is_surveyed_and_then_loaded,
    the_printed_job_loads_the_same_table,
    awkward_names_become_columns,
);

fn import(site: &Site, source: &str, flags: &[&str]) -> Invocation {
    site.command(&["import", source, "--into", &site.db.url(), "--table", "t"]).args(flags)
}

fn types(site: &Site) -> String {
    let sql = match site.db.backend() {
        Backend::Sqlite => "SELECT lower(type) FROM pragma_table_info('t') ORDER BY cid",
        Backend::Postgres => {
            "SELECT replace(replace(udt_name, 'int8', 'bigint'), 'bool', 'boolean') \
             FROM information_schema.columns WHERE table_name = 't' ORDER BY ordinal_position"
        }
        Backend::Mysql => {
            "SELECT data_type FROM information_schema.columns \
             WHERE table_schema = database() AND table_name = 't' ORDER BY ordinal_position"
        }
        Backend::Mssql => {
            "SELECT type_name(system_type_id) FROM sys.columns \
             WHERE object_id = OBJECT_ID('t') ORDER BY column_id"
        }
    };
    site.db.rows(sql).join(" ")
}

/// Types by the names that [`types`] gives for this database.
fn named(site: &Site, types: &str) -> String {
    let own = |name| match name {
        _ if site.db.backend() != Backend::Mssql => name,
        "text" | "json" => "nvarchar",
        "numeric" => "decimal",
        "boolean" => "bit",
        "timestamp" => "datetime2",
        "timestamptz" => "datetimeoffset",
        _ => name,
    };
    types.split(' ').map(own).collect::<Vec<_>>().join(" ")
}

fn a_created_table_has_types_that_lose_nothing(site: Site) {
    let long = if site.db.backend() == Backend::Sqlite { "text" } else { "numeric" };
    let columns = [
        ("1", "-20", "bigint"),
        ("00417", "12", "text"),
        ("4111111111111111", "1", "text"),
        ("+4930123", "1", "text"),
        ("1E5", "2", "text"),
        ("1.25", "3", "numeric"),
        ("922337203685477.5807", "1", long),
        ("7", "seven", "text"),
        ("TRUE", "false", "boolean"),
        ("y", "n", "text"),
        ("2026-02-03", "3 Feb 2026", "date"),
        ("03/02/2026", "04/02/2026", "text"),
        ("20260203", "", "bigint"),
        ("2026-02-03", "2026-02-03 14:30", "timestamp"),
        ("2026-02-03T14:30:00Z", "2026-02-03 14:30+01", "timestamptz"),
        ("2026-02-03T14:30:00Z", "2026-02-03 14:30", "text"),
        ("2026-02-03 14:30:00.123456789", "", "text"),
        ("", "", "text"),
    ];
    let line = |cell: &dyn Fn(usize) -> String| {
        (0..columns.len()).map(cell).collect::<Vec<_>>().join(";") + "\n"
    };
    let lines = [
        line(&|i| format!("c{i}")),
        line(&|i| columns[i].0.into()),
        line(&|i| columns[i].1.into()),
    ];
    site.write("in.csv", lines.concat());

    import(&site, "in.csv", &["--create"])
        .finish()
        .exits(0)
        .says(&named(&site, "created t (c0 bigint, c1 text"));

    assert_eq!(types(&site), named(&site, &columns.map(|column| column.2).join(" ")));
    let first = site.db.value("SELECT c1, c2, c3, c4, c6, c16 FROM t WHERE c0 = 1");
    assert_eq!(
        first,
        "00417|4111111111111111|+4930123|1E5|922337203685477.5807|2026-02-03 14:30:00.123456789"
    );
}

fn a_value_at_the_very_end_still_decides_its_column_s_type(site: Site) {
    site.write("a.csv", numbered_csv(30_000));
    site.write("b.csv", "note,id\nlate,A7\n");
    import(&site, "*.csv", &["--create"]).finish().exits(0);
    assert_eq!((types(&site), site.db.count("t")), (named(&site, "text text"), 30_001));
}

fn json_keys_that_come_late_get_their_columns(site: Site) {
    let early: String =
        (1..=1500).map(|id| format!("{{\"id\":{id},\"zip\":\"{id}\"}}\n")).collect();
    site.write("in.jsonl", early + "{\"id\":9007199254740993,\"tags\":[1.10,\"x\"]}\n");

    import(&site, "in.jsonl", &["--create", "--key", "id", "--mode", "upsert"]).finish().exits(0);

    assert_eq!(types(&site), named(&site, "bigint text json"));
    assert_eq!(
        site.db.value("SELECT id, tags FROM t WHERE zip IS NULL"),
        "9007199254740993|[1.10,\"x\"]"
    );
}

fn a_killed_import_resumes_and_is_not_loaded_twice(site: Site) {
    site.write("in.csv", numbered_csv(10));
    let again = || import(&site, "in.csv", &["--create", "--json", "--set", "checkpoint.rows=4"]);
    again().crash_at("before:setup:commit:setup");
    again().crash_at(&after_checkpoint(2));

    assert_eq!(again().finish().exits(0).report().resumed_from, 8);

    assert!(again().finish().exits(0).report().already_loaded);
    assert_numbered(&site, 10);
}

fn standard_input_is_surveyed_and_then_loaded(site: Site) {
    site.write("in.csv", numbered_csv(60_000));
    let script =
        format!("gzip < in.csv | \"$0\" import - --into '{}' --table t --create", site.db.url());
    site.shell(&script).finish().exits(0);
    assert_eq!(types(&site), named(&site, "bigint text"));
    assert_numbered(&site, 60_000);
}

fn the_printed_job_loads_the_same_table(site: Site) {
    site.write("${x}.csv", b"skip me\nid;price;day\n1;1.234,5;03.02.2026\n2;-;04.02.2026\n");
    let flags =
        "--create --skip-rows 1 --decimal , --thousands . --date-format %d.%m.%Y --null - --key id";
    let flags: Vec<_> = flags.split(' ').collect();

    let job = import(&site, "${x}.csv", &flags).arg("--print-job").finish().exits(0).stdout;

    assert!(!site.db.has_table("t"));
    site.printed_job(&job);
    site.run().exits(0);
    assert_eq!(
        site.db.rows("SELECT * FROM t ORDER BY id"),
        ["1|1234.5|2026-02-03", "2|NULL|2026-02-04"]
    );
}

fn awkward_names_become_columns(site: Site) {
    site.write("in.csv", "select,\"a\"\"b\",x; drop, Unit Price ,ID\n1,2,3,4,5\n");
    import(&site, "in.csv", &["--create", "--delimiter", ","]).finish().exits(0);
    let sql = r#"SELECT "select", "a""b", "x; drop", "Unit Price", id FROM t"#;
    assert_eq!(site.db.value(sql), "1|2|3|4|5");
}

#[test]
fn a_file_that_leaves_its_columns_in_doubt_creates_nothing_and_names_the_remedy() {
    for (file, words) in [
        ("Sales, north\nid,note,day\n1,a,x\n2,b,y\n", "--skip-rows 1"),
        ("a;b,c\n1;2,3\n", "--delimiter"),
        ("1,a\n2,b\n", "looks like data"),
        ("", "is empty"),
        ("a,b,c\nx,y\nz,w\n", "no record fits"),
    ] {
        let site = Site::new(Backend::Sqlite);
        site.write("in.csv", file);
        import(&site, "in.csv", &["--create"]).finish().exits(8).says(words);
        assert!(!site.db.has_table("t"), "{file}");
    }
}

#[test]
fn mistakes_in_the_flags_are_named() {
    let site = Site::new(Backend::Sqlite);
    site.db.exec("CREATE TABLE other (id integer)");
    site.write("in.csv", numbered_csv(1));
    for (flags, words) in [
        (&[][..], "there is no table t"),
        (&["--encoding", "klingon"], "not a known encoding"),
        (&["--set", "format.delimeter=;"], "delimiter"),
        (&["--create", "--key", "nope"], "no field \"nope\""),
        (&["more.csv"], "put the glob in quotes"),
    ] {
        import(&site, "in.csv", flags).finish().exits(8).says(words);
    }
}

#[test]
fn the_printed_job_has_no_password() {
    let site = Site::new(Backend::Postgres);
    let url = site.db.url().replacen('@', ":hunter2@", 1);
    let job = site.command(&["import", "in.csv", "--into", &url, "--table", "t", "--print-job"]);
    assert!(!job.finish().exits(0).says("The password is left out").mentions("hunter2"));
}

#[test]
fn a_table_in_another_spelling_is_the_same_job_and_its_rejects_are_pointed_to() {
    let site = Site::new(Backend::Sqlite);
    site.db.exec("CREATE TABLE t (id integer)");
    site.write("in.csv", "id\n1\nx\n");
    import(&site, "in.csv", &[]).finish().exits(4);
    let again = site.command(&["import", "in.csv", "--into", &site.db.url(), "--table", "main.T"]);
    again.finish().exits(0).says("`longshore rejects t --export FILE`");
    assert_eq!(site.db.count("t"), 1);
}

#[test]
fn digits_are_dates_only_by_their_field_s_own_pattern_and_a_decimal_key_is_text() {
    let site = Site::new(Backend::Sqlite);
    site.write("in.csv", "id,n,d\n1.1,100101,260203\n1.10,100102,260204\n");
    let flags = "--create --key id --date-format %y%m%d --set format.field.d.date_format=%y%m%d";
    import(&site, "in.csv", &flags.split(' ').collect::<Vec<_>>()).finish().exits(0);
    assert_eq!((types(&site), site.db.count("t")), ("text bigint date".into(), 2));
}
