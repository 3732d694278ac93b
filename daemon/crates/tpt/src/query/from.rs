//! The FROM clause.

use super::Translator;
use super::relation::{Relation, Role, folded, listed};
use super::select::starts_query;
use crate::cursor::Cursor;
use crate::mistake::{Mistake, Parsed};
use longshore_job::Flavor;

/// Teradata's own databases.
const SYSTEM: [&str; 4] = ["DBC", "SYS_CALENDAR", "SYSLIB", "TD_SYSFNLIB"];

const JOINS: [&str; 9] = [
    "JOIN",
    "INNER JOIN",
    "LEFT JOIN",
    "LEFT OUTER JOIN",
    "RIGHT JOIN",
    "RIGHT OUTER JOIN",
    "FULL JOIN",
    "FULL OUTER JOIN",
    "CROSS JOIN",
];

impl Translator<'_> {
    pub(super) fn relations(&mut self, cursor: &mut Cursor) -> Parsed<String> {
        // A SELECT in a union needs a table, so this is how scripts get one row for a header.
        let mut ahead = *cursor;
        if ahead.eat("SYS_CALENDAR . CALENDAR WHERE CALENDAR_DATE =")
            && ahead.eat_any(&["CURRENT_DATE", "DATE"])
            && (ahead.is_done() || ahead.sees(&["UNION"]))
        {
            *cursor = ahead;
            return Ok("(SELECT CURRENT_DATE AS calendar_date) AS calendar".into());
        }
        let at = cursor.at();
        let joined = self.list(cursor, Self::joined)?;
        // SQLite would join to all that stands before the comma.
        let is_outer = |it: &String| [" RIGHT ", " FULL "].iter().any(|word| it.contains(word));
        if self.is_sqlite() && joined[1..].iter().any(is_outer) {
            return Err(super::refusal(at, "a RIGHT or FULL JOIN after a comma"));
        }
        Ok(joined.join(", "))
    }

    fn joined(&mut self, cursor: &mut Cursor) -> Parsed<String> {
        let mut sql = self.relation(cursor)?;
        while let Some(join) = JOINS.iter().find(|it| cursor.eat(it)) {
            sql += &format!(" {join} {}", self.relation(cursor)?);
            if *join != "CROSS JOIN" {
                cursor.expect("ON")?;
                sql += &format!(" ON {}", self.expression(cursor)?.sql);
            }
        }
        Ok(sql)
    }

    fn relation(&mut self, cursor: &mut Cursor) -> Parsed<String> {
        let at = cursor.at();
        let (sql, mut relation) = match cursor.try_group() {
            Some(inner) if starts_query(inner) => {
                (format!("({})", self.query(inner, Role::Table)?), self.yielded.clone())
            }
            Some(mut inner) => {
                let sql = self.deeper(at, |this| this.joined(&mut inner))?;
                return inner.finish("JOIN or )").map(|()| format!("({sql})"));
            }
            None => {
                let table = self.table(cursor)?;
                let called = folded(&table);
                let named = self.named.iter().rfind(|it| it.called == called).cloned();
                let tables = vec![called.clone()];
                (table, named.unwrap_or(Relation { called, tables, columns: Vec::new() }))
            }
        };
        if { *cursor }.try_group().is_some() {
            return Err(super::refusal(at, "a table function"));
        }
        let Some(alias) = self.alias(cursor)? else {
            self.scope.push(relation);
            return Ok(sql);
        };
        let names = self.column_names(cursor)?;
        relation.rename(&names);
        self.scope.push(Relation { called: folded(&alias), ..relation });
        Ok(format!("{sql} AS {alias}{}", listed(&names)))
    }

    pub(super) fn table(&mut self, cursor: &mut Cursor) -> Parsed<String> {
        let first = { *cursor }.named("a table's name")?;
        let is_qualified = cursor.rest.get(1).is_some_and(|it| it.is("."));
        if is_qualified && SYSTEM.iter().any(|it| it.eq_ignore_ascii_case(&first.value)) {
            let why = format!(
                "{} is a database of Teradata's own, which the source does not have; select from \
                 a table or a view of yours",
                first.value
            );
            return Err(Mistake::new(first.at(), why));
        }
        if !is_qualified
            && self.named.iter().any(|it| it.called.to_lowercase() == first.value.to_lowercase())
        {
            return self.name(cursor, "a table's name");
        }
        let table = self.tables.take(cursor)?;
        match self.tables.flavor {
            Flavor::Mysql if table.contains('`') || table.contains("\"\"") => {
                Err(super::refusal(first.at(), "a table with a quote in its name"))
            }
            Flavor::Mysql => Ok(table.replace('"', "`")),
            _ => Ok(table),
        }
    }
}
