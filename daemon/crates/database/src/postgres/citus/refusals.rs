//! What a cluster cannot do as one server would. It is refused before anything is changed.

use crate::ledger::own::OwnTables;
use crate::postgres::connection::Postgres;
use crate::rules::{Layout, assigned};
use crate::{Deferred, Filled, Session, Table};
use longshore_job::{Commit, Operator, Plan};
use longshore_model::fault::{Fault, Result};

/// The name of the first obstacle to loading the table `$1`, or NULL. `$2` says if the job guards it.
const OBSTACLE: &str = "SELECT CASE
    WHEN (SELECT split_part(extversion, '.', 1)::int < 11 FROM pg_extension WHERE extname = 'citus') THEN 'version'
    WHEN (SELECT groupid <> 0 FROM pg_catalog.pg_dist_local_group) THEN 'worker'
    WHEN current_setting('citus.recover_2pc_interval') = '-1' AND current_setting('is_superuser') = 'off' THEN 'recovery'
    WHEN partmethod NOT IN ('h', 'n') THEN 'method'
    WHEN row_security_active(oid) AND EXISTS (SELECT FROM pg_policy WHERE polrelid = logicalrelid AND NOT polpermissive)
        THEN 'policy'
    WHEN $2 = 1 AND NOT pg_has_role(relowner, 'USAGE') THEN 'guard'
    END FROM pg_catalog.pg_dist_partition JOIN pg_class ON oid = logicalrelid WHERE logicalrelid = $1::regclass";

/// Those of the schemas listed in `$1` in which each new table becomes a shard.
const DISTRIBUTED_SCHEMA: &str = "SELECT min(nspname::text) FROM pg_catalog.pg_dist_schema
    JOIN pg_namespace ON oid = schemaid WHERE nspname::text IN (SELECT json_array_elements_text($1::json))";

