//! What a job's own SQL leaves in its session that `session.rs` cannot replay: temporary objects, and
//! settings that a function has made.
//!
//! They are noted in the run's row, in the transaction of the SQL that left them. A new connection is
//! given the settings whose values are known. The job stops if it lacks another, or if it may still
//! use an object that is gone.

pub use super::lost_objects::Remaining;
use super::lost_objects::{first_used, sql_of_rules};
use super::session::{self, settings};
use crate::crash;
use crate::submission::Submission;
use longshore_database::Database;
use longshore_database::ledger::{LeftSetting, Leftovers, RunRow, Stage};
use longshore_job::{Operator, Plan, statements};
use longshore_model::fault::{Cause, Fault, Result};

/// Once these are set, the session may lack the right to make the other settings.
const ROLES: [&str; 2] = ["session_authorization", "role"];

/// The settings that a statement is seen to have made only for its transaction, each with the value
/// that it should have afterwards.
#[derive(Default)]
pub struct LocalSettings(Vec<(String, String)>);

/// What the steps before the one under way have left.
pub fn inherited(submission: &Submission) -> Leftovers {
    submission.step.as_ref().map(|step| step.course.leftovers.clone()).unwrap_or_default()
}

/// [`session::assume`] for the step under way, with the settings that functions have made in earlier steps.
pub fn assume(submission: &Submission, db: &mut dyn Database) -> Result<()> {
    let (job, index) = (submission.context.job, submission.step_index());
    session::assume(db, job, index)?;
    let left = inherited(submission);
    if left.settings.is_empty() {
        return Ok(());
    }
    give_back(submission, db, &left)?;
    session::try_each(db, job.steps[index].first_sql())
}

/// Brings `left` up to date, in the transaction in which the step under way has run the last of `ran`.
/// [`confirm`] has to follow the commit.
pub fn note<'s>(
    submission: &mut Submission,
    db: &mut dyn Database,
    left: &mut Leftovers,
    ran: impl IntoIterator<Item = &'s String>,
) -> Result<LocalSettings> {
    let (job, ran) = (submission.context.job, Vec::from_iter(ran));
    let mut locals = LocalSettings::default();
    if ran.is_empty() {
        return Ok(locals);
    }
    left.objects = db.temporary_objects()?;
    left.lost_objects.retain(|lost| !left.objects.iter().any(|it| it.name == lost.name));

    let mut replay = settings(db, job.sql_before(submission.step_index()));
    replay.extend(settings(db, ran.iter().copied()));
    let all_sql = job.sql_before(job.steps.len()).cloned().chain(job.loads().map(sql_of_rules));
    let own = ran.iter().flat_map(|sql| statements(sql, job.flavor()).unwrap_or_default());
    let local: Vec<_> = own.flat_map(|statement| statement.local_settings()).collect();
    let mut names: Vec<_> = left.settings.keys().cloned().collect();
    for (name, replayed) in db.settings_beyond(&replay, &Vec::from_iter(all_sql).join("\n"))? {
        match replayed.filter(|_| local.contains(&name.to_lowercase())) {
            Some(replayed) => locals.0.push((name, replayed)),
            None => names.push(name),
        }
    }
    for name in names {
        let now = described(submission, &name, db.setting(&name)?, false);
        if left.settings.get(&name).is_none_or(|noted| noted.digest != now.digest) {
            left.settings.insert(name, now);
        }
    }
    Ok(locals)
}

/// Whether all the settings in `left` are known to outlast a commit.
pub fn is_confirmed(left: &Leftovers) -> bool {
    left.settings.values().all(|setting| setting.is_lasting)
}

/// Looks again after the commit, which has ended what was only for the transaction, and stores what
/// has outlasted it.
pub fn confirm(
    submission: &mut Submission,
    db: &mut dyn Database,
    run: &mut RunRow,
    locals: LocalSettings,
) -> Result<()> {
    let mut left = run.detail.leftovers.clone();
    if !left.objects.is_empty() {
        let present = db.temporary_objects()?;
        left.objects.retain(|object| present.contains(object));
    }
    for (name, setting) in left.settings.iter_mut().filter(|(_, it)| !it.is_lasting) {
        *setting = described(submission, name, db.setting(name)?, true);
    }
    for (name, replayed) in locals.0 {
        let value = db.setting(&name)?;
        if value != replayed {
            let setting = described(submission, &name, value, true);
            left.settings.insert(name, setting);
        }
    }
    if left == run.detail.leftovers {
        return Ok(());
    }
    run.detail.leftovers = left;
    db.begin()?;
    run.save(db)?;
    let phase = if run.stage == Stage::Applied { "cleanup" } else { "setup" };
    crash::around(format_args!("{phase}:commit:leftovers"), || db.commit())
}

