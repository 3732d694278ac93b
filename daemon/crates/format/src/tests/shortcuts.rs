//! Each short cut gives what the general way gives, on input that is drawn at random.

use super::*;
use crate::delimited::{Dialect, Line, Scanner};
use fastrand::Rng;
use jiff::civil::{Date, Time};

/// Up to `most` of the pieces, joined.
fn drawn(random: &mut Rng, pieces: &[&[u8]], most: usize) -> Vec<u8> {
    let count = random.usize(..=most);
    (0..count).flat_map(|_| pieces[random.usize(..pieces.len())]).copied().collect()
}

/// Lines of mostly two fields, some of them quoted, long, broken or not text.
fn lines(random: &mut Rng, delimiter: &str, count: usize) -> Vec<u8> {
    let plain: [&[u8]; 5] = [b"a", b"12", b" ", "é€".as_bytes(), &[b'x'; 29]];
    let odd: [&[u8]; 9] =
        [b"a", b"\"", b"\"\"", b"\n", b"\r", b"\0", b"\xC3", b"\\", delimiter.as_bytes()];
    let mut text = Vec::new();
    for _ in 0..count {
        for field in 0..[2, 2, 2, 2, 1, 3, 70][random.usize(..7)] {
            text.extend(delimiter.bytes().filter(|_| field > 0));
            let quote = ["", "", "\""][random.usize(..3)].as_bytes();
            let pieces = if random.u8(..40) == 0 { &odd[..] } else { &plain };
            text.extend([quote, &drawn(random, pieces, 3), quote].concat());
        }
        text.extend(["\n", "\n", "\r\n", "\r"][random.usize(..4)].bytes());
    }
    text
}

#[test]
fn a_plain_line_is_scanned_as_any_line_is() {
    let mut random = Rng::with_seed(1);
    let settings = ["", "quote = ''", "quote = 'a'", "max_record_size = 64"].map(format);
    for _ in 0..20_000 {
        let delimiter = [",", ",", " ", "\t", "\0"][random.usize(..5)];
        let dialect = Dialect::new(&settings[random.usize(..settings.len())], delimiter);
        let mut data = lines(&mut random, delimiter, 2);
        data.truncate(random.usize(..3 * data.len()));
        let (last, [mut quick, mut general]) =
            (random.bool(), [(); 2].map(|()| Scanner::default()));
        let told = |line: Result<Option<Line>>, scanner: &Scanner| {
            let line = line.map_err(|fault| fault.message)?.map(|it| {
                (it.length, it.extent, it.breaks, it.count, it.misquote.map(|it| it.describe()))
            });
            Ok::<_, String>((line, format!("{:?}", scanner.spans)))
        };

        let found = told(quick.scan(&dialect, &data, last), &quick);

        let expected = told(general.scan_any(&dialect, &data, last), &general);
        assert_eq!(found, expected, "{}", data.escape_ascii());
    }
}

#[test]
fn pending_records_and_their_cursors_are_those_that_are_read_one_by_one() {
    let mut random = Rng::with_seed(1);
    let settings = [
        "",
        "escape = '\\'",
        "type = 'fixed'\nwidths = [2, 90]",
        "type = 'jsonl'\nfields = ['a', 'b']",
    ];
    for turn in 0..200 {
        let format = format(settings[turn % settings.len()]);
        let input = [b"a,b\n", &lines(&mut random, ",", 60)[..]].concat();
        let size = [7, 300, 20_000][random.usize(..3)];
        let reader = || open(&format, &[&input], size, &Cursor::default());
        let (mut quick, mut general) = (reader(), reader());
        let step = |records: &mut Records<Blocks>| match records.read(Duration::ZERO) {
            Ok(Step::End) => Err("the end".to_owned()),
            Ok(Step::Record(record)) => Ok(describe(&record, 2)),
            Ok(step) => Ok(format!("{step:?}")),
            Err(fault) => Err(fault.message),
        };
        loop {
            let stopped = quick.read_pending(|record| {
                assert_eq!(Ok(describe(record, 2)), step(&mut general));
                let known = record.text.len().min(record.raw.len());
                assert_eq!(record.text.as_bytes()[..known], record.raw[..known]);
                assert!(!record.text.contains('\0'));
                random.u8(..9) == 0
            });
            assert_eq!(quick.cursor(), general.cursor());
            let next = stopped.map_err(|fault| fault.message).and_then(|_| step(&mut quick));
            assert_eq!(next, step(&mut general));
            if next.is_err() {
                break;
            }
        }
    }
}

