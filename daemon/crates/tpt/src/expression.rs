//! Teradata's expressions, in the target's SQL.

use crate::cast::check_moment;
use crate::cursor::Cursor;
use crate::days;
use crate::fields::Fields;
use crate::inference::{ARITHMETIC, COMPARISONS, infer, is_number, is_result};
use crate::lexer::{Kind, Token};
use crate::mistake::{Mistake, Parsed, Place};
use crate::mssql;
use crate::sql::{Sql, is_blank, is_string};
use crate::types::SqlType;
use longshore_job::Flavor;
use longshore_model::name::quote;

const LONGEST: usize = 1 << 20;
const KEYWORDS: [&str; 16] = [
    "AND", "OR", "NOT", "IS", "NULL", "IN", "LIKE", "ESCAPE", "BETWEEN", "CASE", "WHEN", "THEN",
    "ELSE", "END", "TRUE", "FALSE",
];
pub const RESPELLED: [(&str, &str); 9] = [
    ("MOD", "%"),
    ("EQ", "="),
    ("NE", "<>"),
    ("LT", "<"),
    ("LE", "<="),
    ("GT", ">"),
    ("GE", ">="),
    ("^=", "<>"),
    ("!=", "<>"),
];
/// What a name without a colon stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum Bare {
    /// In the script's own WHERE, CASE and SELECT.
    Field,
    /// In DML.
    Column,
}

pub struct Translator<'a> {
    pub fields: &'a mut Fields,
    pub bare: Bare,
}

