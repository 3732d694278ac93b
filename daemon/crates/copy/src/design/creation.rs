//! The statements that make the new tables. What can wait for the rows is left to `finishing.rs`.

use super::declared::{declared, default};
use super::keys;
use super::names::{Placement, column_name};
use super::target::Target;
use crate::schema::{Column, Custom, Index, Preset, Role, Schema, Table, Ty};
use longshore_database::{MYSQL_INSTANTS, TableName};
use longshore_job::Flavor;
use longshore_model::name::quote;
use longshore_model::state::LeftOut;
use std::collections::HashSet;

pub struct Creation {
    pub name: TableName,
    /// The last makes the table, and those before it what that needs.
    pub statements: Vec<String>,
    pub left_out: Vec<LeftOut>,
}

/// `surveyed` has the schema's tables with their settled types. There is a result for each new one.
pub fn creations(
    schema: &Schema,
    mut surveyed: Vec<Table>,
    placements: &[Placement],
    target: &Target,
) -> Vec<Creation> {
    keys::fit(&mut surveyed, target);
    let mut designer =
        Designer { schema, placements, target, made: HashSet::new(), first: Vec::new() };
    let all = surveyed.into_iter().zip(&schema.tables).zip(placements).filter(|(_, it)| it.is_new);
    all.map(|((table, source), placement)| designer.table(table, source, &placement.name)).collect()
}

struct Designer<'a> {
    schema: &'a Schema,
    placements: &'a [Placement],
    target: &'a Target,
    /// The statements that earlier tables have needed first.
    made: HashSet<String>,
    first: Vec<String>,
}

