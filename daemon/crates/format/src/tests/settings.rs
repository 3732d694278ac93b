use super::*;

#[test]
fn each_mistake_is_reported_under_its_key() {
    let mistakes = [
        "delimiter = ''",
        "delimiter = '\\n'",
        "terminator = ''",
        "quote = 'ab'",
        "escape = ','",
        "fields = []",
        "fields = ['a', 'a']",
        "types = { a = 'intger' }",
        "decimal = ';'",
        "thousands = '.'",
        "date_format = 'DD/MM/YYYY'",
        "date_format = '%d/%M/%Y'",
        "timestamp_format = '%F %I:%M'",
        "timestamp_format = '%F %T %Z'",
        "time_zone = 'Europe/Berln'",
        "time_zone = 'localtime'",
        "max_record_size = 0",
    ];
    for table in mistakes {
        let key = format(table).validate().err().map(|(key, _)| key);
        assert_eq!(key, table.split(' ').next(), "for {table}");
    }
}

#[test]
fn a_format_is_written_with_the_keys_it_is_read_by() {
    let format = format("type = 'delimited'\nheader = false\ndelimiter = 'tab'\nnull = ['NA']");
    assert_eq!(super::format(&toml::to_string(&format).unwrap()).given(), format.given());
    assert!(toml::from_str::<Format>("seperator = ';'").is_err());
}

#[test]
fn declared_types_are_known_in_any_case_and_spacing() {
    assert_eq!(kind("UNSIGNED  BIG INT"), Kind::Integer { min: 0, max: i64::MAX });
    assert_eq!(kind("int(11)"), Kind::Integer { min: i64::MIN, max: i64::MAX });
    assert_eq!(kind("Decimal ( 12 , 2 )"), Kind::Decimal { digits: Some((12, 2)) });
    assert_eq!(kind("number(5)"), Kind::Decimal { digits: Some((5, 0)) });
    assert_eq!(kind("character varying(8)"), Kind::Text { max_chars: Some(8) });
    assert_eq!(kind("nvarchar(MAX)"), Kind::Text { max_chars: None });
    assert_eq!(kind("timestamp(3) with time zone"), Kind::TimestampTz);
    for unknown in ["", "point", "decimal(x)", "varchar(8", "int[]"] {
        assert_eq!(Kind::declared(unknown), None);
    }
}

#[test]
fn a_written_record_is_quoted_only_where_it_has_to_be() {
    let fields = [Some("x"), None, Some(""), Some("a;\"b\""), Some("NA")];
    assert_eq!(write_record(&format("null = ['NA']"), ";", &fields), r#"x;;"";"a;""b""";"NA""#);
    let unquoted = format("quote = ''\nescape = '\\'");
    assert_eq!(write_record(&unquoted, ",", &[Some("a,b"), Some("\\N")]), r"a\,b,\\N");
}
