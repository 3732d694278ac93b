//! An operator as a step uses it: its definition or its template, and what the use adds.

use crate::apply::{SchemaUse, Use};
use crate::attributes::{Attributes, MEANINGFUL};
use crate::lexer::Text;
use crate::mistake::{Mistake, Parsed, Place};
use crate::schema::Schema;
use crate::script::Script;
use crate::values::Values;

/// Each template, the type of its operator, and the prefixes of its variables, strongest first.
const TEMPLATES: [(&str, &str, [&str; 2]); 7] = [
    ("LOAD", "LOAD", ["Load", "Target"]),
    ("UPDATE", "UPDATE", ["Update", "Target"]),
    ("STREAM", "STREAM", ["Stream", "Target"]),
    ("DDL", "DDL", ["DDL", "Target"]),
    ("FILE_READER", "DATACONNECTOR", ["FileReader", "Source"]),
    ("DATACONNECTOR_PRODUCER", "DATACONNECTOR", ["DCP", "Source"]),
    ("ODBC", "ODBC", ["ODBC", "Source"]),
];

pub struct Operator {
    /// In upper case.
    pub kind: Text,
    pub schema: Option<Schema>,
    pub attributes: Attributes,
}

impl Operator {
    pub fn of(used: &Use, script: &Script, values: &Values) -> Parsed<Self> {
        let (name, at) = (&used.name.value, used.name.at());
        let schema = |name: &Text| {
            let found = script.schemas.get(&name.value.to_uppercase()).cloned();
            found.ok_or_else(|| {
                Mistake::new(name.at(), format!("no schema {} is defined", name.value))
            })
        };
        let mut operator = if used.is_template {
            let template = TEMPLATES.iter().find(|template| template.0 == name);
            let (_, kind, prefixes) = template
                .ok_or_else(|| Mistake::unsupported(at, &format!("the template ${name}")))?;
            Self {
                kind: Text::new(*kind, at),
                schema: None,
                attributes: from_variables(kind, prefixes, values, at)?,
            }
        } else {
            let defined = script
                .operators
                .get(name)
                .ok_or_else(|| Mistake::new(at, format!("no operator {name} is defined")))?;
            let schema = defined.schema.as_ref().map(schema).transpose()?;
            Self { kind: defined.kind.clone(), schema, attributes: defined.attributes.clone() }
        };
        operator.attributes.extend(&used.attributes);
        match &used.schema {
            Some(SchemaUse::Named(name)) => operator.schema = Some(schema(name)?),
            Some(SchemaUse::Given(given)) => operator.schema = Some(given.clone()),
            None => {}
        }
        Ok(operator)
    }
}

/// A template's attributes, from variables such as `LoadLogTable`, `TargetLogTable` or `LogTable`.
fn from_variables(
    kind: &str,
    prefixes: &[&str; 2],
    values: &Values,
    at: Place,
) -> Parsed<Attributes> {
    let (targets, sources) = MEANINGFUL.split_at(MEANINGFUL.find("FileName").unwrap_or_default());
    let mut found = Attributes::default();
    for name in
        if matches!(kind, "DATACONNECTOR" | "ODBC") { sources } else { targets }.split_whitespace()
    {
        let spellings =
            [prefixes[0], prefixes[1], ""].map(|prefix| values.ask(&format!("{prefix}{name}")));
        if let Some(value) = spellings.iter().find_map(|variable| values.texts(variable, at)) {
            found.set_quietly(name, value?, at);
        }
    }
    Ok(found)
}
