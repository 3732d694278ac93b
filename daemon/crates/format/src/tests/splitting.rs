use super::*;

const BARE: &str = "header = false";

#[test]
fn any_line_end_ends_a_record_and_none_is_needed_on_the_last() {
    assert_eq!(
        read(BARE, "1,w\r\n2,x\n3,y\r4,z"),
        ["[a/b]", "1: 1/w", "2: 2/x", "3: 3/y", "4: 4/z"]
    );
}

#[test]
fn line_ends_in_quotes_are_kept_and_counted() {
    let lines = read("", "a,b\r\n1,\"x\ny\"\r\n2,\"x\r\ny\"\r\n3,z\r\n");
    assert_eq!(lines, ["[a/b]", "2: 1/<x\ny>", "4: 2/<x\r\ny>", "6: 3/z"]);
}

#[test]
fn quotes_are_undoubled_inside_quotes_and_literal_outside() {
    let lines = read(BARE, "\"say \"\"hi\"\"\",5\" nail\n\"\",\n\"\"\"\",x\"\"\n");
    assert_eq!(lines, ["[a/b]", "1: <say \"hi\">/5\" nail", "2: <>/", "3: <\">/x\"\""]);
}

#[test]
fn spaces_around_quotes_are_dropped_and_other_spaces_kept() {
    assert_eq!(read(BARE, " 1 , \"x,y\" \n"), ["[a/b]", "1:  1 /<x,y>"]);
    assert_eq!(read("header = false\ndelimiter = ' '", " \"x y\"\n"), ["[a/b]", "1: /<x y>"]);
}

