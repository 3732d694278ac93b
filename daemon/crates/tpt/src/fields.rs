//! The fields of one step: what their names stand for, and what their casts say of their formats.

use super::types::SqlType;
use super::{Flavor, MOST_BYTES, Mistake, Parsed, Place};
use std::collections::BTreeMap;

/// A translated expression.
#[derive(Clone, Default)]
pub struct Sql {
    pub text: String,
    /// The source's field, if the expression is that and nothing more.
    pub field: Option<String>,
    /// The same, if it is that field with its padding removed.
    pub trimmed: Option<String>,
    pub is_moment: bool,
    /// The text for when it is all of a column's value, if a field may come out of it unchanged.
    /// That field is then converted to the column's type.
    pub as_value: Option<String>,
    /// For `NULLIF(:field, 'text')`, the field and the literal.
    pub unless: Option<(String, String)>,
    /// For a cast to CHAR, the text with its padding, which shows beside `||` and in a length.
    pub padded: Option<String>,
    /// It is a literal that is cast to a type with decimals, though it may be written with none.
    pub has_fraction: bool,
}

#[derive(Default)]
pub struct Fields {
    pub flavor: Flavor,
    /// In order. `None` if the schema is the target's, so that any name may be right.
    pub visible: Option<Vec<(String, Sql)>>,
    /// For each field that is cast with a FORMAT, a key of `[format.field]` and its value.
    pub formats: BTreeMap<String, (&'static str, String)>,
    /// The strings that each field is compared with. A value among them need not convert.
    pub placeholders: BTreeMap<String, Vec<String>>,
    /// The types in the producer's schema.
    pub declared: BTreeMap<String, SqlType>,
    /// The job has said that a year of two digits is from 1969 to 2068.
    pub knows_century: bool,
    /// The bytes that the uses of fields have come to.
    pub spent: usize,
}

impl Sql {
    pub fn of(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn field(name: &str) -> Self {
        let plain = name.starts_with(char::is_alphabetic)
            && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        let text = format!(
            ":{}",
            if plain { name.to_owned() } else { longshore_model::name::quote(name) }
        );
        Self {
            as_value: Some(format!("{text}::column")),
            text,
            field: Some(name.into()),
            ..Self::default()
        }
    }

    pub fn typed(name: &str, ty: &str) -> Self {
        let plain = Self::field(name);
        Self {
            text: format!("{}::{}", plain.text, ty.replace("double precision", "float8")),
            as_value: None,
            ..plain
        }
    }

    pub fn size(&self) -> usize {
        [&self.as_value, &self.padded].into_iter().flatten().map(String::len).sum::<usize>()
            + self.text.len()
    }

    pub fn pad(&mut self) {
        if let Some(padded) = self.padded.take() {
            *self = Self::of(padded);
        }
    }

    pub fn value(&self) -> &str {
        self.as_value.as_ref().unwrap_or(&self.text)
    }

    /// A field alone takes its column's type anyway.
    pub fn into_value(self) -> String {
        self.as_value.filter(|_| self.field.is_none()).unwrap_or(self.text)
    }

    /// `NULLIF(:field, literal)`, with the field as `result` spells it.
    pub fn unless(field: &str, literal: &str, result: &str) -> String {
        format!("CASE WHEN {} = {literal} THEN NULL ELSE {result} END", Self::field(field).text)
    }

    /// Has a field that is not cast converted as a number.
    pub fn use_as_number(&mut self) {
        let plain = self.field.clone().filter(|field| self.text == Self::field(field).text);
        if let Some(field) = plain.or(self.trimmed.take()) {
            *self = Self::typed(&field, "numeric");
        } else if let Some((field, literal)) = self.unless.take() {
            *self = Self::of(Self::unless(&field, &literal, &Self::typed(&field, "numeric").text));
        }
    }

    pub fn in_brackets(self) -> Self {
        if self.field.is_some() {
            self
        } else {
            Self {
                text: format!("({})", self.text),
                as_value: self.as_value.map(|it| format!("({it})")),
                ..self
            }
        }
    }
}

impl Fields {
    pub fn find(&mut self, name: &str, at: Place) -> Parsed<Sql> {
        let Some(visible) = &self.visible else { return Ok(Sql::field(&name.to_lowercase())) };
        let found = visible.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        let found = found.map(|(_, sql)| sql.clone()).ok_or_else(|| {
            let near = longshore_model::text::nearest(
                name,
                visible.iter().map(|(known, _)| known.as_str()),
            );
            Mistake::new(
                at,
                format!("there is no field {name}; did you mean {}?", near.unwrap_or_default()),
            )
        })?;
        self.spend(found.size(), at).map(|()| found)
    }

    /// A name may stand for a long expression, and be used any number of times.
    pub fn spend(&mut self, bytes: usize, at: Place) -> Parsed<()> {
        self.spent += bytes;
        if self.spent > MOST_BYTES { Err(Mistake::too_large(at)) } else { Ok(()) }
    }

    /// `literals` is a string, or a list of them in brackets.
    pub fn compare(&mut self, value: &Sql, literals: &str) {
        if let Some(field) = value
            .field
            .as_ref()
            .or(value.trimmed.as_ref())
            .filter(|_| is_string(literals.trim_start_matches('(')))
        {
            let strings = literals.split('\'').skip(1).step_by(2).filter(|it| !it.is_empty());
            self.placeholders.entry(field.clone()).or_default().extend(strings.map(str::to_owned));
        }
    }
}

pub fn is_string(sql: &str) -> bool {
    sql.trim_start_matches('N').starts_with('\'')
}
