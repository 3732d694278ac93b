//! A row group's bytes as the library asks for them, with a limit on the memory that its pages take.

use super::footer::varint;
use crate::packed::Spool;
use bytes::Bytes;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};
use std::io::{BufRead, BufReader};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// For the largest page of each column, decompressed and added up.
pub const MOST_BYTES: u64 = 256 << 20;

pub struct Pages {
    spool: Spool,
    /// Of this column, and the sum for all.
    largest: AtomicU64,
    total: Arc<AtomicU64>,
}

impl Pages {
    pub fn of(spool: &Spool) -> Self {
        Self { spool: spool.clone(), largest: 0.into(), total: Arc::default() }
    }

    pub fn for_column(&self) -> Arc<Self> {
        Self { total: self.total.clone(), ..Self::of(&self.spool) }.into()
    }

    pub fn are_too_large(&self) -> bool {
        self.total.load(Relaxed) > MOST_BYTES
    }

    fn admit(&self, size: u64) -> Result<()> {
        self.total.fetch_add(size.saturating_sub(self.largest.fetch_max(size, Relaxed)), Relaxed);
        if self.are_too_large() { Err(ParquetError::General("too large".into())) } else { Ok(()) }
    }
}

impl Length for Pages {
    fn len(&self) -> u64 {
        self.spool.end
    }
}

impl ChunkReader for Pages {
    type T = BufReader<Spool>;

    /// The library reads only a page's header so. That starts with its type, and then its size times two.
    fn get_read(&self, start: u64) -> Result<Self::T> {
        let mut reader = BufReader::with_capacity(512, self.spool.from(start));
        let [0x15, _, 0x15, size @ ..] = reader.fill_buf()? else {
            return Err(ParquetError::General(
                "a page has no header; is its column encrypted?".into(),
            ));
        };
        self.admit(varint(size).unwrap_or(0) / 2).map(|()| reader)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        self.admit(length as u64)?;
        Ok(self.spool.bytes(start, length)?)
    }
}
