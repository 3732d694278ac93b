//! `longshore_loads`: a row for each run.
//!
//! An open row is the lock on its targets, and its attempt number is the fence. A run's row lives
//! in its first target's schema.

use super::permanent::{Permanent, Subject, from_later_release};
pub use super::run_detail::{Clearing, Detail, HeadingFrom};
pub use super::step_mark::{Course, StepMark};
use super::{Database, Datum, OwnTypes, TableName};
use longshore_job::Job;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::name::JobName;
use longshore_model::state::RunId;
use longshore_model::text::keyword;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeMap;

pub const TABLE: Permanent = Permanent {
    purpose: "loads",
    columns,
    indexes: |dialect, table| dialect.ledger_indexes(table),
    subject: Subject::Run,
};
/// A row of version 1 has its run's files in `files`. Since version 2 they are deliveries.
pub const VERSION: u64 = 2;
/// Only the row of a run with several lanes has this, so that a release without lanes refuses it.
const VERSION_WITH_LANES: u64 = 3;
/// What `files` holds since. The first release refuses it, where it would else load the files again.
const NO_FILES: &str = "'\"see longshore_deliveries\"'";
pub(super) const OPEN: &str = "state NOT IN ('finished', 'released')";
const FENCE: &str = "run_id = $1 AND attempt = $2 AND holder = $3";
/// How many of a job's runs keep their rows: all the steps of the last, and some for the journals
/// of other hosts to find their outcomes in.
const KEPT_RUNS: u64 = Job::MOST_STEPS as u64 + 100;

/// The fingerprint of each part's content, by the part's name.
pub type Files = BTreeMap<String, String>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Acquisition,
    Application,
    Applied,
    Finished,
    Released,
    Restoration,
}

#[derive(Clone)]
pub struct RunRow {
    pub ledger: TableName,
    pub id: RunId,
    pub job: JobName,
    pub stage: Stage,
    pub attempt: u64,
    pub holder: String,
    /// The records up to this one have had their effect on the targets committed.
    pub applied: u64,
    pub detail: Detail,
    pub version: u64,
}

/// The ledger tables that this connection can read.
pub struct Ledgers(Vec<TableName>);

impl Ledgers {
    pub fn find(db: &mut dyn Database) -> Result<Self> {
        TABLE.find(db).map(Self)
    }

    /// Has the connection act as a role that can see the job's runs.
    pub fn reach(db: &mut dyn Database, job: &JobName) -> Result<()> {
        db.act_as(|db| Ok(Self::find(db)?.latest(db, job)?.is_some()))
    }

    /// The runs that hold their targets.
    pub fn open_runs(&self, db: &mut dyn Database) -> Result<Vec<RunRow>> {
        self.select(db, OPEN, &[])
    }

    pub fn open_run_of(&self, db: &mut dyn Database, job: &JobName) -> Result<Option<RunRow>> {
        Ok(self.open_runs(db)?.into_iter().find(|run| run.job == *job))
    }

    pub fn run(&self, db: &mut dyn Database, id: &RunId) -> Result<Option<RunRow>> {
        Ok(self.select(db, "run_id = $1", &[id.0.as_str().into()])?.pop())
    }

    /// The run as it is once nothing else can commit to it, which lasts until this transaction ends.
    ///
    /// Only an attempt's first connection holds the job's lock. So when that lock is free, another lane
    /// of a dead attempt may still have a COMMIT under way.
    pub fn at_rest(&self, db: &mut dyn Database, run: RunRow) -> Result<RunRow> {
        if run.detail.lanes == 1 {
            return Ok(run);
        }
        let lock = format!("UPDATE {} SET attempt = attempt WHERE run_id = $1", run.ledger.sql());
        db.execute(&lock, &[run.id.0.as_str().into()])?;
        Ok(self.run(db, &run.id)?.unwrap_or(run))
    }

