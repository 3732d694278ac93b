use super::decoding::{encode, gzip, zstd};
use super::*;
use longshore_host::{Feed, Modules, Placement};
use longshore_model::fault::Cause;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use std::fs;
use std::path::Path;

#[test]
fn each_part_has_its_own_header_delimiter_and_line_numbers() {
    let lines = read_every_way(&format(""), &[b"a,b\n1,2", b"", b"b;a\n3;4\n"], &[1, 3, 100]);
    let last = "[b/a] (delimiter \";\")";
    assert_eq!(lines, ["[a/b]", "2: 1/2", "end 0 7", "end 1 0", last, "2: 3/4", "end 2 8"]);
}

fn files(dir: &Path, ended: &[String], from: &Cursor) -> Result<Records<Feed>> {
    let (options, context) =
        (serde_json::json!({ "path": "*.csv" }), longshore_plugin_api::Context::at(dir));
    let mut feed = Modules::default().open(
        "file",
        Placement::Here,
        &options,
        &context,
        &Default::default(),
    )??;
    for end in ended.iter().filter_map(|line| line.strip_prefix("end ")) {
        let (name, fingerprint) = end.split_once(".csv ").unwrap();
        feed.settle(&format!("{name}.csv"), fingerprint)?;
    }
    Records::new(feed, &Format::default(), names(), from)
}

#[test]
fn files_resume_after_every_step() {
    let dir = tempfile::tempdir().unwrap();
    let contents = ["\u{feff}a,b\n1,2\n3,4", "", "a,b", "x\n5\n6\n", "b;a\r7;8\r"];
    for (name, content) in contents.iter().enumerate() {
        fs::write(dir.path().join(format!("{name}.csv")), content).unwrap();
    }
    let (whole, cursors) = transcribe(files(dir.path(), &[], &Cursor::default()).unwrap());
    assert_eq!(whole.len(), 14);
    for (done, cursor) in cursors {
        let resumed = files(dir.path(), &whole[..done], &cursor).unwrap();
        assert_eq!(unstamped(&transcribe(resumed).0), unstamped(&remainder(&whole, done)));
    }
}

/// A fingerprint ends with the file's stamp, but only once the file is old enough to trust that.
fn unstamped(lines: &[String]) -> Vec<&str> {
    let stamp_of = |line: &str| line.rfind(' ').filter(|_| line.starts_with("end "));
    lines.iter().map(|line| &line[..stamp_of(line).unwrap_or(line.len())]).collect()
}

#[test]
fn a_change_to_a_file_whose_end_is_still_owed_is_noticed() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("0.csv"), "a,b\n1,2").unwrap();
    let (whole, cursors) = transcribe(files(dir.path(), &[], &Cursor::default()).unwrap());
    assert_eq!(whole[..cursors[1].0], ["[a/b]", "2: 1/2"]);

    fs::write(dir.path().join("0.csv"), "a,b\n1,23").unwrap();
    let fault = files(dir.path(), &[], &cursors[1].1).err().unwrap();
    assert_eq!(fault.cause, Cause::SourceChanged);
}

/// Text that is mostly structure in one dialect or another.
fn awkward(length: usize) -> impl Strategy<Value = String> {
    let pieces =
        ["a", "b", "é", "§", " ", ",", ";", "\t", "|", "~", "\"", "'", "\\", "\r", "\n", "N"];
    vec(select(pieces.to_vec()), 0..length).prop_map(|pieces| pieces.concat())
}

fn dialect() -> impl Strategy<Value = Format> {
    let delimiter = select(vec![",", ";", "\t", " ", "||", "§", ", "]);
    let terminator = select(vec![None, None, Some("\r\n"), Some("~"), Some("~|\n")]);
    let (quote, escape) = (select(vec!["\"", "'"]), select(vec![None, Some("\\")]));
    (delimiter, terminator, quote, escape, any::<bool>(), any::<bool>()).prop_map(
        |(delimiter, terminator, quote, escape, header, trim)| Format {
            delimiter: Some(delimiter.into()),
            terminator: terminator.map(Into::into),
            quote: quote.into(),
            escape: escape.map(Into::into),
            null: vec!["N".into()],
            header,
            trim,
            ..Format::default()
        },
    )
}

