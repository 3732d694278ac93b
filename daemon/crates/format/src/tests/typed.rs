//! A row's typed value converts exactly as its text does.

use super::*;
use longshore_model::packed_rows::Cell;
use longshore_plugin_api::Field as Typed;

fn cells() -> Vec<Cell<'static>> {
    let mut scattered =
        (0_u64..).map(|n| xxhash_rust::xxh3::xxh3_64(&n.to_le_bytes()).cast_signed());
    let mut any = || scattered.next().unwrap();
    let mut fields = vec![Typed::Null, Typed::Boolean(true), Typed::Boolean(false)];
    fields.extend([&b""[..], b"ab", b"\xFF", &[7; 16]].map(Typed::Bytes));
    let numbers =
        [0, 1, -1, 5, 100, 999, 1000, -32_769, 99_999, 100_000, 20_260_203, i64::MIN, i64::MAX];
    for number in numbers.into_iter().chain((0..20).map(|shift| any() >> (3 * shift))) {
        fields.push(Typed::Integer(number));
        fields.extend(
            [-2, 0, 2, 3, 18, 39, 40]
                .map(|scale| Typed::Decimal { unscaled: number.into(), scale }),
        );
    }
    for unscaled in [i128::MIN, i128::MAX, 1 << 64] {
        fields.extend([0, 10, 39].map(|scale| Typed::Decimal { unscaled, scale }));
    }
    for number in [0.0, -0.0, 0.1, 0.99 * 3.0, 3.0, 1e300, 5e-324, f64::INFINITY, -f64::NAN] {
        fields.extend([Typed::Float64(number), Typed::Float32(number as f32)]);
    }
    const DAY: i64 = 86_400;
    let (first, last) = (-719_162 * DAY, 2_932_897 * DAY - 1);
    // In Berlin, the clocks skip the first of these and repeat the second.
    let changes = [1_774_751_400, 1_792_895_400];
    let edges = [0, -1, first, first - 1, last, last + 1, last - 2 * DAY, i64::MIN, i64::MAX];
    for seconds in edges.into_iter().chain(changes).chain((0..20).map(|_| any() % last)) {
        fields.push(Typed::Date(seconds.div_euclid(DAY) as i32));
        for nanos in [0, 500, 123_456_000, 999_999_999] {
            fields.extend([Typed::Timestamp { seconds, nanos }, Typed::Instant { seconds, nanos }]);
            fields.push(Typed::Time(seconds % (DAY + 1) * 1_000_000_000 + i64::from(nanos)));
        }
    }
    fields.push(Typed::Time(DAY * 1_000_000_000));
    let texts = [&b""[..], b" a ", b"1", b"abcd", "ééé".as_bytes(), b"\xFF", b"a\0", b"\\x41"];
    fields.into_iter().map(Cell::Typed).chain(texts.map(Cell::Text)).collect()
}

#[test]
fn every_cell_gives_the_value_or_the_problem_of_its_text_in_every_column_under_any_settings() {
    let types = "smallint; bigint; numeric; numeric(5,2); numeric(3,3); numeric(2,4); numeric(4,-2); \
                 numeric(38,10); double; boolean; text; varchar(3); date; time; timestamp; \
                 timestamptz; uuid; json; blob";
    let kinds: Vec<_> = types.split(';').map(kind).chain([Kind::Float32, Kind::Other]).collect();
    let settings = [
        "",
        "null = ['1', 'true', '1970-01-01', '\\x6162', 'abcd']",
        "time_zone = 'Europe/Berlin'",
        "time_zone = '-05:30'",
        "date_format = '%Y-%d-%m'",
        "timestamp_format = '%Y-%d-%m %H:%M:%S'",
        "decimal = ','\nthousands = '.'",
        "trim = true\ncut_at = 2\nplaceholders = ['100000', '1', '10000-01-01']",
    ];
    let cells = cells();
    for (keys, keeps_times_whole) in settings.iter().flat_map(|keys| [(keys, false), (keys, true)])
    {
        let [mut typed, mut spelled] = [(); 2].map(|()| {
            let format = format(&format!("[field.a]\n{keys}"));
            let mut converter = Converter::for_field(&format, "a").unwrap().unwrap();
            if keeps_times_whole {
                converter.keep_times_whole();
            }
            converter.spelled(Spelling::Rows)
        });
        for &cell in &cells {
            let mut text = Vec::new();
            let quoted = cell.spell(&mut text);
            for kind in &kinds {
                let (found, expected) = (
                    typed.convert_cell(kind, cell),
                    spelled.convert(kind, Field { bytes: &text, quoted }),
                );
                // As text, NaN equals itself and 0 differs from -0.
                assert_eq!(
                    format!("{found:?}"),
                    format!("{expected:?}"),
                    "{cell:?} as {kind:?} with {keys}"
                );
            }
        }
    }
}
