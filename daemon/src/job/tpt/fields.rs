//! The fields of one step: what their names stand for, and what their casts say of their formats.

use std::collections::BTreeMap;

use super::lexer::Text;
use super::types::SqlType;
use super::{Flavor, Mistake, Parsed, Place, transact};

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
}

impl Sql {
    pub fn of(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn field(name: &str) -> Self {
        let plain = name.starts_with(char::is_alphabetic)
            && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        let text = format!(":{}", if plain { name.to_owned() } else { crate::target::quote(name) });
        Self {
            as_value: Some(format!("{text}::column")),
            text,
            field: Some(name.into()),
            ..Self::default()
        }
    }

    fn typed(name: &str, ty: &str) -> Self {
        let plain = Self::field(name);
        Self {
            text: format!("{}::{}", plain.text, ty.replace("double precision", "float8")),
            as_value: None,
            ..plain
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
    pub fn find(&self, name: &str, at: Place) -> Parsed<Sql> {
        let Some(visible) = &self.visible else { return Ok(Sql::field(&name.to_lowercase())) };
        let found = visible.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        found.map(|(_, sql)| sql.clone()).ok_or_else(|| {
            let near = crate::text::nearest(name, visible.iter().map(|(known, _)| known.as_str()));
            Mistake::new(
                at,
                format!("there is no field {name}; did you mean {}?", near.unwrap_or_default()),
            )
        })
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

    /// Longshore converts a field that is cast, so that a bad value is a reject on every database.
    pub fn cast(
        &mut self,
        value: Sql,
        ty: SqlType,
        format: Option<&Text>,
        at: Place,
    ) -> Parsed<Sql> {
        use super::types::Class::{Date, Time, Timestamp};
        let is_moment = matches!(ty.class, Date | Time | Timestamp);
        if let Some((field, literal)) = value.unless.as_ref().filter(|_| !ty.is_text()) {
            let typed = self.cast(Sql::field(field), ty, format, at)?;
            return Ok(Sql { is_moment, ..Sql::of(Sql::unless(field, literal, &typed.text)) });
        }
        let Some(field) = value.field.clone().or(value.trimmed.clone().filter(|_| !ty.is_text()))
        else {
            let is_literal =
                value.text == "NULL" || (is_string(&value.text) && value.text.ends_with('\''));
            let is_iso = format.is_none_or(|it| it.value.to_uppercase().starts_with("YYYY-MM-DD"));
            return match () {
                () if ty.is_text() && format.is_none() && self.flavor == Flavor::Mssql => {
                    Ok(Sql::of(transact::as_text(&value.text)))
                }
                () if ty.is_text() && format.is_none() => {
                    Ok(Sql::of(format!("CAST({} AS text)", value.text)))
                }
                () if is_moment && is_iso && is_literal => Ok(Sql { is_moment, ..value }),
                () if value.text.parse::<f64>().is_ok() && !is_moment => Ok(value),
                () => Err(Mistake::unsupported(
                    at,
                    &format!("a cast to {} of anything but a field", ty.sql),
                )),
            };
        };
        if ty.is_text() {
            return Ok(value);
        }
        if let Some(format) = format.map(|it| ty.format(it)).transpose()?.flatten()
            && self
                .formats
                .insert(field.clone(), format.clone())
                .is_some_and(|earlier| earlier != format)
        {
            return Err(Mistake::unsupported(at, &format!("a second FORMAT for {field}")));
        }
        Ok(Sql { is_moment, ..Sql::typed(&field, &ty.sql) })
    }
}

pub fn is_string(sql: &str) -> bool {
    sql.trim_start_matches('N').starts_with('\'')
}
