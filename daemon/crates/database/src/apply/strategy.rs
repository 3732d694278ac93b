//! Which short cuts give the same result as applying one record at a time.

use super::bulk_columns::BulkColumns;
use super::counter::Counter;
use crate::rules::{Assignment, BoundRule, Layout, assigned, columns_of};
use crate::{Column, Filled, Table, same_set};
use longshore_format::Kind;
use longshore_job::Mode;

pub struct Strategy {
    /// What one record does may change what the next does anywhere, so each goes through all the
    /// rules before the next starts.
    pub together: bool,
    pub targets: Vec<Way>,
    /// Deferred constraints wait for the end. Where that cannot matter they fail at their record.
    pub defers: bool,
    /// The job is one unconditional insert that may be tried in one piece.
    pub inserts_every_record: bool,
    /// And no two rows of its target can be equal.
    pub refuses_copies: bool,
    /// And its slots are the target's columns, as they are.
    pub direct: Option<Direct>,
    /// The job is instead one unconditional upsert of such slots, in which a new key's row is only inserted.
    pub upserts_directly: Option<Direct>,
}

pub struct Direct {
    pub columns: BulkColumns,
    /// The slots that fill the primary key.
    pub key: Vec<usize>,
    /// Set if rows with different keys may come in any order.
    pub counter: Option<Counter>,
}

#[derive(Default)]
pub struct Way {
    /// Only inserts, and if they succeed all at once they would have succeeded in order.
    pub only_inserts: bool,
    /// One upsert, that may be tried as an insert which updates where it meets its key.
    pub merges: bool,
    pub rounds: Option<Rounds>,
}

/// Records with different keys are independent, unless they want the same value of another index.
pub struct Rounds {
    pub key: Vec<Assignment>,
    /// An insert may draw a number from a sequence, so inserts must keep to the source's order.
    pub draws: bool,
    /// For each other unique index: the values that each rule would write to it.
    pub rivals: Vec<Vec<(usize, Vec<Assignment>)>>,
}

impl Strategy {
    pub fn choose(layout: &Layout) -> Self {
        let defers = layout.defers();
        // A set counts on a unique index to refuse it.
        let has_lax_index = layout.targets.iter().any(|it| !it.deferred.uniques.is_empty());
        let together = entangled(layout) || (defers && has_lax_index);
        let way = |target| if together { Way::default() } else { Way::choose(layout, target) };
        let targets: Vec<Way> = (0..layout.targets.len()).map(way).collect();
        let (table, rule) = (&layout.targets[0], &layout.rules[0]);
        let plain = layout.rules.len() == 1 && rule.when.is_none() && targets[0].only_inserts;
        // An upsert refuses a NULL in its key, which the bulk path would let in. The counter sees only its own.
        let is_keyed =
            rule.key.len() == 1 || rule.key.iter().all(|key| table.columns[key.column].not_null);
        let merges =
            layout.rules.len() == 1 && rule.when.is_none() && targets[0].merges && is_keyed;
        let certain =
            |key: &Assignment| key.value.bare().is_some() && table.columns[key.column].not_null;
        Self {
            together,
            targets,
            defers,
            inserts_every_record: plain,
            refuses_copies: plain
                && table.view.is_none()
                && !rule.key.is_empty()
                && rule.key.iter().all(certain),
            direct: plain.then(|| Direct::choose(layout)).flatten(),
            upserts_directly: merges.then(|| Direct::choose(layout)).flatten(),
        }
    }

    /// How a target is applied, in words.
    pub fn describe(&self, target: usize) -> &'static str {
        match &self.targets[target] {
            Way { only_inserts: false, rounds: None, .. } => "record by record",
            _ => "in sets",
        }
    }
}

