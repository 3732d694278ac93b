//! Parquet files.

use super::{import, unconverted};
use crate::assert_numbered;
use longshore_tests::files::parquet::Values::{Bytes, Double, Int32, Int64, Int96};
use longshore_tests::files::parquet::{Values, file, file_with, numbered};
use longshore_tests::{Backend, Site, on_each_database};

on_each_database!(
    the_files_of_a_glob_are_matched_by_name_and_their_folders_are_fields,
    nanoseconds_are_rejected_unless_they_may_be_rounded,
    nested_values_are_json,
);

#[test]
fn a_created_table_has_the_schema_s_types_and_every_digit() {
    let site = Site::new(Backend::Postgres);
    let wide = [&[0xFF; 3][..], &[0; 17]].concat();
    let columns = [
        ("int32 a (DECIMAL(9,2))", Int32(vec![-5]), "numeric", "-0.05"),
        (
            "int64 b (DECIMAL(18,4))",
            Int64(vec![999_999_999_999_999_999]),
            "numeric",
            "99999999999999.9999",
        ),
        ("binary c (DECIMAL(5,1))", Bytes(vec![vec![0xFE, 0]]), "numeric", "-51.2"),
        (
            "fixed_len_byte_array(20) d (DECIMAL(45,2))",
            Bytes(vec![wide]),
            "numeric",
            "-871122859317602466466238995025326621327.36",
        ),
        ("int32 e (INTEGER(32,false))", Int32(vec![-1]), "bigint", "4294967295"),
        ("int64 f (INTEGER(64,false))", Int64(vec![-1]), "numeric", "18446744073709551615"),
        (
            "int96 g",
            Int96(vec![(5_373_484, 86_399_999_999_000)]),
            "timestamp without time zone",
            "9999-12-31 23:59:59.999999",
        ),
        (
            "int64 h (TIMESTAMP(MILLIS,false))",
            Int64(vec![-1]),
            "timestamp without time zone",
            "1969-12-31 23:59:59.999",
        ),
        (
            "int64 i (TIME(NANOS,false))",
            Int64(vec![3_600_000_001_000]),
            "time without time zone",
            "01:00:00.000001",
        ),
        ("int32 j (DATE)", Int32(vec![20_455]), "date", "2026-01-02"),
        (
            "fixed_len_byte_array(16) k (UUID)",
            Bytes(vec![vec![0xAB; 16]]),
            "uuid",
            "abababab-abab-abab-abab-abababababab",
        ),
        ("fixed_len_byte_array(2) l (FLOAT16)", Bytes(vec![vec![0, 0x3E]]), "real", "1.5"),
        ("double m", Double(vec![0.1 + 0.2]), "double precision", "0.30000000000000004"),
        ("binary n", Bytes(vec![vec![0, 0xFF]]), "bytea", "\\x00ff"),
        ("binary o (STRING)", Values::text(["007"]), "text", "007"),
    ];
    let schema = String::from_iter(columns.iter().map(|it| format!("required {};", it.0)));
    let (types, values): (Vec<_>, Vec<_>) = columns.iter().map(|it| (it.2, it.3)).unzip();
    site.write("in.parquet", file(&schema, [columns.map(|it| it.1.required()).into()]));

    import(&site, "in.parquet", &["--create"]).exits(0);

    let declared = "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 0 ORDER BY attnum";
    assert_eq!(site.db.rows(declared), types);
    assert_eq!(site.db.value("SELECT * FROM t"), values.join("|"));
}

#[test]
fn a_created_table_is_wide_enough_for_every_file() {
    let site = Site::new(Backend::Sqlite);
    let fields = |n| {
        format!(
            "required {n} n; required int64 small (DECIMAL(18,2)); required int64 large (DECIMAL(18,2));"
        )
    };
    let row = |n, large| [vec![n, Int64(vec![125]).required(), Int64(vec![large]).required()]];
    site.write("in/1", file(&fields("int32"), row(Int32(vec![1]).required(), 1)));
    site.write("in/2", file(&fields("double"), row(Double(vec![0.5]).required(), i64::MAX / 10)));

    import(&site, "in/*", &["--create"]).exits(0).says("n numeric, small numeric, large text");

    assert_eq!(site.db.rows("SELECT * FROM t"), ["1|1.25|0.01", "0.5|1.25|9223372036854775.80"]);
}

