//! The statements that carry out a rule, for one record or for a set of them.

use super::{Assignment, Formula, Layout, RECORD, Selection, Step};
use crate::fault::{Cause, Fault, Result};
use crate::format::Kind;
use crate::job::{Mode, Piece, Plan};
use crate::target::{Database, Table, TableName, Type, joined, quote};

/// What statements call the work table, or the record in hand.
pub const WORK: &str = "longshore_w";

/// Where a statement finds the fields.
#[derive(Clone, Copy)]
pub enum Fields {
    /// As columns of [`WORK`].
    Work,
    /// As the parameters `?1`, `?2`, one for each slot.
    Bound,
    /// Nowhere: each is an unknown value of the right type. For checking a statement.
    Unknown,
}

#[derive(Clone, Copy)]
pub struct Sql<'a> {
    pub layout: &'a Layout,
    fields: Fields,
}

/// One rule over a set of records with distinct keys.
pub struct SetStatements {
    /// The UPDATE or DELETE.
    pub change: Option<String>,
    pub insert: Option<String>,
    /// Counts the records that the rule takes.
    pub count: String,
}

impl<'a> Sql<'a> {
    pub fn new(layout: &'a Layout, fields: Fields) -> Self {
        Self { layout, fields }
    }

    pub fn table(&self, step: &Step) -> &'a Table {
        &self.layout.targets[step.target]
    }

    fn slot(&self, index: usize) -> String {
        let (slot, dialect) = (&self.layout.slots[index], self.layout.dialect);
        match self.fields {
            Fields::Work if slot.ty.staged == slot.ty.cast => format!("{WORK}.{}", slot.column),
            Fields::Work => dialect.unstaged(&format!("{WORK}.{}", slot.column), &slot.ty),
            Fields::Bound => format!("?{}", index + 1),
            Fields::Unknown => format!("(SELECT {})", dialect.cast("NULL", &slot.ty)),
        }
    }

    pub fn formula(&self, formula: &Formula) -> String {
        let pieces = formula.0.iter().map(|piece| match piece {
            Piece::Sql(sql) => sql.clone(),
            Piece::Field(slot) => format!("({})", self.slot(*slot)),
        });
        format!("({})", joined(pieces, ""))
    }

    /// An assignment's value, as its column's type.
    pub fn value(&self, table: &Table, Assignment { column, value }: &Assignment) -> String {
        match value.bare() {
            Some(slot) => self.slot(slot),
            None => self.layout.dialect.cast(&self.formula(value), &table.columns[*column].ty),
        }
    }

    pub fn values(&self, table: &Table, assignments: &[Assignment]) -> String {
        joined(assignments.iter().map(|assignment| self.value(table, assignment)), ", ")
    }

    fn stored(&self, table: &Table, assignment: &Assignment) -> String {
        let column = &table.columns[assignment.column];
        self.layout.dialect.keyed(self.value(table, assignment), table, column)
    }

    /// True of the target's rows whose columns have these values.
    pub fn matches(&self, table: &Table, wanted: &[Assignment]) -> String {
        let equal =
            |a: &Assignment| format!("{} = {}", column(table, a.column), self.value(table, a));
        joined(wanted.iter().map(equal), " AND ")
    }

    /// `FROM … WHERE …`, for the rows with the record's key.
    pub fn lookup(&self, step: &Step) -> String {
        let table = self.table(step);
        format!("FROM {} WHERE {}", table.name.sql(), self.matches(table, &step.key))
    }

    /// True of the records that some of these steps take. `None` if they take all.
    pub fn taken<'s>(&self, steps: impl Iterator<Item = &'s Step>) -> Option<String> {
        let conditions: Option<Vec<_>> =
            steps.map(|s| Some(self.formula(s.when.as_ref()?))).collect();
        conditions.map(|conditions| format!("({})", conditions.join(" OR ")))
    }

    /// `FROM … WHERE …`, for some records of a work table.
    pub fn from(&self, work: &TableName, selection: &Selection) -> String {
        format!("FROM {} AS {WORK} WHERE {}", work.sql(), self.selected(selection))
    }

    fn selected(&self, Selection { first, last, only, except }: &Selection) -> String {
        let record = format!("{WORK}.{RECORD}");
        let among = |records: &[u64]| {
            self.layout.dialect.among(&record, &joined(records.iter().map(u64::to_string), ","))
        };
        let only = only.as_ref().map(|only| among(only));
        let except = (!except.is_empty()).then(|| format!("NOT {}", among(except)));
        let range = format!("{record} BETWEEN {first} AND {last}");
        joined([range].into_iter().chain(only).chain(except), " AND ")
    }

    /// `INSERT INTO … (columns)`, and the values for them.
    fn insert(&self, step: &Step) -> (String, String) {
        let (table, dialect) = (self.table(step), self.layout.dialect);
        let columns =
            joined(step.values.iter().map(|a| quote(&table.columns[a.column].name)), ", ");
        let (verb, option) = (dialect.verb("INSERT", table), dialect.insert_option());
        let values = joined(step.values.iter().map(|a| self.stored(table, a)), ", ");
        (format!("{verb} INTO {} ({columns}){option}", table.name.sql()), values)
    }

    /// `UPDATE … SET …`, or `DELETE FROM …`. An upsert into a table that is all key has neither.
    fn change(&self, step: &Step) -> Option<String> {
        let table = self.table(step);
        if step.mode == Mode::Delete {
            return Some(format!("DELETE FROM {}", table.name.sql()));
        }
        let set = |a: &Assignment| {
            format!("{} = {}", quote(&table.columns[a.column].name), self.stored(table, a))
        };
        let (verb, set) =
            (self.layout.dialect.verb("UPDATE", table), joined(step.set.iter().map(set), ", "));
        (!step.set.is_empty()).then(|| format!("{verb} {} SET {set}", table.name.sql()))
    }

    pub fn insert_one(&self, step: &Step) -> Option<String> {
        let (head, values) = step.mode.inserts().then(|| self.insert(step))?;
        Some(format!("{head} VALUES ({values})"))
    }

    pub fn change_one(&self, step: &Step) -> Option<String> {
        Some(format!("{} WHERE {}", self.change(step)?, self.matches(self.table(step), &step.key)))
    }

    /// The UPDATE or DELETE for `records`, which is a work table and its WHERE.
    pub fn change_from(&self, step: &Step, records: &str) -> Option<String> {
        let (table, dialect) = (self.table(step), self.layout.dialect);
        let with = if step.mode == Mode::Delete { dialect.joins_delete() } else { "FROM" };
        let equal = step.key.iter().map(|key| {
            let (ty, value) = (&table.columns[key.column].ty, self.value(table, key));
            dialect.looked_up(&column(table, key.column), &value, ty)
        });
        Some(format!("{} {with} {records} AND {}", self.change(step)?, joined(equal, " AND ")))
    }

    pub fn insert_from(&self, step: &Step, records: &str) -> String {
        let (head, values) = self.insert(step);
        format!("{head} SELECT {values} FROM {records}")
    }

    /// A work table and the WHERE for those of `selection` that the step takes.
    fn records(&self, step: &Step, work: &TableName, selection: &Selection) -> String {
        let when = step.when.as_ref().map(|when| format!(" AND {}", self.formula(when)));
        let (work, selected) = (work.sql(), self.selected(selection));
        format!("{work} AS {WORK} WHERE {selected}{}", when.unwrap_or_default())
    }

    /// Numbers drawn from a sequence should follow the source's order.
    fn in_order(&self, step: &Step, insert: String) -> String {
        let fills_all = step.values.len() == self.table(step).columns.len();
        match fills_all && self.layout.dialect.prefers_sets() {
            true => insert,
            false => format!("{insert} ORDER BY {WORK}.{RECORD}"),
        }
    }

    pub fn set(&self, step: &Step, work: &TableName, selection: &Selection) -> SetStatements {
        let records = self.records(step, work, selection);
        let insert = step.mode.inserts().then(|| {
            let mut insert = self.insert_from(step, &records);
            if step.mode == Mode::Upsert {
                insert += &format!(" AND NOT {}", self.layout.dialect.exists(&self.lookup(step)));
            }
            self.in_order(step, insert)
        });
        let (change, count) =
            (self.change_from(step, &records), format!("SELECT count(*) FROM {records}"));
        SetStatements { change, insert, count }
    }

    /// For a table that [merges](Table::merges). It answers how many rows it inserted and updated:
    /// an updated one carries the lock that was taken on it, and so has an `xmax`.
    pub fn merge(&self, step: &Step, work: &TableName, selection: &Selection) -> String {
        let name = |a: &Assignment| quote(&self.table(step).columns[a.column].name);
        let insert = self.insert_from(step, &self.records(step, work, selection));
        format!(
            "WITH longshore_done AS ({} ON CONFLICT ({}) DO UPDATE SET {} RETURNING xmax = 0 AS new) \
             SELECT count(*) FILTER (WHERE new), count(*) FILTER (WHERE NOT new) FROM longshore_done",
            self.in_order(step, insert),
            joined(step.key.iter().map(name), ", "),
            joined(step.set.iter().map(|a| format!("{0} = excluded.{0}", name(a))), ", "),
        )
    }
}

