//! The parts of a statement that are left to the database, word by word.

use crate::cursor::Cursor;
use crate::ddl::{Ddl, skip_locking};
use crate::expression::RESPELLED;
use crate::lexer::{Kind, Token};
use crate::mistake::{Mistake, Parsed};
use crate::shown_padding::{has_char, shown};
use crate::types::SqlType;
use crate::{cast, days, mssql};
use longshore_job::Flavor;

const VERBS: [(&str, &str); 5] = [
    ("INS", "INSERT"),
    ("UPD", "UPDATE"),
    ("DEL", "DELETE"),
    ("SEL", "SELECT"),
    ("MINUS", "EXCEPT"),
];
/// What Teradata has of its own, and would mean something else or nothing to another database.
const FOREIGN: [&str; 10] = [
    "FORMAT",
    "QUALIFY",
    "SAMPLE",
    "MACRO",
    "EXEC",
    "EXECUTE",
    "VOLATILE",
    "TEMPORARY",
    "UPPERCASE",
    "UC",
];

const BEFORE_TABLE: [&str; 8] =
    ["TABLE", "VIEW", "JOIN", "UPDATE", "UPD", "REFERENCES", "INTO", "USING"];
const AFTER_TABLES: [&str; 6] = ["WHERE", "GROUP", "HAVING", "ORDER", "SELECT", "SEL"];

