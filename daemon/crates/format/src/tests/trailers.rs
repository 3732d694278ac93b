use super::*;

const COUNTED: &str = "trailer = { starts_with = 'TRL', count_field = 2 }";
const BARE: &str = "trailer.starts_with = 'TRL'";
const FIXED: &str = "type = 'fixed'\nwidths = [5, 4]\nheader = false\ntrailer.starts_with = 'TRL'";

/// What follows the header, wherever the blocks end and reading is resumed.
#[track_caller]
fn rows(keys: &str, input: &str) -> String {
    read(keys, input)[1..].join(" | ")
}

#[test]
fn a_trailer_is_left_out_however_the_file_ends() {
    for keys in [COUNTED, BARE, &format!("{COUNTED}\nkeep_empty_rows = true")] {
        for end in [
            "TRL,2",
            "\"TRL\",\"002\",x\r\n",
            "TRL,2\n\n,\n \n",
            "TRL,2\r\n\x1A",
            "TRL,2\x1A",
            "TRL , 2\r",
        ] {
            assert_eq!(
                rows(keys, &format!("a,b\n1,\"x\nTRL,1\"\n2,y\n{end}")),
                "2: 1/<x\nTRL,1> | 4: 2/y",
                "{end:?}"
            );
        }
    }
    assert_eq!(rows(COUNTED, "a,b\nTRL,0"), "");
    assert_eq!(rows(COUNTED, "a,b\n\nx\nTRL,1"), "2: empty | 3: field_count x");
    assert_eq!(rows(&format!("{COUNTED}\nskip_last_rows = 1"), "a,b\n1,2\nSum,2\nTRL,1"), "2: 1/2");
    assert_eq!(
        rows("trailer = { starts_with = 'Total', count_field = 2 }", "a,b\n1,2\nTotal,1"),
        "2: 1/2"
    );
}

#[test]
fn the_count_may_share_the_first_field_or_stand_at_a_position() {
    for (key, trailer) in [
        ("count_field = 1", "TRL001"),
        ("count_field = 1", "TRL rows: 1,"),
        ("count_at = [8, 10]", "TRL2026001x"),
    ] {
        assert_eq!(
            rows(&format!("{BARE}\ntrailer.{key}"), &format!("a,b\n1,2\n{trailer}")),
            "2: 1/2"
        );
    }
    for (key, trailer) in [
        ("count_at = [4, 9]", "TRL000002"),
        ("count_field = 2", "TRL     2"),
        ("count_extra = 0", "TRL"),
    ] {
        let input = format!("TRLX 0000\nTRL7 0007\n{trailer}\n");
        assert_eq!(rows(&format!("{FIXED}\ntrailer.{key}"), &input), "1: TRLX/0000 | 2: TRL7/0007");
    }
}

#[test]
fn a_record_with_the_same_first_letters_is_never_dropped() {
    let lookalikes = "a,b\nTRLX,0\nTRL-1,1\nTRL,7\nTRL,mix\nTRL,4";
    assert_eq!(rows(COUNTED, lookalikes), "2: TRLX/0 | 3: TRL-1/1 | 4: TRL/7 | 5: TRL/mix");
    for keys in [COUNTED, BARE] {
        for last in ["TRLX,1", "TRL2,1", "TRL-2,1", "TRLX"] {
            assert!(
                rows(keys, &format!("a,b\n1,2\n{last}"))
                    .contains("line 3: the file has no trailer"),
                "{last}"
            );
        }
    }
    assert!(rows(FIXED, "1    2   \nTRL7 0007").contains("line 2: the file has no trailer"));
    assert!(rows(BARE, "a\nx\nTRL-1").contains("line 3: the file has no trailer"));
}

#[test]
fn a_fault_comes_after_the_records_above_it_and_not_after_one_that_may_be_cut() {
    for (end, fault) in [
        (
            "2,y",
            "3: the file has no trailer that starts with \"TRL\", so it may be cut off: after 1 record it ends with \"2,y\"",
        ),
        ("TRL,5", "3: the trailer's count is 5, but the file has 1 record"),
        (
            "TRL,one",
            "3: the count in the trailer \"TRL,one\" is not a number: it is \"one\", and the file has 1 record",
        ),
        (
            "TRL,1\n\n2,y\nTRL,3",
            "5: the file goes on after its trailer, \"TRL,1\" on line 3, which follows 1 record",
        ),
    ] {
        assert_eq!(
            rows(COUNTED, &format!("a,b\n1,x\n{end}")),
            format!("2: 1/x | Format fault: 0, line {fault}")
        );
    }
    for input in ["", "a,b\n", "a,b\n\n"] {
        assert!(read(COUNTED, input).concat().contains("it has no records"), "{input:?}");
    }
    assert!(read(&format!("{COUNTED}\nallow_empty = true"), "").is_empty());
}

#[test]
fn each_part_has_a_count_of_its_own() {
    let lines =
        read_every_way(&format(COUNTED), &[b"a,b\n1,2\nTRL,1", b"a,b\n3,4\nTRL,2"], &[1, 3, 100]);
    assert_eq!(
        lines[5],
        "Format fault: 1, line 3: the trailer's count is 2, but the file has 1 record"
    );
}
