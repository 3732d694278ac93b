//! The seven-column records as files of other types than CSV.

use super::record::{HEADER, Record};
use crate::files::parquet::{self, Values};
use crate::files::workbook::{Sheet, xlsx};

/// As DuckDB writes them.
const GROUP_ROWS: usize = 122_880;
/// The day that the records count from, as Unix and as Excel count.
const UNIX_DAY: usize = 10_957;
const EXCEL_DAY: usize = 36_526;

#[derive(Clone, Copy, PartialEq)]
pub enum FileType {
    Csv,
    Parquet,
    Xlsx,
    Json,
}

impl FileType {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            Self::Parquet => "parquet",
            Self::Xlsx => "xlsx",
            Self::Json => "json",
        }
    }
}

pub fn parquet(ids: &[u64]) -> Vec<u8> {
    let fields = "required int32 id; required int32 quantity; required binary name (STRING); \
        required int64 amount (DECIMAL(12,2)); required int32 day (DATE); \
        required int64 at (TIMESTAMP(MICROS,false)); required binary note (STRING);";
    let group = |ids: &[u64]| {
        let records = || ids.iter().map(|id| Record::of(*id));
        let micros = |it: Record| ((it.day + UNIX_DAY) * 86_400 + it.second) as i64 * 1_000_000;
        let columns = [
            Values::Int32(records().map(|it| it.id as i32).collect()),
            Values::Int32(records().map(|it| it.quantity as i32).collect()),
            Values::text(records().map(|it| format!("item {}", it.item))),
            Values::Int64(records().map(|it| it.cents as i64).collect()),
            Values::Int32(records().map(|it| (it.day + UNIX_DAY) as i32).collect()),
            Values::Int64(records().map(micros).collect()),
            Values::text(records().map(|it| it.note)),
        ];
        columns.map(Values::required).into()
    };
    parquet::file(fields, ids.chunks(GROUP_ROWS).map(group))
}

pub fn workbook(ids: &[u64]) -> Vec<u8> {
    let row = |id: &u64| {
        let Record { id, quantity, item, cents, day, second, note } = Record::of(*id);
        let (amount, day) = (cents as f64 / 100.0, day + EXCEL_DAY);
        let at = day as f64 + second as f64 / 86_400.0;
        format!(
            "{id}|{quantity}|item {item}|{amount}|{day}@yyyy-mm-dd|{at}@yyyy-mm-dd hh:mm:ss|{note}"
        )
    };
    xlsx(&[Sheet::new("Sheet1", [HEADER.replace(',', "|")].into_iter().chain(ids.iter().map(row)))])
}
