//! Where a JSON value ends.

use super::{malformed, space, too_long};
use crate::delimited::Line;
use longshore_model::fault::Result;
use memchr::{memchr_iter, memchr2};

/// A search for the end of one value, which goes on where it stopped once there are more bytes.
#[derive(Default)]
pub struct Extent {
    at: usize,
    depth: usize,
    in_string: bool,
}

impl Extent {
    /// The length of the value that `data` starts with. `None` asks for more.
    pub fn value(&mut self, data: &[u8], last: bool, limit: usize) -> Result<Option<usize>> {
        let end =
            self.find(data).or((last && self.depth == 0 && !self.in_string).then_some(data.len()));
        match end {
            _ if end.unwrap_or(data.len()) > limit => Err(too_long(limit)),
            Some(0) => Err(malformed("a value is missing")),
            None if last => Err(malformed("it ends within a value")),
            None => Ok(None),
            Some(_) => {
                *self = Self::default();
                Ok(end)
            }
        }
    }

    /// The record that `data` starts with, and what separates it from the next.
    pub fn record(
        &mut self,
        data: &[u8],
        last: bool,
        limit: usize,
        in_array: bool,
    ) -> Result<Option<Line>> {
        let Some(length) = self.value(data, last, limit)? else { return Ok(None) };
        let mut extent = length + space(&data[length..]);
        match data.get(extent) {
            Some(b',') if in_array => extent += 1 + space(&data[extent + 1..]),
            Some(b']') | None => {}
            Some(_) if in_array => return Err(malformed("a comma is missing after a record")),
            Some(_) => {}
        }
        if extent == data.len() && !last {
            return if extent - length > limit { Err(too_long(limit)) } else { Ok(None) };
        }
        let breaks = memchr_iter(b'\n', &data[..extent]).count() as u64;
        Ok(Some(Line { length, extent, breaks, count: 1, misquote: None }))
    }

    fn find(&mut self, data: &[u8]) -> Option<usize> {
        while let Some(&byte) = data.get(self.at) {
            if self.in_string {
                let Some(stop) = memchr2(b'"', b'\\', &data[self.at..]) else {
                    self.at = data.len();
                    break;
                };
                self.in_string = data[self.at + stop] == b'\\';
                self.at += stop + 1 + usize::from(self.in_string);
                if !self.in_string && self.depth == 0 {
                    return Some(self.at);
                }
                continue;
            }
            match (byte, self.depth) {
                (b'}' | b']' | b',' | b':' | b' ' | b'\t' | b'\r' | b'\n', 0) => {
                    return Some(self.at);
                }
                (b'}' | b']', 1) => return Some(self.at + 1),
                (b'}' | b']', _) => self.depth -= 1,
                (b'{' | b'[', _) => self.depth += 1,
                (b'"', _) => self.in_string = true,
                _ => {}
            }
            self.at += 1;
        }
        None
    }
}
