//! The columns and literals whose values an expression may have.

use super::operands::Operands;
use super::{Flavor, Kind, Statement, tables};
use longshore_model::name::SqlName;
use std::collections::HashMap;
use std::ops::Range;

/// These end an expression that has no condition in it.
const BOUNDS: [&str; 38] = [
    "(",
    ")",
    ",",
    ";",
    "=",
    "<",
    ">",
    "!",
    "all",
    "and",
    "as",
    "between",
    "by",
    "case",
    "distinct",
    "else",
    "end",
    "except",
    "from",
    "group",
    "having",
    "in",
    "intersect",
    "is",
    "like",
    "limit",
    "not",
    "on",
    "or",
    "order",
    "select",
    "set",
    "then",
    "union",
    "when",
    "where",
    "join",
    "using",
];
const JOINS: [&str; 5] = ["inner", "left", "right", "full", "cross"];
const SET_OPERATORS: [&str; 4] = ["union", "except", "intersect", ";"];
const AFTER_TABLES: [&str; 6] = ["where", "group", "order", "having", "set", "select"];

/// Functions that give one of their arguments.
const CHOOSING: [&str; 7] = ["coalesce", "greatest", "ifnull", "least", "max", "min", "nvl"];
/// Functions that give their first argument.
const PASSING: [&str; 5] = ["first_value", "lag", "last_value", "lead", "nullif"];
/// Functions that give text with the blanks at the end of their first argument.
const OF_TEXT: [&str; 7] = ["cast", "lower", "ltrim", "replace", "substr", "substring", "upper"];

/// How many expressions are looked at for one, since aliases may name each other.
const MOST_STEPS: usize = 2000;
/// And how deep they may lie.
const DEEPEST: usize = 50;

#[derive(Debug, Clone, PartialEq)]
pub enum Side {
    Column {
        /// In lower case.
        name: String,
        /// The table that it is written with, or else those of its own query.
        tables: Vec<SqlName>,
        /// What the statement gives this name as an alias.
        aliased: Vec<Side>,
    },
    Number,
    Text(String),
    /// A function or a cast gives a date.
    Day,
    /// A function or a cast gives a timestamp.
    Moment,
}

/// What has to get through a function for its argument to count.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Passed {
    Type,
    Padding,
}

pub(super) struct Sides<'a> {
    pub sql: Operands<'a>,
    passed: Passed,
    aliases: HashMap<String, Vec<Range<usize>>>,
    mentions: Vec<Mention>,
}

/// Where a statement names a table.
struct Mention {
    table: SqlName,
    /// Its alias, or else its name.
    called: Option<String>,
    /// The tokens of its query.
    query: Range<usize>,
}

impl Statement<'_> {
    /// The tables that its queries read, and the one whose rows it changes.
    pub fn tables(&self) -> Vec<SqlName> {
        let mentions = mentions(&Operands::of(self.tokens.clone()), self.flavor);
        mentions.into_iter().map(|it| it.table).collect()
    }
}

fn mentions(sql: &Operands, flavor: Flavor) -> Vec<Mention> {
    let (all, mut found) = (0..sql.tokens.len(), Vec::new());
    let brackets = all.clone().filter(|it| sql.is(*it, &["("])).map(|it| sql.inside(it));
    for query in brackets.chain([all]).flat_map(|it| sql.split(it, &SET_OPERATORS)) {
        // The FROM of EXTRACT or TRIM names no table.
        let has_verb =
            sql.level(query.clone()).any(|it| sql.is(it, &["select", "delete", "update"]));
        let mut is_listing = false;
        for place in sql.level(query.clone()) {
            is_listing = (has_verb && sql.is(place, &["from", "using"]))
                || (is_listing && !sql.is(place, &AFTER_TABLES));
            let introduces = sql.is(place, &["join", "update"])
                || (is_listing && sql.is(place, &["from", "using", ","]));
            let named = tables::name(&sql.tokens[place + 1..], flavor).filter(|_| introduces);
            let Some((table, rest)) = named else { continue };
            let end = sql.tokens.len() - rest.len();
            let alias = end + usize::from(sql.is(end, &["as"]));
            let is_alias = !sql.is(alias, &BOUNDS) && !sql.is(alias, &JOINS);
            let called = sql.name(alias).filter(|_| is_alias).or(sql.name(end - 1));
            found.push(Mention { table, called, query: query.clone() });
        }
    }
    found
}