/// What is wrong, and what to do about it.
type Refusal = (String, &'static str);

impl Postgres {
    pub(in crate::postgres) fn admit_shards(&mut self, layout: &Layout, plan: &Plan) -> Result<()> {
        let refuse = |(why, advice): Refusal| Err(Fault::job(why).advise(advice));
        for (target, table) in layout.targets.iter().enumerate() {
            self.view_of_shards(table)?.map_or(Ok(()), refuse)?;
            if table.shards.is_some() {
                self.obstacle(table, plan)?.or(unfit(table, plan)).map_or(Ok(()), refuse)?;
                past_policies(layout, target).map_or(Ok(()), refuse)?;
                check_rules(layout, target, plan)?;
            }
        }
        self.distributed_schema(layout, plan)?.map_or(Ok(()), refuse)
    }

    /// One whose trigger or rule does the writing is left to that.
    fn view_of_shards(&mut self, table: &Table) -> Result<Option<Refusal>> {
        let through = table.view.as_ref().filter(|view| !view.diverts_any());
        let Some(base) = through.and_then(|view| view.base.as_ref()) else { return Ok(None) };
        Ok(self.is_known_to_citus(base)?.then(|| {
            let why =
                format!("{} is a view of a Citus table, {base}, and cannot be written", table.name);
            (why, "Load that table.")
        }))
    }

    fn obstacle(&mut self, table: &Table, plan: &Plan) -> Result<Option<Refusal>> {
        let name = &table.name;
        let params = [name.sql().into(), u64::from(plan.guard).into()];
        Ok(Some(match self.value(OBSTACLE, &params)?.text() {
            None => return Ok(None),
            Some("version") => (format!("{name} is in a Citus older than 11"), "Upgrade Citus."),
            Some("worker") => (
                format!(
                    "this is a Citus worker, where other loads of {name} would not see the run"
                ),
                "Connect to the coordinator.",
            ),
            Some("recovery") => (
                format!(
                    "citus.recover_2pc_interval is -1, so nobody would finish a commit to {name} after a crash"
                ),
                "Set it, or load as a superuser.",
            ),
            Some("method") => (
                format!("{name} is distributed by range or by appending"),
                "Distribute it by hash.",
            ),
            Some("policy") => (
                format!(
                    "{name} has a RESTRICTIVE policy, which Citus does not enforce on its shards"
                ),
                "Put its condition into the table's other policies.",
            ),
            Some(_) => (
                format!("Citus lets only the owner of {name} put a guard on its shards"),
                "Load as its owner, or leave out guard = true.",
            ),
        }))
    }

    /// Citus lets no other table lie beside those of such a schema, and the ledger must stay on the coordinator.
    fn distributed_schema(&mut self, layout: &Layout, plan: &Plan) -> Result<Option<Refusal>> {
        let has_them = "SELECT to_regclass('pg_catalog.pg_dist_schema')::text";
        if self.citus.is_none() || self.value(has_them, &[])?.text().is_none() {
            return Ok(None);
        }
        let targets: Vec<_> = layout.targets.iter().map(|table| table.name.clone()).collect();
        let own = OwnTables::name(self, plan, &targets)?;
        let tables = targets.iter().chain(own.work_tables()).chain(own.error_tables());
        let schemas = Vec::from_iter(tables.chain([&own.log]).map(|table| &table.schema));
        let found = self.value(DISTRIBUTED_SCHEMA, &[serde_json::json!(schemas).into()])?;
        Ok(found.shown().map(|schema| {
            let advice = "Load a distributed or a reference table, in an ordinary schema.";
            (format!("{schema} is a distributed schema, in which Longshore cannot load"), advice)
        }))
    }
}

fn unfit(table: &Table, plan: &Plan) -> Option<Refusal> {
    table.distant_shards()?;
    let name = &table.name;
    let commits_early = plan.operator == Operator::Stream || plan.commit == Commit::Checkpointed;
    // With a trigger, any deferred constraint of the database is among the `others`.
    let own =
        Deferred { others: table.deferred.others && !table.reactive, ..table.deferred.clone() };
    Some(match () {
        () if own != Deferred::default() => (
            format!(
                "{name} has a deferred constraint, which Citus checks too late to reject a record"
            ),
            "Make the constraint INITIALLY IMMEDIATE.",
        ),
        () if table
            .collations
            .iter()
            .flat_map(|it| &it.collations)
            .any(|it| Some(it.0) == table.placed_by()) =>
        {
            (
                format!(
                    "{name} has a unique index that takes keys for equal which lie on different shards"
                ),
                "Give the index the collation of the distribution column.",
            )
        }
        () if table.skips => (
            format!(
                "{name} has a BEFORE trigger on each row of its shards, so its records cannot be counted"
            ),
            "Do the trigger's work in the rule's `values` or `when`.",
        ),
        () if table.unlogged && commits_early => (
            format!(
                "{name} is unlogged, so a worker's crash would lose rows that a checkpoint has"
            ),
            "Make it a logged table, or load it in one transaction.",
        ),
        () => return None,
    })
}

/// An insert with a query in it reaches a shard by COPY, which goes by no policy.
fn past_policies(layout: &Layout, target: usize) -> Option<Refusal> {
    let (table, mut rules) = (&layout.targets[target], layout.rules_of(target));
    let has_query =
        rules.any(|(_, it)| it.mode.inserts() && (layout.reads_tables || it.periods.is_some()));
    (table.policy.is_some() && has_query).then(|| {
        let why = format!("Citus would not hold the new rows of {} to its row security", table.name);
        (why, "Do without `history` and expressions that read tables, or load as a role that bypasses it.")
    })
}

/// A row must be given a shard, and stays in it.
fn check_rules(layout: &Layout, target: usize, plan: &Plan) -> Result<()> {
    let table = &layout.targets[target];
    let Some(place) = table.placed_by() else { return Ok(()) };
    let (name, column) = (&table.name, &table.columns[place]);
    for (index, rule) in layout.rules_of(target) {
        let mistake = |why: &str, advice: &str| {
            let why = format!("{name} is distributed by {}, {why}", column.name);
            Err(plan.text.mistake(&format!("apply.{index}"), why).advise(advice))
        };
        if assigned(&rule.set, place).is_some() {
            return mistake(
                "which an update cannot change",
                "Put that column into the rule's `key`, or give a `set` without it.",
            );
        }
        if rule.mode.inserts()
            && assigned(&rule.values, place).is_none()
            && column.filled == Filled::Null
        {
            return mistake(
                "which the rule gives no value",
                "Give that column a field, a default or an expression in `values`.",
            );
        }
    }
    Ok(())
}
