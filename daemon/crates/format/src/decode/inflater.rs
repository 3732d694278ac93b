//! Decompression that can stop at any byte of its input, and go on when there is more.
//!
//! An archive is any number of members. Tapes and `dd` pad them with zeros, which are passed over.

use crate::packed::check_expansion;
use bzip2::bufread::BzDecoder;
use flate2::bufread::GzDecoder;
use liblzma::bufread::XzDecoder;
use liblzma::stream::Stream;
use longshore_model::fault::{Cause, Fault, Result};
use std::io::{self, BufRead, ErrorKind, Read};
use zstd::stream::raw::{DParameter, Decoder, Operation};

/// The widest window that `zstd --long` makes, as a power of two.
const WINDOW_LOG: u32 = if cfg!(target_pointer_width = "64") { 31 } else { 30 };
/// `xz -9` needs 65 MiB.
const XZ_MEMORY: u64 = 512 << 20;

#[derive(Clone, Copy)]
pub enum Compression {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

pub struct Inflater {
    compression: Compression,
    codec: Codec,
    /// How many bytes it has been given, and has made of them.
    totals: (u64, u64),
    /// A member has ended, and no other has begun.
    is_between: bool,
}

enum Codec {
    Gzip(Box<GzDecoder<Inflow>>),
    Zstd(Decoder<'static>, Inflow),
    Xz(XzDecoder<Inflow>),
    Bzip2(BzDecoder<Inflow>),
}

impl Codec {
    fn new(compression: Compression, inflow: Inflow) -> io::Result<Self> {
        Ok(match compression {
            Compression::Gzip => Self::Gzip(GzDecoder::new(inflow).into()),
            Compression::Zstd => {
                let mut decoder = Decoder::new()?;
                decoder.set_parameter(DParameter::WindowLogMax(WINDOW_LOG))?;
                Self::Zstd(decoder, inflow)
            }
            Compression::Xz => {
                Self::Xz(XzDecoder::new_stream(inflow, Stream::new_stream_decoder(XZ_MEMORY, 0)?))
            }
            Compression::Bzip2 => Self::Bzip2(BzDecoder::new(inflow)),
        })
    }
}

/// Compressed bytes. Having none is `WouldBlock`, until the `last` have come.
#[derive(Default)]
struct Inflow {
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
        let codec = Codec::new(compression, Inflow::default())
            .map_err(|error| Fault::new(Cause::SourceAway, error.to_string()))?;
        Ok(Self { compression, codec, totals: (0, 0), is_between: false })
    }

    pub fn add(&mut self, bytes: &[u8], last: bool) {
        self.totals.0 += bytes.len() as u64;
        let inflow = self.inflow();
        if !bytes.is_empty() {
            inflow.bytes.drain(..std::mem::take(&mut inflow.taken));
            inflow.bytes.extend_from_slice(bytes);
        }
        inflow.last = last;
    }

    pub fn inflate(&mut self, into: &mut [u8]) -> Result<Inflated> {
        let how = match self.read(into) {
            Ok(0) => return Ok(Inflated::Complete),
            Ok(len) => {
                self.totals.1 += len as u64;
                let taken = self.totals.0 - self.inflow().pending().len() as u64;
                return check_expansion(taken, self.totals.1).map(|()| Inflated::Bytes(len));
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(Inflated::Hungry),
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => "is truncated".to_owned(),
            Err(error) => format!("cannot be decompressed: {error}"),
        };
        let name = match self.compression {
            Compression::Gzip => "gzip",
            Compression::Zstd => "zstd",
            Compression::Xz => "xz",
            Compression::Bzip2 => "bzip2",
        };
        let fault = Fault::new(Cause::Format, format!("the {name} data {how}"));
        Err(fault.advise("Put a whole copy in its place, then run the job again."))
    }

    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        loop {
            if self.is_between && !self.begin_member()? {
                return Ok(0);
            }
            let len;
            (len, self.is_between) = match &mut self.codec {
                Codec::Gzip(decoder) => decoder.read(into).map(|len| (len, len == 0))?,
                Codec::Xz(decoder) => decoder.read(into).map(|len| (len, len == 0))?,
                Codec::Bzip2(decoder) => decoder.read(into).map(|len| (len, len == 0))?,
                Codec::Zstd(decoder, inflow) => {
                    let status = decoder.run_on_buffers(inflow.pending(), into)?;
                    inflow.consume(status.bytes_read);
                    let is_stuck = status.bytes_written == 0 && status.remaining > 0;
                    if is_stuck && inflow.fill_buf()?.is_empty() {
                        return Err(ErrorKind::UnexpectedEof.into());
                    }
                    (status.bytes_written, status.remaining == 0)
                }
            };
            if len > 0 {
                return Ok(len);
            }
        }
    }

    /// False if only padding was left.
    fn begin_member(&mut self) -> io::Result<bool> {
        let inflow = self.inflow();
        inflow.consume(inflow.pending().iter().take_while(|byte| **byte == 0).count());
        if inflow.fill_buf()?.is_empty() {
            return Ok(false);
        }
        // A zstd decoder goes on to the next member by itself.
        if !matches!(self.codec, Codec::Zstd(..)) {
            self.codec = Codec::new(self.compression, std::mem::take(self.inflow()))?;
        }
        self.is_between = false;
        Ok(true)
    }

    fn inflow(&mut self) -> &mut Inflow {
        match &mut self.codec {
            Codec::Gzip(decoder) => decoder.get_mut(),
            Codec::Zstd(_, inflow) => inflow,
            Codec::Xz(decoder) => decoder.get_mut(),
            Codec::Bzip2(decoder) => decoder.get_mut(),
        }
    }
}

impl Inflow {
    fn pending(&self) -> &[u8] {
        &self.bytes[self.taken..]
    }
}

impl BufRead for Inflow {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        match self.pending() {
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
