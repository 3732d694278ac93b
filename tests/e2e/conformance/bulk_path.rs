//! Rows through the bulk path and back, and scratch tables.

use super::{MARK, committed, connect, named, with_table};
use longshore_database::apply::{LINE, RECORD, SOURCE};
use longshore_database::{Database, Datum, Extent, OwnTypes, Rows};
use longshore_format::{Converter, Field, Format, Kind, Value};
use longshore_tests::{Site, on_mysql_too, wait_until};

on_mysql_too!(
    every_kind_of_value_comes_back_as_it_was_staged,
    a_copy_takes_the_rows_that_are_kept_and_is_part_of_its_transaction,
    a_scratch_table_starts_empty_and_is_one_connection_s_alone,
);

fn every_kind_of_value_comes_back_as_it_was_staged(site: Site) {
    let long = "é".repeat(70_000);
    let cases = [
        (Kind::Integer { min: i64::MIN, max: i64::MAX }, ["-9223372036854775808", "7"]),
        (Kind::Decimal { digits: Some((12, 2)) }, ["-1234567890.12", "0.01"]),
        (Kind::Float32, ["1.5", "-0.25"]),
        (Kind::Float64, ["0.30000000000000004", "-1e300"]),
        (Kind::Boolean, ["true", "false"]),
        (Kind::Text { max_chars: None }, ["", &long]),
        (Kind::Text { max_chars: None }, [" it's\t\"上𝄞\"\n\\ ", "007"]),
        (Kind::Date, ["0001-01-01", "9999-12-31"]),
        (Kind::Time, ["00:00:00", "23:59:59.999999"]),
        (Kind::Timestamp, ["1969-12-31 23:59:59.000001", "2024-02-29 12:00:00"]),
        (Kind::TimestampTz, ["2024-02-29 12:00:00+02:00", "1999-12-31 23:59:59.5+00:00"]),
        (
            Kind::Uuid,
            ["00112233-4455-6677-8899-aabbccddeeff", "ffffffff-0000-0000-0000-000000000001"],
        ),
        (Kind::Json, [r#"{"b":1,"a":[null]}"#, "[]"]),
        (Kind::Bytes, [r"\x00ff10", r"\x27"]),
    ];
    let dialect = connect(&site).dialect();
    let declared =
        cases.iter().enumerate().map(|(i, it)| format!("c{i} {}", dialect.declared(&it.0, false)));
    let (mut db, target) = with_table(&site, &Vec::from_iter(declared).join(", "));
    let columns = db.describe(&target).unwrap().columns;
    let mut converter = Converter::new(&Format::default()).unwrap();
    dialect.adapt(&mut converter);
    // Each value of the first two records as it converts, and a third record of NULLs.
    let (mut rows, mut expected) = (Rows::new(dialect.encoding(), 0), Vec::new());
    for record in 0..3 {
        for (column, (_, texts)) in columns.iter().zip(&cases) {
            let value =
                texts.get(record).map(|it| converter.convert(&column.ty.kind, field(it)).unwrap());
            rows.field(value.unwrap_or(Value::Null), &column.ty).unwrap();
            expected.push(value.map(|value| value.to_string()));
        }
        rows.place(record as u64 + 1, "in.csv", record as u64 + 10);
        rows.end_row();
    }
    let staged =
        Vec::from_iter(columns.iter().map(|it| format!("{} {}", it.name, it.ty.staged))).join(", ");
    let (record, path) = (dialect.record_type(), dialect.own_types().path);
    let names = columns.iter().map(|it| &*it.name).chain([RECORD, SOURCE, LINE]).map(str::to_owned);
    let work = named(&mut *db, "work");

    committed(&mut *db, |db| {
        let definition = format!("{staged}, {RECORD} {record}, {SOURCE} {path}, {LINE} bigint");
        db.create(&work, &definition, MARK).unwrap();
        db.copy(&work, &Vec::from_iter(names), &rows, Extent::Whole).unwrap();
        db.seal(&work).unwrap();
    });

    let texts =
        Vec::from_iter(columns.iter().map(|it| dialect.text_of(&it.name, &it.ty))).join(", ");
    let found =
        db.query(&format!("SELECT {texts} FROM {} ORDER BY {RECORD}", work.sql()), &[]).unwrap();
    assert_eq!(found.concat().len(), expected.len());
    for ((datum, expected), column) in
        found.concat().iter().zip(expected).zip(columns.iter().cycle())
    {
        let again = datum
            .shown()
            .map(|it| converter.convert(&column.ty.kind, field(&it)).unwrap().to_string());
        assert_eq!(again, expected, "{}", column.declared);
    }
    assert_eq!(
        site.db.rows(&format!("SELECT {RECORD}, {SOURCE}, {LINE} FROM {} ORDER BY 1", work.sql())),
        ["1|in.csv|10", "2|in.csv|11", "3|in.csv|12"]
    );
}

fn field(text: &str) -> Field<'_> {
    Field { bytes: text.as_bytes(), quoted: true }
}

/// A row for each record number, with its lowest byte.
fn numbered(db: &dyn Database, count: i64) -> (String, [String; 2], Rows) {
    let (dialect, mut rows) = (db.dialect(), Rows::new(db.dialect().encoding(), 0));
    for record in 1..=count {
        rows.plain(Value::Integer(record));
        rows.plain(Value::Bytes(&[record as u8]));
        rows.end_row();
    }
    let OwnTypes { bytes, .. } = dialect.own_types();
    (
        format!("{RECORD} {}, raw {bytes}", dialect.record_type()),
        [RECORD.into(), "raw".into()],
        rows,
    )
}

fn a_copy_takes_the_rows_that_are_kept_and_is_part_of_its_transaction(site: Site) {
    let mut db = connect(&site);
    let (table, (definition, columns, mut rows)) = (named(&mut *db, "t"), numbered(&*db, 10_003));
    committed(&mut *db, |db| db.create(&table, &definition, MARK).unwrap());
    let copy = |db: &mut dyn Database, rows: &Rows| {
        db.copy(&table, &columns, rows, Extent::Whole).unwrap()
    };

    db.begin().unwrap();
    copy(&mut *db, &rows);
    db.rollback().unwrap();
    rows.retain(|index| index % 2 == 0);
    committed(&mut *db, |db| copy(db, &rows));
    rows.retain(|_| false);
    committed(&mut *db, |db| copy(db, &rows));

    assert_eq!(site.db.value(&format!("SELECT count(*), sum({RECORD}) FROM t")), "5002|25020004");
    assert_eq!(site.db.value(&format!("SELECT raw FROM t WHERE {RECORD} = 255")), r"\xff");
}

fn a_scratch_table_starts_empty_and_is_one_connection_s_alone(site: Site) {
    let (mut db, mut other) = (connect(&site), connect(&site));
    let (schema, (definition, columns, rows)) = (db.default_schema().unwrap(), numbered(&*db, 3));
    let fill = |db: &mut dyn Database| {
        let scratch = db.scratch(&definition, &schema).unwrap();
        assert!(db.is_empty(&scratch).unwrap());
        db.copy(&scratch, &columns, &rows, Extent::Whole).unwrap();
        format!("SELECT count(*) FROM {}", scratch.sql())
    };

    let count = committed(&mut *db, |db| {
        fill(db);
        let count = fill(db);
        assert_eq!(db.value(&count, &[]).unwrap(), Datum::Integer(3));
        count
    });

    assert!(other.query(&count, &[]).is_err(), "another connection reads it");
    committed(&mut *other, fill);
    drop((db, other));
    wait_until("no table is left", || site.db.tables().is_empty());
}
