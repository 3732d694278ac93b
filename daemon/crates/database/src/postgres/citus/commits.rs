//! Making a commit on many nodes look like a commit on one.
//!
//! Citus prepares a transaction on the workers, commits it on the coordinator, and only then commits it on
//! the workers. The coordinator's commit decides: it has the checkpoint, and a row in `pg_dist_transaction`
//! for each prepared part. That leaves two gaps, which this file closes.
//!
//! - A transaction that has written single rows on one worker is not prepared. The worker commits first, and
//!   a crash then leaves its rows without their checkpoint. So every commit is made to take two phases.
//! - If a node dies after the decision, the checkpoint can be seen and some of its rows cannot, until Citus
//!   recovers them. COMMIT then succeeds, with a warning. So whoever may depend on such rows waits for them.

use crate::postgres::citus_state::Predecessor;
use crate::postgres::connection::Postgres;
use crate::postgres::wire::Wire;
use crate::{Datum, Session, literal};
use longshore_model::fault::{Cause, Fault, Result};
use std::time::Duration;

const TWO_PHASES: &str = include_str!("two_phases.sql");

/// The prepared parts of transactions that have committed on the coordinator, and their nodes.
const DECIDED: &str = "SELECT gid, nodename || ':' || nodeport
    FROM pg_catalog.pg_dist_transaction JOIN pg_catalog.pg_dist_node USING (groupid)
    WHERE noderole = 'primary' AND isactive";

/// For each node, whether it has answered, and its prepared transactions or else the error.
const PREPARED: &str = "SELECT nodename || ':' || nodeport, success::int, result
    FROM pg_catalog.pg_dist_node JOIN pg_catalog.run_command_on_all_nodes($$
        SELECT coalesce(string_agg(gid, ' '), '') FROM pg_catalog.pg_prepared_xacts
        WHERE database = current_database() AND gid LIKE 'citus%'$$) USING (nodeid)";

const MAY_RECOVER: &str =
    "SELECT has_function_privilege('pg_catalog.recover_prepared_transactions()', 'EXECUTE')::int";

/// The first and the longest rest between two looks at the workers.
const REST: (Duration, Duration) = (Duration::from_millis(10), Duration::from_secs(1));

impl Postgres {
    pub(in crate::postgres) fn commit_everywhere(&mut self) -> Result<()> {
        self.wire.was_warned();
        let two_phases = literal(TWO_PHASES);
        self.script(&format!("DO {two_phases}; SET LOCAL client_min_messages = warning; COMMIT"))?;
        // Only another attempt can take back what the caller makes of a failed commit.
        let as_lost = |fault: Fault| match fault.is_request() {
            true => fault,
            false => Fault::new(Cause::Connection, fault.message),
        };
        if self.wire.was_warned() { self.await_workers().map_err(as_lost) } else { Ok(()) }
    }

    /// To be called on taking a job. A command that only looks at the job begins nothing, and never waits.
    pub(in crate::postgres) fn expect_predecessor(&mut self) {
        self.citus.iter_mut().for_each(|citus| citus.predecessor = Predecessor::Gone);
    }

    /// Waits before the first transaction, and once more when the run `is_claimed` and a target is written.
    pub(in crate::postgres) fn await_predecessor(&mut self, is_claimed: bool) -> Result<()> {
        let next = if is_claimed { Predecessor::Awaited } else { Predecessor::Followed };
        let is_due = |now| now != next && now != Predecessor::Awaited;
        let Some(now) = self.citus.as_ref().map(|it| it.predecessor).filter(|it| is_due(*it))
        else {
            return Ok(());
        };
        // A part that was prepared and never decided keeps its locks until it is rolled back.
        let has_parts = |node: &Vec<Datum>| node[1].number() == 1 && node[2].text() != Some("");
        if now == Predecessor::Gone && self.query(PREPARED, &[])?.iter().any(has_parts) {
            self.hasten_recovery();
        }
        self.await_workers()?;
        self.citus.iter_mut().for_each(|citus| citus.predecessor = next);
        Ok(())
    }

    /// Returns once no node has a prepared part of a transaction that was decided before the call.
    pub(in crate::postgres) fn await_workers(&mut self) -> Result<()> {
        if self.citus.is_none() {
            return Ok(());
        }
        let (mut parts, mut rest) = (self.query(DECIDED, &[])?, REST.0);
        let waited = loop {
            if let Err(fault) = self.keep_prepared(&mut parts) {
                break Err(fault);
            }
            let Some(part) = parts.first() else { break Ok(()) };
            // A live coordinator process needs no more than a moment to finish its own commit.
            if rest > REST.0 * 2 {
                // Any statement ends a hold-up, so this one comes first.
                self.hasten_recovery();
                let node = part[1].string();
                self.wire.control().hold_up(format!("the node {node} has yet to finish a commit"));
            }
            if let Err(fault) = self.wire.control().keep_waiting() {
                break Err(fault);
            }
            std::thread::sleep(rest);
            rest = REST.1.min(rest * 2);
        };
        self.wire.control().go_on();
        waited
    }

    /// Leaves those of `parts` that are still prepared.
    fn keep_prepared(&mut self, parts: &mut Vec<Vec<Datum>>) -> Result<()> {
        if parts.is_empty() {
            return Ok(());
        }
        for node in self.query(PREPARED, &[])? {
            let (name, answer) = (&node[0], node[2].string());
            if node[1].number() == 0 && parts.iter().any(|part| part[1] == *name) {
                let name = name.string();
                let why =
                    format!("the node {name} may have a commit to finish, and failed: {answer}");
                return Err(Fault::new(Cause::Connection, why));
            }
            let prepared: Vec<_> = answer.split(' ').map(Some).collect();
            parts.retain(|part| part[1] != *name || prepared.contains(&part[0].text()));
        }
        Ok(())
    }

    /// Citus recovers by itself about once a minute, so a failure here only costs time. It takes another
    /// connection, since an open transaction would keep the lock on recovery to its end.
    fn hasten_recovery(&mut self) {
        let may = self.value(MAY_RECOVER, &[]).is_ok_and(|may| may.number() == 1);
        let Some(watch) = self.wire.locks.as_ref().filter(|_| may) else { return };
        let control = self.wire.control().clone();
        if let Ok(mut wire) = Wire::connect(&watch.params, "longshore recovery", control) {
            let sql = "SET lock_timeout = '5s'; SELECT pg_catalog.recover_prepared_transactions()";
            _ = wire.call(async |client| client.batch_execute(sql).await);
        }
    }
}
