//! No value is cut or changed, by either way of sending rows, though the server is not strict.

use super::{codes, load, with_table};
use longshore_connect::Address;
use longshore_database::{Connector, Extent, IfMissing, Rows, TableName};
use longshore_format::Value;
use longshore_model::fault::Cause;
use longshore_tests::{Backend, MysqlServer, Site};

/// A column's type, and fields with what each is stored as, or with `!` and the code of its reject.
const CASES: &[(&str, &[(&str, &str)])] = &[
    (
        "tinyint unsigned",
        &[
            ("255", "255"),
            ("256", "!out_of_range"),
            ("-1", "!out_of_range"),
            ("1.5", "!invalid_integer"),
        ],
    ),
    ("mediumint", &[("-8388608", "-8388608"), ("8388608", "!out_of_range")]),
    (
        "bigint unsigned",
        &[
            ("18446744073709551615", "18446744073709551615"),
            ("18446744073709551616", "!out_of_range"),
            ("-1", "!out_of_range"),
        ],
    ),
    (
        "tinyint(1)",
        &[
            ("true", "1"),
            ("no", "0"),
            ("-7", "-7"),
            ("128", "!out_of_range"),
            ("maybe", "!invalid_boolean"),
        ],
    ),
    ("bit(1)", &[("true", r"\x01"), ("0", r"\x00"), ("2", "!out_of_range")]),
    ("bit(12)", &[("49", r"\x0031"), ("4096", "!out_of_range")]),
    ("bit(64)", &[("18446744073709551615", r"\xffffffffffffffff")]),
    (
        "decimal(5,2) unsigned",
        &[("1.50", "1.50"), ("1.505", "!too_many_decimals"), ("-1", "!out_of_range")],
    ),
    ("double", &[("0.30000000000000004", "0.30000000000000004"), ("NaN", "!unstorable")]),
    ("year", &[("2155", "2155"), ("0", "0000"), ("69", "!out_of_range")]),
    (
        "date",
        &[
            ("0001-01-01", "0001-01-01"),
            ("0000-00-00", "!invalid_date"),
            ("2026-00-10", "!invalid_date"),
        ],
    ),
    (
        "datetime",
        &[
            ("2026-01-02 03:04:05.000", "2026-01-02 03:04:05"),
            ("2026-01-02 03:04:05.6", "!too_many_decimals"),
            ("0000-00-00 00:00:00", "!invalid_timestamp"),
        ],
    ),
    (
        "timestamp(3) NULL",
        &[
            ("2026-01-02 03:04:05.678+02:00", "2026-01-02 01:04:05.678"),
            ("1969-01-01 00:00:00Z", "!refused"),
        ],
    ),
    (
        "time(1)",
        &[
            ("838:59:59", "838:59:59"),
            ("-00:00:01.5", "-00:00:01.5"),
            ("24:00:00", "24:00:00"),
            ("839:00:00", "!out_of_range"),
            ("10:00:00.25", "!too_many_decimals"),
        ],
    ),
    (
        "enum('b','it''s','1')",
        &[("it's", "it's"), ("1", "1"), ("2", "!invalid_value"), ("B", "!invalid_value")],
    ),
    (
        "set('x','y')",
        &[("y,x", "x,y"), ("", ""), ("x,z", "!invalid_value"), ("3", "!invalid_value")],
    ),
    (
        "varchar(3) CHARACTER SET latin1",
        &[("é€ß", "é€ß"), ("上", "!unstorable"), ("ab  ", "!text_too_long")],
    ),
    ("varchar(3) CHARACTER SET utf8mb3", &[("上", "上"), ("𝄞", "!unstorable")]),
    ("varchar(3) CHARACTER SET koi8r", &[("да", "да"), ("é", "!invalid_value")]),
    ("text", &[("a\tb\n\\N 'c' \\ 𝄞\r", "a\tb\n\\N 'c' \\ 𝄞\r"), (r"\N", r"\N"), ("NULL", "NULL")]),
    ("binary(2)", &[(r"\xff00", r"\xff00"), (r"\xff", "!unstorable")]),
    ("blob", &[(r"\x00090a275cc3ff4e", r"\x00090a275cc3ff4e")]),
    ("json", &[("[1, 2]", "[1, 2]"), ("{", "!invalid_json")]),
];

/// Servers with `local_infile` on and off.
fn both_ways() -> [Site; 2] {
    let other = if MysqlServer::is_mariadb() { "--local-infile=OFF" } else { "--local-infile=ON" };
    [Site::new(Backend::Mysql), Site::on_mysql(&MysqlServer::private(other))]
}

