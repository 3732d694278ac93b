//! A query's clauses.

use super::relation::{Relation, Role, folded, listed};
use super::value::{Type, Value};
use super::{Translator, refusal};
use crate::cursor::Cursor;
use crate::lexer::Kind;
use crate::mistake::{Mistake, Parsed, Place};
use longshore_job::Flavor;
use std::collections::HashSet;

/// The words that may follow a column or a table, and so are not its alias.
const FOLLOWERS: [&str; 21] = [
    "FROM",
    "WHERE",
    "GROUP",
    "HAVING",
    "ORDER",
    "UNION",
    "EXCEPT",
    "MINUS",
    "INTERSECT",
    "ON",
    "JOIN",
    "INNER",
    "LEFT",
    "RIGHT",
    "FULL",
    "CROSS",
    "QUALIFY",
    "SAMPLE",
    "WITH",
    "EXPAND",
    "FOR",
];

const AFTER_LIST: [&str; 7] = ["FROM", "WHERE", "ORDER", "UNION", "EXCEPT", "MINUS", "INTERSECT"];

pub const IN_SUBQUERY: &str = "a subquery's FORMAT, or the spaces of its CHAR, would be lost here; \
    write that cast in the outermost SELECT";

/// An entry of a SELECT's list.
pub struct Item {
    value: Value,
    alias: Option<String>,
    is_star: bool,
}

struct Branch {
    sql: String,
    /// The LIMIT that stands for its TOP.
    limit: Option<u64>,
    /// Of each column that is text of a known length. Empty if it has a star.
    lengths: Vec<Option<usize>>,
    yielded: Relation,
    /// Each entry of its list that was given its padding, before and after.
    respelled: Vec<(String, String)>,
}

pub fn starts_query(cursor: Cursor) -> bool {
    cursor.sees(&["SELECT", "SEL", "WITH"])
}

