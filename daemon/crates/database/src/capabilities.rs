//! The plain facts about a database that shared code goes by.

/// Each database states all of these, so there is no `Default`. The conformance suite in
/// `tests/e2e/conformance` checks them against the database itself.
#[derive(Clone, Copy)]
pub struct Capabilities {
    /// Two connections can have open transactions that write to one table, and each can still read
    /// the table without waiting for the other.
    pub concurrent_writers: bool,
    /// A connection can tell that another waits for its locks, so several can share one file's records.
    pub sees_waiters: bool,
    /// Only one connection at a time can have a transaction that writes, whatever the tables.
    pub one_writer: bool,
    /// A rollback takes back CREATE, ALTER and DROP. Where it does not, they commit by themselves.
    pub transactional_ddl: bool,
    /// The job lock belongs to a session on a server. It outlasts a dead client for as long as the
    /// server takes to roll that session back.
    pub lock_outlives_client: bool,
    /// The longest name of a table or a column, in the units that the database counts.
    pub identifier_limit: usize,
    /// A decimal column keeps more digits than a float would.
    pub keeps_long_decimals: bool,
    /// A column that the database numbers by itself can be updated.
    pub updates_sequences: bool,
    /// In an UPDATE, an assignment sees what the ones before it have stored.
    pub assigns_in_turn: bool,
    /// `+` joins two texts, even if they spell numbers.
    pub plus_joins_text: bool,
    /// A unique index takes two NULLs for equal, though a lookup does not.
    pub nulls_collide: bool,
    /// The bulk path into a table does all that an INSERT would: it checks constraints, runs triggers
    /// and fills in defaults.
    pub copies_into_targets: bool,
    /// Statements cost so much more than rows that changes are worth gathering into sets.
    pub prefers_sets: bool,
    /// The first release gave `longshore_loads` its indexes, so an upgrade must not add them.
    pub first_ledger_was_indexed: bool,
}
