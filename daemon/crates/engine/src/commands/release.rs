//! Abandoning a run. Like setup, it is one transaction, and the journal follows the database.

use crate::deliveries::released::{forget_deliveries, record_applied};
use crate::exporting;
use crate::local::job_lock::{LEFT_OVER, hold, is_left_over, open_journal, was_cut_off};
use crate::local::recorder::{Recorder, running};
use crate::local::state_dir::StateDir;
use crate::phases::cleanup;
use crate::site::Site;
use crate::world::Real;
use crate::{crash, step_row};
use longshore_connect::Address;
use longshore_database::ledger::own::Ending;
use longshore_database::ledger::{Ledgers, RunRow, Stage, lanes, leases, upgrade};
use longshore_database::{Connector, Database, IfMissing, Presence, TableName};
use longshore_job::Operator;
use longshore_model::control::Control;
use longshore_model::fault::{Fault, Result};
use longshore_model::name::{JobName, SqlName};
use longshore_model::state::{Counts, Event, JobState, Phase, Report, Run, Standing, State};
use longshore_model::text::{counted, grouped};

const ONLY_CLEANED: &str = "the run was applied in full, so it was only cleaned up";

pub struct Release {
    pub subject: Subject,
    pub in_apply: bool,
    pub force: bool,
}

pub enum Subject {
    Job(JobName, Address),
    /// A job, and the database that its journal or its job file names.
    Journalled(JobName, Result<Address>),
    /// Whichever run holds this table.
    Table(SqlName, Address),
}

pub fn release(site: &Site, request: &Release, control: &Control) -> Result<Report> {
    let state = &site.state;
    if let Subject::Journalled(job, Ok(Address::Absent)) = &request.subject {
        return release_export(site, job, control);
    }
    let connect = |address: &Address, if_missing| {
        let connector = Connector::new(address.clone(), control.clone());
        Ok((connector.connect(if_missing)?, connector.holder, address.clone()))
    };
    let (job, (mut db, holder, address)) = match &request.subject {
        Subject::Job(job, address) => (job.clone(), connect(address, IfMissing::Fail)?),
        // A database file that is gone holds no run.
        Subject::Journalled(job, address) => {
            match address.clone().and_then(|address| connect(&address, IfMissing::Pretend)) {
                Ok(connected) => (job.clone(), connected),
                Err(fault) => return dismiss_unstarted(state, job, fault, control),
            }
        }
        Subject::Table(table, address) => {
            let mut connected = connect(address, IfMissing::Fail)?;
            connected.0.act_as(|db| Ok(holder_of(db, table).is_ok_and(|job| job.is_some())))?;
            match holder_of(&mut *connected.0, table)? {
                Some(job) => (state.journal_on(&job, address)?, connected),
                None => {
                    return Ok(nothing_to_release(Report::blank(""), &format!("holds {table}")));
                }
            }
        }
    };
    let (db, journal_name, job) = (&mut *db, job.clone(), job.bare());
    Ledgers::reach(db, &job)?;
    // Another host's job gets no journal here.
    let known = state.jobs()?.contains(&journal_name);
    let journal =
        known.then(|| open_journal(&Real, state, &journal_name, false, control)).transpose()?;
    while !hold(&Real, db, &job, control)? {
        let Some(state) = journal.as_ref().map(Recorder::state) else { return Err(running(&job)) };
        if !is_left_over(db, &job, state, was_cut_off(state))? {
            return Err(running(&job));
        }
        control.live().waiting = Some(LEFT_OVER.into());
    }
    let drafts = journal
        .is_some()
        .then(|| exporting::abandon(site, &journal_name, control))
        .transpose()?
        .flatten();
    let mut report = release_run(db, (job, holder, address), journal, request)?;
    report.notes.extend(drafts);
    Ok(report)
}

/// For a job that only exports.
fn release_export(site: &Site, job: &JobName, control: &Control) -> Result<Report> {
    let mut journal = open_journal(&Real, &site.state, job, false, control)?;
    let drafts = exporting::abandon(site, job, control)?;
    let mut report = match journal.state().open_run().map(|run| run.counts) {
        Some(counts) => journal.append(Event::Released { counts }).map(|()| journal.report())?,
        None if is_stopped_in_setup(journal.state()) => dismiss(&mut journal)?,
        None => nothing_to_release(Report::blank(job.as_str()), &format!("of job {job} is open")),
    };
    report.notes.extend(drafts);
    Ok(report)
}

