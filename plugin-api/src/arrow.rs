//! The two structs of the [Arrow C data interface], in which rows cross the ABI.
//!
//! [Arrow C data interface]: https://arrow.apache.org/docs/format/CDataInterface.html

use std::ffi::{c_char, c_void};

/// Describes an array's type. Every Arrow library has a struct of this layout.
#[repr(C)]
#[derive(Debug, Default)]
pub struct ArrowSchema {
    pub format: *const c_char,
    pub name: *const c_char,
    pub metadata: *const c_char,
    pub flags: i64,
    pub n_children: i64,
    pub children: *mut *mut ArrowSchema,
    pub dictionary: *mut ArrowSchema,
    pub release: Option<unsafe extern "C" fn(*mut ArrowSchema)>,
    pub private_data: *mut c_void,
}

/// Points to an array's data. Every Arrow library has a struct of this layout.
#[repr(C)]
#[derive(Debug, Default)]
pub struct ArrowArray {
    pub length: i64,
    pub null_count: i64,
    pub offset: i64,
    pub n_buffers: i64,
    pub n_children: i64,
    pub buffers: *mut *const c_void,
    pub children: *mut *mut ArrowArray,
    pub dictionary: *mut ArrowArray,
    pub release: Option<unsafe extern "C" fn(*mut ArrowArray)>,
    pub private_data: *mut c_void,
}

/// Room for a record batch that an Arrow library exports. Dropping it releases what it holds.
/// [`BLOCK_ARROW`](crate::abi::BLOCK_ARROW) lists the types that its columns may have.
///
/// A module that has no Arrow library builds [`Rows`](crate::Rows) instead, with no `unsafe`.
#[derive(Debug, Default)]
pub struct ArrowBatch {
    pub(crate) schema: ArrowSchema,
    pub(crate) array: ArrowArray,
}

impl ArrowBatch {
    /// Where to export the batch to. Whoever writes there keeps the rules of the interface.
    pub fn as_mut_ptrs(&mut self) -> (*mut ArrowSchema, *mut ArrowArray) {
        (&raw mut self.schema, &raw mut self.array)
    }
}

impl Drop for ArrowBatch {
    fn drop(&mut self) {
        if let Some(release) = self.array.release {
            // SAFETY: a struct has a callback only from its export until it is released.
            unsafe { release(&mut self.array) }
        }
        if let Some(release) = self.schema.release {
            // SAFETY: as above.
            unsafe { release(&mut self.schema) }
        }
    }
}
