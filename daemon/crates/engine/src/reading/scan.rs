//! Reading a whole source ahead of its load, to learn its fields and their types.

use super::messages::in_zip;
use longshore_database::apply::{later_place, matching, takes_fewer_columns};
use longshore_database::{Dialect, Rows};
use longshore_format::naming::{Known, distinct};
use longshore_format::{
    Conventions, Cursor, Field, Findings, Format, FormatType, Heading, Holds, Kind, Names, Part,
    Record, Records, RowText, Shape, Spelling, Step, Survey, Value, jsonl,
};
use longshore_host::Feed;
use longshore_job::Plan;
use longshore_model::control::{Control, POLL};
use longshore_model::fault::{Fault, Result};
use longshore_model::text::some_of;
use std::convert::identity;

pub struct Scanned {
    pub columns: Vec<Column>,
    pub spelling: Spelling,
    pub conventions: Conventions,
    pub remarks: Vec<String>,
}

pub struct Column {
    pub field: String,
    /// False if the source left its name empty, or repeated another's.
    pub is_named: bool,
    pub kind: Kind,
    /// An empty one with no name is a spreadsheet's padding.
    is_padding_if_empty: bool,
    /// In the first part. A field that comes late has none.
    place: Option<usize>,
}

pub fn scan(
    feed: Feed,
    plan: &Plan,
    names: Names,
    dialect: &'static dyn Dialect,
    control: &Control,
) -> Result<Scanned> {
    let format = &plan.format;
    let mut records = Records::new(feed, format, names, &Cursor::default())?;
    let mut scan =
        Scan { may_differ: takes_fewer_columns(plan), ..Scan::new(format, holds(dialect)) };
    let mut text = RowText::default();
    loop {
        control.proceed()?;
        let step = records.read(POLL)?;
        // The first row has what the file's folders say.
        if scan.has_types && matches!(&step, Step::Row(row) if row.line > 1) {
            continue;
        }
        match step.with_text(&mut text) {
            Step::Part(part) => {
                let part = part.clone();
                let begun = scan.begin_part(part, records.heading());
                begun.map_err(if records.is_in_zip() { in_zip } else { identity })?;
            }
            Step::Record(record) => scan.see(&record)?,
            Step::MemberEnds | Step::PartEnds { .. } => scan.survey.end_part()?,
            Step::End => return scan.conclude(),
            Step::Row(_) | Step::Idle => {}
        }
    }
}

fn holds(dialect: &dyn Dialect) -> Holds {
    let ty = dialect.type_of(Kind::Float64);
    let stores =
        |number| Rows::new(dialect.encoding(), 0).field(Value::Float64(number), &ty).is_ok();
    let long_decimals = dialect.capabilities().keeps_long_decimals;
    Holds { long_decimals, nan: stores(f64::NAN), infinity: stores(f64::INFINITY) }
}

struct Scan<'a> {
    format: &'a Format,
    survey: Survey<'a>,
    columns: Vec<Column>,
    first: Option<Part>,
    /// The current part's name, and the place there of each column's field.
    current: (String, Vec<Option<usize>>),
    /// The keys of a JSON source, and for each its column unless it is ignored.
    keys: (jsonl::KeyList, Vec<Option<usize>>),
    /// The current part states the types of its own columns.
    has_types: bool,
    /// The job lets files differ in their fields.
    may_differ: bool,
    any_whole: bool,
    first_problem: Option<String>,
}

impl<'a> Scan<'a> {
    fn new(format: &'a Format, holds: Holds) -> Self {
        let (columns, first, current, keys, has_types, any_whole, first_problem) =
            Default::default();
        let survey = Survey::new(format, holds);
        Self {
            format,
            survey,
            may_differ: false,
            columns,
            first,
            current,
            keys,
            has_types,
            any_whole,
            first_problem,
        }
    }

    fn begin_part(&mut self, part: Part, heading: Option<Heading>) -> Result<()> {
        if self.first.is_none() {
            let has_header =
                self.format.header && self.format.fields.is_none() && part.spelling.has_header();
            let header = heading.filter(|_| has_header).map(|it| it.preamble).unwrap_or_default();
            let header = String::from_utf8_lossy(&header).replace("\"\"", "\"");
            let names = distinct(self.format, &part.fields, &Known::all());
            for (place, (name, own)) in names.iter().zip(&part.fields).enumerate() {
                let column = self.add_column(name, part.spelling, Some(place))?;
                if let Some(column) = column.map(|it| &mut self.columns[it]) {
                    let has_suffix = name.ends_with(|c: char| c.is_ascii_digit());
                    column.is_named =
                        name == own && !(has_header && has_suffix && !header.contains(name));
                    column.is_padding_if_empty = !column.is_named && name.starts_with("column_");
                }
                if part.spelling == Spelling::Json {
                    self.keys.0.place(name, &[])?;
                    self.keys.1.push(column);
                }
            }
        }
        let first = &self.first.get_or_insert_with(|| part.clone()).fields;
        let place = |column: &Column| match column.place {
            Some(place) if *first != part.fields => {
                later_place(self.format, first, place, &part.fields)
            }
            None if part.spelling != Spelling::Json => {
                matching(&column.field, part.fields.iter().map(String::as_str))
            }
            place => place,
        };
        self.current = (part.name.clone(), self.columns.iter().map(place).collect());
        self.take_other_fields(&part)?;
        self.survey.begin_part(&part);
        self.has_types = !part.kinds.is_empty();
        for (column, place) in self.current.1.iter().enumerate() {
            if let Some(kind) = place.and_then(|place| part.kinds.get(place)?.as_ref()) {
                self.has_types &= self.survey.see_type(column, kind);
            }
        }
        Ok(())
    }

