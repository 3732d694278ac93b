//! Digests that are safe to store even if their text holds a secret.

use aws_lc_rs::pbkdf2;
use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::{Mutex, PoisonError};

const ROUNDS: NonZeroU32 = NonZeroU32::new(10_000).unwrap();
const MOST_REMEMBERED: usize = 4096;

/// A short secret can be worked out from a plain checksum. From this digest it can only be guessed,
/// slowly, and for one `salt` at a time.
pub(crate) fn sealed_digest(salt: &str, text: &str) -> String {
    // A job asks for the same few digests many times in each attempt.
    static MADE: Mutex<BTreeMap<[u8; 32], String>> = Mutex::new(BTreeMap::new());
    let made = || MADE.lock().unwrap_or_else(PoisonError::into_inner);
    let input = *blake3::hash(format!("{salt}\0{text}").as_bytes()).as_bytes();
    if let Some(digest) = made().get(&input) {
        return digest.clone();
    }
    let mut output = [0; 8];
    pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, ROUNDS, salt.as_bytes(), &input, &mut output);
    let (digest, mut made) = (hex::encode(output), made());
    if made.len() >= MOST_REMEMBERED {
        made.clear();
    }
    made.insert(input, digest.clone());
    digest
}