/// Triggers, queries and cascades can reach any table, a foreign key ties two targets, and a view may
/// show another target's rows.
fn entangled(layout: &Layout) -> bool {
    let tables = &layout.targets;
    let cascades = |rule: &BoundRule| {
        let table = &tables[rule.target];
        let moves_key = rule.set.iter().any(|set| table.uniques.concat().contains(&set.column));
        table.referrers.iter().any(|other| {
            (other.follows_deletes && rule.mode == Mode::Delete)
                || (other.follows_updates && moves_key)
        })
    };
    layout.reads_tables
        || (tables.len() > 1 && tables.iter().any(|table| table.view.is_some()))
        || tables.iter().any(|table| table.reactive)
        || tables.iter().any(|table| tables.iter().any(|parent| table.references(&parent.name)))
        || layout.rules.iter().any(cascades)
}

impl Way {
    fn choose(layout: &Layout, target: usize) -> Self {
        let table = &layout.targets[target];
        let mut rules = layout.rules_of(target).map(|(_, rule)| rule);
        let enforced = |rule: &BoundRule| {
            rule.key.is_empty()
                || (table.is_unique(&columns_of(&rule.key)) && !layout.nulls_match(rule))
        };
        if !rules.clone().all(enforced) {
            return Self::default();
        }
        let in_rounds = layout.dialect.capabilities().prefers_sets && !table.opaque;
        let rounds = in_rounds.then(|| Rounds::choose(layout, target)).flatten();
        let alone = rules.clone().count() == 1
            && rounds.as_ref().is_some_and(|rounds| rounds.rivals.is_empty());
        Self {
            merges: alone && rules.clone().all(|rule| merges(table, rule)),
            only_inserts: rules.all(|rule| rule.mode.only_inserts()),
            rounds,
        }
    }
}

/// Such an insert makes a whole row even to update one, so that must neither fail nor draw a number.
fn merges(table: &Table, rule: &BoundRule) -> bool {
    let inserted = |assignment: &Assignment| rule.values.contains(assignment);
    table.merges
        && rule.mode == Mode::Upsert
        && !rule.key.is_empty()
        && !rule.set.is_empty()
        && rule.key.iter().all(|key| key.value.bare().is_some() && inserted(key))
        && rule.set.iter().all(inserted)
        && left_out(table, rule).all(|column| match column.filled {
            Filled::Null => !column.not_null,
            filled => filled != Filled::Sequence,
        })
}

/// The columns that an insert gives no value.
fn left_out<'t>(table: &'t Table, rule: &BoundRule) -> impl Iterator<Item = &'t Column> {
    let columns = table.columns.iter().enumerate();
    columns.filter(|(place, _)| assigned(&rule.values, *place).is_none()).map(|(_, column)| column)
}

/// Whether a column that an insert leaves out is filled from a sequence.
pub(super) fn draws_numbers(table: &Table, rule: &BoundRule) -> bool {
    let mut defaults = table.defaults.iter();
    left_out(table, rule).any(|column| column.filled == Filled::Sequence)
        || defaults.any(|(column, sql)| {
            assigned(&rule.values, *column).is_none() && sql.to_lowercase().contains("nextval")
        })
}

/// The integer field that the key's index starts with. Loads mostly bring it in rising order, and
/// then a key need not be looked up to be known as new.
pub fn counter<'s>(table: &Table, rule: &'s BoundRule) -> Option<&'s Assignment> {
    let index = table.uniques.iter().find(|unique| same_set(unique, &columns_of(&rule.key)))?;
    assigned(&rule.key, *index.first()?).filter(|key| {
        key.value.bare().is_some()
            && matches!(table.columns[key.column].ty.kind, Kind::Integer { .. })
    })
}

