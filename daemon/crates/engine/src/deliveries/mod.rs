//! Loading each file once, from one run to the next.
//!
//! A run takes an [`Inventory`] of its source, which compares each file with the deliveries in its
//! [`Scope`]. That reads files, so it is done outside any transaction. [`choose`] then turns it into
//! what to read, by the table in `state::repeats`. While the files are read, a [`Tracker`] makes
//! their deliveries, and a [`Register`] writes them in the transaction that applies them.

pub mod archive;
mod choice;
pub mod clearing;
mod compare;
mod doubts;
mod gone;
mod inventory;
mod item;
mod measure;
mod register;
pub mod released;
mod replaced;
mod scope;
mod tracker;

pub use choice::{Choice, Terms, choose};
pub use inventory::{Inventory, OwnRun, Rest, wait_for_change};
pub use item::Item;
pub use measure::{Gauge, Stretch, is_other_input};
pub use register::{Register, remember};
pub use scope::Scope;
pub use tracker::Tracker;
