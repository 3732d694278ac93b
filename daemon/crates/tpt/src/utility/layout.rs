//! The fields of a record, as DEFINE or LAYOUT gives them, and what each name then stands for.

use super::command::TableName;
use super::records::{Form, Records, Trim};
use super::session::Session;
use crate::cast::padded;
use crate::client_type::DateForm;
use crate::cursor::Cursor;
use crate::expression::{Bare, Translator};
use crate::fields::Fields;
use crate::lexer::{Kind, Token};
use crate::mistake::{Mistake, Parsed, Place};
use crate::sql::Sql;
use crate::tables::is_same;
use crate::types::{Class, SqlType};
use longshore_model::source::MAX_FIELDS;

#[derive(Clone, Default)]
pub struct Layout {
    pub fields: Vec<Field>,
    /// The fields are the columns of this table, which only the database knows.
    pub like: Option<TableName>,
    pub has_indicators: bool,
}

#[derive(Clone)]
pub struct Field {
    pub name: String,
    pub at: Place,
    pub content: Content,
    /// Conditions may use it, and DML may not.
    pub is_filler: bool,
    pub null_if: Vec<Token>,
    pub trim: Trim,
}

#[derive(Clone)]
pub enum Content {
    /// In the record, from this byte on if the script gives one. The first byte is 1.
    Stored(SqlType, Option<usize>),
    /// Joined from other fields and strings.
    Joined(Vec<Token>),
}

/// What a record holds, in order, and which of that each of the layout's fields is.
#[derive(Default)]
pub struct Arrangement {
    pub columns: Vec<(String, SqlType)>,
    of_field: Vec<Option<usize>>,
}

/// What the fields' names stand for.
pub struct Meanings {
    pub in_dml: Vec<(String, Sql)>,
    in_conditions: Vec<(String, Sql)>,
    /// The columns that the reader is to trim.
    pub trimmed: Vec<String>,
}

impl Field {
    pub fn new(name: String, content: Content, at: Place) -> Self {
        Self { name, at, content, is_filler: false, null_if: Vec::new(), trim: Trim::default() }
    }
}

impl Layout {
    pub fn add(&mut self, mut field: Field) -> Parsed<()> {
        if let Some(table) = &self.like {
            return Err(unknown_columns(table));
        }
        if self.fields.len() == MAX_FIELDS {
            return Err(Mistake::new(
                field.at,
                format!("a record has at most {MAX_FIELDS} fields"),
            ));
        }
        let is_taken = self.fields.iter().any(|it| it.name.eq_ignore_ascii_case(&field.name));
        if field.is_filler && (is_taken || field.name.is_empty()) {
            field.name = format!("filler {}", self.fields.len() + 1);
        } else if is_taken {
            let why = format!("the record has a field {} already; name each once", field.name);
            return Err(Mistake::new(field.at, why));
        }
        self.fields.push(field);
        Ok(())
    }

    /// Adds a field for each of a table's columns.
    pub fn add_table(&mut self, table: TableName, session: &mut Session) -> Parsed<()> {
        let name = session.tables.in_text(&table.text())?;
        match session.tables.columns(&name) {
            Some(columns) => columns.iter().try_for_each(|it| {
                self.add(Field::new(
                    it.name.clone(),
                    Content::Stored(it.ty.clone(), None),
                    table.at,
                ))
            }),
            None if self.fields.is_empty() && self.like.is_none() => {
                self.like = Some(table);
                Ok(())
            }
            None => Err(unknown_columns(&table)),
        }
    }

    /// Puts the stored fields in the order of their positions, with fillers for the gaps.
    pub fn arrange(&self, form: Form, dates: DateForm) -> Parsed<Arrangement> {
        if let Some(table) = self.like.as_ref().filter(|_| form != Form::Delimited) {
            return Err(unknown_columns(table));
        }
        // After a field of varying length, positions are not known, and sort last.
        let (mut placed, mut next) = (Vec::new(), Some(1));
        for (index, field) in self.fields.iter().enumerate() {
            let Content::Stored(ty, given) = &field.content else { continue };
            if given.is_some() && next.is_none() {
                let why = "a field after one of varying length has no fixed position; write *";
                return Err(Mistake::new(field.at, why));
            }
            let (ty, bytes) = in_record(ty, (form, dates), field.at)?;
            let start = given.or(next);
            next = start.zip(bytes).map(|(start, bytes)| start + bytes);
            placed.push((start.unwrap_or(usize::MAX), next, index, ty));
        }
        placed.sort_by_key(|(start, ..)| *start);
        let mut all = Arrangement { of_field: vec![None; self.fields.len()], columns: Vec::new() };
        let (mut last_start, mut last_end) = (0, Some(1));
        for (start, end, index, ty) in placed {
            let Field { name, at, .. } = &self.fields[index];
            let is_again = start == last_start && all.columns.last().is_some_and(|it| it.1 == ty);
            let gap = last_end.and_then(|end| start.checked_sub(end));
            match gap {
                _ if start == usize::MAX => all.columns.push((name.clone(), ty)),
                _ if is_again && !self.has_indicators => {}
                Some(0) => all.columns.push((name.clone(), ty)),
                Some(gap) if !self.has_indicators && form != Form::Delimited => {
                    let filler = (format!("filler at {}", start - gap), SqlType::characters(gap));
                    all.columns.extend([filler, (name.clone(), ty)]);
                }
                Some(_) => {
                    let why = "this position leaves a gap; describe that with a FILLER, or write *";
                    return Err(Mistake::new(*at, why));
                }
                None => {
                    let why = "this field overlaps another; describe each byte once, and use SUBSTR \
                               or || in the DML";
                    return Err(Mistake::new(*at, why));
                }
            }
            all.of_field[index] = Some(all.columns.len() - 1);
            (last_start, last_end) = (start, end);
        }
        Ok(all)
    }

