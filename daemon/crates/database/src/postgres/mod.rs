//! PostgreSQL 12 and later.

mod applying;
mod audience;
mod bulk_path;
mod catalog;
mod checked;
mod citus;
mod connection;
mod describe;
mod dialect;
pub mod encode;
mod error;
mod fold;
mod grants;
mod guards;
mod leases;
mod lock_watch;
mod locks;
mod look_up;
mod marks;
mod neighbours;
mod node_tree;
mod sequences;
mod session;
mod session_state;
mod settings;
mod share;
mod singly;
mod spellings;
mod successors;
mod trial;
mod types;
mod views;
mod wire;

pub use connection::connect;
pub use dialect::DIALECT;