#[test]
fn each_type_takes_a_value_exactly_or_rejects_it() {
    let names = Vec::from_iter((0..CASES.len()).map(|it| format!("c{it}")));
    let columns =
        Vec::from_iter(names.iter().zip(CASES).map(|(name, it)| format!("{name} {}", it.0)));
    let records =
        CASES.iter().enumerate().flat_map(|(place, it)| it.1.iter().map(move |case| (place, case)));
    let records = Vec::from_iter((1..).zip(records));
    let mut csv = format!("id,{}\n", names.join(","));
    for (id, (place, (text, _))) in &records {
        csv += &format!(
            "{id},{}\"{text}\"{}\n",
            ",".repeat(*place),
            ",".repeat(CASES.len() - 1 - place)
        );
    }
    for site in both_ways() {
        for route in ["direct", "staged"] {
            let mut db = site.db.session();
            db.exec("DROP TABLE IF EXISTS t, t_ET, t_UV");
            db.exec(&format!("CREATE TABLE t (id integer PRIMARY KEY, {})", columns.join(", ")));
            site.job(&format!(
                "route = '{route}'\nsource = {{ path = 'in.csv', repeats = 'load' }}"
            ));

            load(&site, &csv).exits(4);

            let codes = codes(&site);
            for (id, (place, (text, expected))) in &records {
                let code = codes
                    .iter()
                    .find_map(|it| Some(format!("!{}", it.strip_prefix(&format!("{id}|"))?)));
                let found = code
                    .or_else(|| db.rows(&format!("SELECT c{place} FROM t WHERE id = {id}")).pop());
                assert_eq!(
                    found.as_deref(),
                    Some(*expected),
                    "{route}: {text} as {}",
                    CASES[*place].0
                );
            }
        }
        // What was stored is what the same records would store again.
        site.job("error_limit = 100\napply = [{ mode = 'sync' }]");
        let again = site.attempt().arg("--again").finish().exits(4).counts();
        assert_eq!((again.inserted, again.updated, again.deleted), (0, 0, 0));
    }
}

#[test]
fn null_is_no_wish_for_the_next_number_or_the_time_and_zero_is_zero() {
    for keys in ["route = 'direct'", "route = 'staged'", "apply = [{ mode = 'upsert' }]"] {
        let site = with_table(
            "id integer AUTO_INCREMENT PRIMARY KEY, at timestamp NOT NULL DEFAULT now()",
        );
        site.job(keys);

        load(&site, "id,at\n0,2026-01-01 00:00Z\n,2026-01-01 00:00Z\n5,\n7,2026-01-01 00:00Z\n")
            .exits(4);

        assert_eq!(codes(&site), ["2|not_null", "3|not_null"], "{keys}");
        assert_eq!(site.db.rows("SELECT id FROM t ORDER BY id"), ["0", "7"]);
    }
}

#[test]
fn a_zero_date_can_be_null_and_seconds_can_be_rounded() {
    let site = with_table("id integer, day date, at datetime, span time");
    site.job("format = { null = ['0000-00-00'], round = true }");

    load(&site, "id,day,at,span\n1,0000-00-00,2026-12-31 23:59:59.5,-100:00:00.4\n").exits(0);

    assert_eq!(site.db.rows("SELECT * FROM t"), ["1|NULL|2027-01-01 00:00:00|-100:00:00"]);
}

#[test]
fn an_expression_s_result_is_not_coerced_either() {
    let site =
        with_table("id integer, n integer, l varchar(2) CHARACTER SET latin1, e enum('x','y')");
    site.job(
        "apply = [{ when = ':w + 0 >= 0', values = { id = ':id', n = 'trim(:a)', l = 'lower(:b)', e = 'lower(:c)' } }]",
    );
    let records = [
        "1,7,É,X,1",
        "2,1.5,a,x,1",
        "3,7x,a,x,1",
        "4,7,上,x,1",
        "5,7,ab ,x,1",
        "6,7,a,2,1",
        "7,7,a,x,one",
    ];

    load(&site, &format!("id,a,b,c,w\n{}\n", records.join("\n"))).exits(4);

    assert_eq!(site.db.rows("SELECT * FROM t"), ["1|7|é|x"]);
    assert_eq!(codes(&site), Vec::from_iter((2..=7).map(|it| format!("{it}|refused"))));
}

#[test]
fn a_value_of_50_megabytes_arrives_where_the_server_allows_it() {
    let site = Site::on_mysql(&MysqlServer::private("--max-allowed-packet=64M"));
    site.db.exec("CREATE TABLE t (id bigint AUTO_INCREMENT PRIMARY KEY, n bigint, b longblob)");
    let bytes = Vec::from_iter((0..=255).cycle().take(50_000)).repeat(1000);
    let connector =
        Connector::new(Address::parse(&site.db.url(), site.folder()).unwrap(), Default::default());
    let connect = || connector.connect(IfMissing::Fail).unwrap();
    let mut rows = Rows::new(connect().dialect().encoding(), 0);
    for value in [&b"a"[..], &bytes, b"c"] {
        rows.plain(Value::Integer(value.len() as i64));
        rows.plain(Value::Bytes(value));
        rows.end_row();
    }
    let table = TableName { schema: String::new(), name: "t".into() };
    let copy = || connect().copy(&table, &["n".into(), "b".into()], &rows, Extent::Whole);

    copy().unwrap();
    site.db.exec("SET GLOBAL max_allowed_packet = 16777216");
    let refusal = copy().unwrap_err();

    assert!(
        refusal.cause == Cause::Row && refusal.message.contains("max_allowed_packet"),
        "{refusal}"
    );
    let mut sum = flate2::Crc::new();
    sum.update(&bytes);
    assert_eq!(site.db.rows("SELECT n FROM t ORDER BY id"), ["1", "50000000", "1"]);
    assert_eq!(site.db.value("SELECT crc32(b) FROM t WHERE n > 1"), sum.sum().to_string());
}

#[test]
fn text_that_is_no_number_fills_no_numeric_column() {
    for ty in ["decimal(5,2)", "double"] {
        let site = with_table(&format!("n {ty}"));
        site.job("apply = [{ values = { n = 'substr(:a, 2)' } }]");

        load(&site, "a\n$1.25\n$7x\n$\n").exits(4);

        assert_eq!(site.db.rows("SELECT n FROM t"), ["1.25"], "{ty}");
        assert_eq!(codes(&site), ["2|refused", "3|refused"], "{ty}");
    }
}
