//! Where a record ends, as a scan finds it.

/// A record's extent: a logical line, which quotes may stretch over several physical ones.
#[derive(Clone, Copy)]
pub struct Line {
    /// Without the terminator.
    pub length: usize,
    /// With it.
    pub extent: usize,
    /// How many physical lines end within the extent.
    pub breaks: u64,
    /// How many fields it has, though at most `MAX_FIELDS` are kept.
    pub count: usize,
    pub misquote: Option<Misquote>,
}

/// A quoting error, with the number of its field from 1.
#[derive(Clone, Copy)]
pub enum Misquote {
    Unclosed(usize),
    TextAfter(usize),
}
