//! A piece's rows on their way: converted on the thread that reads, and written on another.

use crate::pairing::Pairing;
use crate::passage::Passage;
use crate::refusals::{self, key_of};
use crate::source::Row;
use crate::values::{Values, verbatim};
use longshore_database::apply::{
    Applier, BulkColumns, Rollbacks, Selection, drop_scratch, try_set,
};
use longshore_database::{Database, Extent, Rows, Spares};
use longshore_format::{Problem, Value};
use longshore_model::fault::Result;
use longshore_model::name::quote;
use longshore_model::packed_rows::Cell;
use longshore_model::state::Reject;
use longshore_plugin_api::Field;
use std::collections::{BTreeMap, HashMap};

/// A batch ends at this many bytes, or this many records.
const FULL: (usize, usize) = (4 << 20, 50_000);

pub struct Batch {
    rows: Rows,
    rejects: Vec<Reject>,
    /// The first record and the last.
    records: Option<(u64, u64)>,
    untried: Untried,
}

/// The values that only the server can judge.
#[derive(Default)]
struct Untried {
    /// By slot and value, the rows that have it.
    values: BTreeMap<usize, HashMap<String, Vec<usize>>>,
    /// Each row's record and key.
    keys: Vec<(u64, String)>,
    size: usize,
}

pub struct Batcher<'a> {
    pairing: &'a Pairing,
    values: Values,
    spares: Spares,
    has_untried: bool,
    open: Batch,
}

impl<'a> Batcher<'a> {
    pub fn new(pairing: &'a Pairing) -> Result<Self> {
        let (dialect, slots) = (pairing.layout.dialect, &pairing.layout.slots);
        let (rejects, records, untried) = Default::default();
        Ok(Self {
            pairing,
            values: Values::new(dialect, pairing.zero_dates)?,
            spares: Spares::default(),
            has_untried: slots.iter().any(|slot| slot.ty.checked_as.is_some()),
            open: Batch { rows: Rows::new(dialect.encoding(), 0), rejects, records, untried },
        })
    }

    /// Says whether the batch is full.
    #[inline]
    pub fn add(&mut self, record: u64, row: &Row) -> bool {
        self.open.records = Some((self.open.records.map_or(record, |it| it.0), record));
        if let (Passage::Encoded, [Cell::Typed(Field::Bytes(fields))]) = (self.pairing.passage, row)
        {
            self.open.rows.add_encoded(fields);
            return self.open.rows.size() >= FULL.0;
        }
        match self.fill(row) {
            Ok(()) => {
                if self.has_untried {
                    self.note_untried(record, row);
                }
                self.open.rows.place(record, "", 0);
                self.open.rows.end_row();
            }
            Err((slot, problem)) => {
                self.open.rows.abandon_row();
                let key = key_of(self.pairing, row);
                self.open.rejects.push(refusals::reject(self.pairing, record, key, slot, problem));
            }
        }
        let Batch { rows, rejects, untried, .. } = &self.open;
        rows.size() + untried.size >= FULL.0 || rows.len() + 10 * rejects.len() >= FULL.1
    }

    #[inline]
    fn fill(&mut self, row: &Row) -> Result<(), (usize, Problem)> {
        let rows = &mut self.open.rows;
        for (index, (cell, slot)) in row.iter().zip(&self.pairing.layout.slots).enumerate() {
            let filled = match self.pairing.passage == Passage::Verbatim {
                true => verbatim(*cell).map(|value| rows.plain(value)),
                false => self
                    .values
                    .convert(*cell, &slot.ty.kind)
                    .and_then(|it| rows.field(it, &slot.ty)),
            };
            filled.map_err(|problem| (index, problem))?;
        }
        Ok(())
    }

    fn note_untried(&mut self, record: u64, row: &Row) {
        let Batch { rows, untried, .. } = &mut self.open;
        let slots = row.iter().zip(&self.pairing.layout.slots).enumerate();
        for (index, (cell, slot)) in slots.filter(|(_, (_, slot))| slot.ty.checked_as.is_some()) {
            if let Ok(Value::Text(text)) = self.values.convert(*cell, &slot.ty.kind) {
                untried.size += text.len();
                untried
                    .values
                    .entry(index)
                    .or_default()
                    .entry(text.into())
                    .or_default()
                    .push(rows.len());
            }
        }
        untried.keys.push((record, key_of(self.pairing, row)));
    }

