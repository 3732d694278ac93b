//! Making the tables, and cutting each into pieces. It can be done again from any point.

use super::attempt::Attempt;
use super::origin::Origin;
use super::{crew, log};
use longshore_copy::design::{Creation, Placement, Target, creations, survey};
use longshore_copy::pairing::Pairing;
use longshore_copy::piece::Piece;
use longshore_database::ledger::copies;
use longshore_database::{Database, Presence};
use longshore_job::CopyMode;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::state::LeftOut;

/// A piece has about this many rows, or four checkpoints' worth where the job counts those in rows.
const PIECE_ROWS: u64 = 500_000;
/// So many tables are made in one transaction. It holds a lock on each.
const AT_ONCE: usize = 50;

/// Returns each table, bound to its target.
pub fn set_up(
    attempt: &mut Attempt,
    db: &mut dyn Database,
    origin: &mut Origin,
) -> Result<Vec<Pairing>> {
    let (sets, copy) = (attempt.run.detail.tables.sets.clone(), attempt.copy);
    let is_set_up = attempt.run.detail.copy.as_ref().is_some_and(|it| it.is_set_up);
    let mut left_out = Vec::new();
    if !is_set_up {
        let placed = Vec::from_iter(
            sets.iter().map(|it| Placement { name: it.target.clone(), is_new: it.work.is_none() }),
        );
        let creations;
        (creations, left_out) = design(origin, &placed, attempt.target)?;
        creations.chunks(AT_ONCE).try_for_each(|some| create(attempt, db, some))?;
    }
    let pair = |(table, set): (_, &longshore_database::ledger::own::TableSet)| {
        attempt.context.control.proceed()?;
        if db.presence(&set.target)? == Presence::Absent {
            let why = format!("{} was dropped while the copy was open", set.target);
            return Err(Fault::job(why).advise("Copy anew with --from-start."));
        }
        let mode = set.work.as_ref().map(|_| copy.mode.unwrap_or(CopyMode::Insert));
        Ok(Pairing {
            work: set.work.clone(),
            ..Pairing::new(db, (copy, attempt.target), table, &set.target, mode)?
        })
    };
    let pairings = origin.schema.tables.iter().zip(&sets).map(pair).collect::<Result<Vec<_>>>()?;
    if is_set_up {
        return Ok(pairings);
    }

    let staged = Vec::from_iter(pairings.iter().filter_map(|it| Some((it.work.as_ref()?, it))));
    for some in staged.chunks(AT_ONCE) {
        db.begin()?;
        some.iter().try_for_each(|(work, it)| {
            copies::create_work(db, (work, &it.table().name), &it.layout.work_definition())
        })?;
        attempt.commit(db, "work")?;
    }
    let size = copy.plan.checkpoint_rows.map_or(PIECE_ROWS, |rows| rows.saturating_mul(4));
    let cut = pairings
        .iter()
        .enumerate()
        .map(|(at, it)| Piece::cut(&mut *origin.readers[0], it, at, size));
    let pieces = cut.collect::<Result<Vec<_>>>()?.concat();
    db.begin()?;
    copies::create_log_and_errors(db, &attempt.run.detail.tables)?;
    attempt.commit(db, "log")?;
    db.begin()?;
    for (number, piece) in (0..).zip(pieces) {
        log::pieces(&attempt.run).add(db, number, &Piece { number, ..piece })?;
    }
    log::left_out(&attempt.run).add(db, 0, &left_out)?;
    attempt.run.detail.copy.iter_mut().for_each(|copy| copy.is_set_up = true);
    attempt.run.save(db)?;
    attempt.commit(db, "pieces").map(|()| pairings)
}

/// The new tables, and all that they and their database will lack.
pub fn design(
    origin: &mut Origin,
    placements: &[Placement],
    target: &Target,
) -> Result<(Vec<Creation>, Vec<LeftOut>)> {
    let Origin { readers, schema, .. } = origin;
    let tables = Vec::from_iter(schema.tables.iter().zip(placements));
    let surveyed = crew::share_out(
        readers,
        &tables,
        |it| it.0.is_bulky,
        |reader, (table, placement), _| match placement.is_new {
            true => {
                survey(&mut ***reader, table, target).map_err(|fault| fault.within(&table.name))
            }
            false => Ok((*table).clone()),
        },
    )?;
    let creations = creations(schema, surveyed, placements, target);
    let others = schema.others.iter().filter(|_| !creations.is_empty());
    let others =
        others.map(|(name, kind)| LeftOut { kind: kind.clone(), name: schema.shown(name) });
    let mut left_out =
        Vec::from_iter(creations.iter().flat_map(|it| it.left_out.clone()).chain(others));
    left_out.sort();
    Ok((creations, left_out))
}

/// An earlier attempt may have made some of them. It has put no row into any.
fn create(attempt: &Attempt, db: &mut dyn Database, creations: &[Creation]) -> Result<()> {
    attempt.context.control.proceed()?;
    db.begin()?;
    for Creation { name, statements, .. } in creations {
        let is_there = db.presence(name)? != Presence::Absent;
        if is_there && !db.is_empty(name)? {
            let why = format!("another program has put rows into {name} since the copy began");
            return Err(Fault::new(Cause::Job, why).advise("Empty the table, or give a --mode."));
        }
        for sql in &statements[..statements.len() - usize::from(is_there)] {
            db.script(sql).map_err(|fault| match fault.cause {
                Cause::Database | Cause::Row => fault.within(format!("creating {name}")).advise(
                    "Create the table yourself, from the statement that --check shows, or leave it out with --exclude.",
                ),
                _ => fault.within(format!("creating {name}")),
            })?;
        }
    }
    attempt.commit(db, "tables")
}
