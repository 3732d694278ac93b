//! Buckets, through `object_store`.

mod amazon;
mod azure;
mod client;
mod google;
mod listing;
mod login;
mod settings;

pub use client::Cloud;
pub use listing::{Pattern, find};
