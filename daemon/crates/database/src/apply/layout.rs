//! A job's rules, bound to the source's fields and the targets' columns.

use super::Absence;
use crate::{Dialect, OwnTypes, Table, Type, joined, same_set};
use longshore_format::Kind;
use longshore_job as job;
use longshore_job::{Mode, Piece, Treatment};
use longshore_model::state::Effect;
use longshore_model::text::digest;

/// The columns that follow the fields in a work table.
pub const RECORD: &str = "longshore_record";
pub const SOURCE: &str = "longshore_source";
pub const LINE: &str = "longshore_line";
/// Only in a sparse layout: a digit for each slot, 1 where the record lacks its field. It is NULL if
/// the record lacks nothing that is [noted](super::Absence::Noted).
pub const ABSENT: &str = "longshore_absent";

pub struct Layout {
    pub dialect: &'static dyn Dialect,
    /// The source's fields, as its first part names them.
    pub fields: Vec<String>,
    pub slots: Vec<Slot>,
    pub targets: Vec<Table>,
    /// One for each rule, in the job's order.
    pub steps: Vec<Step>,
    /// Some expression holds a query, or calls a function that may.
    pub reads_tables: bool,
    /// A record may lack a field, and that does not mean NULL.
    pub sparse: bool,
}

/// A column of the work tables: one field as one type. A field that goes into columns of different
/// types has a slot for each.
pub struct Slot {
    pub field: usize,
    pub ty: Type,
    /// Quoted. It starts with a number, so it cannot be mistaken for a target's column.
    pub column: String,
}

pub struct Step {
    pub target: usize,
    pub mode: Mode,
    pub when: Option<Formula>,
    pub key: Vec<Assignment>,
    /// Empty unless the rule inserts.
    pub values: Vec<Assignment>,
    /// Empty unless the rule updates.
    pub set: Vec<Assignment>,
    pub duplicates: Treatment,
    pub missing: Treatment,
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

    fn has_field(&self) -> bool {
        self.0.iter().any(|piece| matches!(piece, Piece::Field(_)))
    }

    /// The words of its SQL, outside strings.
    fn words(&self, dialect: &dyn Dialect) -> Vec<String> {
        let sql = self.0.iter().filter_map(|piece| match piece {
            Piece::Sql(sql) => Some(sql),
            Piece::Field(_) => None,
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
    /// A target's steps, each with its place among all steps.
    pub fn steps_of(&self, target: usize) -> impl Iterator<Item = (usize, &Step)> + Clone {
        self.steps.iter().enumerate().filter(move |(_, step)| step.target == target)
    }

    /// Whether a NULL in the step's key finds the row that has NULL there, as its index would.
    pub fn nulls_match(&self, step: &Step) -> bool {
        let (table, key) = (&self.targets[step.target], columns_of(&step.key));
        key.iter().any(|column| !table.columns[*column].not_null)
            && (table.null_equal.iter().any(|index| same_set(index, &key))
                || (self.dialect.capabilities().nulls_collide && table.is_unique(&key)))
    }

    /// Whether applying a record a second time is harmless. Where that cannot be seen, it is not.
    pub fn effect(&self) -> Effect {
        let sets = |step: &Step| {
            let columns = &self.targets[step.target].columns;
            let words = |it: &Assignment| it.value.words(self.dialect);
            let is_column =
                |word: &String| columns.iter().any(|it| it.name.to_lowercase() == *word);
            // A key that calls a function, such as the date's, may find another row next time.
            let is_steady = |key: &Assignment| {
                key.value.has_field() || words(key).iter().all(|word| word.parse::<f64>().is_ok())
            };
            // Rows whose keys are NULL seldom collide.
            let collides = |key: &Assignment| {
                columns[key.column].not_null || !step.mode.only_inserts() || self.nulls_match(step)
            };
            !step.key.is_empty()
                && step.key.iter().all(|key| is_steady(key) && collides(key))
                && !step.set.iter().any(|set| words(set).iter().any(is_column))
        };
        if !self.reads_tables && self.steps.iter().all(sets) { Effect::Sets } else { Effect::Adds }
    }

    pub fn work_columns(&self) -> Vec<String> {
        let slots = self.slots.iter().map(|slot| slot.column.as_str());
        let absent = self.sparse.then_some(ABSENT);
        slots.chain([RECORD, SOURCE, LINE]).chain(absent).map(str::to_owned).collect()
    }

    /// The columns of a work table, or of a stream's scratch table, as CREATE TABLE lists them.
    pub fn work_definition(&self) -> String {
        let slots = self.slots.iter().map(|slot| format!("{} {}", slot.column, slot.ty.staged));
        let record = self.dialect.record_type();
        let OwnTypes { path, text, .. } = self.dialect.own_types();
        let absent = if self.sparse { format!(", {ABSENT} {text}") } else { String::new() };
        let slots = joined(slots, ", ");
        format!("{slots}, {RECORD} {record}, {SOURCE} {path}, {LINE} bigint{absent}")
    }

    /// Differs between two layouts that cannot share staged records. Lengths and ranges are left
    /// out, since widening a column is a way to mend a paused run.
    pub fn staged_digest(&self) -> String {
        let slots = self.slots.iter().enumerate().map(|(index, slot)| {
            let kind = match &slot.ty.kind {
                Kind::Compound(_) => "Other".to_owned(),
                kind => format!("{kind:?}"),
            };
            let is_noted = self.sparse && self.absence(index) == Absence::Noted;
            let word = |text: &str| text.split([' ', '(']).next().unwrap_or_default().to_owned();
            let absent = if is_noted { " or absent" } else { "" };
            format!("{} {} {}{absent}", slot.column, word(&kind), word(&slot.ty.staged))
        });
        digest(&joined(slots, ", "))
    }
}
