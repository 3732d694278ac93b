//! Reading a whole source ahead of its load, to define a table that loses nothing of it.

use crate::site::{Site, open_source};
use longshore_database::apply::matching;
use longshore_database::{Connector, Dialect, IfMissing};
use longshore_format::{
    Converter, Cursor, Field, Inference, Kind, Names, Part, Record, Records, RowText, Shape, Step,
    Value, fold, jsonl,
};
use longshore_job::Plan;
use longshore_model::control::{Control, POLL};
use longshore_model::fault::{Fault, Result};
use longshore_model::name::{Identifier, quote};
use longshore_model::text::abridged;
use std::collections::HashSet;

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
    let found = Scan { site, plan, preview, control, dialect }.read()?;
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

struct Scan<'a> {
    site: &'a Site,
    plan: &'a Plan,
    preview: bool,
    control: &'a Control,
    dialect: &'static dyn Dialect,
}

#[derive(Default)]
struct Found {
    columns: Vec<(String, Inference)>,
    /// Their names, folded.
    taken: HashSet<String>,
    /// The keys of a JSON source, and for each its column unless it is ignored.
    keys: (jsonl::KeyList, Vec<Option<usize>>),
    any_whole: bool,
    first_problem: Option<String>,
}

impl Scan<'_> {
    fn read(&self) -> Result<Found> {
        let (format, names) = (&self.plan.format, Names { creating: true, ..Names::default() });
        let feed = open_source(self.site, self.plan, self.preview, self.control)?;
        let mut records = Records::new(feed, format, names, &Cursor::default())?;
        let (mut found, mut places, mut current) = (Found::default(), Vec::new(), None::<Part>);
        let mut text = RowText::default();
        loop {
            self.control.proceed()?;
            match records.read(POLL)?.with_text(&mut text) {
                Step::Part(part) => {
                    if current.is_none() {
                        for (place, name) in part.fields.iter().enumerate() {
                            let column = self.add_column(&mut found, part, name)?;
                            places.extend(column.map(|_| Some(place)));
                            found.keys.0.place(name, &[])?;
                            found.keys.1.push(column);
                        }
                    } else if current.as_ref().is_some_and(|last| last.fields != part.fields) {
                        let fields = part.fields.iter().map(String::as_str);
                        let columns = found.columns.iter();
                        places = columns.map(|(name, _)| matching(name, fields.clone())).collect();
                    }
                    current = Some(part.clone());
                }
                Step::Record(record) => match (&record.shape, &current) {
                    (Shape::Whole, _) => {
                        found.any_whole = true;
                        for ((_, inference), place) in found.columns.iter_mut().zip(&places) {
                            let given = place.iter().filter(|place| !record.is_absent(**place));
                            given.for_each(|place| inference.see(record.field(*place)));
                        }
                    }
                    (Shape::Broken(problem), Some(part))
                        if problem.code == jsonl::UNKNOWN_FIELD && format.fields.is_none() =>
                    {
                        self.see_members(&mut found, part, &record)?;
                    }
                    (Shape::Broken(problem), _) => {
                        found
                            .first_problem
                            .get_or_insert_with(|| format!("line {}: {problem}", record.line));
                    }
                    (Shape::Empty, _) => {}
                },
                Step::End => return Ok(found),
                Step::Row(_) | Step::PartEnds { .. } | Step::Idle => {}
            }
        }
    }

    /// Takes a JSON record with a key that the first records lack.
    fn see_members(&self, found: &mut Found, part: &Part, record: &Record) -> Result<()> {
        found.any_whole = true;
        for (key, json) in jsonl::members_of(record.raw) {
            let place = (found.keys.0.place(&key, &[])).map_err(|fault| {
                fault.within(format_args!("{}, line {}", part.name, record.line))
            })?;
            if place == found.keys.1.len() {
                let column = self.add_column(found, part, &key)?;
                found.keys.1.push(column);
            }
            if let Some(column) = found.keys.1[place] {
                found.columns[column].1.see(Field { bytes: json.as_bytes(), quoted: false });
            }
        }
        Ok(())
    }

    /// Returns its place, or `None` if the field is ignored.
    fn add_column(&self, found: &mut Found, part: &Part, name: &str) -> Result<Option<usize>> {
        let format = &self.plan.format;
        if matching(name, format.ignore_fields.iter().map(String::as_str)).is_some() {
            return Ok(None);
        }
        let refuse = |why: &str| {
            let message = format!("{}: the field name {:?} {why}", part.name, abridged(name, 100));
            Err(Fault::job(message).advise(
                "Name the fields with format.fields, and set header = false if the first line is a record.",
            ))
        };
        // Years are common as names, but never as the first.
        if found.columns.is_empty()
            && format.fields.is_none()
            && part.spelling == Default::default()
        {
            let (mut converter, field) =
                (Converter::new(format)?, Field { bytes: name.as_bytes(), quoted: false });
            let mut is =
                |kind| !matches!(converter.convert(&kind, field), Err(_) | Ok(Value::Null));
            if is(Kind::Float64) || is(Kind::Timestamp) {
                return refuse("looks like data");
            }
        }
        if self.dialect.cut_name(name.trim(), 0) != name.trim() {
            return refuse("is too long for a column");
        }
        if name.trim().is_empty() || name.contains(['\0', '\u{fffd}']) {
            return refuse("is empty or not valid text; check format.encoding");
        }
        if !found.taken.insert(fold(name)) {
            return refuse("comes twice");
        }
        let long_decimals = self.dialect.capabilities().keeps_long_decimals;
        found
            .columns
            .push((name.into(), Inference::new(format, name, part.spelling, long_decimals)?));
        Ok(Some(found.columns.len() - 1))
    }
}
