//! The functions that a query may call.

use super::conversion::{PHRASES, sqlite_moment};
use super::value::{Type, Value};
use super::{Translator, refusal};
use crate::cursor::Cursor;
use crate::lexer::Kind;
use crate::mistake::{Parsed, Place};
use crate::types::SqlType;

/// These mean the same in every database.
const STANDARD: &str = "COUNT SUM MIN MAX MINIMUM MAXIMUM COALESCE NVL NULLIF ZEROIFNULL \
    NULLIFZERO ABS UPPER LOWER ROW_NUMBER RANK DENSE_RANK";
const OTHERS: &str = "CAST AVG AVERAGE ROUND TRIM LTRIM RTRIM SUBSTR SUBSTRING OREPLACE POSITION \
    INDEX CHARACTER_LENGTH CHAR_LENGTH CHARACTERS CHARS EXTRACT";

const PARTS: [(&str, &str); 5] =
    [("YEAR", "%Y"), ("MONTH", "%m"), ("DAY", "%d"), ("HOUR", "%H"), ("MINUTE", "%M")];

impl Translator<'_> {
    /// `None` if what comes next is a column, though a conversion in brackets may follow it.
    pub(super) fn call(&mut self, cursor: &mut Cursor) -> Parsed<Option<Value>> {
        let (at, mut ahead) = (cursor.at(), *cursor);
        let (Some(Kind::Word(word)), Some(inner)) =
            (ahead.take().map(|it| &it.kind), ahead.try_group())
        else {
            return Ok(None);
        };
        let name = word.to_uppercase();
        let is_in = |names: &str| names.split_whitespace().any(|it| it == name);
        if is_in(OTHERS) {
            self.require_dialect(at, &name)?;
        } else if !is_in(STANDARD) {
            let describes = SqlType::starts(inner) || inner.sees(&PHRASES);
            return if describes {
                Ok(None)
            } else {
                Err(refusal(at, &format!("the function {name}")))
            };
        }
        *cursor = ahead;
        self.function(&name, inner, cursor, at).map(Some)
    }

    fn function(
        &mut self,
        name: &str,
        mut inner: Cursor,
        after: &mut Cursor,
        at: Place,
    ) -> Parsed<Value> {
        let arguments = match name {
            "CAST" => {
                let value = self.expression(&mut inner)?;
                return inner.expect("AS").and_then(|()| self.convert(value, inner, true));
            }
            "TRIM" => return self.trim(inner, at),
            "EXTRACT" => return self.extract(inner, at),
            "ROW_NUMBER" | "RANK" | "DENSE_RANK" => {
                inner.finish(")")?;
                let window = self.window(after, false)?;
                return Ok(Value::new(format!("{}(){window}", name.to_lowercase()), Type::Integer));
            }
            "COUNT" | "SUM" | "MIN" | "MAX" | "MINIMUM" | "MAXIMUM" | "AVG" | "AVERAGE" => {
                let value = self.aggregate(name, inner)?;
                let window = self.window(after, true)?;
                let whole = value.whole.map(|it| it + &window);
                return Ok(Value { sql: value.sql + &window, whole, ..value });
            }
            "POSITION" => {
                let part = self.whole(inner.until(&["IN"]))?;
                inner.expect("IN")?;
                vec![self.whole(inner)?, part]
            }
            _ => {
                let mut arguments = vec![self.expression(&mut inner)?];
                while inner.eat(",") || (name == "SUBSTRING" && inner.eat_any(&["FROM", "FOR"])) {
                    arguments.push(self.expression(&mut inner)?);
                }
                inner.finish(", or )").map(|()| arguments)?
            }
        };
        self.scalar(name, arguments, at)
    }

    fn scalar(&self, name: &str, mut arguments: Vec<Value>, at: Place) -> Parsed<Value> {
        if matches!(name, "ZEROIFNULL" | "NULLIFZERO") {
            arguments.push(Value::new("0", Type::Integer));
        }
        let common = Type::common(&arguments);
        let (function, ty) = match (name, &arguments[..]) {
            ("COALESCE" | "NVL", [_, _, ..]) | ("ZEROIFNULL", [_, _]) => ("coalesce", common),
            ("NULLIF" | "NULLIFZERO", [first, _]) => ("nullif", first.ty),
            ("ABS", [only]) => ("abs", only.ty),
            ("ROUND", [first] | [first, _]) if !first.ty.is_moment() => ("round", Type::Decimal),
            ("UPPER", [_]) => ("upper", Type::Text),
            ("LOWER", [_]) => ("lower", Type::Text),
            ("LTRIM", [_] | [_, _]) => ("ltrim", Type::Text),
            ("RTRIM", [_] | [_, _]) => ("rtrim", Type::Text),
            ("OREPLACE", [_, _, _]) => ("replace", Type::Text),
            ("SUBSTR" | "SUBSTRING", [_, _] | [_, _, _]) => ("substr", Type::Text),
            ("POSITION" | "INDEX", [_, _]) if self.is_sqlite() => ("instr", Type::Integer),
            ("POSITION" | "INDEX", [_, _]) => ("strpos", Type::Integer),
            ("CHARACTER_LENGTH" | "CHAR_LENGTH" | "CHARACTERS" | "CHARS", [_]) => {
                ("length", Type::Integer)
            }
            _ => return Err(refusal(at, &format!("{name} with these arguments"))),
        };
        let takes_text = !matches!(function, "coalesce" | "nullif" | "abs" | "round");
        let first = &arguments[0];
        // Teradata would first put spaces before a number, and SQLite counts from the other end.
        let is_negative = |it: &Value| it.sql.starts_with("(- ") && self.is_sqlite();
        if (takes_text && (first.ty.is_number() || first.ty.is_moment() || first.format.is_some()))
            || (matches!(function, "substr" | "round") && arguments[1..].iter().any(is_negative))
        {
            return Err(refusal(at, &format!("{name} with these arguments")));
        }
        match function {
            // Teradata takes NULL for the empty string there.
            "replace" => {
                arguments[1..].iter_mut().filter(|it| it.literal().is_none()).for_each(|it| {
                    *it = Value::new(format!("coalesce({}, '')", self.padded_text(it)), Type::Text)
                })
            }
            "length" if first.padded.is_none() => {
                return Ok(Value::new(format!("length({})", self.whole_text(first, at)?), ty));
            }
            _ => {}
        }
        let (first, format) = (&arguments[0], arguments[0].format.clone());
        let call = |texts: Vec<String>| format!("{function}({})", texts.join(", "));
        let bare = call(arguments.iter().map(|it| it.sql.clone()).collect());
        let texts = if matches!(function, "instr" | "strpos") { 2 } else { 1 };
        let pad = |(place, it): (usize, &Value)| match place < texts {
            true => self.padded_text(it),
            false => it.with_padding().to_owned(),
        };
        let padded = call(arguments.iter().enumerate().map(pad).collect());
        let has_cast = arguments.iter().any(|it| it.padded.is_some());
        let sought = arguments.get(1).and_then(Value::literal);
        let seeks_blank = sought.is_some_and(|it| it.contains(' '));
        let value = match function {
            "coalesce" => self.choice(&arguments, call),
            // Trailing spaces do not count where Teradata compares.
            "nullif" => {
                let spell =
                    |it: Vec<String>| format!("CASE WHEN {bare} IS NOT NULL THEN {} END", it[0]);
                Value { sql: bare.clone(), ..self.choice(std::slice::from_ref(first), spell) }
            }
            "upper" | "lower" => Value::new(bare, ty).padded_as(padded, &arguments),
            "abs" | "round" => Value::new(bare, ty),
            _ if has_cast => Value::new(padded, ty),
            "instr" | "strpos" if seeks_blank || sought.is_none() => Value::new(padded, ty),
            "replace" if seeks_blank => Value::new(padded, ty),
            "instr" | "strpos" => Value::new(bare, ty),
            "rtrim" if arguments.len() == 1 => Value::new(bare, ty),
            _ => Value::new(bare, ty).padded_as(padded, &[]),
        };
        Ok(Value { format, ..value })
    }

    fn aggregate(&mut self, name: &str, mut inner: Cursor) -> Parsed<Value> {
        if name == "COUNT" && inner.eat("*") {
            return inner.finish(")").map(|()| Value::new("count(*)", Type::Integer));
        }
        let distinct = if !inner.eat("ALL") && inner.eat("DISTINCT") { "DISTINCT " } else { "" };
        let (at, Value { sql, ty, padded, whole, format, .. }) = (inner.at(), self.whole(inner)?);
        if name != "COUNT" && (padded.is_some() || format.is_some()) {
            return Err(refusal(at, &format!("a cast to CHAR or a FORMAT inside {name}")));
        }
        Ok(match name {
            "COUNT" => Value::new(format!("count({distinct}{sql})"), Type::Integer),
            // Teradata's average is a float, whatever it is taken of.
            "AVG" | "AVERAGE" => {
                Value::new(format!("avg({distinct}CAST({sql} AS double precision))"), Type::Float)
            }
            "SUM" => Value::new(format!("sum({distinct}{sql})"), ty),
            _ => {
                let call = |sql| format!("{}({distinct}{sql})", name[..3].to_lowercase());
                // PostgreSQL would order anything else as text.
                let whole = whole.filter(|_| ty == Type::Text || self.is_sqlite());
                Value { whole: whole.map(call), ..Value::new(call(sql), ty) }
            }
        })
    }

    /// An OVER clause, if one comes next. `has_frame` says that the function takes ROWS.
    fn window(&mut self, cursor: &mut Cursor, has_frame: bool) -> Parsed<String> {
        if !cursor.eat("OVER") {
            return Ok(String::new());
        }
        let (mut inner, mut clauses) = (cursor.group()?, Vec::new());
        if inner.eat("PARTITION BY") {
            let keys = self.list(&mut inner, |this, it| Ok(this.expression(it)?.sql))?;
            clauses.push(format!("PARTITION BY {}", keys.join(", ")));
        }
        let is_ordered = inner.eat("ORDER BY");
        if is_ordered {
            clauses.push(format!("ORDER BY {}", self.order(&mut inner, &[])?));
        }
        let words =
            ["ROWS", "BETWEEN", "AND", "UNBOUNDED", "PRECEDING", "FOLLOWING", "CURRENT", "ROW"];
        let is_frame =
            |it: &crate::lexer::Token| it.is_any(&words) || matches!(it.kind, Kind::Number(_));
        if let Some(other) = inner.rest.iter().find(|it| !is_frame(it)) {
            return Err(refusal(other.at, &format!("{} in OVER", other.shown())));
        }
        clauses.extend(inner.rest.iter().map(|it| it.shown().to_uppercase()));
        // With no ROWS, Teradata takes the whole partition, and the others stop at the current row.
        if inner.is_done() && is_ordered && has_frame {
            clauses.push("ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING".into());
        }
        Ok(format!(" OVER ({})", clauses.join(" ")))
    }

    fn trim(&mut self, mut inner: Cursor, at: Place) -> Parsed<Value> {
        let sides = [("LEADING", "ltrim"), ("TRAILING", "rtrim"), ("BOTH", "trim")];
        let function = sides.iter().find(|(side, _)| inner.eat(side)).map_or("trim", |side| side.1);
        let mut first = Some(inner.until(&["FROM"])).filter(|it| !it.is_done());
        if !inner.eat("FROM") {
            inner = first.take().unwrap_or(inner);
        }
        let value = self.whole(inner)?;
        let what = first.map(|it| self.whole(it)).transpose()?;
        let keeps_blanks = what.is_some() || function == "ltrim";
        let text = match &value.padded {
            Some(padded) if keeps_blanks => padded.clone(),
            _ => self.text(&value, None, at)?,
        };
        let what = what.map(|it| format!(", {}", it.sql)).unwrap_or_default();
        let call = |text| format!("{function}({text}{what})");
        let trimmed = Value { length: value.length, ..Value::new(call(text), Type::Text) };
        Ok(match keeps_blanks && value.padded.is_none() {
            true => trimmed.padded_as(call(self.whole_text(&value, at)?), &[]),
            false => trimmed,
        })
    }

    fn extract(&mut self, mut inner: Cursor, at: Place) -> Parsed<Value> {
        let part = PARTS.iter().find(|(part, _)| inner.eat(part));
        let (part, pattern) = part.ok_or_else(|| refusal(at, "EXTRACT of this part"))?;
        inner.expect("FROM")?;
        let value = self.whole(inner)?;
        let sql = match self.is_sqlite() {
            true => format!("strftime('{pattern}', {})", sqlite_moment(&value)),
            false => format!("EXTRACT({part} FROM {})", value.sql),
        };
        Ok(Value::new(format!("CAST({sql} AS integer)"), Type::Integer))
    }
}
