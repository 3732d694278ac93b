//! A list, a map or a struct as JSON.

use super::leaf::Leaf;
use super::meaning::Meaning;
use super::schema::{Node, Shape};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::packed_rows::Cell;
use longshore_model::text::grouped;
use longshore_plugin_api::Field;
use serde::de::IgnoredAny;

/// Writes a column's next value, and says whether it is other than NULL. `leaves` are the column's own.
pub fn write(column: &Node, leaves: &mut [Leaf], out: &mut Vec<u8>, limit: usize) -> Result<bool> {
    let is_there = leaves[0].definition() >= column.present;
    let first = column.leaves.start;
    Writer { leaves, first, out, room: Vec::new(), limit }.node(column).map(|()| is_there)
}

struct Writer<'a> {
    leaves: &'a mut [Leaf],
    /// The number that the first of them has in the file.
    first: usize,
    out: &'a mut Vec<u8>,
    room: Vec<u8>,
    limit: usize,
}

impl Writer<'_> {
    fn leaves_of(&mut self, node: &Node) -> &mut [Leaf] {
        &mut self.leaves[node.leaves.start - self.first..node.leaves.end - self.first]
    }

    fn node(&mut self, node: &Node) -> Result<()> {
        if self.out.len() > self.limit {
            let why = format!(
                "a row is longer than format.max_record_size, {} bytes",
                grouped(self.limit as u64)
            );
            return Err(Fault::new(Cause::Format, why).advise("Raise format.max_record_size."));
        }
        if self.leaves_of(node)[0].definition() < node.present {
            self.leaves_of(node).iter_mut().for_each(Leaf::skip);
            self.out.extend(b"null");
            return Ok(());
        }
        match &node.shape {
            Shape::Value(meaning) => {
                let leaf = &mut self.leaves[node.leaves.start - self.first];
                value(leaf.take(*meaning, &mut self.room)?, *meaning, self.out);
            }
            Shape::Struct(fields) => {
                for (place, (name, field)) in fields.iter().enumerate() {
                    self.out.push(if place == 0 { b'{' } else { b',' });
                    string(name.as_bytes(), self.out);
                    self.out.push(b':');
                    self.node(field)?;
                }
                self.out.push(b'}');
            }
            Shape::List(level, item) => {
                self.entries(node, *level, *b"[]", |writer| writer.node(item))?
            }
            Shape::Map(level, key, value) => {
                self.entries(node, *level, *b"{}", |writer| writer.member(key, value.as_deref()))?;
            }
        }
        Ok(())
    }

    fn entries(
        &mut self,
        node: &Node,
        level: i16,
        [open, close]: [u8; 2],
        entry: impl Fn(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.out.push(open);
        if self.leaves_of(node)[0].definition() == node.present {
            self.leaves_of(node).iter_mut().for_each(Leaf::skip);
        } else {
            entry(self)?;
            while self.leaves_of(node)[0].repetition() == level {
                self.out.push(b',');
                entry(self)?;
            }
        }
        self.out.push(close);
        Ok(())
    }

    /// A key that is no string becomes one, of its JSON.
    fn member(&mut self, key: &Node, value: Option<&Node>) -> Result<()> {
        let start = self.out.len();
        self.node(key)?;
        if self.out[start] != b'"' {
            let json = self.out.split_off(start);
            string(&json, self.out);
        }
        self.out.extend(if value.is_some() { &b":"[..] } else { b":null" });
        value.map_or(Ok(()), |value| self.node(value))
    }
}

fn value(cell: Cell, meaning: Meaning, out: &mut Vec<u8>) {
    let is_bare = match (cell, meaning) {
        (Cell::Typed(Field::Float32(number)), _) => number.is_finite(),
        (Cell::Typed(Field::Float64(number)), _) => number.is_finite(),
        (Cell::Text(json), Meaning::Json) => serde_json::from_slice::<IgnoredAny>(json).is_ok(),
        _ => {
            matches!(meaning, Meaning::Boolean | Meaning::Integer { .. } | Meaning::Decimal { .. })
        }
    };
    match cell {
        _ if is_bare => _ = cell.spell(out),
        Cell::Text(text) => string(text, out),
        Cell::Typed(field) => string(field.to_string().as_bytes(), out),
    }
}

/// Bytes that are not text stay as they are, so that their row is rejected.
fn string(text: &[u8], out: &mut Vec<u8>) {
    match str::from_utf8(text) {
        Ok(text) => serde_json::to_writer(out, text).expect("writing to memory cannot fail"),
        Err(_) => out.extend([b"\"", text, b"\""].concat()),
    }
}
