//! One attempt at a copy, from whatever the target holds to its end.

use super::attempt::Attempt;
use super::origin::Origin;
use super::setup::{self, Found};
use super::{application, creation, crew, ending, filling, finishing, review, verification};
use crate::submission::Submission;
use longshore_copy::design::Target;
use longshore_copy::merge::check_foreign_keys;
use longshore_database::Database;
use longshore_database::ledger::Stage;
use longshore_job::CopyStep;
use longshore_model::fault::{Fault, Result};
use longshore_model::state::{CopyReport, Event, Phase};

pub fn run(submission: &mut Submission, copy: &CopyStep, db: &mut dyn Database) -> Result<()> {
    let context = submission.context;
    if context.job.flags.dry_run {
        return Err(Fault::job("a copy has no dry run")
            .advise("Use --check, which shows what it would create."));
    }
    let open = match setup::find(submission, copy, db)? {
        Found::Finished => return Ok(()),
        Found::Open(run) => Some(*run),
        Found::Nothing => None,
    };
    let (target, lanes) = (Target::read(db, copy)?, crew::lanes(copy, db)?);
    let has_rows = open.as_ref().is_some_and(|run| run.stage == Stage::Applied);
    let mut origin = (!has_rows || copy.verify)
        .then(|| Origin::open(context.site, copy, lanes, context.control))
        .transpose()?;
    origin.iter().flat_map(Origin::warning).for_each(|warning| submission.note(warning));
    let run = match (open, &mut origin) {
        (Some(run), origin) => setup::claim(submission, db, run, origin.as_ref())?,
        (None, None) => unreachable!("only an open run does without its source"),
        (None, Some(origin)) => {
            let placements = origin.place(db, &target)?;
            if setup::only_compares(submission, copy, db, &placements)? {
                let names = Vec::from_iter(placements.into_iter().map(|it| it.name));
                let verified =
                    Some(verification::verify(context, (copy, &target), db, origin, &names)?);
                submission.notes.copy = Some(CopyReport { verified, ..CopyReport::default() });
                return submission.journal.append(Event::AlreadyLoaded { skipped: 0 });
            }
            setup::begin(submission, (copy, &target), db, origin, &placements)?
        }
    };

    let mut attempt = Attempt::new(submission, copy, &target, run);
    let mut others = crew::connect(context, db, lanes);
    if let Some(origin) = origin.as_mut().filter(|_| !has_rows) {
        let pairings = creation::set_up(&mut attempt, db, origin);
        let pairings = pairings.map_err(|fault| ending::withdraw(&mut attempt, db, fault))?;
        crew::all(db, &mut others).try_for_each(|db| check_foreign_keys(db, false))?;
        let pieces = review::review(&attempt, db, origin, &pairings)?;
        attempt.enter(Phase::Acquisition)?;
        let pieces =
            filling::fill(&attempt, crew::all(db, &mut others), origin, &pairings, pieces)?;
        check_foreign_keys(db, true)?;
        application::apply(&mut attempt, db, &origin.schema, &pairings, &pieces)?;
    }
    origin.take_if(|_| !copy.verify);
    attempt.enter(Phase::Cleanup)?;
    crew::all(db, &mut others).try_for_each(|db| check_foreign_keys(db, false))?;
    let problems = finishing::finish(&attempt, db, &mut others)?;
    drop(others);
    let names: Vec<_> = attempt.run.detail.tables.targets().cloned().collect();
    let verified = origin
        .map(|mut origin| verification::verify(context, (copy, &target), db, &mut origin, &names));
    ending::end(attempt, db, problems, verified.transpose()?)
}
