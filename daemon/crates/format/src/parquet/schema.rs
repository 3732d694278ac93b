//! A file's columns, and how each is put together from the leaves of its schema.

use super::durations;
use super::faults::broken;
use super::meaning::Meaning;
use crate::{Format, Kind, fold};
use longshore_model::fault::{Fault, Result};
use longshore_model::source::MAX_FIELDS;
use longshore_model::text::{abridged, grouped};
use parquet::basic::{ConvertedType, LogicalType, Repetition};
use parquet::file::metadata::FileMetaData;
use parquet::schema::types::Type;
use std::ops::Range;

pub struct Column {
    pub name: String,
    pub kind: Option<Kind>,
    /// `None` if it cannot be read and the job ignores it. It is then always NULL.
    pub node: Option<Node>,
}

pub struct Node {
    /// The definition level from which it is not NULL. A list or a map has an entry from the next one.
    pub present: i16,
    /// Never empty.
    pub leaves: Range<usize>,
    pub shape: Shape,
}

/// A list or a map has the repetition level at which an entry follows another.
pub enum Shape {
    Value(Meaning),
    Struct(Vec<(String, Node)>),
    List(i16, Box<Node>),
    Map(i16, Box<Node>, Option<Box<Node>>),
}

/// The levels that a field's ancestors, and then the field itself, have added up to.
#[derive(Clone, Copy, Default)]
struct Levels {
    definition: i16,
    repetition: i16,
}

pub fn columns(file: &FileMetaData, format: &Format) -> Result<Vec<Column>> {
    let fields = file.schema().get_fields();
    if !(1..=MAX_FIELDS).contains(&fields.len()) {
        let limit = grouped(MAX_FIELDS as u64);
        return Err(Fault::job(format!(
            "it has {} columns, and must have from 1 to {limit}",
            fields.len()
        )));
    }
    let (mut next_leaf, durations) = (0, durations::units(file));
    let column = |(place, field): (usize, &Type)| {
        let (name, mut builder) = (field.name().to_owned(), Builder { next_leaf });
        next_leaf += count_leaves(field);
        let is_ignored = || format.ignore_fields.iter().any(|it| fold(it) == fold(&name));
        let mut node = match builder.field(field, Levels::default()) {
            Ok(node) => node,
            Err(_) if is_ignored() => return Ok(Column { name, kind: None, node: None }),
            Err(fault) => {
                return Err(fault.within(format_args!("column {:?}", abridged(&name, 100))));
            }
        };
        if let Some((_, unit)) = durations.iter().find(|it| it.0 == place)
            && let Shape::Value(meaning @ Meaning::Integer { .. }) = &mut node.shape
        {
            *meaning = Meaning::Duration(*unit);
        }
        let kind = match node.shape {
            Shape::Value(meaning) => meaning.kind(),
            _ => Some(Kind::Json),
        };
        Ok(Column { name, kind, node: Some(node) })
    };
    fields.iter().map(AsRef::as_ref).enumerate().map(column).collect()
}

fn count_leaves(of: &Type) -> usize {
    if of.is_group() { of.get_fields().iter().map(|field| count_leaves(field)).sum() } else { 1 }
}

struct Builder {
    next_leaf: usize,
}

impl Builder {
    fn field(&mut self, field: &Type, levels: Levels) -> Result<Node> {
        match field.get_basic_info().repetition() {
            Repetition::REQUIRED => self.body(field, levels),
            Repetition::OPTIONAL => {
                self.body(field, Levels { definition: levels.definition + 1, ..levels })
            }
            Repetition::REPEATED => {
                let item = self.body(field, levels.repeated())?;
                let (leaves, level) = (item.leaves.clone(), levels.repeated().repetition);
                Ok(Node {
                    present: levels.definition,
                    leaves,
                    shape: Shape::List(level, item.into()),
                })
            }
        }
    }

    /// `levels` include the field's own repetition.
    fn body(&mut self, field: &Type, levels: Levels) -> Result<Node> {
        let first = self.next_leaf;
        let shape = if field.is_primitive() {
            self.next_leaf += 1;
            Shape::Value(Meaning::of(field)?)
        } else {
            self.group(field, levels)?
        };
        match first..self.next_leaf {
            leaves if leaves.is_empty() => Err(broken("a group has no fields")),
            leaves => Ok(Node { present: levels.definition, leaves, shape }),
        }
    }

    fn group(&mut self, group: &Type, levels: Levels) -> Result<Shape> {
        let (info, inner) = (group.get_basic_info(), levels.repeated());
        if let Some(LogicalType::Variant(_)) = info.logical_type_ref() {
            return Err(Fault::job("Longshore cannot read the type VARIANT")
                .advise("Write the column as JSON, or list it in format.ignore_fields."));
        }
        let entry = match group.get_fields() {
            [entry] if is_repeated(entry) => Some(entry),
            _ => None,
        };
        let parts =
            entry.filter(|entry| entry.is_group()).map_or(&[][..], |entry| entry.get_fields());
        Ok(match (info.converted_type(), entry, parts) {
            (ConvertedType::LIST, Some(entry), [item])
                if !is_its_own_item(group, entry) && !is_repeated(item) =>
            {
                Shape::List(inner.repetition, self.field(item, inner)?.into())
            }
            // Older writers repeat the item itself.
            (ConvertedType::LIST, Some(entry), _) => {
                Shape::List(inner.repetition, self.body(entry, inner)?.into())
            }
            (ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE, _, [key, value @ ..])
                if value.len() <= 1 =>
            {
                let key = self.field(key, inner)?.into();
                let value = value.first().map(|value| self.field(value, inner)).transpose()?;
                Shape::Map(inner.repetition, key, value.map(Box::new))
            }
            _ => {
                let fields = group.get_fields().iter();
                let fields =
                    fields.map(|field| Ok((field.name().to_owned(), self.field(field, levels)?)));
                Shape::Struct(fields.collect::<Result<_>>()?)
            }
        })
    }
}

impl Levels {
    fn repeated(self) -> Self {
        Self { definition: self.definition + 1, repetition: self.repetition + 1 }
    }
}

fn is_repeated(field: &Type) -> bool {
    field.get_basic_info().repetition() == Repetition::REPEATED
}

/// The format's rules for old files tell by its name that a group of one field is a list's item.
fn is_its_own_item(list: &Type, entry: &Type) -> bool {
    entry.name() == "array" || entry.name().strip_suffix("_tuple") == Some(list.name())
}
