//! Laying staged records beside the rows that they are about, where a target's rows lie on many servers.
//!
//! Such a work table has one more column, its *place*, which repeats the value that a record gives the
//! target's [placing column](Table::placed_by). A place cannot be NULL. A record that has NULL there is a
//! *stray*: it is given some other place, and no statement that goes by places may take it.

use super::{Assignment, Layout, assigned};
use crate::{Table, TableName};

/// What the names of places start with. One that repeats a slot ends in the slot's number.
pub(crate) const PLACE: &str = "longshore_place_";

/// How records are laid beside one target.
#[derive(Clone)]
pub struct Placement {
    pub target: TableName,
    /// `None` if all the target's rows lie together.
    pub place: Option<Place>,
    pub is_replicated: bool,
    /// The run's work table is made so. Otherwise each range is copied beside the target when it is applied.
    pub is_staged: bool,
}

#[derive(Clone)]
pub struct Place {
    pub name: String,
    /// Its type and collation, which are those of the target's column.
    pub declared: String,
    pub value: Assignment,
}

impl Layout {
    /// `None` if the target has no distant shards, or if a record alone does not tell where its row lies.
    pub fn placement(&self, target: usize) -> Option<Placement> {
        let table = &self.targets[target];
        let shards = table.distant_shards()?;
        let place = match shards.column {
            Some(column) => Some(self.place(table, self.placing_value(target, column)?)),
            None => None,
        };
        let is_staged = match &place {
            // An expression that is worked out on one shard could not read the others.
            Some(_) if self.reads_tables => false,
            Some(place) => place.value.value.bare().is_some_and(|slot| {
                let ty = &self.slots[slot].ty;
                shards.has_plain_type && ty.staged == ty.cast
            }),
            // Every server would get every record, and a statement that reads them keeps out those who add more.
            None => !shards.is_replicated || self.has_passes(),
        };
        let (target, is_replicated) = (table.name.clone(), shards.is_replicated);
        Some(Placement { target, place, is_replicated, is_staged })
    }

    /// What all of a target's rules look for in `column`, and store there, if that is one thing.
    fn placing_value(&self, target: usize, column: usize) -> Option<&Assignment> {
        let lists = self.rules_of(target).flat_map(|(_, rule)| [&rule.key, &rule.values]);
        let mut values = lists.filter(|list| !list.is_empty()).map(|list| assigned(list, column));
        let first = values.next()??;
        let may_default = self.sparse && self.targets[target].defaults.contains_key(&column);
        (!may_default && values.all(|value| value == Some(first))).then_some(first)
    }

    fn place(&self, table: &Table, value: &Assignment) -> Place {
        let slot = value.value.bare().map_or("computed".into(), |slot| slot.to_string());
        let declared = table.columns[value.column].declared.clone() + &table.collate(value.column);
        Place { name: format!("{PLACE}{slot}"), declared, value: value.clone() }
    }
}

impl Placement {
    /// `columns` of a work table, as CREATE TABLE lists them, and its place.
    pub(crate) fn columns(&self, columns: &str) -> String {
        let place = self.place.as_ref().map(|it| format!(", {} {}", it.name, it.declared));
        format!("{columns}{}", place.unwrap_or_default())
    }
}
