use super::*;
use longshore_model::source::MAX_FIELDS;

#[test]
fn the_delimiter_is_the_one_under_which_the_header_names_columns() {
    assert_eq!(read("", "A;b \n1,5;2\n"), ["[A/b ] (delimiter \";\")", "2: 1,5/2"]);
    assert_eq!(read("", "\"a\"\t\"b\"\n1\t2\n"), ["[a/b] (delimiter \"\\t\")", "2: 1/2"]);
    assert_eq!(read("", "\"x\ny\"|b\n1|2\n"), ["[x\ny/b] (delimiter \"|\")", "3: 1/2"]);
    assert_eq!(read("", "x;y\n1;2\n"), ["[x;y]", "2: 1;2"]);
    assert_eq!(read("delimiter = ','", "a;b\n1;2\n"), ["[a;b]", "2: 1;2"]);
}

#[test]
fn a_guess_never_discards_a_record() {
    assert_eq!(read("", "note\nalpha\nbeta;gamma\n"), ["[note]", "2: alpha", "3: beta;gamma"]);
    assert_eq!(read("", "x\nalpha\nnote\n"), ["[x]", "2: alpha", "3: note"]);
    assert_eq!(read("", "1,2\na,b\n3,4\n"), ["[1/2]", "2: a/b", "3: 3/4"]);
}

#[test]
fn a_first_line_that_names_any_column_is_the_header() {
    assert_eq!(read("", "a,x,y\na,b\n"), ["[a/x/y]", "2: field_count a,b"]);
}

#[test]
fn titles_and_blank_lines_above_a_clear_header_are_skipped_and_noted() {
    let lines = read("", "\n\"Q1\" sales, final\n\nExport;;\na;b;c\n1;2;3\n");
    assert_eq!(lines, ["[a/b/c] (delimiter \";\") (skipped 4 lines above the header)", "6: 1/2/3"]);
}

#[test]
fn the_search_for_a_header_ends_after_twenty_lines() {
    let first = |titles| read("", "title\n".repeat(titles) + "a,b\n").remove(0);
    assert_eq!(first(19), "[a/b] (skipped 19 lines above the header)");
    assert_eq!(first(20), "[title]");
}

#[test]
fn a_sep_line_names_the_delimiter() {
    let lines = read("", "sep=^\r\na^b\r\n1^2\r\n");
    assert_eq!(lines, ["[a/b] (delimiter \"^\") (skipped 1 line above the header)", "3: 1/2"]);
}

#[test]
fn skip_rows_passes_over_lines_whatever_they_hold() {
    assert_eq!(read("skip_rows = 2", "a,\"c\r\n\na,b\n1,2\n"), ["[a/b]", "4: 1/2"]);
    assert_eq!(read("skip_rows = 1\nheader = false", "x\n1,2\n"), ["[a/b]", "2: 1/2"]);
}

#[test]
fn a_part_with_no_header_only_ends() {
    for input in ["", "\u{feff}", "\n \r\n,,\n"] {
        assert_eq!(read("", input), [""; 0]);
    }
    assert_eq!(read("", "a,b"), ["[a/b]"]);
}

#[test]
fn unnamed_columns_are_tolerated_while_they_are_empty() {
    let lines = read("", "a,,b,,\n1,,2,,\n3,,4\n5,,6,x,\n7,x,8,,\n9,,10,,,\n");
    let broken =
        ["4: unnamed_field 5,,6,x,", "5: unnamed_field 7,x,8,,", "6: field_count 9,,10,,,"];
    assert_eq!(lines[..3], ["[a/b]", "2: 1/2", "3: 3/4"]);
    assert_eq!(lines[3..], broken);
}

#[test]
fn a_repeated_header_is_broken() {
    let lines = read("", "a,b\n1,2\na,b\n\u{feff}a,b\n");
    assert_eq!(lines[2..], ["3: repeated_header a,b", "4: repeated_header \u{feff}a,b"]);
}

#[test]
fn fields_replace_the_names_in_the_header() {
    let table = "fields = ['p', 'q']";
    assert_eq!(read(table, "Nr;Q;\n1;2;\n"), ["[p/q] (delimiter \";\")", "2: 1/2"]);
    assert_eq!(read(table, ",b\n1,2\n"), ["[p/q]", "2: 1/2"]);
    assert_eq!(read("fields = ['p']\nheader = false", "1\n"), ["[p]", "1: 1"]);
}

#[test]
fn an_unreadable_header_refuses_the_job() {
    assert!(read("", "\"x\";\"y\"\n")[0].starts_with("Job fault: 0, line 1: the header"));
    let wide = "a,".repeat(MAX_FIELDS) + "a";
    let (lines, _) = transcribe(open(&format(""), &[wide.as_bytes()], 4096, &Cursor::default()));
    assert!(lines[0].ends_with("has 10001 fields, and the limit is 10000"));
}

#[test]
fn a_record_is_delivered_without_waiting_for_the_next() {
    let mut records = open(&format(""), &[b"a,b\n1,2\n3,4\n"], 8, &Cursor::default());
    assert!(matches!(records.read(Duration::ZERO), Ok(Step::Part(_))));
    assert!(matches!(records.read(Duration::ZERO), Ok(Step::Record(_))));
    assert_eq!(records.feed().shown, 8);
}
