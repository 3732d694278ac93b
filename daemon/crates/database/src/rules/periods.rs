//! `history`: the statements that end a row's period and begin the next.
//!
//! A period runs from its row's `from` up to, and not including, its `to`.

use super::{BoundRule, Count, Ending, Find, Periods, Reason, Single, Sql, column};

/// Why a record is rejected if its new row is dropped with no error.
pub(crate) const NO_SUCCESSOR: &str =
    "a trigger or a rule dropped the new row, so the current row stays open";

impl Sql<'_> {
    /// True of a record whose key's current row began at the record's own time, or later.
    pub(crate) fn current_began(&self, rule: &BoundRule, periods: &Periods, sign: &str) -> String {
        let (table, from) = (self.table(rule), &periods.from);
        let (began, at) = (column(table, from.column), self.value(table, from));
        self.layout.dialect.exists(&format!("{} AND {began} {sign} {at}", self.lookup(rule)))
    }

    /// True of a record whose key has a row that ended after the record's time.
    pub(crate) fn is_within_past(&self, rule: &BoundRule, periods: &Periods) -> String {
        let (table, current) = (self.table(rule), rule.among.as_deref().unwrap_or_default());
        let all = self.lookup(&BoundRule { among: None, ..rule.clone() });
        let (ended, at) = (column(table, periods.to), self.value(table, &periods.from));
        self.layout.dialect.exists(&format!("{all} AND {ended} > {at} AND NOT {current}"))
    }

    /// Makes an upsert's moves those of `history`.
    pub(super) fn with_periods(
        &self,
        rule: &BoundRule,
        periods: &Periods,
        mut single: Single,
    ) -> Single {
        let (table, dialect) = (self.table(rule), self.layout.dialect);
        let from = &table.columns[periods.from.column].name;
        let refused = |code: &str, message: String| {
            Ending::Refused(Reason { code: code.into(), column: Some(from.clone()), message })
        };
        let is_late = format!(
            "({} OR {})",
            self.current_began(rule, periods, ">"),
            self.is_within_past(rule, periods)
        );
        let late =
            format!("{} has a later change to this key, and periods may not overlap", table.name);
        single.barred.extend([
            (dialect.exists(&self.equal_row(rule)), Ending::Counted(Count::Ignored)),
            (
                format!("{} IS NULL", self.value(table, &periods.from)),
                refused("not_null", "the time of the change is NULL".into()),
            ),
            (is_late, refused("out_of_order", late)),
        ]);
        // A period of no length would hold at no time, and would repeat a key that has `from` in it.
        let is_same = self.current_began(rule, periods, "=");
        for (lacks, _) in &mut single.narrower {
            *lacks = format!("({lacks}) AND {is_same}");
        }
        single.narrower.extend(single.find.take().map(|find| (is_same, find)));
        single.find = self
            .change(rule, &periods.closing)
            .map(|close| Find::Supersede { close, successor: self.successor(rule, periods) });
        single
    }

    /// `INSERT INTO … (columns)` and the values, for a row that follows one which has just been closed.
    /// A field that the record lacks keeps that row's value.
    fn successor(&self, rule: &BoundRule, periods: &Periods) -> (String, String) {
        let table = self.table(rule);
        let all = self.lookup(&BoundRule { among: None, ..rule.clone() });
        let (ended, at) = (column(table, periods.to), self.value(table, &periods.from));
        let values =
            rule.values.iter().map(|it| match self.lacks(it).filter(|_| rule.set.contains(it)) {
                Some(lacks) => {
                    let kept =
                        format!("SELECT {} {all} AND {ended} = {at}", column(table, it.column));
                    let (kept, given) =
                        (self.layout.dialect.limited(&kept, 1), self.value(table, it));
                    format!("CASE WHEN {lacks} THEN ({kept}) ELSE {given} END")
                }
                None => self.inserted(table, it),
            });
        (self.insert(rule).0, crate::joined(values, ", "))
    }
}
