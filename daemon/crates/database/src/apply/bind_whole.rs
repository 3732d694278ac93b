//! Binding what `sync`, `history` and `scope` add to a rule.

use super::binder::Binder;
use crate::rules::{Assignment, BoundRule, Formula, Periods, assigned, column, columns_of};
use crate::{Filled, Table};
use longshore_format::Kind;
use longshore_job::{History, Mode, Origin, Piece, Rule, words};
use longshore_model::fault::Result;
use longshore_model::text::keyword;

/// A history's own columns.
pub(super) struct Period {
    periods: Periods,
    /// True of a current row.
    is_current: String,
}

impl Period {
    /// The rest of a unique key that has the period's start in it.
    pub fn key(&self, table: &Table) -> Option<Vec<usize>> {
        let from = self.periods.from.column;
        let mut keys = [&table.primary_key].into_iter().chain(&table.uniques);
        let unique = keys.find(|it| it.len() > 1 && it.contains(&from))?;
        Some(unique.iter().copied().filter(|column| *column != from).collect())
    }
}

impl Binder<'_> {
    /// Adds to `values` what a new row has in the history's own columns.
    pub(super) fn period(
        &mut self,
        at: &str,
        target: usize,
        history: &History,
        values: &mut Vec<Assignment>,
    ) -> Result<Period> {
        let (table, text, dialect) =
            (&self.targets.tables[target], &self.plan.text, self.targets.dialect);
        let key = |name: &str| format!("{at}.history.{name}");
        let from = self.column(&key("from"), table, &history.from)?;
        let to = self.column(&key("to"), table, &history.to)?;
        let flag = history
            .current
            .as_ref()
            .map(|it| self.column(&key("current"), table, it))
            .transpose()?;
        if from == to || flag.is_some_and(|flag| flag == from || flag == to) {
            return Err(
                text.mistake(&key("to"), "`from`, `to` and `current` are different columns")
            );
        }
        let own = [to].into_iter().chain(flag).chain(history.at.as_ref().map(|_| from));
        if let Some(given) = own.into_iter().find(|it| assigned(values, *it).is_some()) {
            let why = format!(
                "history fills {} itself; take it out of `values`, or list its field in format.ignore_fields",
                table.columns[given].name
            );
            return Err(text.mistake(&format!("{at}.history"), why));
        }
        let (from_type, to_type) = (&table.columns[from].ty, &table.columns[to].ty);
        if std::mem::discriminant(&from_type.kind) != std::mem::discriminant(&to_type.kind) {
            return Err(text.mistake(&key("to"), "`from` and `to` need columns of one type"));
        }

        let is_time = matches!(
            from_type.kind,
            Kind::Date | Kind::Timestamp | Kind::TimestampTz | Kind::Text { .. }
        );
        let time = match (&history.at, assigned(values, from)) {
            (Some(time), _) => self.formula(&key("at"), target, time, Some(from_type))?,
            (None, Some(given)) => given.value.clone(),
            (None, None) if is_time => Formula(vec![Piece::Origin(Origin::Start)]),
            (None, None) => {
                return Err(
                    text.mistake(&key("from"), "this column holds no time, so history needs `at`")
                );
            }
        };
        let ended = column(table, to);
        let open = history.open.as_ref().or(table.defaults.get(&to));
        let open =
            open.filter(|sql| words(sql, dialect.flavor()).first().is_none_or(|it| it != "null"));
        let is_current = match (
            open.map(|sql| dialect.cast(&format!("({sql})"), to_type)),
            table.columns[to].not_null,
        ) {
            (None, false) => format!("({ended} IS NULL)"),
            (Some(open), false) => format!("({ended} IS NULL OR {ended} = {open})"),
            (Some(open), true) => format!("({ended} = {open})"),
            (None, true) => {
                let why = "this column cannot be NULL; say what a current row has there: open = \"'9999-12-31'\"";
                return Err(text.mistake(&key("to"), why));
            }
        };
        let flagged = |is_on: bool| {
            flag.map(|column| {
                let words = match table.columns[column].ty.kind {
                    Kind::Text { .. } => ["'N'", "'Y'"],
                    _ => ["0", "1"],
                };
                Assignment { column, value: Formula::sql(words[usize::from(is_on)]) }
            })
        };
        let from = Assignment { column: from, value: time.clone() };
        values.retain(|it| it.column != from.column);
        values.extend(open.map(|sql| Assignment { column: to, value: Formula::sql(sql) }));
        values.extend([from.clone()].into_iter().chain(flagged(true)));
        values.sort_by_key(|it| it.column);
        let closing =
            [Assignment { column: to, value: time }].into_iter().chain(flagged(false)).collect();
        // A second row with the same value could collide with the first.
        let may_collide = |column: &usize| {
            let unique = table.uniques.iter().chain(&table.null_equal);
            unique.chain(table.collisions.iter().flatten()).any(|it| it == &[*column])
        };
        let carried = (0..table.columns.len()).filter(|it| {
            table.columns[*it].filled == Filled::Null
                && (*it != to && assigned(values, *it).is_none())
                && !(table.closed.contains(it) || may_collide(it))
        });
        Ok(Period {
            periods: Periods { from, to, closing, carried: carried.collect() },
            is_current,
        })
    }

    pub(super) fn bind_whole(
        &self,
        index: usize,
        rule: &Rule,
        period: Option<Period>,
        bound: &mut BoundRule,
    ) -> Result<()> {
        if !rule.goes_alone() {
            return Ok(());
        }
        let (table, dialect) = (&self.targets.tables[bound.target], self.targets.dialect);
        let refuse = |key: &str, why: String| {
            Err(self.plan.text.mistake(&format!("apply.{index}.{key}"), why))
        };
        let (name, key) = (&table.name, columns_of(&bound.key));
        if self.targets.of_rule.iter().filter(|it| **it == bound.target).count() > 1 {
            let what = if rule.scope.is_some() {
                "a rule with a scope".into()
            } else {
                keyword(rule.mode)
            };
            return refuse(
                "table",
                format!(
                    "{what} has to be the only rule for {name}; give the others a step of their own"
                ),
            );
        }
        (bound.syncs, bound.scope) =
            (rule.mode == Mode::Sync, rule.scope.as_ref().map(|sql| format!("({sql})")));
        let named = words(rule.scope.as_deref().unwrap_or_default(), dialect.flavor());
        let unknown = table.columns.iter().enumerate().find(|(place, column)| {
            named.contains(&column.name.to_lowercase())
                && assigned(&bound.values, *place).is_none()
                && column.filled != Filled::Default
        });
        if let Some((_, column)) = unknown {
            let why = format!(
                "no record gives {}, so none could be seen to lie in the scope; give it a value in `values`",
                column.name
            );
            return refuse("scope", why);
        }
        let mut unique = table
            .uniques
            .iter()
            .chain(&table.null_equal)
            .chain(table.collations.iter().map(|it| &it.columns));
        let is_unique = unique.any(|columns| columns.iter().all(|column| key.contains(column)));
        // The same key may well stand for other rows in other scopes.
        bound.among = bound.scope.clone().filter(|_| bound.syncs && !is_unique);

        let mut time = None;
        if let Some(Period { periods, is_current }) = period {
            let own = [columns_of(&periods.closing), vec![periods.from.column]].concat();
            if is_unique || key.iter().any(|column| own.contains(column)) {
                let why = format!(
                    "{name} has to take several rows with one key, which differ in {}; name a key without that \
                     column, and with no unique index of its own",
                    table.columns[periods.from.column].name
                );
                return refuse("key", why);
            }
            bound.set.retain(|it| !own.contains(&it.column));
            time = periods.from.value.bare().map(|slot| self.slots[slot].field);
            (bound.periods, bound.among) = (Some(periods), Some(is_current));
        }
        // A copy of the time of the change is no change itself.
        let is_time = |it: &Assignment| {
            it.value.bare().is_some_and(|slot| Some(self.slots[slot].field) == time)
        };
        let compared = bound.set.iter().filter(|it| !it.value.is_mark(dialect) && !is_time(it));
        bound.compared = compared.cloned().collect();
        Ok(())
    }
}
