//! Arrays that this crate has built, as the structs of the Arrow C data interface.

use std::ffi::{CStr, CString, c_void};

use crate::arrow::{ArrowArray, ArrowBatch, ArrowSchema};

const FLAG_NULLABLE: i64 = 2;

/// An array and its type. It owns its children, and only points to its buffers.
pub(crate) struct Node<'a> {
    pub format: String,
    pub name: &'a CStr,
    pub length: usize,
    pub nulls: usize,
    pub buffers: Vec<*const c_void>,
    pub children: Vec<Node<'a>>,
}

/// What a struct's `private_data` owns.
struct Owned<T> {
    texts: [CString; 2],
    buffers: Vec<*const c_void>,
    children: Vec<T>,
    pointers: Vec<*mut T>,
}

impl Node<'_> {
    /// The batch may be read for as long as the buffers last.
    pub fn into_batch(self) -> ArrowBatch {
        let (schema, array) = self.into_structs();
        ArrowBatch { schema, array }
    }

    fn into_structs(self) -> (ArrowSchema, ArrowArray) {
        let (n_children, n_buffers) = (self.children.len() as i64, self.buffers.len() as i64);
        let (schemas, arrays) = self.children.into_iter().map(Node::into_structs).unzip();
        let format = CString::new(self.format).expect("a format holds no NUL");
        let of_schema = Owned::leak([format, self.name.into()], Vec::new(), schemas);
        let of_array = Owned::leak(Default::default(), self.buffers, arrays);
        let schema = ArrowSchema {
            format: of_schema.texts[0].as_ptr(),
            name: of_schema.texts[1].as_ptr(),
            flags: FLAG_NULLABLE,
            n_children,
            children: of_schema.pointers.as_mut_ptr(),
            release: Some(release_schema),
            private_data: std::ptr::from_mut(of_schema).cast(),
            ..ArrowSchema::default()
        };
        let array = ArrowArray {
            length: self.length as i64,
            null_count: self.nulls as i64,
            n_buffers,
            n_children,
            buffers: of_array.buffers.as_mut_ptr(),
            children: of_array.pointers.as_mut_ptr(),
            release: Some(release_array),
            private_data: std::ptr::from_mut(of_array).cast(),
            ..ArrowArray::default()
        };
        (schema, array)
    }
}

impl<T> Owned<T> {
    fn leak<'a>(
        texts: [CString; 2],
        buffers: Vec<*const c_void>,
        children: Vec<T>,
    ) -> &'a mut Self {
        let owned = Box::leak(Box::new(Self { texts, buffers, children, pointers: Vec::new() }));
        owned.pointers = owned.children.iter_mut().map(std::ptr::from_mut).collect();
        owned
    }
}

unsafe extern "C" fn release_schema(schema: *mut ArrowSchema) {
    // SAFETY: `into_structs` made the struct and its children, and each is released only once.
    unsafe {
        for mut child in Box::from_raw((*schema).private_data.cast::<Owned<ArrowSchema>>()).children
        {
            if let Some(release) = child.release {
                release(&mut child);
            }
        }
        (*schema).release = None;
    }
}

unsafe extern "C" fn release_array(array: *mut ArrowArray) {
    // SAFETY: `into_structs` made the struct and its children, and each is released only once.
    unsafe {
        for mut child in Box::from_raw((*array).private_data.cast::<Owned<ArrowArray>>()).children {
            if let Some(release) = child.release {
                release(&mut child);
            }
        }
        (*array).release = None;
    }
}
