//! The service: it takes job files from drop directories and its control socket, and runs them.
//!
//! A job file is *claimed* by a rename that gives it an id, and stays claimed until it has an
//! outcome. Claims lie in a *spool*: a drop directory, or the service's own folder for jobs that
//! come by `submit`. A claim's flags are in its *sidecar* file. The claims, their sidecars and the
//! journals are all that lasts, and the queue is rebuilt from them.

mod admission;
mod calls;
mod client;
mod config;
mod drop_directories;
mod http;
mod job_database;
mod joiner;
mod lock;
mod log;
mod main_loop;
mod origin;
mod outcome;
mod overrides;
mod privacy;
mod protocol;
mod queue;
mod reports;
mod retention;
mod shared;
mod sidecar;
mod socket;
mod spool;
mod startup;
mod wake;
mod worker;

pub use client::Client;
pub use config::Config;
pub use job_database::database_of;
pub use main_loop::{Options, serve};
pub use origin::is_claimed;
pub use overrides::{DatabaseUrl, Overrides, VariableFile};
pub use protocol::Call;
