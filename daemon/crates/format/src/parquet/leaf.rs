//! One stored column of a row group, decoded a batch at a time and handed out a value at a time.

use super::faults::{broken, past_limit};
use super::meaning::{Meaning, int96};
use super::pages::{self, Pages};
use longshore_model::fault::{Fault, Result};
use longshore_model::packed_rows::Cell;
use longshore_plugin_api::Field;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::{
    BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type,
    Int64Type, Int96Type,
};
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use std::sync::Arc;

pub struct Leaf {
    values: Values,
    pages: Arc<Pages>,
    /// The definition level of a value that is there.
    present: i16,
    /// Each is empty where the schema allows only 0.
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    /// How many entries the batch has, and the next entry and the next value in it. NULLs are no values.
    entries: usize,
    entry: usize,
    value: usize,
}

struct Batch<T: DataType>(ColumnReaderImpl<T>, Vec<T::T>);

enum Values {
    Boolean(Batch<BoolType>),
    Int32(Batch<Int32Type>),
    Int64(Batch<Int64Type>),
    Int96(Batch<Int96Type>),
    Float(Batch<FloatType>),
    Double(Batch<DoubleType>),
    Bytes(Batch<ByteArrayType>),
    FixedBytes(Batch<FixedLenByteArrayType>),
}

impl<T: DataType> Batch<T> {
    /// Gives the numbers of rows, values and entries.
    fn read(
        &mut self,
        rows: usize,
        levels: [&mut Vec<i16>; 2],
    ) -> Result<(usize, usize, usize), ParquetError> {
        let [definitions, repetitions] = levels;
        self.1.clear();
        self.0.read_records(rows, Some(definitions), Some(repetitions), &mut self.1)
    }
}

impl Leaf {
    pub fn new(chunk: &ColumnChunkMetaData, rows: usize, pages: Arc<Pages>) -> Result<Self> {
        let reader = SerializedPageReader::new(pages.clone(), chunk, rows, None).map_err(broken)?;
        let values = match get_column_reader(chunk.column_descr_ptr(), Box::new(reader)) {
            ColumnReader::BoolColumnReader(it) => Values::Boolean(Batch(it, Vec::new())),
            ColumnReader::Int32ColumnReader(it) => Values::Int32(Batch(it, Vec::new())),
            ColumnReader::Int64ColumnReader(it) => Values::Int64(Batch(it, Vec::new())),
            ColumnReader::Int96ColumnReader(it) => Values::Int96(Batch(it, Vec::new())),
            ColumnReader::FloatColumnReader(it) => Values::Float(Batch(it, Vec::new())),
            ColumnReader::DoubleColumnReader(it) => Values::Double(Batch(it, Vec::new())),
            ColumnReader::ByteArrayColumnReader(it) => Values::Bytes(Batch(it, Vec::new())),
            ColumnReader::FixedLenByteArrayColumnReader(it) => {
                Values::FixedBytes(Batch(it, Vec::new()))
            }
        };
        let (present, definitions, repetitions) =
            (chunk.column_descr().max_def_level(), Vec::new(), Vec::new());
        Ok(Self {
            values,
            pages,
            present,
            definitions,
            repetitions,
            entries: 0,
            entry: 0,
            value: 0,
        })
    }

    pub fn read(&mut self, rows: usize) -> Result<()> {
        if self.read_up_to(rows)? == rows {
            Ok(())
        } else {
            Err(broken("a column has too few rows"))
        }
    }

    pub fn check_end(&mut self) -> Result<()> {
        if self.read_up_to(1)? == 0 { Ok(()) } else { Err(broken("a column has too many rows")) }
    }

    fn read_up_to(&mut self, rows: usize) -> Result<usize> {
        self.definitions.clear();
        self.repetitions.clear();
        let levels = [&mut self.definitions, &mut self.repetitions];
        let read = match &mut self.values {
            Values::Boolean(batch) => batch.read(rows, levels),
            Values::Int32(batch) => batch.read(rows, levels),
            Values::Int64(batch) => batch.read(rows, levels),
            Values::Int96(batch) => batch.read(rows, levels),
            Values::Float(batch) => batch.read(rows, levels),
            Values::Double(batch) => batch.read(rows, levels),
            Values::Bytes(batch) => batch.read(rows, levels),
            Values::FixedBytes(batch) => batch.read(rows, levels),
        };
        let (rows, _, entries) = read.map_err(|error| self.fault(error))?;
        if self.definitions.iter().any(|level| *level > self.present) {
            return Err(broken("a column has a level that its schema lacks"));
        }
        (self.entries, self.entry, self.value) = (entries, 0, 0);
        Ok(rows)
    }

    fn fault(&self, error: ParquetError) -> Fault {
        match self.pages.are_too_large() {
            true => past_limit(format_args!(
                "a page of each column takes over {} MiB in all",
                pages::MOST_BYTES >> 20
            )),
            false => broken(error),
        }
    }

    pub fn is_used_up(&self) -> bool {
        self.entry == self.entries
    }

    /// That of the next entry.
    #[inline(always)]
    pub fn definition(&self) -> i16 {
        self.definitions.get(self.entry).copied().unwrap_or(0)
    }

    /// That of the next entry, which is 0 where a row starts or the batch ends.
    pub fn repetition(&self) -> i16 {
        self.repetitions.get(self.entry).copied().unwrap_or(0)
    }

    /// Passes an entry that stands for a NULL or an empty list further up.
    pub fn skip(&mut self) {
        self.value += usize::from(self.definition() == self.present);
        self.entry += 1;
    }

    #[inline(always)]
    pub fn take<'a>(&'a mut self, meaning: Meaning, room: &'a mut Vec<u8>) -> Result<Cell<'a>> {
        let at = self.value;
        self.skip();
        if self.value == at {
            return Ok(Cell::NULL);
        }
        Ok(match &self.values {
            Values::Boolean(batch) => Cell::Typed(Field::Boolean(batch.1[at])),
            Values::Int32(batch) => meaning.number(batch.1[at].into(), room),
            Values::Int64(batch) => meaning.number(batch.1[at], room),
            Values::Int96(batch) => int96(batch.1[at].data()),
            Values::Float(batch) => Cell::Typed(Field::Float32(batch.1[at])),
            Values::Double(batch) => Cell::Typed(Field::Float64(batch.1[at])),
            Values::Bytes(batch) => meaning.bytes(batch.1[at].data(), room)?,
            Values::FixedBytes(batch) => meaning.bytes(batch.1[at].data(), room)?,
        })
    }
}
