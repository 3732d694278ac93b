//! An expression in the target's SQL, and what is known about it.

#[derive(Clone, Default)]
pub struct Sql {
    pub text: String,
    /// The source's field, if the expression is that and nothing more.
    pub field: Option<String>,
    /// The source's field, if the expression only trims it.
    pub trimmed: Option<String>,
    /// It is a date, a time or a timestamp.
    pub is_moment: bool,
    /// The text to use if this is a column's whole value. It is set where a field may pass through
    /// unchanged, and has that field converted to the column's type.
    pub as_value: Option<String>,
    /// For a field that is NULL under some condition, the field and that condition.
    pub unless: Option<(String, String)>,
    /// For a CHAR, the text with its padding, which shows beside `||` and in a length.
    pub padded: Option<String>,
    /// It is a literal that is cast to a type with decimals, though it may be written with none.
    pub has_fraction: bool,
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

    pub fn with_padding(&self) -> &str {
        self.padded.as_ref().unwrap_or(&self.text)
    }

    /// Switches to the padded text, if there is one.
    pub fn pad(&mut self) {
        if let Some(padded) = self.padded.take() {
            *self = Self::of(padded);
        }
    }

    /// The field that this passes on, though it may trim it or make it NULL.
    pub fn source(&self) -> Option<&String> {
        let unless = self.unless.as_ref().map(|(field, _)| field);
        self.field.as_ref().or(self.trimmed.as_ref()).or(unless)
    }

    pub fn value(&self) -> &str {
        self.as_value.as_ref().unwrap_or(&self.text)
    }

    /// The text to use as a column's value. A field alone takes its column's type without being
    /// told.
    pub fn into_value(self) -> String {
        self.as_value.filter(|_| self.field.is_none()).unwrap_or(self.text)
    }

    pub fn unless(condition: &str, result: &str) -> String {
        format!("CASE WHEN {condition} THEN NULL ELSE {result} END")
    }

    /// This value, or NULL where `condition` holds.
    pub fn null_if(&self, condition: &str) -> Self {
        let field = self.field.as_ref().or(self.trimmed.as_ref());
        Self {
            as_value: Some(Self::unless(condition, self.value())),
            padded: self.padded.as_ref().map(|it| Self::unless(condition, it)),
            unless: field.map(|field| (field.clone(), condition.to_owned())),
            ..Self::of(Self::unless(condition, &self.text))
        }
    }

    /// If this is a field with no cast, makes Longshore convert it to a number.
    pub fn use_as_number(&mut self) {
        let plain = self.field.clone().filter(|field| self.text == Self::field(field).text);
        if let Some(field) = plain.or(self.trimmed.take()) {
            *self = Self::typed(&field, "numeric");
        } else if let Some((field, condition)) = self.unless.take() {
            *self = Self::of(Self::unless(&condition, &Self::typed(&field, "numeric").text));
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

pub fn is_string(sql: &str) -> bool {
    sql.trim_start_matches('N').starts_with('\'')
}

/// Whether it is a string of nothing but spaces, or of nothing. To Teradata all those are equal.
pub fn is_blank(sql: &str) -> bool {
    let content = sql.trim_start_matches('N').strip_prefix('\'');
    content.is_some_and(|it| it.trim_start_matches(' ') == "'")
}
