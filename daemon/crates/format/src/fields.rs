//! What records and rows have in common: fields that can be converted.

use super::convert::notation::has_doubtful_point;
use super::{Converter, Kind, Problem, Record, Row, Shape, Shortcut, Value};

/// A [`Record`] or a [`Row`].
pub trait Fields {
    fn line(&self) -> u64;
    fn shape(&self) -> &Shape;
    /// What to keep in case it is rejected: a record's exact bytes, or the packed row.
    fn bytes(&self) -> &[u8];
    fn is_absent(&self, place: usize) -> bool;

    fn convert<'a>(
        &'a self,
        place: usize,
        kind: &Kind,
        converter: &'a mut Converter,
    ) -> Result<Value<'a>, Problem>;

    /// The same, for a value that goes straight on to `take`.
    #[inline(always)]
    fn convert_for(
        &self,
        place: usize,
        kind: &Kind,
        converter: &mut Converter,
        take: impl FnOnce(Value) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        take(self.convert(place, kind, converter)?)
    }

    /// Hands `take` the value that converting would give, unless the short cut declines.
    #[inline(always)]
    fn by_shortcut<T>(
        &self,
        _place: usize,
        _shortcut: &Shortcut,
        _take: impl FnOnce(Value) -> T,
    ) -> Option<T> {
        None
    }
}

impl Fields for Record<'_> {
    #[inline]
    fn line(&self) -> u64 {
        self.line
    }

    #[inline]
    fn shape(&self) -> &Shape {
        &self.shape
    }

    fn bytes(&self) -> &[u8] {
        self.raw
    }

    #[inline]
    fn is_absent(&self, place: usize) -> bool {
        Record::is_absent(self, place)
    }

    fn convert<'a>(
        &'a self,
        place: usize,
        kind: &Kind,
        converter: &'a mut Converter,
    ) -> Result<Value<'a>, Problem> {
        if self.doubts_points {
            converter.check_point(kind, self.field(place))?;
        }
        converter.convert(kind, self.field(place))
    }

    #[inline(always)]
    fn convert_for(
        &self,
        place: usize,
        kind: &Kind,
        converter: &mut Converter,
        take: impl FnOnce(Value) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        if self.doubts_points {
            converter.check_point(kind, self.field(place))?;
        }
        converter.convert_for(kind, self.field(place), take)
    }

    #[inline(always)]
    fn by_shortcut<T>(
        &self,
        place: usize,
        shortcut: &Shortcut,
        take: impl FnOnce(Value) -> T,
    ) -> Option<T> {
        if self.doubts_points && has_doubtful_point(self.field(place).bytes) {
            return None;
        }
        shortcut.read(self, place, take)
    }
}

impl Fields for Row<'_> {
    fn line(&self) -> u64 {
        self.line
    }

    fn shape(&self) -> &Shape {
        &Shape::Whole
    }

    fn bytes(&self) -> &[u8] {
        self.packed
    }

    fn is_absent(&self, _: usize) -> bool {
        false
    }

    #[inline]
    fn convert<'a>(
        &'a self,
        place: usize,
        kind: &Kind,
        converter: &'a mut Converter,
    ) -> Result<Value<'a>, Problem> {
        converter.convert_cell(kind, self.cell(place))
    }
}
