//! Parquet files, written a stored column at a time.

use parquet::basic::Compression;
use parquet::column::writer::ColumnWriter;
use parquet::data_type::{ByteArray, Int96};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use std::ops::RangeInclusive;

pub enum Values {
    Int32(Vec<i32>),
    Int64(Vec<i64>),
    /// Each is a Julian day, and the nanoseconds in it.
    Int96(Vec<(u32, u64)>),
    Double(Vec<f64>),
    Bytes(Vec<Vec<u8>>),
}

/// The levels are empty where the schema has no use for them.
pub struct Leaf {
    pub values: Values,
    pub definitions: Vec<i16>,
    pub repetitions: Vec<i16>,
}

impl Values {
    pub fn text(values: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::Bytes(values.into_iter().map(|it| it.into().into_bytes()).collect())
    }

    pub fn at(self, definitions: &[i16], repetitions: &[i16]) -> Leaf {
        Leaf { values: self, definitions: definitions.into(), repetitions: repetitions.into() }
    }

    pub fn required(self) -> Leaf {
        self.at(&[], &[])
    }
}

/// `fields` is the inside of the schema's `message`.
pub fn file(fields: &str, groups: impl IntoIterator<Item = Vec<Leaf>>) -> Vec<u8> {
    file_with(&[], fields, groups)
}

pub fn file_with(
    metadata: &[(&str, &str)],
    fields: &str,
    groups: impl IntoIterator<Item = Vec<Leaf>>,
) -> Vec<u8> {
    let schema = parse_message_type(&format!("message m {{ {fields} }}")).unwrap();
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut file = SerializedFileWriter::new(Vec::new(), schema.into(), properties.into()).unwrap();
    for &(key, value) in metadata {
        file.append_key_value_metadata(KeyValue::new(key.into(), value.to_owned()));
    }
    for leaves in groups {
        let mut group = file.next_row_group().unwrap();
        for leaf in leaves {
            let mut column = group.next_column().unwrap().unwrap();
            write(leaf, column.untyped());
            column.close().unwrap();
        }
        group.close().unwrap();
    }
    file.into_inner().unwrap()
}

/// The columns `id` and `note`, in row groups of so many rows.
pub fn numbered(ids: RangeInclusive<i32>, group: usize) -> Vec<u8> {
    let ids = Vec::from_iter(ids);
    let groups = ids.chunks(group).map(|ids| {
        let notes = Values::text(ids.iter().map(|id| format!("note {id}")));
        vec![Values::Int32(ids.into()).required(), notes.required()]
    });
    file("required int32 id; required binary note (STRING);", groups)
}

fn write(Leaf { values, definitions, repetitions }: Leaf, column: &mut ColumnWriter) {
    let [definitions, repetitions] =
        [&definitions, &repetitions].map(|it| Some(&it[..]).filter(|it| !it.is_empty()));
    macro_rules! put {
        ($column:expr, $values:expr) => {
            $column.write_batch(&Vec::from_iter($values), definitions, repetitions)
        };
    }
    let int96 =
        |(day, nanos): (u32, u64)| Int96::from(vec![nanos as u32, (nanos >> 32) as u32, day]);
    let written = match (values, column) {
        (Values::Int32(all), ColumnWriter::Int32ColumnWriter(column)) => put!(column, all),
        (Values::Int64(all), ColumnWriter::Int64ColumnWriter(column)) => put!(column, all),
        (Values::Int96(all), ColumnWriter::Int96ColumnWriter(column)) => {
            put!(column, all.into_iter().map(int96))
        }
        (Values::Double(all), ColumnWriter::DoubleColumnWriter(column)) => put!(column, all),
        (Values::Bytes(all), ColumnWriter::ByteArrayColumnWriter(column)) => {
            put!(column, all.into_iter().map(ByteArray::from))
        }
        (Values::Bytes(all), ColumnWriter::FixedLenByteArrayColumnWriter(column)) => {
            put!(column, all.into_iter().map(Into::into))
        }
        _ => panic!("the values are not of their column's type"),
    };
    written.unwrap();
}
