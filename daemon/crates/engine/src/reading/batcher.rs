//! Converting records, or a module's rows, into rows for the database, a batch at a time.

use super::batch::{Batch, OVERHEAD};
use super::slots::{NOWHERE, Slots};
use longshore_database::Spares;
use longshore_database::apply::resembling;
use longshore_database::apply::{Absence, Layout, later_place, matching, takes_fewer_columns};
use longshore_database::ledger::delivery::Delivery;
use longshore_format::{Cursor, Fields, Heading, Part, Problem, Shape, Spelling, Value};
use longshore_job::NewColumns;
use longshore_job::{Operator, Plan};
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::text::abridged;
use std::borrow::Cow;
use std::time::{Duration, Instant};

/// A batch is full at this many bytes.
pub const SIZE: usize = 4 << 20;

pub struct Batcher<'a> {
    pub plan: &'a Plan,
    layout: &'a Layout,
    slots: Slots<'a>,
    /// Those of the current part.
    fields: Vec<String>,
    /// The slots for which an absent field is not NULL, each with what it is instead.
    absences: Vec<(usize, Absence)>,
    /// The slots whose type only the server knows.
    unchecked: Vec<usize>,
    /// The slots by which `sync` tells a rejected record's row.
    synced_keys: Vec<usize>,
    record: u64,
    /// The next record after which a checkpoint or a pack may be due.
    boundary: u64,
    /// No record after this one is wanted.
    last: Option<u64>,
    sample: usize,
    batch: Batch,
    spares: Spares,
}

impl<'a> Batcher<'a> {
    pub fn new(plan: &'a Plan, layout: &'a Layout, after: u64, sample: usize) -> Result<Self> {
        let slots = 0..layout.slots.len();
        Ok(Self {
            plan,
            layout,
            slots: Slots::new(&plan.format, layout)?,
            fields: Vec::new(),
            absences: (slots.clone().map(|slot| (slot, layout.absence(slot))))
                .filter(|(_, absence)| layout.sparse && *absence != Absence::Null)
                .collect(),
            unchecked: slots.filter(|slot| layout.slots[*slot].ty.checked_as.is_some()).collect(),
            synced_keys: layout.synced_keys(),
            record: after,
            boundary: boundary(plan, after),
            last: None,
            sample,
            batch: Batch::new(layout, String::new()),
            spares: Spares::default(),
        })
    }

    /// Another for the current part, to convert on another thread.
    pub fn twin(&self) -> Result<Self> {
        let mut twin = Self::new(self.plan, self.layout, self.record, 0)?;
        twin.slots.begin_part(&self.slots.places(), self.batch.spelling);
        Ok(Self {
            batch: self.next_batch(),
            spares: self.spares.clone(),
            fields: self.fields.clone(),
            ..twin
        })
    }

    /// Makes the next record the one after `record`. It holds no records.
    pub fn go_to(&mut self, record: u64) {
        self.record = record;
        self.boundary = boundary(self.plan, record).min(self.last.unwrap_or(u64::MAX));
    }

    /// Makes a batch end at the record `last`.
    pub fn end_at(&mut self, last: Option<u64>) {
        self.last = last;
        self.go_to(self.record);
    }

    /// The number that was given to [`Self::end_at`].
    pub fn last(&self) -> Option<u64> {
        self.last
    }

