//! The cleanup phase: `after`, then the lock and the run's tables. The load itself is done.

mod acknowledgement;

use crate::attempt::lane::{Lane, Writes};
use crate::deliveries::target_eras::watching_drains;
use crate::job_sql::leftovers::{self, LocalSettings, Remaining};
use crate::job_sql::session;
use crate::job_sql::trial;
use crate::job_sql::trial::if_dry;
use crate::reading::reader::Reader;
use longshore_database::ledger::own::Ending;
use longshore_database::ledger::{Leftovers, RunRow, Stage, rejects};
use longshore_database::{Database, Presence};
use longshore_model::fault::Result;
use longshore_model::state::Phase;
use longshore_model::text::{counted, some_of};

/// `reader` is the one that has read the source to its end, if this attempt had any left to read.
pub fn clean_up(lane: &mut Lane, reader: Option<&Reader>) -> Result<()> {
    match reader {
        Some(reader) => {
            let refused = lane.run.detail.refused.keys().filter(|_| reader.is_listed);
            refused.for_each(|name| reader.leave(name));
            reader.finish(&lane.progress.cursor, lane.context.control)?;
        }
        None => acknowledgement::repeat(lane)?,
    }
    lane.enter(Phase::Cleanup)?;
    let plan = lane.plan;
    let detail = &mut lane.run.detail;
    let counted_only = plan.after.iter().take(std::mem::take(&mut detail.after));
    detail.after_done.extend(counted_only.map(|sql| plan.digest(sql)));
    // Statements are known by their text, since the list may have been edited.
    let mut done = detail.after_done.clone();
    for (index, sql) in plan.after.iter().enumerate() {
        if let Some(place) = done.iter().position(|it| plan.has_digest(sql, it)) {
            done.swap_remove(place);
            continue;
        }
        lane.context.control.proceed()?;
        run_after(lane, index)?;
    }
    lane.begin(Writes::OwnTables)?;
    let notes = finish(lane.db, &mut lane.run, plan.tables.keep)?;
    lane.commit("cleanup")?;
    notes.into_iter().filter(|_| !plan.is_dry).for_each(|note| lane.submission().note(note));
    let refused: Vec<_> = lane.run.detail.refused.keys().collect();
    if !refused.is_empty() && !plan.is_dry {
        let files = some_of(&refused);
        lane.submission()
            .note(format!("every record of {files} was rejected, so the next run tries it again"));
    }
    lane.journal(lane.run.finished())
}

/// Runs one entry of `after` in a transaction of its own.
fn run_after(lane: &mut Lane, index: usize) -> Result<()> {
    lane.begin(Writes::OwnTables)?;
    detach(lane.db, &lane.run)?;
    let (attempt, job, plan) = (lane.attempt, lane.context.job, lane.plan);
    let (sql, mut left) = (&plan.after[index], lane.run.detail.leftovers.clone());
    let is_last = index + 1 == plan.after.len() && plan.index() + 1 == job.steps.len();
    // The settings of `after` are for its own statements, not for Longshore's between them.
    let restore = |db: &mut dyn Database, left: &Leftovers| {
        session::restore(db, job, plan)?;
        leftovers::give_back(&attempt.submission(), db, left)
    };
    let mut locals = LocalSettings::default();
    let run = |db: &mut dyn Database| {
        session::repeat(db, &plan.after[..index])?;
        let remaining = Remaining { last: &plan.after[index..], ..Remaining::default() };
        leftovers::require(&mut attempt.submission(), db, &mut left, remaining, Some(&lane.run))?;
        if_dry(&mut attempt.submission(), |trial| trial::script(db, sql, "`after`", trial))?;
        let ran = plan.before.iter().chain(&plan.after[..=index]).filter(|_| !is_last);
        let seen = leftovers::note(&mut attempt.submission(), db, &mut left, ran)?;
        // What a function has just set must stay until the commit shows whether it lasts.
        if leftovers::is_confirmed(&left) && job.sets_session() {
            return restore(db, &left);
        }
        locals = seen;
        Ok(())
    };
    watching_drains(lane.db, job, plan.index(), run).map_err(|mut fault| {
        let why = format!("the records are loaded, but `after` failed: {fault}");
        fault.message = plan.text.mistake(&format!("database.after.{index}"), why).message;
        fault
    })?;
    let is_restored = leftovers::is_confirmed(&left);
    lane.run.detail.leftovers = left;
    lane.run.detail.after_done.push(plan.digest(sql));
    // From here on the job itself may empty its targets.
    lane.run.detail.footprints.clear();
    lane.run.save(lane.db)?;
    lane.commit("after")?;
    leftovers::confirm(&mut attempt.submission(), lane.db, &mut lane.run, locals)?;
    if is_restored { Ok(()) } else { restore(lane.db, &lane.run.detail.leftovers) }
}

/// Ends an applied run in the open transaction. Returns where its rejects are, and any warnings.
pub fn finish(db: &mut dyn Database, run: &mut RunRow, keep: bool) -> Result<Vec<String>> {
    detach(db, run)?;
    let (tables, clean) = (&run.detail.tables, run.detail.counts.rejected == 0);
    let mut notes = where_rejects_are(db, run)?;
    if !keep {
        notes.extend(tables.remove(
            db,
            &run.id,
            if clean { Ending::Clean } else { Ending::Rejects },
        )?);
    }
    run.stage = Stage::Finished;
    run.save(db)?;
    Ok(notes)
}

/// A note for each error table that has some of the run's.
pub fn where_rejects_are(db: &mut dyn Database, run: &RunRow) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for table in run.detail.tables.error_tables().filter(|_| run.detail.counts.rejected > 0) {
        if matches!(db.presence(table)?, Presence::Marked(_)) {
            let count = rejects::count(db, table, &run.id)?;
            notes.extend((count > 0).then(|| format!("{} in {table}", counted(count, "reject"))));
        }
    }
    Ok(notes)
}

pub fn detach(db: &mut dyn Database, run: &RunRow) -> Result<()> {
    run.detail.tables.targets().try_for_each(|target| db.detach(target, &run.id))
}
