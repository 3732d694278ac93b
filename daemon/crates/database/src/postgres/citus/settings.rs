//! The session's settings on the coordinator, and those that the workers have to share.

use crate::postgres::connection::Postgres;
use crate::postgres::settings::for_a_while;
use crate::{Session, joined, literal};
use longshore_model::fault::Result;

/// Unless the user has chosen otherwise, a session has one connection to each worker. With more, Citus
/// refuses some orders of statements, and each savepoint and commit costs a message for every shard.
///
/// Citus would pass on the whole of any text with a SET LOCAL in it, so that is on only in [`sharing`].
///
/// An EXPLAIN that asks the nodes would open a second session on the coordinator. The fast planner
/// finds no shard for an equality on a domain, and so no row.
pub const NEEDED: &str = "
    SELECT set_config(name, value, false) FROM pg_catalog.pg_settings JOIN (VALUES
        ('citus.multi_shard_modify_mode', 'sequential'), ('citus.max_intermediate_result_size', '-1')
    ) AS usual (name, value) USING (name) WHERE source = 'default';
    SELECT set_config('citus.propagate_set_commands', 'none', false),
        set_config('citus.enable_ddl_propagation', 'on', false),
        set_config('citus.explain_distributed_queries', 'off', false);
    SELECT set_config('citus.enable_fast_path_router_planner', 'off', false)
    FROM pg_catalog.pg_dist_colocation JOIN pg_catalog.pg_type ON oid = distributioncolumntype
    WHERE typtype = 'd'";

/// What an expression's value, or a statement's patience, may depend on.
const SHARED: [&str; 9] = [
    "TimeZone",
    "DateStyle",
    "IntervalStyle",
    "lc_monetary",
    "lc_numeric",
    "lc_time",
    "bytea_output",
    "lock_timeout",
    "jit",
];

impl Postgres {
    /// Has the workers evaluate expressions as this session would, until the transaction ends.
    pub(in crate::postgres) fn share_session(&mut self) -> Result<()> {
        let custom = self.custom_settings.clone();
        let custom = custom.iter().map(String::as_str).filter(|name| !name.starts_with("citus."));
        self.share_settings(&Vec::from_iter(SHARED.into_iter().chain(custom)))
    }

    pub(in crate::postgres) fn share_settings(&mut self, names: &[&str]) -> Result<()> {
        if self.citus.is_some() { self.script(&sharing(names)) } else { Ok(()) }
    }

    /// Citus turns local execution off for the rest of a transaction that has an EXPLAIN. One that has
    /// read a reference table could then use none again.
    pub(in crate::postgres) fn explain(&mut self, sql: &str) -> Result<()> {
        let explain = format!("EXPLAIN {sql}");
        if self.citus.is_none() {
            return self.query(&explain, &[]).map(drop);
        }
        let before = self.value("SELECT current_setting('citus.enable_local_execution')", &[])?;
        self.query(&explain, &[])?;
        self.query("SELECT set_config('citus.enable_local_execution', $1, true)", &[before])
            .map(drop)
    }

    /// Citus puts a trigger on shards only if asked to. It passes on the whole text that has the statement.
    pub(in crate::postgres) fn create_trigger(&mut self, sql: &str) -> Result<()> {
        if self.citus.is_none() {
            return self.script(sql);
        }
        let (allow, forbid) = for_a_while(&[("citus.enable_unsafe_triggers", "on")]);
        [&allow, sql, &forbid].into_iter().try_for_each(|sql| self.script(sql))
    }

    /// Like [`for_a_while`], on the workers too.
    pub(in crate::postgres) fn everywhere_for_a_while(
        &self,
        settings: &[(&str, &str)],
    ) -> (String, String) {
        let (change, restore) = for_a_while(settings);
        if self.citus.is_none() {
            return (change, restore);
        }
        let share = sharing(&Vec::from_iter(settings.iter().map(|(name, _)| *name)));
        (format!("{change}; {share}"), format!("{restore}; {share}"))
    }
}

/// Gives the workers this session's values, until the transaction ends. A worker that joins it later
/// gets them with its BEGIN.
fn sharing(names: &[&str]) -> String {
    let body = format!(
        "DECLARE name text; BEGIN
            PERFORM set_config('citus.propagate_set_commands', 'local', true);
            FOREACH name IN ARRAY ARRAY[{}] LOOP
                CONTINUE WHEN current_setting(name, true) IS NULL;
                EXECUTE format('SET LOCAL %I = %L', name, current_setting(name));
            END LOOP;
            PERFORM set_config('citus.propagate_set_commands', 'none', true);
        END",
        joined(names.iter().map(|name| literal(name)), ", ")
    );
    format!("DO {}", literal(&body))
}