    pub fn take(&mut self) -> Batch {
        let Batch { rows, rejects, records, untried } = &mut self.open;
        let rows =
            if rows.size() > 2 * FULL.0 { rows.take() } else { rows.hand_over(&self.spares) };
        Batch {
            rows,
            rejects: std::mem::take(rejects),
            records: records.take(),
            untried: std::mem::take(untried),
        }
    }
}

impl Batch {
    /// Whether no other should be gathered while it is in memory.
    pub fn is_huge(&self) -> bool {
        self.rows.size() > 2 * FULL.0
    }

    fn try_values(&mut self, db: &mut dyn Database, pairing: &Pairing) -> Result<()> {
        let mut failed = BTreeMap::new();
        for (slot, values) in &self.untried.values {
            let texts: Vec<_> = values.keys().map(String::as_str).collect();
            for (index, message) in db.check_values(&pairing.layout.slots[*slot].ty, &texts)? {
                failed.extend(
                    values[texts[index]].iter().map(|row| (*row, (*slot, message.clone()))),
                );
            }
        }
        self.rows.retain(|row| !failed.contains_key(&row));
        self.rejects.extend(failed.into_iter().map(|(row, (slot, message))| {
            let (record, key) = self.untried.keys[row].clone();
            refusals::reject(pairing, record, key, slot, Problem { code: "invalid_value", message })
        }));
        Ok(())
    }
}

/// Writes one table's batches: into the table if it is new, and else into its work table.
pub struct Writer<'a> {
    pairing: &'a Pairing,
    /// Set if the bulk path can fill the table.
    bulk: Option<BulkColumns>,
    applier: Applier<'a>,
    /// No scratch table has another table's columns.
    is_clear: bool,
}

impl<'a> Writer<'a> {
    pub fn new(pairing: &'a Pairing, rollbacks: Rollbacks) -> Self {
        let layout = &pairing.layout;
        let copies = layout.dialect.capabilities().copies_into_targets && pairing.is_new();
        let bulk = BulkColumns::of(layout).ok().filter(|_| copies);
        Self { pairing, bulk, applier: Applier::new(layout, rollbacks), is_clear: false }
    }

    /// Returns all of the batch's rejects.
    pub fn write(&mut self, db: &mut dyn Database, mut batch: Batch) -> Result<Vec<Reject>> {
        let (pairing, layout) = (self.pairing, &self.pairing.layout);
        batch.try_values(db, pairing)?;
        let (Batch { rows, mut rejects, records, .. }, name) = (batch, &pairing.table().name);
        let Some((first, last)) = records.filter(|_| !rows.is_empty()) else { return Ok(rejects) };
        if pairing.passage == Passage::Encoded {
            let columns = Vec::from_iter(
                (0..pairing.places.len()).map(|slot| quote(&pairing.column(slot).name)),
            );
            return db.copy(name, &columns, &rows, Extent::Fields).map(|()| rejects);
        }
        if let Some(work) = &pairing.work {
            return db.copy(work, &layout.work_columns(), &rows, Extent::Whole).map(|()| rejects);
        }
        if let Some(bulk) = &self.bulk
            && try_set(db, |db| bulk.copy(db, name, &rows))?.is_some()
        {
            return Ok(rejects);
        }
        if !std::mem::replace(&mut self.is_clear, true) {
            drop_scratch(db, &layout.dialect.scratch_table())?;
        }
        let scratch = db.scratch(&layout.work_definition(), &name.schema)?;
        db.copy(&scratch, &layout.work_columns(), &rows, Extent::Whole)?;
        let outcome = self.applier.apply(db, &[&scratch], &Selection::range(first, last))?;
        rejects.extend(refusals::rejects(db, pairing, &scratch, &outcome.refusals)?);
        Ok(rejects)
    }
}
