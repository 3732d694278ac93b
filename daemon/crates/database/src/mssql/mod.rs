//! SQL Server 2016 and later.

mod applying;
mod audience;
mod bulk;
mod bulk_path;
mod catalog;
mod connection;
mod definition;
mod dialect;
pub mod encode;
mod error;
mod features;
mod guards;
mod insert;
mod locks;
mod marks;
mod sequence;
mod session;
mod singly;
#[cfg(test)]
mod tests;
mod transaction;
mod types;
mod views;
mod wire;

pub use connection::connect;
pub use dialect::DIALECT;
