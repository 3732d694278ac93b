//! The planner: the cheapest route that keeps every promise, and how many connections take it.

mod connections;
mod size;

pub use connections::why_no_lanes;
pub use size::Size;

use crate::submission::Submission;
use longshore_database::apply::{Layout, Strategy, Unordered};
use longshore_database::ledger::{Leftovers, RunRow};
use longshore_database::{Blueprint, Database, Filled};
use longshore_job::{Commit, Operator, Plan};
use longshore_model::fault::Result;
use longshore_model::route::{Route, Routing};
use longshore_model::text::digest;

/// The most bytes that go direct. Reading them again takes about one checkpoint interval.
const MOST_DIRECT: u64 = 500_000_000;
/// The most files that go direct, since the run's row lists them.
const MOST_DIRECT_FILES: usize = 10_000;
/// Below this many bytes, a second table or a second connection costs more than it saves.
const LEAST_SPLIT: u64 = 16_000_000;

/// What the planner knows of a load.
pub struct Planner<'a> {
    pub plan: &'a Plan,
    pub layout: &'a Layout,
    /// `None` for a source that cannot be listed and read again.
    pub size: Option<Size>,
    /// What the job's own SQL has left in the session.
    pub left: &'a Leftovers,
    pub past: Past,
}

/// What earlier attempts have shown.
#[derive(Clone, Copy, Default)]
pub struct Past {
    /// The run was cut off before, so it must not go without checkpoints again.
    pub was_cut_off: bool,
    pub has_spoiled_successor: bool,
    /// Other writers have to be locked out of the targets.
    pub excludes_writers: bool,
    /// The bytes of the earlier loads that go direct in the same transaction.
    pub unstaged: u64,
}

pub struct Itinerary {
    pub routing: Routing,
    /// On the swap route, the [`basis`] of its successor.
    pub basis: Option<String>,
    /// Why the route that the job asks for is not taken.
    pub refusal: Option<String>,
    /// Why the load keeps to one connection, though the job allows it more.
    pub why_one: Option<String>,
}

impl Planner<'_> {
    /// For a run that has read nothing yet.
    pub fn choose(&self, db: &mut dyn Database) -> Result<Itinerary> {
        if self.plan.operator == Operator::Stream {
            return self.follow(db, Route::Stream);
        }
        let mut refusal = None;
        if let Some(route) = self.plan.route {
            match self.admit(db, route, true)? {
                Ok(itinerary) => return Ok(itinerary),
                Err(why) => refusal = Some(format!("the {route} route is closed, since {why}")),
            }
        }
        let bytes = self.size.map_or(0, Size::bytes);
        // Among steps that commit together, a small load is staged: that costs little, and spares its files.
        let least_direct = if self.plan.commit == Commit::Together { LEAST_SPLIT } else { 0 };
        let candidates = [
            (Route::Swap, bytes >= LEAST_SPLIT),
            (
                Route::Direct,
                bytes >= least_direct && bytes.saturating_add(self.past.unstaged) <= MOST_DIRECT,
            ),
            (Route::Overlapped, bytes >= LEAST_SPLIT),
        ];
        for (route, _) in candidates.into_iter().filter(|(_, suits)| *suits) {
            if let Ok(itinerary) = self.admit(db, route, false)? {
                return Ok(Itinerary { refusal, ..itinerary });
            }
        }
        Ok(Itinerary { refusal, ..self.follow(db, Route::Staged)? })
    }

    /// For a route that is settled.
    pub fn follow(&self, db: &mut dyn Database, route: Route) -> Result<Itinerary> {
        let (connections, why_one) = match self.connections(db, route)? {
            Ok(count) => (count, None),
            Err(why) => (1, self.plan.connections.filter(|most| *most > 1).map(|_| why)),
        };
        Ok(Itinerary { routing: route.on(connections), basis: None, refusal: None, why_one })
    }

    /// The inner error says why the route would break a promise or, unless it `is_asked` for, not pay.
    fn admit(
        &self,
        db: &mut dyn Database,
        route: Route,
        is_asked: bool,
    ) -> Result<Result<Itinerary, String>> {
        let of_source =
            self.size.is_none().then_some("the source is not files that can be read again");
        let why = of_source.or_else(|| why_only_staged(self.plan, self.layout));
        if let Some(why) = why.filter(|_| route != Route::Staged) {
            return Ok(Err(why.into()));
        }
        let why = match route {
            Route::Direct if self.plan.asks_for_checkpoints => "the job asks for checkpoints",
            Route::Direct if self.past.was_cut_off => "an earlier attempt did not finish",
            Route::Direct if self.size.is_some_and(|size| size.parts > MOST_DIRECT_FILES) => {
                "there are too many files"
            }
            Route::Swap | Route::Overlapped if self.plan.commit == Commit::Together => {
                "the job's steps commit together"
            }
            Route::Swap => return self.admit_swap(db, is_asked),
            Route::Overlapped => match self.connections(db, route)? {
                Ok(1) if self.plan.connections.is_some() => "the job allows only one connection",
                Ok(1) => "the server has no connection to spare",
                Ok(count) => return Ok(Ok(Itinerary::plain(route.on(count)))),
                Err(why) => return Ok(Err(why)),
            },
            _ => return self.follow(db, route).map(Ok),
        };
        Ok(Err(why.into()))
    }

    fn admit_swap(
        &self,
        db: &mut dyn Database,
        is_asked: bool,
    ) -> Result<Result<Itinerary, String>> {
        let Self { plan, layout, .. } = self;
        let target = &layout.targets[0].name;
        if self.past.has_spoiled_successor {
            return Ok(Err("the new table of an earlier attempt could not be used".into()));
        }
        if let Some(why) = why_no_successor(plan, layout) {
            return Ok(Err(why));
        }
        if !plan.replaces() && !db.is_empty(target)? {
            return Ok(Err(format!("{target} has rows")));
        }
        let blueprint = match db.blueprint(target)? {
            Ok(blueprint) => blueprint,
            Err(why) => return Ok(Err(why)),
        };
        let itinerary = self.follow(db, Route::Swap)?;
        let may_go_direct =
            self.size.is_some_and(|size| size.bytes() <= MOST_DIRECT) && !plan.asks_for_checkpoints;
        let gains = blueprint.later_indexes > 0 || itinerary.routing.connections > 1;
        if !is_asked && !gains && may_go_direct && !self.past.was_cut_off {
            return Ok(Err("it gains nothing".into()));
        }
        Ok(Ok(Itinerary { basis: Some(basis_of(plan, &blueprint)), ..itinerary }))
    }
}

