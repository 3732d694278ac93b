//! What a host sees when it calls an exported module.

use std::ffi::{CStr, c_void};
use std::time::Instant;
use std::{ptr, slice};

use longshore_plugin_api::abi::{self, Failure, Request, Status, Table};
use longshore_plugin_api::{
    ArrowBatch, Block, Error, Field, Progress, Restart, Result, Rows, Source,
};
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
    read_into(size_of::<abi::Block>(), options, inspect)
}

/// The same, for a host whose block has this size.
fn read_into(
    size: usize,
    options: &CStr,
    inspect: impl FnOnce(&abi::Block),
) -> Result<(), (Status, String)> {
    let (options, base) = (options.as_ptr(), c"/".as_ptr());
    let request = Request { size: size_of::<Request>(), options, base, ..Request::default() };
    let mut batch = ArrowBatch::default();
    let (schema, array) = batch.as_mut_ptrs();
    let mut block = abi::Block { size, schema, array, ..abi::Block::default() };
    let mut source: *mut c_void = ptr::null_mut();
    // SAFETY: the calls come in the ABI's order, with arguments that outlive them.
    unsafe {
        call(|failure| TABLE.open.unwrap()(&request, &mut source, failure))?;
        let read = call(|failure| TABLE.read.unwrap()(source, 0, &mut block, failure));
        let read = read.map(|()| inspect(&block));
        drop(batch);
        TABLE.close.unwrap()(source);
        read
    }
}

#[test]
fn rows_keep_null_empty_text_and_bytes_apart() {
    let read = read(c"\"Rows\"", |block| {
        assert_eq!(block.kind, abi::BLOCK_ARROW);
        // SAFETY: the batch is not released yet, and each count is checked before it is relied on.
        unsafe {
            let (schema, array) = (&*block.schema, &*block.array);
            assert_eq!((schema.n_children, array.n_children, array.length), (2, 2, 2));
            for (place, name, format, nulls, offsets, data) in [
                (0, c"id", c"U", 0, [0, 2, 2], b"17"),
                (1, c"photo", c"Z", 1, [0, 0, 2], b"\0\xFF"),
            ] {
                let (schema, array) = (&**schema.children.add(place), &**array.children.add(place));
                assert_eq!(
                    [schema.name, schema.format].map(|it| CStr::from_ptr(it)),
                    [name, format]
                );
                assert_eq!((array.length, array.null_count, array.n_buffers), (2, nulls, 3));
                let buffers = slice::from_raw_parts(array.buffers, 3);
                assert!(nulls == 0 || *buffers[0].cast::<u8>() & 0b11 == 0b10);
                assert_eq!(slice::from_raw_parts(buffers[1].cast::<i64>(), 3), offsets);
                assert_eq!(slice::from_raw_parts(buffers[2].cast::<u8>(), 2), data);
            }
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
fn a_host_whose_block_has_no_room_for_a_batch_is_told_so() {
    let read = read_into(std::mem::offset_of!(abi::Block, schema), c"\"Rows\"", |_| ());
    assert!(matches!(&read, Err((abi::STATUS_FATAL, why)) if why.contains("too old")), "{read:?}");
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
