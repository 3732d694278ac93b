//! The DataConnector and ODBC operators, as `[source]` and `[format]`.

use crate::attributes::Attributes;
use crate::lexer::Text;
use crate::mistake::{Mistake, Parsed, Place};
use crate::module_options::module_options;
use crate::operator::Operator;
use crate::schema::Schema;
use crate::types::{Class, SqlType};
use longshore_job::{Flavor, Surroundings};
use std::path::Path;
use toml::{Table, Value};

/// Attributes that would change what is read, and the values under which they do not.
const REFUSED: [(&str, &[&str]); 9] = [
    ("OpenMode", &["read"]),
    ("IndicatorMode", &["no"]),
    ("FileList", &["no"]),
    ("NullColumns", &["yes"]),
    ("TrimChar", &[" "]),
    ("VigilWaitTime", &[]),
    ("VigilStartTime", &[]),
    ("VigilStopTime", &[]),
    ("VigilElapsedTime", &[]),
];

const CHARACTER_SETS: [(&str, Option<&str>); 8] = [
    ("UTF8", None),
    ("ASCII", None),
    ("UTF16", Some("utf-16le")),
    ("LATIN1_0A", Some("windows-1252")),
    ("LATIN1252_0A", Some("windows-1252")),
    ("LATIN1252_3A0", Some("windows-1252")),
    ("LATIN9_0A", Some("iso-8859-15")),
    ("KANJISJIS_0S", Some("shift_jis")),
];

#[derive(Default)]
pub struct Producer {
    pub source: Table,
    pub format: Table,
    /// `None` if the schema is a table's.
    pub columns: Option<Vec<(String, SqlType)>>,
    /// Values are cut to their columns' lengths in the schema.
    pub truncates: bool,
    pub unit: Unit,
}

/// What a length in the schema counts.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Unit {
    #[default]
    Utf8Bytes,
    /// Bytes of an encoding in which every character has this many.
    Characters(usize),
    /// Bytes of an encoding whose characters have several lengths.
    Unknown,
}

impl Producer {
    pub fn of(
        operator: &mut Operator,
        character_set: Option<&Text>,
        around: &Surroundings,
    ) -> Parsed<Self> {
        let (at, attributes) = (operator.kind.at(), &mut operator.attributes);
        let mut producer = Self::default();
        producer.put("header", false);
        if let Some(Schema::Columns(columns)) = &operator.schema {
            producer
                .put("fields", columns.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>());
            producer.columns = Some(columns.clone());
        }
        match operator.kind.value.as_str() {
            "ODBC" => producer.odbc(attributes, around, at)?,
            "DATACONNECTOR" => {
                REFUSED
                    .iter()
                    .try_for_each(|(name, harmless)| attributes.refuse(name, harmless))?;
                character_set.map_or(Ok(()), |name| producer.encoding(name))?;
                producer.locate(attributes, at)?;
                producer.layout(attributes, at)?;
            }
            "EXPORT" | "SELECTOR" => {
                return Err(Mistake::unsupported(at, "an export from Teradata"));
            }
            other => {
                return Err(Mistake::unsupported(
                    at,
                    &format!("the {other} operator as a producer"),
                ));
            }
        }
        Ok(producer)
    }

    pub fn put(&mut self, key: &str, value: impl Into<Value>) {
        self.format.insert(key.into(), value.into());
    }

    fn option(&mut self, key: &str, value: impl Into<Value>) {
        self.source.insert(key.into(), value.into());
    }

