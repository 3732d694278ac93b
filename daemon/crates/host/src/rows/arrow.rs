//! A `BLOCK_ARROW`: a record batch, which is a struct array with a child for each column.

use super::arrow_column::{Column, Flaw, Node, is_valid};
use crate::calls::breach;
use crate::ffi::BLOCK_LIMIT;
use longshore_model::fault::{Fault, Result};
use longshore_model::packed_rows::end_row;
use longshore_model::source::MAX_FIELDS;
use longshore_model::text::abridged;
use longshore_plugin_api::ArrowBatch;

/// Replaces `out` with the batch's rows, and returns their columns.
///
/// # Safety
///
/// Each pointer in the batch is null, or as the Arrow C data interface specifies.
pub unsafe fn pack_batch(
    module: &str,
    batch: &mut ArrowBatch,
    out: &mut Vec<u8>,
) -> Result<Vec<String>> {
    let broken = |why: String| breach(module, why);
    let (schema, array) = batch.as_mut_ptrs();
    // SAFETY: the caller's promise; the batch is not released while it is borrowed.
    let whole = unsafe { Node::new(schema, array) }.map_err(broken)?;
    let children = children(&whole).map_err(broken)?;
    let names = children.iter().map(Node::name).collect::<Result<Vec<_>, _>>().map_err(broken)?;
    let fault = |place: usize, flaw: Flaw| {
        let name = abridged(&names[place], 100);
        match flaw {
            Flaw::Breach(why) => broken(format!("in the column {name:?}, {why}")),
            Flaw::Unread { what, instead } => Fault::job(format!(
                "module `{module}` gives the column {name:?} as {what}, which Longshore does not read"
            ))
            .advise(format!("Have the source give it as {instead}, or leave the column out.")),
        }
    };
    let columns = children
        .iter()
        .enumerate()
        .map(|(place, it)| it.column().map_err(|flaw| fault(place, flaw)));
    let columns: Vec<Column> = columns.collect::<Result<_>>()?;
    out.clear();
    for index in whole.offset..whole.offset + whole.length {
        for (place, column) in columns.iter().enumerate() {
            column.pack(index, out).map_err(|why| fault(place, why.into()))?;
        }
        end_row(out);
    }
    Ok(names)
}

fn children<'a>(whole: &Node<'a>) -> Result<Vec<Node<'a>>, String> {
    if whole.format != "+s" {
        return Err(format!(
            "a batch has the format {:?}, and not a struct's \"+s\"",
            whole.format
        ));
    }
    let (children, rows) = (whole.children()?, whole.length);
    if children.is_empty() {
        return Err(format!("rows have 0 columns, not 1 to {MAX_FIELDS}"));
    }
    if rows.saturating_mul(children.len()) > BLOCK_LIMIT {
        return Err(format!(
            "a batch of {rows} rows has more than the limit of {BLOCK_LIMIT} fields"
        ));
    }
    let validity = whole.validity(1)?;
    if !(whole.offset..whole.offset + rows).all(|at| is_valid(validity, at)) {
        return Err("a whole row is NULL; only its fields may be".into());
    }
    Ok(children)
}
