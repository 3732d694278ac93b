//! Finds, loads and drives access modules.
//!
//! [`Modules`] turns a name into a [`Module`], and a [`Feed`] is one of that module's sources seen
//! as a stream of bytes, in which a [`Mark`] can fall anywhere. Only `library` and `handle` touch
//! the C ABI, and they check whatever a module hands over before the rest sees it.

mod feed;
mod handle;
mod library;
mod modules;
#[cfg(test)]
mod tests;
mod window;

pub use feed::{Feed, Fill};
pub use library::{Module, Origin};
pub use longshore_plugin_api::{Context, Restart, Roots, Settled};
pub use modules::{Modules, is_bundled};
pub use window::Mark;
