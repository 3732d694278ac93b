//! Applying records one at a time: what a database is asked to do.

use super::{
    Assignment, BoundRule, Count, Ending, Fields, Layout, RECORD, Reason, Selection, Sql, WORK,
};
use crate::{TableName, joined};
use longshore_job::{Mode, Treatment};

pub struct Routine<'a> {
    pub layout: &'a Layout,
    /// The rules to run on each record, each with its place among all rules.
    pub rules: Vec<(usize, &'a BoundRule)>,
    /// Gives the work table's rows in the order in which they are to be applied.
    pub query: String,
    pub work: &'a TableName,
    pub selection: &'a Selection,
}

/// One rule for one record. Every mode is the same three moves: look for the row with the record's
/// key, changing it on the way if the mode says so; if it was there, end as `found`; if not,
/// `absent`.
pub struct Single {
    pub when: Option<String>,
    /// The first of these whose condition holds says how the record ends, before any of that.
    pub barred: Vec<(String, Ending)>,
    /// An insert with no key has nothing to look for.
    pub find: Option<Find>,
    /// The first of these whose condition holds takes the place of `find`.
    pub narrower: Vec<(String, Find)>,
    pub found: Ending,
    /// How it ends if the row is there, and a trigger or a policy keeps it from being changed.
    pub withheld: Option<Ending>,
    pub absent: Absent,
}

pub enum Find {
    /// `FROM … WHERE …`
    Lookup(String),
    /// An UPDATE or a DELETE, without its WHERE, which is [`Sql::matches`].
    Change(String),
    /// Such an UPDATE and, if that finds the row, an insert: its head, and its values.
    Supersede { close: String, successor: (String, String) },
}

pub enum Absent {
    Insert(String),
    End(Ending),
}

impl<'a> Routine<'a> {
    /// For one target or for all. With `by_key`, each key's records are brought together.
    pub fn new(
        layout: &'a Layout,
        target: Option<usize>,
        work: &'a TableName,
        selection: &'a Selection,
        by_key: Option<&[Assignment]>,
    ) -> Self {
        let sql = Sql::new(layout, Fields::Work);
        let rules = layout.rules.iter().enumerate();
        let rules: Vec<_> =
            rules.filter(|(_, rule)| target.is_none_or(|t| t == rule.target)).collect();
        // Only a key of plain fields can be sorted by: an expression might fail on some record.
        let plain = by_key.filter(|key| key.iter().all(|part| part.value.bare().is_some()));
        let key = plain.into_iter().flatten().map(|part| sql.value(sql.table(rules[0].1), part));
        let order = joined(key.chain([RECORD.to_owned()]), ", ");
        let query = format!("SELECT {WORK}.* {} ORDER BY {order}", sql.from(work, selection));
        Self { layout, rules, query, work, selection }
    }
}

impl Single {
    pub fn new(sql: Sql, rule: &BoundRule) -> Self {
        let table = sql.table(rule);
        let key = joined(rule.key.iter().map(|key| &table.columns[key.column].name), ", ");
        let reason =
            |code: &str, message| Reason { code: code.into(), column: Some(key.clone()), message };
        let treat = |treatment, code: &str, message: String| match treatment {
            Treatment::Ignore | Treatment::IgnoreEqual => Ending::Counted(Count::Ignored),
            Treatment::Mark => Ending::Refused(reason(code, message)),
        };
        let name = &table.name;
        let lookup = || (!rule.key.is_empty()).then(|| Find::Lookup(sql.lookup(rule)));
        let missing =
            || treat(rule.missing, "missing", format!("{name} has no row with this key ({key})"));
        let find = |set: &[Assignment]| sql.change(rule, set).map(Find::Change).or_else(lookup);
        let narrower = sql.narrower_sets(rule).into_iter();
        let null_key =
            format!("the key ({key}) has a NULL, so no record could find this row again");
        let other = format!("{name} has a row with this key ({key}) and other values");
        let policy = format!("row security keeps this role from changing that row of {name}");
        let unkeyed = sql.unkeyed(rule).map(|nulls| (nulls, reason("null_key", null_key)));
        let barred =
            unkeyed.or(sql.rivals(rule).map(|rivals| (rivals, reason("duplicate", other))));
        let single = Self {
            when: rule.when.as_ref().map(|when| sql.formula(when)),
            barred: Vec::from_iter(barred.map(|(holds, why)| (holds, Ending::Refused(why)))),
            find: find(&rule.set),
            narrower: narrower.filter_map(|(lacks, set)| Some((lacks, find(&set)?))).collect(),
            withheld: match sql.change(rule, &rule.set) {
                Some(_) if table.policy.is_some() => {
                    Some(Ending::Refused(reason("policy", policy)))
                }
                Some(_) if table.skips => Some(Ending::Counted(Count::Ignored)),
                _ => None,
            },
            found: match rule.mode {
                Mode::Insert | Mode::Replace => treat(
                    rule.duplicates,
                    "duplicate",
                    format!("{name} already has a row with this key ({key})"),
                ),
                Mode::Update | Mode::Upsert | Mode::Sync | Mode::History => {
                    Ending::Counted(Count::Updated)
                }
                Mode::Delete => Ending::Counted(Count::Deleted),
            },
            absent: sql.insert_one(rule).map_or_else(|| Absent::End(missing()), Absent::Insert),
        };
        match &rule.periods {
            Some(periods) => sql.with_periods(rule, periods, single),
            None => single,
        }
    }

    /// The ways in which the rule itself can refuse a record.
    pub fn marks(self) -> Vec<Reason> {
        let absent = if let Absent::End(ending) = self.absent { Some(ending) } else { None };
        let barred = self.barred.into_iter().map(|(_, ending)| ending);
        let endings = barred.chain([self.found]).chain(absent).chain(self.withheld);
        let reasons = endings.filter_map(|ending| match ending {
            Ending::Refused(reason) => Some(reason),
            Ending::Counted(_) => None,
        });
        reasons.collect()
    }
}

impl Sql<'_> {
    /// Triggers can tell a column that is set to itself from one that is left out. So these are the
    /// assignments to make instead, each with when it applies; the first that does counts.
    fn narrower_sets(&self, rule: &BoundRule) -> Vec<(String, Vec<Assignment>)> {
        let lack_all = |left_out: &[&Assignment]| {
            let each: Option<Vec<_>> = left_out.iter().map(|it| self.lacks(it)).collect();
            let kept = rule.set.iter().filter(|it| !left_out.contains(it));
            Some((each?.join(" AND "), kept.cloned().collect()))
        };
        if !self.table(rule).reactive || rule.set.is_empty() {
            return Vec::new();
        }
        let watched = self.layout.watched(rule);
        // Counting down puts each combination ahead of its parts.
        let combinations = (1..1usize << watched.len()).rev().map(|bits| {
            let picked = watched.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 == 1);
            picked.map(|(_, it)| *it).collect::<Vec<_>>()
        });
        let all = [rule.set.iter().collect()].into_iter();
        all.chain(combinations).filter_map(|left_out| lack_all(&left_out)).collect()
    }
}
