//! An input that hashes each part's bytes as they pass, so that no file is read again for its hash.

use longshore_model::fault::Result;
use longshore_model::packed_rows::write_text;
use longshore_model::source::{Fill, Form, Input, Mark};
use longshore_plugin_api::Settled;
use std::time::Duration;

pub struct Hashed<I> {
    pub input: I,
    is_on: bool,
    /// `None` in a part that was resumed in its middle.
    hasher: Option<blake3::Hasher>,
}

/// All the bytes of a part, or the text of all its rows.
pub struct Sum {
    pub length: u64,
    /// BLAKE3, in hexadecimal.
    pub hash: String,
}

impl<I> Hashed<I> {
    /// Unless it `is_on`, the input only passes through.
    pub fn new(input: I, is_on: bool) -> Self {
        Self { input, is_on, hasher: None }
    }

    /// That of the part which has just ended, if it was read from its start.
    pub fn sum(&mut self) -> Option<Sum> {
        let hasher = self.hasher.take()?;
        Some(Sum { length: hasher.count(), hash: hasher.finalize().to_string() })
    }
}

impl<I: Input> Input for Hashed<I> {
    fn settle(&mut self, name: &str, fingerprint: &str) -> Result<Settled> {
        self.input.settle(name, fingerprint)
    }

    fn resume(&mut self, mark: &Mark) -> Result<()> {
        self.input.resume(mark)
    }

    fn fill(&mut self, wait: Duration) -> Result<Fill> {
        let hashed = self.input.pending().len();
        let fill = self.input.fill(wait)?;
        match (&fill, &mut self.hasher) {
            (Fill::PartBegins(_), hasher) => *hasher = self.is_on.then(blake3::Hasher::new),
            (Fill::Data | Fill::PartEnds { .. }, Some(hasher)) => {
                let new = &self.input.pending()[hashed..];
                match self.input.form() {
                    Form::Bytes => hasher.update(new),
                    Form::Rows(_) => {
                        let mut text = Vec::new();
                        write_text(new, u64::MAX, &mut text);
                        hasher.update(&text)
                    }
                };
            }
            _ => {}
        }
        Ok(fill)
    }

    #[inline]
    fn pending(&self) -> &[u8] {
        self.input.pending()
    }

    #[inline]
    fn consume(&mut self, n: usize) {
        self.input.consume(n);
    }

    fn mark(&mut self) -> Mark {
        self.input.mark()
    }

    fn form(&self) -> &Form {
        self.input.form()
    }

    fn proceed(&self) -> Result<()> {
        self.input.proceed()
    }

    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> Result<Option<u64>> {
        self.input.read_at(offset, buffer)
    }
}
