//! `new_columns = "add"`: giving a column to each field that has none, typed as `import --create` would.

use crate::reading::infer_table::stored;
use crate::reading::messages::{Opened, Start};
use crate::reading::scan::{Scanned, scan};
use crate::site::open_source;
use crate::submission::{Context, Submission};
use longshore_database::Database;
use longshore_database::apply::{Layout, Targets, later_place, matching, new_columns};
use longshore_format::naming::renamed;
use longshore_format::{Cursor, Kind, Names, Records, Step};
use longshore_host::Feed;
use longshore_job::{MissingColumns, NewColumns, Plan};
use longshore_model::control::POLL;
use longshore_model::fault::{Cause, Fault, Result};

/// Whether the source may have fields that its targets lack, or that its first part does.
pub fn may_be_due(plan: &Plan, layout: &Layout, opened: &Opened, start: &Start) -> bool {
    let is_one_part =
        opened.member.is_none() && start.chosen.as_ref().is_none_or(|it| it.len() < 2);
    plan.new_columns() == NewColumns::Add
        && plan.format.by_name
        && opened.fields.is_some()
        && (!layout.strays.is_empty() || layout.is_keyed || !is_one_part)
}

/// Adds the columns. `layout` is that of the first part, whose reader must be closed. Returns the fields
/// that only later parts have.
pub fn add(
    submission: &mut Submission,
    plan: &Plan,
    db: &mut dyn Database,
    layout: &Layout,
    start: &Start,
) -> Result<Vec<String>> {
    let source = Source {
        context: submission.context,
        plan,
        names: Targets::describe(db, plan)?.field_names(plan),
        start,
    };
    let mut fields = layout.fields.clone();
    if !layout.is_keyed && start.chosen.is_some() {
        source.add_headers(&mut fields)?;
    }
    let late = fields[layout.fields.len()..].to_vec();
    let strays = |db: &mut dyn Database, fields: &[String]| {
        let bound = Targets::describe(db, plan)?.bind(plan, fields.to_vec(), None)?;
        Ok::<_, Fault>(bound.strays.iter().map(|field| fields[*field].clone()).collect::<Vec<_>>())
    };
    let known = strays(db, &fields)?;
    if known.is_empty() && !layout.is_keyed {
        return Ok(late);
    }

    // Only the new fields are looked at, so that nothing in the others can be in the way.
    let mut narrowed = plan.clone();
    narrowed.format.ignore_fields.extend(fields.iter().filter(|it| !known.contains(it)).cloned());
    narrowed.rules.iter_mut().for_each(|rule| rule.missing_columns = MissingColumns::Default);
    let Context { control, .. } = submission.context;
    control.live().waiting = Some("reading the source to choose the new columns' types".into());
    let found = scan(source.open()?, &narrowed, source.names.clone(), db.dialect(), control)?;
    control.live().waiting = None;
    let unseen = found
        .columns
        .iter()
        .map(|it| &it.field)
        .filter(|it| matching(it, fields.iter().map(String::as_str)).is_none());
    fields.extend(unseen.cloned().collect::<Vec<_>>());
    for field in strays(db, &fields)? {
        add_one(submission, plan, db, &field, &found)?;
    }
    Ok(late)
}

fn add_one(
    submission: &mut Submission,
    plan: &Plan,
    db: &mut dyn Database,
    field: &str,
    found: &Scanned,
) -> Result<()> {
    const TEXT: Kind = Kind::Text { max_chars: None };
    let dialect = db.dialect();
    let name =
        stored(dialect, &new_columns(dialect, &renamed(&plan.format, &[field.to_owned()]))[0]);
    let kind = found.columns.iter().find(|it| it.field == field).map_or(&TEXT, |it| &it.kind);
    // The job goes on reading as it does, so a column whose values need other settings keeps them as text.
    let own = &found.conventions;
    let needs = match kind {
        Kind::Date | Kind::Timestamp | Kind::TimestampTz => own
            .field_date_formats
            .get(field)
            .or(own.date_format.as_ref())
            .map(|it| format!("date_format = {it:?}")),
        Kind::Integer { .. } | Kind::Decimal { .. } | Kind::Float32 | Kind::Float64 => {
            let marks = [("decimal", &own.decimal), ("thousands", &own.thousands)];
            marks.iter().find_map(|(key, mark)| Some(format!("{key} = {:?}", mark.as_ref()?)))
        }
        _ => None,
    };
    let declared = dialect.declared(if needs.is_some() { &TEXT } else { kind }, false);
    let why = needs
        .map(|key| format!(", since its values need {key} to be read otherwise"))
        .unwrap_or_default();
    let mut done = Vec::new();
    for rule in plan.rules.iter().filter(|rule| rule.new_columns == NewColumns::Add) {
        let Some(table) = db.find(&rule.table)?.filter(|it| !done.contains(it)) else { continue };
        if db.describe(&table)?.view.is_some() {
            let why = format!(
                "the field {field:?} matches no column of {table}, which is a view and cannot be given one"
            );
            return Err(Fault::job(why)
                .advise("Add the column to the view, or list the field in format.ignore_fields."));
        }
        db.add_column(&table, &name, &declared).map_err(|fault| {
            let fault = fault.within(format!("adding the column {name} to {table}"));
            match fault.cause {
                Cause::Database | Cause::Permission => fault.advise(
                    "Have the table's owner add it, or list the field in format.ignore_fields.",
                ),
                _ => fault,
            }
        })?;
        submission
            .run
            .added_columns
            .push(format!("added the column {name} ({declared}) to {table}{why}"));
        done.push(table);
    }
    Ok(())
}

/// The parts that the run is about to read.
struct Source<'a> {
    context: Context<'a>,
    plan: &'a Plan,
    names: Names,
    start: &'a Start,
}

impl Source<'_> {
    fn parts(&self) -> impl Iterator<Item = &str> {
        self.start.chosen.iter().flatten().map(|it| it.delivery.part.name.as_str())
    }

    /// A pipe's bytes stay in its fallback file for the load.
    fn open(&self) -> Result<Feed> {
        let mut feed = open_source(self.context.site, self.plan, false, self.context.control)?;
        if self.start.chosen.is_some() {
            feed.choose(self.parts())?;
        }
        Ok(feed)
    }

    /// Adds to `fields` those that any part has beside them. Only a zip is read past its first header.
    fn add_headers(&self, fields: &mut Vec<String>) -> Result<()> {
        let (format, mut feed) = (&self.plan.format, self.open()?);
        for name in self.parts() {
            feed.choose([name])?;
            let mut records = Records::new(feed, format, self.names.clone(), &Cursor::default())?;
            loop {
                self.context.control.proceed()?;
                let own = match records.read(POLL)? {
                    Step::Part(part) => part.fields.clone(),
                    Step::End => break,
                    _ => continue,
                };
                let taken: Vec<_> = (0..fields.len())
                    .filter_map(|it| later_place(format, fields, it, &own))
                    .collect();
                fields.extend(
                    own.into_iter()
                        .enumerate()
                        .filter(|(at, _)| !taken.contains(at))
                        .map(|it| it.1),
                );
                if !records.is_in_zip() {
                    break;
                }
            }
            feed = records.into_feed();
        }
        Ok(())
    }
}
