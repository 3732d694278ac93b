//! The error tables: ET for records that could not be converted, UV for those a target refused.

use super::{Database, Dialect, Extent, Rows, TableName};
use crate::fault::Result;
use crate::format::Value;
use crate::state::{Reject, RunId};

const SHARED: [(&str, &str); 8] = [
    ("run_id", "text"),
    ("source", "text"),
    ("record_no", "bigint"),
    ("line_no", "bigint"),
    ("field", "text"),
    ("code", "text"),
    ("message", "text"),
    ("record", "text"),
];

pub fn columns(dialect: &dyn Dialect, with_raw: bool) -> String {
    let raw = with_raw.then_some(("raw", dialect.bytes_type()));
    super::joined(SHARED.into_iter().chain(raw).map(|(name, ty)| format!("{name} {ty}")), ", ")
}

/// Appends to one error table. Every reject has its exact bytes if the table is an ET; none if not.
pub fn write<'a>(
    db: &mut dyn Database,
    table: &TableName,
    run: &RunId,
    rejects: impl IntoIterator<Item = (&'a Reject, Option<&'a [u8]>)>,
) -> Result<()> {
    let mut rows = Rows::new(db.dialect().encoding(), 0);
    let mut columns = SHARED.map(|(name, _)| name.to_owned()).to_vec();
    // PostgreSQL's text cannot hold a NUL, and SQLite's functions stop at one.
    let text = |rows: &mut Rows, text: &str| rows.plain(Value::Text(&text.replace('\0', "\\0")));
    for (reject, raw) in rejects {
        text(&mut rows, &run.0);
        text(&mut rows, &reject.source);
        rows.plain(Value::Integer(reject.record_no.cast_signed()));
        rows.plain(Value::Integer(reject.line_no.cast_signed()));
        match &reject.field {
            Some(field) => text(&mut rows, field),
            None => rows.plain(Value::Null),
        }
        for value in [&reject.code, &reject.message, &reject.record] {
            text(&mut rows, value);
        }
        if let Some(raw) = raw {
            rows.plain(Value::Bytes(raw));
            columns.resize(SHARED.len() + 1, "raw".to_owned());
        }
        rows.end_row();
    }
    db.copy(table, &columns, &rows, Extent::Whole)
}

/// Removes a run's rejects past the record `after`.
pub fn forget(db: &mut dyn Database, table: &TableName, run: &RunId, after: u64) -> Result<()> {
    let sql = format!("DELETE FROM {} WHERE run_id = $1 AND record_no > $2", table.sql());
    db.execute(&sql, &[run.0.as_str().into(), after.into()]).map(drop)
}

pub fn count(db: &mut dyn Database, table: &TableName, run: &RunId) -> Result<u64> {
    let sql = format!("SELECT count(*) FROM {} WHERE run_id = $1", table.sql());
    Ok(db.value(&sql, &[run.0.as_str().into()])?.number())
}

/// A run's first `limit` rejects in one table, in source order.
pub fn read(
    db: &mut dyn Database,
    table: &TableName,
    run: &RunId,
    limit: u64,
) -> Result<Vec<Reject>> {
    let sql = format!(
        "SELECT source, record_no, line_no, field, code, message, record FROM {} \
         WHERE run_id = $1 ORDER BY record_no LIMIT $2",
        table.sql()
    );
    let rows = db.query(&sql, &[run.0.as_str().into(), limit.into()])?;
    let reject = |row: Vec<super::Datum>| Reject {
        table: table.to_string(),
        source: row[0].string(),
        record_no: row[1].number(),
        line_no: row[2].number(),
        field: row[3].text().map(str::to_owned),
        code: row[4].string(),
        message: row[5].string(),
        record: row[6].string(),
    };
    Ok(rows.into_iter().map(reject).collect())
}
