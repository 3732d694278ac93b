//! A schema while its catalog's rows come in. Every database's rows have the shapes given here.

use super::defaults::{Parsed, parse};
use crate::schema::{Action, Column, Index, Link, Role, Schema, Table};
use crate::source::Texts;
use longshore_database::TableName;
use longshore_job::Flavor;
use std::collections::BTreeMap;

pub struct Gathered<'a> {
    pub schema: Schema,
    tables: BTreeMap<(String, String), Table>,
    wanted: &'a dyn Fn(&TableName) -> bool,
}

impl<'a> Gathered<'a> {
    pub fn new(flavor: Option<Flavor>, wanted: &'a dyn Fn(&TableName) -> bool) -> Self {
        Self { schema: Schema { flavor, ..Schema::default() }, tables: BTreeMap::new(), wanted }
    }

    pub fn add_table(&mut self, table: Table) {
        if (self.wanted)(&table.name) {
            self.tables.insert((table.name.schema.clone(), table.name.name.clone()), table);
        }
    }

    /// The table that the first two values of `row` name.
    pub fn table(&mut self, row: &Texts) -> Option<&mut Table> {
        self.tables.get_mut(&(row.text(0).into(), row.text(1).into()))
    }

    pub fn tables(&mut self) -> impl Iterator<Item = &mut Table> {
        self.tables.values_mut()
    }

    /// `default` is SQL.
    pub fn add_column(&mut self, row: &Texts, mut column: Column, default: Option<&str>) {
        let flavor = self.schema.flavor;
        let Some(table) = self.table(row) else { return };
        match default.filter(|_| column.identity.is_none()).map(|sql| parse(sql, flavor)) {
            Some(Parsed::Plain(preset)) => column.default = Some(preset),
            Some(Parsed::Expression) => table.leave_out("default", &column.name),
            Some(Parsed::Null) | None => {}
        }
        table.columns.push(column);
    }

    /// A row for each column of each index, in order: schema, table, index, `p`, `u` or `i`, the column,
    /// whether it descends, and the method. An index that is more than its columns has NULL for one.
    pub fn add_indexes(&mut self, rows: &[Texts]) {
        for rows in rows.chunk_by(|a, b| a.0[..3] == b.0[..3]) {
            let (first, name) = (&rows[0], rows[0].text(2));
            let Some(table) = self.table(first) else { continue };
            let role = match first.text(3) {
                "p" => Role::Primary,
                "u" => Role::Unique,
                _ => Role::Plain,
            };
            let column = |row: &Texts| Some((table.place_of(row.get(4)?)?, row.flag(5)));
            match rows.iter().map(column).collect() {
                Some(columns) => {
                    let method = first.get(6).map(str::to_owned);
                    table.indexes.push(Index { name: name.into(), role, columns, method });
                }
                None if role == Role::Plain => table.leave_out("index", name),
                None => table.leave_out("unique index", name),
            }
        }
    }

    /// A row for each column of each foreign key, in order: schema, table, key, the column, the parent's
    /// schema, name and column, the actions on delete and on update, and NULL or whether it is deferred.
    pub fn add_links(&mut self, rows: &[Texts]) {
        for rows in rows.chunk_by(|a, b| a.0[..3] == b.0[..3]) {
            let (first, name) = (&rows[0], rows[0].text(2));
            let Some(table) = self.table(first) else { continue };
            let Some(columns) = rows.iter().map(|row| table.place_of(row.text(3))).collect() else {
                table.leave_out("foreign key", name);
                continue;
            };
            table.links.push(Link {
                name: name.into(),
                columns,
                parent: first.name(4),
                parent_columns: rows.iter().filter_map(|row| row.get(6)).map(Into::into).collect(),
                on_delete: action(first.text(7)),
                on_update: action(first.text(8)),
                deferred: first.get(9).map(|_| first.flag(9)),
            });
        }
    }

    /// A row for each thing that is not copied: schema, table or NULL, its kind, and its name.
    pub fn add_others(&mut self, rows: &[Texts]) {
        for row in rows {
            let (kind, name) = (row.text(2), row.text(3));
            if row.get(1).is_some() {
                self.table(row).into_iter().for_each(|table| table.leave_out(kind, name));
                continue;
            }
            let other = (TableName { schema: row.text(0).into(), name: name.into() }, kind.into());
            if (self.wanted)(&other.0) && self.schema.others.last() != Some(&other) {
                self.schema.others.push(other);
            }
        }
    }

    pub fn finish(mut self) -> Schema {
        for table in self.tables.into_values() {
            match table.columns.is_empty() {
                true => self.schema.others.push((table.name, "table with no columns".into())),
                false => self.schema.tables.push(table),
            }
        }
        self.schema
    }
}

pub fn action(sql: &str) -> Action {
    match &*sql.replace('_', " ") {
        "RESTRICT" | "r" => Action::Restrict,
        "CASCADE" | "c" => Action::Cascade,
        "SET NULL" | "n" => Action::SetNull,
        "SET DEFAULT" | "d" => Action::SetDefault,
        _ => Action::None,
    }
}
