//! The statements that carry out a rule, for one record or for a set of them.
//!
//! Where a record lacks a field, an insert gives its column the default, and an update leaves it as it is.

use super::{ABSENT, Assignment, BoundRule, Formula, Layout, RECORD, Selection, columns_of};
use super::{LINE, SOURCE};
use crate::{Dialect, Table, TableName, Type, joined, same_set};
use longshore_format::Kind;
use longshore_job::Origin;
use longshore_job::{Mode, Piece, Treatment};
use longshore_model::name::quote;

/// What statements call the work table, or the record in hand.
pub const WORK: &str = "longshore_w";

/// Where a statement finds the fields.
#[derive(Clone, Copy)]
pub enum Fields {
    /// As columns of [`WORK`].
    Work,
    /// The same, in a table that lies [beside](super::Placement) the target, and of no stray. Its place
    /// stands for the value that it repeats.
    Placed,
    /// The same, but strays may be among the records. A row is looked for by both the value and the place.
    Beside,
    /// As columns of [`WORK`], which lies apart from the target's shards. A lookup gathers all their rows.
    Apart,
    /// As the parameters `?1`, `?2`, one for each slot.
    Bound,
    /// Nowhere: each is an unknown value of the right type. For checking a statement.
    Unknown,
}

#[derive(Clone, Copy)]
pub struct Sql<'a> {
    pub layout: &'a Layout,
    pub(super) fields: Fields,
}

impl<'a> Sql<'a> {
    pub fn new(layout: &'a Layout, fields: Fields) -> Self {
        Self { layout, fields }
    }

