//! The definition of a table that loses nothing of a source.

use super::scan::{Scanned, scan};
use crate::site::Site;
use crate::site::open_source;
use longshore_database::Dialect;
use longshore_database::apply::{new_columns, resembling};
use longshore_format::Names;
use longshore_format::naming::renamed;
use longshore_format::{Conventions, Kind, Spelling, fold};
use longshore_job::Plan;
use longshore_model::control::Control;
use longshore_model::fault::{Fault, Result};
use longshore_model::name::{Identifier, quote};
use longshore_model::text::abridged;
use std::collections::HashSet;

pub struct NewTable {
    /// Creates the first rule's table.
    pub sql: String,
    /// How the source has to be read for its values to fit.
    pub conventions: Conventions,
    /// For the summary.
    pub notes: Vec<String>,
}

/// Reads all of the source. A pipe's bytes stay in its fallback file for the load, unless this is only
/// a `preview`.
pub fn infer_table(
    site: &Site,
    plan: &Plan,
    dialect: &'static dyn Dialect,
    preview: bool,
    control: &Control,
) -> Result<NewTable> {
    control.live().waiting = Some("reading the source to choose the columns' types".into());
    let location = plan.source.path().unwrap_or_default().into();
    let names = Names { creating: true, takes_all: true, location, ..Names::default() };
    let Scanned { columns, spelling, mut conventions, remarks } =
        scan(open_source(site, plan, preview, control)?, plan, names, dialect, control)?;
    control.live().waiting = None;
    let fields: Vec<_> = columns.iter().map(|it| it.field.clone()).collect();
    let called = renamed(&plan.format, &fields);
    check_names(plan, &fields, &called)?;
    let names = new_columns(dialect, &called);
    let key = plan.rules[0].key.iter().flatten().map(|name| {
        let place = [&called, &fields, &names].into_iter().find_map(|it| resembling(name, it));
        place.ok_or_else(|| no_field(plan, "apply.0.key", name, &called))
    });
    let key = key.collect::<Result<Vec<_>>>()?;

    let (mut lines, mut notes) = (Vec::new(), Vec::new());
    for (place, (column, name)) in columns.iter().zip(&names).enumerate() {
        let (is_key, stored) = (key.contains(&place), stored(dialect, name));
        let kind = match &column.kind {
            // As numbers, the keys 1.1 and 1.10 would be one.
            Kind::Decimal { .. } | Kind::Float64 if is_key && spelling != Spelling::Parquet => {
                &Kind::Text { max_chars: None }
            }
            kind => kind,
        };
        lines.push(format!("{} {}", quote(&stored), dialect.declared(kind, is_key)));
        let is_changed = name != called[place].trim();
        let field = abridged(column.field.trim(), 200);
        if is_changed {
            notes.push(format!("the field {field:?} has the column {stored}, since its own name is too long or reserved"));
        } else if !column.is_named && called[place] == column.field {
            notes.push(format!(
                "the column {stored} is for a field whose name is empty or repeated"
            ));
        }
        // A key that the first records lack is looked for under its own name.
        if is_changed && spelling == Spelling::Json {
            conventions.rename.insert(column.field.clone(), stored);
        }
    }
    if !key.is_empty() {
        let key: Vec<_> = key.iter().map(|place| quote(&stored(dialect, &names[*place]))).collect();
        lines.push(format!("PRIMARY KEY ({})", key.join(", ")));
    }
    let table = &plan.rules[0].table;
    let parts = table.schema.iter().chain([&table.name]);
    let table = parts.map(|part| quote(&dialect.stored_name(part))).collect::<Vec<_>>().join(".");
    let sql = format!("{} (\n  {}\n)", dialect.create_if_absent(&table), lines.join(",\n  "));
    Ok(NewTable { sql, conventions, notes: [remarks, notes].concat() })
}

/// `called` has the names of the `fields` after `format.rename`.
pub fn check_names(plan: &Plan, fields: &[String], called: &[String]) -> Result<()> {
    let mut taken = HashSet::new();
    for name in called {
        let (why, advice) = if name.contains(['\0', '\u{fffd}']) {
            ("is not valid text", "Add --encoding, such as --encoding windows-1252.")
        } else if name.trim().is_empty() {
            ("is empty", "Give the field a name with --rename OLD=NEW.")
        } else if !taken.insert(fold(name)) {
            ("comes twice", "Give each field a name of its own with --rename OLD=NEW.")
        } else {
            continue;
        };
        return Err(
            Fault::job(format!("the field name {:?} {why}", abridged(name, 100))).advise(advice)
        );
    }
    let unused = plan.format.rename.iter().find(|(_, new)| !taken.contains(&fold(new)));
    unused.map_or(Ok(()), |(old, _)| Err(no_field(plan, "format.rename", old, fields)))
}

fn no_field(plan: &Plan, key: &str, name: &str, fields: &[String]) -> Fault {
    let fields = abridged(&fields.join(", "), 300);
    plan.text.mistake(key, format!("the source has no field {name:?}; its fields are {fields}"))
}

/// A name that needs no quotes in SQL is stored as it would be without them.
pub fn stored(dialect: &dyn Dialect, name: &str) -> String {
    let quoted = !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    dialect.stored_name(&Identifier { text: name.to_owned(), quoted })
}
