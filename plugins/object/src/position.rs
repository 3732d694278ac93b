//! What is remembered about the bytes already read, and how it is stored.
//!
//! ```text
//! fingerprint   crc64nvme:CHECKSUM v1 LENGTH VERSION
//! position      v1 FINISHED FINGERPRINT NAME      inside an object
//!               v1 FINISHED                       between objects
//! ```
//!
//! `FINISHED` is how many objects the run has read to their end. The checksum is in hex, and the
//! version is `-` if there is none. Databases keep these, so a change of layout needs a `v2`.

use longshore_plugin_api::{Error, Result, extend_checksum};

/// The first `len` bytes of an object.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Prefix {
    pub len: u64,
    pub checksum: u64,
    /// An object of this version starts with those bytes.
    pub version: Option<String>,
}

impl Prefix {
    pub fn extend(&mut self, bytes: &[u8]) {
        self.checksum = extend_checksum(self.checksum, bytes);
        self.len += bytes.len() as u64;
    }

    pub fn fingerprint(&self) -> String {
        let version = self.version.as_deref().unwrap_or("-");
        format!("crc64nvme:{:016x} v1 {} {version}", self.checksum, self.len)
    }

    /// The fingerprint that `text` starts with, and whatever follows it.
    pub fn parse(text: &str) -> Option<(Self, Option<&str>)> {
        let mut fields = text.strip_prefix("crc64nvme:")?.splitn(5, ' ');
        let checksum = u64::from_str_radix(fields.next()?, 16).ok()?;
        fields.next().filter(|layout| *layout == "v1")?;
        let len = fields.next()?.parse().ok()?;
        let version = Some(fields.next()?).filter(|it| *it != "-").map(str::to_owned);
        Some((Self { len, checksum, version }, fields.next()))
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Position<'a> {
    pub finished: u64,
    /// The part that is being read, and how much of it has been.
    pub inside: Option<(&'a str, Prefix)>,
}

impl<'a> Position<'a> {
    pub fn encode(&self) -> Vec<u8> {
        let inside = self.inside.as_ref().map(|(name, it)| format!(" {} {name}", it.fingerprint()));
        format!("v1 {}{}", self.finished, inside.unwrap_or_default()).into()
    }

    pub fn decode(bytes: &'a [u8]) -> Result<Self> {
        let parse = || {
            let text = str::from_utf8(bytes).ok()?.strip_prefix("v1 ")?;
            let Some((finished, rest)) = text.split_once(' ') else {
                return Some(Self { finished: text.parse().ok()?, inside: None });
            };
            let (prefix, name) = Prefix::parse(rest)?;
            Some(Self { finished: finished.parse().ok()?, inside: Some((name?, prefix)) })
        };
        parse().or_else(|| bytes.is_empty().then(Self::default)).ok_or_else(|| {
            let stored = bytes.escape_ascii();
            Error::fatal(format!(
                "the position \"{stored}\" is not from this version of the object module"
            ))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_layout_is_pinned_and_the_checksum_continues() {
        let mut prefix = Prefix { version: Some("ab".into()), ..Prefix::default() };
        prefix.extend(b"1234");
        let mut prefix = Prefix::parse(&prefix.fingerprint()).unwrap().0;
        prefix.extend(b"56789");

        // The checksum is CRC-64/NVME's published check value.
        let stored = b"v1 2 crc64nvme:ae8b14860a799888 v1 9 ab two words.csv";
        let inside = Position { finished: 2, inside: Some(("two words.csv", prefix)) };
        assert_eq!(inside.encode(), stored);
        assert_eq!(Position::decode(stored), Ok(inside));
        assert_eq!(Position::decode(b"v1 3"), Ok(Position { finished: 3, inside: None }));
        assert!(Position::decode(b"v2 3").is_err());
    }
}
