//! A module in a child process, where a crash or a hang ends only that process.
//!
//! The child is this executable again. It finds, loads and checks the module as the parent would,
//! and answers one request at a time on a socket. The parent never maps the library.

mod child;
mod parent;
mod wire;

pub use child::serve;
pub use parent::COMMAND;
pub(super) use parent::Isolated;
