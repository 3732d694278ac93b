//! A job's rules, bound to the source's fields and the targets' columns.

use crate::{Dialect, Filled, Link, Table, Type, joined, same_set};
use longshore_job as job;
use longshore_job::Origin;
use longshore_job::{Mode, Piece, Treatment};
use longshore_model::state::Effect;

#[derive(Clone)]
pub struct Layout {
    pub dialect: &'static dyn Dialect,
    /// The source's fields, as its first part names them.
    pub fields: Vec<String>,
    pub slots: Vec<Slot>,
    pub targets: Vec<Table>,
    /// In the job's order.
    pub rules: Vec<BoundRule>,
    /// Some expression holds a query, or calls a function that may.
    pub reads_tables: bool,
    /// A record may lack a field, and that does not mean NULL.
    pub sparse: bool,
    /// Each record names its own fields, as JSON does.
    pub is_keyed: bool,
    /// More is done in the transaction after these rules, and may mend a deferred constraint.
    pub is_followed: bool,
    pub stamp: Stamp,
    /// The fields that the job has no use for, and has not listed as ignored.
    pub strays: Vec<usize>,
    /// The fields that only later parts have, and that any part may lack.
    pub late: Vec<usize>,
}

/// What `:@run` and `:@start` stand for.
#[derive(Clone, Default)]
pub struct Stamp {
    pub run: longshore_model::state::RunId,
    pub started: jiff::Timestamp,
}

/// A column of the work tables: one field as one type. A field that goes into columns of different
/// types has a slot for each.
#[derive(Clone)]
pub struct Slot {
    pub field: usize,
    pub ty: Type,
    /// Quoted. It starts with a number, so it cannot be mistaken for a target's column.
    pub column: String,
}

/// What it takes to load a record that lacks a slot's field.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Absence {
    /// NULL does the same.
    Null,
    /// The work table says that it is absent.
    Noted,
    /// Its column's default cannot be written as an expression.
    Refused,
}

/// One of a job's rules, with its names turned into the places of columns and slots.
#[derive(Clone, Default)]
pub struct BoundRule {
    pub target: usize,
    /// Its target's place among all of the load's, where the layout is only [a pass](Layout::passes).
    pub home: usize,
    /// What it does with one record. For `sync` and `history` that is an upsert.
    pub mode: Mode,
    pub when: Option<Formula>,
    pub key: Vec<Assignment>,
    /// Empty unless the rule inserts.
    pub values: Vec<Assignment>,
    /// Empty unless the rule updates.
    pub set: Vec<Assignment>,
    pub duplicates: Treatment,
    pub missing: Treatment,
    /// It deletes the rows that the input lacks.
    pub syncs: bool,
    /// A condition on the target's rows: those that it may delete.
    pub scope: Option<String>,
    pub periods: Option<Periods>,
    /// If set, a key finds only the rows of which this holds.
    pub among: Option<String>,
    /// For `sync` and `history`, those of `set` by which a record can differ from its row.
    pub compared: Vec<Assignment>,
}

/// The columns in which `history` keeps a row's period.
#[derive(Clone)]
pub struct Periods {
    /// When the record's change took effect, as a new row's `from`.
    pub from: Assignment,
    pub to: usize,
    /// What ends the current row's period.
    pub closing: Vec<Assignment>,
    /// The columns that nothing fills, and that a new row takes from the one before it.
    pub carried: Vec<usize>,
}

impl BoundRule {
    pub(crate) fn deletes(&self) -> bool {
        matches!(self.mode, Mode::Delete | Mode::Replace) || self.syncs
    }

    /// Whether it takes all of a run's records before the next rule takes any.
    pub fn goes_alone(&self) -> bool {
        self.syncs || self.scope.is_some() || self.periods.is_some()
    }
}

#[derive(Clone, PartialEq)]
pub struct Assignment {
    pub column: usize,
    pub value: Formula,
}

/// An expression whose fields are slots.
#[derive(Clone, PartialEq)]
pub struct Formula(pub Vec<Piece<usize>>);

impl Formula {
    /// The slot, if the formula is one and nothing more.
    pub fn bare(&self) -> Option<usize> {
        if let [Piece::Field(slot)] = self.0[..] { Some(slot) } else { None }
    }

