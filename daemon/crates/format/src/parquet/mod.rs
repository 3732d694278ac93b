//! Parquet files, as packed rows.
//!
//! The `parquet` crate decodes the columns. Its Arrow reader is not used, since that cannot give an INT96
//! both its far years and its nanoseconds.

mod durations;
mod faults;
mod folders;
mod footer;
mod leaf;
mod meaning;
mod nested;
mod pages;
mod schema;

use self::faults::broken;
use self::leaf::Leaf;
use self::pages::Pages;
use self::schema::{Column, Node, Shape};
use crate::packed::{Choices, Content, Member, Outlet, Spool};
use ::parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use longshore_model::fault::Result;
use longshore_model::packed_rows::{Cell, end_row};
use longshore_model::source::{Form, extend_checksum};
use std::ops::Range;

/// The most rows that are decoded at a time, and about the most bytes and values.
const BATCH_ROWS: u64 = 2048;
const BATCH_BYTES: u64 = 4 << 20;
const BATCH_VALUES: u64 = 200_000;

/// What a file's footer says.
pub struct Table {
    pub member: Member,
    pub checksum: u64,
    /// The offset at which each row group ends.
    pub ends: Vec<u64>,
    /// It has row groups, and none starts before the one before it has ended.
    pub is_in_order: bool,
    metadata: ParquetMetaData,
    columns: Vec<Column>,
    /// The cells that the file's folders add to each row, packed.
    folders: Vec<u8>,
    max_record_size: usize,
}

impl Table {
    pub fn read(
        length: u64,
        read_at: impl FnMut(u64, &mut [u8]) -> Result<()>,
        name: &str,
        choices: &Choices,
    ) -> Result<Self> {
        let footer = footer::read(length, read_at)?;
        let (metadata, spans) = footer::parse(&footer, length)?;
        let columns = schema::columns(metadata.file_metadata(), &choices.format)?;
        let (mut names, mut kinds): (Vec<_>, Vec<_>) =
            columns.iter().map(|column| (column.name.clone(), column.kind.clone())).unzip();
        let mut folders = Vec::new();
        for (name, value) in folders::fields(name, &choices.names, &names) {
            value.as_deref().map_or(Cell::NULL, Cell::Text).pack(&mut folders);
            names.push(name);
            kinds.push(None);
        }
        Ok(Self {
            member: Member {
                name: name.into(),
                form: Form::Rows(names),
                content: Content::Parquet(kinds),
            },
            checksum: extend_checksum(0, &footer),
            ends: spans.iter().map(|span| span.end).collect(),
            is_in_order: !spans.is_empty()
                && spans.windows(2).all(|two| two[0].end <= two[1].start),
            metadata,
            columns,
            folders,
            max_record_size: choices.format.max_record_size,
        })
    }

    /// `spool` has the bytes of these row groups.
    pub fn unpack(&self, spool: &Spool, groups: Range<usize>, outlet: &mut Outlet) -> Result<()> {
        if groups.start == 0 {
            outlet.begin(self.member.clone())?;
        }
        for group in groups.clone() {
            let unpacked = self.unpack_group(self.metadata.row_group(group), spool, outlet);
            unpacked.map_err(|fault| fault.within(format_args!("row group {}", group + 1)))?;
        }
        if groups.end == self.ends.len() { outlet.end() } else { Ok(()) }
    }

    fn unpack_group(
        &self,
        group: &RowGroupMetaData,
        spool: &Spool,
        outlet: &mut Outlet,
    ) -> Result<()> {
        let (mut left, pages) = (group.num_rows() as u64, Pages::of(spool));
        if left == 0 {
            return Ok(());
        }
        let mut columns = Vec::new();
        for node in self.columns.iter().map(|column| column.node.as_ref()) {
            let chunks = node.iter().flat_map(|node| &group.columns()[node.leaves.clone()]);
            let leaves = chunks.map(|chunk| Leaf::new(chunk, left as usize, pages.for_column()));
            columns.push((node, leaves.collect::<Result<Vec<_>>>()?));
        }
        let (batch, mut text) = (batch_size(group), Vec::new());
        while left > 0 {
            let rows = left.min(batch) as usize;
            columns
                .iter_mut()
                .flat_map(|(_, leaves)| leaves)
                .try_for_each(|leaf| leaf.read(rows))?;
            for _ in 0..rows {
                for (node, leaves) in &mut columns {
                    self.pack(*node, leaves, &mut text, &mut outlet.bytes)?;
                }
                outlet.bytes.extend_from_slice(&self.folders);
                end_row(&mut outlet.bytes);
                outlet.pass_on()?;
            }
            if !columns.iter().flat_map(|(_, leaves)| leaves).all(Leaf::is_used_up) {
                return Err(broken("the parts of a nested column do not agree"));
            }
            left -= rows as u64;
        }
        columns.iter_mut().flat_map(|(_, leaves)| leaves).try_for_each(|leaf| leaf.check_end())
    }

    /// Adds a column's next value to the open row.
    #[inline(always)]
    fn pack(
        &self,
        node: Option<&Node>,
        leaves: &mut [Leaf],
        text: &mut Vec<u8>,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        match node {
            None => Cell::NULL.pack(out),
            Some(Node { shape: Shape::Value(meaning), .. }) => {
                leaves[0].take(*meaning, text)?.pack(out)
            }
            Some(node) => {
                text.clear();
                let is_there = nested::write(node, leaves, text, self.max_record_size)?;
                if is_there { Cell::Text(text) } else { Cell::NULL }.pack(out);
            }
        }
        Ok(())
    }
}

fn batch_size(group: &RowGroupMetaData) -> u64 {
    let total = |of: fn(&_) -> i64| {
        group.columns().iter().map(|chunk| of(chunk).max(0) as u64).fold(1, u64::saturating_add)
    };
    let rows_in = |most: u64, all: u64| most.saturating_mul(group.num_rows() as u64) / all;
    let by_bytes = rows_in(BATCH_BYTES, total(|chunk| chunk.uncompressed_size()));
    by_bytes.min(rows_in(BATCH_VALUES, total(|chunk| chunk.num_values()))).clamp(1, BATCH_ROWS)
}