fn release_run(
    db: &mut dyn Database,
    (job, holder, address): (JobName, String, Address),
    mut journal: Option<Recorder>,
    request: &Release,
) -> Result<Report> {
    upgrade::ended_runs(db, &job)?;
    db.begin()?;
    let ledgers = Ledgers::find(db)?;
    let was_open = journal.as_ref().is_some_and(|journal| journal.state().open_run().is_some());
    follow(&mut journal, db, &ledgers, &address)?;
    let Some(run) = ledgers.open_run_of(db, &job)? else {
        if step_row::abandon(db, &ledgers, &job)? {
            db.commit()?;
            let report = journal.as_mut().map_or(Ok(Report::blank(job.as_str())), dismiss)?;
            let notes = vec![step_row::ABANDONED.into()];
            return Ok(Report { state: State::Released, notes, ..report });
        }
        return Ok(match journal {
            Some(journal) if was_open && journal.state().open_run().is_none() => journal.report(),
            Some(mut journal) if is_stopped_in_setup(journal.state()) => dismiss(&mut journal)?,
            _ => nothing_to_release(Report::blank(job.as_str()), &format!("of job {job} is open")),
        });
    };
    let mut run = ledgers.at_rest(db, run)?;
    if leases::is_any_leased(db, &run)? {
        return Err(running(&job));
    }
    let phase = match run.stage {
        Stage::Acquisition => Phase::Acquisition,
        Stage::Applied => Phase::Cleanup,
        _ => Phase::Application,
    };
    let attempt = run.attempt;
    let counts = latest_counts(&run, journal.as_ref().and_then(|it| it.state().run.as_ref()));
    run.claim(db, &holder)?;
    let mut notes = match run.detail.group {
        Some(_) => abandon_group(db, &ledgers, &mut run, &holder)?,
        None if run.detail.copy.is_some() => crate::copying::abandon(db, &mut run)?,
        None => abandon(db, &mut run, request)?,
    };
    notes.extend(
        run.detail
            .step
            .iter()
            .filter(|step| !step.done.is_empty())
            .map(|_| step_row::ABANDONED.to_owned()),
    );
    let is_between_steps = step_row::abandon(db, &ledgers, &job)?;
    crash::around(format_args!("{phase}:commit:release"), || db.commit())?;
    follow(&mut journal, db, &ledgers, &address)?;
    if let Some(journal) =
        journal.as_mut().filter(|it| is_between_steps || is_stopped_in_setup(it.state()))
    {
        dismiss(journal)?;
    }
    notes.extend(journal.iter().flat_map(Recorder::kept_files));
    Ok(Report {
        state: if run.stage == Stage::Finished { State::Finished } else { State::Released },
        phase,
        attempt,
        counts,
        targets: run.target_names(),
        run: Some(run.id),
        notes,
        ..Report::blank(job.as_str())
    })
}

/// The journal is ahead of the run's row while records are staged, and behind it once they are applied.
fn latest_counts(run: &RunRow, logged: Option<&Run>) -> Counts {
    let ahead = logged.filter(|it| it.id == run.id && it.counts.read > run.detail.counts.read);
    ahead.map_or(run.detail.counts, |logged| logged.counts)
}

/// Whether the latest submission ended before it reached a run.
fn is_stopped_in_setup(state: &JobState) -> bool {
    state.open_run().is_none()
        && matches!(state.standing, Standing::Paused(_) | Standing::Refused(_))
}

/// Takes a submission that has no run off the list of those that need attention.
fn dismiss(journal: &mut Recorder) -> Result<Report> {
    let counts = journal.state().run.as_ref().map(|run| run.counts).unwrap_or_default();
    journal.append(Event::Released { counts })?;
    let dismissed = "no run had begun, so nothing was dropped".to_owned();
    Ok(Report {
        notes: [dismissed].into_iter().chain(journal.kept_files()).collect(),
        ..journal.report()
    })
}

/// Dismisses a job that was refused before any run, perhaps because its database cannot be reached.
/// For any other job it fails with `fault`.
fn dismiss_unstarted(
    state: &StateDir,
    job: &JobName,
    fault: Fault,
    control: &Control,
) -> Result<Report> {
    let unstarted = |state: &JobState| state.run.is_none() && is_stopped_in_setup(state);
    if !unstarted(&state.state(job)?) {
        return Err(fault);
    }
    let mut journal = open_journal(&Real, state, job, false, control)?;
    if unstarted(journal.state()) { dismiss(&mut journal) } else { Err(fault) }
}

/// Ends a run that has applied nothing, and leaves nothing of it but its row. Returns any warnings.
pub(crate) fn discard(db: &mut dyn Database, run: &mut RunRow) -> Result<Vec<String>> {
    let warnings = run.dismantle(db, Ending::Abandoned)?;
    run.stage = Stage::Released;
    run.save(db).map(|()| warnings)
}

/// The same as [`abandon`] for steps that commit together, which have applied all or nothing.
fn abandon_group(
    db: &mut dyn Database,
    ledgers: &Ledgers,
    head: &mut RunRow,
    holder: &str,
) -> Result<Vec<String>> {
    let is_applied = head.stage == Stage::Applied;
    let mut notes = Vec::from_iter(is_applied.then(|| ONLY_CLEANED.to_owned()));
    for mut member in ledgers.members(db, head)?.into_iter().flatten().filter(RunRow::is_open) {
        member.claim(db, holder)?;
        notes.extend(if is_applied {
            cleanup::finish(db, &mut member, false)
        } else {
            discard(db, &mut member)
        }?);
    }
    head.stage = if is_applied { Stage::Finished } else { Stage::Released };
    head.save(db).map(|()| notes)
}

