//! Drawing the columns in which `t` keeps a history, and the times of its records.

use super::columns::{Column, INTEGER, ON_BOTH, Type};
use super::dice::Dice;
use super::input::{Cell, Input, Record};
use super::schema::{Key, Schema};

/// Times are days of one month. The first rows begin on this one.
const FIRST_DAY: usize = 10;

/// A row's period runs from `since` to `till`.
#[derive(Clone, Copy)]
pub struct Period {
    ty: Type,
    /// What `till` is in a current row.
    pub open: &'static str,
    /// `live` is 1 in a current row.
    pub has_flag: bool,
    /// The field that has the time of a change.
    pub field: &'static str,
}

impl Period {
    pub fn draw(dice: &mut Dice, strict: bool) -> Self {
        let ty =
            if strict { INTEGER } else { dice.form("time", &[INTEGER, ON_BOTH[0], ON_BOTH[1]]) };
        let last = if ty.declared == "integer" { "9999" } else { "'9999-12-31'" };
        let open =
            if ty.declared != "timestamp" && dice.has("a last day", 3) { last } else { "NULL" };
        let field = dice.form("field of the time", &["at", "at", "since"]);
        Self { ty, open, has_flag: dice.has("a flag", 4), field }
    }

    pub fn field(&self) -> Column {
        Column::new(self.field, self.ty)
    }

    pub fn is_current(&self) -> String {
        format!("till {} {}", if self.open == "NULL" { "IS" } else { "=" }, self.open)
    }

    pub fn toml(&self) -> String {
        let at = if self.field == "at" { ", at = ':at'" } else { "" };
        let flag = if self.has_flag { ", current = 'live'" } else { "" };
        format!("history = {{ from = 'since', to = 'till'{at}{flag} }}\n")
    }

    pub fn columns(&self) -> Vec<(&'static str, String)> {
        let ty = self.ty.declared;
        let till = match self.open {
            "NULL" => ty.to_owned(),
            last => format!("{ty} NOT NULL DEFAULT {last}"),
        };
        let mut columns = vec![("since", ty.to_owned()), ("till", till + " CHECK (since < till)")];
        columns.extend(self.has_flag.then(|| ("live", "integer DEFAULT 1".to_owned())));
        columns
    }

    fn time(&self, day: usize) -> String {
        match self.ty.declared {
            "integer" => day.to_string(),
            "date" => format!("2026-01-{day:02}"),
            _ => format!("2026-01-{day:02} 14:30:05"),
        }
    }

    pub fn first_time(&self) -> String {
        format!("'{}'", self.time(FIRST_DAY))
    }

    /// The times rise, but for some that are drawn from the whole month.
    pub fn set_times(&self, dice: &mut Dice, input: &mut Input) {
        let (place, count) = (input.place(self.field), input.records.len());
        let (rate, days) = (dice.pick(&[2, 8, 8, u32::MAX]), dice.pick(&[2, 20, 20]));
        for (n, record) in input.records.iter_mut().enumerate() {
            if let Record::Good(cells) = record
                && let Cell::Text(time) = &mut cells[place]
            {
                let rising = FIRST_DAY + 1 + n * days / count;
                *time =
                    self.time(if dice.one_in(rate) { dice.random.usize(2..=31) } else { rising });
            }
        }
    }

    pub fn any_time(&self) -> String {
        self.time(FIRST_DAY)
    }
}

impl Schema {
    /// Closes some of the first rows, gives others a past, and forbids overlaps.
    pub(super) fn add_periods(&mut self, dice: &mut Dice) {
        let Some(period) = self.period else { return };
        let time = |day| format!("'{}'", period.time(day));
        let (flag, off) = if period.has_flag { (", live", ", 0") } else { ("", "") };
        let off_set = if period.has_flag { ", live = 0" } else { "" };
        self.base.push(format!("UPDATE t SET till = {}{off_set} WHERE id % 5 = 0", time(14)));
        if !self.has_rival && self.deferred.is_none() {
            self.base.push(format!(
                "INSERT INTO t (id, sub, code, qty, since, till{flag}) \
                 SELECT id, sub, code, qty, {}, {}{off} FROM t WHERE id % 2 = 0",
                time(4),
                time(dice.pick(&[8, FIRST_DAY]))
            ));
        }
        if dice.has("one current row for a key", 2) {
            let collation = if self.key == Key::CollatedIndex { " COLLATE nocase" } else { "" };
            let (key, current) = (self.key.columns().join(", "), period.is_current());
            let index = format!("one_current ON t ({key}{collation}) WHERE {current}");
            self.additions.push(format!("CREATE UNIQUE INDEX {index}"));
        }
    }
}
