//! The fields of a producer's records, as `DEFINE SCHEMA` gives them.

use crate::cursor::Cursor;
use crate::lexer::{Kind, Text};
use crate::mistake::{Mistake, Parsed};
use crate::types::SqlType;
use longshore_model::source::MAX_FIELDS;

#[derive(Clone)]
pub enum Schema {
    Columns(Vec<(String, SqlType)>),
    /// The columns of the table of this name.
    Like(Text),
}

impl Schema {
    pub fn parse(cursor: &mut Cursor) -> Parsed<Self> {
        if cursor.sees(&["FROM"]) && cursor.rest.get(1).is_some_and(|token| token.is("SELECT")) {
            return Err(Mistake::unsupported(cursor.at(), "a schema from a SELECT"));
        }
        while cursor.eat_any(&["FROM TABLE", "DELIMITED"]) {}
        if let Some(Kind::Text(_)) = cursor.kind() {
            return cursor.text().map(Self::Like);
        }
        let (at, columns) = (cursor.at(), cursor.group()?.split(","));
        if !(1..=MAX_FIELDS).contains(&columns.len()) {
            return Err(Mistake::new(at, format!("a schema has 1 to {MAX_FIELDS} columns")));
        }
        let column = |mut column: Cursor| {
            let (name, ty) = (column.name("a column's name")?, SqlType::parse(&mut column)?);
            column.finish(", or )").map(|()| (name, ty))
        };
        columns.into_iter().map(column).collect::<Parsed<_>>().map(Self::Columns)
    }
}
