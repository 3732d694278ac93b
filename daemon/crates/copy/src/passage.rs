//! How the values get from one table to the other.

use crate::design::Target;
use crate::schema::{self, Custom};
use longshore_database::{Column, Database};
use longshore_job::Flavor;
use longshore_model::fault::Result;
use longshore_model::name::quote;

#[derive(Clone, Copy, PartialEq)]
pub enum Passage {
    Converted,
    /// Both are SQLite, with columns that are declared alike, and so hold the same values.
    Verbatim,
    /// Both are PostgreSQL, with the same types, so that no row is taken apart.
    Encoded,
}

impl Passage {
    /// `columns` are the source's, each with the one that it goes into.
    pub fn choose(
        db: &mut dyn Database,
        target: &Target,
        source: &schema::Table,
        columns: Vec<(&schema::Column, &Column)>,
        is_staged: bool,
    ) -> Result<Self> {
        let is_declared_alike = |(own, other): &(&schema::Column, &Column)| {
            let (own, other) = (&own.native.declared, &other.declared);
            own.eq_ignore_ascii_case(other) || *own == quote(other) || other == "ANY"
        };
        match target.flavor {
            _ if !target.is_alike() => Ok(Self::Converted),
            Flavor::Sqlite if columns.iter().all(is_declared_alike) => Ok(Self::Verbatim),
            // A later server may have values that an earlier one lacks.
            Flavor::Postgres if !is_staged && source.server <= target.server => {
                for (own, other) in columns {
                    if !is_portable(db, own, other)? {
                        return Ok(Self::Converted);
                    }
                }
                Ok(Self::Encoded)
            }
            _ => Ok(Self::Converted),
        }
    }
}

/// Whether a value's binary form in one column means the same in the other. That of a type which users
/// made may hold the numbers of other types, and `money` goes by the server's locale.
fn is_portable(db: &mut dyn Database, own: &schema::Column, other: &Column) -> Result<bool> {
    let declared = &own.native.declared;
    let is_local = ["reg", "money", "aclitem"].iter().any(|it| declared.starts_with(it));
    match &own.native.custom {
        None => Ok(*declared == other.declared && !is_local),
        Some(Custom { labels: Some(labels), is_array: false, .. }) => {
            let sql = "SELECT enumlabel::text FROM pg_enum WHERE enumtypid = $1::regtype";
            let known = db.query(sql, &[other.declared.as_str().into()])?;
            Ok(labels.iter().all(|label| known.iter().any(|row| row[0].text() == Some(label))))
        }
        Some(_) => Ok(false),
    }
}
