//! Where the blanks at the end of a CHAR would show in a statement's result.

use super::operands::Operands;
use super::sides::{Passed, Side, Sides};
use super::{Kind, Statement};

/// The blanks of any argument show in these functions.
const MEASURING: [&str; 8] = [
    "char_length",
    "character_length",
    "concat",
    "length",
    "lpad",
    "octet_length",
    "reverse",
    "right",
];
/// And in these, if they look for a blank.
const SEARCHING: [&str; 5] = ["instr", "position", "replace", "strpos", "translate"];

impl Statement<'_> {
    /// The values that reach a `||`, a length or the like with their ends as they were.
    pub fn where_padding_shows(&self) -> Vec<Side> {
        let sides = Sides::of(Operands::of(self.tokens.clone()), self.flavor, Passed::Padding);
        let (sql, mut operands) = (&sides.sql, Vec::new());
        let text = |place: usize| {
            sql.tokens.get(place).filter(|it| it.kind == Kind::Text).map(|it| it.content())
        };
        for place in 1..sql.tokens.len() {
            if sql.is(place, &["|"]) && sql.is(place + 1, &["|"]) {
                // `substr(x || '   ', 1, 3)` is how a cast to CHAR pads.
                let pads = text(place + 2).is_some_and(|it| it.trim().is_empty())
                    && sql.is(place + 3, &[","])
                    && sql.tokens.get(place + 4).is_some_and(|it| it.text == "1");
                if !pads {
                    operands.extend([sql.before(place), sql.after(place + 1)]);
                }
            } else if sql.is(place, &["("]) {
                let arguments = || sql.split(sql.inside(place), &[",", "in"]);
                let has_blank = |it| text(it).is_some_and(|it| it.contains(' '));
                if sql.is(place - 1, &MEASURING)
                    || (sql.is(place - 1, &SEARCHING)
                        && sql.level(sql.inside(place)).any(has_blank))
                {
                    operands.extend(arguments());
                }
            }
        }
        operands.into_iter().flat_map(|it| sides.values(it)).collect()
    }
}
