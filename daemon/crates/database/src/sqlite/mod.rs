//! SQLite, embedded.

mod applying;
mod bulk_path;
mod catalog;
mod connection;
mod dialect;
pub mod encode;
mod fit;
mod guards;
mod job_sql;
mod lock_file;
mod locks;
mod marks;
mod session;
mod singly;
mod successors;
mod triggers;
mod types;
mod views;

pub use connection::connect;
pub use dialect::DIALECT;