impl Designer<'_> {
    fn table(&mut self, mut table: Table, source: &Table, name: &TableName) -> Creation {
        let (target, flavor) = (self.target, self.target.flavor);
        self.need_schema(&name.schema);
        let mut parts: Vec<_> = (0..table.columns.len())
            .map(|at| self.column(&mut table, at, source.columns[at].ty))
            .collect();
        let list = |table: &Table, places: &[usize]| {
            let names =
                places.iter().map(|at| quote(&column_name(&table.columns[*at].name, target)));
            Vec::from_iter(names).join(", ")
        };
        // These two keep a table's rows in the order of its key, and SQLite cannot add a constraint.
        let (primary, is_inline) =
            (table.primary_key(), parts.iter().any(|it| it.ends_with(" AUTOINCREMENT")));
        if matches!(flavor, Flavor::Sqlite | Flavor::Mysql) && !primary.is_empty() && !is_inline {
            parts.push(format!("PRIMARY KEY ({})", list(&table, &primary)));
        }
        for link in table.links.clone() {
            let parent = self.schema.tables.iter().position(|it| it.name == link.parent);
            let parent =
                parent.and_then(|at| Some((at, link.parent_places(&self.schema.tables[at])?)));
            // SQLite would take a key to columns that are not unique, and then refuse every row.
            match parent.filter(|(at, places)| {
                flavor != Flavor::Sqlite || self.schema.tables[*at].is_unique(places)
            }) {
                None => table.leave_out(
                    "foreign key",
                    &format!("({})", list(&table, &link.columns).replace('"', "")),
                ),
                Some((at, places)) if flavor == Flavor::Sqlite => parts.push(format!(
                    "FOREIGN KEY ({}) REFERENCES {} ({}){}",
                    list(&table, &link.columns),
                    quote(&self.placements[at].name.name),
                    list(&self.schema.tables[at], &places),
                    link.clauses(flavor)
                )),
                Some(_) => {}
            }
        }
        for index in table.indexes.clone().iter().filter(|it| !is_built(it, source, target)) {
            table.leave_out("index", &index.name);
        }
        // Any other collation would take two different keys for one.
        let options = match flavor {
            Flavor::Mysql if target.is_mariadb => " ENGINE = InnoDB COLLATE = utf8mb4_nopad_bin",
            Flavor::Mysql => " ENGINE = InnoDB COLLATE = utf8mb4_0900_bin",
            _ => "",
        };
        let mut statements = std::mem::take(&mut self.first);
        statements.push(format!(
            "CREATE TABLE {} (\n  {}\n){options}",
            name.sql(),
            parts.join(",\n  ")
        ));
        Creation { name: name.clone(), statements, left_out: table.left_out }
    }

    /// `was` is its type as the source declares it.
    fn column(&mut self, table: &mut Table, place: usize, was: Ty) -> String {
        let (target, column) = (self.target, table.columns[place].clone());
        let (flavor, primary) = (target.flavor, table.primary_key());
        let is_native = target.is_alike() && column.ty == was;
        let native = is_native.then(|| self.native(&column)).flatten();
        if is_native && native.is_none() {
            table.leave_out("type", &column.name);
        }
        if matches!(was, Ty::Time(7..) | Ty::Timestamp(7..) | Ty::Instant(7..)) && !is_native {
            table.leave_out("seventh decimal", &column.name);
        }
        if target.from == Some(Flavor::Sqlite) && !is_native && column.native.collation.is_some() {
            table.leave_out("collation", &column.name);
        }
        let ty = native.unwrap_or_else(|| declared(column.ty, target));
        let mut sql = format!("{} {ty}", quote(&column_name(&column.name, target)));
        let is_keyed =
            table.indexes.iter().any(|it| it.role != Role::Plain && it.places().contains(&place))
                || table.links.iter().any(|it| it.columns.contains(&place));
        match column.native.collation.as_deref().filter(|_| is_native) {
            Some(name) if !target.has_collation(name) => table.leave_out("collation", &column.name),
            Some(name) if flavor == Flavor::Postgres => sql += &format!(" COLLATE {}", quote(name)),
            Some(name) => sql += &format!(" COLLATE {name}"),
            None if flavor == Flavor::Mssql && is_keyed && ty.contains("char") => {
                sql += " COLLATE Latin1_General_100_BIN2";
            }
            None => {}
        }
        // Only SQLite lets NULL into a primary key.
        let is_loose = flavor == Flavor::Sqlite && target.is_alike();
        match column.not_null || (primary.contains(&place) && !is_loose) {
            true => sql += " NOT NULL",
            false if matches!(flavor, Flavor::Mysql | Flavor::Mssql) => sql += " NULL",
            false => {}
        }
        let is_in_utc = matches!(column.ty, Ty::Instant(_))
            && flavor == Flavor::Mysql
            && ty.starts_with("datetime");
        if is_in_utc {
            sql += &format!(" COMMENT '{MYSQL_INSTANTS}'");
        }
        if let Some(preset) = &column.default {
            let own = match preset {
                Preset::Value(text) if is_loose && column.native.has_text_default => {
                    Some(flavor.string(text))
                }
                Preset::Value(number) if is_loose => Some(number.clone()),
                _ => None,
            };
            match own.or_else(|| default(preset, column.ty, target)) {
                Some(now) if is_in_utc && *preset == Preset::Now => {
                    sql += &format!(" DEFAULT ({})", now.replace("CURRENT", "UTC"));
                }
                Some(default) => sql += &format!(" DEFAULT {default}"),
                None => table.leave_out("default", &column.name),
            }
        }
        let Some(identity) = column.identity else { return sql };
        let (step, is_first) =
            (identity.step, table.columns[..place].iter().all(|it| it.identity.is_none()));
        let clause = match flavor {
            Flavor::Postgres if matches!(column.ty, Ty::Integer(_)) => {
                let bounds = match identity.next {
                    Some(next) if step > 0 && next < 1 => format!(" MINVALUE {next}"),
                    Some(next) if step < 0 && next > -1 => format!(" MAXVALUE {next}"),
                    _ => String::new(),
                };
                Some(format!(" GENERATED BY DEFAULT AS IDENTITY (INCREMENT {step}{bounds})"))
            }
            Flavor::Mssql if is_first && column.not_null => {
                Some(format!(" IDENTITY({}, {step})", identity.next.unwrap_or(1)))
            }
            Flavor::Mysql if primary.first() == Some(&place) && step == 1 => {
                Some(" AUTO_INCREMENT".into())
            }
            Flavor::Sqlite if primary == [place] && step == 1 => {
                let remembers = identity.next.is_some() && ty.eq_ignore_ascii_case("integer");
                Some(if remembers { " PRIMARY KEY AUTOINCREMENT" } else { "" }.into())
            }
            _ => None,
        };
        if clause.is_none() {
            table.leave_out("identity", &column.name);
        }
        sql + &clause.unwrap_or_default()
    }

    /// `None` for a type that the target lacks, and that cannot be made there.
    fn native(&mut self, column: &Column) -> Option<String> {
        let Some(Custom { name, labels, is_array }) = &column.native.custom else {
            return Some(column.native.declared.clone());
        };
        let Some(labels) = labels else {
            return self.target.has_type(name).then(|| column.native.declared.clone());
        };
        let name = TableName {
            schema: self.target.schema_for(&name.schema, &self.schema.home),
            ..name.clone()
        };
        let labels =
            Vec::from_iter(labels.iter().map(|label| Flavor::Postgres.string(label))).join(", ");
        if !self.target.has_type(&name) {
            self.need_schema(&name.schema);
            self.need(format!("CREATE TYPE {} AS ENUM ({labels})", name.sql()));
        }
        Some(name.sql() + if *is_array { "[]" } else { "" })
    }

    /// Even with IF NOT EXISTS, PostgreSQL asks for the right to create a schema.
    fn need_schema(&mut self, schema: &str) {
        let flavor = self.target.flavor;
        let (name, create) = (flavor.string(schema), format!("CREATE SCHEMA {}", quote(schema)));
        let missing = format!("NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = {name})");
        match flavor {
            Flavor::Postgres if schema != "public" => {
                self.need(format!(
                    "DO {}",
                    flavor.string(&format!("BEGIN IF {missing} THEN {create}; END IF; END"))
                ));
            }
            Flavor::Mssql if schema != "dbo" => {
                self.need(format!("IF SCHEMA_ID({name}) IS NULL EXEC({})", flavor.string(&create)));
            }
            _ => {}
        }
    }

    fn need(&mut self, statement: String) {
        if self.made.insert(statement.clone()) {
            self.first.push(statement);
        }
    }
}

/// Whether the target can have an index of the source's table.
pub fn is_built(index: &Index, table: &Table, target: &Target) -> bool {
    let is_long = |(at, _): &(usize, bool)| match table.columns[*at].ty {
        Ty::Text(None) | Ty::Bytes(None) | Ty::Json | Ty::Any => true,
        Ty::Text(Some(4001..)) | Ty::Bytes(Some(4001..)) | Ty::Padded(4001..) => !target.is_alike(),
        _ => false,
    };
    match target.flavor {
        _ if index.method.is_some() => target.is_alike(),
        Flavor::Mssql if index.role == Role::Plain => !index.columns.iter().any(is_long),
        _ => true,
    }
}
