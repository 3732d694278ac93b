//! A file that lacks a column which the job's last one had.

use longshore_database::Database;
use longshore_database::apply::{Called, Layout, assigned, matching, namesakes};
use longshore_database::ledger::{Ledgers, RunRow};
use longshore_job::{MissingColumns, Plan, Work};
use longshore_model::fault::{Fault, Result};
use longshore_model::text::some_of;

/// Refuses a source that lacks a column which the job's last load had. JSON lines are exempt, since
/// each record has its own keys.
pub fn check(db: &mut dyn Database, plan: &Plan, layout: &Layout) -> Result<()> {
    if layout.is_keyed || !plan.format.by_name {
        return Ok(());
    }
    let Some(last) = last_load(db, plan, layout)? else { return Ok(()) };
    let has =
        |names: &[String], name: &str| matching(name, names.iter().map(String::as_str)).is_some();
    let gone =
        |name: &&String| !has(&layout.fields, name) && !has(&plan.format.ignore_fields, name);
    let fields = &last.detail.fields;
    let called = Called::new(&plan.format, &layout.targets, fields);
    for (rule, bound) in plan.rules.iter().zip(&layout.rules) {
        let table = &layout.targets[bound.target];
        let maps_by_name = rule.mode.inserts() || (rule.mode.updates() && rule.set.is_none());
        let had = namesakes(plan, layout.dialect, table, fields, &called).unwrap_or_default();
        let lost = (0..had.len()).filter(|it| had[*it].is_some_and(|field| gone(&&fields[field])));
        let lost =
            lost.filter(|it| assigned(&bound.values, *it).or(assigned(&bound.set, *it)).is_none());
        let lost: Vec<_> = lost.map(|column| &table.columns[column].name).collect();
        if maps_by_name && rule.missing_columns == MissingColumns::Refuse && !lost.is_empty() {
            let (lost, table) = (some_of(&lost), &table.name);
            let why =
                format!("the source lacks {lost}, which this job's last load into {table} had");
            return Err(Fault::job(why).advise(
                "Correct the file. Or set missing_columns = \"default\" in the rule (for `import`, \
                 --set apply.missing_columns=default): new rows get the default, and others keep their value.",
            ));
        }
    }
    Ok(())
}

/// The latest run that did the same work and wrote rows. Imports into one table share a name, so
/// those with other rules do not count.
fn last_load(db: &mut dyn Database, plan: &Plan, layout: &Layout) -> Result<Option<RunRow>> {
    let work = Work::of(plan);
    let is_it = |RunRow { detail, .. }: &RunRow| {
        let is_same = detail.work.as_ref().is_some_and(|it| it.excludes(&work).is_none());
        detail.counts.inserted + detail.counts.updated > 0
            && detail.tables.targets().eq(layout.targets.iter().map(|table| &table.name))
            && detail.step.as_ref().map_or("", |step| &step.name) == plan.step_name()
            && (work.file.is_some() || is_same)
    };
    Ledgers::find(db)?.latest_that(db, &plan.name, is_it)
}
