//! A place in what the writer has sent.

use longshore_plugin_api::{Error, Result, extend_checksum};

const VERSION: u8 = 1;

/// As a position: the version, then each field, little-endian.
#[derive(Clone, Copy, Default)]
pub struct Point {
    pub offset: u64,
    /// The CRC-64/NVME of all the bytes before it.
    pub checksum: u64,
    pub inside_line: bool,
}

impl Point {
    pub fn pass(&mut self, bytes: &[u8]) {
        self.checksum = extend_checksum(self.checksum, bytes);
        self.offset += bytes.len() as u64;
        self.inside_line = bytes.last().map_or(self.inside_line, |last| *last != b'\n');
    }

    pub fn encode(self) -> Vec<u8> {
        let [offset, checksum] = [self.offset, self.checksum].map(u64::to_le_bytes);
        [&[VERSION][..], &offset, &checksum, &[self.inside_line.into()]].concat()
    }

    pub fn decode(position: &[u8]) -> Result<Self> {
        if let [VERSION, numbers @ .., inside_line] = position
            && let ([offset, checksum], []) = numbers.as_chunks()
        {
            let [offset, checksum] = [*offset, *checksum].map(u64::from_le_bytes);
            return Ok(Self { offset, checksum, inside_line: *inside_line != 0 });
        }
        Err(Error::fatal("the checkpoint is not one that this version of the pipe module wrote"))
    }
}
