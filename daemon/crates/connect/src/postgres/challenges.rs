//! Watching how the server asks for proof of identity, before the driver can answer it.
//!
//! The driver gives the password to any challenge, so `require_auth` is enforced on the bytes that
//! it is about to read.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const METHODS: [&str; 7] = ["password", "md5", "gss", "sspi", "scram-sha-256", "oauth", "none"];

/// A server that has not said who it is gets no more memory than this for a message.
const LONGEST_MESSAGE: usize = 30_000;

/// The methods that a server may ask for.
pub(super) struct Methods(Vec<&'static str>);

impl Methods {
    pub fn all() -> Self {
        Self(METHODS.into())
    }

    pub fn parse(list: &str) -> Result<Self, String> {
        let negated = list.starts_with('!');
        let mut named = Vec::new();
        for entry in list.split(',') {
            let name = if negated { entry.strip_prefix('!') } else { Some(entry) };
            match METHODS.into_iter().find(|method| Some(*method) == name) {
                Some(method) if !named.contains(&method) => named.push(method),
                _ => {
                    return Err(format!(
                        "require_auth (or PGREQUIREAUTH) lists some of {}, each once, and with a ! \
                         before all or none",
                        METHODS.join(", ")
                    ));
                }
            }
        }
        Ok(Self(METHODS.into_iter().filter(|method| named.contains(method) != negated).collect()))
    }
}

pub(super) struct Watch {
    allowed: Methods,
    /// `sslcertmode=require` is not met, so the logon may only fail.
    lacks_certificate: bool,
    is_challenged: bool,
    /// The start of a message that has not all come.
    pending: Vec<u8>,
    /// Set once the server has accepted the user. The watch ends there.
    pub accepted: Arc<AtomicBool>,
}

impl Watch {
    pub fn new(allowed: Methods, lacks_certificate: bool) -> Self {
        let (pending, accepted) = Default::default();
        Self { allowed, lacks_certificate, is_challenged: false, pending, accepted }
    }

    /// Takes the next bytes from the server. After an error the driver must not get them.
    pub fn see(&mut self, bytes: &[u8]) -> Result<(), String> {
        if self.accepted.load(Relaxed) {
            return Ok(());
        }
        self.pending.extend(bytes);
        while let (false, &[tag, a, b, c, d, ..]) = (self.accepted.load(Relaxed), &*self.pending) {
            let end = u32::from_be_bytes([a, b, c, d]) as usize + 1;
            if !(5..=LONGEST_MESSAGE).contains(&end) {
                return Err("the server's answer is not PostgreSQL's".into());
            }
            if self.pending.len() < end {
                break;
            }
            let message: Vec<_> = self.pending.drain(..end).collect();
            if let (b'R', Some((code, body))) = (tag, message[5..].split_first_chunk()) {
                self.judge(u32::from_be_bytes(*code), body)?;
            }
        }
        Ok(())
    }

    fn judge(&mut self, code: u32, body: &[u8]) -> Result<(), String> {
        if self.lacks_certificate {
            return Err(
                "sslcertmode is require, and no client certificate was asked for and sent".into()
            );
        }
        let is_scram = |mechanism: &[u8]| mechanism.starts_with(b"SCRAM-SHA-256");
        let method = match code {
            // The driver itself refuses a SCRAM exchange that the server cuts short.
            0 if self.is_challenged => None,
            11 | 12 => None,
            0 => Some("none"),
            3 => Some("password"),
            5 => Some("md5"),
            7 | 8 => Some("gss"),
            9 => Some("sspi"),
            10 if body.split(|byte| *byte == 0).any(is_scram) => Some("scram-sha-256"),
            10 => Some("oauth"),
            _ => return Err("the server asks for an unknown kind of authentication".into()),
        };
        match method {
            Some(method) if !self.allowed.0.contains(&method) => {
                Err(format!("the server's authentication is {method}, which require_auth forbids"))
            }
            Some(method @ ("gss" | "sspi" | "oauth")) => {
                Err(format!("the server asks for {method}, which Longshore does not support"))
            }
            _ => {
                self.is_challenged = true;
                self.accepted.store(code == 0, Relaxed);
                Ok(())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forbidden_challenge_is_refused_before_its_last_byte_passes_however_it_is_cut() {
        let bytes = b"N\0\0\0\x05\0R\0\0\0\x08\0\0\0\x03";
        for cut in 0..bytes.len() {
            let mut watch = Watch::new(Methods::parse("!password").unwrap(), false);
            assert_eq!(watch.see(&bytes[..cut]), Ok(()));
            assert!(watch.see(&bytes[cut..]).unwrap_err().contains("require_auth"));
        }
    }
}