impl Ddl<'_> {
    /// SQL that is left to the database, but for its tables' names and Teradata's abbreviations.
    pub fn plain(&mut self, cursor: Cursor) -> Parsed<String> {
        self.words(cursor, false)
    }

    /// `is_shown` says that a CHAR's padding would show in their result.
    fn words(&mut self, mut cursor: Cursor, is_shown: bool) -> Parsed<String> {
        let shown = shown(cursor.rest, is_shown);
        let (mut sql, mut selects, mut last) = (String::new(), false, None::<&Token>);
        let mut lists_tables = false;
        while let Some(token) = cursor.rest.first() {
            if last.is_none_or(|it| it.is("AS")) && skip_locking(&mut cursor) {
                continue;
            }
            let introduced = last.is_some_and(|last| {
                last.is_any(&BEFORE_TABLE) || (lists_tables && last.is_any(&["FROM", ","]))
            });
            lists_tables =
                (selects && token.is("FROM")) || (lists_tables && !token.is_any(&AFTER_TABLES));
            let word = match &token.kind {
                Kind::Word(_) | Kind::Name(_)
                    if introduced && !token.is_any(&["IF", "SET", "CASCADE", "WITH"]) =>
                {
                    self.tables.take(&mut cursor)?
                }
                _ => {
                    let place = shown.len() - cursor.rest.len() + usize::from(token.is("CAST"));
                    self.group_or_word(&mut cursor, last, shown.get(place) == Some(&true))?
                }
            };
            let joins = token.is_any(&[".", ","]) || last.is_none_or(|last| last.is("."));
            sql += if joins { "" } else { " " };
            sql += &word;
            (selects, last) = (selects || token.is_any(&["SELECT", "SEL"]), Some(token));
        }
        Ok(sql)
    }

    /// `inner` is what stands in a CAST's brackets.
    fn cast(&mut self, mut inner: Cursor, is_shown: bool) -> Parsed<String> {
        let (at, value) = (inner.at(), inner.until(&["AS"]));
        let value = match value.rest {
            [Token { kind: Kind::Text(text), .. }] => self.tables.flavor.string(&text.value),
            _ => self.words(value, is_shown && !has_char(inner.rest))?,
        };
        let rest = self.plain(inner)?;
        inner.eat("AS");
        let own = match SqlType::parse(&mut inner) {
            Ok(ty) => cast::in_statement(&value, (&ty, is_shown), self.tables.flavor, at)?,
            Err(_) => None,
        };
        Ok(own.unwrap_or_else(|| format!("CAST ({value} {rest})")))
    }

    fn group_or_word(
        &mut self,
        cursor: &mut Cursor,
        last: Option<&Token>,
        is_shown: bool,
    ) -> Parsed<String> {
        if let Some(inner) = cursor.try_group() {
            // NULLIF would compare the padding too.
            if is_shown && last.is_some_and(|it| it.is("NULLIF")) && has_char(inner.rest) {
                let why = "the padding of this CHAR would be lost; put the CAST around NULLIF";
                return Err(Mistake::new(inner.at(), why));
            }
            return Ok(format!("({})", self.words(inner, is_shown)?));
        }
        let mut ahead = *cursor;
        if ahead.eat("CAST")
            && let Some(inner) = ahead.try_group()
        {
            *cursor = ahead;
            return self.cast(inner, is_shown);
        }
        self.word(cursor, last)
    }

    fn word(&mut self, cursor: &mut Cursor, last: Option<&Token>) -> Parsed<String> {
        let Some(token) = cursor.take() else { return Ok(String::new()) };
        let is_typed = token.is_any(&["DATE", "TIME", "TIMESTAMP"]);
        if let Some(Kind::Text(text)) = cursor.kind().filter(|_| is_typed) {
            cast::check_moment(&text.value, text.at())?;
        }
        if let Kind::Text(text) = &token.kind {
            cast::check_not_short_date(&text.value, token.at)?;
        }
        let (flavor, is_literal) =
            (self.tables.flavor, matches!(cursor.kind(), Some(Kind::Text(_))));
        let before_value = ["DEFAULT", "=", "<>", "<", "<=", ">", ">=", "BETWEEN"];
        let is_value = last.is_some_and(|it| it.is_any(&before_value)) || cursor.sees(&["+", "-"]);
        let is_call = matches!(cursor.kind(), Some(Kind::Group(_)));
        if let Some((_, sign)) = RESPELLED.iter().find(|(word, _)| token.is(word))
            && !token.is("!=")
            && last.is_some_and(|it| !matches!(it.kind, Kind::Sign(_)))
            && !is_call
            && !cursor.is_done()
        {
            return Ok((*sign).into());
        }
        Ok(match &token.kind {
            // SQLite's cast to a date gives a number.
            _ if is_typed
                && last.is_some_and(|last| last.is("AS"))
                && self.tables.flavor == Flavor::Sqlite =>
            {
                return Err(Mistake::unsupported(token.at, "a cast to a date or time in SQLite"));
            }
            _ if token.is("DATE") && is_literal => {
                let date = self.word(cursor, None)?;
                days::with_days(date, (last, cursor), flavor, token.at)?
            }
            _ if is_typed && is_literal => {
                let moment = self.word(cursor, None)?;
                days::check_no_sum(last, cursor, flavor, token.at).map(|()| moment)?
            }
            _ if token.is("CURRENT_DATE") || (token.is("DATE") && is_value && !is_call) => {
                let today = if self.is_mssql() { mssql::TODAY } else { "CURRENT_DATE" };
                days::with_days(today.into(), (last, cursor), flavor, token.at)?
            }
            _ if self.is_mssql()
                && token.is("TIMESTAMP")
                && last.is_some_and(|last| last.is("AS")) =>
            {
                mssql::column_type("timestamp")
            }
            _ if token.is_any(&["CURRENT_TIMESTAMP", "CURRENT_TIME"]) => {
                let now = days::now(&token.shown(), cursor.try_group(), flavor);
                days::check_no_sum(last, cursor, flavor, token.at).map(|()| now)?
            }
            _ if token.is_any(&FOREIGN) => {
                return Err(Mistake::unsupported(token.at, &token.shown().to_uppercase()));
            }
            Kind::Word(word) => VERBS
                .iter()
                .find(|verb| token.is(verb.0))
                .map_or(word.as_str(), |verb| verb.1)
                .into(),
            Kind::Sign(sign) if sign == "||" && self.is_mssql() => {
                return Err(Mistake::unsupported(token.at, "|| in a statement for SQL Server"));
            }
            Kind::Sign(sign) if sign == "^=" => "<>".into(),
            Kind::Number(text) | Kind::Sign(text) => text.clone(),
            Kind::Name(name) => longshore_model::name::quote(name),
            Kind::Text(text) => self.tables.flavor.string(&text.value),
            _ => {
                return Err(Mistake::unsupported(
                    token.at,
                    &format!("{} in a statement of SQL", token.shown()),
                ));
            }
        })
    }
}