impl Past {
    /// `run` is the open one, if there is one.
    pub fn of(submission: &Submission, run: Option<&RunRow>) -> Self {
        let succession = run.and_then(|run| run.detail.succession.as_ref());
        Self {
            was_cut_off: run.is_some() || submission.setbacks.avoids_direct,
            has_spoiled_successor: succession.is_some_and(|it| it.is_spoiled),
            unstaged: submission.step.as_ref().map_or(0, |step| step.course.unstaged),
            excludes_writers: submission.setbacks.excludes_writers,
        }
    }
}

impl Itinerary {
    /// Says in the report what the job has asked for and does not get.
    pub fn explain(&self, submission: &mut Submission) {
        let one = self.why_one.as_ref().map(|why| format!("used one connection, since {why}"));
        self.refusal.clone().into_iter().chain(one).for_each(|note| submission.note(note));
    }

    fn plain(routing: Routing) -> Self {
        Self { routing, basis: None, refusal: None, why_one: None }
    }
}

/// Why no record can be applied before all are staged, whatever the source.
pub fn why_only_staged(plan: &Plan, layout: &Layout) -> Option<&'static str> {
    let has_unseen_copies =
        plan.operator == Operator::Load && !Strategy::choose(layout).refuses_copies;
    let reasons = [
        (plan.pause_after_acquisition, "the job pauses after acquisition"),
        (plan.commit == Commit::Checkpointed, "the job commits at each checkpoint"),
        (layout.has_passes(), "a rule compares all the records with its table"),
        (plan.tables.keep || !plan.tables.work.is_empty(), "the job keeps its work tables"),
        (layout.defers(), "a deferred constraint waits for all the records"),
        (has_unseen_copies, "the load operator has to compare all the records"),
    ];
    reasons.into_iter().find(|(holds, _)| *holds).map(|(_, why)| why)
}

/// The route by which a run goes on from a checkpoint.
pub fn of_open_run(run: &RunRow) -> Route {
    match run.detail.operator {
        Operator::Stream => Route::Stream,
        _ if run.detail.succession.is_some() => Route::Swap,
        _ => Route::Staged,
    }
}

/// What a successor's rows rest on: the rules, and the target's definition as it is now. `None` if the
/// load could have no successor.
pub fn basis(db: &mut dyn Database, plan: &Plan, layout: &Layout) -> Result<Option<String>> {
    if why_no_successor(plan, layout).is_some() {
        return Ok(None);
    }
    Ok(db.blueprint(&layout.targets[0].name)?.ok().map(|blueprint| basis_of(plan, &blueprint)))
}

fn basis_of(plan: &Plan, blueprint: &Blueprint) -> String {
    digest(&format!("{} {}", plan.rules_digest(), blueprint.digest))
}

/// Why the job's rows could not be written in several transactions, to a table without indexes.
fn why_no_successor(plan: &Plan, layout: &Layout) -> Option<String> {
    let (table, rule) = (&layout.targets[0], &layout.rules[0]);
    // One transaction would give all rows the same time, and users take that for the load's mark.
    let varies = |&(place, sql): &(&usize, &String)| {
        let is_left_out = layout.sparse || rule.values.iter().all(|it| it.column != *place);
        let calls = ["(", "current_", "local"].iter().any(|it| sql.to_lowercase().contains(it));
        is_left_out && calls && table.columns[*place].filled == Filled::Default
    };
    match Unordered::of(layout) {
        Err(why) => Some(why),
        Ok(_) if plan.is_dry => Some("this is a dry run".into()),
        Ok(_) if !plan.checks.is_empty() => Some("the job has checks".into()),
        Ok(_) if plan.guard => Some("the job guards its target".into()),
        Ok(_) => table.defaults.iter().find(varies).map(|(place, _)| {
            let (table, column) = (&table.name, &table.columns[*place].name);
            format!("the default of {table}.{column} may change during the load")
        }),
    }
}
