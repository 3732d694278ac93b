//! What a host sees when it calls an exported module.

use std::ffi::{CStr, c_void};
use std::time::Instant;
use std::{ptr, slice};

use longshore_plugin_api::abi::{self, Failure, Request, Status, Table};
use longshore_plugin_api::{Block, Error, Field, Progress, Restart, Result, Rows, Source};
use serde::Deserialize;

const TABLE: Table = Table::of::<Sample>();

#[derive(Deserialize, PartialEq)]
enum Act {
    Rows,
    RaggedRows,
    Fail,
    PanicInOpen,
    PanicInDrop,
}

struct Sample {
    act: Act,
    rows: Rows,
}

impl Source for Sample {
    const NAME: &str = "sample";
    const VERSION: &str = "1";
    const SUMMARY: &str = "does as its options say";
    const RESTART: Restart = Restart::Never;
    type Options = Act;

    fn open(act: Act, _: &longshore_plugin_api::Context) -> Result<Self> {
        assert!(act != Act::PanicInOpen, "no");
        Ok(Self { act, rows: Rows::new(["id", "photo"])? })
    }

    fn read(&mut self, _: Instant, _: &mut Progress) -> Result<Block<'_>> {
        for field in [Field::Text("17"), Field::Null, Field::Text(""), Field::Bytes(b"\0\xFF")] {
            self.rows.push(field);
        }
        match self.act {
            Act::Fail => return Err(Error::source_changed("é".repeat(100))),
            Act::RaggedRows => self.rows.push(Field::Null),
            _ => {}
        }
        Ok(Block::Rows(&self.rows))
    }
}

impl Drop for Sample {
    fn drop(&mut self) {
        assert!(self.act != Act::PanicInDrop);
    }
}

fn call(body: impl FnOnce(&mut Failure) -> Status) -> Result<(), (Status, String)> {
    let mut buffer = [0xFF_u8; 40];
    let (message, capacity) = (buffer.as_mut_ptr().cast(), buffer.len());
    match body(&mut Failure { size: size_of::<Failure>(), message, capacity }) {
        abi::STATUS_OK => Ok(()),
        status => {
            let message = CStr::from_bytes_until_nul(&buffer).unwrap();
            Err((status, message.to_str().unwrap().to_owned()))
        }
    }
}

/// Opens a source, shows its first block to `inspect`, and closes it.
fn read(options: &CStr, inspect: impl FnOnce(&abi::Block)) -> Result<(), (Status, String)> {
    let (options, base) = (options.as_ptr(), c"/".as_ptr());
    let request = Request { size: size_of::<Request>(), options, base, ..Request::default() };
    let mut block = abi::Block { size: size_of::<abi::Block>(), ..abi::Block::default() };
    let mut source: *mut c_void = ptr::null_mut();
    // SAFETY: the calls come in the ABI's order, with arguments that outlive them.
    unsafe {
        call(|failure| TABLE.open.unwrap()(&request, &mut source, failure))?;
        let read = call(|failure| TABLE.read.unwrap()(source, 0, &mut block, failure));
        let read = read.map(|()| inspect(&block));
        TABLE.close.unwrap()(source);
        read
    }
}

#[test]
fn rows_keep_null_empty_text_and_bytes_apart() {
    let read = read(c"\"Rows\"", |block| {
        assert_eq!((block.kind, block.row_count, block.column_count), (abi::BLOCK_ROWS, 2, 2));
        // SAFETY: the source is still open, and the counts were just checked.
        unsafe {
            assert_eq!(CStr::from_ptr(*block.columns.add(1)), c"photo");
            assert_eq!(slice::from_raw_parts(block.data, block.data_len), b"17\0\xFF");
            assert_eq!(slice::from_raw_parts(block.field_ends, 4), [2, 2, 2, 4]);
            assert_eq!(
                slice::from_raw_parts(block.field_kinds, 4),
                [abi::FIELD_TEXT, abi::FIELD_NULL, abi::FIELD_TEXT, abi::FIELD_BYTES]
            );
        }
    });
    assert_eq!(read, Ok(()));
}

#[test]
fn a_block_that_ends_inside_a_row_never_reaches_the_host() {
    let message = "a block of rows ends inside a row".to_owned();
    assert_eq!(read(c"\"RaggedRows\"", |_| ()), Err((abi::STATUS_FATAL, message)));
}

#[test]
fn a_long_message_is_cut_between_characters() {
    assert_eq!(read(c"\"Fail\"", |_| ()), Err((abi::STATUS_SOURCE_CHANGED, "é".repeat(19))));
}

#[test]
fn a_panic_in_open_or_close_stays_inside_the_module() {
    let message = "module `sample` panicked: no".to_owned();
    assert_eq!(read(c"\"PanicInOpen\"", |_| ()), Err((abi::STATUS_FATAL, message)));
    assert_eq!(read(c"\"PanicInDrop\"", |_| ()), Ok(()));
}
