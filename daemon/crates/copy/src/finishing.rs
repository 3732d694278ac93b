//! What is left to do once the tables have their rows: the new ones' keys and indexes, and all counters.

use crate::counters;
use crate::design::{Target, is_built, room_in_key};
use crate::merge::Reference;
use crate::pairing::Pairing;
use crate::schema::{Index, Link, Role, Schema};
use longshore_database::{Database, TableName};
use longshore_format::Kind;
use longshore_job::Flavor;
use longshore_model::fault::Result;
use longshore_model::name::quote;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

/// One thing to add. Open runs have stored these as JSON.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Task {
    /// All the tasks of a round end before the next begins.
    pub round: u8,
    /// Tasks of one round and one queue run one after another.
    pub queue: usize,
    /// As a message names it.
    pub subject: String,
    pub statements: Vec<String>,
    /// Gives a row if the statements have had their effect. It is for DDL that commits by itself.
    pub probe: Option<String>,
    /// A missing right is its problem, and does not pause the run.
    pub may_be_denied: bool,
    /// Counts the rows that break a foreign key, and gives the key of one of them.
    pub orphans: Option<[String; 2]>,
}

pub fn tasks(
    db: &mut dyn Database,
    schema: &Schema,
    pairings: &[Pairing],
    target: &Target,
) -> Result<Vec<Task>> {
    let taken = match target.flavor {
        Flavor::Sqlite => "SELECT 'main', name FROM sqlite_schema",
        Flavor::Postgres => {
            "SELECT nspname::text, relname::text FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace"
        }
        Flavor::Mysql => {
            "SELECT '', constraint_name FROM information_schema.referential_constraints WHERE constraint_schema = database()"
        }
        Flavor::Mssql => "SELECT SCHEMA_NAME(schema_id), name FROM sys.objects",
    };
    let taken = db.query(taken, &[])?;
    let taken =
        taken.iter().map(|row| (row[0].string(), target.folded(&row[1].string()))).collect();
    let mut planner = Planner { target, taken, tasks: Vec::new() };
    for (queue, pairing) in pairings.iter().enumerate().filter(|(_, it)| it.is_new()) {
        let (table, first) = (&pairing.source, planner.tasks.len());
        let mut indexes: Vec<_> =
            table.indexes.iter().filter(|it| is_built(it, table, target)).collect();
        indexes.sort_by_key(|index| index.role);
        indexes.into_iter().for_each(|index| planner.index(pairing, index));
        for link in &table.links {
            let parent = pairings.iter().find(|it| it.source.name == link.parent);
            parent.into_iter().for_each(|parent| planner.link(pairing, link, parent));
        }
        // Adding a foreign key locks two tables, so those take turns.
        planner.tasks[first..]
            .iter_mut()
            .filter(|it| it.round != 1)
            .for_each(|it| it.queue = queue);
    }
    for (subject, sql) in counters::all(db, schema, pairings, target)? {
        let task = planner.add(0, format!("the counter {subject}"), vec![sql]);
        (task.queue, task.may_be_denied) = (pairings.len(), true);
    }
    Ok(planner.tasks)
}

struct Planner<'a> {
    target: &'a Target,
    /// The names that are in use, each with what it has to be unique in.
    taken: HashSet<(String, String)>,
    tasks: Vec<Task>,
}

