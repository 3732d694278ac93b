//! A script's definitions and steps.

use super::apply::Apply;
use super::attributes::Attributes;
use super::cursor::Cursor;
use super::lexer::{Kind, Text, Token};
use super::types::SqlType;
use super::{Mistake, Parsed, Place};
use std::collections::BTreeMap;

pub struct Script<'a> {
    pub name: Text,
    pub character_set: Option<Text>,
    /// These two are by name in upper case.
    pub schemas: BTreeMap<String, Schema>,
    pub operators: BTreeMap<String, Definition>,
    pub steps: Vec<(Option<String>, Apply<'a>)>,
}

#[derive(Clone)]
pub enum Schema {
    Columns(Vec<(String, SqlType)>),
    /// That of a table.
    Like(Text),
}

pub struct Definition {
    /// In upper case, without PRODUCER or CONSUMER.
    pub kind: Text,
    pub schema: Option<Text>,
    pub attributes: Attributes,
}

impl<'a> Script<'a> {
    pub fn parse(tokens: &'a [Token]) -> Parsed<Self> {
        let mut top = Cursor::new(tokens, Place::START);
        let mut character_set = None;
        if top.eat("USING") {
            top.eat_any(&["CHARACTER", "CHAR"]);
            top.expect("SET")?;
            character_set = Some(named(&mut top, "a character set")?);
        }
        top.expect("DEFINE JOB")?;
        let name = named(&mut top, "the job's name")?;
        description(&mut top)?;
        let mut body = top.group()?;
        while top.eat(";") {}
        top.finish("the end of the script")?;
        let (schemas, operators, steps) = Default::default();
        let mut script = Self { name, character_set, schemas, operators, steps };
        while !body.is_done() {
            if body.eat("DEFINE SCHEMA") {
                let name = body.name("the schema's name")?.to_uppercase();
                script.schemas.insert(name, schema(&mut body)?);
            } else if body.eat("DEFINE OPERATOR") {
                let name = body.name("the operator's name")?.to_uppercase();
                script.operators.insert(name, definition(&mut body)?);
            } else if body.eat("STEP") {
                let name = body.name("the step's name")?;
                let mut step = body.group()?;
                script.steps.push((Some(name), Apply::parse(&mut step)?));
                while step.eat(";") {}
                step.finish("the end of the step")?;
            } else if body.sees(&["APPLY"]) {
                script.steps.push((None, Apply::parse(&mut body)?));
            } else if !body.eat(";") {
                return Err(body.expected("DEFINE SCHEMA, DEFINE OPERATOR, STEP or APPLY"));
            }
        }
        if script.steps.is_empty() {
            return Err(Mistake::new(script.name.at(), "the job has no APPLY"));
        }
        Ok(script)
    }
}

pub fn named(cursor: &mut Cursor, what: &str) -> Parsed<Text> {
    let at = cursor.at();
    Ok(Text::new(cursor.name(what)?, at))
}

fn description(cursor: &mut Cursor) -> Parsed<()> {
    if cursor.eat("DESCRIPTION") { cursor.text().map(drop) } else { Ok(()) }
}

fn schema(cursor: &mut Cursor) -> Parsed<Schema> {
    description(cursor)?;
    if cursor.sees(&["FROM"]) && cursor.rest.get(1).is_some_and(|token| token.is("SELECT")) {
        return Err(Mistake::unsupported(cursor.at(), "a schema from a SELECT"));
    }
    while cursor.eat_any(&["FROM TABLE", "DELIMITED"]) {}
    if let Some(Kind::Text(_)) = cursor.kind() {
        return cursor.text().map(Schema::Like);
    }
    let (at, columns) = (cursor.at(), cursor.group()?.split(","));
    if !(1..=longshore_model::source::MAX_FIELDS).contains(&columns.len()) {
        return Err(Mistake::new(
            at,
            format!("a schema has 1 to {} columns", longshore_model::source::MAX_FIELDS),
        ));
    }
    let column = |mut column: Cursor| {
        let (name, ty) = (column.name("a column's name")?, SqlType::parse(&mut column)?);
        column.finish(", or )").map(|()| (name, ty))
    };
    columns.into_iter().map(column).collect::<Parsed<_>>().map(Schema::Columns)
}

fn definition(cursor: &mut Cursor) -> Parsed<Definition> {
    cursor.try_group();
    description(cursor)?;
    cursor.expect("TYPE")?;
    let mut kind = named(cursor, "the operator's type")?;
    kind.value.make_ascii_uppercase();
    cursor.eat_any(&["PRODUCER", "CONSUMER", "STANDALONE", "FILTER"]);
    let mut definition = Definition { kind, schema: None, attributes: Attributes::default() };
    loop {
        if cursor.eat_any(&["SCHEMA *", "INPUT SCHEMA *", "OUTPUT SCHEMA *"]) {
            definition.schema = None;
        } else if cursor.eat_any(&["SCHEMA", "INPUT SCHEMA", "OUTPUT SCHEMA"]) {
            definition.schema = Some(named(cursor, "a schema's name")?);
        } else if cursor.eat_any(&["ATTRIBUTES", "ATTRS", "ATTR"]) {
            definition.attributes.read(cursor.group()?)?;
        } else if cursor.eat_any(&["EXTERNAL NAME", "MSGCATALOG"]) {
            cursor.text()?;
        } else {
            return Ok(definition);
        }
    }
}
