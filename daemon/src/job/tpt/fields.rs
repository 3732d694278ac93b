//! The fields of one step: what their names stand for, and what their uses say of their types.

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
    pub casts: BTreeMap<String, Cast>,
    /// Those that are used as numbers.
    pub numeric: Vec<String>,
}

#[derive(PartialEq)]
pub struct Cast {
    pub ty: SqlType,
    pub format: Option<(&'static str, String)>,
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

    pub fn use_as_number(&mut self, sql: &Sql) {
        let field = sql.field.as_ref().or(sql.trimmed.as_ref());
        self.numeric.extend(field.filter(|field| !self.numeric.contains(field)).cloned());
    }

    /// A cast becomes the field's own type, so that a bad value is a reject on every database.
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
        if !ty.is_text() {
            let cast = Cast { format: format.map(|it| ty.format(it)).transpose()?.flatten(), ty };
            if self.casts.get(&field).is_some_and(|earlier| *earlier != cast) {
                return Err(Mistake::unsupported(
                    at,
                    &format!("a second, different cast of {field}"),
                ));
            }
            self.casts.insert(field.clone(), cast);
        }
        Ok(Sql { is_moment, ..Sql::field(&field) })
    }
}