/// Ends the run in the database, and returns notes for the operator.
fn abandon(db: &mut dyn Database, run: &mut RunRow, request: &Release) -> Result<Vec<String>> {
    let (id, targets) = (run.id.clone(), run.detail.tables.targets().map(TableName::to_string));
    let targets = targets.collect::<Vec<_>>().join(", ");
    let again = format!("`longshore release {} --in-apply`", run.job.shell_word());
    let restore = format!("Empty it and run {again}; add --force to free it as it is.");
    let mut notes = Vec::new();
    let had_lanes = run.detail.lanes > 1 || run.deal().is_some();
    if had_lanes && matches!(db.presence(&run.detail.tables.log)?, Presence::Marked(_)) {
        lanes::join(db, run)?;
    }
    let has_deliveries = record_applied(db, run)?;
    run.stage = match run.stage {
        Stage::Applied => {
            notes.push(ONLY_CLEANED.to_owned());
            notes.extend(cleanup::finish(db, run, false)?);
            return Ok(notes);
        }
        Stage::Application | Stage::Restoration if !request.in_apply => {
            let fault = Fault::job(format!("run {id} has reached its application phase"));
            return Err(fault.advise(format!("Run the job again to finish it, or use {again}.")));
        }
        Stage::Application if run.applied > 0 && !request.force => {
            let applied = counted(run.applied, "record");
            notes.push(format!("{targets} has the first {applied}, and stays locked. {restore}"));
            Stage::Restoration
        }
        Stage::Restoration if !request.force => {
            for target in run.detail.tables.targets() {
                if !db.tables_named(&target.name)?.contains(target) || db.is_empty(target)? {
                    continue;
                }
                return Err(Fault::job(format!("{target} holds part of run {id}")).advise(restore));
            }
            forget_deliveries(db, run)?;
            Stage::Released
        }
        _ => Stage::Released,
    };
    let mut ending = Ending::Abandoned;
    if run.detail.operator == Operator::Stream {
        let Counts { inserted, updated, deleted, rejected, .. } = run.detail.counts;
        let [inserted, updated, deleted] = [inserted, updated, deleted].map(grouped);
        let first = if had_lanes { "" } else { "the first " };
        let stay = if run.applied == 1 { "stays" } else { "stay" };
        notes.push(format!(
            "{first}{} {stay} in {targets}: {inserted} inserted, {updated} updated, {deleted} deleted",
            counted(run.applied, "record")
        ));
        if has_deliveries {
            notes.push(
                "a new run goes on from there, and loads no record of these files again".into(),
            );
        }
        // No run will read those records again.
        if rejected > 0 {
            ending = Ending::Rejects;
            notes.push(format!("kept: {}", counted(rejected, "reject")));
        }
    }
    // Under a restoration lock the names stay reserved, so these cannot be another run's tables.
    notes.extend(run.dismantle(db, ending)?);
    run.save(db)?;
    Ok(notes)
}

/// Closes the journal's open run, if the database has ended it or has never heard of it.
fn follow(
    journal: &mut Option<Recorder>,
    db: &mut dyn Database,
    ledgers: &Ledgers,
    address: &Address,
) -> Result<()> {
    let Some(journal) = journal else { return Ok(()) };
    let restoring = journal.state().standing == Standing::Restoration;
    let Some(open) = journal.state().run.as_ref().filter(|run| run.open || restoring) else {
        return Ok(());
    };
    let event = match ledgers.run(db, &open.id)? {
        Some(run) if run.stage == Stage::Finished => run.finished(),
        Some(run) if run.stage == Stage::Restoration && !restoring => {
            Event::Restoration { counts: latest_counts(&run, Some(open)) }
        }
        Some(run) if run.stage == Stage::Released => {
            Event::Released { counts: latest_counts(&run, Some(open)) }
        }
        None if address.is(&open.database) => Event::Released { counts: open.counts },
        _ => return Ok(()),
    };
    journal.append(event)
}

fn holder_of(db: &mut dyn Database, table: &SqlName) -> Result<Option<JobName>> {
    let found = db.find(table)?;
    // A target that was dropped is still locked.
    let is_it = |target: &TableName| match &found {
        Some(found) => found == target,
        None => target.to_string().eq_ignore_ascii_case(&table.to_string()),
    };
    let runs = Ledgers::find(db)?.open_runs(db)?;
    match runs.into_iter().find(|run| run.detail.tables.targets().any(is_it)) {
        None if found.is_none() => {
            Err(Fault::job(format!("there is no table {table}")).advise("Check --table."))
        }
        run => Ok(run.map(|run| run.job)),
    }
}

fn nothing_to_release(report: Report, which: &str) -> Report {
    Report {
        state: State::Released,
        notes: vec![format!("nothing to do: no run {which}")],
        ..report
    }
}
