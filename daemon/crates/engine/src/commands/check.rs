//! `check`: setup's checks and the first records, in a transaction that is never committed.

use crate::deliveries::source_state;
use crate::exporting;
use crate::job_sql::look_ahead::{check_free, validate_source};
use crate::job_sql::statements::{self, run_before};
use crate::job_sql::{checks, definitions};
use crate::job_sql::{meanings, trial::Trial};
use crate::reading::messages::Start;
use crate::reading::reader::Reader;
use crate::route::{self, Past, Planner, Size};
use crate::site::Site;
use crate::targets::checks::{check_operator, slow_lookups};
use crate::targets::{conventions, lost_columns};
use longshore_database::apply::{Assignment, BoundRule, Layout, Strategy, Targets};
use longshore_database::ledger::own::OwnTables;
use longshore_database::ledger::{Ledgers, RunRow};
use longshore_database::{Connector, Database, IfMissing, TableName};
use longshore_job::{Job, Mode, Operator, Plan, Step};
use longshore_model::control::{Control, POLL};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::route::{Route, Routing};
use longshore_model::state::{Effect, Reject};
use serde::Serialize;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// At least this many records are tried, and this many of them shown.
const TRIED: u64 = 1000;
const SHOWN: usize = 5;
/// How long a source may have nothing to give before the check goes on without it.
const PATIENCE: Duration = Duration::from_secs(3);