impl<'a> Sides<'a> {
    pub fn of(sql: Operands<'a>, flavor: Flavor, passed: Passed) -> Self {
        let (mentions, mut aliases) = (mentions(&sql, flavor), sql.aliases());
        // What follows a keyword, as in `SELECT a,`, is no alias.
        let is_keyword = |it: &Range<usize>| it.len() == 1 && sql.is(it.start, &BOUNDS);
        aliases.values_mut().for_each(|all| all.retain(|it| !is_keyword(it)));
        let mut sides = Self { sql, passed, aliases, mentions };
        sides.add_listed_aliases();
        sides
    }

    /// Those of `WITH w (a, b) AS (SELECT …)`.
    fn add_listed_aliases(&mut self) {
        for open in 0..self.sql.tokens.len() {
            let close = self.sql.partners[open];
            if close > open
                && self.sql.is(close + 1, &["as"])
                && self.sql.is(close + 3, &["select"])
            {
                let names = self.sql.split(self.sql.inside(open), &[","]);
                for (name, item) in names.iter().zip(self.items(self.sql.inside(close + 2))) {
                    if let Some(name) = self.sql.name(name.start) {
                        self.aliases.entry(name).or_default().push(item);
                    }
                }
            }
        }
    }

    /// The entries of a SELECT's list, without their aliases.
    fn items(&self, query: Range<usize>) -> Vec<Range<usize>> {
        let start =
            query.start + 1 + usize::from(self.sql.is(query.start + 1, &["distinct", "all"]));
        let list = self.sql.split(start..query.end, &["from"]).swap_remove(0);
        self.sql.split(list, &[","]).iter().map(|it| self.starting(it.start)).collect()
    }

    /// The members of a list or a subquery in brackets, if there are several, or else `range`.
    pub fn row(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let start = range.start;
        let is_list = self.sql.is(start, &["("]) && self.sql.partners[start] + 1 == range.end;
        let members = match is_list {
            true if self.sql.is(start + 1, &["select"]) => self.items(self.sql.inside(start)),
            true => self.sql.split(self.sql.inside(start), &[","]),
            false => Vec::new(),
        };
        if members.len() > 1 { members } else { vec![range] }
    }

    /// The expression that starts at `start`.
    pub fn starting(&self, start: usize) -> Range<usize> {
        let ends = |it: &usize| {
            let is_join = self.sql.is(*it, &JOINS) && !self.sql.is(it + 1, &["("]);
            (self.sql.is(*it, &BOUNDS) || is_join) && self.sql.partners[*it] <= *it
        };
        let all = self.sql.tokens.len();
        start..self.sql.level(start..all).find(ends).unwrap_or(all).max(start)
    }

    /// The expression that ends just before `end`.
    pub fn ending(&self, end: usize) -> Range<usize> {
        let mut start = end;
        while let Some(last) = start.checked_sub(1)
            && (self.sql.partners[last] < last || !self.sql.is(last, &BOUNDS))
        {
            start = self.sql.partners[last].min(last);
        }
        start..end
    }

    /// Empty if nothing is known of the expression.
    pub fn values(&self, expression: Range<usize>) -> Vec<Side> {
        self.walk(expression, 0, &mut { MOST_STEPS })
    }

