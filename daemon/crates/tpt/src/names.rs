//! Tables' names. A Teradata database is a schema.

use super::cursor::Cursor;
use super::lexer::{Kind, Text};
use super::{Flavor, Mistake, Parsed};
use longshore_model::name::quote;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Tables {
    pub flavor: Flavor,
    /// The schema that each name had before it was left out.
    dropped: BTreeMap<String, String>,
    /// The step's `WorkingDatabase`.
    pub default: Option<String>,
}

/// One identifier, as SQL.
pub fn identifier(cursor: &mut Cursor, what: &str) -> Parsed<String> {
    let sql = match cursor.kind() {
        Some(Kind::Word(word)) if word.contains(['#', '$']) => quote(&word.to_lowercase()),
        Some(Kind::Word(word)) => word.clone(),
        Some(Kind::Name(name)) => quote(name),
        _ => return Err(cursor.expected(what)),
    };
    cursor.take();
    Ok(sql)
}

/// Names are the same to Teradata whatever their letter case and quotes.
pub fn is_same(a: &str, b: &str) -> bool {
    a.replace('"', "").eq_ignore_ascii_case(&b.replace('"', ""))
}

impl Tables {
    /// The table's name, as SQL.
    pub fn take(&mut self, cursor: &mut Cursor) -> Parsed<String> {
        let (at, first) = (cursor.at(), identifier(cursor, "a table's name")?);
        let (schema, name) = match cursor.eat(".") {
            true => (Some(first), identifier(cursor, "a table's name")?),
            false => (self.default.clone(), first),
        };
        match schema {
            Some(schema) if self.flavor != Flavor::Sqlite => Ok(format!("{schema}.{name}")),
            Some(schema) => {
                match self.dropped.insert(name.replace('"', "").to_lowercase(), schema.clone()) {
                    Some(other) if !is_same(&other, &schema) => Err(Mistake::new(
                        at,
                        format!(
                            "SQLite has no schemas, so {other}.{name} and {schema}.{name} would be one table"
                        ),
                    )),
                    _ => Ok(name),
                }
            }
            None => Ok(name),
        }
    }

    pub fn in_text(&mut self, text: &Text) -> Parsed<String> {
        let tokens = text.tokens()?;
        let mut cursor = Cursor::new(&tokens, text.at());
        let name = self.take(&mut cursor)?;
        cursor.finish("the end of the table's name").map(|()| name)
    }
}
