//! Finding the bounds of a pass, and refusing one that could lose or double a row.

use std::collections::HashSet;

use longshore_plugin_api::{Error, Result};
use longshore_query::{Binding, Database, Dialect, Statement, Value};

use super::level::Level;
use super::stored::{Memory, Pass, WINDOW_LIMIT, Window, name_hash};
use crate::options::{Increment, Request};
use crate::select::{Comparison, Select, find};

/// How many columns put the rows of one value in order, where there is no key.
const MOST_SORTED: usize = 16;

/// How often the highest value is sought, where no snapshot keeps its row from changing.
const TRIES: usize = 5;

/// A source, seen by its rising column.
pub struct Rising<'a> {
    pub select: &'a Select,
    pub settings: &'a Increment,
    pub column: usize,
    /// The columns that the rows are sorted by.
    pub order: Vec<usize>,
    is_primary: bool,
    /// The job says `key = []`, so a row that has changed is another row.
    wants_no_key: bool,
}

impl<'a> Rising<'a> {
    pub fn new(
        select: &'a Select,
        request: &Request,
        settings: &'a Increment,
        is_primary: bool,
    ) -> Result<Self> {
        let column = find(&select.columns, "incremental", &settings.column)?;
        let others = if select.key.is_empty() {
            let sorts = |&i: &usize| !matches!(select.columns[i].binding, Binding::Never);
            (0..select.columns.len()).filter(sorts).take(MOST_SORTED).collect()
        } else {
            select.key.clone()
        };
        let order =
            [column].into_iter().chain(others.into_iter().filter(|&i| i != column)).collect();
        let wants_no_key = request.key.as_ref().is_some_and(Vec::is_empty);
        Ok(Self { select, settings, column, order, is_primary, wants_no_key })
    }

    /// The comparisons of the column with those of these values that are there.
    pub fn within<'v>(
        &self,
        bounds: &[(&'static str, Option<&'v Value<'static>>)],
    ) -> Vec<Comparison<'v>> {
        bounds
            .iter()
            .filter_map(|&(operator, value)| Some((self.column, operator, value?)))
            .collect()
    }

    /// The rows of `window` that need not be yielded again.
    pub fn memory(&self, window: &Window) -> Result<Memory> {
        let why = match Memory::of(window, &self.select.columns, self.column) {
            Some(memory) if !(self.settings.adds && window.has_overflowed) => return Ok(memory),
            None if !self.settings.adds => return Ok(Memory::empty(self.column)),
            Some(_) => "there were too many to remember",
            None => "a column that they were known by is gone",
        };
        Err(Error::invalid_options(format!(
            "the newest rows of the job's last run cannot be told from new ones, since {why}; run it \
             once with mode = \"upsert\", or empty the target and use --again"
        )))
    }

    /// The pass that follows `last`. `None` if there is no row from its floor on.
    pub fn next_pass(&self, database: &mut dyn Database, last: &Window) -> Result<Option<Pass>> {
        let (select, name) = (self.select, self.name());
        database.stream(&select.nulls(&[], &[self.column]), &mut |_| {
            Err(Error::invalid_options(format!(
                "`incremental` names {name}, which holds NULL, and no run could tell whether such a \
                 row is new; in a query, give it a value with coalesce() or leave it out"
            )))
        })?;
        let from_floor = self.within(&[(">=", last.floor.as_ref())]);
        let Some((ceiling, level)) = self.ceiling(database, &from_floor)? else { return Ok(None) };
        self.check_unchanged(database, last)?;
        let floor = self.floor(database, last, (&ceiling, level))?;
        let inside = self.within(&[(">=", floor.as_ref()), ("<=", Some(&ceiling))]);
        if self.settings.adds && self.count(database, &inside)? > WINDOW_LIMIT {
            return Err(self.too_many());
        }
        if !select.key.is_empty() && !self.is_primary {
            let repeated = select.repeated(select.from(&from_floor), &self.order);
            database.stream(&repeated, &mut |key| Err(select.repeats(key)))?;
        }
        // A job that adds must not get a row again because it has changed. Any other must.
        let is_keyed = self.settings.adds && !select.key.is_empty();
        let basis =
            if is_keyed { self.order.clone() } else { Vec::from_iter(0..select.columns.len()) };
        let basis = basis.into_iter().map(|i| name_hash(&select.columns[i])).collect();
        let next = Window { floor, ceiling: Some(ceiling), basis, is_keyed, ..Window::default() };
        Ok(Some(Pass { next, tie: None }))
    }

    pub fn too_many(&self) -> Error {
        Error::invalid_options(format!(
            "`incremental` has to remember the rows at the highest value of {} and within `lookback` \
             of it, so as not to add them twice, and there are more than 40,000; shorten `lookback`, \
             choose a finer column, or use mode = \"upsert\", which has no such limit",
            self.name()
        ))
    }