/// A custom setting may hold anything, so its value stays in this process.
fn described(
    submission: &mut Submission,
    name: &str,
    value: String,
    is_lasting: bool,
) -> LeftSetting {
    let job = submission.context.job;
    let digest = job.sealed_digest(&value);
    let is_open = value.is_empty() || (!name.contains('.') && job.text.conceal(&value) == value);
    submission.setting_values.insert(digest.clone(), value.clone());
    LeftSetting { value: is_open.then_some(value), digest, is_lasting }
}

/// Makes the settings in `left` whose values are known. It follows the replay of the plain ones.
pub fn give_back(submission: &Submission, db: &mut dyn Database, left: &Leftovers) -> Result<()> {
    let mut settings: Vec<_> = left.settings.iter().filter(|(_, it)| it.is_lasting).collect();
    settings.sort_by_key(|(name, _)| ROLES.iter().position(|role| role == name));
    for (name, setting) in settings {
        let value = setting.value.as_ref().or(submission.setting_values.get(&setting.digest));
        let Some(value) = value else { continue };
        if db.setting(name)? != *value {
            set(submission, db, name, Some(value))?;
        }
    }
    Ok(())
}

fn set(
    submission: &Submission,
    db: &mut dyn Database,
    name: &str,
    value: Option<&str>,
) -> Result<()> {
    db.set_setting(name, value).map_err(|fault| match fault.cause {
        Cause::Row | Cause::Database | Cause::Permission => {
            let why =
                format!("the job's SQL changed {name}, and that cannot be done again: {fault}");
            let release = release(submission, None);
            Fault::job(why).advise(format!("Put that right and run the job again. {release}"))
        }
        _ => fault,
    })
}

/// Gives the settings back, and refuses to go on if the session still lacks something that `remaining`
/// may need. `run` is the load's run, if it has begun.
pub fn require(
    submission: &mut Submission,
    db: &mut dyn Database,
    left: &mut Leftovers,
    remaining: Remaining,
    run: Option<&RunRow>,
) -> Result<()> {
    if left.is_empty() {
        return Ok(());
    }
    give_back(submission, db, left)?;
    let release = release(submission, run);
    for (name, setting) in &mut left.settings {
        let mut now = described(submission, name, db.setting(name)?, true);
        if now.digest != setting.digest {
            // The connection may have been given the value, and a plain statement have replaced it.
            set(submission, db, name, None)?;
            now = described(submission, name, db.setting(name)?, true);
        }
        if now.digest != setting.digest {
            return Err(lost_setting(name, setting, &release));
        }
        *setting = now;
    }
    let present = db.temporary_objects()?;
    left.lost_objects.extend(left.objects.extract_if(.., |object| !present.contains(object)));
    let Some(object) = first_used(db, &left.lost_objects, remaining)? else { return Ok(()) };
    let why = format!(
        "the {} {} ended with the connection on which the job's SQL made it, and the rest of the job may use it",
        object.kind, object.name
    );
    Err(Fault::job(why).advise(format!(
        "{release} If only `after` or a step that has not begun uses a temporary table, you can instead \
         begin that SQL by creating the table again. A job that uses ordinary tables can always be resumed."
    )))
}

fn lost_setting(name: &str, setting: &LeftSetting, release: &str) -> Fault {
    let reason = match setting.is_lasting {
        true => "its value is not stored, since it may be a secret",
        false => "that ended too soon to show whether the change was only for its transaction",
    };
    let why =
        format!("the job's SQL changed the setting {name} on an earlier connection; {reason}");
    Fault::job(why).advise(format!(
        "To go on with the value that it was given, run the job with PGOPTIONS='-c {name}=VALUE', or \
         put that in the URL's `options`. {release}"
    ))
}

/// The way out that is always open.
fn release(submission: &Submission, run: Option<&RunRow>) -> String {
    let command = run.map_or_else(
        || format!("`longshore release {}`", submission.context.job.name.shell_word()),
        RunRow::release_command,
    );
    match run {
        Some(run) if run.stage == Stage::Applied => {
            format!("{command} ends the run without the rest of `after`.")
        }
        Some(run) if run.applied > 0 && run.detail.operator != Operator::Stream => {
            format!("Part of the run is applied; {command} abandons the rest.")
        }
        _ => format!("After {command}, the next run does the job's SQL again from the start."),
    }
}

/// Why a second connection could not apply a load's rules as the one that has `left` does.
pub fn why_one_connection(
    db: &mut dyn Database,
    left: &Leftovers,
    plan: &Plan,
) -> Result<Option<String>> {
    if let Some(name) = left.settings.keys().next() {
        return Ok(Some(format!("a function has changed the setting {name} on it")));
    }
    let rules = Remaining { rules: Some(plan), ..Remaining::default() };
    let used = first_used(db, &left.objects, rules)?;
    Ok(used.map(|it| format!("the rules may use the {} {}", it.kind, it.name)))
}
