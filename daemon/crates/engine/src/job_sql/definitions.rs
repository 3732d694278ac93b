//! Where a job's SQL may hold a definition that commits by itself.
//!
//! After a crash such a statement is run again, since nothing records that it ran. So no change to rows
//! may come before it in its transaction. And `before` has to be taken back by a refusal, and steps that
//! commit together by any fault.

use longshore_database::Database;
use longshore_job::{Definition, Flavor, Job, JobText, statements};
use longshore_model::fault::Result;

/// What a transaction may define.
#[derive(Clone, Copy, PartialEq)]
enum Allowed {
    Nothing,
    /// Only what is absent.
    Additions,
    Anything,
}

/// Refuses SQL with which the job would not be exactly once, before any of it has run.
pub fn admit(db: &mut dyn Database, job: &Job) -> Result<()> {
    let (flavor, mut all) = (job.flavor(), Vec::new());
    if let Some(together) = &job.together {
        check(flavor, (&job.text, "database.before", 0), &together.before, Allowed::Additions)?;
        all.extend(&together.before);
    }
    for step in &job.steps {
        let (key, allowed) = match step.load() {
            Some(_) => ("database.before", Allowed::Additions),
            None if job.together.is_some() => ("sql", Allowed::Nothing),
            None => ("sql", Allowed::Anything),
        };
        check(flavor, (step.text(), key, 0), step.first_sql(), allowed)?;
        for (index, entry) in step.last_sql().chunks(1).enumerate() {
            check(flavor, (step.text(), "database.after", index), entry, Allowed::Anything)?;
        }
        all.extend(step.first_sql().iter().chain(step.last_sql()));
    }
    db.foresee(&all)
}

/// `entries` share a transaction. The first has the place `first` in the list at `key`.
fn check(
    flavor: Flavor,
    (text, key, first): (&JobText, &str, usize),
    entries: &[String],
    allowed: Allowed,
) -> Result<()> {
    let mut has_written = false;
    for (index, sql) in (first..).zip(entries) {
        for statement in statements(sql, flavor).unwrap_or_default() {
            let Some(definition) = statement.definition() else {
                has_written |= !statement.is_setting();
                continue;
            };
            let verb = statement.words[0].to_uppercase();
            let instead = if verb == "TRUNCATE" { "Write DELETE FROM, or move" } else { "Move" };
            let (why, place) = match allowed {
                Allowed::Nothing => ("the steps could not commit together", "another job"),
                Allowed::Additions if definition != Definition::AddsIfAbsent => (
                    "a refused run could not take it back; `before` may only CREATE … IF NOT EXISTS",
                    "a step with `sql`",
                ),
                _ if has_written => (
                    "the statements before it would commit too, and run again after a crash",
                    "the start of a step, or of an entry of `after`",
                ),
                _ => {
                    has_written |= definition == Definition::Fills;
                    continue;
                }
            };
            let why = format!("{verb} commits by itself in this database, so {why}");
            let advice = format!("{instead} the statement to {place}.");
            return Err(text.mistake(&format!("{key}.{index}"), why).advise(advice));
        }
    }
    Ok(())
}
