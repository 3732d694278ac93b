//! An open source's C calls, made safe.

use std::ffi::{CStr, CString, c_char, c_void};
use std::fmt::Display;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;
use std::{ptr, slice};

use longshore_plugin_api::abi::{self, Failure, Request, Status, Table};
use longshore_plugin_api::{Context, Restart, Settled};

use super::library::{self, Module};
use crate::fault::{Cause, Fault, Result};

const MESSAGE_CAPACITY: usize = 4096;
/// A position is stored with every checkpoint.
const POSITION_LIMIT: usize = 1 << 20;
/// No sound module comes near this; a length that was negative or never set is far beyond it.
const BLOCK_LIMIT: usize = 1 << 30;

/// An answer to `read`, checked.
pub(super) enum Block<'a> {
    PartBegins(String),
    /// Never empty.
    Bytes(&'a [u8]),
    PartEnds(Option<String>),
    Idle,
    End,
}

/// An open source, closed on drop. The raw pointer keeps it on the thread that opened it.
#[derive(Debug)]
pub(super) struct Handle {
    pub name: String,
    pub restart: Restart,
    pub progress: (u64, u64),
    table: Table,
    source: *mut c_void,
}

impl Handle {
    pub fn open(module: &Module, options: &serde_json::Value, context: &Context) -> Result<Self> {
        let Module { name, table, restart, .. } = module.clone();
        let options = c_text(options.to_string().as_bytes())?;
        let path = |path: &PathBuf| c_text(path.as_os_str().as_bytes());
        let (base, folders) = (path(&context.base)?, context.roots.folders());
        let roots = folders.into_iter().flatten().map(path).collect::<Result<Vec<_>>>()?;
        let roots: Vec<_> = roots.iter().map(|root| root.as_ptr()).collect();
        let request = Request {
            size: size_of::<Request>(),
            options: options.as_ptr(),
            base: base.as_ptr(),
            roots: folders.map_or(ptr::null(), |_| roots.as_ptr()),
            root_count: roots.len(),
        };
        let open = table.open.expect("checked when the module was loaded");
        let mut source = ptr::null_mut();
        // SAFETY: every argument, and the request's text, outlives the call.
        call(&name, |failure| unsafe { open(&request, &mut source, failure) })?;

        let mut handle = Self { name, restart, progress: (0, 0), table, source };
        if let Some(restart) = table.restart {
            let mut code = 0;
            // SAFETY: the source is open, and the other arguments outlive the call.
            call(&handle.name, |failure| unsafe { restart(source, &mut code, failure) })?;
            handle.restart = library::restart(code, &table).map_err(|why| handle.breach(why))?;
        }
        Ok(handle)
    }

    pub fn read(&mut self, wait: Duration) -> Result<Block<'_>> {
        let read = self.table.read.expect("checked when the module was loaded");
        let timeout_ms = wait.as_micros().div_ceil(1000).try_into().unwrap_or(u32::MAX);
        let mut block = abi::Block { size: size_of::<abi::Block>(), ..abi::Block::default() };
        // SAFETY: the source is open, and the other arguments outlive the call.
        call(&self.name, |failure| unsafe { read(self.source, timeout_ms, &mut block, failure) })?;
        self.progress = (block.done, block.total);

