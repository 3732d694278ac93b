//! Which field fills each column by its name, and what the columns of a new table are called.

use super::matching::{column_named, matching};
use super::mismatch::rivals;
use crate::{Dialect, Filled, Table};
use longshore_format::naming::{Known, distinct, loose, renamed};
use longshore_format::{Format, fold};
use longshore_job::Plan;
use longshore_model::fault::{Fault, Result};
use longshore_model::text::digest;
use std::collections::HashMap;

/// What a job calls a source's fields.
pub struct Called {
    /// After any suffix and `format.rename`.
    pub names: Vec<String>,
    /// Whether each is kept from the column of its name.
    pub ignored: Vec<bool>,
}

impl Called {
    pub fn new(format: &Format, tables: &[Table], fields: &[String]) -> Self {
        let columns = tables.iter().flat_map(|table| &table.columns).map(|column| &column.name);
        let own = distinct(format, fields, &Known::new(format, columns));
        let ignore = format.ignore_fields.iter().map(String::as_str);
        let is_ignored = |name: &String| {
            name.is_empty() || !format.by_name || matching(name, ignore.clone()).is_some()
        };
        Self { names: renamed(format, &own), ignored: own.iter().map(is_ignored).collect() }
    }
}

/// For each of the table's columns, the place of its field. A name in any letter case comes first,
/// then what [`new_columns`] makes of it, and last a name that differs only in how it parts its words.
pub fn namesakes(
    plan: &Plan,
    dialect: &dyn Dialect,
    table: &Table,
    fields: &[String],
    Called { names, ignored }: &Called,
) -> Result<Vec<Option<usize>>> {
    let (mut namesakes, mut left) = (vec![None; table.columns.len()], Vec::new());
    for (field, name) in names.iter().enumerate().filter(|(field, _)| !ignored[*field]) {
        let Some(column) = column_named(table, name) else {
            left.push(field);
            continue;
        };
        let is_exact = |field: usize| names[field] == table.columns[column].name;
        match namesakes[column] {
            Some(rival) if is_exact(rival) == is_exact(field) => {
                return Err(rivals(
                    &plan.format,
                    fields,
                    [rival, field],
                    &table.columns[column].name,
                ));
            }
            Some(rival) if is_exact(rival) => {}
            _ => namesakes[column] = Some(field),
        }
    }
    if !left.is_empty() {
        let made = new_columns(dialect, names);
        left.retain(|&field| {
            let mut spellings = [marked(dialect, &names[field]), made[field].clone()].into_iter();
            let column = spellings
                .find_map(|it| column_named(table, &it))
                .filter(|it| namesakes[*it].is_none());
            column.map(|column| namesakes[column] = Some(field)).is_none()
        });
        let columns = by_key(table.columns.iter().map(|it| loose(&it.name)).zip(0..));
        for (key, claims) in by_key(left.iter().map(|&field| (loose(&names[field]), field))) {
            if let (&[field], Some(&[column])) = (&claims[..], columns.get(&key).map(Vec::as_slice))
                && !is_mapped(plan, table, column, [&names[field], &fields[field]])
            {
                namesakes[column].get_or_insert(field);
            }
        }
    }
    let mut filled = table.columns.iter().zip(&namesakes);
    match filled.find_map(|(column, field)| field.filter(|_| column.filled == Filled::Generated)) {
        Some(field) => {
            let why = format!(
                "the field {:?} matches a generated column of {}",
                fields[field], table.name
            );
            Err(Fault::job(why).advise("List the field in format.ignore_fields."))
        }
        None => Ok(namesakes),
    }
}

/// Whether a rule gives the column a value, or the field a column, so that no likeness should.
fn is_mapped(plan: &Plan, table: &Table, column: usize, field: [&String; 2]) -> bool {
    plan.rules.iter().any(|rule| {
        let mut given = rule.values.iter().chain(rule.set.iter().flatten());
        !rule.row.is_empty()
            || given.any(|(name, value)| {
                column_named(table, name) == Some(column)
                    || value
                        .bare_field()
                        .is_some_and(|it| field.iter().any(|own| fold(own) == fold(it)))
            })
    })
}

/// The names of new columns for fields that differ in theirs. One that is too long is cut, and one
/// that the database keeps for itself gets an underscore.
pub fn new_columns(dialect: &dyn Dialect, fields: &[String]) -> Vec<String> {
    let fitted = |name: &String| match name.trim() {
        name if dialect.is_system_column(name) => format!("{name}_"),
        name => dialect.cut_name(name, 0).trim_end().to_owned(),
    };
    let all: Vec<_> = fields.iter().map(fitted).collect();
    let sharers = by_key(all.iter().map(|name| fold(name)).zip(0..));
    let named = fields.iter().zip(&all).map(|(field, name)| {
        let is_own = name == field.trim() || sharers[&fold(name)].len() == 1;
        if is_own { name.clone() } else { marked(dialect, field) }
    });
    named.collect()
}

/// The start of a name, and a digest of all of it. A number would go by the order of the fields, so
/// two that changed places would fill each other's columns.
fn marked(dialect: &dyn Dialect, name: &str) -> String {
    format!("{}_{}", dialect.cut_name(name.trim(), 9).trim_end(), &digest(&fold(name))[..8])
}

fn by_key(items: impl Iterator<Item = (String, usize)>) -> HashMap<String, Vec<usize>> {
    let mut groups = HashMap::<_, Vec<_>>::new();
    items.for_each(|(key, place)| groups.entry(key).or_default().push(place));
    groups
}
