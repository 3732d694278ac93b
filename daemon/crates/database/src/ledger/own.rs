//! How a run's work, error and log tables come and go.
//!
//! Each carries a mark that says what it is for. A table without the right mark is never written
//! to or dropped. Creating and removing go by what is there, so either can be repeated after it was
//! cut off half way.

use super::own_names::{Own, Role};
pub use super::own_names::{OwnTables, TableSet, chosen_schema};
use super::run_row::RunRow;
use super::{checkpoints, rejects};
use crate::rules::WorkDefinition;
use crate::{CLOSED, Database, MARK, Presence, TableName};
use longshore_model::fault::{Fault, Result};
use longshore_model::state::{self, RunId};
use longshore_model::text::digest;
use serde_json::json;
use std::collections::BTreeSet;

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
        let all = self.all();
        let schemas: BTreeSet<_> =
            all.iter().map(|own| &*own.table.schema).chain([self.home()]).collect();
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
    pub fn create(&self, db: &mut dyn Database, work: &WorkDefinition) -> Result<()> {
        if self.are_put_off {
            let mut kept = self.all().into_iter().filter(|own| own.role.holds_rejects());
            return kept.try_for_each(|own| own.found(db)?.map_or(Ok(()), |it| own.adopt(db, &it)));
        }
        for own in self.all() {
            let placement = work.beside(own.target).filter(|_| own.role == Role::Work);
            let columns = match own.role {
                Role::Work => placement.map_or_else(|| work.to_string(), |it| it.columns(work)),
                Role::Et | Role::Uv => {
                    rejects::columns(db.dialect().own_types(), own.role == Role::Et)
                }
                Role::Log => checkpoints::columns(db.dialect()),
                Role::Successor => {
                    db.create_successor(own.target, own.table, &format!("{}{CLOSED}", own.mark()))
                        .map_err(|fault| fault.within(format!("creating {}", own.table)))?;
                    continue;
                }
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
                .and_then(|()| placement.map_or(Ok(()), |it| db.lay_beside(own.table, it)))
                .map_err(|fault| fault.within(format!("creating {}", own.table)))?;
        }
        Ok(())
    }

    pub fn has_log(&self, db: &mut dyn Database) -> Result<bool> {
        Ok(!self.sets.is_empty()
            && !self.are_put_off
            && matches!(db.presence(&self.log)?, Presence::Marked(_)))
    }

    /// Which tables are still there, and the names of those that are not.
    pub fn survey(&self, db: &mut dyn Database) -> Result<(state::OwnTables, Vec<String>)> {
        if self.are_put_off {
            return Ok((state::OwnTables::None, Vec::new()));
        }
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

impl RunRow {
    /// Frees the targets of a run that will not go on, and removes its tables. Returns any warnings.
    ///
    /// Where a DROP commits by itself, the row first says that the run has no tables. After a crash the
    /// run is then not taken for one that has lost some of them, nor resumed with what is left.
    pub fn dismantle(&self, db: &mut dyn Database, ending: Ending) -> Result<Vec<String>> {
        if !db.dialect().capabilities().transactional_ddl {
            let mut detail = self.detail.clone();
            detail.tables.are_put_off = true;
            self.update(db, ", detail = $5", &[json!(detail).into()])?;
        }
        self.detail.tables.targets().try_for_each(|target| db.detach(target, &self.id))?;
        self.detail.tables.remove(db, &self.id, ending)
    }
}
