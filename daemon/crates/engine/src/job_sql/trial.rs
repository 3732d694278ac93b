//! Running a job's SQL in a transaction that is to be rolled back.
//!
//! A rollback does not take back everything: a sequence that was set, a file that was written, a
//! program that ran, and in some databases a change to a definition. A statement that is seen to do
//! any of that is passed over.

use super::meanings;
use crate::submission::Submission;
use longshore_database::Database;
use longshore_job::{Flavor, Statement, batches, commands, lasting_effect, statements};
use longshore_model::fault::{Cause, Fault, Result, TableError};

pub struct Trial {
    flavor: Flavor,
    /// The trial may not even leave a gap in a sequence. Preventing one may make other sessions
    /// wait.
    spares_sequences: bool,
    /// Statements that change rows are only planned.
    only_plans: bool,
    /// The SQL was written for Teradata.
    pub is_of_script: bool,
    /// What was passed over, and why.
    pub notes: Vec<String>,
}

impl Trial {
    /// For `check`, which may leave no trace.
    pub fn traceless(flavor: Flavor) -> Self {
        Self {
            flavor,
            spares_sequences: true,
            only_plans: false,
            is_of_script: false,
            notes: Vec::new(),
        }
    }

    /// For a run, which may draw from sequences as any attempt that fails does.
    pub fn rehearsal(flavor: Flavor) -> Self {
        Self { spares_sequences: false, ..Self::traceless(flavor) }
    }

    /// For a look at a script's SQL, whose results do not matter. It runs nothing but definitions.
    pub fn planning(flavor: Flavor) -> Self {
        Self { only_plans: true, is_of_script: true, ..Self::rehearsal(flavor) }
    }

    /// `place` names the SQL in a note.
    pub fn script(&mut self, db: &mut dyn Database, sql: &str, place: &str) -> Result<()> {
        for batch in batches(sql, self.flavor) {
            let seen = commands(batch, self.flavor);
            let all = statements(batch, self.flavor).unwrap_or_default();
            if self.is_of_script {
                meanings::check_statements(db, batch, self.flavor)?;
            }
            if self.only_plans && self.plans(db, &all)? {
                continue;
            }
            let defining = all.iter().find(|it| it.definition().is_some());
            defining.map_or(Ok(()), |statement| empty_instead(db, statement))?;
            let lasting = || seen.iter().find_map(|it| lasting_effect(it, self.flavor));
            let effect = match defining.map(|it| it.words[0].to_uppercase()).or_else(lasting) {
                None => db.contain(&seen, self.spares_sequences)?,
                effect => effect,
            };
            match effect {
                None if self.only_plans => match db.tentatively(|db| db.job_script(batch))? {
                    // The rows in the way may be those that an earlier statement would delete.
                    Err(fault)
                        if fault.cause == Cause::Row && fault.message.contains("FOREIGN KEY") =>
                    {
                        self.notes.push(fault.message)
                    }
                    done => done?,
                },
                None => db.job_script(batch)?,
                Some(effect) => self.notes.push(format!(
                    "a statement in {place} was not tried, since a rollback does not undo {effect}"
                )),
            }
        }
        Ok(())
    }

    /// Plans a batch or passes over it. False if it is one of the definitions that have to be run.
    fn plans(&mut self, db: &mut dyn Database, batch: &[Statement]) -> Result<bool> {
        let starts = |it: &Statement, verbs: &[&str]| {
            it.words.first().is_some_and(|verb| verbs.contains(&verb.as_str()))
        };
        // Whether any other definition succeeds may depend on rows that are not changed here.
        let is_cheap = |it: &Statement| {
            let has = |word: &str| it.words.iter().any(|own| own == word);
            starts(it, &["drop"])
                || (starts(it, &["create"]) && !(has("unique") && has("index")))
                || (starts(it, &["alter"]) && has("rename"))
        };
        match batch {
            [only] if starts(only, &["insert", "update", "delete"]) => {
                db.plan_statement(only.text)?
            }
            [only] if starts(only, &["grant", "revoke", "comment", "analyze"]) => {}
            _ if batch.iter().all(|it| is_cheap(it) && it.definition().is_none()) => {
                return Ok(false);
            }
            _ => self.notes.push("a statement was not planned".into()),
        }
        Ok(true)
    }

    /// Adds the first few notes to a fault, since it may come only from a statement having been
    /// passed over.
    pub fn explain(&self, mut fault: Fault) -> Fault {
        fault.message.extend(self.notes.iter().take(3).map(|note| format!("\nnote: {note}")));
        fault
    }
}

/// Deletes the rows of the tables that a statement would truncate or drop, so that the rest of the trial
/// finds them empty.
fn empty_instead(db: &mut dyn Database, statement: &Statement) -> Result<()> {
    if statement.words[0] != "truncate"
        && !statement.words.starts_with(&["drop".into(), "table".into()])
    {
        return Ok(());
    }
    for name in statement.subjects(TableError::MissingTable) {
        // A table that no rollback would fill again is not described.
        let table = db.find(&name)?.and_then(|table| db.describe(&table).ok());
        if let Some(table) = table.filter(|it| !it.reactive) {
            _ = db.tentatively(|db| db.job_script(&format!("DELETE FROM {}", table.name.sql())))?;
        }
    }
    Ok(())
}

/// Runs a job's SQL, in earnest if there is no trial.
pub fn script(
    db: &mut dyn Database,
    sql: &str,
    place: &str,
    trial: Option<&mut Trial>,
) -> Result<()> {
    match trial {
        Some(trial) => trial.script(db, sql, place),
        None => db.job_script(sql),
    }
}

/// Runs some of the job's own SQL. A dry run gives it a trial, and notes what that has passed over.
pub fn if_dry<T>(
    submission: &mut Submission,
    run: impl FnOnce(Option<&mut Trial>) -> Result<T>,
) -> Result<T> {
    let job = submission.context.job;
    let mut trial = job.flags.dry_run.then(|| Trial::rehearsal(job.flavor()));
    let done = run(trial.as_mut());
    trial.into_iter().flat_map(|it| it.notes).for_each(|note| submission.note(note));
    done
}
