use super::*;
use crate::formulas::{Cells, Unguard};
use proptest::prelude::*;

const CSV: Cells =
    Cells { delimiter: b",", line_end: b"\n", is_json: false, widths: (&[], WidthUnit::Bytes) };

#[test]
fn a_sign_is_guarded_wherever_a_cell_may_start_unless_it_starts_a_plain_number() {
    let fixed = Cells { widths: (&[2, 3, 4], WidthUnit::Characters), ..CSV };
    let semicolons = Cells { delimiter: b";", ..CSV };
    for (cells, line, expected) in [
        (&CSV, "\u{feff}=1,\"@a\", +x,\"\t-y\",＝z", "\u{feff}'=1,\"'@a\", '+x,\"\t'-y\",'＝z"),
        (&CSV, "a=b,a - b,a;=b,'=c,it's", "a=b,a - b,a;'=b,''=c,it's"),
        (&CSV, "-2,+1.5e-3,\"-1,5\",-1+1,\"-1,5*A1\"", "-2,+1.5e-3,\"-1,5\",'-1+1,\"'-1,5*A1\""),
        (&semicolons, "-1,5;-1,5*A1", "-1,5;'-1,5*A1"),
        (&fixed, "éa-12=A1\n-1 =1", "éa-12'=A1\n'-1 '=1"),
    ] {
        assert_eq!(String::from_utf8(cells.guarded(line.as_bytes())).unwrap(), expected);
    }
}

#[test]
fn only_a_file_that_starts_with_the_notice_loses_its_guards() {
    let lines = "a,b\n'=1,''@x\n";
    assert_eq!(read("", lines), ["[a/b]", "2: '=1/''@x"]);
    let saved = format!("\u{feff}{},,\r\n", NOTICE.trim().trim_matches('"'));
    for notice in [NOTICE, &saved] {
        let file = format!("{notice}{lines}");
        assert_eq!(read("", &file), ["[a/b]", "3: =1/'@x"]);
        assert_eq!(read("", decoding::gzip(file.as_bytes())), ["[a/b]", "3: =1/'@x"]);
    }
}

proptest! {
    #[test]
    fn reading_undoes_the_guards_in_blocks_of_any_size(
        lines in prop::collection::vec("[-=+@'\",; \t\n1a＝＊]{0,12}", 0..4),
        line_end in "\n|'|@'",
        size in 1..9_usize,
    ) {
        let cells = Cells { line_end: line_end.as_bytes(), ..CSV };
        let lines: Vec<_> = lines.iter().map(|line| format!("{line}{line_end}")).collect();
        let guarded = lines.iter().flat_map(|line| cells.guarded(line.as_bytes()));
        let file: Vec<_> = NOTICE.bytes().chain(guarded).collect();

        let (mut unguard, mut text) = (Unguard::default(), Vec::new());
        for block in file.chunks(size).chain([&[][..]]) {
            let from = text.len();
            text.extend_from_slice(block);
            unguard.pass(&mut text, from, block.is_empty());
        }

        prop_assert_eq!(String::from_utf8(text).unwrap(), NOTICE.to_owned() + &lines.concat());
    }
}
