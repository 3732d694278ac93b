//! How each slot of a row is filled from a record's fields.

use longshore_database::apply::Layout;
use longshore_database::{Rows, Type};
use longshore_format::{Converter, Fields, Format, Problem, Shortcut, Spelling, Value};
use longshore_model::fault::Result;

/// The place of a field that a part lacks.
pub const NOWHERE: usize = usize::MAX;

pub struct Slots<'a> {
    /// The job's, and then one for each field that has settings of its own.
    converters: Vec<Converter>,
    slots: Vec<Slot<'a>>,
}

struct Slot<'a> {
    /// That of its field in the current part.
    place: usize,
    shortcut: Shortcut,
    /// Which of the converters is its own.
    converter: usize,
    ty: &'a Type,
    /// The type for a value that the short cut has not taken, if the job lets the encoder round.
    rounding: Option<Box<Type>>,
}

impl<'a> Slots<'a> {
    pub fn new(format: &Format, layout: &'a Layout) -> Result<Self> {
        let (mut converters, mut slots) = (vec![Converter::new(format)?], Vec::new());
        for slot in &layout.slots {
            let own = Converter::for_field(format, &layout.fields[slot.field]).transpose()?;
            let converter = if own.is_some() { converters.len() } else { 0 };
            let rounds = own.as_ref().unwrap_or(&converters[0]).may_round();
            slots.push(Slot {
                rounding: layout.dialect.rounding(&slot.ty).filter(|_| rounds).map(Box::new),
                place: NOWHERE,
                shortcut: Shortcut::default(),
                converter,
                ty: &slot.ty,
            });
            converters.extend(own);
        }
        converters.iter_mut().for_each(|converter| layout.dialect.adapt(converter));
        Ok(Self { converters, slots })
    }

    /// `places` has the place of each slot's field in the part.
    pub fn begin_part(&mut self, places: &[usize], spelling: Spelling) {
        self.converters = self.converters.drain(..).map(|it| it.spelled(spelling)).collect();
        for (slot, &place) in self.slots.iter_mut().zip(places) {
            slot.place = place;
            slot.shortcut = self.converters[slot.converter].shortcut(&slot.ty.kind);
        }
    }

    pub fn places(&self) -> Vec<usize> {
        self.slots.iter().map(|slot| slot.place).collect()
    }

    /// Adds a value for each slot to the open row, or says which slot fails and why.
    #[inline(never)]
    pub fn fill(&mut self, record: &impl Fields, rows: &mut Rows) -> Result<(), (usize, Problem)> {
        for (index, slot) in self.slots.iter().enumerate() {
            let is_filled = record.by_shortcut(
                slot.place,
                &slot.shortcut,
                #[inline(always)]
                |value| rows.field(value, slot.ty).is_ok(),
            );
            if is_filled == Some(true) {
                continue;
            }
            let filled = record.convert_for(
                slot.place,
                &slot.ty.kind,
                &mut self.converters[slot.converter],
                #[inline(always)]
                |value| rows.field(value, slot.rounding.as_deref().unwrap_or(slot.ty)),
            );
            filled.map_err(|problem| (index, problem))?;
        }
        Ok(())
    }

    /// Like [`Self::fill`], with NULL in the slots that are not `wanted`. False if one of those fails.
    pub fn fill_only(&mut self, wanted: &[usize], record: &impl Fields, rows: &mut Rows) -> bool {
        (0..self.slots.len()).all(|slot| {
            let (ty, rounding) = (self.slots[slot].ty, self.slots[slot].rounding.clone());
            let value =
                if wanted.contains(&slot) { self.value(record, slot) } else { Some(Value::Null) };
            value.is_some_and(|value| rows.field(value, rounding.as_deref().unwrap_or(ty)).is_ok())
        })
    }

    /// `None` if it does not convert.
    pub fn value<'v>(&'v mut self, record: &'v impl Fields, slot: usize) -> Option<Value<'v>> {
        let Slot { place, converter, ty, .. } = self.slots[slot];
        record.convert(place, &ty.kind, &mut self.converters[converter]).ok()
    }

    pub fn is_absent(&self, record: &impl Fields, slot: usize) -> bool {
        let place = self.slots[slot].place;
        place == NOWHERE || record.is_absent(place)
    }
}