    fn odbc(
        &mut self,
        attributes: &mut Attributes,
        around: &Surroundings,
        at: Place,
    ) -> Parsed<()> {
        let query = attributes
            .one("SelectStmt")?
            .ok_or_else(|| Mistake::new(at, "the ODBC operator needs SelectStmt"))?;
        self.option("module", "sql");
        let (url, name) = (attributes.one("ConnectString")?, attributes.one("DSNName")?);
        let address = match &url {
            Some(url) => around.address(&url.value, Path::new(".")).ok(),
            None => name.as_ref().and_then(|name| around.connection(&name.value).ok()),
        };
        // A relative path really starts at the script's folder, so `address` may have been refused
        // by mistake. The scheme still says that it is SQLite.
        let is_sqlite =
            url.as_ref().is_some_and(|it| it.value.trim().to_lowercase().starts_with("sqlite:"));
        let unknown = if is_sqlite { Flavor::Sqlite } else { Flavor::default() };
        let query = query.as_sql(address.as_ref().map_or(unknown, Flavor::of))?;
        self.option("query", query.value.trim().trim_end_matches(';'));
        match (url, name) {
            (Some(url), _) => self.option("url", url.value),
            (None, Some(name)) => self.option("connection", name.value),
            (None, None) => {
                return Err(Mistake::new(at, "the ODBC operator needs DSNName or ConnectString"));
            }
        }
        Ok(())
    }

