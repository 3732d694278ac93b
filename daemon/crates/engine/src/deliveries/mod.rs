//! Loading each file once, from one run to the next.
//!
//! A run takes an `Inventory` of its source, which compares each file with the deliveries in its
//! `Scope`. That reads files, so it is done outside any transaction. `choose` then turns it into
//! what to read, by the table in `state::repeats`. While the files are read, the reader makes
//! their deliveries, and a `Register` writes them in the transaction that applies them.

pub mod archive;
pub mod choice;
pub mod clearing;
pub mod compare;
pub mod doubts;
pub mod gone;
pub mod inventory;
pub mod item;
pub mod nothing_new;
pub mod register;
pub mod released;
pub mod replaced;
pub mod scope;
pub mod source_state;