    /// Every part must have the fields of the first, in any order, unless the job does without some.
    pub fn begin_part(&mut self, part: &Part, heading: Option<Heading>) -> Result<()> {
        let differs = |how: String| {
            let advice = "Give every file the same fields, or load this one with a job of its own. \
                With missing_columns = \"default\" in the rule (for `import`, --set apply.missing_columns=default), \
                files may differ in columns that are in no key, unique index or expression.";
            Fault::new(Cause::Format, format!("{}: {how}", part.name)).advise(advice)
        };
        let place = |field: usize| {
            let name = &self.layout.fields[field];
            let may_lack = (takes_fewer_columns(self.plan) || self.layout.late.contains(&field))
                && self.layout.does_without(field);
            later_place(&self.plan.format, &self.layout.fields, field, &part.fields)
                .or(may_lack.then_some(NOWHERE))
                .ok_or_else(|| differs(format!("the field {name:?} is missing")))
        };
        if part.spelling == Spelling::Json && !self.layout.is_keyed {
            let why = format!("{}: it is JSON, and the first file is not", part.name);
            return Err(Fault::new(Cause::Format, why).advise("Load it with a job of its own."));
        }
        let fields = self.layout.slots.iter().map(|slot| slot.field);
        let mut places: Vec<_> = fields.clone().collect();
        if part.fields != self.layout.fields {
            places = fields.map(place).collect::<Result<_>>()?;
            let ignored = self.plan.format.ignore_fields.iter().map(String::as_str);
            let stray = part.fields.iter().enumerate().find(|(place, name)| {
                !places.contains(place)
                    && matching(name, ignored.clone()).is_none()
                    && !self.drops(name)
            });
            if let Some((_, name)) = stray.filter(|_| self.plan.format.by_name) {
                let name = abridged(name, 100);
                return Err(differs(format!("the field {name:?} is not in the first file")));
            }
        }
        let dropped = part
            .fields
            .iter()
            .enumerate()
            .filter(|(at, name)| !places.contains(at) && self.drops(name));
        let dropped: Vec<_> = dropped
            .map(|(_, name)| {
                format!("ignored the field {:?}, which no column has", abridged(name, 100))
            })
            .collect();
        self.batch.notes.extend(dropped);
        self.slots.begin_part(&places, part.spelling);
        self.fields.clone_from(&part.fields);
        (self.batch.heading, self.batch.spelling) = (heading, part.spelling);
        let may_differ = takes_fewer_columns(self.plan) || !self.layout.late.is_empty();
        self.batch.fields = may_differ.then(|| part.fields.clone());
        self.batch.source.clone_from(&part.name);
        self.batch.notes.extend(part.notes.iter().map(|note| format!("{}: {note}", part.name)));
        Ok(())
    }

    /// Whether `new_columns = "ignore"` passes over a field. One that is like a column is never new.
    fn drops(&self, field: &str) -> bool {
        let columns = self.layout.targets.iter().flat_map(|table| &table.columns);
        self.plan.new_columns() == NewColumns::Ignore
            && matching(field, self.plan.format.ignore_fields.iter().map(String::as_str)).is_none()
            && resembling(field, &columns.map(|it| it.name.clone()).collect::<Vec<_>>()).is_none()
    }

    pub fn end_part(&mut self, part: Delivery) {
        self.batch.parts.push(part);
    }

    /// Takes a record, and says whether the batch should go now.
    #[inline(always)]
    pub fn add(&mut self, record: &impl Fields, linger: Duration) -> bool {
        if self.batch.read == 0 {
            self.batch.born = Instant::now();
        }
        self.record += 1;
        self.batch.read += 1;
        match record.shape() {
            Shape::Empty => self.batch.ignored += 1,
            _ if self.plan.format.last_line.is_some_and(|last| record.line() > last) => {
                self.batch.ignored += 1
            }
            Shape::Broken(problem) => self.reject(record, None, problem.clone()),
            Shape::Whole => match self.convert(record) {
                Ok(()) => self.accept(record),
                Err((slot, problem)) => self.reject(record, Some(slot), problem),
            },
        }
        self.record == self.boundary
            || self.is_full()
            || (self.batch.read.is_multiple_of(256) && self.age() >= linger)
    }

    #[inline(always)]
    fn convert(&mut self, record: &impl Fields) -> Result<(), (usize, Problem)> {
        self.slots.fill(record, &mut self.batch.rows)?;
        if self.absences.is_empty() { Ok(()) } else { self.check_absences(record) }
    }

    fn check_absences(&self, record: &impl Fields) -> Result<(), (usize, Problem)> {
        let is_needed =
            |it: &&(usize, Absence)| it.1 == Absence::Refused && self.slots.is_absent(record, it.0);
        self.absences.iter().find(is_needed).map_or(Ok(()), |(slot, _)| {
            let message = "the field is absent, and its column's default cannot be given to one row \
                alone; give it in every record or in none";
            Err((*slot, Problem { code: "absent", message: message.into() }))
        })
    }

    /// Adds the row's [`ABSENT`](longshore_database::apply::ABSENT) column.
    fn note_absence(&mut self, record: &impl Fields) {
        if !self.absences.iter().any(|(slot, _)| self.slots.is_absent(record, *slot)) {
            return self.batch.rows.plain(Value::Null);
        }
        let digit = |slot| if self.slots.is_absent(record, slot) { '1' } else { '0' };
        let digits: String = (0..self.layout.slots.len()).map(digit).collect();
        self.batch.rows.plain(Value::Text(&digits));
        self.batch.lacks_fields = true;
    }

