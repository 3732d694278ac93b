//! An operator's attributes, from its definition, its template's variables and its use.

use super::apply::{SchemaUse, Use};
use super::cursor::Cursor;
use super::expand::Values;
use super::lexer::Text;
use super::script::{Schema, Script};
use super::{Mistake, Parsed, Place};
use std::collections::BTreeMap;

/// The attributes that a template looks for among the variables: all that bear on the result.
pub const MEANINGFUL: &str = "TdpId WorkingDatabase TargetTable ErrorTable ErrorTable1 ErrorTable2 WorkTable \
    LogTable ErrorLimit PauseAcq DropErrorTable DropWorkTable DropLogTable DeleteTask Robust Pack Rate \
    ErrorList FileName DirectoryPath ArchiveDirectoryPath Format TextDelimiter TextDelimiterHex \
    QuotedData OpenQuoteMark CloseQuoteMark EscapeTextDelimiter EscapeQuoteDelimiter SkipRows \
    SkipRowsEveryFile AcceptMissingColumns AcceptExcessColumns TruncateColumnData TrimColumns TrimChar \
    NullColumns IndicatorMode FileList VigilWaitTime VigilStartTime VigilStopTime VigilElapsedTime \
    AccessModuleName AccessModuleInitStr SelectStmt DSNName ConnectString";

/// Those that need no warning: the connection has the credentials, and a file is only ever read.
const UNREMARKABLE: [&str; 4] = ["username", "userpassword", "tdpid", "openmode"];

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

/// By name in lower case, each with its name as written. Reading one takes it away, so that those
/// which are left can be warned of.
#[derive(Clone, Default)]
pub struct Attributes(BTreeMap<String, (Text, Vec<Text>)>);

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
                attributes: Attributes::from_variables(kind, prefixes, values, at)?,
            }
        } else {
            let defined = script
                .operators
                .get(name)
                .ok_or_else(|| Mistake::new(at, format!("no operator {name} is defined")))?;
            let schema = defined.schema.as_ref().map(schema).transpose()?;
            Self { kind: defined.kind.clone(), schema, attributes: defined.attributes.clone() }
        };
        operator.attributes.0.extend(used.attributes.0.clone());
        match &used.schema {
            Some(SchemaUse::Named(name)) => operator.schema = Some(schema(name)?),
            Some(SchemaUse::Given(given)) => operator.schema = Some(given.clone()),
            None => {}
        }
        Ok(operator)
    }
}

impl Attributes {
    /// Reads a list such as `VARCHAR ARRAY X = ['a'], Y = 1, INTEGER Z`.
    pub fn read(&mut self, list: Cursor) -> Parsed<()> {
        for mut item in list.split(",") {
            while item.rest.get(1).is_some_and(|next| !next.is("="))
                && item.eat_any(&["VARCHAR", "CHAR", "CHARACTER", "INTEGER", "INT", "ARRAY"])
            {
            }
            let name = super::script::named(&mut item, "an attribute's name")?;
            if item.eat("=") {
                super::unused::attribute(&name.value, name.at())?;
                self.0.insert(name.value.to_lowercase(), (name, item.texts()?));
            }
            item.finish(", or )")?;
        }
        Ok(())
    }

    fn from_variables(
        kind: &str,
        prefixes: &[&str; 2],
        values: &Values,
        at: Place,
    ) -> Parsed<Self> {
        let (targets, sources) =
            MEANINGFUL.split_at(MEANINGFUL.find("FileName").unwrap_or_default());
        let mut found = BTreeMap::new();
        for name in if matches!(kind, "DATACONNECTOR" | "ODBC") { sources } else { targets }
            .split_whitespace()
        {
            let spellings =
                [prefixes[0], prefixes[1], ""].map(|prefix| values.ask(&format!("{prefix}{name}")));
            if let Some(value) = spellings.iter().find_map(|variable| values.texts(variable, at)) {
                // Variables serve every template of a script, so one that this has no use for is no news.
                found.insert(name.to_lowercase(), (Text::new("", at), value?));
            }
        }
        Ok(Self(found))
    }

    pub fn list(&mut self, name: &str) -> Vec<Text> {
        let values = self.0.remove(&name.to_lowercase()).map(|(_, values)| values);
        values.into_iter().flatten().filter(|text| !text.value.is_empty()).collect()
    }

    pub fn one(&mut self, name: &str) -> Parsed<Option<Text>> {
        let mut values = self.list(name).into_iter();
        match (values.next(), values.next()) {
            (_, Some(second)) => Err(Mistake::new(second.at(), format!("{name} takes one value"))),
            (first, None) => Ok(first),
        }
    }

    /// The value's place among `choices`, each of which may be cut short.
    pub fn choice(&mut self, name: &str, choices: &[&str]) -> Parsed<Option<(usize, Place)>> {
        let Some(text) = self.one(name)? else { return Ok(None) };
        let given = text.value.trim().to_lowercase();
        match choices.iter().position(|choice| choice.to_lowercase().starts_with(&given)) {
            Some(place) => Ok(Some((place, text.at()))),
            None => {
                Err(Mistake::new(text.at(), format!("{name} is one of: {}", choices.join(", "))))
            }
        }
    }

    pub fn flag(&mut self, name: &str) -> Parsed<Option<bool>> {
        Ok(self.choice(name, &["No", "Yes", "Off", "On"])?.map(|(place, _)| place % 2 == 1))
    }

    pub fn number(&mut self, name: &str) -> Parsed<Option<i64>> {
        let parse = |text: Text| {
            let number = text.value.trim().parse::<u32>().map(i64::from);
            number.map_err(|_| Mistake::new(text.at(), format!("{name} is a whole number")))
        };
        self.one(name)?.map(parse).transpose()
    }

    /// Refuses an attribute unless it is unset or the start of one of `harmless`.
    pub fn refuse(&mut self, name: &str, harmless: &[&str]) -> Parsed<()> {
        match self.one(name)? {
            Some(text) if !harmless.iter().any(|it| it.starts_with(&text.value.to_lowercase())) => {
                Err(Mistake::unsupported(text.at(), &format!("{name} = '{}'", text.value)))
            }
            _ => Ok(()),
        }
    }

    /// The names of those that were not read.
    pub fn unused(self) -> impl Iterator<Item = Text> {
        let left = self.0.into_iter().filter(|(key, _)| !UNREMARKABLE.contains(&key.as_str()));
        left.map(|(_, (name, _))| name).filter(|name| !name.value.is_empty())
    }
}
