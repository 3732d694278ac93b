//! The columns that SQL adds to or subtracts from.

use super::Flavor;
use super::operands::Operands;
use super::words::code;
use std::ops::Range;

/// Functions whose result is no date, whatever they are given. Any other may pass one on.
const COUNTING: &str = "abs avg char_length character_length count datediff day dayofmonth dayofweek \
    dayofyear extract hour instr julianday length minute month over quarter round second strftime \
    substr substring sum timestampdiff to_days unix_timestamp unixepoch week weekday year";

/// The names, in lower case, whose values may reach a `+` or a `-`, if this database would take a
/// date there for a number. Teradata would count days.
pub fn names_in_sums(sql: &str, flavor: Flavor) -> Vec<String> {
    if matches!(flavor, Flavor::Postgres | Flavor::Mssql) {
        return Vec::new();
    }
    let (sql, mut names) = (Operands::of(code(sql, flavor)), Vec::new());
    let is_sign = |it: &usize| sql.is(*it, &["+", "-"]) && !sql.is(it + 1, &["interval"]);
    let signs = (1..sql.tokens.len()).filter(is_sign);
    let mut operands: Vec<_> = signs.flat_map(|it| [sql.before(it), sql.after(it)]).collect();
    let mut aliases = sql.aliases();
    while let Some(operand) = operands.pop() {
        for name in sql.names(operand) {
            operands.extend(aliases.remove(&name).unwrap_or_default());
            names.push(name);
        }
    }
    names
}

impl Operands<'_> {
    /// The names whose values an operand may have. Conditions only choose among those.
    fn names(&self, operand: Range<usize>) -> Vec<String> {
        let (mut names, mut place) = (Vec::new(), operand.start);
        while place < operand.end {
            let is_call = self.is(place + 1, &["("]);
            if self.is(place, &["case", "when", "from"]) {
                while place + 1 < operand.end && !self.is(place + 1, &["then", ")", "union"]) {
                    place = self.partners[place + 1].max(place + 1);
                }
            } else if is_call && COUNTING.split_whitespace().any(|it| self.is(place, &[it])) {
                place = self.partners[place + 1];
            } else if !is_call && !self.is(place + 1, &["."]) {
                names.extend(self.name(place));
            }
            place += 1;
        }
        names
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_is_found_wherever_its_value_reaches_a_sum() {
        let reaches = |sql| names_in_sums(sql, Flavor::Sqlite).contains(&"d".to_owned());
        for sql in [
            "t.d + 1",
            "1 + t.d",
            "coalesce(e, d) + 1",
            "1 - (d)",
            "1 + CASE WHEN a THEN e ELSE d END",
            "CASE (a) WHEN 1 THEN (d) END - 1",
            "max(d) OVER (ORDER BY a) + 1",
            "(SELECT max(d) FROM t) - 7",
            "SELECT y + 1 FROM (SELECT x y FROM (SELECT min(d) AS x, a FROM t))",
        ] {
            assert!(reaches(sql), "{sql}");
        }
        for sql in [
            "SELECT d, a + 1 FROM t",
            "count(d) + 1",
            "1 + julianday(d)",
            "sum(a) OVER (ORDER BY d) + 1",
            "CASE WHEN d > e THEN a END + 1",
            "(SELECT max(a) FROM t WHERE d > e) + 1",
            "d + INTERVAL 1 DAY",
            ") + (",
        ] {
            assert!(!reaches(sql), "{sql}");
        }
    }
}
