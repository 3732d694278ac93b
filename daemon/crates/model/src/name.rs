//! The names of jobs and of tables, as users write them.

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

/// Any short line of text. It is never used as a path or as SQL without being escaped.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct JobName(String);

impl JobName {
    /// Keeps the escaped form within a file name's 255 bytes.
    const LIMIT: usize = 80;

    /// What a qualified name has between the job's name and the eight digits of its database.
    const QUALIFIER: &str = "@db-";

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// `NAME@db-DIGITS`, which tells this job from jobs of the same name on other databases. `place`
    /// says where this job's database is.
    #[must_use]
    pub fn qualified(&self, place: &str) -> Self {
        Self(format!("{}{}{}", self.bare(), Self::QUALIFIER, &crate::text::digest(place)[..8]))
    }

    /// The name without what [`Self::qualified`] adds.
    #[must_use]
    pub fn bare(&self) -> Self {
        let split = self.0.rsplit_once(Self::QUALIFIER).filter(|(name, digits)| {
            !name.is_empty() && digits.len() == 8 && digits.bytes().all(|it| it.is_ascii_hexdigit())
        });
        Self(split.map_or(&*self.0, |(name, _)| name).to_owned())
    }

    /// The name as one harmless path component.
    pub fn file_name(&self) -> String {
        let escaped = self.0.replace('%', "%25").replace('/', "%2F");
        escaped.strip_prefix('.').map_or_else(|| escaped.clone(), |rest| format!("%2E{rest}"))
    }

    pub fn from_file_name(name: &str) -> Option<Self> {
        let job: Self = percent_decode_str(name).decode_utf8().ok()?.parse().ok()?;
        (job.file_name() == name).then_some(job)
    }

    /// The name as one word of a shell command, for advice that can be pasted.
    pub fn shell_word(&self) -> String {
        if self.0.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c)) {
            self.0.clone()
        } else {
            format!("'{}'", self.0.replace('\'', r"'\''"))
        }
    }
}

impl TryFrom<String> for JobName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let length = Self(name.clone()).bare().0.len();
        if name.trim().is_empty() || length > Self::LIMIT || name.contains(char::is_control) {
            let limit = Self::LIMIT;
            return Err(format!("a job's name is 1 to {limit} bytes with no control characters"));
        }
        Ok(Self(name))
    }
}

impl FromStr for JobName {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        name.to_owned().try_into()
    }
}

impl fmt::Display for JobName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// `table` or `schema.table`. Either part may stand in double quotes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct SqlName {
    pub schema: Option<Identifier>,
    pub name: Identifier,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Identifier {
    pub text: String,
    /// Quotes make letter case count, where the database cares.
    pub quoted: bool,
}

impl Identifier {
    /// Splits the first identifier off `text`.
    fn take(text: &str) -> Option<(Self, &str)> {
        let Some(mut rest) = text.trim_start().strip_prefix('"') else {
            // A dot between SQL Server's brackets is part of the name.
            let from = text.find(']').filter(|_| text.trim_start().starts_with('[')).unwrap_or(0);
            let (name, rest) =
                text.split_at(text[from..].find('.').map_or(text.len(), |dot| from + dot));
            return Some((Self { text: name.trim().to_owned(), quoted: false }, rest));
        };
        let mut name = String::new();
        loop {
            let (piece, after) = rest.split_once('"')?;
            name.push_str(piece);
            match after.strip_prefix('"') {
                Some(more) => rest = more,
                None => return Some((Self { text: name, quoted: true }, after.trim_start())),
            }
            name.push('"');
        }
    }
}

impl FromStr for SqlName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let take = |text| {
            Identifier::take(text).filter(|(id, _)| !id.text.is_empty() && !id.text.contains('\0'))
        };
        let parsed = take(text).and_then(|(first, rest)| match rest.strip_prefix('.') {
            None => rest.is_empty().then_some(Self { schema: None, name: first }),
            Some(rest) => take(rest)
                .filter(|(_, rest)| rest.is_empty())
                .map(|(name, _)| Self { schema: Some(first), name }),
        });
        parsed.ok_or_else(|| {
            format!(
                "{text:?} is not a table name; write table or schema.table, with double quotes \
                 around a part that holds a dot"
            )
        })
    }
}

impl TryFrom<String> for SqlName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<SqlName> for String {
    fn from(name: SqlName) -> Self {
        name.to_string()
    }
}

impl fmt::Display for Identifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.quoted { f.write_str(&quote(&self.text)) } else { f.write_str(&self.text) }
    }
}

impl fmt::Display for SqlName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(schema) = &self.schema {
            write!(f, "{schema}.")?;
        }
        self.name.fmt(f)
    }
}

/// An identifier in double quotes, as every database here takes it.
pub fn quote(identifier: &str) -> String {
    format!("\"{}\"", identifier.replace('"', "\"\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_name_cannot_leave_its_folder() {
        for (name, file) in [("../x", "%2E.%2Fx"), ("..", "%2E."), ("50%", "50%25"), ("é", "é")] {
            let job: JobName = name.parse().unwrap();
            assert_eq!(job.file_name(), file);
            assert_eq!(JobName::from_file_name(file), Some(job));
        }
    }

    #[test]
    fn table_names_split_at_dots_outside_quotes() {
        let name: SqlName = r#""a.""b" . Line Item"#.parse().unwrap();
        assert_eq!(name.schema, Some(Identifier { text: r#"a."b"#.into(), quoted: true }));
        assert_eq!(name.name, Identifier { text: "Line Item".into(), quoted: false });
        for bad in ["", "a.b.c", "a.", "\"a", "\"a\"b"] {
            assert!(bad.parse::<SqlName>().is_err(), "{bad}");
        }
    }
}
