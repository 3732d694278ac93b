//! Marks, and coming back to them.

use super::*;
use longshore_model::source::{Fill, Mark};
use longshore_plugin_api::Restart::{Never, Replay, Seek};
use longshore_plugin_api::{Restart, Settled};

/// Each script, and what a feed makes of it.
const SCRIPTS: [(&str, &str); 3] = [
    ("[ab~cdefg][][h]~[ijklmnopq]", "[abcdefg][][h][ijklmnopq]"),
    ("~abcde~fghij", "[abcdefghij]"),
    ("", ""),
];

fn mark_after(restart: Restart, text: &str, block: usize, characters: usize) -> Mark {
    read_all(&mut play(restart, text, block), 0).1.swap_remove(characters)
}

#[test]
fn a_resume_at_any_point_yields_exactly_the_rest_however_the_blocks_are_cut() {
    let cuts = [(1, 4, 0), (3, 3, 0), (4, 1, 0), (3, 5, 2), (2, 3, 5), (100, 2, 1)];
    for restart in [Seek, Replay] {
        for (script, whole) in SCRIPTS {
            for (block, next_block, lag) in cuts {
                let (text, marks) = read_all(&mut play(restart, script, block), lag);
                assert_eq!(text, whole);
                for (at, mark) in marks.iter().enumerate().filter(|(_, mark)| **mark != NO_MARK) {
                    let stored = serde_json::to_string(mark).unwrap();
                    let mut feed = play(restart, script, next_block);
                    feed.resume(&serde_json::from_str(&stored).unwrap()).unwrap();
                    assert_eq!(feed.pending(), b"");
                    assert_eq!(read_all(&mut feed, lag).0, whole[at..], "{restart} {stored}");
                }
            }
        }
    }
}

#[test]
fn a_source_is_read_whole_by_attempts_that_each_get_one_step_further() {
    for restart in [Seek, Replay] {
        for (script, whole) in SCRIPTS {
            let mut mark = Mark::default();
            for at in 0..whole.len() {
                let mut feed = play(restart, script, 3);
                feed.resume(&mark).unwrap();
                let (text, mut marks) = read_all(&mut feed, 0);
                assert_eq!(text, whole[at..]);
                mark = marks.swap_remove(1);
                assert!(restart == Replay || mark.offset < 3, "{mark:?}");
            }
        }
    }
}

#[test]
fn a_mark_holds_the_checksum_of_exactly_the_bytes_past_its_position() {
    let seeking = mark_after(Seek, "[abcdefgh]", 4, 7);
    assert_eq!((seeking.position, seeking.offset), (vec![5], 2));
    assert_eq!(seeking.checksum, crc_fast::crc64_nvme(b"ef"));

    let replaying = mark_after(Replay, "[abc][defgh]", 2, 9);
    assert_eq!((replaying.position, replaying.offset), (vec![], 6));
    assert_eq!(replaying.checksum, crc_fast::crc64_nvme(b"abcdef"));
}

#[test]
fn a_change_just_before_the_mark_is_noticed_and_one_just_after_is_read() {
    for restart in [Seek, Replay] {
        let mark = mark_after(restart, "[abcdefgh]", 100, 5);
        let resumed = play(restart, "[abcXefgh]", 100).resume(&mark);
        assert_fault(resumed, Cause::SourceChanged, "differs");

        let mut feed = play(restart, "[abcdX]", 100);
        feed.resume(&mark).unwrap();
        assert_eq!(read_all(&mut feed, 0).0, "X]");
    }
}

#[test]
fn a_source_that_ends_before_the_mark_has_changed() {
    for restart in [Seek, Replay] {
        let mark = mark_after(restart, "[abcdefgh]", 100, 5);
        for shorter in ["[abc]", "[ab][cdefgh]"] {
            assert_fault(
                play(restart, shorter, 100).resume(&mark),
                Cause::SourceChanged,
                "changed",
            );
        }
    }
    let mark = mark_after(Replay, "abc", 100, 3);
    assert_fault(play(Replay, "", 100).resume(&mark), Cause::SourceChanged, "ends before");
}

#[test]
fn a_replay_of_the_same_bytes_in_other_parts_has_changed() {
    let mark = mark_after(Replay, "[ab][cd][ef]", 100, 10);
    assert_fault(play(Replay, "[a][bcd][ef]", 100).resume(&mark), Cause::SourceChanged, "differs");

    let between = mark_after(Replay, "[ab][cd]", 100, 4);
    assert_fault(play(Replay, "[abc][d]", 100).resume(&between), Cause::SourceChanged, "differs");
}

#[test]
fn a_source_that_cannot_restart_resumes_only_before_its_first_byte() {
    let mut feed = play(Never, "abc", 2);
    feed.resume(&mark_after(Never, "abc", 2, 1)).unwrap();
    assert_eq!(read_all(&mut feed, 0).0, "abc]");

    let resumed = play(Never, "abc", 2).resume(&mark_after(Never, "abc", 2, 2));
    assert_fault(resumed, Cause::Source, "neither seek nor replay");
}

#[test]
fn a_position_is_refused_by_a_source_that_no_longer_seeks() {
    let resumed = play(Replay, "abcd", 2).resume(&mark_after(Seek, "abcd", 2, 3));
    assert_fault(resumed, Cause::Job, "can no longer seek");
}

#[test]
fn an_unannounced_part_is_named_after_the_module() {
    let mut feed = play(Seek, "abc", 100);
    assert_eq!(feed.fill(Duration::ZERO).unwrap(), Fill::PartBegins("script".into()));
    assert_eq!(feed.progress(), (3, 3));
}

#[test]
fn only_a_seeking_source_gives_fingerprints_and_settles() {
    let cases = [(Seek, Settled::Same, Some("print".into())), (Replay, Settled::Absent, None)];
    for (restart, settled, fingerprint) in cases {
        let mut feed = play(restart, "[]", 1);
        assert_eq!(feed.settle("other", "print").unwrap(), settled);
        feed.fill(Duration::ZERO).unwrap();
        assert_eq!(feed.fill(Duration::ZERO).unwrap(), Fill::PartEnds { fingerprint });
    }
}

#[test]
fn the_module_hears_of_commits_and_is_closed_once() {
    let mut feed = play(Seek, "[abc]", 2);
    let (_, marks) = read_all(&mut feed, 0);
    feed.commit(&marks[3], false).unwrap();
    feed.commit(&marks[5], true).unwrap();
    drop(feed);
    assert_eq!(HEARD.take(), ["commit [3] false", "commit [5] true", "close"]);
}
