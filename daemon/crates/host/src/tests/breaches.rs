//! Modules that fail, and modules that break the rules.

use super::*;
use longshore_model::source::{Fill, Mark};
use longshore_plugin_api::Restart;
use longshore_plugin_api::abi::{self, Failure, Status};
use std::cell::Cell;
use std::ffi::c_void;

fn drain(feed: &mut Feed) -> Result<()> {
    while feed.fill(Duration::ZERO)? != Fill::End {
        feed.consume(feed.pending().len());
    }
    Ok(())
}

#[test]
fn a_panic_becomes_a_fault_and_the_mark_before_it_still_holds() {
    let mut feed = play(Restart::Seek, "[ab!cd]", 100);
    assert_fault(drain(&mut feed), Cause::Source, "module `script` panicked: out of cheese");
    let mark = feed.mark();
    feed.commit(&mark, false).unwrap();

    let mut feed = play(Restart::Seek, "[ab~cd]", 100);
    feed.resume(&mark).unwrap();
    assert_eq!(read_all(&mut feed, 0).0, "cd]");
}

#[test]
fn a_transient_error_means_that_the_source_is_away() {
    assert_fault(drain(&mut play(Restart::Seek, "ab?", 1)), Cause::SourceAway, "back soon");
}

#[test]
fn a_part_cannot_have_both_rows_and_bytes() {
    assert_fault(drain(&mut play(Restart::Seek, "#a", 1)), Cause::Source, "both bytes and rows");
}

#[test]
fn parts_must_not_nest_or_end_twice_and_the_module_is_not_read_again() {
    for (script, words) in [("[a[b]", "begins inside"), ("[a]]", "never began")] {
        let mut feed = play(Restart::Seek, script, 1);
        assert_fault(drain(&mut feed), Cause::Source, words);
        assert_fault(drain(&mut feed), Cause::Source, words);
    }
}

#[test]
fn a_malformed_answer_to_read_is_a_fault() {
    type Answer = fn(&mut abi::Block) -> Status;
    thread_local!(static ANSWER: Cell<Answer> = const { Cell::new(|_| abi::STATUS_OK) });
    unsafe extern "C" fn read(
        _: *mut c_void,
        _: u32,
        block: *mut abi::Block,
        _: *mut Failure,
    ) -> Status {
        // SAFETY: the host lends the block for the call.
        ANSWER.get()(unsafe { &mut *block })
    }
    fn answer(block: &mut abi::Block, kind: u32, data_len: usize) -> Status {
        (block.kind, block.data_len) = (kind, data_len);
        abi::STATUS_OK
    }
    let cases: [(Answer, &str); 7] = [
        (|_| 99, "unknown status 99"),
        (|_| abi::STATUS_FATAL, "gave no reason"),
        (|_| abi::STATUS_OK, "unknown kind 0"),
        (|block| answer(block, abi::BLOCK_BYTES, 5), "a block of 5 bytes is a null pointer"),
        (|block| answer(block, abi::BLOCK_BYTES, usize::MAX), "the limit is"),
        (|block| answer(block, abi::BLOCK_PART_BEGINS, 0), "name is a null pointer"),
        (
            |block| {
                block.text = c"caf\xE9".as_ptr();
                answer(block, abi::BLOCK_PART_BEGINS, 0)
            },
            "is not UTF-8",
        ),
    ];
    for (answer, words) in cases {
        ANSWER.set(answer);
        let mut feed = open(Table { read: Some(read), ..SCRIPT }, Restart::Seek, "", 1);
        assert_fault(drain(&mut feed), Cause::Source, words);
    }
}

#[test]
fn an_empty_position_past_the_start_is_a_fault_that_leaves_the_mark_alone() {
    extern "C" fn empty(_: *mut c_void, _: *mut *const u8, _: *mut usize, _: *mut Failure) -> u32 {
        abi::STATUS_OK
    }
    let mut feed = open(Table { position: Some(empty), ..SCRIPT }, Restart::Seek, "abc", 1);
    assert_fault(drain(&mut feed), Cause::Source, "position past the start is empty");
    assert_eq!(feed.mark(), Mark::default());
}
