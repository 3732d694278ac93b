//! Drawing the route that a job asks for, and checking that the load took it.

use super::case::{Case, Theme};
use super::dice::Dice;
use super::job::{Job, Operator};
use longshore_tests::Outcome;

#[derive(Clone, Copy)]
pub struct Routing {
    route: &'static str,
    connections: u32,
    /// The records between two checkpoints, and so in one leg of a relay.
    stretch: usize,
}

impl Routing {
    /// May give the job a kill at a point of the route.
    pub fn draw(dice: &mut Dice, job: &mut Job, postgres: bool, is_plain: bool) -> Self {
        let route = match job.operator {
            Operator::Stream => "stream",
            _ if is_plain => dice.pick(&["swap", "swap", "swap", "direct"]),
            _ if job.piece.is_some() => "staged",
            // Such a table is seldom fit to be swapped, and the planner has to see that.
            _ if job.rules.len() == 1 && job.inserts() && dice.one_in(4) => "swap",
            _ if postgres => dice.pick(&["direct", "overlapped"]),
            _ => dice.pick(&["direct", "direct", "direct", "direct", "staged"]),
        };
        let connections = match route {
            "overlapped" => 2,
            "stream" if is_plain => dice.pick(&[2, 3]),
            _ if postgres && route != "direct" => dice.pick(&[1, 1, 2, 3]),
            _ => 1,
        };
        let points: &[_] = match route {
            "direct" => &["before:application:commit:applied"],
            "stream" => &["before:acquisition:commit:pack#2", "after:acquisition:commit:pack#2"],
            "swap" => &[
                "after:acquisition:commit:checkpoint",
                "before:acquisition:commit:checkpoint#3",
                "after:application:commit:complete",
            ],
            _ => &["after:acquisition:commit:checkpoint", "before:acquisition:commit:end-of-data"],
        };
        if dice.has("a kill on the route", if is_plain { 3 } else { 8 }) {
            job.kill = Some(dice.pick(points));
        }
        Self { route, connections, stretch: dice.pick(&[5, 12, 30]) }
    }

    pub fn draw_for_steps(dice: &mut Dice, postgres: bool) -> Self {
        let route = dice.form("route of the steps", &["staged", "direct"]);
        let connections = if postgres && route == "staged" { dice.pick(&[1, 2]) } else { 1 };
        Self { route, connections, stretch: dice.pick(&[12, 30, 200]) }
    }

    pub fn keys(self, job: &Job) -> String {
        let Self { route, connections, stretch } = self;
        let mut keys = format!("connections = {connections}\n");
        keys.extend((route != "stream").then(|| format!("route = '{route}'\n")));
        if route != "direct" {
            keys += "checkpoint.seconds = 600\n";
            let has_stretches = route != "stream" && job.piece.is_none();
            keys.extend(has_stretches.then(|| format!("checkpoint.rows = {stretch}\n")));
        }
        keys
    }
}

/// How the load went, as a name for the tally. `None` if it left its route for no good reason.
pub fn taken(case: &Case, outcome: &Outcome, was_killed: bool) -> Option<String> {
    if case.theme == Theme::Together {
        return Some("together".to_owned());
    }
    let is_plain = case.theme == Theme::Plain;
    let (Routing { route, connections, .. }, found) = (case.routing, outcome.route());
    let (name, count) = found.split_once(" on ")?;
    // Whether a refused record equals an earlier one shows only in a work table.
    let compares =
        case.job().operator == Operator::Load && outcome.counts().inserted < outcome.counts().read;
    let is_closed = outcome.mentions(&format!("the {route} route is closed"));
    let is_later = outcome.report().attempt > 1;
    let is_excused = match route {
        _ if name == route => {
            count == connections.to_string()
                // An attempt that only applies has one connection.
                || is_later
                || (!is_plain && outcome.mentions("used one connection"))
        }
        _ if is_plain => compares || (route == "direct" && was_killed),
        // Only a run's first attempt says why it does not take the route.
        _ => is_closed || compares || is_later,
    };
    let relay = if count == "1" || name == "overlapped" { "" } else { " by a relay" };
    let killed = if was_killed { ", resumed" } else { "" };
    is_excused.then(|| format!("{name}{relay}{killed}"))
}
