//! Text and bytes as C has them.

use std::ffi::CString;

use crate::{Error, Result};

/// # Safety
///
/// Unless `len` is 0, `data` points to that many bytes, which stay unchanged for `'a`.
pub(crate) unsafe fn bytes<'a>(data: *const u8, len: usize) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if len == 0 { &[] } else { unsafe { std::slice::from_raw_parts(data, len) } }
}

pub(crate) fn c_text(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::fatal(format!("{text:?} holds a NUL character")))
}