    fn encoding(&mut self, name: &Text) -> Parsed<()> {
        let known = CHARACTER_SETS
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(&name.value.replace('-', "")));
        let (_, encoding) = known.ok_or_else(|| {
            Mistake::unsupported(name.at(), &format!("the character set {}", name.value))
        })?;
        let Some(encoding) = *encoding else { return Ok(()) };
        self.put("encoding", encoding);
        self.unit = match encoding {
            "utf-16le" => Unit::Characters(2),
            "shift_jis" => Unit::Unknown,
            _ => Unit::Characters(1),
        };
        Ok(())
    }

    fn locate(&mut self, attributes: &mut Attributes, at: Place) -> Parsed<()> {
        let folder = attributes.one("DirectoryPath")?.map(|it| it.value).unwrap_or_default();
        let path = attributes.one("FileName")?.map(|name| Path::new(&folder).join(name.value));
        self.source
            .extend(path.map(|path| ("path".into(), path.to_string_lossy().as_ref().into())));
        self.source.extend(
            attributes
                .one("ArchiveDirectoryPath")?
                .map(|it| ("archive_dir".into(), it.value.into())),
        );
        let Some(module) = attributes.one("AccessModuleName")? else {
            let named = self.source.contains_key("path");
            return if named {
                Ok(())
            } else {
                Err(Mistake::new(at, "the DataConnector operator needs FileName"))
            };
        };
        let file = module.value.rsplit(['/', '\\']).next().unwrap_or_default();
        let name = file.split('.').next().unwrap_or_default().trim_start_matches("liblongshore_");
        // This is Teradata's module for named pipes. Its initialisation string only says where its
        // own fallback file and log go.
        if name.eq_ignore_ascii_case("np_axsmod") {
            self.option("module", "pipe");
            return Ok(());
        }
        self.option("module", name);
        let Some(options) = attributes.one("AccessModuleInitStr")? else { return Ok(()) };
        self.source.extend(module_options(&options)?);
        Ok(())
    }

    fn layout(&mut self, attributes: &mut Attributes, at: Place) -> Parsed<()> {
        let formats = ["Delimited", "Text", "Formatted", "Binary", "Unformatted"];
        match attributes.choice("Format", &formats)? {
            // A module that yields rows has no format.
            None if self.source.get("module").is_some_and(|it| it.as_str() != Some("pipe")) => {}
            None | Some((0, _)) => self.delimited(attributes)?,
            Some((1, at)) => self.text(at)?,
            Some((binary, at)) => {
                return Err(Mistake::unsupported(
                    at,
                    &format!("the binary format {}", formats[binary]),
                ));
            }
        }
        if let Some(rows) = attributes.number("SkipRows")?.filter(|rows| *rows > 0) {
            self.put("skip_rows", rows);
        }
        let is_glob = self
            .source
            .get("path")
            .and_then(Value::as_str)
            .is_some_and(|path| path.contains(['*', '?']));
        if attributes.flag("SkipRowsEveryFile")? != Some(true)
            && is_glob
            && self.format.contains_key("skip_rows")
        {
            self.put("skip_rows_in_every_file", false);
        }
        // YesWithoutLog is a yes too.
        for (name, key, value) in [
            ("AcceptMissingColumns", "short_records", "pad"),
            ("AcceptExcessColumns", "long_records", "cut"),
        ] {
            if attributes.choice(name, &["No", "YesWithoutLog"])?.is_some_and(|(yes, _)| yes == 1) {
                self.put(key, value);
            }
        }
        match attributes.choice("TrimColumns", &["None", "Both", "Leading", "Trailing"])? {
            Some((1, _)) => self.put("trim", true),
            Some((2.., at)) => return Err(Mistake::unsupported(at, "TrimColumns on one side")),
            _ => {}
        }
        self.truncates = attributes
            .choice("TruncateColumnData", &["No", "YesWithoutLog"])?
            .is_some_and(|(yes, _)| yes == 1);
        if self.truncates && (self.columns.is_none() || self.unit == Unit::Unknown) {
            return Err(Mistake::unsupported(
                at,
                "TruncateColumnData without a schema, or in this character set,",
            ));
        }
        Ok(())
    }

    fn delimited(&mut self, attributes: &mut Attributes) -> Parsed<()> {
        let from_hex = |text: Text| {
            let delimiter =
                hex::decode(&text.value).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            delimiter.ok_or_else(|| {
                Mistake::new(text.at(), "TextDelimiterHex is UTF-8, in pairs of hexadecimal digits")
            })
        };
        let written = attributes.one("TextDelimiter")?.map(|text| text.value);
        let delimiter = attributes.one("TextDelimiterHex")?.map(from_hex).transpose()?.or(written);
        self.put("delimiter", delimiter.unwrap_or_else(|| "|".into()));
        let is_quoted = attributes
            .choice("QuotedData", &["No", "Yes", "Optional"])?
            .is_some_and(|(quoted, _)| quoted > 0);
        let open = attributes.one("OpenQuoteMark")?.map_or("\"".to_owned(), |text| text.value);
        let close =
            attributes.one("CloseQuoteMark")?.filter(|close| is_quoted && close.value != open);
        if let Some(close) = close {
            return Err(Mistake::unsupported(
                close.at(),
                "a CloseQuoteMark that differs from OpenQuoteMark",
            ));
        }
        let escapes = [
            attributes.one("EscapeTextDelimiter")?,
            attributes.one("EscapeQuoteDelimiter")?.filter(|_| is_quoted),
        ];
        let mut escapes = escapes.into_iter().flatten().filter(|escape| escape.value != open);
        if let Some(escape) = escapes.next() {
            if let Some(other) = escapes.find(|other| other.value != escape.value) {
                return Err(Mistake::unsupported(other.at(), "a second escape character"));
            }
            self.put("escape", escape.value);
        }
        self.put("quote", if is_quoted { open } else { String::new() });
        Ok(())
    }

    fn text(&mut self, at: Place) -> Parsed<()> {
        let columns = self.columns.as_deref().unwrap_or_default();
        let width = |(place, (_, ty)): (usize, &(String, SqlType))| {
            let length =
                ty.length.filter(|_| ty.class == Class::Fixed || place + 1 == columns.len())?;
            match self.unit {
                Unit::Utf8Bytes => i64::try_from(length).ok(),
                Unit::Characters(bytes) => i64::try_from(length / bytes).ok(),
                Unit::Unknown => None,
            }
        };
        let widths: Option<Vec<_>> = columns.iter().enumerate().map(width).collect();
        let widths = widths.filter(|widths| !widths.is_empty());
        let widths = widths.ok_or_else(|| {
            Mistake::unsupported(
                at,
                "Text with anything but a schema of CHAR columns, or in this character set,",
            )
        })?;
        self.put("type", "fixed");
        self.put("widths", widths);
        if self.unit == Unit::Utf8Bytes {
            self.put("width_unit", "bytes");
        }
        Ok(())
    }
}