    fn walk(&self, range: Range<usize>, depth: usize, steps: &mut usize) -> Vec<Side> {
        let (sql, start) = (&self.sql, range.start);
        if range.is_empty() || depth > DEEPEST || *steps == 0 {
            return Vec::new();
        }
        *steps -= 1;
        let mut any = |ranges: Vec<Range<usize>>| {
            Vec::from_iter(ranges.into_iter().flat_map(|it| self.walk(it, depth + 1, steps)))
        };
        if sql.is(start, &["select"]) && start > 0 && sql.is(start - 1, &["("]) {
            let queries = sql.split(range, &["select"]).into_iter().skip(1);
            return any(queries
                .map(|it| self.items(it.start - 1..it.end).swap_remove(0))
                .collect());
        }
        let terms = sql.split(range.clone(), &["+", "-", "*", "/", "%", "|"]);
        if let [first, rest @ ..] = &terms[..]
            && !rest.is_empty()
        {
            let is_days = |it: &Range<usize>| {
                sql.is(it.start - 1, &["+", "-"])
                    && (sql.is(it.start, &["interval"]) || self.is_number(it.start))
            };
            // SQLite's timestamp gets its fraction back with `||`.
            let keeps_type = match sql.is(first.end, &["|"]) {
                true => sql.is(start, &["datetime"]),
                false => self.is_number(start) || rest.iter().all(is_days),
            };
            return any(Vec::from_iter(keeps_type.then(|| first.clone())));
        }
        if sql.is(start, &["("]) {
            return any(vec![sql.inside(start)]);
        }
        if sql.is(start, &BOUNDS) && sql.is(start + 1, &["("]) && !sql.is(start, &["case"]) {
            // A bracket after a keyword is no call.
            return any(vec![sql.inside(start + 1)]);
        }
        if sql.is(start, &["case"]) {
            let results = sql.level(sql.inside(start)).filter(|it| sql.is(*it, &["then", "else"]));
            return any(results.map(|it| self.starting(it + 1)).collect());
        }
        if sql.is(start + 1, &["("]) {
            return match self.made_by(start) {
                Some(made) => vec![made],
                None => any(self.passed_by(start)),
            };
        }
        self.simple(range, depth, steps).into_iter().collect()
    }

    fn is_number(&self, place: usize) -> bool {
        self.sql.tokens.get(place).is_some_and(|it| it.kind == Kind::Number)
    }

    /// The date or the timestamp that a call gives, whatever its arguments are.
    fn made_by(&self, call: usize) -> Option<Side> {
        let (sql, arguments) = (&self.sql, self.sql.inside(call + 1));
        let is_cast = sql.is(call, &["cast"]);
        let ty = if is_cast { sql.split(arguments, &["as"]).pop()?.start } else { call };
        match &*sql.name(ty)? {
            "date" => Some(Side::Day),
            "current_timestamp" | "datetime" | "datetime2" | "timestamp" | "timestamptz" => {
                Some(Side::Moment)
            }
            _ => None,
        }
    }

    /// The arguments that a call passes on.
    fn passed_by(&self, call: usize) -> Vec<Range<usize>> {
        let sql = &self.sql;
        let mut arguments = sql.split(sql.inside(call + 1), &[",", "as", "from"]);
        let is_text = self.passed == Passed::Padding;
        match () {
            () if sql.is(call, &CHOOSING) => arguments,
            () if sql.is(call, &PASSING) || (is_text && sql.is(call, &OF_TEXT)) => {
                vec![arguments.swap_remove(0)]
            }
            // A cut to the second, or days that are added in SQL Server.
            () if sql.is(call, &["date_trunc", "dateadd"]) => Vec::from_iter(arguments.pop()),
            () if sql.is(call, &["trim"]) && is_text => {
                Vec::from_iter(arguments.pop().filter(|_| sql.is(call + 2, &["leading"])))
            }
            () => Vec::new(),
        }
    }

    /// A literal or a column.
    fn simple(&self, range: Range<usize>, depth: usize, steps: &mut usize) -> Option<Side> {
        let (sql, mut place) = (&self.sql, range.start);
        while sql.is(place + 1, &["."]) && place + 2 < range.end {
            place += 2;
        }
        let is_typed =
            sql.is(place, &["date", "timestamp", "timestamptz"]) && place + 1 < range.end;
        let token = &sql.tokens[place + usize::from(is_typed)];
        match token.kind {
            Kind::Number => return Some(Side::Number),
            Kind::Text => return Some(Side::Text(token.content())),
            _ if token.is("current_date") => return Some(Side::Day),
            _ if token.is("current_timestamp") => return Some(Side::Moment),
            _ => {}
        }
        let name = sql.name(place)?;
        let owner = (place > range.start).then(|| sql.name(place - 2));
        let is_meant = |it: &&Mention| {
            it.query.contains(&place) && owner.as_ref().is_none_or(|own| it.called == *own)
        };
        let meant = Vec::from_iter(self.mentions.iter().filter(is_meant));
        let nearest = meant.iter().map(|it| it.query.len()).min();
        let tables = meant.iter().filter(|it| Some(it.query.len()) == nearest);
        let others =
            self.aliases.get(&name).into_iter().flatten().filter(|it| !it.contains(&place));
        Some(Side::Column {
            tables: tables.map(|it| it.table.clone()).collect(),
            aliased: others.flat_map(|it| self.walk(it.clone(), depth + 1, steps)).collect(),
            name,
        })
    }
}
