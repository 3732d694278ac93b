//! A last record that may be the total of the others.

use super::column::{Column, Sort};
use crate::closing_total::are_amounts;
use crate::looks::is_total;
use crate::problem::Excerpt;
use crate::{Part, Record, Shape};
use longshore_model::fault::{Fault, Result};

/// At most this many lines of notes may follow a total.
const MOST_NOTES: u32 = 10;

pub struct Ending {
    part: String,
    width: usize,
    records: u64,
    /// The latest record that is like a total, with its line, and how many rows it and those after it are.
    total: Option<(String, u64, u32)>,
    /// A label such as `Total` has come among the records, so it is one of the column's values.
    pub is_label_a_value: bool,
    /// So many records have left their first field empty.
    unlabelled: u64,
}

impl Ending {
    pub fn new(part: &Part) -> Self {
        let (total, records, is_label_a_value, unlabelled) = Default::default();
        let (part, width) = (part.name.clone(), part.fields.len());
        Self { part, width, records, total, is_label_a_value, unlabelled }
    }

    /// The `columns` have seen the record already.
    pub fn see(&mut self, record: &Record, columns: &[Column], places: &[Option<usize>]) {
        let filled = || {
            (0..self.width)
                .map(|it| record.field(it).bytes.trim_ascii())
                .filter(|it| !it.is_empty())
        };
        let is_note = match record.shape {
            Shape::Empty => return,
            Shape::Broken(_) => true,
            Shape::Whole => self.total.is_some() && self.width > 1 && filled().count() == 1,
        };
        if let Some((.., rows)) = self.total.as_mut().filter(|it| is_note && it.2 <= MOST_NOTES) {
            return *rows += 1;
        }
        self.is_label_a_value |= self.total.take().is_some_and(|it| is_total(it.0.as_bytes()));
        self.records += 1;
        let first = record.field(0).bytes.trim_ascii();
        self.unlabelled += u64::from(first.is_empty());
        let has_amounts = || are_amounts(filled().skip(1));
        let is_labelled = || {
            !self.is_label_a_value
                && filled().next().is_some_and(is_total)
                && (is_note || has_amounts())
        };
        // In any language, a total has no label or one that is unlike its column.
        let is_sum = || {
            let mut given = columns.iter().zip(places);
            let is_stray = |it: &Column| {
                it.sort.is_some() && matches!(it.strays[..], [(_, line)] if line == record.line)
            };
            let stands_out =
                (first.is_empty() && self.unlabelled == 1) || columns.first().is_some_and(is_stray);
            let adds_up = |(column, place): (&Column, &Option<usize>)| {
                column.sort == Some(Sort::Number)
                    && place.is_some_and(|it| it > 0 && !record.field(it).bytes.is_empty())
                    && column.numerals.ends_in_sum()
            };
            stands_out && !is_note && self.records > 2 && given.any(adds_up)
        };
        if self.records > 1 && (is_labelled() || is_sum()) {
            self.total = Some((String::from_utf8_lossy(record.raw).into(), record.line, 1));
        }
    }

    pub fn check(self) -> Result<()> {
        let Some((text, line, rows)) = self.total else { return Ok(()) };
        let why =
            format!("{}, line {line}: {} looks like a total", self.part, Excerpt(text.as_bytes()));
        Err(Fault::job(why).advise(format!(
            "If it is one, add --skip-last-rows {rows} (format.skip_last_rows in a job file). If it is a \
             record, add --skip-last-rows 0."
        )))
    }
}