        // SAFETY: the block's text is valid until the next call on this source.
        let text = |what| unsafe { text(block.text, what) };
        let checked = match block.kind {
            abi::BLOCK_PART_BEGINS => text("a part's name").map(Block::PartBegins),
            abi::BLOCK_BYTES if block.data_len == 0 => Ok(Block::Idle),
            abi::BLOCK_BYTES => {
                // SAFETY: the data is valid until the next call, which the borrow of `self` bars.
                unsafe { bytes(block.data, block.data_len, BLOCK_LIMIT, "a block") }
                    .map(Block::Bytes)
            }
            abi::BLOCK_ROWS => {
                let message = format!("module `{}` yields rows instead of bytes", self.name);
                return Err(Fault::job(message)
                    .advise("This version of Longshore loads only sources that yield bytes."));
            }
            // A fingerprint that cannot be settled later is of no use.
            abi::BLOCK_PART_ENDS if block.text.is_null() || !self.settles() => {
                Ok(Block::PartEnds(None))
            }
            abi::BLOCK_PART_ENDS => text("a fingerprint").map(Some).map(Block::PartEnds),
            abi::BLOCK_IDLE => Ok(Block::Idle),
            abi::BLOCK_END => Ok(Block::End),
            kind => Err(format!("a block is of the unknown kind {kind}")),
        };
        checked.map_err(|why| self.breach(why))
    }

    /// The point after the last block read, if the source can seek.
    pub fn position(&mut self) -> Result<Option<Vec<u8>>> {
        let (Restart::Seek, Some(position)) = (self.restart, self.table.position) else {
            return Ok(None);
        };
        let (mut data, mut len) = (ptr::null(), 0);
        // SAFETY: the source is open, and the other arguments outlive the call.
        call(&self.name, |failure| unsafe { position(self.source, &mut data, &mut len, failure) })?;
        // SAFETY: the bytes are valid until the next call, and are copied before it.
        match unsafe { bytes(data, len, POSITION_LIMIT, "a position") } {
            Ok([]) => Err(self.breach("a position past the start is empty")),
            Ok(position) => Ok(Some(position.to_vec())),
            Err(why) => Err(self.breach(why)),
        }
    }

    pub fn seek(&mut self, position: &[u8]) -> Result<()> {
        let (Restart::Seek, Some(seek)) = (self.restart, self.table.seek) else {
            let message = format!("module `{}` can no longer seek to the checkpoint", self.name);
            return Err(Fault::job(message).advise(
                "Put back the module and the options that the run began with, or use --from-start.",
            ));
        };
        let (data, len) = (position.as_ptr(), position.len());
        // SAFETY: the source is open, and the other arguments outlive the call.
        call(&self.name, |failure| unsafe { seek(self.source, data, len, failure) })
    }

    pub fn commit(&mut self, position: &[u8], applied: bool) -> Result<()> {
        let Some(commit) = self.table.commit else { return Ok(()) };
        let (data, len, applied) = (position.as_ptr(), position.len(), applied.into());
        // SAFETY: the source is open, and the other arguments outlive the call.
        call(&self.name, |failure| unsafe { commit(self.source, data, len, applied, failure) })
    }

    pub fn settle(&mut self, name: &str, fingerprint: &str) -> Result<Settled> {
        let Some(settle) = self.table.settle.filter(|_| self.settles()) else {
            return Ok(Settled::Absent);
        };
        let (name, fingerprint) = (c_text(name.as_bytes())?, c_text(fingerprint.as_bytes())?);
        let mut code = 0;
        // SAFETY: the source is open, and the other arguments outlive the call.
        call(&self.name, |failure| unsafe {
            settle(self.source, name.as_ptr(), fingerprint.as_ptr(), &mut code, failure)
        })?;
        Settled::from_code(code)
            .ok_or_else(|| self.breach(format!("settle gave the unknown answer {code}")))
    }

    /// A replay's offset counts from the very start, so none of its parts may be left out.
    fn settles(&self) -> bool {
        self.restart == Restart::Seek && self.table.settle.is_some()
    }

    pub fn breach(&self, why: impl Display) -> Fault {
        breach(&self.name, why)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if let Some(close) = self.table.close {
            // SAFETY: the source is open, and nothing can use it after this.
            unsafe { close(self.source) }
        }
    }
}

/// Makes a call with room for its message, and turns a failure into a fault.
pub(super) fn call(module: &str, body: impl FnOnce(*mut Failure) -> Status) -> Result<()> {
    let mut buffer = [0u8; MESSAGE_CAPACITY];
    let mut failure = Failure {
        size: size_of::<Failure>(),
        message: buffer.as_mut_ptr().cast(),
        capacity: buffer.len(),
    };
    let cause = match body(&mut failure) {
        abi::STATUS_OK => return Ok(()),
        abi::STATUS_INVALID_OPTIONS => Cause::Job,
        abi::STATUS_TRANSIENT => Cause::SourceAway,
        abi::STATUS_SOURCE_CHANGED => Cause::SourceChanged,
        abi::STATUS_FATAL => Cause::Source,
        status => return Err(breach(module, format!("a call gave the unknown status {status}"))),
    };
    Err(match &buffer[..memchr::memchr(0, &buffer).unwrap_or(buffer.len())] {
        [] => Fault::new(cause, format!("module `{module}` failed, and gave no reason")),
        message => Fault::new(cause, String::from_utf8_lossy(message)),
    })
}

/// # Safety
///
/// `pointer` is null, or points to bytes that end with a NUL.
pub(super) unsafe fn text(pointer: *const c_char, what: &str) -> Result<String, String> {
    if pointer.is_null() {
        return Err(format!("{what} is a null pointer"));
    }
    // SAFETY: the caller's promise.
    let text = unsafe { CStr::from_ptr(pointer) };
    text.to_str().map(str::to_owned).map_err(|_| format!("{what}, {text:?}, is not UTF-8"))
}

/// # Safety
///
/// `data` is null, or points to `len` bytes that stay unchanged for `'a`.
unsafe fn bytes<'a>(
    data: *const u8,
    len: usize,
    limit: usize,
    what: &str,
) -> Result<&'a [u8], String> {
    match len {
        0 => Ok(&[]),
        _ if len > limit => Err(format!("{what} has {len} bytes, and the limit is {limit}")),
        _ if data.is_null() => Err(format!("{what} of {len} bytes is a null pointer")),
        // SAFETY: the caller's promise.
        _ => Ok(unsafe { slice::from_raw_parts(data, len) }),
    }
}

fn c_text(bytes: &[u8]) -> Result<CString> {
    CString::new(bytes)
        .map_err(|_| Fault::job(format!("\"{}\" holds a NUL character", bytes.escape_ascii())))
}

fn breach(module: &str, why: impl Display) -> Fault {
    Fault::new(Cause::Source, format!("module `{module}` broke the rules of the ABI: {why}"))
        .advise(
            "Report this to the module's author, and run the job again with a corrected module.",
        )
}
