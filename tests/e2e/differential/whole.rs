//! Drawing `sync`, `history` and steps that commit together, with input that resembles the table.

use super::case::{Case, Load, Theme};
use super::dice::Dice;
use super::input::{Cell, Input, Record};
use super::job::{Job, Mode, Operator, Rule};
use super::routing::Routing;
use super::schema::{Deferred, Purpose, Schema};

const SCOPES: [&str; 5] =
    ["sub = 1", "id <= 30", "id % 3 <> 0", "qty < 15", "code <> 'c2' AND (id > 3 OR sub = 1)"];

const KILLS: [&str; 3] = [
    "after:application:commit:begin",
    "before:application:commit:applied",
    "after:application:commit:applied",
];

impl Case {
    pub(super) fn draw_whole(dice: &mut Dice, postgres: bool, theme: Theme) -> Self {
        let is_together = theme == Theme::Together;
        let keeps_history = theme == Theme::History || (is_together && dice.one_in(4));
        let purpose = match () {
            () if keeps_history => Purpose::History,
            () if is_together => Purpose::Steps,
            () => Purpose::Sync,
        };
        let json = dice.has("JSON lines", 3);
        let schema = Schema::draw(dice, postgres, purpose, json);
        let mut loads = Vec::new();
        for n in 0..if is_together { dice.random.usize(2..=3) } else { 1 } {
            let mut job = match () {
                () if keeps_history => Job::draw_alone(dice, &schema, Mode::History),
                () if is_together && !dice.one_in(3) => Job::draw_step(dice, &schema),
                () if schema.can_be_emptied && dice.has("replace with a scope", 7) => {
                    Job::draw_alone(dice, &schema, Mode::Replace)
                }
                () => Job::draw_alone(dice, &schema, Mode::Sync),
            };
            // Only the first target takes a field that the first records lack, which the twin does not follow.
            if json && keeps_history {
                job.rules.sort_by_key(|rule| rule.table);
            }
            let mut input = Input::draw(dice, json, &schema, &job);
            input.resemble(dice, &schema);
            if let Some(period) = &schema.period {
                period.set_times(dice, &mut input);
            }
            let then = (is_together && dice.one_in(2)).then(|| draw_sql(dice, &schema));
            loads.push(Load { then, ..Load::new(&format!("in{n}"), job, input) });
        }
        let job = &mut loads[0].job;
        let mut kills = KILLS.to_vec();
        let routing = match is_together {
            true => Routing::draw_for_steps(dice, postgres),
            false => Routing::draw(dice, job, postgres, false),
        };
        if is_together {
            kills.extend([
                "before:acquisition:commit:end-of-data#2",
                "before:cleanup:commit:together",
            ]);
        }
        if dice.has("a kill", if is_together { 2 } else { 5 }) {
            job.kill = Some(dice.pick(&kills));
        }
        Self { theme, schema, loads, routing }
    }
}

/// Where the table has a deferred constraint, this may mend it or break it.
fn draw_sql(dice: &mut Dice, schema: &Schema) -> &'static str {
    let mending = match schema.deferred {
        Some(Deferred::Parent) => {
            "INSERT INTO p SELECT 99999 WHERE 99999 NOT IN (SELECT id FROM p)"
        }
        Some(Deferred::Child) => "DELETE FROM u WHERE id NOT IN (SELECT id FROM t)",
        Some(Deferred::Itself) => "DELETE FROM t WHERE parent = 99999",
        _ => "DELETE FROM t WHERE id = 6",
    };
    dice.pick(&[mending, mending, "UPDATE t SET price = 7 WHERE id = 37 AND code = 'c37'"])
}

impl Job {
    /// A rule that has `t` to itself, and perhaps one for `u` before or after it.
    fn draw_alone(dice: &mut Dice, schema: &Schema, mode: Mode) -> Self {
        let when = dice.one_in(4).then(|| dice.form("when", &Rule::conditions(schema)));
        let mut rule = Rule::draw(dice, schema, mode, when);
        if mode == Mode::Replace || (mode == Mode::Sync && dice.one_in(2)) {
            rule.scope = Some(dice.form("scope", &SCOPES));
        }
        rule.ignores &= mode != Mode::History;
        rule.ignores_equal = mode == Mode::Sync && !rule.ignores && dice.one_in(2);
        let mut job = Self::around(dice, Operator::Update, schema, vec![rule]);
        if let [own, other] = &mut job.rules[..] {
            // The records that neither takes are counted before `history` has changed what `when` reads.
            other.when.take_if(|_| {
                mode == Mode::History && own.when == Rule::conditions(schema).last().copied()
            });
            if dice.one_in(3) {
                job.rules.reverse();
            }
        }
        job
    }
}

impl Input {
    /// Makes some records say what the table's first rows or earlier records do, or nearly that.
    fn resemble(&mut self, dice: &mut Dice, schema: &Schema) {
        let rate = dice.pick(&[1, 2, 2, 6]);
        let passes_codes = schema.has_rival && dice.has("codes pass from row to row", 2);
        let (id, code) = (self.place("id"), self.place("code"));
        for place in 0..self.records.len() {
            let earlier = self.records[dice.random.usize(..=place)].clone();
            let Record::Good(cells) = &mut self.records[place] else { continue };
            let Cell::Text(text) = &cells[id] else { continue };
            let n: i64 = text.parse().unwrap();
            if !dice.one_in(rate) {
                continue;
            }
            for (field, cell) in self.fields.iter().zip(cells.iter_mut()) {
                let first = match field.name {
                    _ if *cell == Cell::Absent => continue,
                    "sub" => Cell::Text("1".into()),
                    "code" => Cell::Text(format!("c{}", n + i64::from(passes_codes))),
                    "qty" => Cell::Text("10".into()),
                    "price" => Cell::Text(dice.pick(&["1.5", "1.50"]).into()),
                    "parent" if n <= schema.rows => Cell::Text(((n + 2) / 3).to_string()),
                    "extra" | "span" => Cell::Null,
                    _ => continue,
                };
                *cell = if dice.one_in(20) { cell.clone() } else { first };
            }
            if let Record::Good(earlier) = earlier
                && !passes_codes
                && dice.one_in(8)
            {
                *cells = earlier;
            }
            if let Cell::Text(code) = &mut cells[code]
                && dice.one_in(10)
            {
                *code = code.to_uppercase();
            }
        }
    }
}
