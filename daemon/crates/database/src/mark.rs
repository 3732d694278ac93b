//! The mark that tells a table of Longshore's from any other, and says what it is for.

/// What every mark starts with.
pub(crate) const MARK: &str = "longshore:";

/// Ends the mark of a table that was closed to other roles when it was made.
pub(crate) const CLOSED: &str = ":closed";

/// The mark of a target that `--create` has made for a run which has yet to commit its setup. Only a
/// database without transactional DDL has it.
pub const UNCLAIMED: &str = "longshore:new";

/// What goes by a table's name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Presence {
    Absent,
    /// The name is taken by something that Longshore did not create.
    Foreign,
    Marked(String),
}

impl Presence {
    pub(crate) fn of(comment: Option<&str>) -> Self {
        comment
            .filter(|text| text.starts_with(MARK))
            .map_or(Self::Foreign, |m| Self::Marked(m.into()))
    }
}
