//! `history` by plain SQL.

use super::expected::Pass;
use super::input::Cell;
use super::plain::{Action, Step, Writer};

impl Pass<'_, '_> {
    pub fn history(&mut self) {
        for (number, record) in self.records.clone() {
            match self.change(&record) {
                Ok(step) => self.apply(vec![(number, step)]),
                Err(ending) => self.end(number, ending),
            }
        }
    }

    /// What the record changes, or else how it ends.
    fn change(&mut self, record: &Writer) -> Result<Step, &'static str> {
        let period = self.schema.period.unwrap();
        let (key, current, at) = (record.has_key(), record.matches(), record.literal(period.field));
        let mut holds = |test: &str| self.twin.holds(test).ok_or("expression");
        let any = |rows: String| format!("EXISTS (SELECT 1 FROM t WHERE {rows})");
        if !self.rule.when.map_or(Ok(true), |when| holds(&record.expression(when)))? {
            return Err("untaken");
        }
        if record.lacks_key() {
            return Err("null_key");
        }
        holds(&record.evaluates())?;
        if holds(&record.has_equal_row())? {
            return Err("equal");
        }
        if !matches!(record.cell(period.field), Cell::Text(_)) {
            return Err("no time");
        }
        let closed = format!("{key} AND NOT ({})", period.is_current());
        if holds(&any(format!("({current} AND since > {at}) OR ({closed} AND till > {at})")))? {
            return Err("out_of_order");
        }
        let mut step = Step { when: None, ..record.step() };
        if holds(&any(format!("{current} AND since = {at}")))? {
            step.found.outcome = "corrected";
            return Ok(step);
        }
        let flag = if period.has_flag { ", live = 0" } else { "" };
        let kept = |name: &str| Some(format!("(SELECT {name} FROM t WHERE {key} AND till = {at})"));
        step.found = Action {
            sql: Some(format!("UPDATE t SET till = {at}{flag} WHERE {current}")),
            outcome: "superseded",
            successor: Some(record.insert(kept)),
        };
        Ok(step)
    }
}