impl Rounds {
    fn choose(layout: &Layout, target: usize) -> Option<Self> {
        let (table, rules) = (&layout.targets[target], layout.rules_of(target));
        let key = rules.clone().next()?.1.key.clone();
        let keeps_key =
            |rule: &BoundRule| rule.set.iter().all(|set| assigned(&key, set.column).is_none());
        if !rules.clone().all(|(_, rule)| rule.key == key && keeps_key(rule)) {
            return None;
        }
        // What a record that lacks a field would write there cannot be read from the work table.
        let is_unknown = |unique: &Vec<usize>| {
            let is_key = same_set(unique, &columns_of(&key));
            let is_preset = |column: &usize| {
                table.defaults.contains_key(column)
                    && rules.clone().any(|(_, rule)| assigned(&rule.values, *column).is_some())
            };
            unique.iter().any(is_preset) || (!is_key && unique.len() > 1)
        };
        let is_upsert_key = |unique: &&Vec<usize>| {
            same_set(unique, &columns_of(&key))
                && rules.clone().all(|(_, it)| !it.mode.only_inserts())
        };
        let mut others = table.uniques.iter().filter(|unique| !is_upsert_key(unique));
        if layout.sparse && others.any(is_unknown) {
            return None;
        }
        let draws = rules.clone().any(|(_, rule)| draws(layout, rule));
        if draws && rules.clone().count() > 1 {
            return None;
        }
        let mut rivals = Vec::new();
        for unique in table.uniques.iter().filter(|unique| !same_set(unique, &columns_of(&key))) {
            let nullable = unique.iter().any(|column| !table.columns[*column].not_null);
            if nullable && layout.dialect.capabilities().nulls_collide {
                return None;
            }
            let mut writes = Vec::new();
            for (index, rule) in rules.clone() {
                writes.extend(
                    written(table, rule, unique)?.into_iter().map(|values| (index, values)),
                );
            }
            rivals.extend((!writes.is_empty()).then_some(writes));
        }
        // Without a key, rivals cannot be told apart.
        (!key.is_empty() || rivals.is_empty()).then_some(Self { key, draws, rivals })
    }
}

fn draws(layout: &Layout, rule: &BoundRule) -> bool {
    let columns = layout.targets[rule.target].columns.iter().enumerate();
    let mut drawn = columns.filter(|(_, column)| column.filled == Filled::Sequence);
    let is_given = |place| {
        assigned(&rule.values, place).is_some()
            && (!layout.sparse
                || (rule.mode == Mode::Upsert && assigned(&rule.key, place).is_some()))
    };
    rule.mode.inserts() && drawn.any(|(place, _)| !is_given(place))
}

/// The values that a rule may write to a unique index. `None` if a record alone does not tell.
fn written(table: &Table, rule: &BoundRule, unique: &[usize]) -> Option<Vec<Vec<Assignment>>> {
    let filled = |column: &usize| table.columns[*column].filled;
    if unique.iter().any(|column| filled(column) == Filled::Generated) {
        return None;
    }
    let mut writes = Vec::new();
    let never_equal = |column: &usize| {
        assigned(&rule.values, *column).is_none()
            && matches!(filled(column), Filled::Null | Filled::Sequence)
    };
    if rule.mode.inserts() && !unique.iter().any(never_equal) {
        writes.push(
            unique.iter().map(|c| assigned(&rule.values, *c).cloned()).collect::<Option<_>>()?,
        );
    }
    if rule.set.iter().any(|set| unique.contains(&set.column)) {
        // Any other expression may read the row as it is by then.
        let known = |set: &&Assignment| set.value.bare().is_some() || rule.values.contains(set);
        let value = |column: &usize| {
            assigned(&rule.set, *column).filter(known).or(assigned(&rule.key, *column)).cloned()
        };
        writes.push(unique.iter().map(value).collect::<Option<_>>()?);
    }
    writes.dedup();
    Some(writes)
}

impl Direct {
    fn choose(layout: &Layout) -> Option<Self> {
        let (table, rule) = (&layout.targets[0], &layout.rules[0]);
        let copies = layout.dialect.capabilities().copies_into_targets && table.view.is_none();
        if table.resolves_conflicts || !copies {
            return None;
        }
        let any_order = table.uniques.len() == 1
            && !table.opaque
            && !table.numbers_rows
            && !draws_numbers(table, rule);
        let counter = counter(table, rule).filter(|_| any_order);
        Some(Self {
            columns: BulkColumns::of(layout).ok()?,
            key: (table.primary_key.iter())
                .filter_map(|column| assigned(&rule.values, *column)?.value.bare())
                .collect(),
            counter: counter
                .and_then(|key| Some(Counter { slot: key.value.bare()?, column: key.column })),
        })
    }
}
