//! Where a batch's rows go.

use crate::attempt::lane::Lane;
use crate::reading::batch::Batch;
use longshore_model::fault::Result;

pub trait Sink {
    /// Takes the rows that are left in a batch, in the lane's open transaction. Batches come in source
    /// order, and the lane's progress has counted this one.
    fn take(&mut self, lane: &mut Lane, batch: &mut Batch) -> Result<()>;
}
