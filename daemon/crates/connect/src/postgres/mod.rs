//! Logging on to PostgreSQL, and telling which of its errors are worth another try.
//!
//! A URL, with the environment and the files that go with it, means what it does to libpq. What
//! cannot be done as libpq does it is refused by name.

mod challenges;
mod channel;
mod errors;
mod failure;
mod keywords;
mod logon;
mod params;
mod pgpass;
mod setting_sources;
mod tls;

pub use errors::{is_lost, means_busy, means_lost, message};
pub use logon::{Access, Canceller, Connection, connect};
pub use params::Params;
