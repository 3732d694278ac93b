//! The description at the end of a Parquet file.

use super::faults::{broken, past_limit};
use crate::packed::contained;
use longshore_model::fault::{Fault, Result};
use longshore_model::source::MAX_FIELDS;
use longshore_model::text::grouped;
use parquet::file::metadata::ParquetStatisticsPolicy::SkipAll;
use parquet::file::metadata::{
    ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, RowGroupMetaData,
};
use parquet::schema::types::Type;
use std::ops::Range;

const MOST_BYTES: u64 = 64 << 20;
const MOST_DEPTH: usize = 100;
const MOST_GROUP_BYTES: i64 = 16 << 30;
/// A row group's rows may have this many values each, on average.
const MOST_ROW_VALUES: i64 = 10_000_000;
/// The library builds a schema by recursion, before its depth can be seen. So the number of its elements
/// is looked at first, and the stack has room for them all to be nested.
const MOST_ELEMENTS: u64 = 3 * MAX_FIELDS as u64;
const STACK: usize = 192 << 20;

pub fn read(length: u64, mut read_at: impl FnMut(u64, &mut [u8]) -> Result<()>) -> Result<Vec<u8>> {
    let mut tail = [[0; 4]; 2];
    if length >= 12 {
        read_at(length - 8, tail.as_flattened_mut())?;
    }
    let size = u64::from(u32::from_le_bytes(tail[0]));
    match &tail[1] {
        b"PARE" => {
            return Err(Fault::job("it is an encrypted Parquet file").advise("Decrypt it first."));
        }
        b"PAR1" if size + 12 <= length => {}
        _ => return Err(broken("it has no footer")),
    }
    if size > MOST_BYTES {
        return Err(past_limit(format_args!("its footer has over {} MiB", MOST_BYTES >> 20)));
    }
    let mut footer = vec![0; size as usize];
    read_at(length - 8 - size, &mut footer).map(|()| footer)
}

/// Also gives the bytes that each row group lies in.
pub fn parse(footer: &[u8], length: u64) -> Result<(ParquetMetaData, Vec<Range<u64>>)> {
    if schema_length(footer).is_some_and(|elements| elements > MOST_ELEMENTS) {
        return Err(past_limit(format_args!(
            "its schema has over {} elements",
            grouped(MOST_ELEMENTS)
        )));
    }
    contained(STACK, || {
        let options = ParquetMetaDataOptions::new()
            .with_column_stats_policy(SkipAll)
            .with_encoding_stats_policy(SkipAll)
            .with_size_stats_policy(SkipAll);
        let metadata = ParquetMetaDataReader::decode_metadata_with_options(footer, Some(&options))
            .map_err(broken)?;
        if depth(metadata.file_metadata().schema()) > MOST_DEPTH {
            return Err(past_limit(format_args!("its schema has over {MOST_DEPTH} levels")));
        }
        let mut spans: Vec<Range<u64>> = Vec::new();
        for group in metadata.row_groups() {
            let before = spans.last().map_or(0, |span| span.end);
            spans.push(span(group, length)?.unwrap_or(before..before));
        }
        Ok((metadata, spans))
    })
}

/// `None` for a row group with nothing in it.
fn span(group: &RowGroupMetaData, length: u64) -> Result<Option<Range<u64>>> {
    let (rows, chunks) = (group.num_rows(), group.columns().iter());
    if chunks.clone().any(|chunk| chunk.file_path().is_some_and(|path| !path.is_empty())) {
        return Err(Fault::job("it only describes other Parquet files").advise("Load those."));
    }
    if chunks.clone().map(|chunk| chunk.uncompressed_size()).fold(0, i64::saturating_add)
        > MOST_GROUP_BYTES
    {
        return Err(past_limit(format_args!(
            "a row group has over {} GiB",
            MOST_GROUP_BYTES >> 30
        )));
    }
    if rows > 0 && chunks.clone().any(|chunk| chunk.num_values() / rows > MOST_ROW_VALUES) {
        return Err(past_limit(format_args!(
            "a row has over {} values",
            grouped(MOST_ROW_VALUES as u64)
        )));
    }
    let spans = chunks.map(|chunk| chunk.byte_range()).map(|(start, size)| start..start + size);
    match spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).filter(|_| rows != 0) {
        Some(span) if span.end > length || rows < 0 => Err(broken("a row group lies past its end")),
        span => Ok(span),
    }
}

fn depth(of: &Type) -> usize {
    let fields = if of.is_group() { of.get_fields() } else { &[] };
    1 + fields.iter().map(|field| depth(field)).max().unwrap_or(0)
}

/// A footer starts with a version of one byte, and then the list of the schema's elements.
fn schema_length(footer: &[u8]) -> Option<u64> {
    varint(footer.get(2..)?.strip_prefix(b"\x19\xFC")?)
}

/// The number at the start of `bytes`, as Thrift's compact protocol writes it.
pub fn varint(bytes: &[u8]) -> Option<u64> {
    let last = bytes.iter().take(9).position(|byte| *byte < 0x80)?;
    Some(bytes[..=last].iter().rev().fold(0, |number, byte| (number << 7) | u64::from(byte & 0x7F)))
}
