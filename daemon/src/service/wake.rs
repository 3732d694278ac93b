//! What wakes the main loop.

use std::path::PathBuf;

pub enum Wake {
    Hint(Hint),
    /// The queue has changed, so it may be some job's turn.
    Queue,
    Reload,
    Stop,
}

/// What the file system reports of a drop directory.
pub enum Hint {
    Written(PathBuf),
    /// The file was closed after writing, or was moved in.
    Complete(PathBuf),
    /// Events were lost.
    Overflow,
}
