//! The fields of one step: what their names stand for, and what their casts say of their formats.

use std::collections::BTreeMap;

use super::lexer::Text;
use super::types::SqlType;
use super::{Mistake, Parsed, Place};

/// A translated expression.
#[derive(Clone, Default)]
pub struct Sql {
    pub text: String,
    /// The source's field, if the expression is that and nothing more.
    pub field: Option<String>,
    /// The same, if it is that field with its padding removed.
    pub trimmed: Option<String>,
    pub is_moment: bool,
}

#[derive(Default)]
pub struct Fields {
    /// In order. `None` if the schema is the target's, so that any name may be right.
    pub visible: Option<Vec<(String, Sql)>>,
    /// For each field that is cast with a FORMAT, a key of `[format.field]` and its value.
    pub formats: BTreeMap<String, (&'static str, String)>,
}

impl Sql {
    pub fn of(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn field(name: &str) -> Self {
        let plain = name.starts_with(char::is_alphabetic)
            && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        let text = format!(":{}", if plain { name.to_owned() } else { crate::target::quote(name) });
        Self { text, field: Some(name.into()), ..Self::default() }
    }

    fn typed(name: &str, ty: &str) -> Self {
        let plain = Self::field(name);
        Self {
            text: format!("{}::{}", plain.text, ty.replace("double precision", "float8")),
            ..plain
        }
    }

    /// Has a field that is not cast converted as a number.
    pub fn use_as_number(&mut self) {
        let plain = self.field.clone().filter(|field| self.text == Self::field(field).text);
        if let Some(field) = plain.or(self.trimmed.take()) {
            *self = Self::typed(&field, "numeric");
        }
    }

    pub fn in_brackets(self) -> Self {
        if self.field.is_some() { self } else { Self { text: format!("({})", self.text), ..self } }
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
        let Some(field) = value.field.clone().or(value.trimmed.clone().filter(|_| !ty.is_text()))
        else {
            let is_literal = value.text == "NULL"
                || (value.text.starts_with('\'') && value.text.ends_with('\''));
            let is_iso = format.is_none_or(|it| it.value.to_uppercase().starts_with("YYYY-MM-DD"));
            return match () {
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
