//! A `[[check]]`: a query that has to find no row before a load may commit.

use crate::sql::Kind;
use crate::{Flavor, JobText, statements};
use longshore_model::fault::{Fault, Result};
use serde::Deserialize;

const MOST_CHECKS: usize = 200;
/// A query with one of these words changes something, or locks rows in order to.
const WRITING: [&str; 5] = ["insert", "update", "delete", "merge", "into"];
/// SQL Server needs no `;` before another statement.
const TRANSACT: [&str; 12] = [
    "alter", "create", "dbcc", "deny", "drop", "exec", "execute", "grant", "revoke", "set",
    "truncate", "use",
];

#[derive(Clone)]
pub struct Check {
    pub name: String,
    /// One query, without its `;`.
    pub sql: String,
    index: usize,
    text: JobText,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CheckKeys {
    name: Option<String>,
    sql: String,
}

impl Check {
    pub(crate) fn parse_all(
        all: Option<Vec<CheckKeys>>,
        text: &JobText,
        flavor: Flavor,
    ) -> Result<Vec<Self>> {
        let all = all.unwrap_or_default();
        if all.len() > MOST_CHECKS {
            return Err(text.mistake("check", format!("at most {MOST_CHECKS} checks go together")));
        }
        let each = all.into_iter().enumerate().map(|(index, CheckKeys { name, sql })| {
            let name = name.unwrap_or_else(|| (index + 1).to_string());
            let check = Self { name, sql: String::new(), index, text: text.clone() };
            let sql = only_query(&sql, flavor).map_err(|why| check.mistake(&why))?.to_owned();
            Ok(Self { sql, ..check })
        });
        each.collect()
    }

    /// A fault of the check itself, shown at its line.
    pub fn mistake(&self, why: &str) -> Fault {
        let (key, name) = (format!("check.{}.sql", self.index), &self.name);
        self.text.mistake(&key, format!("check {name:?}: {why}"))
    }
}

fn only_query(sql: &str, flavor: Flavor) -> Result<&str, String> {
    let all = statements(sql, flavor)?;
    let [query] = &all[..] else {
        return Err("it has to be one query, which returns the rows that are wrong".into());
    };
    let tokens = query.tokens();
    let verb = tokens.iter().find(|it| !it.is("("));
    if !verb.is_some_and(|it| it.is_any(&["select", "with", "values", "table"])) {
        return Err("it is not a query; write a SELECT of the rows that are wrong".into());
    }
    // After a dot or AS, such a word is a name.
    let words =
        tokens.windows(2).filter(|it| it[1].kind == Kind::Word && !it[0].is_any(&[".", "as"]));
    let others = if flavor == Flavor::Mssql { &TRANSACT[..] } else { &[] };
    match words.map(|it| it[1]).find(|it| it.is_any(&WRITING) || it.is_any(others)) {
        Some(word) => {
            Err(format!("it has {}, and a check may only read", word.text.to_uppercase()))
        }
        None => query.refusal().map_or(Ok(query.text), Err),
    }
}
