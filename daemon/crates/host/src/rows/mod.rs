//! A block of rows as the module hands it over, checked and turned into packed rows.

mod arrow;
mod arrow_column;
mod arrow_type;
mod text_fields;

pub(crate) use arrow::pack_batch;
pub(crate) use text_fields::pack_text_fields;
