//! How many connections a load uses, and why it may have to keep to one.

use super::{LEAST_SPLIT, Planner};
use crate::job_sql::leftovers::why_one_connection;
use crate::targets::order::why_order_matters;
use longshore_database::Database;
use longshore_database::apply::{Layout, Unordered};
use longshore_database::ledger::Leftovers;
use longshore_job::{Operator, Plan};
use longshore_model::fault::Result;
use longshore_model::route::Route;

/// The most that a job gets without asking. More would seldom pay, and would crowd a shared server.
const MOST_UNASKED: usize = 4;

impl Planner<'_> {
    /// How many connections take turns on a route. The inner error says why only one can.
    pub(super) fn connections(
        &self,
        db: &mut dyn Database,
        route: Route,
    ) -> Result<Result<usize, String>> {
        let most = self.plan.connections.unwrap_or_else(|| self.usual(route));
        if most == 1 {
            return Ok(Ok(1));
        }
        if let Some(why) = self.why_one(db, route)? {
            return Ok(Err(why));
        }
        let most = if route == Route::Overlapped { 2 } else { most };
        Ok(Ok(match self.plan.connections {
            Some(_) => most,
            None => most.min(1 + db.spare_connections()?),
        }))
    }

    /// The server's cores cannot be seen, so this host's stand for them. One more connection works
    /// while another waits for its turn, the network or the disk.
    fn usual(&self, route: Route) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let shares = self.size.map_or(0, |size| size.bytes() / LEAST_SPLIT);
        match route {
            Route::Direct => 1,
            Route::Overlapped => 2,
            _ => (cores + 1).min(MOST_UNASKED).min(shares.clamp(1, 64) as usize),
        }
    }

    fn why_one(&self, db: &mut dyn Database, route: Route) -> Result<Option<String>> {
        let Self { plan, layout, left, .. } = self;
        let streams = route == Route::Stream;
        let why = match () {
            () if route == Route::Direct => "the direct route is one transaction",
            () if !db.dialect().capabilities().sees_waiters => {
                let lanes = why_no_lanes(db, plan, layout, left)?.filter(|_| streams);
                let of_stream = streams.then(|| "there is one file to read".to_owned());
                let otherwise = || match db.dialect().capabilities().concurrent_writers {
                    true => "in this database only a stream's files are shared out".to_owned(),
                    false => "this database takes one writer at a time".to_owned(),
                };
                return Ok(lanes.or(of_stream).or_else(|| Some(otherwise())));
            }
            () if self.size.is_none() || plan.follows() => "the source is not finished files",
            () if streams && !plan.stream.robust => "the stream is not robust",
            () if streams && plan.stream.records_per_second.is_some() => {
                "records_per_second paces the records"
            }
            () if streams && self.past.excludes_writers => "other writers have to be locked out",
            () => match Unordered::of(layout) {
                Err(why) if streams => return Ok(Some(why)),
                _ => return why_one_connection(db, left, plan),
            },
        };
        Ok(Some(why.into()))
    }
}

/// Why a load cannot give each connection files of its own to read, whatever those files are.
pub fn why_no_lanes(
    db: &mut dyn Database,
    plan: &Plan,
    layout: &Layout,
    left: &Leftovers,
) -> Result<Option<String>> {
    Ok(Some(match why_order_matters(plan, layout) {
        _ if plan.operator != Operator::Stream => "only a stream has lanes".into(),
        _ if !plan.stream.robust => "the stream is not robust".into(),
        _ if plan.follows() || !plan.source.opens_side_by_side() => {
            "this source cannot be shared among lanes".into()
        }
        Some(why) => format!("the order of the records matters: {why}"),
        None => return why_one_connection(db, left, plan),
    }))
}
