//! The real file system: locks, permissions and readers beside a writer.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::thread;

use longshore_journal::{Error, Stream, Verified};
use tempfile::TempDir;

use crate::{History, SEGMENT_SIZE, event, fill, history};

fn new_stream() -> (TempDir, Stream) {
    let dir = tempfile::tempdir().unwrap();
    let stream = Stream::at(dir.path().join("jobs/orders")).with_segment_size(SEGMENT_SIZE);
    (dir, stream)
}

#[test]
fn events_are_numbered_from_one_across_segments_and_reopenings() {
    let (_dir, stream) = new_stream();
    for events in [0, 2, 3, 7] {
        fill(&stream, events);
    }
    let expected: Vec<_> = (1..=7).map(|n| (n as u64, event(n))).collect();
    assert_eq!(stream.events::<History>().unwrap(), expected);
    let verified = stream.verify::<History>().unwrap();
    assert_eq!(verified, Verified { segments: 3, events: 7, torn_bytes: 0 });
}

#[test]
fn a_missing_stream_reads_as_empty_and_is_not_created() {
    let (dir, stream) = new_stream();
    assert_eq!(stream.state::<History>().unwrap(), History::default());
    assert_eq!(stream.events::<History>().unwrap(), []);
    assert_eq!(stream.verify::<History>().unwrap(), Verified::default());
    assert!(!stream.is_locked().unwrap());
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
}

#[test]
fn directories_and_files_are_private() {
    let (dir, stream) = new_stream();
    fill(&stream, 1);
    let mode = |path| fs::metadata(dir.path().join(path)).unwrap().permissions().mode() & 0o777;
    let paths = ["jobs", "jobs/orders", "jobs/orders/lock", "jobs/orders/00000000000000000000.log"];
    assert_eq!(paths.map(mode), [0o700, 0o700, 0o600, 0o600]);
}

#[test]
fn a_stream_has_one_writer_until_it_is_dropped() {
    let (_dir, stream) = new_stream();
    let journal = stream.open::<History>().unwrap();
    assert!(stream.is_locked().unwrap());
    assert!(matches!(stream.open::<History>(), Err(Error::Locked { .. })));
    assert!(matches!(stream.set_aside(), Err(Error::Locked { .. })));

    drop(journal);
    assert!(!stream.is_locked().unwrap());
    assert!(stream.open::<History>().is_ok());
}

#[test]
fn asking_about_the_lock_does_not_turn_a_writer_away() {
    let (_dir, stream) = new_stream();
    thread::scope(|scope| {
        let writer = scope.spawn(|| (0..100).try_for_each(|_| stream.open::<History>().map(drop)));
        while !writer.is_finished() {
            stream.is_locked().unwrap();
        }
        assert!(writer.join().unwrap().is_ok());
    });
}

#[test]
fn a_reader_sees_a_growing_prefix_while_the_writer_appends_rotates_and_reopens() {
    let (_dir, stream) = new_stream();
    thread::scope(|scope| {
        let writer = scope.spawn(|| (1..=20).for_each(|round| fill(&stream, round * 5)));
        let mut seen = 0;
        while !writer.is_finished() {
            let state = stream.state::<History>().unwrap();
            assert!(state.0.len() >= seen);
            seen = state.0.len();
            assert_eq!(state, history(seen));
            assert!(stream.verify::<History>().unwrap().events >= seen as u64);
        }
    });
    assert_eq!(stream.state::<History>().unwrap(), history(100));
}

#[test]
fn set_aside_empties_the_stream_and_keeps_each_history_readable() {
    let (_dir, stream) = new_stream();
    let folders = [7, 2].map(|events| {
        fill(&stream, events);
        (stream.set_aside().unwrap(), events)
    });
    assert_eq!(*stream.open::<History>().unwrap().state(), History::default());
    for (folder, events) in folders {
        assert_eq!(Stream::at(folder).verify::<History>().unwrap().events, events as u64);
    }
}
