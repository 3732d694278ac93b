//! What [`Records`](super::Records) needs of a feed.

use std::time::Duration;

use crate::fault::Result;
use crate::host::{Feed, Fill, Mark, Settled};

/// The reading side of a [`Feed`], as a trait so that a test can choose where every block ends.
pub trait Input {
    fn settle(&mut self, name: &str, fingerprint: &str) -> Result<Settled>;
    fn resume(&mut self, mark: &Mark) -> Result<()>;
    fn fill(&mut self, wait: Duration) -> Result<Fill>;
    fn pending(&self) -> &[u8];
    fn consume(&mut self, n: usize);
    fn mark(&mut self) -> Mark;

    fn columns(&self) -> Option<&[String]> {
        None
    }

    fn proceed(&self) -> Result<()> {
        Ok(())
    }
}

impl Input for Feed {
    fn settle(&mut self, name: &str, fingerprint: &str) -> Result<Settled> {
        Feed::settle(self, name, fingerprint)
    }

    fn resume(&mut self, mark: &Mark) -> Result<()> {
        Feed::resume(self, mark)
    }

    fn fill(&mut self, wait: Duration) -> Result<Fill> {
        Feed::fill(self, wait)
    }

    #[inline]
    fn pending(&self) -> &[u8] {
        Feed::pending(self)
    }

    #[inline]
    fn consume(&mut self, n: usize) {
        Feed::consume(self, n);
    }

    fn mark(&mut self) -> Mark {
        Feed::mark(self)
    }

    fn columns(&self) -> Option<&[String]> {
        Feed::columns(self)
    }

    fn proceed(&self) -> Result<()> {
        Feed::proceed(self)
    }
}