    fn ceiling(
        &self,
        database: &mut dyn Database,
        within: &[Comparison],
    ) -> Result<Option<(Value<'static>, Level)>> {
        for _ in 0..TRIES {
            let Some(highest) = self.extreme(database, "max", within)? else { return Ok(None) };
            let (level, highest) = (self.level(&highest)?, highest.stored());
            // A column of SQLite's may hold both, and there any text is above any number.
            if matches!(self.select.dialect, Dialect::Sqlite | Dialect::Odbc(_))
                && !matches!(level, Level::Number(_))
                && let Some(Value::Integer(_) | Value::Real(_)) =
                    self.extreme(database, "min", &[])?
            {
                return Err(self.unfit("holds both numbers and other values"));
            }
            if self.count(database, &[(self.column, "=", &highest)])? > 0 {
                return Ok(Some((highest, level)));
            }
        }
        Err(self.unfit("has a highest value by which the database does not find its row"))
    }

    /// That of the window after `last`.
    fn floor(
        &self,
        database: &mut dyn Database,
        last: &Window,
        (ceiling, level): (&Value<'static>, Level),
    ) -> Result<Option<Value<'static>>> {
        let (mut highest, mut level, old) = (ceiling.clone(), level, last.floor.as_ref());
        // One row from the far future would otherwise hide all that come until then.
        if let Some(horizon) = level.horizon() {
            let present = self.within(&[(">=", old), ("<=", Some(&horizon))]);
            let Some(latest) = self.extreme(database, "max", &present)? else {
                return Ok(old.cloned());
            };
            (level, highest) = (self.level(&latest)?, latest.stored());
        }
        let Some(lookback) = self.settings.lookback else { return Ok(Some(highest)) };
        let lower = level.less(lookback).map_err(|advice| {
            Error::invalid_options(format!(
                "`lookback` is for {}, which holds {advice}",
                self.name()
            ))
        })?;
        // The rows below the old floor are not remembered, so the new one must not take any in.
        let below = self.within(&[(">=", lower.as_ref()), ("<", old)]);
        Ok(if old.is_some() && self.count(database, &below)? > 0 { old.cloned() } else { lower })
    }

    /// Without a key, a row that has changed looks like a new one. That shows as one row gone and
    /// another come at the same value.
    fn check_unchanged(&self, database: &mut dyn Database, last: &Window) -> Result<()> {
        let mut memory = self.memory(last)?;
        if !self.settings.adds || last.is_keyed || last.seen.is_empty() || self.wants_no_key {
            return Ok(());
        }
        let known: HashSet<_> = last.seen.iter().map(|print| print.level).collect();
        let mut come = HashSet::new();
        let within = self.within(&[(">=", last.floor.as_ref()), ("<=", last.ceiling.as_ref())]);
        database.stream(&self.select.rows_of(self.select.from(&within), &[]), &mut |row| {
            self.select.check_width(row)?;
            if !memory.tick(row) {
                come.extend(Some(memory.print(row).level).filter(|level| known.contains(level)));
            }
            Ok(())
        })?;
        if !memory.left().any(|gone| come.contains(&gone.level)) {
            return Ok(());
        }
        Err(Error::invalid_options(format!(
            "a row that the job's last run took has changed, or has given way to another with the \
             same {}, and that run had no key to tell which; key = [] in [source] adds it as a new \
             row, and mode = \"upsert\" updates it. After that run, name a `key`",
            self.name()
        )))
    }

    fn level(&self, value: &Value<'static>) -> Result<Level> {
        let column = &self.select.columns[self.column];
        let spells_numbers = matches!(column.binding, Binding::Decimal)
            || (self.select.dialect == Dialect::Postgres && column.exact.is_some());
        Level::of(value, spells_numbers)
            .filter(|_| self.select.can_bind(self.column, &value.stored()))
            .ok_or_else(|| {
                self.unfit(
                    "has a highest value that is neither a number nor an ISO date or timestamp",
                )
            })
    }

    fn extreme(
        &self,
        database: &mut dyn Database,
        function: &str,
        within: &[Comparison],
    ) -> Result<Option<Value<'static>>> {
        let found = only_value(database, &self.select.extreme(function, self.column, within))?;
        Ok(Some(found).filter(|it| *it != Value::Null))
    }

    fn count(&self, database: &mut dyn Database, within: &[Comparison]) -> Result<usize> {
        let Statement { sql, parameters } = self.select.from(within);
        let sql = format!("SELECT count(*) AS longshore_0 {sql}");
        let count = only_value(database, &Statement { sql, parameters })?.to_string();
        let number =
            count.parse::<f64>().map_err(|_| Error::fatal(format!("it counts {count} rows")));
        Ok(number? as usize)
    }

    fn unfit(&self, why: &str) -> Error {
        Error::invalid_options(format!(
            "`incremental` names {}, which {why}; choose another column, or convert it in a query",
            self.name()
        ))
    }

    fn name(&self) -> &str {
        &self.select.columns[self.column].name
    }
}

fn only_value(database: &mut dyn Database, statement: &Statement) -> Result<Value<'static>> {
    let mut found = Value::Null;
    database.stream(statement, &mut |row| {
        row.first().into_iter().for_each(|value| found.copy(value));
        Ok(())
    })?;
    Ok(found)
}
