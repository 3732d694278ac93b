//! Combinations of keys that make no sense together.

use super::*;
use longshore_model::fault::Result;

const MOST_RULES: usize = 500;

impl Plan {
    pub(super) fn validate(&self) -> Result<()> {
        let require = |holds: bool, key: &str, why: &str| {
            if holds { Ok(()) } else { Err(self.text.mistake(key, why)) }
        };
        self.format
            .validate()
            .map_err(|(key, why)| self.text.mistake(&format!("format.{key}"), why))?;
        let rules = 1..=MOST_RULES;
        let why = format!("a job has 1 to {MOST_RULES} [[apply]] rules");
        require(rules.contains(&self.rules.len()) || self.statements().is_some(), "apply", &why)?;
        if self.operator == Operator::Stream {
            let why = "a stream applies records as they come, so it cannot pause before that";
            require(!self.pause_after_acquisition, "pause_after_acquisition", why)?;
            require(self.tables.work.is_empty(), "tables.work", "a stream has no work table")?;
        }
        let why = "a source that never ends needs operator = \"stream\"";
        require(!self.follows() || self.operator == Operator::Stream, "source.follow", why)?;
        require(!self.follows() || self.step.is_none(), "source.follow", "a step has to end")?;
        let sql = &self.statements().map(|it| it.sql.clone()).unwrap_or_default();
        for (key, statements) in
            [("database.before", &self.before), ("database.after", &self.after), ("sql", sql)]
        {
            for (index, sql) in statements.iter().enumerate() {
                let key = format!("{key}.{index}");
                let found = sql::statements(sql, self.flavor());
                let found = found.map_err(|why| self.text.mistake(&key, why))?;
                if let Some(why) = found.iter().find_map(Statement::refusal) {
                    return Err(self.text.mistake(&key, why));
                }
            }
        }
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
