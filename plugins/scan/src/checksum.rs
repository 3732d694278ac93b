//! The checksum by which a position vouches for the rows before it.

use longshore_plugin_api::Field;

/// What the checksum covers. A run keeps the one that it began with, since a restart that goes
/// straight to a key has no earlier rows to sum up anew.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Summed {
    /// The text of each value, as in positions of version 1.
    Text,
    #[default]
    Values,
}

impl Summed {
    /// Appends what stands for a field: a tag, and its bytes. Those of variable length are counted.
    #[inline]
    pub fn absorb(self, field: Field, out: &mut Vec<u8>) {
        let mut put = |tag: u8, first: &[u8], second: &[u8]| {
            out.push(tag);
            out.extend_from_slice(first);
            out.extend_from_slice(second);
        };
        let length = |bytes: &[u8]| (bytes.len() as u32).to_le_bytes();
        match (self, field) {
            (_, Field::Null) => put(0, &length(&[]), &[]),
            (_, Field::Text(text)) => put(1, &length(text.as_bytes()), text.as_bytes()),
            (_, Field::Bytes(bytes)) => put(2, &length(bytes), bytes),
            (Self::Values, Field::Boolean(truth)) => put(3, &[truth.into()], &[]),
            (Self::Values, Field::Integer(number)) => put(4, &number.to_le_bytes(), &[]),
            (Self::Values, Field::Float32(number)) => put(5, &number.to_le_bytes(), &[]),
            (Self::Values, Field::Float64(number)) => put(6, &number.to_le_bytes(), &[]),
            (Self::Values, Field::Decimal { unscaled, scale }) => {
                put(7, &scale.to_le_bytes(), &unscaled.to_le_bytes())
            }
            (Self::Values, Field::Date(days)) => put(8, &days.to_le_bytes(), &[]),
            (Self::Values, Field::Time(nanos)) => put(9, &nanos.to_le_bytes(), &[]),
            (Self::Values, Field::Timestamp { seconds, nanos }) => {
                put(10, &seconds.to_le_bytes(), &nanos.to_le_bytes())
            }
            (Self::Values, Field::Instant { seconds, nanos }) => {
                put(11, &seconds.to_le_bytes(), &nanos.to_le_bytes())
            }
            (_, other) => {
                let text = other.to_string().into_bytes();
                put(1, &length(&text), &text);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_stands_for_each_field_is_pinned() {
        let absorbed = |summed: Summed, field| {
            let mut bytes = Vec::new();
            summed.absorb(field, &mut bytes);
            Field::Bytes(&bytes).to_string().split_off(2)
        };
        for (field, expected) in [
            (Field::Null, "0000000000"),
            (Field::Text("a"), "010100000061"),
            (Field::Bytes(b"a"), "020100000061"),
            (Field::Boolean(true), "0301"),
            (Field::Integer(7), "040700000000000000"),
            (Field::Float32(0.5), "050000003f"),
            (Field::Float64(0.5), "06000000000000e03f"),
            (Field::Decimal { unscaled: 7, scale: 1 }, "070107000000000000000000000000000000"),
            (Field::Date(7), "0807000000"),
            (Field::Time(7), "090700000000000000"),
            (Field::Timestamp { seconds: 7, nanos: 1 }, "0a070000000000000001000000"),
            (Field::Instant { seconds: 7, nanos: 1 }, "0b070000000000000001000000"),
        ] {
            assert_eq!(absorbed(Summed::Values, field), expected);
        }
        assert_eq!(absorbed(Summed::Text, Field::Integer(7)), "010100000037");
    }
}
