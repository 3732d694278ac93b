//! The plain SQL for one record under one rule, with the values written out.

use super::columns::{INTEGER, Kind, TEXT, Type};
use super::input::{Cell, Input};
use super::job::{Assignment, Mode, Rule};
use super::schema::{Key, Schema, UNLOCKED};

/// If `when` holds: `found` if `exists` holds, and else `absent`.
pub struct Step {
    pub when: Option<String>,
    pub exists: Option<String>,
    pub found: Action,
    pub absent: Action,
    /// Holds if it is a policy, and no trigger, that keeps `found` from changing the row.
    pub forbidden: Option<String>,
}

/// A statement, if there is one to run, and what the record counts as if that changes a row.
pub struct Action {
    pub sql: Option<String>,
    pub outcome: &'static str,
    /// An insert that follows it. Both take effect, or neither.
    pub successor: Option<String>,
}

impl Action {
    pub fn end(outcome: &'static str) -> Self {
        Self::run(None, outcome)
    }

    pub fn run(sql: Option<String>, outcome: &'static str) -> Self {
        Self { sql, outcome, successor: None }
    }
}

impl Step {
    pub fn only(action: Action) -> Self {
        Self { when: None, exists: None, found: Action::end(""), absent: action, forbidden: None }
    }
}

pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

#[derive(Clone, Copy)]
pub struct Writer<'a> {
    pub schema: &'a Schema,
    pub input: &'a Input,
    pub rule: &'a Rule,
    pub cells: &'a [Cell],
}

