//! Making a call into a module, and reading what it points to.

use super::calls::breach;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::secrets::Secrets;
use longshore_model::text::redacted;
use longshore_plugin_api::abi::{self, Failure, Status};
use std::ffi::{CStr, CString, c_char};
use std::slice;

pub(super) const NO_REASON: &str = "failed, and gave no reason";
/// No sound module comes near this; a length that was negative or never set is far beyond it.
pub(super) const BLOCK_LIMIT: usize = 1 << 30;
const MESSAGE_CAPACITY: usize = 4096;

/// For a call that needs no source, and so knows no secret.
pub(super) fn call(module: &str, body: impl FnOnce(*mut Failure) -> Status) -> Result<()> {
    call_concealing(module, &Secrets::default(), body)
}

/// Makes a call with room for its message, and turns a failure into a fault.
pub(super) fn call_concealing(
    module: &str,
    secrets: &Secrets,
    body: impl FnOnce(*mut Failure) -> Status,
) -> Result<()> {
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
        [] => Fault::new(cause, format!("module `{module}` {NO_REASON}")),
        message => {
            let message = secrets.conceal(&String::from_utf8_lossy(message));
            Fault::new(cause, message.lines().map(redacted).collect::<Vec<_>>().join("\n"))
        }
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
/// `data` is null, or points to `len` items that stay unchanged for `'a`.
pub(super) unsafe fn array<'a, T>(
    data: *const T,
    len: usize,
    limit: usize,
    what: &str,
) -> Result<&'a [T], String> {
    let size = len.saturating_mul(size_of::<T>());
    match len {
        0 => Ok(&[]),
        _ if len > limit => Err(format!("{what} has the length {len}, and the limit is {limit}")),
        _ if data.is_null() => Err(format!("{what} of {size} bytes is a null pointer")),
        _ if !data.is_aligned() => Err(format!("{what} is not aligned")),
        // SAFETY: the caller's promise.
        _ => Ok(unsafe { slice::from_raw_parts(data, len) }),
    }
}

pub(super) fn c_text(bytes: &[u8]) -> Result<CString> {
    CString::new(bytes)
        .map_err(|_| Fault::job(format!("\"{}\" holds a NUL character", bytes.escape_ascii())))
}