    pub fn meanings(
        &self,
        arrangement: &Arrangement,
        records: &Records,
        fields: &mut Fields,
    ) -> Parsed<Meanings> {
        let (mut values, mut in_conditions, mut trimmed) = (Vec::new(), Vec::new(), Vec::new());
        for (field, column) in self.fields.iter().zip(&arrangement.of_field) {
            let Some((name, ty)) = column.map(|it| &arrangement.columns[it]) else { continue };
            let mut value = Sql::field(name);
            let whole = value.text.clone();
            let compared =
                Sql { trimmed: Some(name.clone()), ..Sql::of(format!("rtrim({whole})")) };
            in_conditions
                .push((field.name.clone(), if ty.is_text() { compared } else { value.clone() }));
            value.padded = padded(&whole, ty, fields.flavor, field.at)?;
            fields.spend(value.size(), field.at)?;
            values.push((field.name.clone(), value));
        }
        let mut meanings = Meanings { in_dml: Vec::new(), in_conditions, trimmed: Vec::new() };
        fields.visible = Some(values);
        for (field, column) in self.fields.iter().zip(&arrangement.of_field) {
            let mut value = match &field.content {
                Content::Stored(..) => fields.find(&field.name, field.at)?,
                Content::Joined(tokens) => {
                    let mut translator = Translator { fields, bare: Bare::Field };
                    let joined = translator.expression(Cursor::new(tokens, field.at))?;
                    let compared = Sql::of(format!("rtrim({})", joined.text));
                    meanings.in_conditions.push((field.name.clone(), compared));
                    joined.in_brackets()
                }
            };
            let stored = column.map(|it| &arrangement.columns[it]);
            let is_shared = || arrangement.of_field.iter().filter(|it| *it == column).count() > 1;
            let is_fixed = stored.is_some_and(|it| it.1.class == Class::Fixed);
            let leading = field.trim.leading || records.trim.leading;
            let trailing = field.trim.trailing || records.trim.trailing;
            let padding = value.padded.take().filter(|_| !leading && !trailing);
            match (leading, trailing || is_fixed, stored) {
                (false, false, _) => {}
                (false, true, _) if is_fixed => {}
                (true, true, Some((name, _))) if !is_shared() => trimmed.push(name.clone()),
                _ => {
                    let function = ["rtrim", "ltrim", "trim"]
                        [usize::from(leading) + usize::from(leading && trailing)];
                    let text = format!("{function}({})", value.text);
                    value = Sql { trimmed: value.field, ..Sql::of(text) };
                }
            }
            value.padded = padding;
            // A date of zero is NULL already, and cannot be compared with a number.
            let is_date = stored.is_some_and(|it| it.1.spelling.name == "INTDATE");
            let is_for_zero = matches!(&field.null_if[..], [name, sign, zero]
                if is_same(&name.shown(), &field.name) && sign.is("=") && zero.shown() == "0");
            if !(field.null_if.is_empty() || is_date && is_for_zero) {
                let condition = meanings.condition(&field.null_if, fields, field.at)?;
                value = value.null_if(&condition);
            }
            meanings.in_dml.extend((!field.is_filler).then(|| (field.name.clone(), value)));
        }
        Ok(Meanings { trimmed, ..meanings })
    }

    /// The fields that `INSERT INTO table.*` stores, if the script has not created that table.
    pub fn sent(&self) -> Vec<String> {
        self.fields.iter().filter(|it| !it.is_filler).map(|it| it.name.clone()).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.fields.iter().any(|it| is_same(&it.name, name))
    }
}

impl Meanings {
    /// A condition on a record as it was read. Spaces at the end of a text do not count.
    pub fn condition(&self, tokens: &[Token], fields: &mut Fields, at: Place) -> Parsed<String> {
        let others = fields.visible.replace(self.in_conditions.clone());
        let tokens = without_padding(tokens);
        let sql = Translator { fields, bare: Bare::Field }.expression(Cursor::new(&tokens, at));
        fields.visible = others;
        fields.spend(self.in_conditions.len(), at)?;
        sql.map(|it| it.text)
    }
}

fn without_padding(tokens: &[Token]) -> Vec<Token> {
    let mut tokens = tokens.to_vec();
    for token in &mut tokens {
        match &mut token.kind {
            Kind::Text(text) => text.value.truncate(text.value.trim_end_matches(' ').len()),
            Kind::Group(inner) => *inner = without_padding(inner),
            _ => {}
        }
    }
    tokens
}

/// The type that a field is read as, and its bytes if they do not vary.
fn in_record(
    ty: &SqlType,
    (form, dates): (Form, DateForm),
    at: Place,
) -> Parsed<(SqlType, Option<usize>)> {
    let mut ty = ty.clone();
    if form == Form::Delimited {
        return Ok((ty, None));
    }
    let stored = ty.stored(dates, at)?;
    if form == Form::Text && !stored.is_fixed_text() {
        let why = "a record in the format TEXT has only CHAR fields; write CHAR(n), or use VARTEXT";
        return Err(Mistake::new(at, why));
    }
    match ty.class {
        _ if form == Form::Text => ty = SqlType::characters(stored.bytes),
        Class::Date => {
            ty.spelling.name = if stored.is_fixed_text() { "ANSIDATE" } else { "INTDATE" }
        }
        _ => {}
    }
    Ok((ty, (!stored.varies).then_some(stored.bytes)))
}

pub fn unknown_columns(table: &TableName) -> Mistake {
    let why = "the script does not create this table, so its columns can describe only the whole of \
               a VARTEXT record; list the fields instead";
    Mistake::new(table.at, why)
}