    pub fn table(&self, rule: &BoundRule) -> &'a Table {
        &self.layout.targets[rule.target]
    }

    fn slot(&self, index: usize) -> String {
        let (slot, dialect) = (&self.layout.slots[index], self.layout.dialect);
        match self.fields {
            Fields::Bound => format!("?{}", index + 1),
            Fields::Unknown => self.unknown(&slot.ty),
            _ if slot.ty.staged == slot.ty.cast => format!("{WORK}.{}", slot.column),
            _ => dialect.unstaged(&format!("{WORK}.{}", slot.column), &slot.ty),
        }
    }

    fn origin(&self, origin: Origin) -> String {
        let (dialect, slots) = (self.layout.dialect, self.layout.slots.len());
        let (name, parameter, kind) = match origin {
            Origin::Run => return crate::literal(&self.layout.stamp.run.0),
            Origin::Start => return self.start(&Kind::Timestamp),
            Origin::File => (SOURCE, slots + 2, Kind::Text { max_chars: None }),
            Origin::Line => (LINE, slots + 3, Kind::Integer { min: i64::MIN, max: i64::MAX }),
        };
        match self.fields {
            Fields::Bound => format!("?{parameter}"),
            Fields::Unknown => self.unknown(&dialect.type_of(kind)),
            _ => format!("{WORK}.{name}"),
        }
    }

    /// The run's start in UTC, as a column of this kind takes it.
    fn start(&self, kind: &Kind) -> String {
        let pattern = match kind {
            Kind::Date => "'%F'",
            Kind::TimestampTz => "'%F %T%.3f+00:00'",
            _ => "'%F %T%.3f'",
        };
        self.layout.stamp.started.strftime(pattern).to_string()
    }

    pub fn formula(&self, formula: &Formula) -> String {
        let is_text = |slot: usize| matches!(self.layout.slots[slot].ty.kind, Kind::Text { .. });
        let pieces = formula.0.iter().enumerate().map(|(place, piece)| match piece {
            Piece::Sql(sql) => sql.clone(),
            Piece::Field(slot) if is_text(*slot) && formula.reckons_with(place) => {
                format!("({})", self.layout.dialect.operand(self.slot(*slot)))
            }
            Piece::Field(slot) => format!("({})", self.slot(*slot)),
            Piece::Origin(origin) => format!("({})", self.origin(*origin)),
        });
        format!("({})", joined(pieces, ""))
    }

    /// An assignment's value, as its column's type.
    pub fn value(&self, table: &Table, assignment: &Assignment) -> String {
        if let Some(place) = self.place_for(table, assignment) {
            return place;
        }
        let Assignment { column, value } = assignment;
        let (dialect, ty) = (self.layout.dialect, &table.columns[*column].ty);
        match value.0[..] {
            [Piece::Field(slot)] => self.slot(slot),
            [Piece::Origin(Origin::Start)] => dialect.cast(&self.start(&ty.kind), ty),
            _ => dialect.cast(&self.formula(value), ty),
        }
    }

    pub fn values(&self, table: &Table, assignments: &[Assignment]) -> String {
        joined(assignments.iter().map(|assignment| self.value(table, assignment)), ", ")
    }

    fn stored(&self, table: &Table, assignment: &Assignment) -> String {
        let column = &table.columns[assignment.column];
        self.layout.dialect.keyed(self.value(table, assignment), table, column)
    }

    /// True of a record that lacks the assignment's field. `None` if no record can.
    pub fn lacks(&self, assignment: &Assignment) -> Option<String> {
        let slot = assignment.value.bare().filter(|_| self.layout.sparse)?;
        let digits = match self.fields {
            Fields::Bound => format!("?{}", self.layout.slots.len() + 4),
            Fields::Unknown => "''".to_owned(),
            _ => format!("{WORK}.{ABSENT}"),
        };
        Some(format!("substring({digits}, {}, 1) = '1'", slot + 1))
    }

    /// What an insert stores.
    pub fn inserted(&self, table: &Table, assignment: &Assignment) -> String {
        self.or_default(table, assignment, self.stored(table, assignment))
    }

    /// `value`, or the column's default for a record that lacks the assignment's field.
    pub(crate) fn or_default(
        &self,
        table: &Table,
        assignment: &Assignment,
        value: String,
    ) -> String {
        let ty = &table.columns[assignment.column].ty;
        match self.lacks(assignment).zip(table.defaults.get(&assignment.column)) {
            Some((lacks, default)) => {
                let default = self.layout.dialect.unstaged(&format!("({default})"), ty);
                format!("CASE WHEN {lacks} THEN {default} ELSE {value} END")
            }
            None => value,
        }
    }

    /// What an update stores.
    pub fn updated(&self, table: &Table, assignment: &Assignment) -> String {
        let (value, present) = (self.stored(table, assignment), column(table, assignment.column));
        match self.lacks(assignment) {
            Some(lacks) => format!("CASE WHEN {lacks} THEN {present} ELSE {value} END"),
            None => value,
        }
    }

    /// True of the target's rows that have the record's key, as its unique index compares keys.
    pub fn matches(&self, rule: &BoundRule) -> String {
        self.matching(rule, |column, value, _| format!("{column} = {value}"))
    }

    fn matching(&self, rule: &BoundRule, equal: impl Fn(&str, &str, &Type) -> String) -> String {
        let (table, nulls_match) = (self.table(rule), self.layout.nulls_match(rule));
        let part = |key: &Assignment| {
            let (own, name) = (&table.columns[key.column], column(table, key.column));
            let value = self.key_value(rule, key);
            if table.placed_by() == Some(key.column) {
                return self.in_shard(table, key.column, &value);
            }
            let value = match self.fields {
                Fields::Placed => self.computed(table, key, value),
                _ => value,
            };
            match equal(&name, &value, &own.ty) {
                equal if !nulls_match || own.not_null => equal,
                equal => format!("({equal} OR ({name} IS NULL AND {value} IS NULL))"),
            }
        };
        let parts = rule.key.iter().map(part).chain(self.same_place(rule));
        joined(parts.chain(rule.among.clone()), " AND ")
    }

    /// One part of the record's key, with the collation of the key's index. A history's has `from` too.
    pub(crate) fn key_value(&self, rule: &BoundRule, part: &Assignment) -> String {
        let (table, key) = (self.table(rule), columns_of(&rule.key));
        let key = [key, Vec::from_iter(rule.periods.as_ref().map(|it| it.from.column))].concat();
        let index = table.collations.iter().find(|index| same_set(&index.columns, &key));
        let collation = index.iter().flat_map(|it| &it.collations).find(|it| it.0 == part.column);
        let collation = collation.map(|(_, name)| format!(" COLLATE {name}"));
        self.value(table, part) + &collation.unwrap_or_default()
    }

    /// `FROM … WHERE …`, for the record's row if that has what the record would store.
    pub(crate) fn equal_row(&self, rule: &BoundRule) -> String {
        format!("{} AND {}", self.lookup(rule), self.agrees(rule))
    }

    /// True of a row that the record would not change.
    pub(super) fn agrees(&self, rule: &BoundRule) -> String {
        let table = self.table(rule);
        let equal = rule.compared.iter().map(|it| {
            let (old, new) = (column(table, it.column), self.updated(table, it));
            self.layout.dialect.identical(&old, &new, &table.columns[it.column].ty)
        });
        joined(equal.chain(rule.compared.is_empty().then(|| "1 = 1".into())), " AND ")
    }

    /// True of a record that an upsert could never find again, since its key is NULL or absent.
    pub(crate) fn unkeyed(&self, rule: &BoundRule) -> Option<String> {
        let table = self.table(rule);
        let nulls_match = self.layout.nulls_match(rule);
        let parts = rule.key.iter().filter_map(|key| {
            if table.columns[key.column].not_null || nulls_match {
                self.lacks(key).filter(|_| table.defaults.contains_key(&key.column))
            } else {
                Some(format!("{} IS NULL", self.value(table, key)))
            }
        });
        let parts = joined(parts, " OR ");
        (rule.mode == Mode::Upsert && !parts.is_empty()).then(|| format!("({parts})"))
    }

    /// True of a record whose key is that of a row with other values, if the rule ignores only equal ones.
    pub fn rivals(&self, rule: &BoundRule) -> Option<String> {
        let (table, dialect) = (self.table(rule), self.layout.dialect);
        let equal = rule.values.iter().map(|it| {
            let ty = &table.columns[it.column].ty;
            // Some of these types have no equality.
            let as_text = matches!(ty.kind, Kind::Json | Kind::Other | Kind::Compound(_));
            let [old, new] = [column(table, it.column), self.value(table, it)]
                .map(|sql| if as_text { dialect.text_of(&sql, ty) } else { sql });
            format!("({old} = {new} OR ({old} IS NULL AND {new} IS NULL))")
        });
        let applies = rule.duplicates == Treatment::IgnoreEqual
            && rule.mode.only_inserts()
            && !rule.key.is_empty();
        applies.then(|| {
            dialect.exists(&format!(
                "{} AND {} = 0",
                self.lookup(rule),
                flag(&joined(equal, " AND "))
            ))
        })
    }

    /// `FROM … WHERE …`, for the rows with the record's key.
    pub fn lookup(&self, rule: &BoundRule) -> String {
        format!("FROM {} WHERE {}", self.rows(rule), self.matches(rule))
    }

    /// True of the records that some of these rules take. `None` if they take all.
    pub fn taken<'s>(&self, rules: impl Iterator<Item = &'s BoundRule>) -> Option<String> {
        let conditions: Option<Vec<_>> =
            rules.map(|s| Some(self.formula(s.when.as_ref()?))).collect();
        conditions.map(|conditions| format!("({})", conditions.join(" OR ")))
    }

    /// `FROM … WHERE …`, for some records of a work table.
    pub fn from(&self, work: &TableName, selection: &Selection) -> String {
        format!("FROM {} AS {WORK} WHERE {}", work.sql(), self.selected(selection))
    }

    pub(crate) fn selected(&self, Selection { first, last, only, except }: &Selection) -> String {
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
    pub(crate) fn insert(&self, rule: &BoundRule) -> (String, String) {
        let table = self.table(rule);
        let values = joined(rule.values.iter().map(|a| self.inserted(table, a)), ", ");
        (self.insert_into(table, &super::columns_of(&rule.values)), values)
    }

    pub(super) fn insert_into(&self, table: &Table, columns: &[usize]) -> String {
        let dialect = self.layout.dialect;
        let columns = joined(columns.iter().map(|it| quote(&table.columns[*it].name)), ", ");
        let (verb, option) = (dialect.verb("INSERT", table), dialect.insert_option());
        format!("{verb} INTO {} ({columns}){option}", table.name.sql())
    }

    /// `UPDATE … SET …`, or `DELETE FROM …`. An upsert into a table that is all key has neither.
    pub fn change(&self, rule: &BoundRule, assignments: &[Assignment]) -> Option<String> {
        let table = self.table(rule);
        if rule.mode == Mode::Delete {
            return Some(format!("DELETE FROM {}", table.name.sql()));
        }
        let set = |a: &Assignment| {
            let value = self.computed(table, a, self.updated(table, a));
            format!("{} = {value}", quote(&table.columns[a.column].name))
        };
        let ordered = self
            .layout
            .readers_first(table, assignments)
            .unwrap_or_else(|_| assignments.iter().collect());
        let (verb, set) =
            (self.layout.dialect.verb("UPDATE", table), joined(ordered.into_iter().map(set), ", "));
        (!assignments.is_empty()).then(|| format!("{verb} {} SET {set}", table.name.sql()))
    }

    pub(crate) fn insert_one(&self, rule: &BoundRule) -> Option<String> {
        let (head, values) = rule.mode.inserts().then(|| self.insert(rule))?;
        Some(format!("{head} {}", self.one_row(rule, &values)))
    }

    pub(crate) fn change_one(&self, rule: &BoundRule) -> Option<String> {
        Some(format!("{} WHERE {}", self.change(rule, &rule.set)?, self.matches(rule)))
    }

    /// The UPDATE or DELETE for `records`, which is a work table and its WHERE.
    pub(crate) fn change_from(&self, rule: &BoundRule, records: &str) -> Option<String> {
        self.set_from(rule, &rule.set, records)
    }

    /// The same, with other assignments than the rule's own.
    pub(crate) fn set_from(
        &self,
        rule: &BoundRule,
        set: &[Assignment],
        records: &str,
    ) -> Option<String> {
        let dialect = self.layout.dialect;
        let equal = self.matching(rule, |column, value, ty| dialect.looked_up(column, value, ty));
        Some(dialect.change_from(&self.change(rule, set)?, records, &equal))
    }

    pub(crate) fn insert_from(&self, rule: &BoundRule, records: &str) -> String {
        let (head, values) = self.insert(rule);
        format!("{head} SELECT {values} FROM {records}")
    }

    /// A work table and the WHERE for those of `selection` that the rule takes.
    pub(crate) fn records(
        &self,
        rule: &BoundRule,
        work: &TableName,
        selection: &Selection,
    ) -> String {
        let when = rule.when.as_ref().map(|when| match self.fields {
            Fields::Placed => self.in_subquery(self.table(rule), self.formula(when)),
            _ => self.formula(when),
        });
        let when = when.map(|when| format!(" AND {when}"));
        let (work, selected) = (work.sql(), self.selected(selection));
        format!("{work} AS {WORK} WHERE {selected}{}", when.unwrap_or_default())
    }
}

/// Asks for the highest value in an integer column.
pub fn highest_key(dialect: &dyn Dialect, table: &Table, place: usize) -> String {
    let highest = dialect.as_integer(&format!("max({})", column(table, place)));
    format!("SELECT {highest} FROM {}", table.name.sql())
}

/// 1 if the condition is true, and else 0. Not every database has truth values.
pub fn flag(condition: &str) -> String {
    format!("CASE WHEN {condition} THEN 1 ELSE 0 END")
}

pub fn column(table: &Table, column: usize) -> String {
    format!("{}.{}", quote(&table.name.name), quote(&table.columns[column].name))
}
