//! `history`: the statements that end a row's period and begin the next.
//!
//! A period runs from its row's `from` up to, and not including, its `to`.

use super::{
    BoundRule, Count, Ending, Find, Periods, Reason, Single, Sql, column, columns_of, flag,
};

/// Why a record is rejected if its new row is dropped with no error.
pub(crate) const NO_SUCCESSOR: &str =
    "a trigger or a rule dropped the new row, so the current row stays open";

impl Sql<'_> {
    /// True of a record whose key's current row began at the record's own time, or later.
    fn current_began(&self, rule: &BoundRule, periods: &Periods, sign: &str) -> String {
        let (table, from) = (self.table(rule), &periods.from);
        let (began, at) = (column(table, from.column), self.value(table, from));
        self.layout.dialect.exists(&format!("{} AND {began} {sign} {at}", self.lookup(rule)))
    }

    /// True of a record whose key has a row that ended after the record's time.
    fn is_within_past(&self, rule: &BoundRule, periods: &Periods) -> String {
        let (table, current) = (self.table(rule), rule.among.as_deref().unwrap_or_default());
        let all = self.every_period(rule);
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

    /// True of a record that does anything but begin a new period for its key. It takes one look-up.
    pub(crate) fn is_no_succession(&self, rule: &BoundRule, periods: &Periods) -> String {
        let (table, current) = (self.table(rule), rule.among.as_deref().unwrap_or_default());
        let (began, ended) = (column(table, periods.from.column), column(table, periods.to));
        let (at, all, agrees) =
            (self.value(table, &periods.from), self.every_period(rule), self.agrees(rule));
        let test = format!(
            "CASE WHEN {current} THEN {} ELSE {} END = 1",
            flag(&format!("{began} >= {at} OR {agrees}")),
            flag(&format!("{ended} >= {at}"))
        );
        format!("{at} IS NULL OR {}", self.layout.dialect.exists(&format!("{all} AND {test}")))
    }

    /// `FROM … WHERE …`, for the rows with the record's key, current or closed.
    fn every_period(&self, rule: &BoundRule) -> String {
        self.lookup(&BoundRule { among: None, ..rule.clone() })
    }

    /// `INSERT INTO … (columns)` and the values, for a row that follows one which has just been closed.
    /// What the record lacks keeps that row's value.
    pub(crate) fn successor(&self, rule: &BoundRule, periods: &Periods) -> (String, String) {
        let (table, all) = (self.table(rule), self.every_period(rule));
        let (ended, at) = (column(table, periods.to), self.value(table, &periods.from));
        let kept = |place: usize| {
            let query = format!("SELECT {} {all} AND {ended} = {at}", column(table, place));
            format!("({})", self.layout.dialect.limited(&query, 1))
        };
        let given =
            rule.values.iter().map(|it| match self.lacks(it).filter(|_| rule.set.contains(it)) {
                Some(lacks) => {
                    format!(
                        "CASE WHEN {lacks} THEN {} ELSE {} END",
                        kept(it.column),
                        self.value(table, it)
                    )
                }
                None => self.inserted(table, it),
            });
        let columns = [columns_of(&rule.values), periods.carried.clone()].concat();
        let values = given.chain(periods.carried.iter().map(|it| kept(*it)));
        (self.insert_into(table, &columns), crate::joined(values, ", "))
    }
}