impl Translator<'_> {
    pub fn expression(&mut self, mut cursor: Cursor) -> Parsed<Sql> {
        let (at, mut parts, mut size) = (cursor.at(), Vec::<Sql>::new(), 0);
        while !cursor.is_done() {
            let mut part = self.part(&mut cursor)?;
            let is_operand = !KEYWORDS.contains(&part.text.as_str()) || part.text == "NULL";
            // Teradata's own way to write a cast: `:d (DATE, FORMAT 'YYYY-MM-DD')`.
            while let Some(inner) =
                { cursor }.try_group().filter(|it| is_operand && !is_sign(&part) && describes(*it))
            {
                part = self.cast(part, inner)?;
                cursor.take();
            }
            size += part.text.len().max(part.with_padding().len());
            if size > LONGEST {
                return Err(Mistake::new(at, "this expression grows past 1 MiB"));
            }
            parts.push(part);
        }
        pad_joined(&mut parts);
        infer(self.fields, &mut parts, at)?;
        if self.is_mssql() {
            mssql::concatenate(&mut parts, at)?;
        }
        match &parts[..] {
            [] => Err(cursor.expected("a value")),
            [only] => Ok(only.clone()),
            _ => Ok(joined(&parts)),
        }
    }

    fn is_mssql(&self) -> bool {
        self.fields.flavor == Flavor::Mssql
    }

    fn call(&self, function: &str, arguments: &[&str]) -> Sql {
        let own = mssql::call(function, arguments).filter(|_| self.is_mssql());
        Sql::of(own.unwrap_or_else(|| format!("{function}({})", arguments.join(", "))))
    }

    fn part(&mut self, cursor: &mut Cursor) -> Parsed<Sql> {
        if let Some(inner) = cursor.try_group() {
            return self.expression(inner).map(Sql::in_brackets);
        }
        let Some(token) = cursor.take() else { return Err(cursor.expected("a value")) };
        if let Some((_, sql)) = RESPELLED.iter().find(|(word, _)| token.is(word)) {
            return Ok(Sql::of(*sql));
        }
        match &token.kind {
            Kind::Field(name) if self.bare == Bare::Column => self.fields.find(name, token.at),
            Kind::Text(text) if cursor.sees(&["XC", "XB"]) => {
                Err(Mistake::unsupported(text.at(), "a hexadecimal literal"))
            }
            Kind::Text(text) => Ok(Sql::of(self.fields.flavor.string(&text.value))),
            Kind::Number(number) if number.parse::<f64>().is_ok() => Ok(Sql::of(number)),
            Kind::Sign(sign)
                if ["||", ","]
                    .iter()
                    .chain(&ARITHMETIC)
                    .chain(&COMPARISONS)
                    .any(|it| it == sign) =>
            {
                Ok(Sql::of(sign))
            }
            Kind::Word(_) if self.is_mssql() && token.is_any(&["TRUE", "FALSE"]) => {
                Ok(Sql::of(format!("CAST({} AS bit)", u8::from(token.is("TRUE")))))
            }
            Kind::Word(word) if token.is_any(&KEYWORDS) => Ok(Sql::of(word.to_uppercase())),
            Kind::Word(_) if token.is_any(&["SELECT", "SEL", "FROM"]) => {
                Err(Mistake::unsupported(token.at, "a join or a subquery in DML"))
            }
            Kind::Word(_) if self.is_moment(token, cursor) => self.moment(token, cursor),
            Kind::Word(name)
                if { *cursor }
                    .try_group()
                    .is_some_and(|it| !SqlType::starts(it) || self.bare == Bare::Field) =>
            {
                self.function(&name.to_uppercase(), cursor.group()?, token.at)
            }
            Kind::Word(_) | Kind::Name(_) if cursor.eat(".") => self.part_after_dots(cursor),
            Kind::Word(name) | Kind::Name(name) if self.bare == Bare::Field => {
                self.fields.find(name, token.at)
            }
            Kind::Word(name) => Ok(Sql::of(name)),
            Kind::Name(name) => Ok(Sql::of(quote(name))),
            _ => {
                Err(Mistake::unsupported(token.at, &format!("{} in an expression", token.shown())))
            }
        }
    }

    /// A statement has one table, so a column needs no qualifier.
    fn part_after_dots(&mut self, cursor: &mut Cursor) -> Parsed<Sql> {
        while cursor.rest.get(1).is_some_and(|token| token.is(".")) {
            cursor.rest = &cursor.rest[2..];
        }
        self.part(cursor)
    }

    fn is_moment(&self, token: &Token, after: &Cursor) -> bool {
        let is_keyword = self.bare == Bare::Column || matches!(after.kind(), Some(Kind::Text(_)));
        token.is_any(&["CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP"])
            || (is_keyword && token.is_any(&["DATE", "TIME", "TIMESTAMP"]))
    }

    /// A literal such as `DATE '2024-01-31'`, or the present date or time. The literal's type is
    /// dropped, since SQLite has none.
    fn moment(&mut self, token: &Token, cursor: &mut Cursor) -> Parsed<Sql> {
        let word = token.shown().to_uppercase();
        let text = match cursor.kind() {
            Some(Kind::Text(text)) => {
                check_moment(&text.value, text.at())?;
                self.part(cursor)?.text
            }
            _ => {
                let is_digits = |it: &Cursor| matches!(it.kind(), Some(Kind::Number(_)));
                let digits = { *cursor }.try_group().filter(is_digits);
                if digits.is_some() {
                    cursor.take();
                }
                match word.trim_start_matches("CURRENT_") {
                    part @ ("DATE" | "TIME") if self.is_mssql() => {
                        format!("CAST(CURRENT_TIMESTAMP AS {part})")
                    }
                    part => days::now(&format!("CURRENT_{part}"), digits, self.fields.flavor),
                }
            }
        };
        Ok(Sql { text, is_moment: true, ..Sql::default() })
    }

    /// `description` is a type, a FORMAT, or both.
    fn cast(&mut self, value: Sql, mut description: Cursor) -> Parsed<Sql> {
        let (at, mut ty, mut format) = (description.at(), None, None);
        while !description.is_done() {
            if description.eat("FORMAT") {
                format = Some(description.text()?);
            } else if description.eat("CHARACTER SET") {
                description.name("a character set")?;
            } else if ty.is_none() && !description.sees(&[","]) {
                ty = Some(SqlType::parse(&mut description)?);
            } else if !description.eat(",") {
                return Err(description.expected("FORMAT or )"));
            }
        }
        match (ty, format) {
            (Some(ty), format) => self.fields.cast(value, ty, format.as_ref(), at),
            (None, Some(format)) => self.fields.read_by(&value, &format).map(|()| value),
            (None, None) => Err(description.expected("a type")),
        }
    }

    fn function(&mut self, name: &str, mut inner: Cursor, at: Place) -> Parsed<Sql> {
        let arguments = match name {
            "CAST" => {
                let value = self.expression(inner.until(&["AS"]))?;
                return inner.expect("AS").and_then(|()| self.cast(value, inner));
            }
            "TRIM" => return self.trim(inner),
            "SUBSTRING" => inner
                .split("FROM")
                .into_iter()
                .flat_map(|it| it.split("FOR"))
                .flat_map(|it| it.split(","))
                .collect(),
            _ => inner.split(","),
        };
        let mut arguments =
            arguments.into_iter().map(|it| self.expression(it)).collect::<Parsed<Vec<_>>>()?;
        let function = match (name, &arguments[..]) {
            ("NULLIF", [value, blank])
                if is_blank(&blank.text)
                    && let Some(unpadded) = self.fields.unpadded(value) =>
            {
                return Ok(value.null_if(&format!("{unpadded} = ''")));
            }
            // An empty field is NULL already.
            ("NULLIF", [value, empty])
                if empty.text == "''"
                    && value.field.is_some()
                    && !self.fields.keeps_empty_strings =>
            {
                return Ok(value.clone());
            }
            ("NULLIF", [value @ Sql { field: Some(field), as_value: Some(_), .. }, literal])
                if is_string(&literal.text) =>
            {
                self.fields.compare(value, &literal.text);
                let condition = format!("{} = {}", Sql::field(field).text, literal.text);
                let text = format!("nullif({}, {})", value.text, literal.text);
                return Ok(Sql { text, ..value.null_if(&condition) });
            }
            ("ZEROIFNULL" | "NULLIFZERO", [_]) => {
                arguments.push(Sql::of("0"));
                if name == "ZEROIFNULL" { "coalesce" } else { "nullif" }
            }
            ("COALESCE" | "NVL", [_, _, ..]) => "coalesce",
            ("NULLIF", [_, _]) => "nullif",
            ("ABS", [_]) => "abs",
            ("ROUND", [_] | [_, _]) => "round",
            ("UPPER", [_]) => "upper",
            ("LOWER", [_]) => "lower",
            ("LTRIM", [_] | [_, _]) => "ltrim",
            ("RTRIM", [_] | [_, _]) => "rtrim",
            ("SUBSTR" | "SUBSTRING", [_, _] | [_, _, _]) => "substr",
            // Teradata takes NULL for the empty string there.
            ("OREPLACE" | "REPLACE", [_, _, _]) => {
                for it in arguments[1..].iter_mut().filter(|it| !is_string(&it.text)) {
                    *it = Sql::of(format!("coalesce({}, '')", it.with_padding()));
                }
                "replace"
            }
            ("CHARACTER_LENGTH" | "CHAR_LENGTH" | "CHARACTERS" | "CHARS" | "LENGTH", [_]) => {
                arguments[0].pad();
                "length"
            }
            _ => {
                return Err(Mistake::unsupported(
                    at,
                    &format!(
                        "the function {name} with {}",
                        longshore_model::text::counted(arguments.len() as u64, "argument")
                    ),
                ));
            }
        };
        let chooses = matches!(function, "coalesce" | "nullif");
        if matches!(function, "abs" | "round") || (chooses && arguments.iter().any(is_number)) {
            arguments.iter_mut().for_each(Sql::use_as_number);
        }
        let texts: Vec<_> = arguments.iter().map(|argument| argument.text.as_str()).collect();
        let is_moment = chooses && arguments.iter().any(|argument| argument.is_moment);
        let values: Vec<_> = arguments.iter().map(Sql::value).collect();
        let as_value = (function == "coalesce").then(|| format!("coalesce({})", values.join(", ")));
        let called = Sql { is_moment, as_value, ..self.call(function, &texts) };
        if arguments.iter().all(|it| it.padded.is_none()) {
            return Ok(called);
        }
        let whole = Vec::from_iter(arguments.iter().map(Sql::with_padding));
        let padded = match function {
            "rtrim" if arguments.len() == 1 => return Ok(called),
            "replace" if is_string(texts[1]) && texts[1].contains(' ') => {
                return Ok(self.call(function, &whole));
            }
            // Trailing spaces do not count where Teradata compares.
            "nullif" => Sql::unless(&format!("{} IS NULL", called.text), whole[0]),
            _ => self.call(function, &whole).text,
        };
        Ok(Sql { padded: Some(padded), ..called })
    }

    fn trim(&mut self, mut inner: Cursor) -> Parsed<Sql> {
        let sides = [("LEADING", "ltrim"), ("TRAILING", "rtrim"), ("BOTH", "trim")];
        let function = sides.iter().find(|(side, _)| inner.eat(side)).map_or("trim", |side| side.1);
        let first = inner.until(&["FROM"]);
        let (what, value) = if inner.eat("FROM") {
            (Some(first).filter(|it| !it.is_done()), inner)
        } else {
            (None, first)
        };
        let value = self.expression(value)?;
        Ok(match what {
            Some(what) => {
                let what = self.expression(what)?;
                let padded = value.padded.map(|it| self.call(function, &[&it, &what.text]).text);
                Sql { padded, ..self.call(function, &[&value.text, &what.text]) }
            }
            None => Sql {
                padded: value
                    .padded
                    .filter(|_| function == "ltrim")
                    .map(|it| format!("ltrim({it})")),
                trimmed: value.field,
                ..Sql::of(format!("{function}({})", value.text))
            },
        })
    }
}

