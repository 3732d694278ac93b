//! Filling Longshore's own tables by TDS bulk insert. It never goes into a target, where it would
//! pass by constraints and triggers.

use super::encode::{Cell, DAY, cells};
use crate::{Extent, Rows, TableName, joined};
use longshore_connect::mssql::Client;
use tiberius::error::Error;
use tiberius::time::{Date, DateTime2, DateTimeOffset, Time};
use tiberius::{
    ColumnData, FixedLenType, IntoSql, Query, Result, SqlBulkCopyOption, TokenRow, TypeInfo, Uuid,
    VarLenType,
};

/// The driver's bulk insert refuses a longer value, in bytes.
const LONGEST: usize = 0xffff;

/// `columns` are all the table's, in order.
pub async fn copy(
    client: &mut Client,
    table: &TableName,
    columns: &[String],
    rows: &Rows,
    extent: Extent,
) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    // The driver takes no double quotes.
    let parts = [&table.schema, &table.name].into_iter().filter(|part| !part.is_empty());
    let name = joined(parts.map(|part| format!("[{}]", part.replace(']', "]]"))), ".");
    let described = client.column_metadata(&name, &["*"]).await?;
    let types: Vec<_> = described.into_iter().map(|column| column.base.ty).collect();
    let values = |row| cells(row).zip(&types).map(|(cell, ty)| value(cell, ty));

    let keep_nulls = SqlBulkCopyOption::KeepNulls.into();
    let mut request = client.bulk_insert_with_options(&name, &["*"], keep_nulls, &[]).await?;
    let mut long = Vec::new();
    for row in rows.iter(extent) {
        if row.len() > LONGEST / 2 && cells(row).any(is_long) {
            long.push(row);
            continue;
        }
        let mut token = TokenRow::with_capacity(types.len());
        values(row).try_for_each(|value| value.map(|value| token.push(value)))?;
        request.send(token).await?;
    }
    request.finalize().await?;

    for row in long {
        // A NULL is written out, as the driver sends it with no type that every column takes.
        let values: Vec<_> = cells(row).zip(values(row)).collect();
        let mut number = 0;
        let places = values.iter().map(|(cell, _)| {
            number += usize::from(*cell != Cell::Null);
            if *cell == Cell::Null { "NULL".into() } else { format!("@P{number}") }
        });
        let (columns, places) = (columns.join(", "), joined(places, ", "));
        let mut insert = Query::new(format!("INSERT INTO {name} ({columns}) VALUES ({places})"));
        for (_, value) in values.into_iter().filter(|(cell, _)| *cell != Cell::Null) {
            insert.bind(Parameter(value?));
        }
        insert.execute(client).await?;
    }
    Ok(())
}

struct Parameter<'a>(ColumnData<'a>);

impl<'a> IntoSql<'a> for Parameter<'a> {
    fn into_sql(self) -> ColumnData<'a> {
        self.0
    }
}

pub fn is_long(cell: Cell) -> bool {
    match cell {
        Cell::Text(text) => 2 * text.encode_utf16().count() > LONGEST,
        Cell::Bytes(bytes) => bytes.len() > LONGEST,
        _ => false,
    }
}

/// A cell as its column's type. Times get the column's scale here: the driver would go through a float.
pub fn value<'a>(cell: Cell<'a>, ty: &TypeInfo) -> Result<ColumnData<'a>> {
    use VarLenType::*;
    /// `None` for NULL, and an error for a cell of another kind.
    macro_rules! of {
        ($pattern:pat => $value:expr) => {
            match cell {
                Cell::Null => None,
                $pattern => Some($value),
                _ => return Err(changed()),
            }
        };
    }
    let (family, length) = match ty {
        TypeInfo::VarLenSized(context) => (context.r#type(), context.len()),
        TypeInfo::FixedLen(FixedLenType::Int8) => (Intn, 8),
        _ => return Err(changed()),
    };
    let date = |ticks: i64| Date::new((ticks / DAY) as u32);
    let time = |ticks: i64| {
        let scale = length.min(7) as u32;
        Time::new((ticks % DAY / 10_i64.pow(7 - scale)) as u64, scale as u8)
    };
    let moment = |ticks| DateTime2::new(date(ticks), time(ticks));
    Ok(match (family, length) {
        (Intn, 1) => ColumnData::U8(of!(Cell::Integer(n) => n.try_into().map_err(|_| changed())?)),
        (Intn, 2) => ColumnData::I16(of!(Cell::Integer(n) => n.try_into().map_err(|_| changed())?)),
        (Intn, 4) => ColumnData::I32(of!(Cell::Integer(n) => n.try_into().map_err(|_| changed())?)),
        (Intn, _) => ColumnData::I64(of!(Cell::Integer(n) => n)),
        (Bitn, _) => ColumnData::Bit(of!(Cell::Boolean(truth) => truth)),
        (Floatn, 4) => ColumnData::F32(of!(Cell::Float32(real) => real)),
        (Floatn, _) => ColumnData::F64(of!(Cell::Float64(real) => real)),
        (Guid, _) => ColumnData::Guid(of!(Cell::Uuid(bytes) => Uuid::from_bytes(bytes))),
        (NVarchar, _) => ColumnData::String(of!(Cell::Text(text) => text.into())),
        (BigVarBin, _) => ColumnData::Binary(of!(Cell::Bytes(bytes) => bytes.into())),
        (Daten, _) => ColumnData::Date(of!(Cell::Moment(ticks, _) => date(ticks))),
        (Timen, _) => ColumnData::Time(of!(Cell::Moment(ticks, _) => time(ticks))),
        (Datetime2, _) => ColumnData::DateTime2(of!(Cell::Moment(ticks, _) => moment(ticks))),
        (DatetimeOffsetn, _) => ColumnData::DateTimeOffset(
            of!(Cell::Moment(ticks, minutes) => DateTimeOffset::new(moment(ticks), minutes)),
        ),
        _ => return Err(changed()),
    })
}

fn changed() -> Error {
    Error::BulkInput("a column of a work or error table has been given another type".into())
}
