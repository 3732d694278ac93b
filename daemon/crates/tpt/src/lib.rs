//! Teradata's job scripts, translated into job files: those of TPT, tdload, FastLoad and MultiLoad.
//! `docs/coming-from-tpt.md` is the manual.
//!
//! A script is cut into tokens, its includes and variables are put in, and each load or export
//! becomes a step. What runs is the job file that `convert` prints, so the two cannot differ.
//! Mistakes are shown at their place in the script. What would not give Teradata's result is refused
//! by name.
//!
//! It may use `model`, `connect` and `job`, and opens no file but the script's includes.

#![forbid(unsafe_code)]

mod apply;
mod assembly;
mod attributes;
mod cast;
mod client_type;
mod cursor;
mod databases;
mod days;
mod ddl;
mod dml;
mod expander;
mod export;
mod expression;
mod fields;
mod file_format;
mod inference;
mod lexer;
mod location;
mod mistake;
mod module_options;
mod mssql;
mod object_store;
mod odbc;
mod operator;
mod own_tables;
mod plain_sql;
mod producer;
mod query;
mod rows;
mod schema;
mod script;
mod select;
mod shown_padding;
mod sql;
mod step;
mod steps;
mod tables;
mod tdload;
mod translation;
mod translator;
mod types;
mod unused_variables;
mod utility;
mod values;

pub use tdload::TDLOAD_FLAGS;
pub use translation::Translation;
pub use translator::{parse_job, translate};
