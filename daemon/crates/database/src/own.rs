//! A run's work, error and log tables: their names, and how they come and go.
//!
//! Each carries a mark that says what it is for. A table without the right mark is never written
//! to or dropped.

use super::ledger::RunRow;
use super::{CLOSED, Database, MARK, Presence, TableName, checkpoints, rejects};
use longshore_job::{Operator, Plan};
use longshore_model::fault::{Fault, Result};
use longshore_model::name::{Identifier, SqlName};
use longshore_model::state::{self, RunId};
use longshore_model::text::digest;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct OwnTables {
    pub sets: Vec<TableSet>,
    pub log: TableName,
    /// The job names its work tables, so they stay beside its rejects.
    #[serde(default)]
    pub keeps_work: bool,
}

/// One target and the tables that serve it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct TableSet {
    pub target: TableName,
    /// A stream has none.
    pub work: Option<TableName>,
    pub et: TableName,
    pub uv: TableName,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Work,
    Et,
    Uv,
    Log,
}

struct Own<'a> {
    table: &'a TableName,
    role: Role,
    target: &'a TableName,
}

/// What the end of a run does with its tables.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    /// Nothing was rejected.
    Clean,
    /// The error tables stay, and the work tables if the job names them.
    Rejects,
    /// The run leaves nothing behind, its rejects included.
    Abandoned,
}

impl Role {
    fn key(self) -> &'static str {
        match self {
            Self::Work => "work",
            Self::Et => "et",
            Self::Uv => "uv",
            Self::Log => "log",
        }
    }

    fn suffix(self) -> &'static str {
        match self {
            Self::Work => "_WT",
            Self::Et => "_ET",
            Self::Uv => "_UV",
            Self::Log => "_RL",
        }
    }

    fn holds_rejects(self) -> bool {
        matches!(self, Self::Et | Self::Uv)
    }
}

impl Own<'_> {
    /// Error tables outlive their run, so their mark also says whose rejects they hold.
    fn mark(&self) -> String {
        let owner =
            if self.role.holds_rejects() { digest(&self.target.name) } else { "any".into() };
        format!("{MARK}{}:1:{owner}:", self.role.key())
    }

    /// Its whole mark, if the table is there and is this one.
    fn found(&self, db: &mut dyn Database) -> Result<Option<String>> {
        Ok(match db.presence(self.table)? {
            Presence::Marked(mark) if mark.starts_with(&self.mark()) => Some(mark),
            _ => None,
        })
    }

    /// Closes a table that the first release left open to others, if this role may.
    fn adopt(&self, db: &mut dyn Database, found: &str) -> Result<()> {
        if !found.ends_with(CLOSED) && db.stranger_to(self.table)?.is_none() {
            db.adopt(self.table, &format!("{found}{CLOSED}"))?;
        }
        Ok(())
    }

    fn taken(&self, by: &str) -> Fault {
        let (table, key) = (self.table, self.role.key());
        Fault::job(format!("{table}, the {key} table for {}, {by}", self.target))
            .advise(format!("Choose another name with `{key}` under [tables]."))
    }
}