    /// The newest of the job's runs that `fits`. Older ones are not read.
    pub fn latest_that(
        &self,
        db: &mut dyn Database,
        job: &JobName,
        fits: impl Fn(&RunRow) -> bool,
    ) -> Result<Option<RunRow>> {
        let mut rows = Vec::new();
        for ledger in &self.0 {
            let from = db.dialect().ledger_source(ledger);
            let sql = format!("SELECT run_no, run_id FROM {from} WHERE job = $1");
            rows.extend(db.query(&sql, &[job.as_str().into()])?);
        }
        rows.sort_by_key(|row| row[0].number());
        for row in rows.iter().rev() {
            if let Some(run) = self.run(db, &RunId(row[1].string()))?.filter(&fits) {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }

    /// The job's last run, open or not.
    pub fn latest(&self, db: &mut dyn Database, job: &JobName) -> Result<Option<RunRow>> {
        self.latest_that(db, job, |_| true)
    }

    fn select(&self, db: &mut dyn Database, filter: &str, params: &[Datum]) -> Result<Vec<RunRow>> {
        let mut runs = Vec::new();
        for ledger in &self.0 {
            let columns = "run_id, job, state, attempt, holder, applied, detail, version";
            let sql = format!(
                "SELECT {columns} FROM {} WHERE {filter}",
                db.dialect().ledger_source(ledger)
            );
            for row in db.query(&sql, params)? {
                if row[7].number() > VERSION_WITH_LANES {
                    return Err(from_later_release(ledger));
                }
                let word = |datum: &Datum| Datum::from(json!(datum.text()));
                runs.push(RunRow {
                    ledger: ledger.clone(),
                    id: RunId(row[0].string()),
                    job: word(&row[1]).json(ledger)?,
                    stage: word(&row[2]).json(ledger)?,
                    attempt: row[3].number(),
                    holder: row[4].string(),
                    applied: row[5].number(),
                    detail: row[6].json(ledger)?,
                    version: row[7].number(),
                });
            }
        }
        Ok(runs)
    }

    /// Whether a run of the job that has no row may have lost it to pruning: every row that the job
    /// still has began after `time`.
    pub fn begin_after(
        &self,
        db: &mut dyn Database,
        job: &JobName,
        time: jiff::Timestamp,
    ) -> Result<bool> {
        let mut rows = Vec::new();
        for ledger in &self.0 {
            let sql = format!("SELECT run_no, started_at FROM {} WHERE job = $1", ledger.sql());
            rows.extend(db.query(&sql, &[job.as_str().into()])?);
        }
        let is_later = |row: &Vec<Datum>| row[0].number() > 1 && time_in(&row[1]) > time;
        Ok(!rows.is_empty() && rows.iter().all(is_later))
    }

    pub(super) fn changed_after(
        &self,
        db: &mut dyn Database,
        time: jiff::Timestamp,
    ) -> Result<Vec<RunRow>> {
        self.select(db, "updated_at >= $1", &[spelled(time)])
    }

    /// The ended runs whose files are still in their rows, oldest first, each with when it ended.
    pub fn of_version_1(
        &self,
        db: &mut dyn Database,
        job: Option<&JobName>,
    ) -> Result<Vec<(RunRow, Files, jiff::Timestamp)>> {
        let of_job = job.map_or("", |_| "job = $1 AND");
        let filter = format!("{of_job} version = 1 AND files <> '{{}}' AND NOT {OPEN}");
        let params = Vec::from_iter(job.map(|job| job.as_str().into()));
        let mut found = Vec::new();
        for run in self.select(db, &filter, &params)? {
            let sql = format!(
                "SELECT run_no, files, updated_at FROM {} WHERE run_id = $1",
                run.ledger.sql()
            );
            for row in db.query(&sql, &[run.id.0.as_str().into()])? {
                found.push((
                    row[0].number(),
                    (run.clone(), row[1].json(&run.ledger)?, time_in(&row[2])),
                ));
            }
        }
        found.sort_by_key(|(number, _)| *number);
        Ok(found.into_iter().map(|(_, run)| run).collect())
    }

    /// Records a new run, and with it takes the lock on its targets.
    pub fn insert(&self, db: &mut dyn Database, run: &RunRow) -> Result<()> {
        let job = Datum::from(run.job.as_str());
        let mut last = 0;
        for ledger in &self.0 {
            let sql = format!(
                "SELECT max(run_no) FROM {} WHERE job = $1",
                db.dialect().ledger_source(ledger)
            );
            last = last.max(db.value(&sql, std::slice::from_ref(&job))?.number());
        }
        let values = format!("$1, $2, $3, $4, $5, $6, 0, $7, $7, {VERSION}, $8, {NO_FILES}");
        db.execute(
            &format!("INSERT INTO {} VALUES ({values})", run.ledger.sql()),
            &[
                run.id.0.as_str().into(),
                job,
                (last + 1).into(),
                keyword(run.stage).as_str().into(),
                run.attempt.into(),
                run.holder.as_str().into(),
                now(),
                json!(run.detail).into(),
            ],
        )?;
        // The files of a row of version 1 count until they are moved.
        let spent =
            format!("job = $1 AND run_no <= $2 AND NOT {OPEN} AND (version > 1 OR files = '{{}}')");
        for ledger in self.0.iter().filter(|_| last >= KEPT_RUNS) {
            let params = [run.job.as_str().into(), (last + 1 - KEPT_RUNS).into()];
            db.execute(&format!("DELETE FROM {} WHERE {spent}", ledger.sql()), &params)?;
        }
        Ok(())
    }
}

impl RunRow {
    /// Starts a new attempt. No earlier one can commit after this transaction does.
    pub fn claim(&mut self, db: &mut dyn Database, holder: &str) -> Result<()> {
        self.update(db, ", attempt = attempt + 1, holder = $5", &[holder.into()])?;
        self.attempt += 1;
        self.holder = holder.to_owned();
        Ok(())
    }

    /// Begins a transaction that can only commit while this attempt is the run's latest.
    pub fn begin(&self, db: &mut dyn Database) -> Result<()> {
        db.begin()?;
        self.fence(db)
    }

    /// Fails unless this attempt is the run's latest, and keeps it so until the transaction ends. Other
    /// transactions of the same attempt wait here as long.
    pub fn fence(&self, db: &mut dyn Database) -> Result<()> {
        self.update(db, "", &[])
    }

    /// Fails if the run has been taken over. Unlike [`Self::fence`], it locks nothing.
    pub fn check_holder(&self, db: &mut dyn Database) -> Result<()> {
        let sql = format!("SELECT 1 FROM {} WHERE {FENCE}", self.ledger.sql());
        let own = [self.id.0.as_str().into(), self.attempt.into(), self.holder.as_str().into()];
        if db.query(&sql, &own)?.is_empty() { Err(fenced(&self.id)) } else { Ok(()) }
    }

    /// Says that the run has this many lanes.
    pub(crate) fn split(&mut self, db: &mut dyn Database, lanes: usize) -> Result<()> {
        (self.detail.lanes, self.version) = (lanes, VERSION_WITH_LANES);
        let set = format!(", version = {VERSION_WITH_LANES}, files = {NO_FILES}, detail = $5");
        self.update(db, &set, &[json!(self.detail).into()])
    }

    pub fn save(&self, db: &mut dyn Database) -> Result<()> {
        let stage = keyword(self.stage);
        let values = [stage.as_str().into(), self.applied.into(), json!(self.detail).into()];
        self.update(db, ", state = $5, applied = $6, detail = $7", &values)
    }

    /// Says that the run's files are deliveries from now on.
    pub(super) fn raise_version(&mut self, db: &mut dyn Database) -> Result<()> {
        self.version = VERSION;
        let set = format!("version = {VERSION}, files = {NO_FILES}");
        let sql = format!("UPDATE {} SET {set} WHERE run_id = $1", self.ledger.sql());
        db.execute(&sql, &[self.id.0.as_str().into()]).map(drop)
    }

    /// Every write to the row is fenced. `set` starts with a comma, and its parameters with `$5`.
    fn update(&self, db: &mut dyn Database, set: &str, values: &[Datum]) -> Result<()> {
        let ledger = self.ledger.sql();
        let sql = format!("UPDATE {ledger} SET updated_at = $4{set} WHERE {FENCE}");
        let own =
            [self.id.0.as_str().into(), self.attempt.into(), self.holder.as_str().into(), now()];
        match db.execute(&sql, &[&own, values].concat())? {
            1 => Ok(()),
            _ => Err(fenced(&self.id)),
        }
    }

    /// The command that abandons this run, for advice.
    pub fn release_command(&self) -> String {
        let applying = matches!(self.stage, Stage::Application | Stage::Restoration);
        let flag = if applying { " --in-apply" } else { "" };
        format!("`longshore release {}{flag}`", self.job.shell_word())
    }

    /// The refusal that another run gets for wanting `target`.
    pub fn refusal(&self, target: &TableName) -> Fault {
        let (job, run, release) = (&self.job, &self.id, self.release_command());
        let release = format!("{release} (on another host, add --database and the URL)");
        let (message, advice) = match self.stage {
            Stage::Restoration => (
                format!("{target} is being loaded: job {job} left it part applied (run {run})"),
                format!("Empty or restore the table, then free it with {release}."),
            ),
            _ => (
                format!("{target} is being loaded by job {job} (run {run})"),
                format!("Let that job finish (--wait waits for it), or abandon it with {release}."),
            ),
        };
        Fault::new(Cause::Locked, message).advise(advice)
    }
}

pub fn fenced(run: &RunId) -> Fault {
    Fault::new(Cause::Fenced, format!("run {run} was taken over by another process, or released"))
}

fn columns(OwnTypes { word, text, .. }: OwnTypes) -> String {
    format!(
        "run_id {word} PRIMARY KEY, job {word} NOT NULL, run_no bigint NOT NULL, \
         state {word} NOT NULL, attempt bigint NOT NULL, holder {word} NOT NULL, \
         applied bigint NOT NULL, started_at {word} NOT NULL, updated_at {word} NOT NULL, \
         version bigint NOT NULL, detail {text} NOT NULL, files {text} NOT NULL"
    )
}

fn now() -> Datum {
    spelled(jiff::Timestamp::now())
}

fn spelled(time: jiff::Timestamp) -> Datum {
    Datum::Text(format!("{time:.3}"))
}

fn time_in(datum: &Datum) -> jiff::Timestamp {
    datum.string().parse().unwrap_or_default()
}
