//! The plain facts about a database that shared code goes by.

/// Each database states all of these, so there is no `Default`. The conformance suite in
/// `tests/e2e/conformance` holds a database to what it states.
#[derive(Clone, Copy)]
pub struct Capabilities {
    /// Two connections can have open transactions that write to one table, and each can still read
    /// the table without waiting for the other.
    pub concurrent_writers: bool,
    /// The longest name of a table or a column, in the units that the database counts.
    pub identifier_limit: usize,
    /// A column that the database numbers by itself can be updated.
    pub updates_sequences: bool,
    /// `+` joins two texts, even if they spell numbers.
    pub plus_joins_text: bool,
    /// A unique index takes two NULLs for equal, though a lookup does not.
    pub nulls_collide: bool,
    /// The bulk path into a table does all that an INSERT would: it checks constraints, runs triggers
    /// and fills in defaults.
    pub copies_into_targets: bool,
    /// Statements cost so much more than rows that changes are worth gathering into sets.
    pub prefers_sets: bool,
}
