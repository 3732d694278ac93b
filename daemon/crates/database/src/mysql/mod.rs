//! MySQL 8.0.23 and MariaDB 10.6, and later.
//!
//! A definition commits by itself here, and much that is an error elsewhere is only a warning.
//! `definitions.rs` deals with the first, and `statement.rs` with the second.

mod applying;
mod bulk;
mod bulk_path;
mod catalog;
mod connection;
mod create_table;
mod definitions;
mod describe;
mod dialect;
pub mod encode;
mod error;
mod expressions;
mod fit;
mod guards;
mod job_sql;
mod leases;
mod locks;
mod marks;
mod session;
mod singly;
mod statement;
mod transaction;
mod twins;
mod types;
mod wire;

pub use connection::connect;
pub use dialect::DIALECT;
pub use types::INSTANTS;
