//! What needs no server: the SQL that is generated, values at each type's limits, and errors.

mod tables;
mod views;

use super::dialect::MssqlDialect;
use super::encode::{self, Cell};
use super::insert::counted_insert;
use super::types::{Described, Fit};
use super::{bulk, error, singly, transaction, wire};
use crate::apply::Strategy;
use crate::rules::*;
use crate::*;
use longshore_format::{Converter, Field, Format};
use longshore_job::{Mode, Piece, Treatment};
use longshore_model::fault::Cause;
use longshore_model::state::RunId;
use tiberius::{TypeInfo, VarLenContext, VarLenType};

/// `size` is a length in bytes, or a scale.
fn ty(name: &str, size: u32, code_page: u32) -> Type {
    let (length, scale) = (Some(size).filter(|size| *size > 0), size as u8);
    let (name, collation) = (name.into(), "C".into());
    Described { name, length, precision: 38, scale, collation, code_page }.client_type()
}

/// What the driver is handed for a field, or the reject's code.
fn sent(ty: &Type, text: &str) -> String {
    let mut converter = Converter::new(&Format::default()).unwrap();
    MssqlDialect.adapt(&mut converter);
    let (field, mut row) = (Field { bytes: text.as_bytes(), quoted: false }, Buffer::default());
    let value = converter.convert(&ty.kind, field);
    if let Err(problem) = value.and_then(|value| encode::field(value, ty, &mut row)) {
        return problem.code.into();
    }
    let (family, length) = match ty.staged.split('(').next().unwrap() {
        "tinyint" => (VarLenType::Intn, 1),
        "smallint" => (VarLenType::Intn, 2),
        "int" => (VarLenType::Intn, 4),
        "bigint" => (VarLenType::Intn, 8),
        "real" => (VarLenType::Floatn, 4),
        "float" => (VarLenType::Floatn, 8),
        "date" => (VarLenType::Daten, 3),
        "time" => (VarLenType::Timen, 7),
        "datetime2" => (VarLenType::Datetime2, 7),
        "datetimeoffset" => (VarLenType::DatetimeOffsetn, 7),
        "varbinary" => (VarLenType::BigVarBin, 8000),
        _ => (VarLenType::NVarchar, 4000),
    };
    let column = TypeInfo::VarLenSized(VarLenContext::new(family, length, None));
    let value = bulk::value(encode::cells(&row).next().unwrap(), &column).unwrap();
    // What is left of the driver's types is their numbers and text.
    let shown = format!("{value:?}").replace("increments", "").replace("scale: 7", "");
    let words = shown.split(|c| "(){}[],:\" ".contains(c)).filter(|word| !word.is_empty());
    let is_name = |word: &&str| word.is_ascii() && word.starts_with(char::is_alphabetic);
    words.filter(|word| !is_name(word)).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_sent(name: &str, size: u32, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(sent(&ty(name, size, 1252), text), *expected, "{text} into {name}({size})");
    }
}

const OUT: &str = "out_of_range";

#[test]
fn numbers_reach_each_end_of_their_type_and_no_further() {
    for (name, least, most) in [
        ("tinyint", 0, 255),
        ("smallint", -1 << 15, (1 << 15) - 1),
        ("int", -1 << 31, (1 << 31) - 1),
        ("bigint", -1_i128 << 63, (1 << 63) - 1),
    ] {
        let [below, least, most, above] = [least - 1, least, most, most + 1].map(|n| n.to_string());
        assert_sent(name, 0, &[(&below, OUT), (&least, &least), (&most, &most), (&above, OUT)]);
    }
    for (name, digits) in [("money", "922337203685477.580"), ("smallmoney", "214748.364")] {
        let [below, least, most, above] = [("-", 9), ("-", 8), ("", 7), ("", 8)]
            .map(|(sign, last)| format!("{sign}{digits}{last}"));
        assert_sent(name, 4, &[(&below, OUT), (&least, &least), (&most, &most), (&above, OUT)]);
        assert_sent(name, 4, &[("1.5000", "1.5"), ("0.00001", "too_many_decimals")]);
    }
    let (whole, fraction) = ("9".repeat(38), format!("-0.{}", "9".repeat(38)));
    assert_sent("decimal", 0, &[(&whole, &whole), (&format!("1{whole}"), OUT)]);
    assert_sent("decimal", 38, &[(&fraction, &fraction), ("1", OUT)]);
    assert_sent(
        "real",
        0,
        &[("3.4028235e38", "3.4028235e38"), ("1e39", OUT), ("NaN", "unstorable")],
    );
    let float = [("-1.7976931348623157e308", "-1.7976931348623157e308"), ("1e-310", "unstorable")];
    assert_sent("float", 0, &float);
}

