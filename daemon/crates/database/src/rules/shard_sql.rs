//! What statements do differently for a target that has shards. For any other, these add nothing.

use super::{Assignment, BoundRule, Fields, RECORD, Sql, WORK, column};
use crate::{Table, Type};
use longshore_model::name::quote;

/// One row. A coordinator tries to work out by itself any expression that names no column, and cannot
/// if that has a subquery.
const ONCE: &str = "FROM (SELECT 1 AS longshore_1) AS longshore_once WHERE longshore_1 = 1";

impl Sql<'_> {
    fn place(&self, table: &Table) -> Option<(String, Assignment)> {
        let target = self.layout.targets.iter().position(|it| it.name == table.name)?;
        let place = self.layout.placement(target)?.place?;
        Some((format!("{WORK}.{}", place.name), place.value))
    }

    /// The record's place, if that stands for this value.
    pub(super) fn place_for(&self, table: &Table, value: &Assignment) -> Option<String> {
        let is_placed = matches!(self.fields, Fields::Placed);
        let (place, repeated) = is_placed.then(|| self.place(table))??;
        (repeated == *value).then_some(place)
    }

    /// The record's place, where strays may have one too. Records that are grouped by it as well as by
    /// their key are grouped where they lie.
    pub(crate) fn loose_place(&self, rule: &BoundRule) -> Option<String> {
        let is_beside = matches!(self.fields, Fields::Beside);
        is_beside.then(|| self.place(self.table(rule)))?.map(|(place, _)| place)
    }

    /// True of a row that lies with the record. It tells the planner that no other server need be asked.
    pub(crate) fn same_place(&self, rule: &BoundRule) -> Option<String> {
        let (table, place) = (self.table(rule), self.loose_place(rule)?);
        Some(format!("{} = {place}", column(table, table.placed_by()?)))
    }

    pub(crate) fn is_apart(&self) -> bool {
        matches!(self.fields, Fields::Apart)
    }

    /// The target, as it follows FROM in a lookup.
    pub(super) fn rows(&self, rule: &BoundRule) -> String {
        let name = &self.table(rule).name;
        match self.fields {
            Fields::Apart => format!("{} AS {}", self.whole(&name.sql()), quote(&name.name)),
            _ => name.sql(),
        }
    }

    /// A table, in a form that can be joined to one that lies [apart](Fields::Apart) from it.
    pub(crate) fn whole(&self, table: &str) -> String {
        match self.fields {
            Fields::Apart => format!("(SELECT * FROM {table} OFFSET 0)"),
            _ => table.to_owned(),
        }
    }

    /// `records` are a work table and a WHERE that looks into the target. If that is replicated, they have
    /// to be picked before an insert draws numbers for them.
    pub(crate) fn picked_first(&self, rule: &BoundRule, records: String) -> String {
        match self.table(rule).shards.as_ref().is_some_and(|shards| shards.is_replicated) {
            true => format!("(SELECT * FROM {records} OFFSET 0) AS {WORK}"),
            false => records,
        }
    }

    /// A cluster lets an UPDATE call only immutable functions on a row's values, unless a subquery does it.
    /// This one is tied to the record, so that it is run for each.
    pub(super) fn in_subquery(&self, table: &Table, sql: String) -> String {
        match self.fields {
            // The job's own subqueries cannot stand in one that has no table.
            _ if table.shards.is_none() || self.layout.reads_tables => sql,
            Fields::Unknown => format!("(SELECT {sql} {ONCE})"),
            _ => {
                format!("(SELECT {sql} {ONCE} AND {WORK}.{RECORD} IS NOT NULL)")
            }
        }
    }

    /// True of the rows that have `value` in the column that places them. Only a plain equality leads a
    /// statement to one shard.
    pub(super) fn in_shard(&self, table: &Table, place: usize, value: &str) -> String {
        let null = self.layout.dialect.unstaged("NULL", &table.columns[place].ty);
        let value = if matches!(self.fields, Fields::Unknown) { &null } else { value };
        format!("{} = {value}", column(table, place))
    }

    /// The same for an assignment's value, unless that calls nothing.
    pub(super) fn computed(&self, table: &Table, assignment: &Assignment, sql: String) -> String {
        let ty = assignment.value.bare().map(|slot| &self.layout.slots[slot].ty);
        if ty.is_some_and(|ty| ty.staged == ty.cast) { sql } else { self.in_subquery(table, sql) }
    }

    /// The FROM of a subquery that reads no table. With none at all, it could call only immutable functions.
    pub(crate) fn nowhere(&self, table: &Table) -> &'static str {
        if table.shards.is_some() { ONCE } else { "" }
    }

    /// A value of this type that the planner knows nothing of.
    pub(super) fn unknown(&self, ty: &Type) -> String {
        let null = self.layout.dialect.cast("NULL", ty);
        match self.layout.targets.iter().any(|table| table.shards.is_some()) {
            true => format!("(SELECT {null} {ONCE})"),
            false => format!("(SELECT {null})"),
        }
    }

    /// Whether these values of an insert are for a shard, and may hold a query, which VALUES cannot there.
    pub(crate) fn has_query_for_shard(&self, rule: &BoundRule, values: &str) -> bool {
        let has_query = self.layout.reads_tables || values.contains("(SELECT ");
        has_query && self.table(rule).shards.is_some()
    }

    /// What follows the columns of an INSERT.
    pub(super) fn one_row(&self, rule: &BoundRule, values: &str) -> String {
        match self.has_query_for_shard(rule, values) {
            true => format!("SELECT {values}"),
            false => format!("VALUES ({values})"),
        }
    }
}