    /// Whether the piece at `place` is an operand of arithmetic.
    pub(super) fn reckons_with(&self, place: usize) -> bool {
        let sql = |place: Option<usize>| match place.and_then(|place| self.0.get(place)) {
            Some(Piece::Sql(sql)) => sql.trim(),
            _ => "",
        };
        let (before, after) = (sql(place.checked_sub(1)), sql(Some(place + 1)));
        let binds_tighter = ["||", "->", "->>"]
            .iter()
            .any(|sign| before.ends_with(sign) || after.starts_with(sign));
        let signs = ['+', '-', '*', '/', '%'];
        (before.ends_with(signs) || after.starts_with(signs)) && !binds_tighter
    }

    pub(crate) fn sql(sql: impl Into<String>) -> Self {
        Self(vec![Piece::Sql(sql.into())])
    }

    pub fn slots(&self) -> impl Iterator<Item = usize> {
        self.0
            .iter()
            .filter_map(|piece| if let Piece::Field(slot) = piece { Some(*slot) } else { None })
    }

    fn has_field(&self) -> bool {
        self.slots().next().is_some()
    }

    /// Whether it only marks a row with where or when it was loaded, as `:@run` and `now()` do.
    pub(crate) fn is_mark(&self, dialect: &dyn Dialect) -> bool {
        let varies = |piece: &Piece<usize>| matches!(piece, Piece::Sql(sql) if job::varies(sql, dialect.flavor()));
        self.0.iter().any(|piece| matches!(piece, Piece::Origin(_)))
            || (!self.has_field() && self.0.iter().any(varies))
    }

    /// The words of its SQL, outside strings.
    fn words(&self, dialect: &dyn Dialect) -> Vec<String> {
        let sql = self.0.iter().filter_map(|piece| match piece {
            Piece::Sql(sql) => Some(sql),
            Piece::Field(_) | Piece::Origin(_) => None,
        });
        job::words(&joined(sql, " "), dialect.flavor())
    }
}

pub fn columns_of(assignments: &[Assignment]) -> Vec<usize> {
    assignments.iter().map(|assignment| assignment.column).collect()
}

pub fn assigned(assignments: &[Assignment], column: usize) -> Option<&Assignment> {
    assignments.iter().find(|assignment| assignment.column == column)
}

impl Layout {
    /// A target's rules, each with its place among all rules.
    pub fn rules_of(&self, target: usize) -> impl Iterator<Item = (usize, &BoundRule)> + Clone {
        self.rules.iter().enumerate().filter(move |(_, rule)| rule.target == target)
    }

    /// Whether a NULL in the rule's key finds the row that has NULL there, as its index would.
    pub(crate) fn nulls_match(&self, rule: &BoundRule) -> bool {
        let (table, key) = (&self.targets[rule.target], columns_of(&rule.key));
        key.iter().any(|column| !table.columns[*column].not_null)
            && (table.null_equal.iter().any(|index| same_set(index, &key))
                || (self.dialect.capabilities().nulls_collide && table.is_unique(&key)))
    }

    /// Whether applying a record a second time is harmless. Where that cannot be seen, it is not.
    pub fn effect(&self) -> Effect {
        let sets = |rule: &BoundRule| {
            let columns = &self.targets[rule.target].columns;
            let words = |it: &Assignment| it.value.words(self.dialect);
            let is_column =
                |word: &String| columns.iter().any(|it| it.name.to_lowercase() == *word);
            // A key that calls a function, such as the date's, may find another row next time.
            let is_steady = |key: &Assignment| {
                let of_run = [Origin::Run, Origin::Start].map(Piece::Origin);
                !key.value.0.iter().any(|piece| of_run.contains(piece))
                    && (key.value.has_field()
                        || words(key).iter().all(|word| word.parse::<f64>().is_ok()))
            };
            // Rows whose keys are NULL seldom collide.
            let collides = |key: &Assignment| {
                columns[key.column].not_null || !rule.mode.only_inserts() || self.nulls_match(rule)
            };
            !rule.key.is_empty()
                && rule.key.iter().all(|key| is_steady(key) && collides(key))
                && !rule.set.iter().any(|set| words(set).iter().any(is_column))
        };
        // These pass over a record that its row agrees with, whatever they read to tell.
        let compares = |rule: &BoundRule| rule.syncs || rule.periods.is_some();
        let is_harmless = |rule| compares(rule) || (!self.reads_tables && sets(rule));
        if self.rules.iter().all(is_harmless) { Effect::Sets } else { Effect::Adds }
    }

