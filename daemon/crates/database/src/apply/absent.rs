//! Fields that a record lacks. An insert gives their columns the default, and an update leaves them
//! as they are.

use super::sql::column;
use super::{ABSENT, Assignment, Fields, Layout, Sql, Step, WORK};
use crate::{Filled, Table};
use longshore_job::Piece;

/// Each combination of this many watched columns can have an UPDATE of its own.
pub(super) const MOST_WATCHED: usize = 6;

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

impl Layout {
    pub fn absence(&self, slot: usize) -> Absence {
        let is_it = |it: &&Assignment| it.value.bare() == Some(slot);
        let of_step = |step: &Step| {
            let table = &self.targets[step.target];
            let inserted = step.values.iter().filter(is_it).map(|it| {
                match (table.columns[it.column].filled, table.defaults.get(&it.column)) {
                    (Filled::Null, _) => Absence::Null,
                    (_, Some(_)) => Absence::Noted,
                    (_, None) => Absence::Refused,
                }
            });
            inserted.chain(step.set.iter().filter(is_it).map(|_| Absence::Noted)).max()
        };
        self.steps.iter().filter_map(of_step).max().unwrap_or(Absence::Null)
    }

    /// Whether a field only fills columns, so that no key, condition or expression needs it.
    pub fn does_without(&self, field: usize) -> bool {
        let is_it = |piece: &Piece<usize>| matches!(piece, Piece::Field(slot) if self.slots[*slot].field == field);
        !self.steps.iter().any(|step| {
            let computed =
                step.values.iter().chain(&step.set).filter(|it| it.value.bare().is_none());
            let formulas = step.key.iter().chain(computed).map(|it| &it.value).chain(&step.when);
            formulas.flat_map(|formula| &formula.0).any(is_it)
        })
    }

    /// The assignments of an update that set off a trigger of their own, and may be absent.
    pub(super) fn watched<'s>(&self, step: &'s Step) -> Vec<&'s Assignment> {
        let watched = &self.targets[step.target].watched;
        let set = step.set.iter().filter(|it| self.sparse && it.value.bare().is_some());
        set.filter(|it| watched.contains(&it.column)).collect()
    }
}

impl Sql<'_> {
    /// True of a record that lacks the assignment's field. `None` if no record can.
    pub fn lacks(&self, assignment: &Assignment) -> Option<String> {
        let slot = assignment.value.bare().filter(|_| self.layout.sparse)?;
        let digits = match self.fields {
            Fields::Work => format!("{WORK}.{ABSENT}"),
            Fields::Bound => format!("?{}", self.layout.slots.len() + 4),
            Fields::Unknown => "''".to_owned(),
        };
        Some(format!("substring({digits}, {}, 1) = '1'", slot + 1))
    }

    /// What an insert stores.
    pub fn inserted(&self, table: &Table, assignment: &Assignment) -> String {
        let (value, ty) = (self.stored(table, assignment), &table.columns[assignment.column].ty);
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

    /// Triggers can tell a column that is set to itself from one that is left out. So these are the
    /// assignments to make instead, each with when it applies; the first that does counts.
    pub fn narrower_sets(&self, step: &Step) -> Vec<(String, Vec<Assignment>)> {
        let lack_all = |left_out: &[&Assignment]| {
            let each: Option<Vec<_>> = left_out.iter().map(|it| self.lacks(it)).collect();
            let kept = step.set.iter().filter(|it| !left_out.contains(it));
            Some((each?.join(" AND "), kept.cloned().collect()))
        };
        if !self.table(step).reactive || step.set.is_empty() {
            return Vec::new();
        }
        let watched = self.layout.watched(step);
        // Counting down puts each combination ahead of its parts.
        let combinations = (1..1usize << watched.len()).rev().map(|bits| {
            let picked = watched.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 == 1);
            picked.map(|(_, it)| *it).collect::<Vec<_>>()
        });
        let all = [step.set.iter().collect()].into_iter();
        all.chain(combinations).filter_map(|left_out| lack_all(&left_out)).collect()
    }
}
