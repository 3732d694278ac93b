//! The columns for a new table: for each the narrowest type that loses nothing of any value, and how
//! the source writes its numbers and dates.
//!
//! One source has one convention, so a value that settles it in one column settles it in all. Only
//! `import --create` comes here, so the advice names its flags.

mod column;
mod dates;
mod first_line;
mod first_words;
mod marks;
mod numerals;
mod remarks;
mod stored;
mod total;

pub use numerals::Holds;

use self::column::Column;
use self::first_line::FirstLine;
use self::marks::Choice;
use self::total::Ending;
use super::{Conventions, Field, Format, Kind, Part, Record, Shape, Spelling};
use longshore_model::fault::Result;

/// Takes in all of a source.
pub struct Survey<'a> {
    format: &'a Format,
    holds: Holds,
    columns: Vec<Column>,
    /// Those of the parts of text.
    delimiters: Vec<String>,
    /// These two are of the current part, if that is text.
    first_line: Option<FirstLine>,
    ending: Option<Ending>,
    has_total_records: bool,
}

pub struct Findings {
    /// For each column, its kind and whether any record has anything there.
    pub columns: Vec<(Kind, bool)>,
    pub conventions: Conventions,
    /// Why a column that is almost numbers or dates is text, and what would change that.
    pub remarks: Vec<String>,
}

impl<'a> Survey<'a> {
    pub fn new(format: &'a Format, holds: Holds) -> Self {
        let (columns, delimiters, first_line, ending, has_total_records) = Default::default();
        Self { format, holds, columns, delimiters, first_line, ending, has_total_records }
    }

    /// `field` is its name in the source.
    pub fn add_column(&mut self, field: &str, spelling: Spelling) -> Result<()> {
        self.columns.push(Column::new(self.format, field, spelling, self.holds)?);
        Ok(())
    }

    pub fn begin_part(&mut self, part: &Part) {
        if !part.spelling.has_header() {
            return;
        }
        // A single column has no delimiter to go by.
        let delimiter = if part.fields.len() > 1 { part.delimiter.as_str() } else { "" };
        if part.spelling == Spelling::Text
            && !self.delimiters.iter().any(|known| known == delimiter)
        {
            self.delimiters.push(delimiter.to_owned());
        }
        self.first_line = FirstLine::in_doubt(self.format, part);
        self.ending = self.format.stated_skip_last_rows.is_none().then(|| Ending::new(part));
    }

    /// Takes the type that a file states for a column, and says whether that spares looking at its values.
    pub fn see_type(&mut self, column: usize, kind: &Kind) -> bool {
        let known = &mut self.columns[column].stored;
        *known = Some(stored::wider(known.take().unwrap_or_else(|| kind.clone()), kind));
        stored::is_held(kind, self.holds)
    }

    /// `places` has the place of each column's field in the record.
    pub fn see(&mut self, record: &Record, places: &[Option<usize>]) {
        if record.shape == Shape::Whole {
            for (column, place) in self.columns.iter_mut().zip(places) {
                if let Some(place) = place.filter(|place| !record.is_absent(*place)) {
                    column.see(record.field(place), record.line);
                }
            }
            self.first_line.iter_mut().for_each(|first| first.see(record));
        }
        self.ending.iter_mut().for_each(|ending| ending.see(record, &self.columns, places));
    }

    /// For a record whose fields have no places.
    pub fn see_field(&mut self, column: usize, field: Field, line: u64) {
        self.columns[column].see(field, line);
    }

    /// Refuses a part whose first or last line has two readings.
    pub fn end_part(&mut self) -> Result<()> {
        self.first_line.take().map_or(Ok(()), FirstLine::check)?;
        self.columns.iter_mut().for_each(|column| column.numerals.forget_sums());
        self.has_total_records |= self.ending.as_ref().is_some_and(|it| it.is_label_a_value);
        self.ending.take().map_or(Ok(()), Ending::check)
    }

    /// Refuses numbers that have two readings.
    pub fn conclude(self) -> Result<Findings> {
        let choice = Choice::of(self.format, &self.columns, &self.delimiters)?;
        let mut conventions = choice.conventions(self.format, &self.delimiters);
        conventions.has_total_records = self.has_total_records;
        let orders =
            self.columns.iter().filter_map(|it| it.dates.settled_order().filter(|_| it.is_clean()));
        let orders: Vec<_> = orders.collect();
        let order = orders.first().copied().filter(|first| orders.iter().all(|it| it == first));
        let (mut columns, mut remarks) = (Vec::new(), Vec::new());
        for column in &self.columns {
            if let Some(kind) = column.stored.clone().filter(|it| stored::is_held(it, self.holds)) {
                columns.push((column.declared.clone().unwrap_or(kind), true));
                continue;
            }
            let found = column.kind(choice.marks, order);
            if let Some((_, Some(pattern))) = found
                && *conventions.date_format.get_or_insert(pattern.into()) != pattern
            {
                conventions.field_date_formats.insert(column.name.clone(), pattern.into());
            }
            if column.declared.is_none() {
                remarks.extend(match found {
                    Some(_) => remarks::of_typed(column),
                    None => remarks::of_text(column, &self.columns, &choice, order),
                });
            }
            let kind = match (column.declared.clone(), found) {
                (None, Some((kind, _))) => kind,
                (Some(Kind::Decimal { digits: None }), _) => column.numerals.decimal(choice.marks),
                (declared, _) => declared.unwrap_or(Kind::Text { max_chars: None }),
            };
            columns.push((kind, column.is_filled));
        }
        Ok(Findings { columns, conventions, remarks })
    }
}
