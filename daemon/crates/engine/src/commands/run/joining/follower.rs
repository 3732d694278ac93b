//! A loader that does not lead: it has itself admitted to a run, and takes lanes or stands by.

use super::journal;
use crate::advice::advised;
use crate::attempt::lane::Attempt;
use crate::berth::{knock, lead};
use crate::job_sql::session;
use crate::phases::acquisition::Carrier;
use crate::phases::setup::admission::{
    HAS_LEFTOVERS, check_files, check_rules, standing_by, why_unshared,
};
use crate::phases::setup::fit;
use crate::phases::setup::lane_plan::Source;
use crate::submission::Submission;
use crate::targets::conventions;
use longshore_database::Database;
use longshore_database::apply::Layout;
use longshore_database::ledger::{Ledgers, RunRow, Stage};
use longshore_format::Names;
use longshore_job::{Job, Plan};
use longshore_model::fault::{Fault, Result};
use longshore_model::state::RunId;
use std::sync::Arc;

/// What one connection has and knows while another leads.
#[derive(Default)]
pub struct Follower {
    leads: bool,
    is_knocking: bool,
    /// The run that it has last looked into, and what it takes to read that run's lanes if it has any.
    seen: Option<(Version, Option<Arc<Fit>>)>,
}

/// A run, with its deal or else its attempt. While this stays, so do its rules and its files.
type Version = (RunId, Result<u64, u64>);

struct Fit {
    plan: Plan,
    layout: Arc<Layout>,
    names: Names,
}

impl Follower {
    pub fn try_to_lead(&mut self, db: &mut dyn Database, job: &Job) -> Result<bool> {
        // A `hold` that fails ends the sessions that are named as this one is, and the job may have named them.
        self.leads = self.leads || (db.take_name(&lead(&job.name))? && db.hold(&job.name)?);
        if self.leads {
            self.stop_knocking(db, job)?;
        }
        Ok(self.leads)
    }

    /// `run` is the `head` itself, unless the job's steps commit together. True if there was work to do.
    pub fn take_part(
        &mut self,
        submission: &mut Submission,
        db: &mut dyn Database,
        head: &RunRow,
        run: &RunRow,
    ) -> Result<bool> {
        let context = submission.context;
        if self.seen.as_ref().is_none_or(|(seen, _)| *seen != version(run)) {
            let fit = self.look_into(submission, db, head, run);
            // The lead may have ended the run or started it over meanwhile, and its tables go with it.
            let now = Ledgers::again(db, run)?.filter(|now| now.stage == run.stage);
            if now.is_none_or(|now| version(&now) != version(run)) {
                return Ok(true);
            }
            self.seen = Some((version(run), fit?.map(Arc::new)));
        }
        journal::follow(submission, db, head)?;
        let Some((_, Some(fit))) = self.seen.clone() else { return Ok(false) };
        let Fit { plan, layout, names } = &*fit;
        let loader = submission.berth().loader.clone();
        let source = &Source { context, plan, layout, names: names.clone() };
        let carrier = Carrier { source, token: loader.token.clone(), loader };
        let (attempt, mut has_worked) = (Attempt::new(submission, plan), false);
        let advise = |fault| advised(fault, run, &Default::default());
        while !self.leads && carrier.load_next(&attempt, db, run).map_err(advise)? {
            has_worked = true;
            self.try_to_lead(db, context.job)?;
        }
        Ok(has_worked)
    }

    /// Fails if this loader may not take part. If one process has the run to itself, it asks to be let in.
    fn look_into(
        &mut self,
        submission: &mut Submission,
        db: &mut dyn Database,
        head: &RunRow,
        run: &RunRow,
    ) -> Result<Option<Fit>> {
        let (job, detail) = (submission.context.job, &run.detail);
        if detail.work.is_none() || detail.group.is_some() || detail.tables.sets.is_empty() {
            return Ok(None);
        }
        let step = job.steps.get(detail.step.as_ref().map_or(0, |it| it.done.len()));
        let plan = step.and_then(|it| it.load()).ok_or_else(|| {
            Fault::job(format!("this loader cannot join run {}, whose job has other steps", run.id))
                .advise("Give every loader the same job file and the same variables.")
        })?;
        let plan = conventions::recall(plan, db)?.into_owned();
        check_rules(&plan, run)?;
        let is_direct = !detail.unsaved.is_empty();
        let has_been_read = detail.sharing.is_some() && run.deal().is_none();
        if run.stage != Stage::Acquisition || is_direct || has_been_read {
            return Ok(None);
        }
        // The rules may use what only the lead's session has, so they cannot be tried here.
        if !detail.leftovers.is_empty() && run.deal().is_none() {
            submission.note(standing_by(HAS_LEFTOVERS));
            return Ok(None);
        }
        session::restore(db, job, &plan)?;
        if submission.joining.admitted.as_ref().is_none_or(|(id, _)| *id != run.id) {
            submission.run.retrieved.clear();
        }
        check_files(submission, &plan, db, run)?;
        journal::follow(submission, db, head)?;
        // With the run's row held, a frozen loader's other locks cannot be in the way of its cleanup.
        db.begin()?;
        let checked = Ledgers::lock(db, run).and_then(|_| fit::check(&plan, db, run));
        let (layout, names) = db.rollback().and(checked)?;
        if run.deal().is_some() {
            return self.stop_knocking(db, job).map(|()| Some(Fit { plan, layout, names }));
        }
        match why_unshared(db, &plan, &layout, &detail.leftovers)? {
            Some(why) => submission.note(standing_by(&why)),
            None => self.is_knocking = self.is_knocking || db.take_name(&knock(&job.name))?,
        }
        Ok(None)
    }

    fn stop_knocking(&mut self, db: &mut dyn Database, job: &Job) -> Result<()> {
        let was_knocking = std::mem::take(&mut self.is_knocking);
        if was_knocking { db.give_up_name(&knock(&job.name)) } else { Ok(()) }
    }
}

fn version(run: &RunRow) -> Version {
    (run.id.clone(), run.deal().ok_or(run.attempt))
}
