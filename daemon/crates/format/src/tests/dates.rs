use super::*;

const BERLIN: &str = "time_zone = 'Europe/Berlin'";

#[test]
fn a_date_may_be_spelled_in_any_way_that_has_one_reading() {
    let spellings = "2026-02-03|2026/02/03|2026.2.3|20260203|2026-2-3|3 Feb 2026|Feb 3, 2026|\
                     03-FEB-2026|03Feb2026|February 3rd, 2026|2026-Feb-03|Tue, 3 Feb 2026|\
                     2026-02-03 00:00:00.000|2026-02-03T00:00:00+09:00";
    for input in spellings.split('|') {
        assert_converts("", Kind::Date, &[(input, "2026-02-03")]);
    }
}

#[test]
fn a_date_must_exist_and_lose_nothing() {
    let cases = [
        ("0001-01-01", "0001-01-01"),
        ("0007-04-09", "0007-04-09"),
        ("9999-12-31", "9999-12-31"),
        ("2024-02-29", "2024-02-29"),
        ("2026-02-29", "invalid_date"),
        ("0000-00-00", "invalid_date"),
        ("0000-01-01", "invalid_date"),
        ("2026-02", "invalid_date"),
        ("Mon, 3 Feb 2026", "invalid_date"),
        ("2026-02-03 00:00:01", "time_in_date"),
    ];
    assert_converts("", Kind::Date, &cases);
    assert_converts("null = ['0000-00-00']", Kind::Date, &[("0000-00-00", "NULL")]);
}

#[test]
fn a_date_with_several_readings_asks_for_a_format() {
    for input in ["03/02/2026", "13.02.2026", "26-02-03", "03-Feb-26", "2/3/2026 10:11"] {
        let problem = convert("", &Kind::Timestamp, input).unwrap_err();
        assert_eq!(problem.code, "ambiguous_date", "for {input}");
        assert!(problem.message.contains("format.date_format"));
    }
}

#[test]
fn a_date_format_serves_dates_and_timestamps_beside_iso() {
    let table = "date_format = '%d/%m/%Y'";
    let cases = [
        ("3/2/2026", "2026-02-03"),
        ("09/04/0007", "0007-04-09"),
        ("2026-02-03", "2026-02-03"),
        ("02/13/2026", "invalid_date"),
        ("03/02/26", "invalid_date"),
    ];
    assert_converts(table, Kind::Date, &cases);
    assert_converts(table, Kind::Timestamp, &[("03/02/2026 1:02 PM", "2026-02-03 13:02:00")]);
    let cases = [("02/03/26", "2026-02-03"), ("02/03/2026", "invalid_date")];
    assert_converts("date_format = '%m/%d/%y'", Kind::Date, &cases);
}

#[test]
fn one_column_is_never_read_in_two_orders() {
    let cases = [("2026-02-03", "2026-03-02"), ("2026-02-13", "invalid_date")];
    assert_converts("date_format = '%Y-%d-%m'", Kind::Date, &cases);
    let table = "date_format = '%d/%m/%Y'\ntimestamp_format = '%m/%d/%Y %I:%M %p'";
    let cases = [
        ("02/03/2026 01:02 PM", "2026-02-03 13:02:00"),
        ("13/02/2026 01:02 PM", "invalid_timestamp"),
    ];
    assert_converts(table, Kind::Timestamp, &cases);
}

#[test]
fn a_timestamp_format_may_hold_an_offset_or_count_seconds() {
    let cases = [("03/Feb/2026:10:11:12 +0100", "2026-02-03 09:11:12+00:00")];
    assert_converts("timestamp_format = '%d/%b/%Y:%T %z'", Kind::TimestampTz, &cases);
    assert_converts(
        "timestamp_format = '%s'",
        Kind::Timestamp,
        &[("86401", "1970-01-02 00:00:01")],
    );
}

