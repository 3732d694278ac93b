//! Loading each file once, from one run to the next.
//!
//! A *delivery* is the record, in the database, that a job has loaded one file's content. A run
//! takes an `Inventory` of its source, which compares each file with the deliveries in its
//! `History`. That reads files, so it is done outside any transaction. `choose` then turns it into
//! what to read, by the table in `state::repeats`. While the files are read, the reader makes
//! their deliveries, and a `Register` writes them in the transaction that applies them.

pub mod archive;
pub mod choice;
mod comparer;
mod doubts;
pub mod early_choice;
pub mod following;
pub mod history;
pub mod inventory;
mod later_files;
pub mod load_step;
pub mod own_run;
pub mod register;
pub mod released;
pub mod skipped_files;
pub mod source_file;
pub mod source_state;
pub mod target_eras;
mod twins;
