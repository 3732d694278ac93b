//! Only one process works on a job at a time. It holds the job's journal on this host, and a lock
//! in the database.

use super::recorder::Recorder;
use super::state_dir::StateDir;
use crate::berth::has_loaders;
use crate::world::World;
use longshore_database::Database;
use longshore_database::ledger::Ledgers;
use longshore_model::control::{Control, POLL};
use longshore_model::fault::{Cause, Result};
use longshore_model::name::JobName;
use longshore_model::state::{JobState, Standing};
use std::time::{Duration, Instant};

/// How long a dead holder's lock usually takes to go.
const LINGER: Duration = Duration::from_secs(3);

pub const LEFT_OVER: &str = "the server is still ending the session of the attempt before";

pub fn open_journal(
    world: &dyn World,
    state: &StateDir,
    job: &JobName,
    wait: bool,
    control: &Control,
) -> Result<Recorder> {
    open_chosen(world, state, wait, control, |_| job.clone()).1
}

/// Opens the journal that `choose` names. While another process holds that, it waits and calls
/// `choose` again, now with `true`.
pub fn open_chosen(
    world: &dyn World,
    state: &StateDir,
    wait: bool,
    control: &Control,
    choose: impl Fn(bool) -> JobName,
) -> (JobName, Result<Recorder>) {
    let (start, mut job) = (Instant::now(), choose(false));
    loop {
        match state.open_in(world, &job) {
            Err(fault)
                if fault.cause == Cause::Locked && (wait || start.elapsed() < LINGER / 3) =>
            {
                control.live().waiting = Some(fault.message);
                if let Err(stop) = control.sleep(POLL) {
                    return (job, Err(stop));
                }
                job = choose(true);
            }
            opened => return (job, opened),
        }
    }
}

/// Takes the job's lock in the database. False if another session still has it after [`LINGER`].
pub fn hold(
    world: &dyn World,
    db: &mut dyn Database,
    job: &JobName,
    control: &Control,
) -> Result<bool> {
    for _ in 0..LINGER.div_duration_f32(POLL) as u32 {
        if db.hold(job)? {
            return Ok(true);
        }
        world.sleep(control, POLL)?;
    }
    db.hold(job)
}

/// Whether the journal's last process may have left a statement running.
pub fn was_cut_off(state: &JobState) -> bool {
    matches!(state.standing, Standing::Active | Standing::Interrupted(_) | Standing::Queued(_))
}

/// Whether the lock that [`hold`] did not get belongs to a dead process. A server keeps such a lock
/// until the session is rolled back, however long that takes. The caller holds the journal, so
/// every attempt that the journal knows of is over, unless it is another loader's.
pub fn is_left_over(
    db: &mut dyn Database,
    job: &JobName,
    journal: &JobState,
    cut_off: bool,
) -> Result<bool> {
    if !db.dialect().capabilities().lock_outlives_client || has_loaders(db, job)? {
        return Ok(false);
    }
    let open = Ledgers::find(db)?.open_run_of(db, job)?;
    Ok(open.map_or(cut_off, |open| {
        journal.open_run().is_some_and(|own| own.id == open.id && own.attempt >= open.attempt)
    }))
}