    /// An update's assignments, in an order in which each reads the row as it was. The error is one of
    /// some that read each other's columns, where no order does that.
    pub(crate) fn readers_first<'s>(
        &self,
        table: &Table,
        assignments: &'s [Assignment],
    ) -> Result<Vec<&'s Assignment>, &'s Assignment> {
        if !self.dialect.capabilities().assigns_in_turn {
            return Ok(assignments.iter().collect());
        }
        let mut left =
            Vec::from_iter(assignments.iter().map(|it| (it, it.value.words(self.dialect))));
        let mut ordered = Vec::new();
        while !left.is_empty() {
            let unread = left.iter().position(|(own, _)| {
                let name = table.columns[own.column].name.to_lowercase();
                !left
                    .iter()
                    .any(|(other, words)| other.column != own.column && words.contains(&name))
            });
            ordered.push(left.remove(unread.ok_or(left[0].0)?).0);
        }
        Ok(ordered)
    }

    /// Lets a part lack these fields.
    #[must_use]
    pub fn with_late(mut self, fields: std::ops::Range<usize>) -> Self {
        self.late = fields.collect();
        self.sparse |= !self.late.is_empty() && self.minds_absence();
        self
    }

    pub(crate) fn minds_absence(&self) -> bool {
        (0..self.slots.len()).any(|slot| self.absence(slot) != Absence::Null)
    }

    pub fn absence(&self, slot: usize) -> Absence {
        let is_it = |it: &&Assignment| it.value.bare() == Some(slot);
        let of_rule = |rule: &BoundRule| {
            let table = &self.targets[rule.target];
            let inserted = rule.values.iter().filter(is_it).map(|it| {
                match (table.columns[it.column].filled, table.defaults.get(&it.column)) {
                    (Filled::Null, _) => Absence::Null,
                    (_, Some(_)) => Absence::Noted,
                    (_, None) => Absence::Refused,
                }
            });
            inserted.chain(rule.set.iter().filter(is_it).map(|_| Absence::Noted)).max()
        };
        self.rules.iter().filter_map(of_rule).max().unwrap_or(Absence::Null)
    }

    /// Whether a field only fills columns, so that no key, condition or expression needs it.
    pub fn does_without(&self, field: usize) -> bool {
        let is_it = |piece: &Piece<usize>| matches!(piece, Piece::Field(slot) if self.slots[*slot].field == field);
        !self.rules.iter().any(|rule| {
            let computed =
                rule.values.iter().chain(&rule.set).filter(|it| it.value.bare().is_none());
            let at = rule.periods.iter().map(|periods| &periods.from);
            let formulas =
                rule.key.iter().chain(computed).chain(at).map(|it| &it.value).chain(&rule.when);
            formulas.flat_map(|formula| &formula.0).any(is_it)
        })
    }

    /// The assignments of an update that set off a trigger of their own, and may be absent.
    pub(crate) fn watched<'s>(&self, rule: &'s BoundRule) -> Vec<&'s Assignment> {
        let watched = &self.targets[rule.target].watched;
        let set = rule.set.iter().filter(|it| self.sparse && it.value.bare().is_some());
        set.filter(|it| watched.contains(&it.column)).collect()
    }

    /// Whether a later record can mend what an earlier one has broken.
    pub fn defers(&self) -> bool {
        (self.is_followed && self.targets.iter().any(|it| it.deferred != Default::default()))
            || self.rules.iter().any(|rule| {
                let (table, set) = (&self.targets[rule.target], columns_of(&rule.set));
                let deferred = &table.deferred;
                let frees = |columns: &[usize]| {
                    matches!(rule.mode, Mode::Delete | Mode::Replace)
                        || rule.syncs
                        || columns.iter().any(|column| set.contains(column))
                };
                let is_target = |link: &Link| self.targets.iter().any(|it| it.name == link.other);
                deferred.others
                    || deferred.parents.iter().any(is_target)
                    || deferred.children.iter().any(|link| frees(&link.columns))
                    || deferred
                        .uniques
                        .iter()
                        .any(|unique| rule.mode != Mode::Replace && frees(unique))
            })
    }
}