#[test]
fn backslashes_are_text_unless_they_are_the_escape() {
    assert_eq!(read(BARE, r#"D:\new\201,"\.\""#), ["[a/b]", r"1: D:\new\201/<\.\>"]);
    let lines = read("header = false\nescape = '\\'", "x\\,y,\"\\\"\\\\\"\n\\N,\\\\N\nx\\\ny,z\\");
    assert_eq!(lines, ["[a/b]", r#"1: <x,y>/<"\>"#, r"2: \N/<\N>", "3: <x\ny>/z\\"]);
}

#[test]
fn separators_may_be_long_and_may_overlap() {
    let table = "header = false\nquote = ''\ndelimiter = '+|'\nterminator = '&|\\r\\n'";
    let lines = read(table, "1+|\"x+\r\n&|y&|\r\n2++|z&|\r\n");
    assert_eq!(lines, ["[a/b]", "1: 1/\"x+\r\n&|y", "3: 2+/z"]);
    let table = "header = false\ndelimiter = '|'\nterminator = '|\\n'";
    assert_eq!(read(table, "1|x|\n2||\n"), ["[a/b]", "1: 1/x", "2: 2/"]);
}

#[test]
fn a_byte_order_mark_is_not_part_of_the_first_field() {
    assert_eq!(read("", "\u{feff}\"a\",b\n1,2\n"), ["[a/b]", "2: 1/2"]);
    assert_eq!(read(BARE, "\u{feff}1,2\n"), ["[a/b]", "1: 1/2"]);
}

#[test]
fn input_that_is_not_text_is_refused_for_what_it_is() {
    let refusal = |what| [format!("Job fault: 0, line 1: the input is {what}")];
    assert_eq!(read("", b"\xFF\xFE\0\0a"), refusal("UTF-32 text"));
    assert_eq!(read("", b"7z\xBC\xAF\x27\x1C"), refusal("a 7z archive"));
    assert_eq!(read(BARE, decoding::gzip(&decoding::zstd(b"1,2"))), refusal("compressed twice"));
    assert_eq!(read("", decoding::gzip(b"PK\x03\x04")), refusal("a compressed zip or workbook"));
    assert!(read("", b"a\0,\0b\0\n\0")[0].contains("NUL bytes, as UTF-16"));
    assert_eq!(read(BARE, b"PK,1"), ["[a/b]", "1: PK/1"]);
}

#[test]
fn blank_lines_and_bare_separators_are_empty_unless_kept() {
    let input = "\n,\n,,,\n  \n\"\",\n";
    assert_eq!(read(BARE, input)[1..], ["1: empty", "2: empty", "3: empty", "4: empty", "5: <>/"]);
    let kept = read("header = false\nkeep_empty_rows = true", input);
    assert_eq!(kept[1..], ["1: /", "2: /", "3: /", "4: /", "5: <>/"]);
}

#[test]
fn a_wrong_field_count_breaks_only_its_record() {
    let lines = read("", "a,b\n1\n2,x,\n3,y\n");
    assert_eq!(lines, ["[a/b]", "2: field_count 1", "3: field_count 2,x,", "4: 3/y"]);
    assert!(
        complaint("", "a,b\n1,2,3\n").starts_with("\"1,2,3\" has 3 fields but the header has 2;")
    );
    assert!(complaint(BARE, &"x,".repeat(30_000)).contains("has 30,001 fields"));
}

#[test]
fn another_delimiter_is_suggested_when_it_would_fit() {
    assert!(complaint(BARE, "1;2\n").ends_with("it would fit with format.delimiter = \";\""));
    assert!(complaint(BARE, "\"1\"\t\"2\"\n").ends_with("format.delimiter = \"\\t\""));
}

#[test]
fn a_quoting_error_within_one_line_breaks_only_its_record() {
    let lines = read(BARE, "1,\"x\"y\n2,z\n3,\"cut sho");
    assert_eq!(
        lines[1..],
        ["1: text_after_quote 1,\"x\"y", "2: 2/z", "3: unclosed_quote 3,\"cut sho"]
    );
    assert_eq!(read(BARE, "1,\"cut\r\n")[1..], ["1: unclosed_quote 1,\"cut"]);
}

#[test]
fn a_quoting_error_across_lines_stops_the_read_at_its_line() {
    for input in ["1,x\n2,\"y\n3,z\n", "1,x\n2,\"y\n3,\"z\"\n4,w\n"] {
        let lines = read(BARE, input);
        assert_eq!(lines.len(), 3);
        assert!(lines[2].starts_with("Format fault: 0, line 2: "), "{lines:?}");
        assert!(lines[2].contains("format.quote"));
    }
}

#[test]
fn a_record_may_be_as_long_as_the_limit_and_no_longer() {
    let fault =
        "Format fault: 0, line 2: the record is longer than format.max_record_size, 5 bytes";
    let table = "header = false\nmax_record_size = 5";
    assert_eq!(read(table, "1,234\r\n1,2345\n"), ["[a/b]", "1: 1/234", fault]);
    assert_eq!(read(table, "1,\"2\"\r\n1,\"23\""), ["[a/b]", "1: 1/<2>", fault]);
}

#[test]
fn a_stray_quote_is_given_up_on_at_the_limit() {
    let input = format!("1,\"x\n{}", "2,y\n".repeat(100_000));
    let format = format("header = false\nmax_record_size = 1000");
    let mut records = open(&format, &[input.as_bytes()], 100, &Cursor::default());
    let fault = (0..100).find_map(|_| records.read(Duration::ZERO).err()).unwrap();
    assert!(fault.message.ends_with("the quote that opens field 2 is still open there"));
    assert_eq!(records.feed().pending().len(), 1100);
}

/// Rescanning after each of the 131,072 blocks would take hours.
#[test]
fn a_huge_field_in_small_blocks_is_scanned_once() {
    let field = "x".repeat(2 << 20);
    let input = format!("{field},\"{field}\"\n");
    let (lines, _) = transcribe(open(&format(BARE), &[input.as_bytes()], 32, &Cursor::default()));
    assert!(lines[1] == format!("1: {field}/<{field}>"));
}