/// Gives its padding to each part beside a `||`, and to each result of a CASE that stands there.
fn pad_joined(parts: &mut [Sql]) {
    let mut cases = Vec::new();
    for last in 0..parts.len() {
        cases.extend((parts[last].text == "CASE").then_some(last));
        let first = cases.pop_if(|_| parts[last].text == "END").unwrap_or(last);
        let joins = |place: usize| parts.get(place).is_some_and(|it| it.text == "||");
        if joins(first.wrapping_sub(1)) || joins(last + 1) {
            for place in first..=last {
                if first == last || is_result(parts, place) {
                    parts[place].pad();
                }
            }
        }
    }
}

fn joined(parts: &[Sql]) -> Sql {
    let texts: Vec<_> = parts.iter().map(|part| part.text.as_str()).collect();
    let is_one_case = texts.iter().filter(|it| **it == "CASE").count() == 1
        && matches!(texts[..], ["CASE", .., "END"]);
    let values = (0..parts.len())
        .map(|place| if is_result(parts, place) { parts[place].value() } else { texts[place] });
    let padded = (0..parts.len()).map(|place| {
        if is_result(parts, place) { parts[place].with_padding() } else { texts[place] }
    });
    let padded = Vec::from_iter(padded);
    Sql {
        padded: (matches!(texts[..], ["CASE", .., "END"]) && padded != texts)
            .then(|| padded.join(" ")),
        as_value: is_one_case.then(|| values.collect::<Vec<_>>().join(" ")),
        ..Sql::of(texts.join(" "))
    }
}

/// Whether what stands in brackets after a value is its type or its FORMAT.
fn describes(inner: Cursor) -> bool {
    SqlType::starts(inner) || inner.sees(&["FORMAT"])
}

fn is_sign(part: &Sql) -> bool {
    ["||", ","].iter().chain(&ARITHMETIC).chain(&COMPARISONS).any(|sign| part.text == *sign)
}