fn nanoseconds_are_rejected_unless_they_may_be_rounded(site: Site) {
    site.db.exec("CREATE TABLE t (at timestamp)");
    site.write(
        "in.parquet",
        file(
            "required int64 at (TIMESTAMP(NANOS,false));",
            [vec![Int64(vec![1000, 1_000_001_700]).required()]],
        ),
    );

    import(&site, "in.parquet", &[]).exits(4);
    let reject = &unconverted(&site)[0];
    assert!(
        reject.starts_with("in.parquet|2|too_many_decimals") && reject.contains("round"),
        "{reject}"
    );

    import(&site, "in.parquet", &["--round", "--mode", "replace"]).exits(0);
    assert_eq!(site.db.count("t"), 2);
    assert!(site.db.value("SELECT max(at) FROM t").starts_with("1970-01-01 00:00:01.00000"));
}

const NESTED: &str = "
    required int32 id;
    optional group tags (LIST) { repeated group list { optional binary element (STRING); } }
    optional group sizes (MAP) { repeated group key_value { required int32 key;
        optional group value (LIST) { repeated int32 array; } } }
    optional group place { required double x; optional binary name (STRING); }";

fn nested() -> Vec<u8> {
    let leaves = vec![
        Int32(vec![1, 2, 3]).required(),
        Values::text(["a", "b,\"c"]).at(&[3, 2, 3, 1, 0], &[0, 1, 1, 0, 0]),
        Int32(vec![7, 8, 9]).at(&[2, 2, 2, 1, 0], &[0, 1, 1, 0, 0]),
        Int32(vec![1, 2]).at(&[4, 4, 3, 2, 1, 0], &[0, 2, 1, 1, 0, 0]),
        Double(vec![1.5, f64::NAN]).at(&[1, 1, 0], &[]),
        Values::text(["here"]).at(&[2, 1, 0], &[]),
    ];
    file(NESTED, [leaves])
}

fn nested_values_are_json(site: Site) {
    site.db.exec("CREATE TABLE t (id integer, tags text, sizes text, place text)");
    site.write("in.parquet", nested());

    import(&site, "in.parquet", &[]).exits(0);

    assert_eq!(
        site.db.rows("SELECT * FROM t ORDER BY id"),
        [
            r#"1|["a",null,"b,\"c"]|{"7":[1,2],"8":[],"9":null}|{"x":1.5,"name":"here"}"#,
            r#"2|[]|{}|{"x":"NaN","name":null}"#,
            "3|NULL|NULL|NULL"
        ]
    );
}

#[test]
fn a_list_goes_into_an_array() {
    let site = Site::new(Backend::Postgres);
    site.db.exec("CREATE TABLE t (id integer, tags text[], sizes jsonb, place jsonb)");
    site.write("in.parquet", nested());

    import(&site, "in.parquet", &[]).exits(0);

    assert_eq!(
        site.db.rows("SELECT cardinality(tags), tags[3], sizes -> '7' FROM t ORDER BY id")[..2],
        ["3|b,\"c|[1, 2]", "0|NULL|NULL"]
    );
}

fn the_files_of_a_glob_are_matched_by_name_and_their_folders_are_fields(site: Site) {
    site.db.exec("CREATE TABLE t (id integer, note text, dt date, shop text)");
    let turned = vec![Values::text(["note 3"]).required(), Int32(vec![3]).required()];
    site.write("env=test/shop=a%2Fb/dt=2026-01-02/part-0.parquet", numbered(1..=2, 10));
    site.write(
        "env=test/shop=a%2Fb/dt=__HIVE_DEFAULT_PARTITION__/part-0.parquet",
        file("required binary note; required int32 ID;", [turned]),
    );
    site.write(
        "env=test/shop=a%2Fb/dt=2026-01-03/part-0.parquet",
        file("required int32 id; required binary note;", []),
    );
    for marker in [
        "_SUCCESS",
        "dt=2026-01-02/part-0.parquet.crc",
        "dt=2026-01-02/.part-0.parquet.crc",
        "_temporary/0/x",
    ] {
        site.write(&format!("env=test/shop=a%2Fb/{marker}"), "crc");
    }

    import(&site, "env=test/shop=a%2Fb/**", &[]).exits(0);

    assert_numbered(&site, 3);
    assert_eq!(
        site.db.rows("SELECT dt, shop FROM t ORDER BY id"),
        ["2026-01-02|a/b", "2026-01-02|a/b", "NULL|a/b"]
    );
}

