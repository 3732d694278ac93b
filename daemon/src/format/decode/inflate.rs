//! Decompression that can stop at any byte of its input, and go on when there is more.

use std::io::{self, BufRead, ErrorKind, Read};

use flate2::bufread::MultiGzDecoder;

use crate::fault::{Cause, Fault, Result};

#[derive(Clone, Copy)]
pub enum Compression {
    Gzip,
    Zstd,
}

pub enum Inflater {
    Gzip(Box<MultiGzDecoder<Inflow>>),
    Zstd(zstd::Decoder<'static, Inflow>),
}

/// Compressed bytes. Having none is `WouldBlock`, until the `last` have come.
#[derive(Default)]
pub struct Inflow {
    bytes: Vec<u8>,
    taken: usize,
    last: bool,
}

pub enum Inflated {
    Bytes(usize),
    Hungry,
    Complete,
}

impl Inflater {
    pub fn new(compression: Compression) -> Result<Self> {
        Ok(match compression {
            Compression::Gzip => Self::Gzip(MultiGzDecoder::new(Inflow::default()).into()),
            Compression::Zstd => Self::Zstd(
                zstd::Decoder::with_buffer(Inflow::default())
                    .map_err(|error| Fault::new(Cause::SourceAway, error.to_string()))?,
            ),
        })
    }

    pub fn add(&mut self, bytes: &[u8], last: bool) {
        let inflow = match self {
            Self::Gzip(decoder) => decoder.get_mut(),
            Self::Zstd(decoder) => decoder.get_mut(),
        };
        if !bytes.is_empty() {
            inflow.bytes.drain(..std::mem::take(&mut inflow.taken));
            inflow.bytes.extend_from_slice(bytes);
        }
        inflow.last = last;
    }

    pub fn inflate(&mut self, into: &mut [u8]) -> Result<Inflated> {
        let (name, read) = match self {
            Self::Gzip(decoder) => ("gzip", decoder.read(into)),
            Self::Zstd(decoder) => ("zstd", decoder.read(into)),
        };
        let how = match read {
            Ok(0) => return Ok(Inflated::Complete),
            Ok(len) => return Ok(Inflated::Bytes(len)),
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(Inflated::Hungry),
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => "is truncated".to_owned(),
            Err(error) => format!("cannot be decompressed: {error}"),
        };
        let fault = Fault::new(Cause::Format, format!("the {name} data {how}"));
        Err(fault.advise("Put a whole copy in its place, then run the job again."))
    }
}

impl BufRead for Inflow {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        match &self.bytes[self.taken..] {
            [] if !self.last => Err(ErrorKind::WouldBlock.into()),
            bytes => Ok(bytes),
        }
    }

    fn consume(&mut self, amount: usize) {
        self.taken += amount;
    }
}

impl Read for Inflow {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let len = self.fill_buf()?.read(into)?;
        self.consume(len);
        Ok(len)
    }
}