/// An encoding, whether a byte-order mark names it instead of the job, and a compression.
type Packing = (&'static str, bool, u8);

fn packing() -> impl Strategy<Value = Packing> {
    let labels = ["utf-8", "utf-16le", "utf-16be", "windows-1252", "gb18030", "iso-2022-jp"];
    (select(labels.to_vec()), any::<bool>(), 0..4_u8)
}

fn pack(text: &str, (label, marked, compression): Packing, format: &mut Format) -> Vec<u8> {
    let marked = marked && label.starts_with("utf");
    let encoded = encode(&format!("{}{text}", if marked { "\u{feff}" } else { "" }), label);
    format.encoding = (encoded.is_some() && !marked).then(|| label.into());
    let bytes = encoded.unwrap_or_else(|| text.into());
    let (first, second) = bytes.split_at(bytes.len() / 2);
    match compression {
        0 => [gzip(first), gzip(second)].concat(),
        1 => [zstd(first), zstd(second)].concat(),
        _ => bytes,
    }
}

type Row = Vec<Option<String>>;

fn read_text(format: &Format, input: &[u8], size: usize) -> Vec<Row> {
    let mut records = open(format, &[input], size, &Cursor::default());
    let (mut converter, mut rows) = (Converter::new(format).unwrap(), Vec::new());
    loop {
        match records.read(Duration::ZERO).unwrap() {
            Step::Record(record) => {
                assert_eq!(record.shape, Shape::Whole);
                let text = |i| match converter.convert(&kind("text"), record.field(i)).unwrap() {
                    Value::Null => None,
                    value => Some(value.to_string()),
                };
                rows.push((0..2).map(text).collect());
            }
            Step::Part(part) => converter = converter.spelled(part.spelling),
            Step::End => return rows,
            _ => {}
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_table_reads_back_exactly_in_any_dialect(
        mut format in dialect(),
        packing in packing(),
        mut rows in vec(vec(proptest::option::of(awkward(6)), 2), 0..6),
        line_end in select(vec!["\n", "\r\n", "\r"]),
        terminated: bool,
        size in 1..20_usize,
    ) {
        let header = vec![Some("a".to_owned()), Some("b".to_owned())];
        rows.retain(|row| *row != header);
        let lines = format.header.then_some(&header).into_iter().chain(&rows).map(|row| {
            let fields: Vec<_> = row.iter().map(Option::as_deref).collect();
            write_record(&format, format.delimiter.as_deref().unwrap(), &fields)
        });
        let end = format.terminator.as_deref().unwrap_or(line_end);
        let mut input = lines.collect::<Vec<_>>().join(end);
        if terminated && !input.is_empty() {
            input += end;
        }
        let input = pack(&input, packing, &mut format);
        prop_assert_eq!(read_text(&format, &input, size), rows);
        read_every_way(&format, &[&input, &input], &[size]);
    }

    #[test]
    fn any_table_reads_back_exactly_as_json_lines_or_fixed_width(
        packing in packing(),
        rows in vec(vec(proptest::option::of("[a\"\\\\é§上𝄞 ]{0,3}[b,]"), 2), 0..6),
        table in select(vec![
            "type = 'jsonl'\nfields = ['a', 'b']",
            "type = 'fixed'\nwidths = [4, 5]\nheader = false\nkeep_empty_rows = true",
            "type = 'fixed'\nwidths = [13, 14]\nheader = false\nkeep_empty_rows = true\nwidth_unit = 'bytes'",
        ]),
        size in 1..20_usize,
    ) {
        let (mut format, text) = (format(table), kind("text"));
        let lines = rows.iter().map(|row| {
            let cell = |(name, value): (_, &Option<String>)| Cell { name, kind: &text, text: value.clone(), absent: false };
            rewrite(&format, None, &Vec::from_iter(["a", "b"].into_iter().zip(row).map(cell))) + "\r\n"
        });
        let input = pack(&lines.collect::<String>(), packing, &mut format);
        prop_assert_eq!(read_text(&format, &input, size), rows);
        read_every_way(&format, &[&input, &input], &[size]);
    }

    #[test]
    fn any_bytes_read_the_same_at_any_block_size(
        mut format in dialect(),
        input in awkward(40),
        guessed: bool,
        skip_rows in 0..2_u64,
        max_record_size in select(vec![8, 1000]),
        size in 1..8_usize,
    ) {
        format.delimiter.take_if(|_| guessed);
        let format = Format { skip_rows, max_record_size, ..format };
        read_every_way(&format, &[input.as_bytes()], &[size]);
    }

    #[test]
    fn no_field_makes_a_conversion_panic(
        pieces in vec(select(vec![
            "0", "1", "12", "31", "2026", "9999", "99999999999", "9999-12-31", "23:59:60", "-", "+",
            ".", ",", ":", "/", " ", "e", "T", "Z", "Feb", "pm", "\\x", "\\u", "\"", "[", "é", "\0",
        ]), 0..9),
        table in select(vec![
            "",
            "decimal = ','\nthousands = '.'\ntime_zone = 'America/New_York'",
            "date_format = '%d/%m/%Y'\ntimestamp_format = '%s'",
        ]),
    ) {
        let types = "int decimal decimal(3,5) real bool char(2) date time datetime timestamptz uuid \
                     json blob";
        for sql_type in types.split(' ') {
            let _ = convert(table, &kind(sql_type), pieces.concat());
        }
    }
}
