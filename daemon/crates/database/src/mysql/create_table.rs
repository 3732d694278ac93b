//! What only SHOW CREATE TABLE tells alike on both servers: defaults as SQL, checks and foreign keys.

use longshore_job::{Flavor, tokens};
use std::collections::BTreeMap;
use std::ops::Range;

type Token<'a> = (Range<usize>, &'a str);

/// What may follow a column's default.
const AFTER_DEFAULT: [&str; 7] =
    ["ON", "COMMENT", "CHECK", "INVISIBLE", "AUTO_INCREMENT", "WITHOUT", "COMPRESSED"];

#[derive(Default, Debug, PartialEq)]
pub struct CreateTable {
    /// By column. `None` for a default that means something else in a query, or was not shown whole.
    pub defaults: BTreeMap<String, Option<String>>,
    pub checks: Vec<String>,
    pub foreign_keys: Vec<Reference>,
}

#[derive(Debug, PartialEq)]
pub struct Reference {
    pub columns: Vec<String>,
    /// The parent's name, after its database if that is another.
    pub parent: Vec<String>,
    pub parent_columns: Vec<String>,
}

impl CreateTable {
    pub fn parse(sql: &str) -> Self {
        // What such comments hold does not matter here.
        let sql = &sql.replace("/*!", "/* ").replace("/*M!", "/*  ");
        let (mut table, all) = (Self::default(), tokens(sql, Flavor::Mysql));
        let start = all.iter().position(|it| it.1 == "(").unwrap_or(all.len());
        let mut rest = bracketed(&all[start..]);
        while !rest.is_empty() {
            let length = outermost(rest, &[","]).unwrap_or(rest.len());
            table.add(sql, &rest[..length]);
            rest = rest.get(length + 1..).unwrap_or_default();
        }
        table
    }

    fn add(&mut self, sql: &str, item: &[Token]) {
        let text =
            |tokens: &[Token]| Some(sql[tokens.first()?.0.start..tokens.last()?.0.end].to_owned());
        let after = |word| outermost(item, &[word]).map(|place| &item[place + 1..]);
        self.checks.extend(after("CHECK").and_then(|rest| text(bracketed(rest))));
        if let (Some(own), Some(other)) = (after("FOREIGN"), after("REFERENCES")) {
            let (parent, its) =
                other.split_at(other.iter().position(|it| it.1 == "(").unwrap_or(0));
            self.foreign_keys.push(Reference {
                columns: names(bracketed(&own[1..])),
                parent: names(parent),
                parent_columns: names(bracketed(its)),
            });
        } else if let (Some(column), Some(rest)) = (item.first().and_then(name), after("DEFAULT")) {
            let value = &rest[..outermost(rest, &AFTER_DEFAULT).unwrap_or(rest.len())];
            let Some(default) = text(value).filter(|it| it != "NULL") else { return };
            // It may read another column. And the server shows ? for a character outside its catalog's.
            let reads_columns = !names(value).is_empty() && !default.starts_with("nextval(");
            let is_usable =
                !reads_columns && !default.contains(['?', '\u{fffd}']) && !default.contains("/*");
            self.defaults.insert(column, is_usable.then_some(default));
        }
    }
}

/// The place of the first of `words` that is outside all brackets.
fn outermost(tokens: &[Token], words: &[&str]) -> Option<usize> {
    let mut depth = 0;
    tokens.iter().position(|(_, text)| {
        depth += i32::from(*text == "(") - i32::from(*text == ")");
        depth == 0 && words.contains(text)
    })
}

/// What lies between the `(` that `tokens` start with and its `)`.
fn bracketed<'t, 'a>(tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    outermost(tokens, &[")"]).and_then(|end| tokens.get(1..end)).unwrap_or_default()
}

fn name((_, text): &Token) -> Option<String> {
    let quote = text.get(..1).filter(|it| ["\"", "`"].contains(it))?;
    Some(text[1..text.len() - 1].replace(&quote.repeat(2), quote))
}

fn names(tokens: &[Token]) -> Vec<String> {
    tokens.iter().filter_map(name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn defaults_checks_and_foreign_keys_are_found_among_the_rest() {
        let table = CreateTable::parse(
            r#"CREATE TABLE "a(b" (
              "id" int DEFAULT '-1' /*!80023 INVISIBLE */,
              "e" enum('a,b','DEFAULT') DEFAULT 'a,b' COMMENT 'DEFAULT 3',
              "at" timestamp(3) NULL DEFAULT current_timestamp(3) ON UPDATE current_timestamp(3),
              "p""q" int DEFAULT ("id" + 1) CHECK ("p""q" > (0)),
              "n" int DEFAULT NULL,
              CONSTRAINT "k" FOREIGN KEY ("p""q", "n") REFERENCES "far"."u" ("x", "y") ON DELETE SET DEFAULT
            ) ENGINE=InnoDB DEFAULT CHARSET=latin1"#,
        );

        let defaults =
            Vec::from_iter(table.defaults.iter().map(|(name, it)| (&**name, it.as_deref())));
        let at = Some("current_timestamp(3)");
        assert_eq!(
            defaults,
            [("at", at), ("e", Some("'a,b'")), ("id", Some("'-1'")), ("p\"q", None)]
        );
        assert_eq!(table.checks, [r#""p""q" > (0)"#]);
        let [columns, parent, parent_columns] =
            [["p\"q", "n"], ["far", "u"], ["x", "y"]].map(|it| it.map(String::from).to_vec());
        assert_eq!(table.foreign_keys, [Reference { columns, parent, parent_columns }]);
    }
}