#[test]
fn times_keep_each_scale_and_round_as_the_server_does() {
    assert_sent("date", 0, &[("0001-01-01", "0"), ("9999-12-31", "3652058")]);
    for scale in 0..=7 {
        let (nines, unit) =
            (&".9999999"[..scale + usize::from(scale > 0)], 10_i64.pow(7 - scale as u32));
        let (last, ticks) = (format!("23:59:59{nines}"), encode::DAY - unit);
        let over = format!("23:59:59.{}5", &"9999999"[..scale]);
        assert_sent("time", scale as u32, &[(&last, &ticks.to_string()), (&over, OUT)]);
        let cases = [
            (&*format!("9999-12-31 {last}"), &*format!("3652058 {ticks}")),
            (&format!("9999-12-31 {over}"), &format!("3652058 {ticks}")),
        ];
        assert_sent("datetime2", scale as u32, &cases);
    }
    assert_sent("datetime2", 7, &[("0001-01-01 00:00:00.0000001", "0 1")]);
    let datetime = [
        ("1753-01-01 00:00:00.001", "639905 0"),
        ("1753-01-01 00:00:00.002", "639905 30000"),
        ("1753-01-01 00:00:00.005", "639905 70000"),
        ("9999-12-31 23:59:59.998", "3652058 863999970000"),
        ("9999-12-31 23:59:59.999", "3652058 863999970000"),
        ("1752-12-31", OUT),
    ];
    assert_sent("datetime", 3, &datetime);
    let small = [
        ("1900-01-01 00:00:29.998", "693595 0"),
        ("1900-01-01 00:00:29.999", "693595 600000000"),
        ("2079-06-06 23:59:30", OUT),
    ];
    assert_sent("smalldatetime", 0, &small);
    let zoned = [
        ("0001-01-02 00:00:00.0000001+14:00", "0 360000000001 840"),
        ("0001-01-01 00:00:00-05:30", "0 198000000000 -330"),
        ("0001-01-02 00:00:00+15:00", "0 324000000000 0"),
        ("0001-01-01 00:00:00+01:00", OUT),
    ];
    assert_sent("datetimeoffset", 7, &zoned);
}

#[test]
fn text_is_measured_as_its_column_measures_it() {
    const LONG: &str = "text_too_long";
    assert_sent("nvarchar", 4, &[("𝄞", "𝄞"), ("上下", "上下"), ("𝄞é", LONG)]);
    assert_sent("varchar", 2, &[("é€", "é€"), ("ééé", LONG), ("Ā", "unstorable")]);
    assert_sent("binary", 2, &[(r"\x00ff", "0 255"), ("0x00FF", "0 255"), (r"\x000000", LONG)]);
    assert_eq!(["é", "€"].map(|text| sent(&ty("varchar", 2, 65001), text)), ["é", LONG]);
    assert_eq!(["Ж", "é"].map(|text| sent(&ty("char", 2, 1251), text)), ["Ж", "unstorable"]);
    let judged_by_the_server = |code_page| ty("varchar", 2, code_page).checked_as.is_some();
    assert_eq!([1252, 874, 850, 932].map(judged_by_the_server), [false, false, true, true]);
}

#[test]
fn only_values_past_65_535_bytes_leave_the_bulk_path() {
    let is_long = |units: usize| bulk::is_long(Cell::Text(&"a".repeat(units)));
    assert_eq!([32_767, 32_768].map(is_long), [false, true]);
    assert_eq!(
        [65_535, 65_536].map(|size| bulk::is_long(Cell::Bytes(&vec![0; size]))),
        [false, true]
    );
}

#[test]
fn errors_are_sorted_by_number() {
    for (cause, numbers) in [
        (
            Cause::Row,
            &[220, 245, 513, 515, 547, 576, 2601, 2627, 3609, 8115, 8152, 9402, 33_504, 51_234][..],
        ),
        (Cause::Busy, &[1205, 1222, 3960, 13_535]),
        (Cause::Connection, &[596, 3906, 4060, 6005, 40_613]),
        (Cause::DiskFull, &[1105, 9002]),
        (Cause::Permission, &[229, 262, 1088]),
        (Cause::Database, &[102, 207, 208, 823, 3930, 11_728, 33_557_097]),
    ] {
        numbers
            .iter()
            .for_each(|number| assert_eq!(error::cause(*number, 16, ""), cause, "{number}"));
    }
    let exhausted = "Arithmetic overflow error converting IDENTITY to data type int.";
    assert_eq!(error::cause(8115, 16, exhausted), Cause::Database);
    assert_eq!(
        [11, 14].map(|class| error::numbered(3701, class, "").table_error.is_some()),
        [true, false]
    );
}

