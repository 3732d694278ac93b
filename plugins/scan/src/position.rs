//! The point after a row.

use crc_fast::crc64_nvme;
use longshore_plugin_api::{Error, Result};
use longshore_query::Value;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::checksum::Summed;

/// The versions differ only in what the checksum of the rows covers.
const SUMS_TEXT: u8 = 1;
const SUMS_VALUES: u8 = 2;

/// Encoded by [`seal`]. The start of the source is no bytes at all.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    /// A checksum of the columns' names and of the key's.
    pub shape: u64,
    /// How many rows lie before it.
    pub rows: u64,
    /// Of those rows.
    pub checksum: u64,
    /// The key of the last of them.
    pub key: Vec<Value<'static>>,
    /// The version says this.
    #[serde(skip)]
    pub summed: Summed,
}

impl Position {
    pub fn encode(&self) -> Result<Vec<u8>> {
        if *self == Self::default() {
            return Ok(Vec::new());
        }
        let version = if self.summed == Summed::Text { SUMS_TEXT } else { SUMS_VALUES };
        seal(version, self)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        if bytes.is_empty() {
            return Ok(Self::default());
        }
        let (version, position) =
            unseal(bytes, &[SUMS_TEXT, SUMS_VALUES], "the checkpoint's position")?;
        Ok(Self {
            summed: if version == SUMS_TEXT { Summed::Text } else { Summed::Values },
            ..position
        })
    }
}

/// The version, the fields in postcard, and a CRC-64 of both, low byte first.
pub fn seal(version: u8, fields: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = postcard::to_extend(fields, vec![version])
        .map_err(|error| Error::fatal(format!("cannot encode a position: {error}")))?;
    bytes.extend(crc64_nvme(&bytes).to_le_bytes());
    Ok(bytes)
}

/// Reads what [`seal`] wrote with one of `versions`. `what` names it in messages.
pub fn unseal<T: DeserializeOwned>(bytes: &[u8], versions: &[u8], what: &str) -> Result<(u8, T)> {
    let foreign = || Error::fatal(format!("{what} is not one of the sql module's"));
    let (body, checksum) = bytes.split_last_chunk().ok_or_else(foreign)?;
    match body {
        _ if crc64_nvme(body) != u64::from_le_bytes(*checksum) => Err(foreign()),
        [version, fields @ ..] if versions.contains(version) => {
            Ok((*version, postcard::from_bytes(fields).map_err(|_| foreign())?))
        }
        _ => {
            Err(Error::fatal(format!("{what} is from a newer sql module; go on with that version")))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_encoding_is_frozen_and_any_damage_is_noticed() {
        let key = vec![
            Value::Integer(-2),
            Value::Real(0.5),
            Value::spelled("a".into()),
            Value::Bytes(vec![9].into()),
        ];
        let position = Position { shape: 7, rows: 300, checksum: 8, key, summed: Summed::Text };
        let bytes = position.encode().unwrap();

        let body = [1, 7, 172, 2, 8, 4, 1, 3, 2, 0, 0, 0, 0, 0, 0, 224, 63, 3, 1, 97, 4, 1, 9];
        assert_eq!(bytes[..bytes.len() - 8], body);
        assert_eq!(Position::decode(&bytes).unwrap(), position);
        let newer = Position { summed: Summed::Values, ..position };
        assert_eq!(newer.encode().unwrap()[..body.len()], [&[2], &body[1..]].concat());
        assert_eq!(Position::decode(&newer.encode().unwrap()).unwrap(), newer);
        for i in 1..bytes.len() {
            let mut damaged = bytes.clone();
            damaged[i] ^= 1;
            assert!(Position::decode(&damaged).is_err() && Position::decode(&bytes[..i]).is_err());
        }
    }
}
