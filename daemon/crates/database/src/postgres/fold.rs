//! Successive updates of one row, made to a copy in a variable and written once.
//!
//! PostgreSQL keeps every version of a row that an open transaction writes, and each lookup walks
//! them all, so many updates of one key would take quadratic time. Folding is for tables where
//! nothing can observe the versions in between. The copy is checked against the table's constraints.

use crate::rules::*;
use crate::{Filled, Table, joined};
use longshore_model::name::quote;

/// `longshore_row` is the row that the last statement updated, if `longshore_known`; and if
/// `longshore_dirty`, it has changes that the table has not seen yet.
pub struct Fold<'a> {
    table: &'a Table,
    key: Vec<usize>,
    written: Vec<usize>,
}

impl<'a> Fold<'a> {
    pub fn of(routine: &Routine<'a>) -> Option<Self> {
        let (_, first) = routine.rules.iter().find(|(_, rule)| !rule.set.is_empty())?;
        let table = &routine.layout.targets[first.target];
        // Citus cannot take back a block that has failed on two nodes, if a block has run within it.
        let asks_many =
            table.distant_shards().is_some_and(|it| it.column.is_none() || !it.has_plain_type);
        let observed = routine.layout.reads_tables
            || asks_many
            || table.reactive
            || table.opaque
            || table.columns.iter().any(|column| column.filled == Filled::Generated)
            || routine.rules.iter().any(|(_, rule)| rule.target != first.target);
        let mut fold = Self { table, key: columns_of(&first.key), written: Vec::new() };
        let folded = routine.rules.iter().filter(|(_, rule)| fold.takes(rule));
        let mut written: Vec<_> = folded.flat_map(|(_, rule)| columns_of(&rule.set)).collect();
        written.sort_unstable();
        written.dedup();
        fold.written = written;
        (!observed && table.is_unique(&fold.key) && !fold.written.is_empty()).then_some(fold)
    }

    pub fn takes(&self, rule: &BoundRule) -> bool {
        let keeps_key = rule.set.iter().all(|set| !self.key.contains(&set.column));
        !rule.set.is_empty() && keeps_key && columns_of(&rule.key) == self.key
    }

    fn name(&self, column: usize) -> String {
        quote(&self.table.columns[column].name)
    }

    pub fn variables(&self) -> String {
        format!(
            "longshore_row {0}; longshore_next {0}; longshore_hit boolean;
            longshore_known boolean := false; longshore_dirty boolean := false;",
            self.table.name.sql()
        )
    }

    pub fn flush(&self) -> String {
        let same = |columns: &[usize], separator| {
            joined(
                columns.iter().map(|c| format!("{0} = longshore_row.{0}", self.name(*c))),
                separator,
            )
        };
        let (table, set, key) =
            (self.table.name.sql(), same(&self.written, ", "), same(&self.key, " AND "));
        format!("IF longshore_dirty THEN UPDATE {table} SET {set} WHERE {key}; END IF;")
    }

    /// Real statements see the folded changes. If they fail, the flush is taken back with them and
    /// the variables stay as they were, so a refused record leaves no row version behind.
    pub fn around(&self, work: &str) -> String {
        format!(
            "longshore_hit := false; {} {work}
            longshore_dirty := false; longshore_known := longshore_hit;
            IF longshore_hit THEN longshore_row := longshore_next; END IF;",
            self.flush()
        )
    }

    /// Sets `longshore_hit` if the update could be folded. At any doubt it is left to the real
    /// statement, which is the only judge of a refusal.
    pub fn attempt(&self, sql: Sql, rule: &BoundRule) -> String {
        let table = self.table;
        let same_key = rule
            .key
            .iter()
            .map(|k| format!("longshore_row.{} = {}", self.name(k.column), sql.value(table, k)));
        let into = rule.set.iter().map(|set| format!("longshore_next.{}", self.name(set.column)));
        let written = columns_of(&rule.set);
        let indexed = table.uniques.concat();
        let unmoved = written.iter().filter(|column| indexed.contains(column)).map(|column| {
            format!(
                " AND longshore_next.{0} IS NOT DISTINCT FROM longshore_row.{0}",
                self.name(*column)
            )
        });
        format!(
            "longshore_hit := false;
            IF longshore_known AND {same_key} THEN
                BEGIN
                    longshore_next := longshore_row;
                    SELECT {values} INTO {into} FROM (SELECT longshore_row.*) AS {alias};
                    longshore_hit := NOT {violates}{unmoved};
                EXCEPTION WHEN OTHERS THEN NULL;
                END;
                IF longshore_hit THEN longshore_row := longshore_next; longshore_dirty := true; END IF;
            END IF;",
            same_key = joined(same_key, " AND "),
            values = joined(rule.set.iter().map(|set| sql.updated(table, set)), ", "),
            into = joined(into, ", "),
            alias = quote(&table.name.name),
            violates = sql.violates(table, "SELECT longshore_next.*", &written),
            unmoved = joined(unmoved, ""),
        )
    }
}
