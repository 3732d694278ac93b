//! `longshore_loads`, the one permanent table: a row for each run.
//!
//! An open row is the lock on its targets, and its attempt number is the fence. A run's row lives
//! in its first target's schema, and every such table that can be read is consulted.

use super::own::OwnTables;
pub use super::step_mark::StepMark;
use super::{Database, Datum, MARK, OwnTypes, Presence, TableName};
use crate::fault::{Cause, Fault, Result};
use crate::format::Heading;
use crate::job::{JobName, Operator, Settings, keyword};
use crate::state::{Counts, RunId};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeMap;

const NAME: &str = "longshore_loads";
const VERSION: u64 = 1;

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
}

/// Stored as JSON. A later release may add keys, with defaults.
#[derive(Clone, Serialize, Deserialize)]
pub struct Detail {
    pub operator: Operator,
    pub tables: OwnTables,
    /// What `Database::identity` said of each target at setup.
    pub identities: Vec<Option<String>>,
    pub guard: bool,
    /// Its source never ends, so a release is how it finishes.
    pub follows: bool,
    pub settings: Settings,
    /// The source's field names, so that application needs no source.
    pub fields: Vec<String>,
    /// A digest of the work tables' columns.
    pub staged: String,
    /// Files that an earlier run loaded are not skipped.
    pub reload: bool,
    /// Digests of the `before` statements that have run.
    pub before: Vec<String>,
    /// How many `after` statements have run.
    pub after: usize,
    /// As of the latest commit to the targets.
    pub counts: Counts,
    /// How the first part is laid out, and then each change among the parts that have rejects.
    #[serde(default)]
    pub headings: Vec<HeadingFrom>,
    /// The job deletes what its targets held, so it must not be used to load its rejects.
    #[serde(default)]
    pub empties: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<StepMark>,
}

impl Detail {
    /// For a run that has done nothing yet.
    pub fn blank(operator: Operator, tables: OwnTables, settings: Settings) -> Self {
        let (identities, guard, follows, fields, staged, reload) = Default::default();
        let (before, after, counts, headings, empties, step) = Default::default();
        Self {
            operator,
            tables,
            identities,
            guard,
            follows,
            settings,
            fields,
            staged,
            reload,
            before,
            after,
            counts,
            headings,
            empties,
            step,
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct HeadingFrom {
    /// A record's number.
    pub from: u64,
    pub heading: Heading,
}

/// The ledger tables that this connection can read.
pub struct Ledgers(Vec<TableName>);

/// The files that a job's ended runs loaded in full.
#[derive(Default)]
pub struct History {
    /// The latest content under each name.
    pub files: Files,
    /// The files of the last run alone.
    pub last: Files,
}

impl Ledgers {
    pub fn find(db: &mut dyn Database) -> Result<Self> {
        let mut ours = Vec::new();
        for table in db.tables_named(NAME)? {
            if db.presence(&table)? == Presence::Marked(mark()) {
                ours.push(table);
            }
        }
        Ok(Self(ours))
    }

    /// The ledger of a schema, created if need be.
    pub fn of_schema(db: &mut dyn Database, schema: &str) -> Result<TableName> {
        let table = TableName { schema: schema.to_owned(), name: NAME.to_owned() };
        match db.presence(&table)? {
            Presence::Absent => {
                db.create(&table, &columns(db.dialect().own_types()), &mark())?;
                db.dialect().ledger_index(&table).map_or(Ok(()), |sql| db.script(&sql))?;
            }
            Presence::Marked(found) if found == mark() => {}
            _ => {
                return Err(Fault::job(format!("{table} exists, and Longshore did not create it"))
                    .advise("Rename it: Longshore needs that name for its record of loads."));
            }
        }
        Ok(table)
    }

    /// The runs that hold their targets.
    pub fn open_runs(&self, db: &mut dyn Database) -> Result<Vec<RunRow>> {
        self.select(db, "state NOT IN ('finished', 'released')", &[])
    }

    pub fn open_run_of(&self, db: &mut dyn Database, job: &JobName) -> Result<Option<RunRow>> {
        Ok(self.open_runs(db)?.into_iter().find(|run| run.job == *job))
    }

    pub fn run(&self, db: &mut dyn Database, id: &RunId) -> Result<Option<RunRow>> {
        Ok(self.select(db, "run_id = $1", &[id.0.as_str().into()])?.pop())
    }

    /// The job's last run, open or not.
    pub fn latest(&self, db: &mut dyn Database, job: &JobName) -> Result<Option<RunRow>> {
        let mut latest = None;
        for ledger in &self.0 {
            let from = db.dialect().ledger_source(ledger);
            let sql =
                format!("SELECT run_no, run_id FROM {from} WHERE job = $1 ORDER BY run_no DESC");
            let sql = db.dialect().limited(&sql, 1);
            latest = latest.max(
                db.query(&sql, &[job.as_str().into()])?
                    .pop()
                    .map(|row| (row[0].number(), row[1].string())),
            );
        }
        latest.map_or(Ok(None), |(_, id)| self.run(db, &RunId(id)))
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
                if row[7].number() != VERSION {
                    let run = row[0].string();
                    return Err(Fault::job(format!("{ledger}: a later release wrote run {run}"))
                        .advise("Upgrade Longshore on this host."));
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
                });
            }
        }
        Ok(runs)
    }