impl OwnTables {
    /// Completes the job's lists with default names. Where another role's table has one of those, this
    /// role's has a few characters more.
    pub fn name(db: &mut dyn Database, plan: &Plan, targets: &[TableName]) -> Result<Self> {
        let (dialect, lists) = (db.dialect(), &plan.tables);
        for (key, list) in [("work", &lists.work), ("et", &lists.et), ("uv", &lists.uv)] {
            if list.len() > targets.len() {
                let (names, targets) = (list.len(), targets.len());
                let why = format!(
                    "`{key}` lists more tables ({names}) than there are targets ({targets})"
                );
                return Err(plan.text.mistake(&format!("tables.{key}"), why));
            }
        }
        let limit = dialect.capabilities().identifier_limit;
        let mut name = |role: Role, chosen: Option<&SqlName>, target: &TableName| {
            let suffixed = |suffix: &str| Identifier {
                text: format!("{}{suffix}", dialect.cut_name(&target.name, suffix.len())),
                quoted: false,
            };
            let mut default = suffixed(role.suffix());
            let usual = TableName { name: dialect.stored_name(&default), ..target.clone() };
            if let Some(own) = db.stranger_to(&usual)?
                && matches!(db.presence(&usual)?, Presence::Marked(_))
            {
                default = suffixed(&format!("{}_{}", role.suffix(), &digest(&own)[..6]));
            }
            let name = dialect.stored_name(chosen.map_or(&default, |chosen| &chosen.name));
            if dialect.cut_name(&name, 0) != name {
                let why = format!("{name} is longer than the database's limit of {limit}");
                return Err(plan.text.mistake(&format!("tables.{}", role.key()), why));
            }
            let schema = chosen.and_then(|chosen| chosen.schema.as_ref());
            let schema = schema.map_or(target.schema.clone(), |schema| dialect.stored_name(schema));
            Ok(TableName { schema, name })
        };
        let sets = targets.iter().enumerate().map(|(i, target)| {
            let staged = plan.operator != Operator::Stream;
            Ok(TableSet {
                target: target.clone(),
                work: staged.then(|| name(Role::Work, lists.work.get(i), target)).transpose()?,
                et: name(Role::Et, lists.et.get(i), target)?,
                uv: name(Role::Uv, lists.uv.get(i), target)?,
            })
        });
        let sets = sets.collect::<Result<_>>()?;
        let log = name(Role::Log, lists.log.as_ref(), &targets[0])?;
        Ok(Self { sets, log, keeps_work: !lists.work.is_empty() })
    }

    /// For a step that loads nothing. Its run has only a row, in this schema.
    pub fn none_in(schema: &str) -> Self {
        let log = TableName { schema: schema.to_owned(), name: String::new() };
        Self { sets: Vec::new(), log, keeps_work: false }
    }

    pub fn targets(&self) -> impl Iterator<Item = &TableName> {
        self.sets.iter().map(|set| &set.target)
    }

    pub fn work_tables(&self) -> impl Iterator<Item = &TableName> {
        self.sets.iter().filter_map(|set| set.work.as_ref())
    }

    pub fn error_tables(&self) -> impl Iterator<Item = &TableName> {
        self.sets.iter().flat_map(|set| [&set.et, &set.uv])
    }

