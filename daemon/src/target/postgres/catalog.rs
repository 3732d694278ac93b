//! Reading a table's definition.

use super::dialect::native;
use crate::fault::Result;
use crate::format::Kind;
use crate::target::*;
use serde::Deserialize;

const DESCRIBE: &str = include_str!("describe.sql");

#[derive(Deserialize)]
struct Described {
    columns: Vec<DescribedColumn>,
    indexes: Vec<Index>,
    checks: Vec<String>,
    foreign_keys: Vec<ForeignKey>,
    referrers: Vec<Referrer>,
    reactive: bool,
    opaque: bool,
    merges: bool,
}

#[derive(Deserialize)]
struct DescribedColumn {
    name: String,
    declared: String,
    not_null: bool,
    filled: Filled,
    /// These are of the type under any domains.
    textual: bool,
    base: u32,
    modifier: i32,
    full_type: String,
    bare_type: String,
}

#[derive(Deserialize)]
struct Index {
    /// `None` for an expression.
    columns: Vec<Option<usize>>,
    primary: bool,
    /// It refuses rows: it is unique, or an exclusion constraint.
    strict: bool,
    /// It covers all rows, and compares them as `=` does.
    plain: bool,
}

pub fn describe(db: &mut dyn Database, name: &TableName) -> Result<Table> {
    let found: Described =
        db.value(DESCRIBE, &[name.sql().as_str().into(), MARK.into()])?.json(name)?;
    let whole = |index: &Index| index.columns.iter().copied().collect::<Option<Vec<_>>>();
    let strict = || found.indexes.iter().filter(|index| index.strict);
    let uniques: Vec<_> = strict().filter(|index| index.plain).filter_map(whole).collect();
    let columns = found.columns.into_iter().map(|column| Column {
        ty: column.client_type(),
        name: column.name,
        declared: column.declared,
        not_null: column.not_null,
        filled: column.filled,
    });
    Ok(Table {
        name: name.clone(),
        columns: columns.collect(),
        primary_key: strict().find(|index| index.primary).and_then(whole).unwrap_or_default(),
        opaque: found.opaque || uniques.len() < strict().count(),
        uniques,
        indexed: found.indexes.iter().filter_map(|index| *index.columns.first()?).collect(),
        checks: found.checks,
        foreign_keys: found.foreign_keys,
        referrers: found.referrers,
        reactive: found.reactive,
        resolves_conflicts: false,
        merges: found.merges,
    })
}

impl DescribedColumn {
    fn client_type(&self) -> Type {
        use tokio_postgres::types::Type as Pg;
        // A modifier of -1 means none; the others carry a four-byte header.
        let modifier = u32::try_from(self.modifier - 4).ok();
        let integer = |min: i64| Kind::Integer { min, max: !min };
        let text = |max_chars| native(Kind::Text { max_chars }, &self.bare_type);
        let kind = match Pg::from_oid(self.base) {
            Some(Pg::INT2) => integer(i16::MIN.into()),
            Some(Pg::INT4) => integer(i32::MIN.into()),
            Some(Pg::INT8) => integer(i64::MIN),
            // The scale is a signed number of eleven bits.
            Some(Pg::NUMERIC) => {
                Kind::Decimal { digits: modifier.map(|m| (m >> 16, (m << 21).cast_signed() >> 21)) }
            }
            Some(Pg::FLOAT4) => Kind::Float32,
            Some(Pg::FLOAT8) => Kind::Float64,
            Some(Pg::BOOL) => Kind::Boolean,
            Some(Pg::DATE) => Kind::Date,
            Some(Pg::TIME) => Kind::Time,
            Some(Pg::TIMESTAMP) => Kind::Timestamp,
            Some(Pg::TIMESTAMPTZ) => Kind::TimestampTz,
            Some(Pg::UUID) => Kind::Uuid,
            Some(Pg::JSON | Pg::JSONB) => Kind::Json,
            Some(Pg::BYTEA) => Kind::Bytes,
            // These two are cast without their modifier, since an explicit cast to it cuts text.
            Some(Pg::TEXT | Pg::VARCHAR | Pg::BPCHAR) => return text(modifier),
            _ => {
                return Type {
                    kind: if self.textual { Kind::Text { max_chars: None } } else { Kind::Other },
                    staged: "text".into(),
                    checked_as: Some(self.full_type.clone()),
                    ..text(None)
                };
            }
        };
        native(kind, &self.full_type)
    }
}