#[test]
fn an_error_that_a_trigger_raises_is_about_its_row_unless_it_tells_of_something_else() {
    let deadlock = "Transaction (Process ID 52) was deadlocked on lock resources with another process \
                    and has been chosen as the deadlock victim. Rerun the transaction.";
    let guard = guard_message(&layout(Mode::Insert).targets[0].name, &RunId("r".into()));
    for (class, message, cause) in [
        (16, "no even ids", Cause::Row),
        (17, "the audit server is away", Cause::Database),
        (13, deadlock, Cause::Busy),
        (16, &guard, Cause::Busy),
        (16, "The transaction log for database 'a' is full due to 'LOG_BACKUP'.", Cause::DiskFull),
        (14, "The INSERT permission was denied on the object 'audit'.", Cause::Permission),
        (16, "Invalid object name 'audit'.", Cause::Database),
    ] {
        assert_eq!(error::cause(50_000, class, message), cause, "{message}");
    }
    let in_memory = error::numbered(41_368, 16, "Accessing memory optimized tables");
    assert!(in_memory.message.contains("MEMORY_OPTIMIZED_ELEVATE_TO_SNAPSHOT = ON"));
}

#[test]
fn a_refusal_gets_its_constraint_s_code() {
    let conflict =
        |kind| format!("The INSERT statement conflicted with the {kind} constraint \"CHECK_1\".");
    let null = "Cannot insert the value NULL into column 'note', table 'shop.dbo.t'; column does not allow nulls.";
    let table = &layout(Mode::Insert).targets[0];
    let reason = |number, message: &str| error::reason(number, message, table, false);
    assert_eq!(reason(547, &conflict("CHECK")).code, "check");
    assert_eq!(reason(547, &conflict("FOREIGN KEY")).code, "foreign_key");
    assert_eq!(
        (&*reason(515, null).code, reason(515, null).column),
        ("not_null", Some("note".into()))
    );
}

/// One rule on `t (id int IDENTITY PRIMARY KEY, note varchar(9))`.
fn layout(mode: Mode) -> Layout {
    let types =
        [("id", ty("int", 4, 0), Filled::Sequence), ("note", ty("varchar", 9, 1252), Filled::Null)];
    let slot =
        |field: usize| Slot { field, ty: types[field].1.clone(), column: format!("f{field}") };
    let value = |column| Assignment { column, value: Formula(vec![Piece::Field(column)]) };
    let (name, declared) = (TableName { schema: "dbo".into(), name: "t\"".into() }, String::new());
    let table = Table {
        name,
        columns: Vec::from(types.clone().map(|(name, ty, filled)| Column {
            name: name.into(),
            declared: declared.clone(),
            ty,
            not_null: true,
            filled,
        })),
        primary_key: vec![0],
        uniques: vec![vec![0]],
        indexed: vec![0],
        ..Table::default()
    };
    let rule = BoundRule {
        target: 0,
        mode,
        when: None,
        key: vec![value(0)],
        values: if mode.inserts() { vec![value(0), value(1)] } else { Vec::new() },
        set: Vec::from_iter(mode.updates().then(|| value(1))),
        duplicates: Treatment::Mark,
        missing: Treatment::Mark,
        ..BoundRule::default()
    };
    let (fields, slots) = (vec!["id".into(), "note".into()], vec![slot(0), slot(1)]);
    Layout {
        dialect: &MssqlDialect,
        fields,
        slots,
        targets: vec![table],
        rules: vec![rule],
        reads_tables: false,
        sparse: false,
        is_keyed: false,
        is_followed: false,
        strays: Vec::new(),
        late: Vec::new(),
        stamp: Default::default(),
    }
}