    /// Gives a later part's new fields their columns. A part that the load would stop at is refused here,
    /// before there is a table.
    fn take_other_fields(&mut self, part: &Part) -> Result<()> {
        let Some(first) = self.first.as_ref().filter(|_| self.format.by_name) else {
            return Ok(());
        };
        if part.spelling == Spelling::Json && first.spelling != Spelling::Json {
            let why = format!("{}: it is JSON, and {} is not", part.name, first.name);
            return Err(Fault::job(why).advise("Load it with a job of its own."));
        }
        let is_ignored = |name: &str| {
            matching(name, self.format.ignore_fields.iter().map(String::as_str)).is_some()
        };
        let places = &self.current.1;
        let is_new = |&(place, name): &(usize, &String)| {
            !places.contains(&Some(place)) && !is_ignored(name) && !name.starts_with("column_")
        };
        let new: Vec<_> = part.fields.iter().enumerate().filter(is_new).collect();
        let lacked = self
            .columns
            .iter()
            .zip(places)
            .filter(|(it, place)| place.is_none() && it.is_named && it.place.is_some());
        let odd: Vec<_> = new.iter().map(|it| it.1).chain(lacked.map(|it| &it.0.field)).collect();
        if !odd.is_empty() && !self.may_differ {
            let why = format!(
                "{} and {} differ in their fields: {}",
                first.name,
                part.name,
                some_of(&odd)
            );
            return Err(Fault::job(why).advise(
                "For a table with the fields of all the files, add --set apply.missing_columns=default.",
            ));
        }
        for (place, name) in new {
            self.add_column(name, part.spelling, None)?;
            self.current.1.push(Some(place));
        }
        Ok(())
    }

    fn see(&mut self, record: &Record) -> Result<()> {
        self.check_encoding(record)?;
        match &record.shape {
            Shape::Broken(it)
                if it.code == jsonl::UNKNOWN_FIELD && self.format.fields.is_none() =>
            {
                return self.see_members(record);
            }
            Shape::Broken(problem) => {
                self.first_problem
                    .get_or_insert_with(|| format!("line {}: {problem}", record.line));
            }
            Shape::Whole => self.any_whole = true,
            Shape::Empty => {}
        }
        self.survey.see(record, &self.current.1);
        Ok(())
    }

    /// Once the other records are loaded, it would be too late to name the encoding.
    fn check_encoding(&self, record: &Record) -> Result<()> {
        let is_text = self.first.as_ref().is_some_and(|part| part.spelling == Spelling::Text);
        if !is_text || self.format.encoding.is_some() || str::from_utf8(record.raw).is_ok() {
            return Ok(());
        }
        Err(Fault::job(format!("{}, line {}: the text is not UTF-8", self.current.0, record.line)).advise(
            "Name its encoding, as with --encoding windows-1252. With --encoding utf-8, such records \
             are rejected.",
        ))
    }

    /// Takes a JSON record with a key that the first records lack.
    fn see_members(&mut self, record: &Record) -> Result<()> {
        self.any_whole = true;
        for (key, json) in jsonl::members_of(record.raw) {
            let place = (self.keys.0.place(&key, &[])).map_err(|fault| {
                fault.within(format_args!("{}, line {}", self.current.0, record.line))
            })?;
            if place == self.keys.1.len() {
                let column = self.add_column(&key, Spelling::Json, None)?;
                self.keys.1.push(column);
            }
            if let Some(column) = self.keys.1[place] {
                let field = Field { bytes: json.as_bytes(), quoted: false };
                self.survey.see_field(column, field, record.line);
            }
        }
        Ok(())
    }

    /// Returns its place among the columns, or `None` if the field is ignored.
    fn add_column(
        &mut self,
        name: &str,
        spelling: Spelling,
        place: Option<usize>,
    ) -> Result<Option<usize>> {
        if matching(name, self.format.ignore_fields.iter().map(String::as_str)).is_some() {
            return Ok(None);
        }
        self.survey.add_column(name, spelling)?;
        let kind = Kind::Text { max_chars: None };
        self.columns.push(Column {
            field: name.into(),
            is_named: true,
            kind,
            is_padding_if_empty: false,
            place,
        });
        Ok(Some(self.columns.len() - 1))
    }

    fn conclude(mut self) -> Result<Scanned> {
        self.survey.end_part()?;
        let Some(first) = self.first.filter(|_| !self.columns.is_empty()) else {
            return Err(Fault::job("the source is empty, so there are no columns to create")
                .advise("Check the source, or create the table yourself."));
        };
        if let Some(problem) = self.first_problem.filter(|_| !self.any_whole) {
            return Err(Fault::job(format!("no record fits the source's header; {problem}")));
        }
        let Findings { columns: found, mut conventions, remarks } = self.survey.conclude()?;
        let is_headless = !self.format.header && self.format.r#type == FormatType::Delimited;
        conventions.delimiter = Some(first.delimiter).filter(|it| is_headless && it != ",");
        let columns = self.columns.into_iter().zip(found);
        let columns =
            columns.filter(|(column, (_, is_filled))| *is_filled || !column.is_padding_if_empty);
        let columns = columns.map(|(column, (kind, _))| Column { kind, ..column }).collect();
        Ok(Scanned { columns, spelling: first.spelling, conventions, remarks })
    }
}
