//! Conditions and simple values, by Teradata's order of operators.

use super::relation::Role;
use super::select::starts_query;
use super::value::{Type, Value};
use super::{Translator, refusal};
use crate::cast::{check_moment, check_not_short_date};
use crate::cursor::Cursor;
use crate::lexer::Kind;
use crate::mistake::{Mistake, Parsed, Place};
use longshore_job::Flavor;

const COMPARISONS: [(&[&str], &str); 6] = [
    (&["=", "EQ"], "="),
    (&["<>", "^=", "!=", "NOT =", "NE"], "<>"),
    (&["<=", "LE"], "<="),
    (&[">=", "GE"], ">="),
    (&["<", "LT"], "<"),
    (&[">", "GT"], ">"),
];

/// To Teradata these are values of its session, and not columns.
const SESSION: [&str; 11] = [
    "USER",
    "CURRENT_USER",
    "CURRENT_ROLE",
    "ROLE",
    "SESSION",
    "DATABASE",
    "ACCOUNT",
    "PROFILE",
    "TIME",
    "CURRENT_TIME",
    "ROWID",
];

impl Translator<'_> {
    /// An expression that has nothing after it.
    pub(super) fn whole(&mut self, mut cursor: Cursor) -> Parsed<Value> {
        let value = self.expression(&mut cursor)?;
        cursor.finish("the end of the expression").map(|()| value)
    }

    /// AND, OR and NOT bind alike everywhere, so they are written as they stand.
    pub(super) fn expression(&mut self, cursor: &mut Cursor) -> Parsed<Value> {
        self.deeper(cursor.at(), |this| {
            let mut before = String::new();
            loop {
                while cursor.eat("NOT") {
                    before += "NOT ";
                }
                let value = this.predicate(cursor)?;
                match ["AND", "OR"].into_iter().find(|it| cursor.eat(it)) {
                    Some(word) => before += &format!("{} {word} ", value.sql),
                    None if before.is_empty() => return Ok(value),
                    None => return Ok(Value::new(before + &value.sql, Type::Condition)),
                }
            }
        })
    }

    fn predicate(&mut self, cursor: &mut Cursor) -> Parsed<Value> {
        let condition = |sql| Ok(Value::new(sql, Type::Condition));
        if cursor.eat("EXISTS") {
            return condition(format!("EXISTS ({})", self.query(cursor.group()?, Role::Operand)?));
        }
        let left = self.concatenation(cursor)?;
        if let Some((_, sign)) = COMPARISONS.iter().find(|(words, _)| cursor.eat_any(words)) {
            let right = self.concatenation(cursor)?;
            return condition(format!("{} {sign} {}", left.sql, right.sql));
        }
        if let Some(test) = ["IS NULL", "IS NOT NULL"].into_iter().find(|it| cursor.eat(it)) {
            return condition(format!("{} {test}", left.sql));
        }
        let not = if cursor.eat("NOT") { " NOT" } else { "" };
        let test = if cursor.eat("BETWEEN") {
            let low = self.concatenation(cursor)?;
            cursor.expect("AND")?;
            let high = self.concatenation(cursor)?;
            format!("BETWEEN {} AND {}", low.sql, high.sql)
        } else if cursor.eat("IN") {
            match cursor.try_group() {
                Some(inner) if starts_query(inner) => {
                    format!("IN ({})", self.query(inner, Role::Operand)?)
                }
                Some(inner) => {
                    let values = self.values(inner)?.into_iter().map(|it| it.sql);
                    format!("IN ({})", Vec::from_iter(values).join(", "))
                }
                None => format!("IN ({})", self.concatenation(cursor)?.sql),
            }
        } else if cursor.eat("LIKE") {
            return condition(self.like(&left, not, cursor)?);
        } else if not.is_empty() {
            return Ok(left);
        } else {
            return Err(cursor.expected("BETWEEN, IN or LIKE"));
        };
        condition(format!("{}{not} {test}", left.sql))
    }

    /// In Teradata's patterns only `%` and `_` are special, unless an ESCAPE is given.
    fn like(&mut self, left: &Value, not: &str, cursor: &mut Cursor) -> Parsed<String> {
        let (at, pattern) = (cursor.at(), self.concatenation(cursor)?);
        let is_plain = pattern.literal().is_some_and(|it| !it.contains(['\\', '[']));
        if !is_plain {
            self.require_dialect(at, "this pattern")?;
        }
        let escape = match cursor.eat("ESCAPE") {
            true => format!(" ESCAPE {}", self.concatenation(cursor)?.sql),
            false if !is_plain && self.tables.flavor == Flavor::Postgres => " ESCAPE ''".into(),
            false => String::new(),
        };
        let ignores_blanks =
            pattern.literal().is_some_and(|it| it.ends_with('%') && !it.contains([' ', '_']));
        let padded = left.padded.as_ref().or(left.whole.as_ref()).filter(|_| !ignores_blanks);
        Ok(format!("{}{not} LIKE {}{escape}", padded.unwrap_or(&left.sql), pattern.sql))
    }

    /// What stands in a pair of brackets, with commas between.
    pub(super) fn values(&mut self, mut inner: Cursor) -> Parsed<Vec<Value>> {
        let values = self.list(&mut inner, Self::expression)?;
        inner.finish(", or )").map(|()| values)
    }

    /// A value with no operator outside its brackets, and the conversions that follow it.
    pub(super) fn operand(&mut self, cursor: &mut Cursor) -> Parsed<Value> {
        let (at, mut value) = (cursor.at(), self.simple(cursor)?);
        while let Some(description) = cursor.try_group() {
            value = self.convert(value, description, false)?;
            self.spend(&value.sql, at)?;
        }
        self.spend(value.whole.as_deref().unwrap_or(value.with_padding()), at).map(|()| value)
    }

    fn simple(&mut self, cursor: &mut Cursor) -> Parsed<Value> {
        let at = cursor.at();
        if let Some(inner) = cursor.try_group() {
            return self.in_brackets(inner);
        }
        if let Some(value) = self.moment(cursor)? {
            return Ok(value);
        }
        match cursor.kind() {
            Some(Kind::Text(text)) => {
                cursor.take();
                if cursor.sees(&["XC", "XB", "XCV", "XCF", "XI"]) {
                    return Err(refusal(at, "a hexadecimal literal"));
                }
                check_not_short_date(&text.value, at)?;
                let value = Value::new(self.tables.flavor.string(&text.value), Type::Text);
                Ok(Value { length: Some(text.value.chars().count()), ..value })
            }
            Some(Kind::Number(number)) if number.parse::<f64>().is_ok() => {
                cursor.take();
                let exact = if number.contains('.') { Type::Decimal } else { Type::Integer };
                Ok(Value::new(
                    number,
                    if number.contains(['e', 'E']) { Type::Float } else { exact },
                ))
            }
            _ if cursor.eat("NULL") => Ok(Value::new("NULL", Type::Unknown)),
            _ if cursor.eat("CASE") => self.case(cursor),
            Some(Kind::Word(word))
                if cursor.sees(&SESSION) || cursor.sees(&["ANY", "ALL", "SOME"]) =>
            {
                Err(refusal(at, &word.to_uppercase()))
            }
            Some(Kind::Word(_) | Kind::Name(_)) if !cursor.sees(&["FROM", "WHERE", "INTERVAL"]) => {
                self.call(cursor)?.map_or_else(|| self.column(cursor), Ok)
            }
            Some(Kind::Variable(name)) => Err(Mistake::new(
                at,
                format!("TPT replaces no variable inside a string; write ' || @{name} || '"),
            )),
            _ => Err(cursor.expected("a value")),
        }
    }

    fn in_brackets(&mut self, inner: Cursor) -> Parsed<Value> {
        if starts_query(inner) {
            let value =
                Value::new(format!("({})", self.query(inner, Role::Operand)?), Type::Unknown);
            let padded = format!("({})", self.query(inner, Role::Padded)?);
            return Ok(value.padded_as(padded, &[]));
        }
        let mut values = self.values(inner)?;
        let texts: Vec<_> = values.iter().map(|it| it.sql.as_str()).collect();
        let sql = format!("({})", texts.join(", "));
        Ok(Value { sql, ..if values.len() == 1 { values.remove(0) } else { Value::default() } })
    }

    /// Its table's database is left out, as SQLite has none and the others need none.
    fn column(&mut self, cursor: &mut Cursor) -> Parsed<Value> {
        let (mut table, mut name) = (String::new(), self.name(cursor, "a column's name")?);
        while cursor.eat(".") {
            (table, name) = (name, self.name(cursor, "a column's name")?);
        }
        let sql = if table.is_empty() { name.clone() } else { format!("{table}.{name}") };
        Ok(self.stored(sql, &table, name))
    }

    /// A literal such as `DATE '2026-01-31'`, or the present date or time, if one comes next.
    fn moment(&mut self, cursor: &mut Cursor) -> Parsed<Option<Value>> {
        let at = cursor.at();
        let types = [("DATE", Type::Date), ("TIME", Type::Time), ("TIMESTAMP", Type::Timestamp)];
        if let Some(Kind::Text(text)) = cursor.rest.get(1).map(|it| &it.kind)
            && let Some((_, ty)) = types.into_iter().find(|(word, _)| cursor.eat(word))
        {
            cursor.take();
            return self.moment_literal(&text.value, ty, at).map(Some);
        }
        if cursor.eat_any(&["CURRENT_DATE", "DATE"]) {
            return Ok(Some(Value::new("CURRENT_DATE", Type::Date)));
        }
        if !cursor.eat("CURRENT_TIMESTAMP") {
            return Ok(None);
        }
        let digits = { *cursor }.try_group().and_then(|it| it.kind());
        let sql = match digits {
            Some(Kind::Number(digits)) if cursor.take().is_some() && !self.is_sqlite() => {
                format!("CURRENT_TIMESTAMP({digits})")
            }
            _ => "CURRENT_TIMESTAMP".into(),
        };
        Ok(Some(Value::new(sql, Type::Timestamp)))
    }

    pub(super) fn moment_literal(&self, text: &str, ty: Type, at: Place) -> Parsed<Value> {
        check_moment(text, at)?;
        let has_zone = text.get("YYYY-MM-DD".len()..).is_some_and(|it| it.contains(['+', '-']));
        let word = match (self.tables.flavor, ty) {
            (Flavor::Postgres, Type::Date) => "DATE ",
            (Flavor::Postgres, Type::Timestamp) if has_zone => "TIMESTAMPTZ ",
            (Flavor::Postgres, Type::Timestamp) => "TIMESTAMP ",
            _ if has_zone => return Err(refusal(at, "a time with a zone, in this database,")),
            (Flavor::Postgres, _) => "TIME ",
            _ => "",
        };
        // SQLite compares times as text, where a fraction's last zeros would count.
        let is_cut = self.is_sqlite() && text.contains('.');
        let text = if is_cut { text.trim_end_matches('0').trim_end_matches('.') } else { text };
        Ok(Value::new(format!("{word}{}", self.tables.flavor.string(text)), ty))
    }

    fn case(&mut self, cursor: &mut Cursor) -> Parsed<Value> {
        let (mut start, mut tests, mut results) = (String::from("CASE"), Vec::new(), Vec::new());
        if !cursor.sees(&["WHEN"]) {
            start += &format!(" {}", self.expression(cursor)?.sql);
        }
        while cursor.eat("WHEN") {
            tests.push(format!("WHEN {} THEN", self.expression(cursor)?.sql));
            cursor.expect("THEN")?;
            results.push(self.expression(cursor)?);
        }
        if cursor.eat("ELSE") {
            tests.push("ELSE".into());
            results.push(self.expression(cursor)?);
        }
        cursor.expect("END")?;
        let chosen = self.choice(&results, |results| {
            let arms = tests.iter().zip(results).map(|(test, it)| format!(" {test} {it}"));
            format!("{start}{} END", String::from_iter(arms))
        });
        Ok(Value { format: results.iter().find_map(|it| it.format.clone()), ..chosen })
    }
}
