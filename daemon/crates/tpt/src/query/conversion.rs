//! `CAST(x AS …)`, Teradata's own `x (…)`, and how a value becomes text.

use super::arithmetic::{ISO_DATE, sqlite_failure};
use super::select::IN_SUBQUERY;
use super::value::{Type, Value};
use super::{Translator, refusal};
use crate::cast::in_statement;
use crate::client_type::DateForm;
use crate::cursor::Cursor;
use crate::lexer::Text;
use crate::mistake::{Mistake, Parsed, Place};
use crate::types::{Class, SqlType};

/// The words that start a description, if its type does not.
pub const PHRASES: [&str; 6] = ["FORMAT", "TITLE", "NAMED", "CASESPECIFIC", "CS", "NOT"];

/// The longest CHAR that Teradata has.
const LONGEST: usize = 64_000;

/// Text of this length holds any integer.
const DIGITS: usize = 20;

/// The elements of a FORMAT, as PostgreSQL and SQLite spell them.
const ELEMENTS: [(&str, &str, &str); 9] = [
    ("YYYY", "YYYY", "%Y"),
    ("Y4", "YYYY", "%Y"),
    ("DDD", "DDD", "%j"),
    ("MM", "MM", "%m"),
    ("DD", "DD", "%d"),
    ("HH", "HH24", "%H"),
    ("MI", "MI", "%M"),
    ("SS", "SS", "%S"),
    ("B", " ", " "),
];

