//! What a source's tables become in a target that lacks them.

mod creation;
mod declared;
mod keys;
mod names;
mod survey;
mod target;

pub(crate) use creation::is_built;
pub use creation::{Creation, creations};
pub(crate) use keys::room_in_key;
pub use names::{Placement, column_name, place};
pub use survey::survey;
pub use target::Target;
