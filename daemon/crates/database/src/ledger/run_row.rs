//! One run's row in `longshore_loads`. Its attempt number is the fence: only the latest attempt can
//! write to it, and so only that one can commit.

use super::run_detail::{Detail, Succession};
use super::sharing::{Sharing, Total};
use super::step_mark::{Course, DoneStep, StepMark};
use crate::{Database, Datum, TableName};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::name::JobName;
use longshore_model::state::{Event, RunId};
use longshore_model::text::keyword;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// A row of version 1 has its run's files in `files`. Since version 2 they are deliveries.
pub const VERSION: u64 = 2;
/// Only the row of a run with several lanes has this, so that a release without lanes refuses it.
const VERSION_WITH_LANES: u64 = 3;
/// The same for a run on the swap route, whose rows are not all in its work table.
const VERSION_WITH_SUCCESSOR: u64 = 4;
/// The same for the head of steps that commit together.
const VERSION_WITH_GROUP: u64 = 5;
/// The same for a copy of a whole database.
const VERSION_WITH_COPY: u64 = 6;
/// The same for a run that loaders share. It is the highest.
pub(super) const VERSION_WITH_LOADERS: u64 = 7;
/// What `files` holds since. The first release refuses it, where it would else load the files again.
pub(super) const NO_FILES: &str = "'\"see longshore_deliveries\"'";
const FENCE: &str = "run_id = $1 AND attempt = $2 AND holder = $3";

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
        self.detail.lanes = lanes;
        self.save_as(db, VERSION_WITH_LANES)
    }

    /// Says that the run has this many lanes, and that any loader may lease them.
    pub(super) fn share(
        &mut self,
        db: &mut dyn Database,
        lanes: usize,
        total: Total,
    ) -> Result<()> {
        let loaders = self.detail.sharing.take().map(|it| it.loaders).unwrap_or_default();
        self.detail.sharing = Some(Sharing { deal: Some(self.attempt), total, loaders });
        self.detail.lanes = lanes;
        self.save_as(db, VERSION_WITH_LOADERS)
    }

    /// Set while loaders may lease its lanes. It changes whenever the lanes are dealt anew.
    pub fn deal(&self) -> Option<u64> {
        self.detail.sharing.as_ref()?.deal.filter(|_| self.stage == Stage::Acquisition)
    }

    /// Says that the run fills a successor table.
    pub fn begin_succession(&mut self, db: &mut dyn Database, basis: String) -> Result<()> {
        self.detail.succession = Some(Succession { basis, complete: None, is_spoiled: false });
        self.save_as(db, VERSION_WITH_SUCCESSOR)
    }

    /// Makes the run the head of steps that commit together.
    pub fn lead(&mut self, db: &mut dyn Database, group: super::Group) -> Result<()> {
        self.detail.group = Some(group);
        self.save_as(db, VERSION_WITH_GROUP)
    }

    /// Makes the run a copy of a whole database.
    pub fn begin_copy(&mut self, db: &mut dyn Database, copy: super::CopyRecord) -> Result<()> {
        self.detail.copy = Some(copy);
        self.save_as(db, VERSION_WITH_COPY)
    }

    /// Deletes the row of a member whose head starts over, so that its id can be used again.
    pub fn delete(self, db: &mut dyn Database) -> Result<()> {
        let sql = format!("DELETE FROM {} WHERE run_id = $1", self.ledger.sql());
        db.execute(&sql, &[self.id.0.as_str().into()]).map(drop)
    }

    /// Whether it is one load of steps that commit together.
    pub fn is_member(&self) -> bool {
        self.id.stem() != self.id.0
    }

    pub fn is_open(&self) -> bool {
        !matches!(self.stage, Stage::Finished | Stage::Released)
    }

    /// Whether it is open, or steps are to follow it.
    pub fn is_unsettled(&self) -> bool {
        let is_followed = self.detail.step.as_ref().is_some_and(|it| !it.is_last && !it.abandoned);
        self.is_open() || (self.stage == Stage::Finished && is_followed)
    }

    /// Why its latest attempt stopped, if it was not cut off.
    pub fn pause(&self) -> Option<&str> {
        self.detail.pause.as_ref().filter(|it| it.attempt == self.attempt).map(|it| &*it.reason)
    }

    /// Its targets, or those of its steps.
    pub fn target_names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.detail.tables.targets().map(TableName::to_string).collect();
        for name in self.detail.group.iter().flat_map(|it| &it.steps).flat_map(|it| &it.targets) {
            names.extend((!names.contains(name)).then(|| name.clone()));
        }
        names
    }

    fn save_as(&mut self, db: &mut dyn Database, version: u64) -> Result<()> {
        self.version = version;
        let set = format!(", version = {version}, files = {NO_FILES}, detail = $5");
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
    pub(super) fn update(&self, db: &mut dyn Database, set: &str, values: &[Datum]) -> Result<()> {
        let ledger = self.ledger.sql();
        let sql = format!("UPDATE {ledger} SET updated_at = $4{set} WHERE {FENCE}");
        let own =
            [self.id.0.as_str().into(), self.attempt.into(), self.holder.as_str().into(), now()];
        match db.execute(&sql, &[&own, values].concat())? {
            1 => Ok(()),
            _ => Err(fenced(&self.id)),
        }
    }

    /// The event for a run that has finished. The last step's has the counts of them all.
    pub fn finished(&self) -> Event {
        let counts = self.detail.counts;
        match &self.detail.step {
            Some(step) if !step.is_last => Event::StepFinished { step: step.name.clone(), counts },
            Some(step) => Event::Finished { counts: step.earlier + counts },
            None => Event::Finished { counts },
        }
    }

    /// The command that abandons this run, for advice.
    pub fn release_command(&self) -> String {
        let applying = matches!(self.stage, Stage::Application | Stage::Restoration)
            && self.detail.group.is_none();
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

impl StepMark {
    /// The mark of the step after this one, whose run has finished.
    pub fn next(&self, run: &RunRow) -> Self {
        let done =
            [&self.done[..], &[DoneStep { run: run.id.clone(), digest: self.digest.clone() }]]
                .concat();
        let earlier = self.earlier + run.detail.counts;
        let course = Course { leftovers: run.detail.leftovers.clone(), ..self.course.clone() };
        Self { done, earlier, course, ..Self::first(self.series.clone()) }
    }
}

pub fn fenced(run: &RunId) -> Fault {
    Fault::new(Cause::Fenced, format!("run {run} was taken over by another process, or released"))
}

pub(super) fn now() -> Datum {
    spelled(jiff::Timestamp::now())
}

pub(super) fn spelled(time: jiff::Timestamp) -> Datum {
    Datum::Text(format!("{time:.3}"))
}