impl Translator<'_> {
    /// `description` is a type, phrases such as FORMAT, or both.
    pub(super) fn convert(
        &mut self,
        mut value: Value,
        mut description: Cursor,
        is_cast: bool,
    ) -> Parsed<Value> {
        let (at, mut ty, mut format, mut name) = (description.at(), None, None, None);
        while !description.is_done() {
            if description.eat("FORMAT") {
                format = Some(description.text()?);
            } else if description.eat("NAMED") {
                name = Some(self.name(&mut description, "a name")?);
            } else if description.eat_any(&["TITLE", "CHARACTER SET"]) {
                description.take();
            } else if description.sees(&["NOT", "UPPERCASE", "UC"]) {
                let why = "text compares as the source compares it; write UPPER() on both sides";
                return Err(Mistake::new(description.at(), why));
            } else if !description.eat_any(&[",", "CASESPECIFIC", "CS"]) {
                ty = Some(SqlType::parse(&mut description)?);
            }
        }
        let Some(ty) = ty else {
            return Ok(Value {
                format: format.or(value.format),
                name: name.or(value.name),
                ..value
            });
        };
        self.require_dialect(at, "a cast")?;
        let converted = if ty.is_text() {
            value.format = format.or(value.format);
            if !is_cast && value.format.is_none() && value.ty != Type::Text && !value.ty.is_moment()
            {
                let why = "in this form Teradata puts spaces before a number; write CAST(… AS …)";
                return Err(Mistake::new(at, why));
            }
            self.cast_to_text(&value, &ty, at)?
        } else if ty.is_moment() {
            Value {
                format: format.clone(),
                ..self.cast_to_moment(&value, &ty, format.as_ref(), at)?
            }
        } else {
            Value { format, ..self.cast_to_number(&value, &ty, at)? }
        };
        Ok(Value { name, ..converted })
    }

    /// Text is cut to the type's length. A number's digits never are.
    fn cast_to_text(&self, value: &Value, ty: &SqlType, at: Place) -> Parsed<Value> {
        let (text, source) = (self.text(value, ty.length, at)?, &value.sql);
        let whole = self.with_blanks(value, text.clone());
        let Some(length) = ty.length else {
            return Ok(Value::new(text, Type::Text).padded_as(whole, &[]));
        };
        if length > LONGEST {
            return Err(Mistake::new(at, format!("text has at most {LONGEST} characters")));
        }
        let is_number = match self.is_sqlite() {
            true => format!("typeof({source}) IN ('integer', 'real')"),
            false => format!("pg_typeof({source}) = ANY ('{{int2,int4,int8,numeric}}'::regtype[])"),
        };
        let fits = value.ty.is_number() || value.length.is_some_and(|it| it <= length);
        let may_be_number = value.ty == Type::Unknown && value.format.is_none() && source != "NULL";
        let cut = |whole: &str| match (fits, may_be_number && length < DIGITS) {
            (true, _) => whole.to_owned(),
            (false, true) => {
                format!("CASE WHEN {is_number} THEN {text} ELSE substr({whole}, 1, {length}) END")
            }
            (false, false) => format!("substr({whole}, 1, {length})"),
        };
        let sql = cut(&text);
        let whole = Some(cut(&whole)).filter(|it| *it != sql && ty.class != Class::Fixed);
        // SQLite's printf would write NULL as spaces.
        let padded = (ty.class == Class::Fixed).then(|| match self.is_sqlite() {
            true => format!("({sql}) || printf('%*s', max({length} - length({sql}), 0), '')"),
            false => format!("({sql}) || repeat(' ', {length} - length({sql}))"),
        });
        Ok(Value { length: Some(length), padded, whole, ..Value::new(sql, Type::Text) })
    }

    /// The value as text, with the padding of a CHAR.
    pub(super) fn whole_text(&self, value: &Value, at: Place) -> Parsed<String> {
        Ok(self.with_blanks(value, self.text(value, None, at)?))
    }

    /// `text` is the value as text without that padding.
    fn with_blanks(&self, value: &Value, text: String) -> String {
        match self.padded_value(value) {
            padded if padded == value.sql || (value.format.is_some() && value.ty != Type::Text) => {
                text
            }
            padded if self.is_sqlite() && value.ty != Type::Text => {
                format!("CAST({padded} AS text)")
            }
            padded => padded,
        }
    }

    /// The value as text, of which no more than `length` characters will be kept.
    pub(super) fn text(&self, value: &Value, length: Option<usize>, at: Place) -> Parsed<String> {
        let is_reshaped =
            value.name.as_ref().is_some_and(|it| self.reshaped.contains(&it.to_lowercase()));
        let usual = match value.ty {
            _ if is_reshaped && value.format.is_none() => {
                return Err(Mistake::new(at, IN_SUBQUERY));
            }
            Type::Text => return Ok(value.sql.clone()),
            _ if value.format.is_some() => None,
            Type::Date if self.form == DateForm::Ansi => Some("YYYY-MM-DD"),
            Type::Timestamp if length.is_some_and(|it| it <= 19) => Some("YYYY-MM-DDBHH:MI:SS"),
            Type::Date | Type::Time | Type::Timestamp => {
                let why = "how this becomes text is a setting of each Teradata system; give it a \
                           FORMAT, such as (FORMAT 'YYYY-MM-DD')";
                return Err(Mistake::new(at, why));
            }
            Type::Float | Type::Condition => return Err(refusal(at, "a FLOAT as text")),
            _ => {
                let sql = &value.sql;
                return Ok(match value.scale.filter(|_| self.is_sqlite()) {
                    Some(scale) => {
                        format!(
                            "CASE WHEN ({sql}) IS NOT NULL THEN printf('%.{scale}f', {sql}) END"
                        )
                    }
                    None => format!("CAST({sql} AS text)"),
                });
            }
        };
        let format = value.format.clone().unwrap_or(Text::new(usual.unwrap_or_default(), at));
        let pattern = self.pattern(&format.value).filter(|_| !value.ty.is_number());
        let pattern = pattern
            .ok_or_else(|| refusal(format.at(), &format!("the FORMAT '{}'", format.value)))?;
        Ok(match self.is_sqlite() {
            true => format!("strftime('{pattern}', {})", sqlite_moment(value)),
            // This fails for a number, where to_char alone would print the pattern.
            false if value.ty == Type::Unknown => {
                format!("to_char({} + INTERVAL '0' DAY, '{pattern}')", value.sql)
            }
            false => format!("to_char({}, '{pattern}')", value.sql),
        })
    }

    fn pattern(&self, format: &str) -> Option<String> {
        let (upper, mut pattern) = (format.to_uppercase(), String::new());
        // These are the names of months.
        let mut rest = Some(upper.as_str()).filter(|it| !it.contains("MMM"))?;
        while let Some(first) = rest.chars().next() {
            let element = ELEMENTS.iter().find(|it| rest.starts_with(it.0));
            match element {
                Some(&(_, postgres, sqlite)) => {
                    pattern += if self.is_sqlite() { sqlite } else { postgres }
                }
                None => pattern.push("-/.,:".contains(first).then_some(first)?),
            }
            rest = &rest[element.map_or(1, |it| it.0.len())..];
        }
        Some(pattern)
    }

    fn cast_to_moment(
        &self,
        value: &Value,
        ty: &SqlType,
        format: Option<&Text>,
        at: Place,
    ) -> Parsed<Value> {
        let is_iso = format.is_none_or(|it| it.value.to_uppercase().starts_with("YYYY-MM-DD"));
        let digits = ty.spelling.arguments.first().copied();
        let wanted = match ty.class {
            _ if value.ty.is_number() || (value.ty == Type::Text && !is_iso) => None,
            Class::Date => Some(Type::Date),
            Class::Timestamp if !ty.spelling.zoned => Some(Type::Timestamp),
            _ => None,
        };
        let wanted = wanted.ok_or_else(|| refusal(at, &format!("this cast to {}", ty.sql)))?;
        if let Some(text) = value.literal() {
            return self.moment_literal(text, wanted, at);
        }
        let (source, known) = (&value.sql, sqlite_moment(value));
        let sql = match (self.is_sqlite(), wanted) {
            (true, Type::Date) => format!("date({known})"),
            (true, _) => {
                format!("(datetime(substr({known}, 1, 19)) || substr({source}, 20))")
            }
            // PostgreSQL would read text by its own order of day and month. This fails for text.
            (false, _) if !is_iso => format!("CAST({source} + INTERVAL '0' DAY AS {})", ty.sql),
            (false, _) => format!("CAST({source} AS {})", ty.sql),
        };
        let sql = match digits {
            Some(0) if self.is_sqlite() => format!("datetime({known})"),
            Some(0) => format!("date_trunc('second', {sql})"),
            _ => sql,
        };
        Ok(Value::new(sql, wanted))
    }

    fn cast_to_number(&self, value: &Value, ty: &SqlType, at: Place) -> Parsed<Value> {
        let wanted = match &*ty.sql {
            _ if value.ty.is_moment() => None,
            _ if ty.is_integer() => Some(Type::Integer),
            "double precision" => Some(Type::Float),
            name => name.starts_with("numeric(").then_some(Type::Decimal),
        };
        let wanted = wanted.ok_or_else(|| refusal(at, &format!("this cast to {}", ty.sql)))?;
        let source = &value.sql;
        // SQLite would take whatever digits the text starts with.
        let source = match self.is_sqlite() && !value.ty.is_number() {
            true => {
                let failure = sqlite_failure("SelectStmt casts this to a number", source);
                let is_text = format!("({source}) GLOB '*[^0-9 .eE+-]*'");
                format!(
                    "CASE WHEN {is_text} OR ({source}) GLOB {ISO_DATE} THEN {failure} ELSE {source} END"
                )
            }
            false => source.clone(),
        };
        let own = in_statement(&source, (ty, false), self.tables.flavor, at)?;
        let sql = own.unwrap_or_else(|| format!("CAST({source} AS {})", ty.sql));
        let scale = ty.spelling.arguments.get(1).copied().unwrap_or(0);
        Ok(Value { scale: (wanted == Type::Decimal).then_some(scale), ..Value::new(sql, wanted) })
    }
}

/// An argument for SQLite's functions of dates, which would give NULL for what is not one.
pub fn sqlite_moment(value: &Value) -> String {
    let sql = &value.sql;
    if value.ty.is_moment() {
        return sql.clone();
    }
    let failure = sqlite_failure("SelectStmt takes this for a date", sql);
    format!("CASE WHEN ({sql}) NOT GLOB {ISO_DATE} THEN {failure} ELSE {sql} END")
}