impl Translator<'_> {
    pub(super) fn query(&mut self, mut cursor: Cursor, role: Role) -> Parsed<String> {
        let (at, named) = (cursor.at(), self.named.len());
        let mut sql = self.deeper(at, |this| this.with(&mut cursor))?;
        let first = self.deeper(at, |this| this.branch(&mut cursor, &[], role))?;
        sql += &first.sql;
        let mut operators = HashSet::new();
        while let Some(operator) =
            ["UNION", "EXCEPT", "MINUS", "INTERSECT"].into_iter().find(|it| cursor.eat(it))
        {
            let (at, all) = (cursor.at(), if cursor.eat("ALL") { " ALL" } else { "" });
            let next = self.deeper(at, |this| this.branch(&mut cursor, &first.lengths, role))?;
            operators.insert(operator);
            if first.limit.or(next.limit).is_some() {
                return Err(refusal(at, &format!("TOP beside {operator}")));
            }
            // SQLite would not take INTERSECT first.
            if operators.len() > 1 && operators.contains("INTERSECT") {
                return Err(refusal(at, "INTERSECT beside another set operator"));
            }
            sql += &format!(" {}{all} {}", operator.replace("MINUS", "EXCEPT"), next.sql);
        }
        if cursor.eat("ORDER BY") {
            sql += &format!(" ORDER BY {}", self.order(&mut cursor, &first.respelled)?);
        }
        sql.extend(first.limit.map(|rows| format!(" LIMIT {rows}")));
        if cursor.sees(&["QUALIFY", "SAMPLE", "EXPAND", "WITH", "FOR"]) {
            return Err(refusal(cursor.at(), &cursor.rest[0].shown().to_uppercase()));
        }
        cursor.finish("the end of the query")?;
        self.named.truncate(named);
        self.yielded = first.yielded;
        self.spend(&sql, at).map(|()| sql)
    }

    fn with(&mut self, cursor: &mut Cursor) -> Parsed<String> {
        if !cursor.eat("WITH") {
            return Ok(String::new());
        }
        if cursor.sees(&["RECURSIVE"]) {
            return Err(refusal(cursor.at(), "WITH RECURSIVE"));
        }
        let queries = self.list(cursor, |this, cursor| {
            let (name, names) = (this.name(cursor, "a name")?, this.column_names(cursor)?);
            cursor.expect("AS")?;
            let query = this.query(cursor.group()?, Role::Table)?;
            this.yielded.rename(&names);
            this.named.push(Relation { called: folded(&name), ..this.yielded.clone() });
            Ok(format!("{name}{} AS ({query})", listed(&names)))
        })?;
        Ok(format!("WITH {} ", queries.join(", ")))
    }

    /// One SELECT. Teradata gives each column of a union the length that it has in the `first`.
    fn branch(
        &mut self,
        cursor: &mut Cursor,
        first: &[Option<usize>],
        role: Role,
    ) -> Parsed<Branch> {
        if let Some(mut inner) = cursor.try_group() {
            let branch = self.deeper(inner.at(), |this| this.branch(&mut inner, first, role))?;
            return inner.finish(")").map(|()| branch);
        }
        if !cursor.eat_any(&["SELECT", "SEL"]) {
            return Err(cursor.expected("SELECT"));
        }
        let mut sql =
            String::from(if cursor.eat("DISTINCT") { "SELECT DISTINCT" } else { "SELECT" });
        cursor.eat("ALL");
        let mut limit = top(cursor)?;
        if self.tables.flavor == Flavor::Mssql {
            sql.extend(limit.take().map(|rows| format!(" TOP {rows}")));
        }
        // The list may use what its subqueries yield, so they are read first.
        let (at, mut list) = (cursor.at(), cursor.until(&AFTER_LIST));
        let outer = self.scope.len();
        let from = cursor.eat("FROM").then(|| self.relations(cursor)).transpose()?;
        let items = self.list(&mut list, Self::item)?;
        list.finish(", or FROM")?;
        if role != Role::Result {
            self.note_reshaped(&items, at)?;
        }
        let lengths = match items.iter().any(|it| it.is_star) {
            true => Vec::new(),
            false => items.iter().map(|it| it.value.length).collect(),
        };
        let first = if lengths.is_empty() { &[] } else { first };
        if first.iter().any(Option::is_some) {
            self.require_dialect(at, "a union that starts with a string")?;
        }
        sql += &format!(" {}", self.outputs(&items, first, role));
        sql.extend(from.map(|it| format!(" FROM {it}")));
        // Teradata takes these in any order.
        let mut clauses = [("WHERE", None), ("GROUP BY", None), ("HAVING", None)];
        while let Some((word, clause)) =
            clauses.iter_mut().find(|it| it.1.is_none() && cursor.eat(it.0))
        {
            let values = self.list(cursor, Self::expression)?;
            let mut texts = Vec::from_iter(values.iter().map(|it| it.sql.clone()));
            if *word == "GROUP BY" && self.tables.flavor == Flavor::Postgres {
                texts.extend(values.iter().flat_map(|it| other_spellings(it, &items, &sql)));
            }
            *clause = Some(texts.join(", "));
        }
        sql.extend(clauses.into_iter().filter_map(|(word, it)| Some(format!(" {word} {}", it?))));
        let respelled = items.iter().map(|it| (it.value.sql.clone(), self.output(&it.value, role)));
        let respelled = respelled.filter(|(before, after)| before != after).collect();
        let own = self.scope.split_off(outer);
        Ok(Branch { sql, limit, lengths, yielded: self.relation_of(&items, &own), respelled })
    }

    /// What a list yields from the relations of its FROM.
    fn relation_of(&self, items: &[Item], from: &[Relation]) -> Relation {
        let mut yielded = Relation::default();
        for Item { value, alias, is_star } in items.iter().filter(|_| self.is_sqlite()) {
            if !is_star {
                let name = alias.as_ref().or(value.name.as_ref()).map(|it| folded(it));
                yielded.columns.push((name.unwrap_or_default(), self.width_outside(value)));
                continue;
            }
            let table = value.sql.strip_suffix(".*").map(folded);
            for relation in
                from.iter().filter(|it| table.as_ref().is_none_or(|own| *own == it.called))
            {
                yielded.columns.extend_from_slice(&relation.columns);
                yielded.tables.extend_from_slice(&relation.tables);
            }
        }
        yielded
    }

    /// An entry of a list, with its padding if that is to show.
    fn output(&self, value: &Value, role: Role) -> String {
        // Padding would cost a column its declared type, and in PostgreSQL make anything text.
        let keeps_type = value.width.is_none() && (value.ty == Type::Text || self.is_sqlite());
        match (role, &value.padded, &value.whole) {
            (Role::Result, Some(padded), _) if self.pads => padded.clone(),
            (Role::Result, _, Some(whole)) if self.pads && keeps_type => match self.is_sqlite() {
                // The blanks must not count for DISTINCT or GROUP BY.
                true => format!("{whole} COLLATE RTRIM"),
                false => whole.clone(),
            },
            (Role::Table, _, Some(whole)) if keeps_type && !self.is_sqlite() => {
                format!("CAST({whole} AS bpchar)")
            }
            (Role::Padded, ..) => self.padded_value(value),
            _ => value.sql.clone(),
        }
    }

    fn note_reshaped(&mut self, items: &[Item], at: Place) -> Parsed<()> {
        for Item { value, alias, .. } in items {
            let name = alias.as_ref().or(value.name.as_ref());
            let is_reshaped = value.padded.is_some() || value.format.is_some();
            match name {
                _ if !is_reshaped => {}
                Some(name) if !(self.pads && value.padded.is_some()) => {
                    self.reshaped.insert(name.to_lowercase());
                }
                _ => return Err(Mistake::new(at, IN_SUBQUERY)),
            }
        }
        Ok(())
    }

    pub(super) fn item(&mut self, cursor: &mut Cursor) -> Parsed<Item> {
        let mut ahead = *cursor;
        let mut table = String::new();
        while ahead.rest.get(1).is_some_and(|it| it.is(".")) && !ahead.sees(&["*"]) {
            table = self.name(&mut ahead, "a table's name")? + ".";
            ahead.take();
        }
        if ahead.eat("*") {
            *cursor = ahead;
            let value = Value { sql: table + "*", ..Value::default() };
            return Ok(Item { value, alias: None, is_star: true });
        }
        let value = self.expression(cursor)?;
        Ok(Item { value, alias: self.alias(cursor)?, is_star: false })
    }

    /// A SELECT's list. The columns of a result each need a name of their own.
    pub(super) fn outputs(&self, items: &[Item], cuts: &[Option<usize>], role: Role) -> String {
        let mut taken = HashSet::new();
        let output = |(place, Item { value, alias, is_star }): (usize, &Item)| {
            let mut sql = if *is_star { value.sql.clone() } else { self.output(value, role) };
            if let Some(most) = cuts.get(place).copied().flatten()
                && value.length.is_none_or(|length| length > most)
            {
                sql = format!("substr({sql}, 1, {most})");
            }
            let is_free = |name: &String| role != Role::Result || taken.insert(name.to_lowercase());
            match alias.clone().or(value.name.clone()).filter(is_free) {
                Some(name) if sql == name || sql.ends_with(&format!(".{name}")) => sql,
                Some(name) => format!("{sql} AS {name}"),
                None if *is_star => sql,
                None => format!("{sql} AS column_{}", place + 1),
            }
        };
        items.iter().enumerate().map(output).collect::<Vec<_>>().join(", ")
    }

    /// Teradata sorts NULL below every value, and PostgreSQL above. After DISTINCT, a key has to be
    /// spelled as it is in the list.
    pub(super) fn order(
        &mut self,
        cursor: &mut Cursor,
        respelled: &[(String, String)],
    ) -> Parsed<String> {
        let keys = self.list(cursor, |this, cursor| {
            let sql = this.expression(cursor)?.sql;
            let sql = respelled.iter().find(|it| it.0 == sql).map_or(&sql, |it| &it.1);
            let descends = !cursor.eat("ASC") && cursor.eat("DESC");
            let stated = ["NULLS FIRST", "NULLS LAST"].into_iter().find(|it| cursor.eat(it));
            let usual = if descends { "NULLS LAST" } else { "NULLS FIRST" };
            let nulls = stated.or((this.tables.flavor == Flavor::Postgres).then_some(usual));
            let words = [Some(sql.as_str()), descends.then_some("DESC"), nulls];
            Ok(words.into_iter().flatten().collect::<Vec<_>>().join(" "))
        })?;
        Ok(keys.join(", "))
    }

    pub(super) fn alias(&self, cursor: &mut Cursor) -> Parsed<Option<String>> {
        let is_name = matches!(cursor.kind(), Some(Kind::Word(_) | Kind::Name(_)));
        let has_one = cursor.eat("AS") || (is_name && !cursor.sees(&FOLLOWERS));
        has_one.then(|| self.name(cursor, "an alias")).transpose()
    }

    /// The names in brackets after a derived table's own, if it has any.
    pub(super) fn column_names(&mut self, cursor: &mut Cursor) -> Parsed<Vec<String>> {
        let Some(mut inner) = cursor.try_group() else { return Ok(Vec::new()) };
        let names = self.list(&mut inner, |this, it| this.name(it, "a column's name"))?;
        inner.finish(", or )").map(|()| names)
    }

    /// One or more of what `read` takes, with commas between them.
    pub(super) fn list<T>(
        &mut self,
        cursor: &mut Cursor,
        mut read: impl FnMut(&mut Self, &mut Cursor) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut all = vec![read(self, cursor)?];
        while cursor.eat(",") {
            all.push(read(self, cursor)?);
        }
        Ok(all)
    }
}

/// PostgreSQL lets a query use a key of GROUP BY only as it is spelled there, so one that the
/// `list` has with its padding is given both ways. A `key` may be an entry's number or alias.
fn other_spellings(key: &Value, items: &[Item], list: &str) -> Vec<String> {
    let is_meant = |(place, item): &(usize, &Item)| {
        key.sql == (place + 1).to_string()
            || item.alias.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(&key.sql))
    };
    let meant = items.iter().enumerate().find(is_meant).map(|(_, item)| &item.value);
    let both = meant
        .into_iter()
        .chain([key])
        .filter_map(|it| Some([it.whole.clone().filter(|it| list.contains(it))?, it.sql.clone()]));
    both.flatten().filter(|it| *it != key.sql).collect()
}

fn top(cursor: &mut Cursor) -> Parsed<Option<u64>> {
    if !cursor.eat("TOP") {
        return Ok(None);
    }
    let rows = cursor.named("a number of rows")?;
    if cursor.sees(&["PERCENT", "WITH"]) {
        return Err(refusal(cursor.at(), "TOP with PERCENT or WITH TIES"));
    }
    rows.value.parse().map(Some).map_err(|_| Mistake::new(rows.at(), "TOP takes a whole number"))
}
