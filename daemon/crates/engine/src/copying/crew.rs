//! A copy's connections, and sharing work out among them.

use crate::submission::Context;
use longshore_database::{Database, IfMissing};
use longshore_job::CopyStep;
use longshore_model::fault::{Cause, Fault, Result};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

/// The most lanes that a copy takes unasked.
const USUAL_LANES: usize = 4;

pub fn lanes(copy: &CopyStep, db: &mut dyn Database) -> Result<usize> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    match copy.plan.connections {
        Some(asked) => Ok(asked),
        None if db.dialect().capabilities().one_writer => Ok(1),
        None => Ok(cores.clamp(2, USUAL_LANES).min(1 + db.spare_connections()?)),
    }
}

/// The connections to the target beside the first, as many as it gives.
pub fn connect(context: Context, first: &dyn Database, lanes: usize) -> Vec<Box<dyn Database>> {
    let wanted = if first.dialect().capabilities().concurrent_writers { lanes } else { 1 };
    let connect = |_| context.connector.connect(IfMissing::Fail).ok();
    (1..wanted).map_while(connect).map(|db| context.world.connection(db)).collect()
}

pub fn all<'d>(
    first: &'d mut dyn Database,
    others: &'d mut [Box<dyn Database>],
) -> impl Iterator<Item = &'d mut dyn Database> {
    [first as &mut dyn Database]
        .into_iter()
        .chain(others.iter_mut().map(|db| &mut **db as &mut dyn Database))
}

/// Tells a lane that another has failed.
#[derive(Default)]
pub struct Mishap(AtomicBool);

impl Mishap {
    pub fn check(&self) -> Result<()> {
        match self.0.load(Ordering::Relaxed) {
            true => Err(Fault::new(Cause::Stopped, "another lane has failed")),
            false => Ok(()),
        }
    }
}

/// Does `work` for each item, and gives the results in their order. Each lane takes the next item when
/// it is free, but only the first takes those that are bulky. The first fault ends it.
pub fn share_out<L: Send, I: Sync, R: Send>(
    lanes: impl IntoIterator<Item = L>,
    items: &[I],
    is_bulky: impl Fn(&I) -> bool + Sync,
    work: impl Fn(&mut L, &I, &Mishap) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let (bulky, others): (Vec<_>, Vec<_>) =
        (0..items.len()).rev().partition(|at| is_bulky(&items[*at]));
    let (waiting, mishap) = (Mutex::new([bulky, others]), Mishap::default());
    let (results, failure) = (Mutex::new(Vec::new()), Mutex::new(None));
    let toil = |number: usize, mut lane: L| {
        let next = || lock(&waiting)[number.min(1)..].iter_mut().find_map(Vec::pop);
        while let Some(at) = mishap.check().ok().and_then(|()| next()) {
            match work(&mut lane, &items[at], &mishap) {
                Ok(result) => lock(&results).push((at, result)),
                Err(fault) => {
                    lock(&failure).get_or_insert(fault);
                    mishap.0.store(true, Ordering::Relaxed);
                }
            }
        }
    };
    std::thread::scope(|scope| {
        for (number, lane) in lanes.into_iter().take(items.len()).enumerate() {
            let toil = &toil;
            scope.spawn(move || toil(number, lane));
        }
    });
    let mut results = std::mem::take(&mut *lock(&results));
    results.sort_by_key(|(at, _)| *at);
    lock(&failure).take().map_or(Ok(results.into_iter().map(|(_, result)| result).collect()), Err)
}

pub fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
