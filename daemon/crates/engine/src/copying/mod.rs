//! Copying a whole database, as one run with many targets.
//!
//! | file | phase | does |
//! | --- | --- | --- |
//! | `setup.rs`, `creation.rs` | setup | claims the run, and makes the tables |
//! | `review.rs`, `filling.rs` | acquisition | keeps the pieces that the source still agrees with, and copies the others |
//! | `application.rs` | application | applies what was staged for tables that were there before |
//! | `finishing.rs`, `verification.rs`, `ending.rs` | cleanup | adds keys and indexes, compares, and frees the tables |

mod application;
mod attempt;
mod creation;
mod crew;
mod ending;
mod filling;
mod finishing;
mod log;
mod origin;
mod preview;
mod review;
mod run;
mod setup;
mod verification;

pub use ending::abandon;
pub use preview::preview;
pub use run::run;