impl Planner<'_> {
    /// The source's name if it is free, and else one made of the table's.
    fn name(&mut self, scope: &str, table: &TableName, own: &str, instead: &str) -> String {
        let (target, stem) =
            (self.target, format!("{}_{}", table.name, if own.is_empty() { instead } else { own }));
        let numbered = (2..).map(|n| format!("{}_{n}", target.dialect.cut_name(&stem, 8)));
        let all =
            [own.to_owned(), stem.clone()].into_iter().chain(numbered).filter(|it| !it.is_empty());
        let mut all = all.map(|name| target.name_for(&name));
        all.find(|name| self.taken.insert((scope.into(), target.folded(name)))).unwrap_or_default()
    }

    fn index(&mut self, pairing: &Pairing, index: &Index) {
        let (flavor, table, places) = (self.target.flavor, &pairing.table().name, index.places());
        let is_primary = index.role == Role::Primary;
        let Some(columns) = pairing.columns_for(&places) else { return };
        if is_primary && matches!(flavor, Flavor::Sqlite | Flavor::Mysql) {
            return;
        }
        let is_per_table = !is_primary && matches!(flavor, Flavor::Mysql | Flavor::Mssql);
        let scope = if is_per_table { table.sql() } else { table.schema.clone() };
        let stem = Vec::from_iter(columns.iter().map(|it| &*it.name)).join("_");
        let instead = if is_primary { "pkey".into() } else { format!("{stem}_key") };
        let own = Some(&*index.name).filter(|it| *it != "PRIMARY").unwrap_or_default();
        let name = self.name(&scope, table, own, &instead);

        // MySQL indexes only the start of a long value.
        let length = |kind: &Kind, declared: &str| match kind {
            Kind::Text { max_chars: Some(length) } if declared.contains("char") => *length,
            Kind::Text { .. } | Kind::Bytes
                if !declared.contains("binary") && !declared.contains('\'') =>
            {
                u32::MAX
            }
            _ => 8,
        };
        let lengths = Vec::from_iter(columns.iter().map(|it| length(&it.ty.kind, &it.declared)));
        let room =
            room_in_key(flavor).filter(|_| flavor == Flavor::Mysql && index.role == Role::Plain);
        let share =
            room.filter(|room| lengths.iter().fold(0, |a: u32, b| a.saturating_add(*b)) > *room);
        let share = share.map(|room| (room / columns.len() as u32).min(255));
        let parts = columns.iter().zip(&index.columns).zip(lengths).map(
            |((column, (_, descends)), length)| {
                let start = share.filter(|share| length > *share).map(|share| format!("({share})"));
                let order = if *descends && !is_primary { " DESC" } else { "" };
                format!("{}{}{order}", quote(&column.name), start.unwrap_or_default())
            },
        );
        let (parts, quoted, on) =
            (Vec::from_iter(parts).join(", "), quote(&name), self.target.dialect.indexed(table));
        let method =
            index.method.as_ref().map(|it| format!(" USING {}", quote(it))).unwrap_or_default();
        let sql = match index.role {
            Role::Primary => {
                format!("ALTER TABLE {} ADD CONSTRAINT {quoted} PRIMARY KEY ({parts})", table.sql())
            }
            Role::Unique => {
                // Elsewhere any number of rows may have NULL there.
                let has_filter = flavor == Flavor::Mssql && !self.target.is_alike();
                let nullable = columns.iter().filter(|it| has_filter && !it.not_null);
                let filter =
                    Vec::from_iter(nullable.map(|it| format!("{} IS NOT NULL", quote(&it.name))));
                let word = if filter.is_empty() { "" } else { " WHERE " };
                format!(
                    "CREATE UNIQUE INDEX {quoted} ON {on} ({parts}){word}{}",
                    filter.join(" AND ")
                )
            }
            Role::Plain => format!("CREATE INDEX {quoted} ON {on}{method} ({parts})"),
        };
        let what = ["primary key", "unique key", "index"][index.role as usize];
        let probe = self.probe("statistics", "index_name", table, &name);
        self.add(0, format!("the {what} {name} of {table}"), vec![sql]).probe = probe;
    }

    /// A key is added unchecked, so that it stands for new rows even if old ones break it.
    fn link(&mut self, child: &Pairing, link: &Link, parent: &Pairing) {
        let (flavor, table, other) =
            (self.target.flavor, &child.table().name, &parent.table().name);
        let theirs = link.parent_places(&parent.source).and_then(|it| parent.columns_for(&it));
        let Some((own, theirs)) = child.columns_for(&link.columns).zip(theirs) else { return };
        let [own, theirs] =
            [own, theirs].map(|all| Vec::from_iter(all.iter().map(|it| it.name.clone())));
        let scope = if flavor == Flavor::Postgres { table.sql() } else { table.schema.clone() };
        let name = self.name(&scope, table, &link.name, &format!("{}_fkey", own.join("_")));
        let subject = format!("the foreign key from {table} ({}) to {other}", own.join(", "));
        let list = |names: &[String]| Vec::from_iter(names.iter().map(|it| quote(it))).join(", ");
        let (alter, quoted) = (format!("ALTER TABLE {}", table.sql()), quote(&name));
        let key = format!(
            "ADD CONSTRAINT {quoted} FOREIGN KEY ({}) REFERENCES {} ({}){}",
            list(&own),
            other.sql(),
            list(&theirs),
            link.clauses(flavor)
        );
        let (add, check) = match flavor {
            Flavor::Sqlite => (None, None),
            Flavor::Postgres => (
                Some(format!("{alter} {key} NOT VALID")),
                Some(format!("{alter} VALIDATE CONSTRAINT {quoted}")),
            ),
            Flavor::Mysql => (Some(format!("{alter} {key}")), None),
            Flavor::Mssql => (
                Some(format!("{alter} WITH NOCHECK {key}")),
                Some(format!("{alter} WITH CHECK CHECK CONSTRAINT {quoted}")),
            ),
        };
        let probe = self.probe("referential_constraints", "constraint_name", table, &name);
        add.into_iter()
            .for_each(|sql| self.add(1, subject.clone(), vec![sql]).probe.clone_from(&probe));
        let dialect = self.target.dialect;
        let from = Reference { columns: own, parent: other.clone(), parent_columns: theirs }
            .orphans(table);
        let shown = child.columns_for(&link.columns).into_iter().flatten();
        let shown = shown.map(|it| dialect.text_of(&format!("c.{}", quote(&it.name)), &it.ty));
        let example =
            dialect.limited(&format!("SELECT {} {from}", Vec::from_iter(shown).join(", ")), 1);
        self.add(2, subject, Vec::from_iter(check)).orphans =
            Some([format!("SELECT count(*) {from}"), example]);
    }

    fn probe(&self, view: &str, column: &str, table: &TableName, name: &str) -> Option<String> {
        let [table, name] = [&table.name, name].map(|it| Flavor::Mysql.string(it));
        let space = if view == "statistics" { "table_schema" } else { "constraint_schema" };
        (self.target.flavor == Flavor::Mysql).then(|| {
            format!("SELECT 1 FROM information_schema.{view} WHERE {space} = database() AND table_name = {table} AND {column} = {name}")
        })
    }

    fn add(&mut self, round: u8, subject: String, statements: Vec<String>) -> &mut Task {
        self.tasks.push(Task { round, subject, statements, ..Task::default() });
        self.tasks.last_mut().expect("it has just been added")
    }
}