impl Writer<'_> {
    pub fn step(&self) -> Step {
        let (end, run) = (Action::end, Action::run);
        let mark = |code| end(if self.rule.ignores { "ignored" } else { code });
        let (table, matches) = (self.rule.table, self.matches());
        let insert = || run(Some(self.insert(|_| None)), "inserted");
        let update = || run(self.update(&matches), "updated");
        let (found, absent) = match self.rule.mode {
            Mode::Insert | Mode::Replace => (mark("duplicate"), insert()),
            Mode::Upsert | Mode::Sync | Mode::History if self.lacks_key() => {
                (end("null_key"), end("null_key"))
            }
            Mode::Upsert | Mode::Sync | Mode::History => (update(), insert()),
            Mode::Update => (update(), mark("missing")),
            Mode::Delete => {
                (run(Some(format!("DELETE FROM t WHERE {matches}")), "deleted"), mark("missing"))
            }
        };
        let exists = format!("EXISTS (SELECT 1 FROM {table} WHERE {matches})");
        Step {
            when: self.rule.when.map(|when| self.expression(when)),
            exists: (!self.key().is_empty()).then_some(exists),
            found,
            absent,
            forbidden: (self.schema.locks_rows && !self.key().is_empty())
                .then(|| format!("NOT EXISTS (SELECT 1 FROM t WHERE {matches} AND {UNLOCKED})")),
        }
    }

    pub fn key(&self) -> &'static [&'static str] {
        if self.rule.table == "t" { self.schema.key.columns() } else { &[] }
    }

    pub fn cell(&self, field: &str) -> &Cell {
        &self.cells[self.input.place(field)]
    }

    /// PostgreSQL refuses a NULL in a primary key by itself, once the triggers have had their say.
    pub fn lacks_key(&self) -> bool {
        let schema = self.schema;
        (schema.key != Key::NullsNotDistinct || schema.period.is_some())
            && !(schema.postgres && schema.key.is_primary())
            && self.key().iter().any(|name| !matches!(self.cell(name), Cell::Text(_)))
    }

    /// True of the rows that the record would change.
    pub fn matches(&self) -> String {
        // With no unique index, one key may stand for other rows in other scopes.
        let is_loose = self.rule.mode == Mode::Sync && self.schema.key == Key::Loose;
        let scope = self.rule.scope.filter(|_| is_loose).map(|scope| format!("({scope})"));
        let current = self.schema.period.map(|period| period.is_current());
        let tests = [self.has_key()].into_iter().chain(scope).chain(current);
        tests.collect::<Vec<_>>().join(" AND ")
    }

    pub fn has_key(&self) -> String {
        let (equals, collation) = match self.schema.key {
            Key::NullsNotDistinct => ("IS NOT DISTINCT FROM", ""),
            Key::CollatedIndex => ("=", " COLLATE nocase"),
            _ => ("=", ""),
        };
        let value = |name| self.value(name, &self.rule.values).unwrap_or("NULL".to_owned());
        let parts = self.key().iter().map(|it| format!("{it}{collation} {equals} {}", value(it)));
        parts.collect::<Vec<_>>().join(" AND ")
    }

    /// The columns that fields or `values` fill.
    pub fn mapped(&self) -> Vec<&'static str> {
        let mut names = match self.rule.table {
            "t" => self.schema.columns.iter().map(|column| column.name).collect(),
            _ => vec!["id"],
        };
        for (name, _) in &self.rule.values {
            if !names.contains(name) {
                names.push(name);
            }
        }
        names
    }

    /// `otherwise` may give a value for a field that the record leaves out.
    pub fn insert(&self, otherwise: impl Fn(&str) -> Option<String>) -> String {
        let mapped = self.mapped();
        // Any JSON record could have a field for `note`, so each of these leaves it out.
        let lacks_note = self.input.json && !mapped.contains(&"note");
        let note = otherwise("note").filter(|_| lacks_note).map(|value| ("note", value));
        let given = mapped.into_iter().filter_map(|name| {
            let value = self.value(name, &self.rule.values).or_else(|| otherwise(name));
            // SQLite would store a NULL in any primary key but the row id.
            let is_needed = self.is_sqlites_primary_key(name) && !self.schema.id_is_row_id();
            let value = value.or(is_needed.then(|| "NULL".to_owned()))?;
            Some((name, self.stored(name, value)))
        });
        let period = self.schema.period.filter(|_| self.rule.mode == Mode::History);
        let since = period.map(|period| ("since", self.literal(period.field)));
        let (names, values): (Vec<_>, Vec<_>) = given.chain(since).chain(note).unzip();
        let head = format!("INSERT INTO {}", self.rule.table);
        match names.is_empty() {
            true => format!("{head} DEFAULT VALUES"),
            false => format!("{head} ({}) VALUES ({})", names.join(", "), values.join(", ")),
        }
    }

    /// `None` if the record gives nothing to set.
    fn update(&self, matches: &str) -> Option<String> {
        let (mut names, mut assignments) = (self.mapped(), &self.rule.values);
        names.retain(|name| !self.key().contains(name));
        if !self.rule.set.is_empty() {
            assignments = &self.rule.set;
            names = assignments.iter().map(|(name, _)| *name).collect();
        }
        let set = names.into_iter().filter_map(|name| {
            Some(format!("{name} = {}", self.stored(name, self.value(name, assignments)?)))
        });
        let set = set.collect::<Vec<_>>().join(", ");
        (!set.is_empty()).then(|| format!("UPDATE t SET {set} WHERE {matches}"))
    }

    fn is_sqlites_primary_key(&self, name: &str) -> bool {
        let schema = self.schema;
        !schema.postgres && schema.key.is_primary() && self.key().contains(&name)
    }

    fn stored(&self, name: &str, value: String) -> String {
        if self.is_sqlites_primary_key(name) { format!("required({value})") } else { value }
    }

    pub fn type_of(&self, column: &str) -> Type {
        match column {
            "note" => INTEGER,
            "change" => TEXT,
            _ => self.schema.column(column).ty,
        }
    }

    /// `None` if the column takes a field as it is, and the record leaves that out.
    pub fn value(&self, column: &str, assignments: &[Assignment]) -> Option<String> {
        let assigned = assignments.iter().find(|(name, _)| *name == column);
        let expression = assigned.map_or(format!(":{column}"), |(_, it)| (*it).to_owned());
        let bare = expression.strip_prefix(':').filter(|it| it.chars().all(char::is_alphabetic));
        match bare {
            Some(field) => (*self.cell(field) != Cell::Absent).then(|| self.literal(field)),
            None => Some(self.converted(&self.expression(&expression), self.type_of(column))),
        }
    }

    /// SQLite has no types to hold a result to, so the twin brings functions that do.
    fn converted(&self, sql: &str, ty: Type) -> String {
        match (self.schema.postgres, ty.kind) {
            (true, Kind::Integer { .. }) => format!("CAST({sql} AS integer)"),
            (false, Kind::Integer { most }) => format!("as_integer({sql}, {most})"),
            (false, Kind::Decimal) => format!("below(round({sql}, 2), 100000)"),
            (false, Kind::Text { most }) if most < usize::MAX => format!("as_text({sql}, {most})"),
            _ => format!("({sql})"),
        }
    }

    pub fn expression(&self, expression: &str) -> String {
        let mut pieces = expression.split(':');
        let start = pieces.next().unwrap().to_owned();
        pieces.fold(start, |sql, piece| {
            let end = piece.find(|c: char| !c.is_alphabetic()).unwrap_or(piece.len());
            let (field, rest) = piece.split_at(end);
            let ty = match self.input.fields[self.input.place(field)].ty.kind {
                _ if !self.schema.postgres => "",
                Kind::Integer { .. } => "::integer",
                Kind::Decimal => "::numeric",
                _ => "::text",
            };
            format!("{sql}({}){ty}{rest}", self.literal(field))
        })
    }

    pub fn literal(&self, field: &str) -> String {
        let Cell::Text(text) = self.cell(field) else { return "NULL".to_owned() };
        match self.input.fields[self.input.place(field)].ty.kind {
            _ if self.schema.postgres => quoted(text),
            Kind::Integer { .. } | Kind::Decimal | Kind::Float | Kind::Boolean => text.clone(),
            Kind::Bytes => format!("x'{}'", &text[2..]),
            Kind::Text { .. } | Kind::Other => quoted(text),
        }
    }
}
