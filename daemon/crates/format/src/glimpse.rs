//! What the start of a part suggests of the rest.

#[derive(Clone, Copy, Default)]
pub struct Glimpse {
    pub is_compressed: bool,
    /// The mean length of its first lines, once they are decoded. `None` if it has shown none.
    pub line_length: Option<usize>,
}

impl Glimpse {
    pub(super) fn of(text: &[u8], is_compressed: bool) -> Self {
        let lines = memchr::memchr_iter(b'\n', text).count();
        Self { is_compressed, line_length: text.len().checked_div(lines) }
    }
}
