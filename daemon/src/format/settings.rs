//! The `[format]` table of a job.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::convert::{check_pattern, find_zone};
use super::{Kind, MAX_FIELDS};
use crate::fault::{Fault, Result};

/// The offending key, and what is wrong with its value.
type Invalid = (&'static str, String);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FormatType {
    #[default]
    Delimited,
}

/// How the input is written. `docs/formats.md` describes each key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Format {
    pub r#type: FormatType,
    pub header: bool,
    pub fields: Option<Vec<String>>,
    pub types: BTreeMap<String, String>,
    pub ignore_fields: Vec<String>,
    pub delimiter: Option<String>,
    pub quote: String,
    pub escape: Option<String>,
    pub terminator: Option<String>,
    pub skip_rows: u64,
    pub null: Vec<String>,
    pub trim: bool,
    pub keep_empty_rows: bool,
    pub date_format: Option<String>,
    pub timestamp_format: Option<String>,
    pub time_zone: String,
    pub decimal: String,
    pub thousands: Option<String>,
    pub max_record_size: usize,
}

impl Default for Format {
    fn default() -> Self {
        Self {
            r#type: FormatType::Delimited,
            header: true,
            fields: None,
            types: BTreeMap::new(),
            ignore_fields: Vec::new(),
            delimiter: None,
            quote: "\"".into(),
            escape: None,
            terminator: None,
            skip_rows: 0,
            null: Vec::new(),
            trim: false,
            keep_empty_rows: false,
            date_format: None,
            timestamp_format: None,
            time_zone: "UTC".into(),
            decimal: ".".into(),
            thousands: None,
            max_record_size: 64 << 20,
        }
    }
}

impl Format {
    /// Finds the first mistake, and gives its key and a message.
    pub fn validate(&self) -> Result<(), Invalid> {
        self.validate_separators()?;
        self.validate_fields()?;
        self.validate_values()
    }

    /// What to put after each line that [`write_record`](super::write_record) makes.
    pub fn line_end(&self) -> String {
        self.given_terminator().unwrap_or_else(|| "\n".into())
    }

    pub(super) fn check(&self) -> Result<()> {
        self.validate().map_err(|(key, message)| Fault::job(format!("format.{key}: {message}")))
    }

    /// Rows need no cutting, and spell their numbers and NULLs in one way.
    pub(super) fn check_for_rows(&self) -> Result<()> {
        const APPLY: [&str; 6] = [
            "types",
            "ignore_fields",
            "date_format",
            "timestamp_format",
            "time_zone",
            "max_record_size",
        ];
        match self.given().into_iter().find(|(key, _)| !APPLY.contains(&key.as_str())) {
            Some((key, _)) => {
                Err(Fault::job(format!("format.{key} does not apply to a source of rows"))
                    .advise("Remove the key, and run the job again."))
            }
            None => Ok(()),
        }
    }

    /// The keys that are not at their default.
    pub fn given(&self) -> Vec<(String, serde_json::Value)> {
        let (own, usual) = (serde_json::json!(self), serde_json::json!(Self::default()));
        let keys =
            own.as_object().into_iter().flatten().filter(|(key, value)| usual[key] != **value);
        keys.map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    pub(super) fn given_delimiter(&self) -> Option<String> {
        self.delimiter.as_deref().map(with_controls)
    }

    pub(super) fn given_terminator(&self) -> Option<String> {
        self.terminator.as_deref().map(with_controls)
    }

    fn validate_separators(&self) -> Result<(), Invalid> {
        let escape = self.escape.as_deref().unwrap_or_default();
        let marks = [("quote", self.quote.as_str()), ("escape", escape)];
        for (key, mark) in marks {
            let fits = mark.len() <= 1 && mark.bytes().all(|b| b.is_ascii_punctuation());
            require(fits, key, "must be one ASCII punctuation character, or \"\" for none")?;
        }
        let delimiter = self.given_delimiter().unwrap_or_else(|| ",".into());
        let terminator = self.line_end();
        for (key, separator) in [("delimiter", &delimiter), ("terminator", &terminator)] {
            require(!separator.is_empty(), key, "must not be empty")?;
            for (other, mark) in marks {
                let clashes = !mark.is_empty() && separator.contains(mark);
                require(!clashes, other, &format!("must not be part of the {key}"))?;
            }
        }
        let ends_record = match self.terminator {
            Some(_) => delimiter.contains(&terminator),
            None => delimiter.contains(['\r', '\n']),
        };
        require(!ends_record, "delimiter", "must not contain what ends a record")?;
        require(self.max_record_size > 0, "max_record_size", "must be at least 1 byte")
    }

    fn validate_fields(&self) -> Result<(), Invalid> {
        if let Some(fields) = &self.fields {
            let fits = (1..=MAX_FIELDS).contains(&fields.len());
            require(fits, "fields", &format!("must list from 1 to {MAX_FIELDS} names"))?;
            for (i, name) in fields.iter().enumerate() {
                require(!name.trim().is_empty(), "fields", "must not hold an empty name")?;
                // One throwaway name may stand for several unwanted fields.
                let unique = self.ignore_fields.contains(name) || !fields[..i].contains(name);
                require(unique, "fields", &format!("names {name:?} twice"))?;
            }
        }
        for (field, declared) in &self.types {
            let message = format!(
                "{declared:?}, given for {field:?}, is not a known type; use one such as integer, \
                 decimal(12,2), double, boolean, text, date, time, timestamp or timestamptz"
            );
            require(Kind::declared(declared).is_some(), "types", &message)?;
        }
        Ok(())
    }

    fn validate_values(&self) -> Result<(), Invalid> {
        require(matches!(&*self.decimal, "." | ","), "decimal", "must be \".\" or \",\"")?;
        if let Some(thousands) = &self.thousands {
            let fits = thousands.chars().count() == 1
                && !thousands.contains(|c: char| c.is_alphanumeric() || "+-".contains(c));
            require(fits, "thousands", "must be one character, and no letter, digit or sign")?;
            let message = format!("{thousands:?} is also the decimal mark; set `decimal` as well");
            require(*thousands != self.decimal, "thousands", &message)?;
        }
        for (key, pattern) in
            [("date_format", &self.date_format), ("timestamp_format", &self.timestamp_format)]
        {
            pattern.as_deref().map_or(Ok(()), check_pattern).map_err(|message| (key, message))?;
        }
        find_zone(&self.time_zone).map(drop).map_err(|message| ("time_zone", message))
    }
}

fn require(holds: bool, key: &'static str, message: &str) -> Result<(), Invalid> {
    if holds { Ok(()) } else { Err((key, message.into())) }
}

/// A shell's quotes and TOML's literal strings both leave `\t` as two characters.
fn with_controls(separator: &str) -> String {
    if separator.eq_ignore_ascii_case("tab") {
        return "\t".into();
    }
    separator.replace("\\t", "\t").replace("\\r", "\r").replace("\\n", "\n")
}