#[test]
fn timestamps_take_the_usual_clocks() {
    let cases = [
        ("2026-02-03T10:11:12", "2026-02-03 10:11:12"),
        ("2026-02-03 10:11", "2026-02-03 10:11:00"),
        ("2026-02-03", "2026-02-03 00:00:00"),
        ("20260203T101112Z", "2026-02-03 10:11:12"),
        ("20260203101112", "2026-02-03 10:11:12"),
        ("Feb  3 2026 12:05AM", "2026-02-03 00:05:00"),
        ("2026-02-03 24:00:00", "2026-02-04 00:00:00"),
        ("2016-12-31 23:59:60", "2017-01-01 00:00:00"),
        ("2026-02-03 24:00:01", "invalid_timestamp"),
        ("2026-02-03 13:00 PM", "invalid_timestamp"),
        ("2026-02-03 10:11:12 EST", "invalid_timestamp"),
    ];
    assert_converts("", Kind::Timestamp, &cases);
}

#[test]
fn fractions_round_to_microseconds_with_ties_to_even() {
    let cases = [
        ("10:11:12.500", "10:11:12.5"),
        ("10:11:12.1234567", "10:11:12.123457"),
        ("10:11:12.0000005", "10:11:12"),
        ("10:11:12.0000015", "10:11:12.000002"),
        ("10:59:59.9999999", "11:00:00"),
        ("23:59:59.9999999", "24:00:00"),
        ("23:59:60.5", "out_of_range"),
    ];
    assert_converts("", Kind::Time, &cases);
}

#[test]
fn a_time_with_an_offset_needs_a_zone_whose_clocks_never_change() {
    let cases = [("2 pm", "14:00:00"), ("00:30+01", "23:30:00"), ("14", "invalid_time")];
    assert_converts("", Kind::Time, &cases);
    assert_converts(BERLIN, Kind::Time, &[("10:00Z", "invalid_time")]);
}

#[test]
fn offsets_and_the_zone_meet_in_either_direction() {
    let cases = [
        ("2026-07-01 12:00:00", "2026-07-01 10:00:00+00:00"),
        ("2026-07-01 12:00:00 UTC", "2026-07-01 12:00:00+00:00"),
        ("2026-07-01 12:00:00-0330", "2026-07-01 15:30:00+00:00"),
    ];
    assert_converts(BERLIN, Kind::TimestampTz, &cases);
    assert_converts(BERLIN, Kind::Timestamp, &[("2026-07-01T12:00Z", "2026-07-01 14:00:00")]);
    assert_converts("", Kind::Timestamp, &[("2026-07-01T12:00+05:30", "2026-07-01 06:30:00")]);
}

#[test]
fn a_time_that_a_clock_change_skips_or_repeats_is_no_instant() {
    let (skipped, repeated) = ("2023-03-26 02:30", "2023-10-29 02:30");
    let cases = [(skipped, "skipped_local_time"), (repeated, "repeated_local_time")];
    assert_converts(BERLIN, Kind::TimestampTz, &cases);
    assert_converts(BERLIN, Kind::Timestamp, &[(repeated, "2023-10-29 02:30:00")]);
}

#[test]
fn the_first_and_last_days_convert_between_zones() {
    let cases = [
        ("9999-12-31 23:59:59", "9999-12-31 22:59:59+00:00"),
        ("9999-12-31 23:59:59.999999Z", "9999-12-31 23:59:59.999999+00:00"),
        ("9999-12-31 23:59:59-01", "10000-01-01 00:59:59+00:00"),
        ("10000-01-01 00:30", "9999-12-31 23:30:00+00:00"),
        ("0001-01-01 00:00:00", "0001-12-31 23:06:32+00:00 BC"),
    ];
    assert_converts(BERLIN, Kind::TimestampTz, &cases);
    assert_converts(BERLIN, Kind::Timestamp, &[("9999-12-31 22:00Z", "9999-12-31 23:00:00")]);
}

#[test]
fn a_count_since_1970_may_be_negative_or_have_a_fraction() {
    let cases = [
        ("-1", "1969-12-31 23:59:59.999"),
        ("1767225600000.5", "2026-01-01 00:00:00.0005"),
        ("253402300799999", "9999-12-31 23:59:59.999"),
        ("253402300800000", "invalid_timestamp"),
        (&"9".repeat(50), "invalid_timestamp"),
    ];
    assert_converts("timestamp_format = 'epoch_ms'", Kind::Timestamp, &cases);
}