#[test]
fn the_same_bytes_in_another_partition_are_other_rows() {
    let site = Site::new(Backend::Sqlite);
    site.db.exec("CREATE TABLE t (id integer, note text, dt date)");
    site.write("in/dt=2026-01-02/part-0.parquet", numbered(1..=2, 10));
    import(&site, "in/*/*", &[]).exits(0);
    site.shell("cp -a in/dt=2026-01-02 in/dt=2026-01-03").finish().exits(0);

    import(&site, "in/*/*", &[]).exits(0);

    assert_eq!(site.db.rows("SELECT count(*) FROM t GROUP BY dt"), ["2", "2"]);
}

#[test]
fn a_header_that_starts_like_parquet_is_text() {
    for name in ["PAR1", "PARENT"] {
        let site = Site::new(Backend::Sqlite);
        site.write("in.csv", format!("{name}\tid\na\t1\n"));
        import(&site, "in.csv", &["--create"]).exits(0);
    }
}

#[test]
fn a_duration_has_the_unit_of_the_writer_s_own_schema() {
    // An integer `n`, and the durations `ms`, `s` and `ns`.
    let arrow = "/////wABAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAMAAAACAAIAAAABAAIAAAABAAAAAQAAACcAAAAYAAAADAAAA\
        AEAAAAhP///wAAARIQAAAAFAAAAAQAAAAAAAAAAgAAAG5zAADa////AAADAKz///8AAAESEAAAABgAAAAEAAAAAAAA\
        AAEAAABzAAYACAAGAAYAAAAAAAAA2P///wAAARIQAAAAGAAAAAQAAAAAAAAAAgAAAG1zAAAEAAQABAAAABAAFAAIAA\
        YABwAMAAAAEAAQAAAAAAABAhAAAAAcAAAABAAAAAAAAAABAAAAbgAAAAgADAAIAAcACAAAAAAAAAFAAAAA";
    let site = Site::new(Backend::Postgres);
    site.db.exec("CREATE TABLE t (n bigint, ms interval, s interval, ns interval)");
    let fields = "required int64 n; required int64 ms; required int64 s; required int64 ns;";
    let row = [90_000, 90_000, -360_001, 1000].map(|it| Int64(vec![it]).required());
    site.write("in.parquet", file_with(&[("ARROW:schema", arrow)], fields, [row.into()]));

    import(&site, "in.parquet", &[]).exits(0);

    assert_eq!(site.db.value("SELECT * FROM t"), "90000|00:01:30|-100:00:01|00:00:00.000001");
}

#[test]
fn a_created_table_has_the_columns_of_all_files_and_text_for_one_of_no_type() {
    let site = Site::new(Backend::Sqlite);
    let id = |id| Int32(vec![id]).required();
    site.write(
        "in/1",
        file(
            "required int32 id; optional int32 code (UNKNOWN);",
            [vec![id(1), Int32(vec![]).at(&[0], &[])]],
        ),
    );
    site.write("in/2", file("required int32 id; required int32 extra;", [vec![id(2), id(5)]]));
    import(&site, "in/*", &["--create"])
        .exits(8)
        .says("extra, code")
        .says("--set apply.missing_columns=default");

    let outcome = import(&site, "in/*", &["--create", "--set", "apply.missing_columns=default"]);

    outcome.exits(0).says("(id bigint, code text, extra bigint)");
    assert_eq!(site.db.rows("SELECT * FROM t"), ["1|NULL|NULL", "2|NULL|5"]);
}
