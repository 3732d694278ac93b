//! What the readers of zips, workbooks and Parquet files share.

mod expansion;
mod spool;
mod worker;
pub mod zip_file;

pub use self::expansion::check_expansion;
pub use self::spool::{Gathered, Spool};
pub use self::worker::{Content, Member, Outlet, Piece, Worker, contained, damaged};

use crate::{Format, Names};

/// What the job wants of such a file.
pub struct Choices {
    pub format: Format,
    pub names: Names,
}
