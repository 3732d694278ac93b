//! The other sessions on a server, as far as a load on several connections must mind them.

use longshore_model::fault::Result;

/// The defaults are for a database where a load has only one connection that writes.
pub trait Neighbours {
    /// Whether another session is waiting for a lock that this one's open transaction holds.
    fn is_in_the_way(&mut self) -> Result<bool> {
        Ok(false)
    }

    /// How many more connections this role could open now without crowding others out: about a
    /// quarter of what the server's, the database's and the role's limits leave free.
    fn spare_connections(&mut self) -> Result<usize> {
        Ok(0)
    }
}
