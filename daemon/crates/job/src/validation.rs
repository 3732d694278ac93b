//! Combinations of keys that make no sense together.

use crate::{Commit, Flavor, JobText, Mode, Operator, Plan, Statement, statements};
use longshore_model::fault::Result;

const MOST_RULES: usize = 500;
const MOST_CONNECTIONS: usize = 64;

impl Plan {
    pub(crate) fn validate(&self) -> Result<()> {
        let require = |holds: bool, key: &str, why: &str| {
            if holds { Ok(()) } else { Err(self.text.mistake(key, why)) }
        };
        self.format
            .validate()
            .map_err(|(key, why)| self.text.mistake(&format!("format.{key}"), why))?;
        let rules = 1..=MOST_RULES;
        let why = format!("a job has 1 to {MOST_RULES} [[apply]] rules");
        require(rules.contains(&self.rules.len()), "apply", &why)?;
        let why = format!("`connections` is a number from 1 to {MOST_CONNECTIONS}");
        let connections = self.connections.unwrap_or(1);
        require((1..=MOST_CONNECTIONS).contains(&connections), "connections", &why)?;
        if self.operator == Operator::Stream {
            require(self.route.is_none(), "route", "a stream has only one route; remove `route`")?;
            let why = "a stream applies records as they come, so it cannot pause before that";
            require(!self.pause_after_acquisition, "pause_after_acquisition", why)?;
            require(self.tables.work.is_empty(), "tables.work", "a stream has no work table")?;
        }
        let why = "a source that never ends needs operator = \"stream\"";
        require(!self.follows() || self.operator == Operator::Stream, "source.follow", why)?;
        require(!self.follows() || self.step.is_none(), "source.follow", "a step has to end")?;
        check_sql(&self.before, "database.before", &self.text, self.flavor())?;
        check_sql(&self.after, "database.after", &self.text, self.flavor())?;
        for (index, rule) in self.rules.iter().enumerate() {
            let require = |holds, key, why| require(holds, &format!("apply.{index}.{key}"), why);
            let replaces = rule.mode == Mode::Replace;
            require(
                self.operator != Operator::Load || rule.mode == Mode::Insert,
                "mode",
                "the load operator only inserts; use operator = \"update\"",
            )?;
            require(
                !replaces || (self.operator != Operator::Stream && self.commit == Commit::Atomic),
                "mode",
                "replace empties and fills the table in one transaction, so it cannot be used \
                 with a stream or with commit = \"checkpointed\"",
            )?;
            require(
                replaces || !rule.allow_empty,
                "allow_empty",
                "this is for mode = \"replace\"",
            )?;
            require(
                replaces || rule.max_deleted.is_none(),
                "max_deleted",
                "this is for mode = \"replace\"",
            )?;
            require(
                rule.row.is_empty() || rule.mode.inserts(),
                "row",
                "`row` is for the modes that insert",
            )?;
            let why = "`set` is for the modes update and upsert; an insert takes `values`";
            require(rule.set.is_none() || rule.mode.updates(), "set", why)?;
            require(
                rule.key.as_ref().is_none_or(|key| !key.is_empty()),
                "key",
                "the key is empty",
            )?;
        }
        Ok(())
    }
}

/// Refuses a list of SQL that cannot be cut into statements, or has one that a job may not run.
pub(crate) fn check_sql(list: &[String], key: &str, text: &JobText, flavor: Flavor) -> Result<()> {
    for (index, sql) in list.iter().enumerate() {
        let mistake = |why: &str| text.mistake(&format!("{key}.{index}"), why);
        let found = statements(sql, flavor).map_err(|why| mistake(&why))?;
        if let Some(why) = found.iter().find_map(Statement::refusal) {
            return Err(mistake(why.as_ref()));
        }
    }
    Ok(())
}
