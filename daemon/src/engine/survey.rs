//! Reading a whole source ahead of its load, to define a table that loses nothing of it.

use super::{Site, workspace};
use crate::control::{Control, POLL};
use crate::fault::{Fault, Result};
use crate::format::{
    Converter, Cursor, Inference, Kind, Names, Part, Records, Shape, Step, Value, jsonl,
};
use crate::job::{Identifier, Plan};
use crate::target::apply::matching;
use crate::target::{Connector, Dialect, IfMissing, quote};
use crate::text::abridged;

/// The statement that creates the first rule's table, unless the table exists. A pipe's bytes stay
/// in its fallback file for the load, unless this is only a `preview`.
pub fn table_definition(
    site: &Site,
    plan: &Plan,
    preview: bool,
    control: &Control,
) -> Result<Option<String>> {
    let rule = &plan.rules[0];
    let mut db =
        Connector::new(plan.database.clone(), control.clone()).connect(IfMissing::Pretend)?;
    if db.find(&rule.table)?.is_some() {
        return Ok(None);
    }
    let dialect = db.dialect();
    drop(db);
    control.live().waiting = Some("reading the source to choose the columns' types".into());
    let mut survey = Survey { site, plan: plan.clone(), preview, control, dialect };
    let mut found = survey.read()?;
    if !found.later_keys.is_empty() {
        survey.plan.format.fields = Some(found.later_keys);
        found = survey.read()?;
    }
    control.live().waiting = None;
    if found.columns.is_empty() {
        return Err(Fault::job("the source is empty, so there are no columns to create")
            .advise("Check the source, or create the table yourself."));
    }
    if let Some(problem) = found.first_problem.as_ref().filter(|_| !found.any_whole) {
        return Err(Fault::job(format!("no record fits the source's header; {problem}")));
    }
    let is_key =
        |name: &str| matching(name, rule.key.iter().flatten().map(String::as_str)).is_some();
    let declared = |name: &str, kind: Kind| match kind {
        // As numbers, the keys 1.1 and 1.10 would be one.
        Kind::Decimal { .. } if is_key(name) => {
            dialect.declared(&Kind::Text { max_chars: None }, true)
        }
        kind => dialect.declared(&kind, is_key(name)),
    };
    let names = || found.columns.iter().map(|(name, _)| name.as_str());
    let mut lines: Vec<_> = (found.columns.iter())
        .map(|(name, inference)| {
            format!("{} {}", column(dialect, name), declared(name, inference.kind()))
        })
        .collect();
    if let Some(key) = &rule.key {
        let named = |name: &String| {
            let place = matching(name, names()).ok_or_else(|| {
                let fields = abridged(&names().collect::<Vec<_>>().join(", "), 300);
                plan.text.mistake(
                    "apply.0.key",
                    format!("the source has no field {name:?}; its fields are {fields}"),
                )
            })?;
            Ok(column(dialect, &found.columns[place].0))
        };
        lines.push(format!(
            "PRIMARY KEY ({})",
            key.iter().map(named).collect::<Result<Vec<_>>>()?.join(", ")
        ));
    }
    let parts = rule.table.schema.iter().chain([&rule.table.name]);
    let table = parts.map(|part| quote(&dialect.stored_name(part))).collect::<Vec<_>>().join(".");
    Ok(Some(format!("{} (\n  {}\n)", dialect.create_if_absent(&table), lines.join(",\n  "))))
}

/// A name that needs no quotes in SQL is stored as it would be without them.
fn column(dialect: &dyn Dialect, field: &str) -> String {
    let text = field.trim().to_owned();
    let quoted = !text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    quote(&dialect.stored_name(&Identifier { text, quoted }))
}

struct Survey<'a> {
    site: &'a Site,
    plan: Plan,
    preview: bool,
    control: &'a Control,
    dialect: &'static dyn Dialect,
}

#[derive(Default)]
struct Found {
    columns: Vec<(String, Inference)>,
    /// All keys of a JSON source, if its first records do not have them all.
    later_keys: Vec<String>,
    any_whole: bool,
    first_problem: Option<String>,
}

impl Survey<'_> {
    fn read(&self) -> Result<Found> {
        let (format, names) = (&self.plan.format, Names { creating: true, ..Names::default() });
        let feed = workspace::open_source(self.site, &self.plan, self.preview, self.control)?;
        let mut records = Records::new(feed, format, names.clone(), &Cursor::default())?;
        let (mut found, mut places, mut fields) = (Found::default(), Vec::new(), Vec::new());
        loop {
            self.control.proceed()?;
            match records.read(POLL)? {
                Step::Part(part) => {
                    if found.columns.is_empty() {
                        (found.columns, fields) = (self.columns(part)?, part.fields.clone());
                    }
                    let place = |name: &str| matching(name, part.fields.iter().map(String::as_str));
                    places = found.columns.iter().map(|(name, _)| place(name)).collect();
                }
                Step::Record(record) => match &record.shape {
                    Shape::Whole => {
                        found.any_whole = true;
                        for ((_, inference), place) in found.columns.iter_mut().zip(&places) {
                            place.iter().for_each(|place| inference.see(record.field(*place)));
                        }
                    }
                    Shape::Broken(problem)
                        if problem.code == jsonl::UNKNOWN_FIELD && format.fields.is_none() =>
                    {
                        let known = fields.len();
                        jsonl::add_keys(record.raw, &names, &mut fields);
                        if fields.len() > known {
                            found.later_keys.clone_from(&fields);
                        }
                    }
                    Shape::Broken(problem) => {
                        found
                            .first_problem
                            .get_or_insert_with(|| format!("line {}: {problem}", record.line));
                    }
                    Shape::Empty => {}
                },
                Step::End => return Ok(found),
                Step::PartEnds { .. } | Step::Idle => {}
            }
        }
    }

    fn columns(&self, part: &Part) -> Result<Vec<(String, Inference)>> {
        let format = &self.plan.format;
        let ignored =
            |name: &str| matching(name, format.ignore_fields.iter().map(String::as_str)).is_some();
        let mut columns: Vec<(String, Inference)> = Vec::new();
        let (mut seen, mut converter) = (std::collections::HashSet::new(), Converter::new(format)?);
        for name in part.fields.iter().filter(|name| !ignored(name)) {
            let refuse = |why: &str| {
                let message =
                    format!("{}: the field name {:?} {why}", part.name, abridged(name, 100));
                Err(Fault::job(message).advise(
                    "Name the fields with format.fields, and set header = false if the first line is a record.",
                ))
            };
            let as_field = crate::format::Field { bytes: name.as_bytes(), quoted: false };
            let mut is =
                |kind| !matches!(converter.convert(&kind, as_field), Err(_) | Ok(Value::Null));
            // Years are common as names, but never as the first.
            let looks_like_data = columns.is_empty() && (is(Kind::Float64) || is(Kind::Timestamp));
            if looks_like_data && format.fields.is_none() && part.spelling == Default::default() {
                return refuse("looks like data");
            }
            if self.dialect.cut_name(name.trim(), 0) != name.trim() {
                return refuse("is too long for a column");
            }
            if name.trim().is_empty() || name.contains(['\0', '\u{fffd}']) {
                return refuse("is empty or not valid text; check format.encoding");
            }
            if !seen.insert(crate::format::fold(name)) {
                return refuse("comes twice");
            }
            let long_decimals = self.dialect.keeps_long_decimals();
            columns
                .push((name.clone(), Inference::new(format, name, part.spelling, long_decimals)?));
        }
        Ok(columns)
    }
}
