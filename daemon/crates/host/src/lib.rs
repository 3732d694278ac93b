//! Finds, loads and drives access modules.
//!
//! [`Modules`] turns a name into a [`Module`], and a [`Feed`] is one of that module's sources seen
//! as a stream of bytes, in which a [`Mark`] can fall anywhere. Only `library` and `handle` touch
//! the C ABI, and they check whatever a module hands over before the rest sees it. `isolate`
//! runs those two in a child process.

mod calls;
pub mod conformance;
mod declarations;
mod feed;
mod handle;
pub mod isolate;
pub mod keeper;
mod library;
mod modules;
mod rows;
#[cfg(test)]
mod tests;
mod window;

pub use declarations::Declarations;
pub use feed::Feed;
pub use library::{About, Module, Origin};
pub use modules::{Modules, Placement, bundled_declarations, is_bundled};
