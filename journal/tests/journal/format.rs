//! The bytes on disk, and values that do not fit them.

use longshore_journal::{Error, Fold, Fs, MAX_PAYLOAD};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::model::Model;
use crate::{History, filled, history, segment, stream};

/// Counts events of any type.
#[derive(Debug, Serialize, Deserialize)]
#[serde(bound = "")]
struct Count<E>(u8, std::marker::PhantomData<E>);

impl<E> Default for Count<E> {
    fn default() -> Self {
        Self(0, std::marker::PhantomData)
    }
}

impl<E> Clone for Count<E> {
    fn clone(&self) -> Self {
        Self(self.0, self.1)
    }
}

impl<E: Serialize + DeserializeOwned> Fold for Count<E> {
    type Event = E;

    fn fold(&mut self, _: &E) {
        self.0 += 1;
    }
}

fn assert_version_error_at<S: Fold>(fs: &Model, at: u64) {
    let before = fs.files();
    let stream = stream(fs);
    for error in [
        stream.open::<S>().err(),
        stream.state::<S>().err(),
        stream.events::<S>().err(),
        stream.verify::<S>().err(),
    ] {
        assert!(matches!(error, Some(Error::Version { offset, .. }) if offset == at), "{error:?}");
    }
    assert_eq!(fs.files(), before);
}

#[test]
fn the_format_is_pinned_by_golden_bytes() {
    let fs = Model::default();
    let mut journal = stream(&fs).with_segment_size(1).open::<History>().unwrap();
    journal.append(&b"a".to_vec()).unwrap();
    journal.append(&b"bc".to_vec()).unwrap();

    let golden = [
        "4c534a4f55524e4c 01000000 fee096d8",                 // header
        "03000000 0100000000000000 12b92a45 619db58d 010161", // snapshot
        "03000000 0200000000000000 098444fa 83057e7b 026263", // event
    ];
    let found: String = fs.read(&segment(1)).unwrap().iter().map(|b| format!("{b:02x}")).collect();
    assert_eq!(found, golden.concat().replace(' ', ""));
}

#[test]
fn another_format_version_is_a_version_error() {
    let fs = filled(1);
    fs.edit(&segment(0), |bytes| {
        bytes[8] = 2;
        let checksum = crc_fast::crc32_iscsi(&bytes[..12]);
        bytes[12..16].copy_from_slice(&checksum.to_le_bytes());
    });
    assert_version_error_at::<History>(&fs, 8);
}

#[test]
fn a_good_last_frame_that_does_not_decode_is_never_truncated() {
    let fs = Model::default();
    let mut journal = stream(&fs).open::<Count<u8>>().unwrap();
    journal.append(&1).unwrap();
    journal.append(&2).unwrap();
    assert_version_error_at::<Count<bool>>(&fs, 58);
}

#[test]
fn trailing_bytes_are_a_version_error() {
    let fs = Model::default();
    stream(&fs).open::<Count<(u8, u8)>>().unwrap().append(&(1, 2)).unwrap();
    assert_version_error_at::<Count<u8>>(&fs, 37);
}

#[test]
fn an_event_may_encode_to_nothing() {
    let fs = Model::default();
    stream(&fs).open::<Count<()>>().unwrap().append(&()).unwrap();
    assert_eq!(stream(&fs).events::<Count<()>>().unwrap(), [(1, ())]);
}

#[test]
fn an_event_that_could_not_be_read_back_is_not_written() {
    #[derive(Serialize, Deserialize)]
    struct Sparse(#[serde(skip_serializing_if = "Option::is_none")] Option<u8>, ());

    let fs = Model::default();
    let mut journal = stream(&fs).open::<Count<Sparse>>().unwrap();
    assert!(matches!(journal.append(&Sparse(None, ())), Err(Error::Encode { .. })));
    journal.append(&Sparse(Some(1), ())).unwrap();
    assert_eq!(stream(&fs).state::<Count<Sparse>>().unwrap().0, 1);
}

#[test]
fn the_largest_event_is_stored_and_a_larger_one_is_not() {
    let fs = Model::default();
    let mut journal = stream(&fs).open::<Count<String>>().unwrap();
    // The string's length takes four bytes.
    let largest = "x".repeat(MAX_PAYLOAD - 4);
    assert!(matches!(journal.append(&format!("{largest}x")), Err(Error::TooLarge { .. })));
    journal.append(&largest).unwrap();
    assert_eq!(stream(&fs).state::<Count<String>>().unwrap().0, 1);
}

#[test]
fn open_reads_only_the_newest_segment() {
    let fs = filled(20).restart();
    assert_eq!(*stream(&fs).open::<History>().unwrap().state(), history(20));
    let reads: Vec<_> = fs.calls().into_iter().filter(|(call, _)| *call == "read").collect();
    assert_eq!(reads, [("read", segment(18))]);
}
