use super::*;
use encoding_rs::Encoding;
use std::io::Write;

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

/// `None` if the encoding lacks one of the characters.
pub fn encode(text: &str, label: &str) -> Option<Vec<u8>> {
    let units = text.encode_utf16();
    let (bytes, _, lossy) = match label {
        "utf-16le" => return Some(units.flat_map(u16::to_le_bytes).collect()),
        "utf-16be" => return Some(units.flat_map(u16::to_be_bytes).collect()),
        _ => Encoding::for_label(label.as_bytes()).unwrap().encode(text),
    };
    (!lossy).then(|| bytes.into_owned())
}

#[test]
fn a_byte_order_mark_outranks_the_job_s_encoding() {
    for label in ["utf-8", "utf-16le", "utf-16be"] {
        let input = encode("\u{feff}a,b\n上,𝄞\n", label).unwrap();
        assert_eq!(read("encoding = 'latin-1'", &input), ["[a/b]", "2: 上/𝄞"]);
        assert_eq!(read("", gzip(&input)), ["[a/b]", "2: 上/𝄞"]);
    }
}

#[test]
fn the_second_byte_of_a_character_is_no_delimiter_or_escape() {
    let input = encode("a|b\nポ|表\n", "shift_jis").unwrap();
    assert!(input.ends_with(b"\x83||\x95\\\n"));
    let lines = read("encoding = 'Shift_JIS'\nescape = '\\'\ndelimiter = '|'", input);
    assert_eq!(lines, ["[a/b]", "2: ポ/表"]);
}

#[test]
fn bytes_that_the_encoding_lacks_reject_their_field_and_are_never_replaced() {
    let format = format("encoding = 'shift_jis'");
    let mut records = open(&format, &[b"a,b\n1,x\x81\n"], 100, &Cursor::default());
    loop {
        if let Step::Record(record) = records.read(Duration::ZERO).unwrap() {
            return assert_eq!(
                convert("", &kind("text"), record.field(1).bytes).unwrap_err().code,
                "invalid_utf8"
            );
        }
    }
}

#[test]
fn an_archive_cut_anywhere_is_a_fault_and_its_last_record_is_not_taken() {
    for compress in [gzip, zstd] {
        let (first, second) = (compress(b"a,b\n1,o"), compress(b"ne\n2,two"));
        let whole = [&first[..], &second].concat();
        assert_eq!(read("", &whole), ["[a/b]", "2: 1/one", "3: 2/two"]);
        for len in (4..whole.len()).filter(|len| *len != first.len()) {
            let lines = transcribe(open(&format(""), &[&whole[..len]], 3, &Cursor::default())).0;
            assert!(lines.last().unwrap().ends_with("data is truncated"), "at {len}: {lines:?}");
            assert!(!lines.iter().any(|line| line.starts_with("3:")), "at {len}: {lines:?}");
        }
    }
}

#[test]
fn zeros_after_a_member_are_passed_over_and_nothing_else_is() {
    for compress in [gzip, zstd] {
        let padded = [compress(b"a,b\n1,o"), vec![0; 9], compress(b"ne\n"), vec![0; 30]].concat();
        assert_eq!(read("", &padded), ["[a/b]", "2: 1/one"]);
        let spoiled = [&padded[..], b"2,two and more\n"].concat();
        let lines = transcribe(open(&format(""), &[&spoiled], 3, &Cursor::default())).0;
        assert!(lines.last().unwrap().contains("cannot be decompressed"), "{lines:?}");
    }
}

#[test]
fn a_pair_that_only_a_wider_encoding_has_is_malformed_wherever_a_block_ends() {
    let input = encode("a,b\n表①表,ア\n", "shift_jis").unwrap();
    assert_eq!(read("encoding = 'cp932'", &input), ["[a/b]", "2: 表①表/ア"]);
    assert_eq!(read("encoding = 'shift_jis'", &input), ["[a/b]", "2: 表\u{fffd}\u{fffd}表/ア"]);
}

#[test]
fn a_point_that_was_reached_under_the_wider_encoding_still_resumes() {
    let input = gzip(b"a,b\n1,\x80\n2,x\n");
    let wide = open(&format("encoding = 'windows-1252'"), &[&input], 100, &Cursor::default());
    let cursors = transcribe(wide).1;
    let point = &cursors.iter().find(|(lines, _)| *lines == 2).unwrap().1;
    assert_eq!(
        transcribe(open(&format("encoding = 'latin1'"), &[&input], 100, point)).0[1],
        "3: 2/x"
    );
}

#[test]
fn a_change_before_the_point_is_noticed_and_one_after_it_is_read() {
    let packings: [fn(&str) -> Vec<u8>; 2] = [
        |text| gzip(text.as_bytes()),
        |text| encode(&format!("\u{feff}{text}"), "utf-16le").unwrap(),
    ];
    for pack in packings {
        let (_, cursors) =
            transcribe(open(&format(""), &[&pack("a,b\n1,2\n3,4\n")], 100, &Cursor::default()));
        let point = &cursors.iter().find(|(lines, _)| *lines == 2).unwrap().1;
        let resume =
            |text| Records::new(Blocks::new(&[&pack(text)], 100), &format(""), names(), point);

        assert!(resume("a,b\n1,9\n3,4\n").err().unwrap().message.contains("has changed"));
        assert_eq!(transcribe(resume("a,b\n1,2\n5,6\n").unwrap()).0[1], "3: 5/6");
    }
}

#[test]
fn a_restart_in_another_encoding_does_not_go_back_to_the_start() {
    for label in ["utf-16be", "windows-1252", "gb18030"] {
        let input = encode(&"1,é\n".repeat(1000), label).unwrap();
        let format = format(&format!("header = false\nencoding = '{label}'"));
        let (_, cursors) = transcribe(open(&format, &[&input], 101, &Cursor::default()));
        let point = &cursors.iter().find(|(lines, _)| *lines == 1000).unwrap().1;
        assert!(point.mark.offset as usize > input.len() - 300, "{label}: {point:?}");
    }
}
