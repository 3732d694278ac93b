//! A mistake in a script, and the place where it was written.

/// The most that a script may grow to, with each variable and field counted once for each use.
pub const MOST_BYTES: usize = 16 << 20;

pub type Parsed<T> = Result<T, Mistake>;

/// Where something was written: in the script, or in one of its includes.
#[derive(Debug, Clone, Copy)]
pub struct Place {
    pub file: usize,
    pub offset: usize,
    /// This is where a variable from outside the script is used. Its value was not written here, so
    /// every place within the value is this same one.
    pub pinned: bool,
    /// The text here is such a variable's value, and has to be escaped: the script does not say, by
    /// `@sql:`, that it is SQL.
    pub is_value: bool,
}

#[derive(Debug)]
pub struct Mistake {
    pub at: Place,
    pub message: String,
}

impl Place {
    pub const START: Self = Self { file: 0, offset: 0, pinned: false, is_value: false };

    pub fn after(self, bytes: usize) -> Self {
        if self.pinned { self } else { Self { offset: self.offset + bytes, ..self } }
    }

    pub fn pinned(self, is_value: bool) -> Self {
        Self { pinned: true, is_value, ..self }
    }
}

impl Mistake {
    pub fn new(at: Place, message: impl Into<String>) -> Self {
        Self { at, message: message.into() }
    }

    pub fn too_large(at: Place) -> Self {
        Self::new(at, "variables, includes and aliases make the script larger than 16 MiB")
    }

    pub fn unsupported(at: Place, what: &str) -> Self {
        Self::new(at, format!("{what} is not supported"))
    }
}
