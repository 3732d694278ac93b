//! Whether loaders can share a load, and whether this one may take part in a run.

use crate::route::why_no_lanes;
use crate::site::open_source;
use crate::submission::Submission;
use longshore_database::Database;
use longshore_database::apply::Layout;
use longshore_database::ledger::{Leftovers, RunRow, checkpoints, leases};
use longshore_job::{Operator, Plan, Settings, Work};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::text::some_of;
use std::collections::{BTreeSet, HashMap};

pub const HAS_LEFTOVERS: &str = "the job's SQL has left something in one loader's session";

/// Why one loader has to do all of a load, while any others stand by.
pub fn why_unshared(
    db: &mut dyn Database,
    plan: &Plan,
    layout: &Layout,
    left: &Leftovers,
) -> Result<Option<String>> {
    let source = &plan.source;
    let is_files = source.about()?.lists && source.opens_side_by_side() && !source.awaits_commits();
    Ok(match () {
        () if !is_files || plan.follows() => Some("the source is not finished files".into()),
        () if !left.is_empty() => Some(HAS_LEFTOVERS.into()),
        () if plan.operator == Operator::Stream => why_no_lanes(db, plan, layout, left)?,
        () => None,
    })
}

/// Refuses a loader that would not load the run's records just as the others do. A job file that was edited
/// is no excuse here, since on another host the same path may be another file.
pub fn check_rules(plan: &Plan, run: &RunRow) -> Result<()> {
    let (own, settings) = (Work::of(plan), Settings::of(plan));
    let changed = run.detail.settings.changed_keys(&settings);
    let difference = match run.detail.work.as_ref().and_then(|work| work.differs(&own)) {
        Some(difference) => difference.to_owned(),
        None if changed.is_empty() => return Ok(()),
        None => format!("another {}", changed.join(", ")),
    };
    let why = format!("this loader cannot join run {}, which began with {difference}", run.id);
    Err(Fault::job(why).advise("Give every loader the same job file and the same variables."))
}

/// Refuses a loader that does not see the run's files as they were when they were dealt or read.
pub fn check_files(
    submission: &mut Submission,
    plan: &Plan,
    db: &mut dyn Database,
    run: &RunRow,
) -> Result<()> {
    let admitted = Some((run.id.clone(), run.deal()));
    if submission.joining.admitted == admitted {
        return Ok(());
    }
    let context = submission.context;
    let listing = match open_source(context.site, plan, true, context.control) {
        Err(fault) if fault.cause == Cause::Job => Vec::new(),
        feed => feed?.list()?,
    };
    let seen: HashMap<_, _> =
        listing.iter().map(|it| (&it.name, (it.length, it.modified))).collect();
    let parts = match run.deal() {
        Some(_) => {
            let parts = leases::allotments(db, run)?.into_iter().flat_map(|it| it.parts);
            parts.map(|it| it.delivery).collect()
        }
        None => checkpoints::parts(db, run)?,
    };
    // A stream archives each file as soon as it is loaded.
    let may_be_gone = plan.operator == Operator::Stream && plan.archives();
    let (mut missing, mut different) = (BTreeSet::new(), BTreeSet::new());
    for part in parts.iter().map(|it| &it.part) {
        match seen.get(&part.name) {
            None => missing.extend((!may_be_gone).then_some(&part.name)),
            Some(seen) => {
                different.extend((*seen != (part.length, part.modified)).then_some(&part.name))
            }
        }
    }
    let how = match (Vec::from_iter(missing), Vec::from_iter(different)) {
        (missing, _) if !missing.is_empty() => format!("it does not see {}", some_of(&missing)),
        (_, different) if !different.is_empty() => {
            format!("it sees another length or time for {}", some_of(&different))
        }
        _ => {
            submission.joining.admitted = admitted;
            return Ok(());
        }
    };
    Err(Fault::job(format!("this loader cannot join run {}: {how}", run.id)).advise(
        "Give every loader the same folder or bucket. If the files were changed on purpose, stop the \
         other loaders, and run the job once without --join.",
    ))
}

/// The report's note on what [`why_unshared`] has said.
pub fn standing_by(why: &str) -> String {
    format!("one loader reads at a time while any others stand by, since {why}")
}
