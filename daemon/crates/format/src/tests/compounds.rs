//! Arrays, ranges and rows.

use super::*;

const GERMAN: &str = "date_format = '%d.%m.%Y'\ndecimal = ','\ntime_zone = '+01:00'\nnull = ['-']";

fn array(of: Kind) -> Kind {
    Kind::Compound(Compound::Array(of.into()))
}

fn range(of: Kind) -> Kind {
    Kind::Compound(Compound::Range(of.into()))
}

#[test]
fn an_array_keeps_its_shape_and_its_nulls() {
    let cases = [
        ("{}", "{}"),
        (r#"{ 3.2.2026 , "4.2.2026",null, -}"#, r#"{"2026-02-03","2026-02-04",NULL,NULL}"#),
        (r"[0:0][1:1]={{3\.2.2026}}", r#"[0:0][1:1]={{"2026-02-03"}}"#),
        (r#"{"NULL"}"#, "invalid_date"),
        ("{30.2.2026}", "invalid_date"),
    ];
    assert_converts(GERMAN, array(Kind::Date), &cases);
}

#[test]
fn a_range_keeps_its_brackets_and_its_missing_bounds() {
    let cases = [
        ("Empty", "Empty"),
        ("(,)", "(,)"),
        (r#"["1,5", 2]"#, r#"["1.5","2"]"#),
        (r#"(,"1,505")"#, "too_many_decimals"),
    ];
    assert_converts(GERMAN, range(kind("decimal(5,2)")), &cases);
}

#[test]
fn quotes_nest_and_other_elements_stay_as_written() {
    let row = Kind::Compound(Compound::Row(vec![Kind::Other, range(Kind::Date)]));
    let cases = [(r#"(" a""\\","[3.2.2026,)")"#, r#"(" a\"\\","[\"2026-02-03\",)")"#)];
    assert_converts(GERMAN, row, &cases);
}

#[test]
fn a_literal_that_is_cut_short_or_runs_on_is_rejected() {
    let multirange = Kind::Compound(Compound::Multirange(Kind::Float64.into()));
    for (kind, inputs) in [
        (array(Kind::Float64), &["1", "{1", r#"{"1}"#, r#"{"1""2"}"#, r#"{1"2"}"#, r"{1\"][..]),
        (range(Kind::Float64), &["[1", "[1]", "[1,2,3]", "[1,2] x", "emptyé", "ééé"]),
        (multirange, &["{", "{[1,2)", "{x}", "[1,2)"]),
    ] {
        for input in inputs {
            assert_converts("", kind.clone(), &[(input, "invalid_value")]);
        }
    }
}

#[test]
fn a_time_with_no_offset_gets_the_zones_if_that_has_only_one() {
    let kind = Kind::Compound(Compound::TimeTz);
    let cases = [("2 pm", "14:00:00+01:00:00"), ("24:00-0330", "24:00:00-03:30:00")];
    assert_converts(GERMAN, kind.clone(), &cases);
    assert_converts("time_zone = 'Europe/Berlin'", kind, &[("14:00", "invalid_time")]);
}

#[test]
fn money_is_neither_rounded_nor_read_in_another_notation() {
    let kind = Kind::Compound(Compound::Money);
    assert_converts(GERMAN, kind.clone(), &[("1,50", "1.50"), ("$1.50", "invalid_number")]);
    let cases = [
        ("-$1,234.50", "-$1,234.50"),
        ("1,50", "invalid_number"),
        ("1.005", "too_many_decimals"),
        ("$1.005", "too_many_decimals"),
    ];
    assert_converts("", kind, &cases);
}
