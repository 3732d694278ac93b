//! The values that SQL compares with each other, or assigns.

use super::Flavor;
use super::operands::Operands;
use super::sides::{Passed, Side, Sides};
use super::words::code;
use std::ops::Range;

const SIGNS: [&str; 4] = ["=", "<", ">", "!"];

#[derive(Debug, PartialEq)]
pub struct Comparison {
    /// Each value that the side may have.
    pub left: Vec<Side>,
    /// `:=` for an assignment.
    pub sign: String,
    pub right: Vec<Side>,
}

/// Those of whose sides something is known. BETWEEN, IN and `CASE x WHEN` give one for each of their
/// values, and lists in brackets one for each pair.
pub fn comparisons(sql: &str, flavor: Flavor) -> Vec<Comparison> {
    let sides = Sides::of(Operands::of(code(sql, flavor)), flavor, Passed::Type);
    let (sql, mut found) = (&sides.sql, Vec::new());
    let all = 0..sql.tokens.len();
    let lists = sql.split(all.clone(), &["set"]).into_iter().skip(1);
    let lists = lists.map(|it| sql.split(it, &["where", "from", "when"]).swap_remove(0));
    let assigning = Vec::from_iter(lists.flat_map(|it| sql.level(it)));
    let mut add = |left: &Range<usize>, sign: &str, right: Range<usize>| {
        for (left, right) in sides.row(left.clone()).into_iter().zip(sides.row(right)) {
            let (left, right) = (sides.values(left), sides.values(right));
            if !left.is_empty() && !right.is_empty() {
                found.push(Comparison { left, sign: sign.into(), right })
            }
        }
    };
    for place in all.skip(1) {
        let left = || sides.ending(place - usize::from(sql.is(place - 1, &["not"])));
        let next = || sides.starting(place + 1);
        if sql.is(place, &["between"]) {
            add(&left(), ">=", next());
            add(&left(), "<=", sides.starting(next().end + 1));
        } else if sql.is(place, &["in"]) && sql.is(place + 2, &["select"]) {
            add(&left(), "=", next());
        } else if sql.is(place, &["in"]) && sql.is(place + 1, &["("]) {
            let left = left();
            sql.split(sql.inside(place + 1), &[","]).into_iter().for_each(|it| add(&left, "=", it));
        } else if sql.is(place, &["case"]) {
            let tests = sql.level(sql.inside(place)).filter(|it| sql.is(*it, &["when"]));
            tests.for_each(|it| add(&next(), "=", sides.starting(it + 1)));
        } else if sql.is(place, &SIGNS) && !sql.is(place - 1, &SIGNS) {
            let signs = sql.tokens[place..].iter().take_while(|it| it.is_any(&SIGNS));
            let sign = String::from_iter(signs.map(|it| it.text));
            let right = sides.starting(place + sign.len());
            add(&left(), if assigning.contains(&place) { ":=" } else { &sign }, right);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sql::statements;

    #[test]
    fn sql_that_makes_no_sense_is_read_to_its_end() {
        let words = "( ) select a , case end = in between || as from . set".split(' ');
        let mut all = vec![String::new()];
        for _ in 0..4 {
            let longer =
                |sql: &String| Vec::from_iter(words.clone().map(|it| format!("{sql} {it}")));
            all = all.iter().flat_map(longer).collect();
        }
        for sql in all.iter().map(|it| format!("x = 1 and {it}")) {
            assert_eq!(comparisons(&sql, Flavor::Sqlite)[0].right, [Side::Number], "{sql}");
            for statement in statements(&sql, Flavor::Sqlite).unwrap_or_default() {
                statement.where_padding_shows();
            }
        }
    }
}
