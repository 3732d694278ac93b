//! The columns of a target that a batch's fields go into as they are.

use crate::rules::Layout;
use crate::{Database, Extent, Rows, TableName, Type};
use longshore_model::fault::Result;
use longshore_model::name::quote;

/// One for each slot.
#[derive(Clone)]
pub struct BulkColumns {
    /// Quoted.
    names: Vec<String>,
    types: Vec<Type>,
}

impl BulkColumns {
    /// Those of the first rule. `Err` says why the bulk path cannot fill them.
    pub fn of(layout: &Layout) -> Result<Self, String> {
        let (table, rule) = (&layout.targets[0], &layout.rules[0]);
        let column = |slot: usize| {
            let mut values = rule.values.iter().filter(|_| rule.values.len() == layout.slots.len());
            let value = values.find(|value| value.value.bare() == Some(slot));
            let column = &table.columns[value.ok_or(NOT_PLAIN)?.column];
            if !layout.dialect.takes_in_bulk(&column.ty) {
                let (table, name, declared) = (&table.name, &column.name, &column.declared);
                return Err(format!(
                    "only the server can convert to {declared}, for {table}.{name}"
                ));
            }
            Ok((quote(&column.name), column.ty.clone()))
        };
        let columns = (0..layout.slots.len().max(1)).map(column).collect::<Result<Vec<_>, _>>()?;
        let (names, types) = columns.into_iter().unzip();
        Ok(Self { names, types })
    }

    /// `table` is the target, or its successor.
    pub fn copy(&self, db: &mut dyn Database, table: &TableName, rows: &Rows) -> Result<()> {
        let recast = db.dialect().recast(rows, &self.types);
        db.copy(table, &self.names, recast.as_ref().unwrap_or(rows), Extent::Fields)
    }
}

pub(super) const NOT_PLAIN: &str = "the rules do more than insert each field as it is";
