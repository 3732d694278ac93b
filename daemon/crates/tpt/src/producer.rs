//! The producer of a load, as `[source]` and `[format]`.

use crate::attributes::Attributes;
use crate::cast::padded;
use crate::file_format::{self, Format, Marks, Unit};
use crate::lexer::Text;
use crate::location::Location;
use crate::mistake::{Mistake, Parsed, Place};
use crate::operator::{Operator, unknown};
use crate::rows::Rows;
use crate::schema::Schema;
use crate::sql::Sql;
use crate::types::SqlType;
use longshore_job::Flavor;
use toml::{Table, Value};

const VIGIL: &str = "`convert` the script without it, and give a stream follow = true";

/// Attributes that would change what is read, the values under which they do not, and the way on.
const REFUSED: [(&str, &[&str], &str); 8] = [
    ("OpenMode", &["read"], "a producer only reads"),
    ("FileList", &["no"], "match the files with a wildcard in FileName"),
    ("NullColumns", &["yes"], "write COALESCE(:field, '') in the DML instead"),
    ("TrimChar", &[" "], "write TRIM in the DML instead"),
    ("VigilWaitTime", &[], VIGIL),
    ("VigilStartTime", &[], VIGIL),
    ("VigilStopTime", &[], VIGIL),
    ("VigilElapsedTime", &[], VIGIL),
];

#[derive(Default)]
pub struct Producer {
    pub source: Table,
    pub format: Table,
    /// `None` if the schema is a table's.
    pub columns: Option<Vec<(String, SqlType)>>,
    /// Values are cut to their columns' lengths in the schema.
    pub truncates: bool,
    /// The source tells an empty string from NULL.
    pub keeps_empty_strings: bool,
    pub unit: Unit,
}

impl Producer {
    /// `rows` are the operator's, if it reads a database.
    pub fn of(
        operator: &mut Operator,
        rows: Option<&Rows>,
        character_set: Option<&Text>,
        warnings: &mut Vec<(Place, String)>,
    ) -> Parsed<Self> {
        let (at, attributes) = (operator.kind.at(), &mut operator.attributes);
        let mut producer = Self::default();
        producer.put("header", false);
        producer.put("blanks_are_zero", true);
        if let Some(Schema::Columns(columns)) = &operator.schema {
            producer
                .put("fields", columns.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>());
            producer.columns = Some(columns.clone());
        }
        if let Some(rows) = rows {
            return Ok(Self { source: rows.source(), keeps_empty_strings: true, ..producer });
        }
        if operator.kind.value != "DATACONNECTOR" {
            return Err(unknown(at, &operator.kind.value));
        }
        for (name, harmless, way) in REFUSED {
            attributes.refuse_with(name, harmless, way)?;
        }
        character_set.map_or(Ok(()), |name| producer.encoding(name))?;
        let has_bytes = producer.locate(attributes, warnings, at)?;
        producer.layout(attributes, has_bytes, at)?;
        Ok(producer)
    }

    pub fn put(&mut self, key: &str, value: impl Into<Value>) {
        self.format.insert(key.into(), value.into());
    }

    pub fn encoding(&mut self, name: &Text) -> Parsed<()> {
        file_format::encoding(name, &mut self.format).map(|unit| self.unit = unit)
    }

    /// Fills `source`. False for a module that may yield rows, which have no format.
    pub fn locate(
        &mut self,
        attributes: &mut Attributes,
        warnings: &mut Vec<(Place, String)>,
        at: Place,
    ) -> Parsed<bool> {
        let path = |path: String| Table::from_iter([("path".into(), path.into())]);
        self.source = match Location::of(attributes, warnings, at)? {
            Location::File(file) => path(file),
            Location::Object(object) => path(object.to_read()?),
            Location::Module(keys) => keys,
        };
        let archive = attributes.one("ArchiveDirectoryPath")?;
        self.source.extend(archive.map(|it| ("archive_dir".into(), it.value.into())));
        Ok(self.source.get("module").is_none_or(|it| it.as_str() == Some("pipe")))
    }

    /// What the names of the schema stand for. A CHAR is read without its padding.
    pub fn fields(&self, flavor: Flavor, at: Place) -> Parsed<Option<Vec<(String, Sql)>>> {
        let each = if let Unit::Characters(each) = self.unit { each } else { 1 };
        let field = |(name, ty): &(String, SqlType)| {
            let (field, length) = (Sql::field(name), ty.length.map(|bytes| bytes / each));
            let padded = padded(&field.text, &SqlType { length, ..ty.clone() }, flavor, at)?;
            Ok((name.clone(), Sql { padded, ..field }))
        };
        self.columns.as_ref().map(|all| all.iter().map(field).collect()).transpose()
    }

    fn layout(&mut self, attributes: &mut Attributes, has_bytes: bool, at: Place) -> Parsed<()> {
        let (columns, format) = (self.columns.as_deref(), &mut self.format);
        match Format::of(attributes)? {
            None if !has_bytes => {}
            None | Some((Format::Delimited, _)) => Marks::of(attributes)?.put(format)?,
            Some((Format::Text, at)) => {
                self.keeps_empty_strings = true;
                format.insert("keep_blanks".into(), true.into());
                file_format::fixed(columns, self.unit, format, at)?;
            }
            Some((Format::Records(name), at)) => {
                self.keeps_empty_strings = true;
                file_format::records((name, at), columns, attributes, format)?;
            }
        }
        if self.format.contains_key("delimiter") || self.format.contains_key("widths") {
            // Teradata takes nothing for a total, and has one decimal mark.
            self.put("skip_last_rows", 0);
            self.put("decimal", ".");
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
        if self.format.contains_key("layout") {
            return Ok(());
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
            Some((2.., at)) => {
                let why = "TrimColumns on one side is not supported; write TRIM in the DML instead";
                return Err(Mistake::new(at, why));
            }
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
}
