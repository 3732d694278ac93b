//! The error tables: ET for records that could not be converted, UV for those a target refused.

use crate::rules::RECORD;
use crate::{Database, Datum, Extent, OwnTypes, Rows, TableName};
use longshore_format::Value;
use longshore_model::fault::Result;
use longshore_model::state::{Reject, RunId};
use std::collections::HashMap;

const LISTED: &str = "source, record_no, line_no, field, code, message, record";

pub fn columns(OwnTypes { word, text, bytes, .. }: OwnTypes, with_raw: bool) -> String {
    let raw = if with_raw { format!(", raw {bytes}") } else { String::new() };
    format!(
        "run_id {word}, source {text}, record_no bigint, line_no bigint, field {text}, \
         code {word}, message {text}, record {text}{raw}"
    )
}

/// Appends to one error table. Every reject has its exact bytes if the table is an ET; none if not.
pub fn write<'a>(
    db: &mut dyn Database,
    table: &TableName,
    run: &RunId,
    rejects: impl IntoIterator<Item = (&'a Reject, Option<&'a [u8]>)>,
) -> Result<()> {
    let mut rows = Rows::new(db.dialect().encoding(), 0);
    let mut columns: Vec<_> =
        ["run_id"].into_iter().chain(LISTED.split(", ")).map(Into::into).collect();
    let shared = columns.len();
    // PostgreSQL's text cannot hold a NUL, and SQLite's functions stop at one.
    let text = |rows: &mut Rows, text: &str| match text.contains('\0') {
        true => rows.plain(Value::Text(&text.replace('\0', "\\0"))),
        false => rows.plain(Value::Text(text)),
    };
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
            columns.resize(shared + 1, "raw".to_owned());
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

/// Adds to `counts` how many of a run's rejects came from each part.
pub fn count_by_source(
    db: &mut dyn Database,
    table: &TableName,
    run: &RunId,
    counts: &mut HashMap<String, u64>,
) -> Result<()> {
    let sql =
        format!("SELECT source, count(*) FROM {} WHERE run_id = $1 GROUP BY source", table.sql());
    for row in db.query(&sql, &[run.0.as_str().into()])? {
        *counts.entry(row[0].string()).or_default() += row[1].number();
    }
    Ok(())
}

/// A run's first `limit` rejects in one table, in source order.
pub fn read(
    db: &mut dyn Database,
    table: &TableName,
    run: &RunId,
    limit: u64,
) -> Result<Vec<Reject>> {
    let sql = format!("SELECT {LISTED} FROM {} WHERE run_id = $1 ORDER BY record_no", table.sql());
    let sql = db.dialect().limited(&sql, limit.min(i64::MAX as u64));
    let rows = db.query(&sql, &[run.0.as_str().into()])?;
    Ok(rows.iter().map(|row| reject(table, row)).collect())
}

/// A run's first `each` rejects of every cause in one table. The first comes with the number of its
/// cause's rejects, and the others with 0.
pub fn examples(
    db: &mut dyn Database,
    table: &TableName,
    run: &RunId,
    each: u64,
) -> Result<Vec<(Reject, u64)>> {
    let sql = format!(
        "SELECT {LISTED}, CASE WHEN place = 1 THEN total ELSE 0 END FROM (SELECT {LISTED}, \
         row_number() OVER (PARTITION BY code, field ORDER BY record_no) AS place, \
         count(*) OVER (PARTITION BY code, field) AS total FROM {} WHERE run_id = $1) ranked \
         WHERE place <= $2",
        table.sql()
    );
    let rows = db.query(&sql, &[run.0.as_str().into(), each.into()])?;
    Ok(rows.iter().map(|row| (reject(table, row), row[7].number())).collect())
}

/// Gives `take` each rejected record of a run once, in order: its number, whether the bytes are the
/// source's own, and the bytes. Each table comes with whether it is an ET.
pub fn each_record(
    db: &mut dyn Database,
    tables: &[(&TableName, bool)],
    run: &RunId,
    take: &mut dyn FnMut(u64, bool, Vec<u8>) -> Result<()>,
) -> Result<()> {
    /// A page has at most this many records, and ends once it has this many bytes.
    const PAGE: (u64, u64) = (5000, 8 << 20);
    // The error tables have no index, so paging through them would take quadratic time.
    let Some((first, _)) = tables.first() else { return Ok(()) };
    let (dialect, n) = (db.dialect(), RECORD);
    let OwnTypes { text, bytes, .. } = dialect.own_types();
    let columns = format!("{n} bigint PRIMARY KEY, raw {bytes}, record {text}, size bigint");
    let made = db.scratch(&columns, &first.schema)?;
    let scratch = made.sql();
    for (table, has_raw) in tables {
        let (column, table) = (if *has_raw { "raw" } else { "record" }, table.sql());
        let sql = format!(
            "INSERT INTO {scratch} ({n}, {column}, size) SELECT record_no, {column}, {} FROM (SELECT \
             record_no, {column}, row_number() OVER (PARTITION BY record_no ORDER BY code) AS place \
             FROM {table} WHERE run_id = $1 AND code <> 'repeated_header') ranked \
             WHERE place = 1 AND NOT EXISTS (SELECT 1 FROM {scratch} WHERE {n} = record_no)",
            dialect.size_of(column)
        );
        db.execute(&sql, &[run.0.as_str().into()])?;
    }
    let mut done = 0;
    loop {
        let sql = format!("SELECT {n}, size FROM {scratch} WHERE {n} > $1 ORDER BY {n}");
        let sql = dialect.limited(&sql, PAGE.0);
        let (sizes, mut size) = (db.query(&sql, &[done.into()])?, 0);
        let page = sizes.iter().take_while(|row| {
            size += row[1].number();
            size - row[1].number() < PAGE.1
        });
        let Some(last) = page.last().map(|row| row[0].number()) else {
            return db.script(&dialect.drop_scratch(&made));
        };
        let raw = dialect.hex_of("raw");
        let sql = format!(
            "SELECT {n}, {raw}, record FROM {scratch} WHERE {n} > $1 AND {n} <= $2 ORDER BY {n}"
        );
        for row in db.query(&sql, &[done.into(), last.into()])? {
            let bytes = row[2].text().map_or_else(
                || hex::decode(row[1].string().trim_start_matches("\\x")).unwrap_or_default(),
                Into::into,
            );
            take(row[0].number(), row[2].text().is_none(), bytes)?;
        }
        done = last;
    }
}

fn reject(table: &TableName, row: &[Datum]) -> Reject {
    Reject {
        table: table.to_string(),
        source: row[0].string(),
        record_no: row[1].number(),
        line_no: row[2].number(),
        field: row[3].text().map(str::to_owned),
        code: row[4].string(),
        message: row[5].string(),
        record: row[6].string(),
    }
}
