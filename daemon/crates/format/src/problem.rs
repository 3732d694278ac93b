//! Why one record is rejected.

use std::fmt::{self, Display, Write};

/// The most characters of a value that a message shows.
const SHOWN: usize = 60;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// Goes into the error table, where users query it: never rename one.
    pub code: &'static str,
    pub message: String,
}

impl Problem {
    /// A problem whose message is the quoted value, then `complaint`.
    #[cold]
    pub(super) fn with(code: &'static str, value: &[u8], complaint: impl Display) -> Self {
        Self { code, message: format!("{} {complaint}", Excerpt(value)) }
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// A flag and its value, as they are typed in a shell.
pub(super) fn flag(name: &str, value: &str) -> String {
    match value {
        "\t" => format!("{name} tab"),
        _ if value.chars().all(|c| c.is_alphanumeric() || "_-.,/%=".contains(c)) => {
            format!("{name} {value}")
        }
        _ => format!("{name} '{}'", value.replace('\'', r"'\''")),
    }
}

/// Shows the start of any bytes, quoted, in a form that is safe for a terminal and a text column.
pub(super) struct Excerpt<'a>(pub &'a [u8]);

impl Display for Excerpt<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut units = self
            .0
            .utf8_chunks()
            .flat_map(|chunk| chunk.valid().chars().map(Ok).chain(chunk.invalid().iter().map(Err)));
        f.write_char('"')?;
        for unit in units.by_ref().take(SHOWN) {
            match unit {
                Ok(c @ ('"' | '\'' | '\\')) => f.write_char(c)?,
                Ok(c) => c.escape_debug().fmt(f)?,
                Err(byte) => write!(f, "\\x{byte:02X}")?,
            }
        }
        f.write_str(if units.next().is_some() { "…\"" } else { "\"" })
    }
}