#[test]
fn ranges_hold_the_records_that_are_read_one_by_one() {
    let mut random = Rng::with_seed(1);
    let settings = [
        "",
        "escape = '\\'",
        "keep_empty_rows = true",
        "terminator = '12'",
        "max_record_size = 2000",
        "type = 'fixed'\nwidths = [2, 90]\nfields = ['a', 'b']\nterminator = '12'",
        "type = 'jsonl'\nfields = ['a', 'b']",
    ];
    let mut compared = 0;
    for turn in 0..350 {
        let format = format(settings[turn % settings.len()]);
        let header =
            ["a,b", "a, b"][turn % 2].to_owned() + format.terminator.as_deref().unwrap_or("\n");
        let mut input = [header.as_bytes(), &lines(&mut random, ",", 60)].concat();
        input.truncate(input.len() - random.usize(..3));
        let size = [7, 300, 20_000][random.usize(..3)];
        let reader = || open(&format, &[&input], size, &Cursor::default());
        let (expected, mut records) = (transcribe(reader()).0, reader());
        while let Ok(Step::Idle) = records.read(Duration::ZERO) {}
        let mut found = vec![expected[0].clone()];
        loop {
            let (mut range, mut skimmed) = (records.range(Vec::new()), Vec::new());
            let stopped = records.skim_pending(&mut range, |record| {
                skimmed.push((record.raw.to_vec(), record.is_empty));
                random.u8(..9) == 0
            });
            let take = |record: &Record| {
                assert_eq!(skimmed.remove(0), (record.raw.to_vec(), record.shape == Shape::Empty));
                found.push(describe(record, 2));
                false
            };
            range.read(take).unwrap();
            assert_eq!(skimmed, []);
            match stopped {
                Err(fault) => break found.push(format!("Format fault: {}", fault.message)),
                // The feed is never idle twice in a row, so two refusals are the part's end.
                Ok(false) if !(0..2).any(|_| records.read_more(Duration::ZERO).unwrap()) => {
                    // A last line that may be a total is never skimmed.
                    let end = loop {
                        match records.read(Duration::ZERO) {
                            Ok(Step::Record(record)) => found.push(describe(&record, 2)),
                            Ok(_) => break format!("end 0 {}", input.len()),
                            Err(fault) => break format!("Format fault: {}", fault.message),
                        }
                    };
                    break found.push(end);
                }
                Ok(_) => {}
            }
        }
        assert_eq!(found, expected, "{}", input.escape_ascii());
        compared += found.len();
    }
    assert!(compared > 10_000, "{compared}");
}

/// A field that is, or nearly is, in the plainest spelling of some type.
fn near_plain(random: &mut Rng) -> Vec<u8> {
    let digits = |random: &mut Rng, most| drawn(random, &[b"0", b"0", b"1", b"5", b"9"], most);
    let (year, month, day) =
        (random.u16(..3) * random.u16(..5000), random.u8(..14), random.u8(..33));
    let date = format!("{year:04}-{month:02}-{day:02}");
    let time = format!("{:02}:{:02}:{:02}", random.u8(..26), random.u8(..62), random.u8(..62));
    let sign = drawn(random, &[b"-", b"-", b"+"], 1);
    let mut field = match random.u8(..6) {
        0 => [sign, digits(random, 6)].concat(),
        1 => [sign, digits(random, 21)].concat(),
        2 => [sign, digits(random, 4), vec![b'.'], digits(random, 4)].concat(),
        3 => date.into(),
        4 => [date, time].join([" ", "T"][random.usize(..2)]).into(),
        _ => drawn(random, &[b"a", b"NA", b" ", "é".as_bytes()], 4),
    };
    if random.u8(..4) == 0 {
        field.insert(random.usize(..=field.len()), b" 0.,-e:/\0\xFF"[random.usize(..10)]);
    }
    if random.u8(..4) == 0 { [b"\"", &field[..], b"\""].concat() } else { field }
}

#[test]
fn a_shortcut_gives_the_converters_value_or_declines() {
    let types = "smallint; bigint; numeric; numeric(5,2); numeric(3,3); numeric(3); numeric(2,4); \
                 numeric(4,-2); text; varchar(3); date; timestamp; timestamptz; double; blob";
    let settings = [
        "",
        "null = ['NA', ' a']",
        "null = ['1', '0.5', '0001-01-01']",
        "time_zone = 'Europe/Berlin'",
        "date_format = '%Y-%d-%m'",
        "date_format = '%d/%m/%Y'",
        "decimal = ','\nthousands = '.'",
        "trim = true",
        "cut_at = 2\nplaceholders = ['1', 'NA']",
    ];
    let (mut random, mut input) = (Rng::with_seed(1), b"a|b\n".to_vec());
    (0..2000).for_each(|_| input.extend([b"x|", &near_plain(&mut random)[..], b"\n"].concat()));
    for (keys, name) in settings.iter().flat_map(|keys| types.split("; ").map(move |it| (keys, it)))
    {
        let (format, kind) = (format(&format!("delimiter = '|'\n[field.b]\n{keys}")), kind(name));
        let mut converter = Converter::for_field(&format, "b").unwrap().unwrap();
        let (shortcut, mut taken) = (converter.shortcut(&kind), 0);
        let mut records = open(&format, &[&input], 1 << 20, &Cursor::default());
        while !matches!(records.read(Duration::ZERO).unwrap(), Step::End) {
            let compare = |record: &Record| {
                record.by_shortcut(1, &shortcut, |value| {
                    let expected = record.convert(1, &kind, &mut converter);
                    assert_eq!(Ok(value), expected, "{:?} as {name} with {keys}", record.field(1));
                    taken += usize::from(value != Value::Null);
                });
                false
            };
            records.read_pending(compare).unwrap();
        }
        let has_none = ["numeric(2,4)", "numeric(4,-2)", "timestamptz", "double", "blob"];
        assert!(!keys.is_empty() || (taken == 0) == has_none.contains(&name), "{taken} as {name}");
    }
}

#[test]
fn a_timestamps_digits_are_those_that_the_calendar_writes() {
    let mut random = Rng::with_seed(1);
    for _ in 0..5000 {
        let date = Date::new(random.i16(1..=9999), random.i8(1..=12), random.i8(1..=28)).unwrap();
        let time = Time::new(random.i8(0..24), random.i8(0..60), random.i8(0..60), 0).unwrap();

        assert_eq!(timestamp_text(date.to_datetime(time)), format!("{date} {time}").as_bytes());
    }
}