/// With the names shortened.
fn plain(sql: &str) -> String {
    let sql = sql.replace(r#""dbo"."t""""#, "T").replace(r#""t""""#, "t").replace("longshore_", "");
    sql.replace('"', "").split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn sets_are_applied_with_update_insert_and_delete() {
    let (upsert, delete, work) =
        (layout(Mode::Upsert), layout(Mode::Delete), MssqlDialect.scratch_table());
    let set = |layout| {
        Sql::new(layout, Fields::Work).set(&layout.rules[0], &work, &Selection::range(1, 9))
    };
    let records = "FROM #pack AS w WHERE w.record BETWEEN 1 AND 9";

    assert_eq!(
        upsert.work_definition().to_owned(),
        "f0 int, f1 nvarchar(2000) COLLATE C, longshore_record bigint NOT NULL PRIMARY KEY, \
         longshore_source nvarchar(2000) COLLATE Latin1_General_BIN2, longshore_line bigint"
    );
    assert_eq!(
        plain(&set(&upsert).change.unwrap()),
        format!("UPDATE T SET note = CAST(w.f1 AS varchar(8000)) {records} AND t.id = w.f0")
    );
    assert_eq!(
        plain(&counted_insert(&set(&upsert).insert.unwrap(), &upsert.targets[0], &upsert.rules[0])),
        format!(
            "SET IDENTITY_INSERT T ON; INSERT INTO T (id, note) SELECT w.f0, CAST(w.f1 AS varchar(8000)) \
             {records} AND NOT EXISTS (SELECT 1 FROM T WHERE t.id = w.f0); SET @rows = @@ROWCOUNT; \
             SET IDENTITY_INSERT T OFF;"
        )
    );
    assert_eq!(
        plain(&set(&delete).change.unwrap()),
        format!("DELETE FROM T {records} AND t.id = w.f0")
    );
    assert!(Strategy::choose(&layout(Mode::Insert)).direct.is_none());
}

#[test]
fn a_record_that_ends_the_transaction_is_left_out_of_the_next_try() {
    let (layout, work, range) =
        (layout(Mode::Insert), MssqlDialect.scratch_table(), Selection::range(1, 9));
    let (routine, rollbacks) =
        (Routine::new(&layout, None, &work, &range, None), Rollbacks::default());
    let read = |refused: &[Datum]| {
        let counted = vec!["longshore_counted".into(), Datum::Integer(0)];
        let refused = [&["longshore_refused".into(), 5.into(), 0.into()], refused].concat();
        let (rows, mut outcome) =
            ([vec![refused], vec![counted; 5]].concat(), Outcome::new(&layout));
        let read = singly::read(&routine, &rows, &rollbacks, &mut outcome);
        read.map(|()| outcome.refusals[0].reason.message.clone()).map_err(|fault| fault.cause)
    };
    let error = |number: u64, state| [number.into(), 16.into(), "no".into(), Datum::Integer(state)];
    let skips =
        || plain(&singly::batch(&routine, &range, &rollbacks)).contains("IF @record IN (5)");

    assert_eq!(read(&error(2627, 1)), Ok("no (error 2627).".into()));
    assert_eq!(
        (read(&error(1205, -1)), read(&error(9002, 1))),
        (Err(Cause::Busy), Err(Cause::DiskFull))
    );
    assert!(!skips());
    assert_eq!(read(&error(245, -1)), Err(Cause::RolledBack));

    assert!(skips());
    assert_eq!(read(&[1.into()]), Ok("no (error 245).".into()));
    // A loop that broke off gives no counts.
    assert!(singly::read(&routine, &[], &rollbacks, &mut Outcome::new(&layout)).is_err());
}

#[test]
fn a_record_that_its_rule_marks_is_reported_with_the_mark_s_code() {
    let (work, range, rollbacks) =
        (MssqlDialect.scratch_table(), Selection::range(1, 9), Rollbacks::default());
    for (mode, code) in [(Mode::Insert, "duplicate"), (Mode::Update, "missing")] {
        let layout = layout(mode);
        let routine = Routine::new(&layout, None, &work, &range, None);
        let read = |code: &str| {
            let marked =
                vec!["longshore_refused".into(), 5.into(), 0.into(), 0.into(), code.into()];
            let rows = [vec![marked], vec![vec!["longshore_counted".into(), 0.into()]; 5]].concat();
            let mut outcome = Outcome::new(&layout);
            singly::read(&routine, &rows, &rollbacks, &mut outcome).ok()?;
            Some(outcome.refusals[0].reason.code.clone())
        };

        let batch = plain(&singly::batch(&routine, &range, &rollbacks));

        assert!(batch.contains(&format!("SELECT 'refused', @record, 0, 0, '{code}';")), "{batch}");
        assert_eq!([read(code), read("policy")], [Some(code.into()), None]);
    }
}

#[test]
fn an_expression_is_cast_to_no_length_and_fails_outside_its_code_page() {
    let cast = |name, code_page| MssqlDialect.cast("x", &ty(name, 8, code_page));
    assert_eq!(cast("nvarchar", 1252), "(CAST(x AS nvarchar(max)) COLLATE C)");
    assert_eq!(cast("binary", 0), "CAST(x AS varbinary(max))");
    let narrowed = "CAST(CAST(x AS nvarchar(max)) COLLATE C AS varchar(max))";
    assert_eq!(
        cast("varchar", 1252)
            .replace(narrowed, "N")
            .replace(" AS nvarchar(max)) AS varbinary(max))", "))"),
        "CASE WHEN 1 / CASE WHEN CAST(CAST(N)) <> CAST(CAST(x)) THEN 0 ELSE 1 END = 1 THEN N END"
    );
}

/// Whether a COLLATE applies to an expression that has one, other than through a derived table.
fn nests_collations(sql: &str) -> bool {
    // For each open parenthesis: whether what it holds so far has a COLLATE.
    let (mut open, mut last) = (vec![false], false);
    for token in sql.replace('(', " ( ").replace(')', " ) ").split_whitespace() {
        match token {
            "(" => open.push(false),
            ")" => {
                last = open.pop().unwrap();
                *open.last_mut().unwrap() |= last;
                continue;
            }
            "COLLATE" if last => return true,
            "COLLATE" => *open.last_mut().unwrap() = true,
            "longshore_e" => *open.last_mut().unwrap() = false,
            _ => {}
        }
        last = false;
    }
    false
}

#[test]
fn no_expression_gets_a_second_collation() {
    assert!(nests_collations("CAST((x COLLATE A) AS varchar(max)) COLLATE B"));
    for column in [ty("nvarchar", 8, 0), ty("varchar", 8, 1252), ty("varchar", 8, 932)] {
        let unknown = format!("upper((SELECT {}))", MssqlDialect.cast("NULL", &column));
        for sql in ["(x)", "(x COLLATE Greek_CI_AS)", &unknown] {
            let cast = MssqlDialect.cast(sql, &column);
            assert!(!nests_collations(&cast), "{cast}");
        }
        assert!(!nests_collations(&Fit::of(&column).misfit("value")));
    }
}

#[test]
fn xml_goes_without_the_declaration_of_its_encoding() {
    let column = ty("xml", 0, 0);
    for (given, expected) in [
        ("<?xml version='1.0' encoding='UTF-8'?><a>é</a>", "<a>é</a>"),
        ("\u{feff}<?xml version=\"1.0\"\nencoding=\"latin1\" ?><a/>", "<a/>"),
        ("<?xml-stylesheet encoding='x'?><a/>", "<?xml-stylesheet encoding='x'?><a/>"),
        ("<?xml encoding <a/><?b?>", "<?xml encoding <a/><?b?>"),
    ] {
        let mut row = Buffer::default();
        assert!(encode::field(longshore_format::Value::Text(given), &column, &mut row).is_ok());
        assert_eq!(encode::cells(&row).next(), Some(Cell::Text(expected)));
    }
}

#[test]
fn a_commit_is_flushed_unless_the_database_is_known_not_to_delay_it() {
    assert!(transaction::committing().contains("WHERE name = DB_NAME()"));
    let flushes =
        |durability| transaction::after_commit(&[4.into(), durability]).unwrap().is_some();
    assert_eq!(
        [0.into(), 1.into(), 2.into(), Datum::Null].map(flushes),
        [false, false, true, true]
    );
    assert!(transaction::after_commit(&[1.into(), 0.into()]).is_err());
}

#[test]
fn names_are_cut_at_128_units_and_hold_no_parameters() {
    assert_eq!(MssqlDialect.cut_name(&"é".repeat(200), 3), "é".repeat(125));
    assert_eq!(MssqlDialect.cut_name(&"𝄞".repeat(200), 3), "𝄞".repeat(62));
    assert_eq!(
        wire::numbered(r#""a$1'" = $1 AND '$2"' = $2"#, &[]),
        r#""a$1'" = @P1 AND '$2"' = @P2"#
    );
    assert_eq!(wire::numbered("$1, $2, $10", &[crate::Datum::Null, "".into()]), "NULL, @P2, @P10");
}