/// What `check --json` prints. Keys are only ever added.
#[derive(Serialize)]
pub struct Checked {
    pub job: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
    pub operator: Operator,
    pub database: String,
    pub rules: Vec<CheckedRule>,
    pub effect: Effect,
    pub route: Routing,
    /// The work, error and log tables that a run would use.
    pub tables: Vec<String>,
    /// The names over the sample's columns.
    pub fields: Vec<String>,
    pub sample: Vec<Vec<Option<String>>>,
    /// How many records were tried, and how many of those did not convert.
    pub read: u64,
    pub rejected: u64,
    pub rejects: Vec<Reject>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct CheckedRule {
    pub table: String,
    pub mode: Mode,
    pub key: Vec<String>,
    pub inserts: Vec<String>,
    pub updates: Vec<String>,
    pub method: &'static str,
}

/// Gives a result for each step that loads, and the notes on the job's own SQL. No records are
/// loaded, so no step sees those of the steps before it.
pub fn check_job(site: &Site, job: &Job, control: &Control) -> Result<(Vec<Checked>, Vec<String>)> {
    if job.only_exports() {
        let notes = job.exports().map(|export| exporting::check(site, job, export, control));
        let notes =
            notes.collect::<Result<Vec<_>>>().map_err(|fault| job.text.conceal_in(fault))?;
        return Ok((Vec::new(), notes.concat()));
    }
    let connector = Connector::new(job.database.clone(), control.clone());
    let text = &job.text;
    loop {
        let mut trial = Trial::traceless(job.flavor());
        trial.is_of_script = text.is_translated();
        match check_steps(site, job, &connector, &mut trial, control) {
            Err(fault) if fault.cause == Cause::RolledBack => {}
            Err(fault) => return Err(text.conceal_in(trial.explain(fault))),
            Ok((results, notes)) => {
                return Ok((results, notes.iter().map(|note| text.conceal(note)).collect()));
            }
        }
    }
}

fn check_steps(
    site: &Site,
    job: &Job,
    connector: &Connector,
    trial: &mut Trial,
    control: &Control,
) -> Result<(Vec<Checked>, Vec<String>)> {
    let if_missing = if job.may_create_database() { IfMissing::Pretend } else { IfMissing::Fail };
    let mut db = connector.connect(if_missing)?;
    definitions::admit(&mut *db, job)?;
    db.begin_trial()?;
    let (mut results, mut notes) = (Vec::new(), Vec::new());
    statements::run_first(&mut *db, job, &[], Some(trial))?;
    let reads_own_database = |plan: &Plan| plan.source.reads(&job.database, &plan.context.base);
    let mut follows_sql = false;
    for step in &job.steps {
        step.load().map_or(Ok(()), |plan| meanings::check_rules(&mut *db, plan))?;
        match step {
            Step::Sql(step) => {
                follows_sql = true;
                let rollbacks = &connector.rollbacks;
                notes.extend(statements::execute(&mut *db, job, step, rollbacks, Some(trial))?);
                notes.extend(checks::try_out(&mut *db, &step.checks)?);
            }
            Step::Copy(copy) => {
                notes.extend(crate::copying::preview(site, copy, &mut *db, control)?)
            }
            // Its own connection would not see what the earlier steps have done, and might wait for them.
            Step::Export(export) if export.reads_own_database && export.index() > 0 => {
                exporting::check_names(site, job, export, job.flags, control)?;
                validate_source(&mut *db, job.flavor(), &export.source, &export.text)?;
                notes.push(format!(
                    "step {} exports to {}; no row was tried",
                    export.step_name(),
                    export.path()
                ));
            }
            Step::Export(export) => notes.extend(exporting::check(site, job, export, control)?),
            Step::Load(plan) if job.exports_for(plan) => {
                Targets::describe(&mut *db, plan)?;
                notes.push(format!(
                    "step {} loads what an earlier step exports; no record was tried",
                    plan.step_name()
                ));
            }
            Step::Load(plan) if reads_own_database(plan) && follows_sql => {
                validate_source(&mut *db, job.flavor(), &plan.source, &plan.text)?;
                Targets::describe(&mut *db, plan)?;
                notes.push(format!(
                    "step {} reads what the earlier steps leave; no row was tried",
                    plan.step_name()
                ));
            }
            Step::Load(plan) => {
                let plan = conventions::recall(plan, &mut *db)?;
                let plan = source_state::preview(job, &plan, &mut *db)?;
                results.push(check_load(site, &plan, &mut *db, trial, control)?);
            }
        }
    }
    if let Some(together) = &job.together {
        notes.extend(checks::try_out(&mut *db, &together.checks)?);
    }
    notes.append(&mut trial.notes);
    Ok((results, notes))
}

fn check_load(
    site: &Site,
    plan: &Plan,
    db: &mut dyn Database,
    trial: &mut Trial,
    control: &Control,
) -> Result<Checked> {
    let open = Ledgers::find(db)?.open_run_of(db, &plan.name)?;
    run_before(db, plan, open.as_ref().map_or(&[], |run| &run.detail.before), Some(trial))?;
    let targets = Targets::describe(db, plan)?;
    let names = targets.names();
    meanings::check_source(&plan.source, &plan.context, &plan.text, control)?;
    let start = Start { preview: true, ..Start::default() };
    let reader = Reader::start(site, plan, targets.field_names(plan), start, control)?;
    let at_query = |fault: Fault| match plan.source.query() {
        Some((key, _)) if fault.cause == Cause::Job && fault.message.starts_with("cannot read") => {
            plan.text.mistake(key, &fault.message).advise(fault.advice())
        }
        _ => fault,
    };
    let opened = reader.opened_within(PATIENCE, control).map_err(at_query)?;
    let (idle, glimpse) =
        (opened.is_none(), opened.as_ref().map(|it| it.glimpse).unwrap_or_default());
    let (fields, heading) =
        opened.map(|opened| (opened.fields, opened.heading)).unwrap_or_default();
    let fields = fields.unwrap_or_else(|| targets.assumed_fields(plan));
    let layout = Arc::new(targets.bind(plan, fields, heading.as_ref())?);
    layout.prepare(db, plan)?;
    if open.is_none() && !idle {
        lost_columns::check(db, plan, &layout)?;
    }
    let tables = OwnTables::name(db, plan, &names)?;
    tables.check_unpublished(db, plan.tables.published)?;
    let mut notes = slow_lookups(&layout);
    let strays =
        layout.strays.iter().filter(|_| plan.new_columns() == longshore_job::NewColumns::Add);
    notes.extend(strays.map(|field| {
        format!("a run would add a column for the field {:?}", layout.fields[*field])
    }));
    notes.extend(conventions::note(plan));
    notes.extend(checks::try_out(db, &plan.checks)?);
    let size = Size::foreseen((site, plan), db, glimpse, control)?;
    let route = foresee_route(db, plan, &layout, size, open.as_ref(), &mut notes)?;
    match check_free(db, plan, &names) {
        Err(fault) if fault.cause == Cause::Locked => notes.push(fault.message),
        checked => checked?,
    }
    match open {
        Some(run) => notes.push(format!("run {} is open, and would be resumed", run.id)),
        None => check_operator(db, plan, &names)?,
    }
    let strategy = Strategy::choose(&layout);
    let own = tables.work_tables().chain(tables.error_tables()).chain([&tables.log]);
    let mut checked = Checked {
        job: plan.name.to_string(),
        step: plan.step.as_ref().map(|step| step.name.clone()),
        operator: plan.operator,
        database: plan.database.public(),
        rules: (plan.rules.iter().zip(&layout.rules))
            .map(|(rule, bound)| checked_rule(&layout, &strategy, rule.mode, bound))
            .collect(),
        effect: layout.effect(),
        route,
        tables: own.map(TableName::to_string).collect(),
        fields: layout.slots.iter().map(|slot| layout.fields[slot.field].trim().into()).collect(),
        sample: Vec::new(),
        read: 0,
        rejected: 0,
        rejects: Vec::new(),
        notes,
    };
    if idle {
        checked.notes.push("the source has no data yet, so its fields are not checked".into());
        return Ok(checked);
    }
    reader.convert(&layout, 0, SHOWN);
    let (mut accepted, mut last, mut heard) = (0, false, Instant::now());
    while checked.read < TRIED && !last && heard.elapsed() < PATIENCE {
        control.proceed()?;
        let Some(mut batch) = reader.next(POLL)? else { continue };
        batch.check_with(db, &layout)?;
        (accepted, last, heard) = (accepted + batch.rows.len(), batch.last, Instant::now());
        checked.read += batch.read;
        checked.rejected += batch.rejects.len() as u64;
        checked.sample.append(&mut batch.sample);
        checked.notes.append(&mut batch.notes);
        checked.rejects.extend(batch.rejects.into_iter().map(|(reject, _)| reject));
        checked.rejects.truncate(SHOWN);
    }
    match checked.rejects.first() {
        Some(first) if accepted == 0 => {
            Err(Fault::new(Cause::Format, format!("none of the first records converts; {first}")))
        }
        _ => Ok(checked),
    }
}

/// What the job's SQL leaves in a session is only known of a run that is open.
fn foresee_route(
    db: &mut dyn Database,
    plan: &Plan,
    layout: &Layout,
    size: Option<Size>,
    open: Option<&RunRow>,
    notes: &mut Vec<String>,
) -> Result<Routing> {
    let left = &open.map(|run| run.detail.leftovers.clone()).unwrap_or_default();
    let planner = Planner { plan, layout, size, left, past: Past::default() };
    let itinerary = match open {
        Some(run) => planner.follow(db, route::of_open_run(run))?,
        None => planner.choose(db)?,
    };
    let lanes = size.map_or(1, |size| size.parts).min(plan.connections.unwrap_or(1));
    if lanes > 1 && route::why_no_lanes(db, plan, layout, left)?.is_none() {
        return Ok(Route::Stream.on(lanes));
    }
    notes.extend(itinerary.refusal);
    notes.extend(
        itinerary.why_one.map(|why| format!("a run would use one connection, since {why}")),
    );
    Ok(itinerary.routing)
}

fn checked_rule(layout: &Layout, strategy: &Strategy, mode: Mode, rule: &BoundRule) -> CheckedRule {
    let table = &layout.targets[rule.target];
    let names = |assignments: &[Assignment]| {
        assignments.iter().map(|a| table.columns[a.column].name.clone()).collect()
    };
    CheckedRule {
        table: table.name.to_string(),
        mode,
        key: names(&rule.key),
        inserts: names(&rule.values),
        updates: names(&rule.set),
        method: if rule.goes_alone() {
            "by comparing all the records"
        } else {
            strategy.describe(rule.target)
        },
    }
}
