//! Comparing every table with its source, in the attempt's snapshot.

use super::crew;
use super::origin::Origin;
use crate::submission::Context;
use longshore_copy::design::Target;
use longshore_copy::pairing::Pairing;
use longshore_copy::source;
use longshore_copy::verify::compare;
use longshore_database::{Database, TableName};
use longshore_job::CopyStep;
use longshore_model::fault::Result;
use longshore_model::state::Compared;

/// `names` are the tables in the target.
pub fn verify(
    Context { job, control, .. }: Context,
    how: (&CopyStep, &Target),
    db: &mut dyn Database,
    origin: &mut Origin,
    names: &[TableName],
) -> Result<Vec<Compared>> {
    let pairings = origin
        .schema
        .tables
        .iter()
        .zip(names)
        .map(|(table, name)| Pairing::new(db, how, table, name, None));
    let pairings = pairings.collect::<Result<Vec<_>>>()?;
    let mut copies = vec![source::read(&job.database, control)?];
    copies
        .extend((1..origin.readers.len()).map_while(|_| source::read(&job.database, control).ok()));
    let lanes = origin.readers.iter_mut().zip(&mut copies);
    crew::share_out(
        lanes,
        &pairings,
        |it| it.source.is_bulky,
        |(own, theirs), pairing, _| {
            let compared = compare([&mut ***own, &mut ***theirs], pairing, control);
            compared.map_err(|fault| fault.within(format!("comparing {}", pairing.table().name)))
        },
    )
}