    /// What `job` has loaded into any of `targets`.
    pub fn history(
        &self,
        db: &mut dyn Database,
        job: &JobName,
        targets: &[TableName],
    ) -> Result<History> {
        let mut runs = Vec::new();
        for ledger in &self.0 {
            let filter =
                "job = $1 AND (state = 'finished' OR state = 'released' AND files <> '{}')";
            let sql = format!(
                "SELECT run_no, detail, files FROM {} WHERE {filter}",
                db.dialect().ledger_source(ledger)
            );
            for row in db.query(&sql, &[job.as_str().into()])? {
                if row[1].json::<Detail>(ledger)?.tables.targets().any(|t| targets.contains(t)) {
                    runs.push((row[0].number(), row[2].json::<Files>(ledger)?));
                }
            }
        }
        runs.sort_by_key(|(number, _)| *number);
        let last = runs.last().map(|(_, files)| files.clone()).unwrap_or_default();
        Ok(History { files: runs.into_iter().flat_map(|(_, files)| files).collect(), last })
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
        let values = format!("$1, $2, $3, $4, $5, $6, 0, $7, $7, {VERSION}, $8, '{{}}'");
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
        self.update(db, "", &[])
    }

    pub fn save(&self, db: &mut dyn Database) -> Result<()> {
        let stage = keyword(self.stage);
        let values = [stage.as_str().into(), self.applied.into(), json!(self.detail).into()];
        self.update(db, ", state = $5, applied = $6, detail = $7", &values)
    }

    pub fn save_files(&self, db: &mut dyn Database, files: &Files) -> Result<()> {
        self.update(db, ", files = $5", &[json!(files).into()])
    }

    pub fn files(&self, db: &mut dyn Database) -> Result<Files> {
        let sql = format!("SELECT files FROM {} WHERE run_id = $1", self.ledger.sql());
        db.value(&sql, &[self.id.0.as_str().into()])?.json(&self.ledger)
    }

    /// Every write to the row is fenced. `set` starts with a comma, and its parameters with `$5`.
    fn update(&self, db: &mut dyn Database, set: &str, values: &[Datum]) -> Result<()> {
        let ledger = self.ledger.sql();
        let fence = "run_id = $1 AND attempt = $2 AND holder = $3";
        let sql = format!("UPDATE {ledger} SET updated_at = $4{set} WHERE {fence}");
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

fn mark() -> String {
    format!("{MARK}loads")
}

fn now() -> Datum {
    Datum::Text(format!("{:.3}", jiff::Timestamp::now()))
}
