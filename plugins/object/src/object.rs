//! One version of one object.

#[derive(Debug, Clone)]
pub struct Object {
    /// Its key in its bucket, or the end of its URL.
    pub key: String,
    pub size: u64,
    /// In nanoseconds since 1970. A web server may not say.
    pub modified: Option<i64>,
    /// Its ETag without the quotes, or what stands in for one.
    pub tag: String,
    /// Other content will have another tag, in a later run too.
    pub is_tag_lasting: bool,
}

impl Object {
    /// Equal versions at one URL have equal bytes.
    pub fn version(&self) -> Option<String> {
        let hash = blake3::hash(format!("{} {}", self.size, self.tag).as_bytes());
        self.is_tag_lasting.then(|| hash.to_hex()[..32].to_owned())
    }

    /// Unlike the version, this changes if the same bytes are put again. A listing has the time to
    /// the millisecond and a single object only to the second.
    pub fn stamp(&self) -> Option<String> {
        Some(format!("{},{}", self.version()?, self.modified.unwrap_or(0) / 1_000_000_000))
    }

    /// Files of one time and content count as one that was moved, so an unknown time is a new one.
    pub fn modified_or_now(&self) -> i64 {
        self.modified.unwrap_or_else(|| jiff::Timestamp::now().as_nanosecond() as i64)
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        (self.size, &self.tag) == (other.size, &other.tag)
    }
}