/// Asks for the highest value in an integer column.
pub fn highest(table: &Table, place: usize) -> String {
    format!("SELECT CAST(max({}) AS bigint) FROM {}", column(table, place), table.name.sql())
}

/// 1 if the condition is true, and else 0. SQL Server has no truth values.
pub fn flag(condition: &str) -> String {
    format!("CASE WHEN {condition} THEN 1 ELSE 0 END")
}

pub fn column(table: &Table, column: usize) -> String {
    format!("{}.{}", quote(&table.name.name), quote(&table.columns[column].name))
}

impl Layout {
    /// The key and column of an assignment that would put two texts, joined, where a sum is meant.
    fn adds_texts(&self, step: &Step) -> Option<(&'static str, usize)> {
        let is_text = |ty: &Type| matches!(ty.kind, Kind::Text { .. });
        let joins = |pieces: &[Piece<usize>]| {
            matches!(pieces, [Piece::Field(a), Piece::Sql(sign), Piece::Field(b)]
                if sign.trim() == "+" && is_text(&self.slots[*a].ty) && is_text(&self.slots[*b].ty))
        };
        let is_number = |ty: &Type| {
            matches!(
                ty.kind,
                Kind::Integer { .. } | Kind::Decimal { .. } | Kind::Float32 | Kind::Float64
            )
        };
        let all = step
            .values
            .iter()
            .map(|it| ("values", it))
            .chain(step.set.iter().map(|it| ("set", it)));
        let mut numbers =
            all.filter(|(_, it)| is_number(&self.targets[step.target].columns[it.column].ty));
        let found = numbers
            .find(|(_, it)| self.dialect.plus_joins_text() && it.value.0.windows(3).any(joins));
        found.map(|(key, it)| (key, it.column))
    }