    #[inline(always)]
    fn accept(&mut self, record: &impl Fields) {
        if self.sample > 0 {
            self.keep_sample(record);
        }
        if !self.unchecked.is_empty() {
            self.keep_for_server(record);
        }
        self.batch.first_row.get_or_insert(self.record);
        self.batch.rows.place(self.record, &self.batch.source, record.line());
        if self.layout.sparse {
            self.note_absence(record);
        }
        self.batch.rows.end_row();
    }

    fn keep_for_server(&mut self, record: &impl Fields) {
        let Batch { unchecked, rows, extra_size, spelling, heading, .. } = &mut self.batch;
        for &slot in &self.unchecked {
            let Some(Value::Text(text)) = self.slots.value(record, slot) else { continue };
            let values = unchecked.values.entry(slot).or_default();
            if let Some(holders) = values.get_mut(text) {
                holders.push(rows.len());
            } else {
                values.insert(text.to_owned(), vec![rows.len()]);
                *extra_size += text.len() + OVERHEAD;
            }
        }
        let start = unchecked.raw.len();
        match (spelling, heading) {
            (Spelling::Sheet, Some(heading)) => {
                unchecked.raw.extend(heading.row_as_text(
                    &self.plan.format,
                    &self.fields,
                    record.bytes(),
                ));
            }
            _ => unchecked.raw.extend_from_slice(record.bytes()),
        }
        unchecked.places.push((self.record, record.line(), start..unchecked.raw.len()));
        *extra_size += record.bytes().len();
    }

    fn keep_sample(&mut self, record: &impl Fields) {
        self.sample -= 1;
        let text = |slot| {
            let value = self.slots.value(record, slot)?;
            (value != Value::Null).then(|| value.to_string())
        };
        self.batch.sample.push((0..self.layout.slots.len()).map(text).collect());
    }

    #[cold]
    fn reject(&mut self, record: &impl Fields, slot: Option<usize>, mut problem: Problem) {
        self.batch.rows.abandon_row();
        if slot.is_some() && !self.synced_keys.is_empty() {
            match self.slots.fill_only(&self.synced_keys, record, &mut self.batch.rejected_keys) {
                true => self.batch.end_rejected_key(self.layout, self.record, record.line()),
                false => self.batch.rejected_keys.abandon_row(),
            }
        }
        let mut bytes = Cow::Borrowed(record.bytes());
        if let (Spelling::Sheet, Some(heading)) = (self.batch.spelling, &self.batch.heading) {
            bytes = heading.row_as_text(&self.plan.format, &self.fields, &bytes).into();
            if let Some(slot) = slot {
                let cell = heading.cell(self.slots.places()[slot], record.line());
                problem.message = format!("cell {cell}: {problem}");
            }
        }
        self.batch.reject(self.layout, (self.record, record.line()), slot, problem, &bytes);
    }

    /// The number of the last record that it took.
    #[inline]
    pub fn record(&self) -> u64 {
        self.record
    }

    /// About how much more a row of the current part takes than its record: a length or a tag for each
    /// slot, and the record's place.
    pub fn overhead(&self) -> usize {
        8 * (self.layout.slots.len() + 4) + self.batch.source.len()
    }

    /// Whether the next rows are also wanted as text.
    pub fn is_sampling(&self) -> bool {
        self.sample > 0
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.batch.size() >= SIZE
    }

    pub fn holds_records(&self) -> bool {
        self.batch.read > 0
    }

    pub fn age(&self) -> Duration {
        self.batch.born.elapsed()
    }

    pub fn take(&mut self, cursor: Cursor, progress: (u64, u64), last: bool) -> Batch {
        self.go_to(self.record);
        let mut next = self.next_batch();
        let rows = self.batch.rows.hand_over(&self.spares);
        std::mem::swap(&mut next.rows, &mut self.batch.rows);
        Batch { rows, cursor, progress, last, ..std::mem::replace(&mut self.batch, next) }
    }

    /// An empty batch of the current part.
    fn next_batch(&self) -> Batch {
        Batch {
            spelling: self.batch.spelling,
            heading: self.batch.heading.clone(),
            fields: self.batch.fields.clone(),
            ..Batch::new(self.layout, self.batch.source.clone())
        }
    }
}

/// The first record after `after` at which a checkpoint or a pack may be due.
pub fn boundary(plan: &Plan, after: u64) -> u64 {
    let pack = (plan.operator == Operator::Stream).then_some(plan.stream.pack.get());
    let steps = [plan.checkpoint_rows, pack].into_iter().flatten();
    steps.map(|step| (after / step + 1).saturating_mul(step)).min().unwrap_or(u64::MAX)
}
