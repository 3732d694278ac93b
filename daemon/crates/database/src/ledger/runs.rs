//! `longshore_loads`: a row for each run.
//!
//! An open row is the lock on its targets. A run's row lives in its first target's schema.

use super::permanent::{Permanent, from_later_release};
use super::run_detail::Files;
use super::run_row::{NO_FILES, RunRow, VERSION, VERSION_WITH_LOADERS, now, spelled};
use crate::{Database, Datum, OwnTypes, Subject, TableName};
use longshore_job::Job;
use longshore_model::fault::Result;
use longshore_model::name::JobName;
use longshore_model::state::RunId;
use longshore_model::text::keyword;
use serde_json::json;

pub const TABLE: Permanent = Permanent {
    purpose: "loads",
    columns,
    indexes: |dialect, table| dialect.ledger_indexes(table, OPEN),
    keys: &["job, run_no", "state"],
    subject: Subject::Run,
};
pub(crate) const OPEN: &str = "state NOT IN ('finished', 'released')";
/// How many of a job's runs keep their rows: all the steps of the last, and some for the journals
/// of other hosts to find their outcomes in.
const KEPT_RUNS: u64 = Job::MOST_STEPS as u64 + 100;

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

    /// Of steps that commit together, this is their head.
    pub fn open_run_of(&self, db: &mut dyn Database, job: &JobName) -> Result<Option<RunRow>> {
        Ok(self.open_runs(db)?.into_iter().find(|run| run.job == *job && !run.is_member()))
    }

    pub fn run(&self, db: &mut dyn Database, id: &RunId) -> Result<Option<RunRow>> {
        Ok(self.select(db, "run_id = $1", &[id.0.as_str().into()])?.pop())
    }

    /// The run as it is once nothing else can commit to it, which lasts until this transaction ends.
    ///
    /// Only an attempt's first connection holds the job's lock. So when that lock is free, another lane
    /// of a dead attempt may still have a COMMIT under way.
    pub fn at_rest(&self, db: &mut dyn Database, run: RunRow) -> Result<RunRow> {
        if run.detail.lanes == 1 && run.deal().is_none() {
            return Ok(run);
        }
        Ok(Self::lock(db, &run)?.unwrap_or(run))
    }

    /// Keeps every other transaction from committing to the run until this one ends, and returns its row
    /// as it is then.
    pub fn lock(db: &mut dyn Database, run: &RunRow) -> Result<Option<RunRow>> {
        let lock = format!("UPDATE {} SET attempt = attempt WHERE run_id = $1", run.ledger.sql());
        db.execute(&lock, &[run.id.0.as_str().into()])?;
        Self::again(db, run)
    }

    /// The run's row as it is now.
    pub fn again(db: &mut dyn Database, run: &RunRow) -> Result<Option<RunRow>> {
        Self(vec![run.ledger.clone()]).run(db, &run.id)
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
        self.latest_that(db, job, |run| !run.is_member())
    }

    /// For each step of a head, its member if it has one. Nothing for any other run.
    pub fn members(&self, db: &mut dyn Database, head: &RunRow) -> Result<Vec<Option<RunRow>>> {
        let steps = head.detail.group.iter().flat_map(|group| &group.steps).enumerate();
        let member = |(index, step): (usize, &super::GroupStep)| match step.targets.is_empty() {
            true => Ok(None),
            false => self.run(db, &head.id.of_member(index)),
        };
        steps.map(member).collect()
    }

    /// The runs of a step's earlier steps, or a head's members.
    pub fn related(&self, db: &mut dyn Database, run: &RunRow) -> Result<Vec<RunRow>> {
        let mut related = self.members(db, run)?;
        for done in run.detail.step.iter().flat_map(|step| &step.done) {
            related.push(self.run(db, &done.run)?);
        }
        Ok(related.into_iter().flatten().collect())
    }

    /// The jobs that have any run, by name.
    pub fn jobs(&self, db: &mut dyn Database) -> Result<std::collections::BTreeSet<JobName>> {
        let mut jobs = std::collections::BTreeSet::new();
        for ledger in &self.0 {
            let rows = db.query(&format!("SELECT DISTINCT job FROM {}", ledger.sql()), &[])?;
            jobs.extend(rows.iter().flat_map(|row| row[0].string().parse::<JobName>()));
        }
        Ok(jobs)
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
                if row[7].number() > VERSION_WITH_LOADERS {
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

    pub fn changed_after(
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

fn columns(OwnTypes { word, text, .. }: OwnTypes) -> String {
    format!(
        "run_id {word} PRIMARY KEY, job {word} NOT NULL, run_no bigint NOT NULL, \
         state {word} NOT NULL, attempt bigint NOT NULL, holder {word} NOT NULL, \
         applied bigint NOT NULL, started_at {word} NOT NULL, updated_at {word} NOT NULL, \
         version bigint NOT NULL, detail {text} NOT NULL, files {text} NOT NULL"
    )
}

fn time_in(datum: &Datum) -> jiff::Timestamp {
    datum.string().parse().unwrap_or_default()
}