    fn all(&self) -> Vec<Own<'_>> {
        let mut all = Vec::new();
        for TableSet { target, work, et, uv } in &self.sets {
            all.extend(work.iter().map(|table| Own { table, role: Role::Work, target }));
            all.extend([(et, Role::Et), (uv, Role::Uv)].map(|(table, role)| Own {
                table,
                role,
                target,
            }));
        }
        all.extend(self.targets().take(1).map(|target| Own {
            table: &self.log,
            role: Role::Log,
            target,
        }));
        all
    }

    /// Refuses names that collide with each other, or with a table that is not free to use.
    pub fn check_free(&self, db: &mut dyn Database, other_runs: &[RunRow]) -> Result<()> {
        let dialect = db.dialect();
        let same = |a: &TableName, b: &TableName| {
            dialect.same_name(&a.schema, &b.schema) && dialect.same_name(&a.name, &b.name)
        };
        let all = self.all();
        for (index, own) in all.iter().enumerate() {
            if let Some(other) = all[..index].iter().find(|other| same(other.table, own.table)) {
                let (key, target) = (other.role.key(), other.target);
                return Err(own.taken(&format!("collides with the {key} table for {target}")));
            }
            let uses =
                |run: &&RunRow| run.detail.tables.all().iter().any(|o| same(o.table, own.table));
            if let Some(run) = other_runs.iter().find(uses) {
                return Err(own.taken(&format!("is in use by job {}", run.job)));
            }
            match db.presence(own.table)? {
                Presence::Foreign => {
                    return Err(own.taken("exists, and Longshore did not create it"));
                }
                Presence::Marked(mark) if !mark.starts_with(&own.mark()) => {
                    return Err(own.taken("exists, and serves another purpose or another target"));
                }
                Presence::Marked(_) if db.stranger_to(own.table)?.is_some() => {
                    return Err(own.taken("belongs to another role"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Refuses to create tables that would be sent to subscribers, unless the job says that they may.
    pub fn check_unpublished(&self, db: &mut dyn Database, may_publish: bool) -> Result<()> {
        let (all, home) = (self.all(), self.targets().next().unwrap_or(&self.log));
        let schemas: BTreeSet<_> =
            all.iter().map(|own| own.table).chain([home]).map(|table| &table.schema).collect();
        for schema in schemas.into_iter().filter(|_| !may_publish) {
            if let Some(publication) = db.publication_of(schema)? {
                let why = format!(
                    "the publication {publication} would take in Longshore's tables in {schema}, and a \
                     subscriber that lacks them would stop replicating"
                );
                return Err(Fault::job(why).advise(
                    "Publish a list of tables instead. If every consumer takes tables that it does not \
                     know, and may see rejected records, set published = true under [tables].",
                ));
            }
        }
        Ok(())
    }

    /// Closes those of an open run of the first release.
    pub fn adopt(&self, db: &mut dyn Database) -> Result<()> {
        self.all().iter().try_for_each(|own| own.found(db)?.map_or(Ok(()), |it| own.adopt(db, &it)))
    }

    /// Replaces the work and log tables that a finished run left, and keeps its error tables.
    pub fn create(&self, db: &mut dyn Database, work_columns: &str) -> Result<()> {
        for own in self.all() {
            let columns = match own.role {
                Role::Work => work_columns.to_owned(),
                Role::Et | Role::Uv => {
                    rejects::columns(db.dialect().own_types(), own.role == Role::Et)
                }
                Role::Log => checkpoints::columns(db.dialect().own_types()),
            };
            let mark = format!("{}{}", own.mark(), digest(&columns));
            if let Some(found) = own.found(db)? {
                if own.role.holds_rejects() {
                    own.adopt(db, &found)?;
                    continue;
                }
                // A view may pin the old table. It will do as it is, if its columns are the same.
                match db.try_drop(own.table)? {
                    Ok(()) => {}
                    Err(_) if found.starts_with(&mark) => {
                        own.adopt(db, &found)?;
                        db.script(&format!("DELETE FROM {}", own.table.sql()))?;
                        continue;
                    }
                    Err(fault) => return Err(fault.within(format!("replacing {}", own.table))),
                }
            }
            db.create(own.table, &columns, &format!("{mark}{CLOSED}"))
                .map_err(|fault| fault.within(format!("creating {}", own.table)))?;
        }
        Ok(())
    }

    /// Which tables are still there, and the names of those that are not.
    pub fn survey(&self, db: &mut dyn Database) -> Result<(state::OwnTables, Vec<String>)> {
        let (all, mut missing) = (self.all(), Vec::new());
        for own in &all {
            if own.found(db)?.is_none() {
                missing.push(own.table.to_string());
            }
        }
        let left = match missing.len() {
            0 => state::OwnTables::All,
            gone if gone == all.len() => state::OwnTables::None,
            _ => state::OwnTables::Some,
        };
        Ok((left, missing))
    }

    /// Drops what `ending` does not keep. Returns a warning for each table that would not go.
    pub fn remove(
        &self,
        db: &mut dyn Database,
        run: &RunId,
        ending: Ending,
    ) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        for own in self.all() {
            let Some(found) = own.found(db)? else { continue };
            let helps = own.role.holds_rejects() || (own.role == Role::Work && self.keeps_work);
            if ending == Ending::Rejects && helps {
                continue;
            }
            if own.role.holds_rejects() {
                if ending == Ending::Abandoned {
                    own.adopt(db, &found)?;
                    rejects::forget(db, own.table, run, 0)?;
                }
                if !db.is_empty(own.table)? {
                    continue;
                }
            }
            if let Err(fault) = db.try_drop(own.table)? {
                warnings.push(format!("warning: {} was not dropped: {fault}", own.table));
            }
        }
        Ok(warnings)
    }
}
