//! A header that may be a record.

use super::first_words::FirstWords;
use crate::looks::{Look, look};
use crate::problem::{Excerpt, flag};
use crate::{Format, Part, Record};
use longshore_model::fault::{Fault, Result};

/// How many records it is compared with.
const COMPARED: usize = 100;

pub struct FirstLine {
    part: Part,
    /// Those of its cells that look like values: the place and look of each, and those of the values below it.
    cells: Vec<(usize, Look, Vec<Option<Look>>)>,
    words: FirstWords,
}

impl FirstLine {
    /// `None` if the job has said what the line is.
    pub fn in_doubt(format: &Format, part: &Part) -> Option<Self> {
        let cells = part.fields.iter().enumerate();
        let cells: Vec<_> = cells
            .filter_map(|(place, it)| Some((place, look(it.as_bytes())?, Vec::new())))
            .collect();
        let is_open = format.stated_header.is_none() && format.fields.is_none();
        is_open.then(|| Self { part: part.clone(), cells, words: FirstWords::of(part) })
    }

    pub fn see(&mut self, record: &Record) {
        self.words.see(record);
        for (place, _, below) in self.cells.iter_mut().filter(|it| it.2.len() < COMPARED) {
            let value = record.field(*place).bytes.trim_ascii();
            below.extend((!value.is_empty()).then(|| look(value)));
        }
    }

    /// A year or a date often heads a column of amounts, but seldom one of years or dates, or the first.
    pub fn check(self) -> Result<()> {
        let is_value = |(place, own, below): &&(usize, Look, Vec<Option<Look>>)| match own {
            _ if *place == 0 => true,
            Look::Year => !below.is_empty() && below.iter().all(|it| *it == Some(Look::Year)),
            Look::Number if below.contains(&Some(Look::Year)) => true,
            _ => below.is_empty() || below.contains(&Some(*own)),
        };
        let place = self.cells.iter().find(is_value).map(|it| it.0);
        let Some(place) = place.or_else(|| self.words.like_a_value()) else { return Ok(()) };
        let Part { name, fields, delimiter, .. } = &self.part;
        let cell = Excerpt(fields[place].as_bytes());
        // Under --no-header the delimiter has less to go by.
        let delimiter = match delimiter.as_str() {
            "," => String::new(),
            other => format!(" {}", flag("--delimiter", other)),
        };
        Err(Fault::job(format!("{name}: the first line looks like data: it has {cell}")).advise(format!(
            "If it is a record, add --no-header{delimiter}; --fields then names the columns. If it is \
             the header, add --header."
        )))
    }
}
