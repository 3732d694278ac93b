use super::*;

#[test]
fn integers_are_whole_and_in_range() {
    let cases = [
        (" +5\t", "5"),
        ("-007", "-7"),
        ("5.00", "5"),
        ("-9223372036854775808", "-9223372036854775808"),
        ("9223372036854775807", "9223372036854775807"),
        ("9223372036854775808", "out_of_range"),
        ("5.5", "invalid_integer"),
        ("1.23457E+11", "invalid_integer"),
        ("-", "invalid_integer"),
        ("0x10", "invalid_integer"),
    ];
    assert_converts("", kind("bigint"), &cases);
    assert_converts("", kind("tinyint"), &[("255", "255"), ("300", "out_of_range")]);
    assert_converts("", kind("smallint"), &[("70000", "out_of_range")]);
}

#[test]
fn decimals_keep_every_digit() {
    let cases = [
        ("922337203685477.5807", "922337203685477.5807"),
        ("-001.50", "-1.50"),
        (".5", "0.5"),
        ("5.", "5"),
        ("-0.00", "0.00"),
        ("1.50e1", "15.0"),
        ("12E3", "12000"),
        ("-1.2e-3", "-0.0012"),
        ("1e99999999999", "out_of_range"),
        (".", "invalid_number"),
        ("1e", "invalid_number"),
        ("NaN", "NaN"),
        ("-inf", "-Infinity"),
        ("nano", "invalid_number"),
    ];
    assert_converts("", kind("numeric"), &cases);
}

#[test]
fn a_decimal_that_does_not_fit_is_refused_and_never_rounded() {
    let (large, fine) = ("out_of_range", "too_many_decimals");
    let cases = [("999.99", "999.99"), ("1.2300", "1.2300"), ("1000", large), ("1.235", fine)];
    assert_converts("", kind("decimal(5,2)"), &cases);
    let cases = [("9900", "9900"), ("0", "0"), ("10000", large), ("150", fine)];
    assert_converts("", kind("numeric(2,-2)"), &cases);
    let cases = [("0.0099", "0.0099"), ("0", "0"), ("0.01", large), ("0.00001", fine)];
    assert_converts("", kind("numeric(2,4)"), &cases);
}

#[test]
fn other_marks_need_a_setting_and_the_problem_names_it() {
    for sql_type in ["int", "numeric", "real"] {
        let problem = convert("", &kind(sql_type), "1,5").unwrap_err();
        assert!(problem.message.contains("it is 1.5 with format.decimal = \",\""));
    }
    let german = "decimal = ','\nthousands = '.'";
    assert_converts(german, kind("numeric"), &[("-1.234.567,80", "-1234567.80"), (",5", "0.5")]);
    assert_converts(german, kind("int"), &[("1.000", "1000"), ("5,0", "5")]);
    assert_converts(german, kind("real"), &[("1,5e3", "1500"), ("-inf", "-Infinity")]);
    assert_converts("decimal = ','", kind("numeric"), &[("1.5", "invalid_number")]);
    assert_converts("thousands = ' '", kind("int"), &[("1 234\u{a0}567", "1234567")]);
}

#[test]
fn thousands_marks_must_stand_between_groups() {
    let table = "thousands = ','";
    assert_converts(table, kind("numeric"), &[("12,34,567", "1234567"), ("1234", "1234")]);
    for input in ["1,5", "1,2345", "1234,567", ",123", "0,123", "1,234,", "1,23,456,789", "1.2,345"]
    {
        assert_converts(table, kind("numeric"), &[(input, "invalid_number")]);
    }
}

#[test]
fn floats_neither_overflow_nor_vanish() {
    let cases = [
        ("0.1", "0.1"),
        ("1e308", "1e308"),
        ("5e-324", "5e-324"),
        ("0e999", "0"),
        ("nan", "NaN"),
        ("Infinity", "Infinity"),
        ("1e309", "out_of_range"),
        ("1e-400", "out_of_range"),
        ("1.2.3", "invalid_number"),
    ];
    assert_converts("", Kind::Float64, &cases);
    let cases = [("0.1", "0.1"), ("1e39", "out_of_range"), ("1e-50", "out_of_range")];
    assert_converts("", Kind::Float32, &cases);
}

#[test]
fn an_exponent_is_whole_unless_its_zeros_may_hide_digits() {
    let lost = "invalid_integer";
    let cases = [
        ("1e+05", "100000"),
        ("-1.2e+07", "-12000000"),
        ("1E+05", "100000"),
        ("1.0E7", "10000000"),
    ];
    assert_converts("", kind("bigint"), &cases);
    let cases = [
        ("1.001E+03", "1001"),
        ("4E+15", lost),
        ("1.20E+08", lost),
        ("1.23457e+06", lost),
        ("1e19", "out_of_range"),
    ];
    assert_converts("", kind("bigint"), &cases);
}

#[test]
fn rounding_takes_a_half_away_from_zero_and_carries() {
    let cases = [
        ("1.005", "1.01"),
        ("-1.004", "-1.00"),
        ("-0.004", "0.00"),
        ("99.995", "100.00"),
        ("5e-3", "0.01"),
    ];
    assert_converts("round = true", kind("decimal(5,2)"), &cases);
    let cases =
        [("150", "200"), ("49.9", "0"), ("50", "100"), ("5", "0"), ("9950", "out_of_range")];
    assert_converts("round = true", kind("numeric(2,-2)"), &cases);
    assert_converts("round = true", kind("tinyint"), &[("-2.5", "-3"), ("255.5", "out_of_range")]);
}

#[test]
fn an_amount_has_one_sign_and_one_currency_at_most() {
    let cases = [("$-1", "-1"), ("(€ 1.5)", "-1.5"), ("1.5 €", "1.5"), ("+$1", "1"), ("1−", "-1")];
    assert_converts("", kind("numeric"), &cases);
    for input in ["(1", "1)", "()", "$", "-(1)", "(+1)", "$1€", "--1", "1--", "1-2", "- 1", "1%"]
    {
        assert_converts("", kind("numeric"), &[(input, "invalid_number")]);
    }
}
