//! What is said of a job whose fields, rules and columns do not add up.

use super::matching::column_named;
use crate::rules::{BoundRule, assigned};
use crate::{Filled, Table, joined};
use longshore_format::naming::{Known, distinct};
use longshore_format::{Format, fold};
use longshore_job::{Mode, Plan};
use longshore_model::fault::Fault;
use longshore_model::text::{abridged, nearest};

pub fn no_field(plan: &Plan, fields: &[String], key: &str, name: &str) -> Fault {
    let fields = abridged(&fields.join(", "), 300);
    plan.text.mistake(key, format!("the source has no field {name:?}; its fields are {fields}"))
}

/// Two fields, in order, that would fill one column.
pub fn rivals(
    format: &Format,
    fields: &[String],
    [first, second]: [usize; 2],
    column: &str,
) -> Fault {
    let [first, written] = [first, second].map(|field| abridged(&fields[field], 100));
    let name = &distinct(format, fields, &Known::all())[second];
    Fault::job(format!("the fields {first:?} and {written:?} both match the column {column}")).advise(format!(
        "List the second as {name:?} in format.ignore_fields, or give {name:?} a column with format.rename."
    ))
}

/// `called` is the name that the job has for the `stray`.
pub fn stray_field(
    format: &Format,
    tables: &[Table],
    fields: &[String],
    stray: usize,
    called: &str,
    others_match: bool,
) -> Fault {
    let twin =
        (0..fields.len()).find(|&it| it != stray && fold(&fields[it]) == fold(&fields[stray]));
    let column =
        tables.iter().find_map(|table| Some(&table.columns[column_named(table, called)?].name));
    if let (Some(twin), Some(column)) = (twin, column) {
        return rivals(format, fields, [twin.min(stray), twin.max(stray)], column);
    }
    let name = abridged(&fields[stray], 100);
    let renamed =
        if called == fields[stray] { String::new() } else { format!(", renamed {called:?},") };
    let columns = tables.iter().flat_map(|table| &table.columns).map(|c| c.name.as_str());
    let tables = joined(tables.iter().map(|table| table.name.to_string()), " or ");
    let fault = Fault::job(format!(
        "the field {name:?}{renamed} matches no column of {tables} and is in no expression"
    ));
    fault.advise(if others_match {
        let near = nearest(called, columns).unwrap_or_default();
        format!(
            "The nearest column is {near}. Give the field a column with format.rename or `values`, or \
             list it in format.ignore_fields. In a job file, `new_columns` adds or ignores all such fields."
        )
    } else {
        format!(
            "No field matches: the columns are {}. Give the fields columns with format.rename. Or \
             check format.delimiter, set format.skip_rows for lines above the header, or \
             format.header = false if there is none.",
            abridged(&joined(columns, ", "), 300)
        )
    })
}

/// Why a rule can do no good with any record, if that is so.
pub fn hopeless(rule: &BoundRule, table: &Table) -> Option<String> {
    let name = &table.name;
    let unfilled = table.columns.iter().enumerate().find(|(place, column)| {
        column.not_null && column.filled == Filled::Null && assigned(&rule.values, *place).is_none()
    });
    let cascade =
        table.referrers.iter().find(|other| other.follows_deletes && other.table != *name);
    match (rule.mode, unfilled, cascade) {
        (Mode::Update, ..) if rule.set.is_empty() => {
            Some(format!("there is nothing to update: only the key of {name} has fields"))
        }
        (mode, ..) if mode.inserts() && rule.values.is_empty() => {
            Some(format!("no field matches a column of {name}"))
        }
        (Mode::Replace, _, Some(other)) => {
            Some(format!("emptying {name} would cascade to {}; use upsert instead", other.table))
        }
        (mode, Some((_, column)), _) if mode.only_inserts() && !table.reactive => {
            Some(format!("{name}.{} cannot be NULL, and has no field and no default", column.name))
        }
        _ => None,
    }
}