    /// Has the database plan every statement, so that a mistake shows before any record is read.
    pub fn prepare(&self, db: &mut dyn Database, plan: &Plan) -> Result<()> {
        let sql = Sql::new(self, Fields::Unknown);
        for (index, step) in self.steps.iter().enumerate() {
            let (table, name) = (sql.table(step), sql.table(step).name.sql());
            if let Some((key, column)) = self.adds_texts(step) {
                let why = "+ would join two fields as text; give them types in format.types";
                return Err(plan
                    .text
                    .mistake(&format!("apply.{index}.{key}.{}", table.columns[column].name), why));
            }
            // The expressions go first, each alone, so that the error points at the right one.
            let mut statements = Vec::new();
            statements.extend(
                step.when
                    .iter()
                    .map(|w| ("when".into(), format!("SELECT 1 WHERE {}", sql.formula(w)))),
            );
            let from = format!(" FROM {name}");
            for (key, assignments, from) in
                [("values", &step.key, ""), ("values", &step.values, ""), ("set", &step.set, &from)]
            {
                statements.extend(assignments.iter().filter(|a| a.value.bare().is_none()).map(
                    |a| {
                        (
                            format!("{key}.{}", table.columns[a.column].name),
                            format!("SELECT {}{from}", sql.value(table, a)),
                        )
                    },
                ));
            }
            let lookup = (!step.key.is_empty()).then(|| format!("SELECT 1 {}", sql.lookup(step)));
            let emptying = (step.mode == Mode::Replace).then(|| format!("DELETE FROM {name}"));
            let whole = [lookup, sql.change_one(step), sql.insert_one(step), emptying];
            statements
                .extend(whole.into_iter().flatten().map(|statement| ("table".into(), statement)));
            for (key, statement) in statements {
                db.validate(&statement).map_err(|fault: Fault| match fault.cause {
                    Cause::Row | Cause::Database => {
                        plan.text.mistake(&format!("apply.{index}.{key}"), fault.message)
                    }
                    _ => fault,
                })?;
            }
        }
        Ok(())
    }
}
