//! Drawing a job's operator and rules.

use super::dice::Dice;
use super::schema::{Key, Schema};
use std::fmt::Write;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Update,
    Load,
    Stream,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Insert,
    Update,
    Upsert,
    Delete,
    Replace,
    Sync,
    History,
}

#[derive(Clone, Copy, Debug)]
enum Shape {
    OneRule,
    /// An upsert and a delete.
    Feed,
    /// An insert, an update and a delete.
    StrictFeed,
    /// Several rules may take one record.
    Overlapping,
}

/// A column, and an expression for it.
pub type Assignment = (&'static str, &'static str);

#[derive(Clone)]
pub struct Rule {
    pub table: &'static str,
    pub mode: Mode,
    pub when: Option<&'static str>,
    pub values: Vec<Assignment>,
    pub set: Vec<Assignment>,
    /// Duplicates and missing rows are ignored, not marked.
    pub ignores: bool,
    /// A duplicate is ignored if it has the same values.
    pub ignores_equal: bool,
    pub scope: Option<&'static str>,
    names_key: bool,
}

#[derive(Clone)]
pub struct Job {
    pub operator: Operator,
    /// The records in a transaction, unless one takes them all.
    pub piece: Option<usize>,
    pub rules: Vec<Rule>,
    /// Where the first attempt is killed.
    pub kill: Option<&'static str>,
}

impl Job {
    pub fn draw(dice: &mut Dice, operator: Operator, schema: &Schema) -> Self {
        let piece = dice.has("several transactions", 3).then(|| dice.pick(&[7, 50, 50]));
        let rules = draw_rules(dice, operator, piece.is_none(), schema);
        let job = Self::around(dice, operator, schema, rules);
        let point = match (operator, piece) {
            (Operator::Stream, _) => "after:acquisition:commit:pack",
            (_, Some(_)) => "after:application:commit:range",
            (_, None) => "before:application:commit:applied",
        };
        Self { piece, kill: dice.has("a kill", 10).then_some(point), ..job }
    }

    /// A load that commits together with others.
    pub fn draw_step(dice: &mut Dice, schema: &Schema) -> Self {
        let rules = draw_rules(dice, Operator::Update, true, schema);
        Self::around(dice, Operator::Update, schema, rules)
    }

    /// A job of one transaction, with these rules for `t` and perhaps one for `u`.
    pub fn around(
        dice: &mut Dice,
        operator: Operator,
        schema: &Schema,
        mut rules: Vec<Rule>,
    ) -> Self {
        if schema.key.columns().contains(&"id") && schema.deferred.is_none() {
            let folds = dice.has("an expression in the key", 10);
            rules.iter_mut().for_each(|it| it.values.extend(folds.then_some(("id", ":id % 70"))));
        }
        if operator != Operator::Load && schema.tables.contains(&"u") && dice.has("two targets", 2)
        {
            rules.push(Rule {
                table: "u",
                mode: Mode::Insert,
                when: dice.pick(&[None, Some(":op <> 'D'")]),
                values: vec![("change", ":op")],
                set: Vec::new(),
                ignores: false,
                ignores_equal: false,
                scope: None,
                names_key: false,
            });
        }
        Self { operator, piece: None, rules, kill: None }
    }

    /// One rule that gives each field to its column.
    pub fn draw_plain(dice: &mut Dice, operator: Operator, schema: &Schema) -> Self {
        let replaces = operator == Operator::Update && schema.rows > 0;
        let rule =
            Rule::draw(dice, schema, if replaces { Mode::Replace } else { Mode::Insert }, None);
        let piece = (operator == Operator::Stream).then(|| dice.pick(&[5, 12, 30]));
        Self { operator, piece, rules: vec![Rule { values: Vec::new(), ..rule }], kill: None }
    }

    pub fn inserts(&self) -> bool {
        self.rules.iter().all(|rule| matches!(rule.mode, Mode::Insert | Mode::Replace))
    }

    /// Whether it takes away rows that no record names.
    pub fn replaces(&self) -> bool {
        self.rules.iter().any(Rule::replaces)
    }

    pub fn mentions(&self, field: &str) -> bool {
        let mut assignments =
            self.rules.iter().flat_map(|rule| rule.values.iter().chain(&rule.set));
        assignments.any(|(_, expression)| expression.contains(&format!(":{field}")))
    }

    /// The keys of the job file, for a job that starts with `head`.
    pub fn toml(&self, schema: &Schema, head: &str) -> String {
        let operator = format!("{:?}", self.operator).to_lowercase();
        let mut job = format!("{head}operator = '{operator}'\nerror_limit = 1000000\n");
        job += "format.ignore_fields = ['op']\n";
        job.extend(schema.publishes_all.then_some("tables.published = true\n"));
        match (self.operator, self.piece) {
            (Operator::Stream, piece) => {
                let pack = piece.unwrap_or(1000);
                writeln!(job, "stream = {{ pack = {pack}, latency_ms = 60000 }}").unwrap();
            }
            (_, Some(rows)) => {
                writeln!(job, "commit = 'checkpointed'\ncheckpoint.rows = {rows}").unwrap();
            }
            (_, None) => {}
        }
        for rule in &self.rules {
            let Rule { table, mode, when, values, set, ignores, names_key, .. } = rule;
            let word = format!("{mode:?}").to_lowercase();
            writeln!(job, "[[apply]]\ntable = '{table}'\nmode = '{word}'").unwrap();
            job.extend(names_key.then(|| format!("key = {:?}\n", schema.key.columns())));
            job.extend(when.map(|when| format!("when = {when:?}\n")));
            job.extend(values.iter().map(|(name, value)| format!("values.{name} = {value:?}\n")));
            job.extend(set.iter().map(|(name, value)| format!("set.{name} = {value:?}\n")));
            job.extend(ignores.then_some("duplicates = 'ignore'\nmissing = 'ignore'\n"));
            job.extend(rule.ignores_equal.then_some("duplicates = 'ignore_equal'\n"));
            job.extend(rule.scope.map(|scope| format!("scope = {scope:?}\n")));
            job.extend(rule.replaces().then_some("allow_empty = true\n"));
            job.extend((*mode == Mode::Sync).then_some("max_deleted = '100%'\n"));
            job.extend(schema.period.filter(|_| *mode == Mode::History).map(|it| it.toml()));
        }
        job
    }
}

fn draw_rules(dice: &mut Dice, operator: Operator, atomic: bool, schema: &Schema) -> Vec<Rule> {
    let modes = draw_modes(dice, operator, atomic, schema);
    modes.into_iter().map(|(mode, when)| Rule::draw(dice, schema, mode, when)).collect()
}

/// Each rule for `t`, as its mode and its condition.
fn draw_modes(
    dice: &mut Dice,
    operator: Operator,
    atomic: bool,
    schema: &Schema,
) -> Vec<(Mode, Option<&'static str>)> {
    use Mode::*;
    let conditions = Rule::conditions(schema);
    let when = |dice: &mut Dice, n| dice.one_in(n).then(|| dice.form("when", &conditions));
    let modes = [Insert, Upsert, Upsert, Upsert, Update, Delete];
    if operator == Operator::Update && atomic && schema.can_be_emptied && dice.has("replace", 5) {
        return vec![(Replace, when(dice, 5))];
    }
    if operator == Operator::Load || schema.key == Key::None {
        return vec![(Insert, when(dice, 5))];
    }
    // The error tables do not say which rule was refused, and a deferred refusal must be told apart.
    let shapes =
        [Shape::OneRule, Shape::OneRule, Shape::Feed, Shape::StrictFeed, Shape::Overlapping];
    match dice.form("rules", &shapes[..if schema.deferred.is_some() { 4 } else { 5 }]) {
        Shape::OneRule => vec![(dice.form("mode", &modes), when(dice, 4))],
        Shape::Feed => vec![(Upsert, Some(":op IN ('I', 'U')")), (Delete, Some(":op = 'D'"))],
        Shape::StrictFeed => {
            vec![
                (Insert, Some(":op = 'I'")),
                (Update, Some(":op = 'U'")),
                (Delete, Some(":op = 'D'")),
            ]
        }
        Shape::Overlapping => {
            (0..dice.random.usize(2..=3)).map(|_| (dice.pick(&modes), when(dice, 2))).collect()
        }
    }
}

impl Rule {
    pub fn conditions(schema: &Schema) -> [&'static str; 5] {
        let reads = match schema.postgres {
            true => "(so_far() + :sub) % 3 <> 0",
            false => "((SELECT count(*) FROM t) + :sub) % 3 <> 0",
        };
        [":qty > 3", ":op <> 'D'", ":op = 'U'", "40 / :qty > 2", reads]
    }

    pub fn replaces(&self) -> bool {
        matches!(self.mode, Mode::Replace | Mode::Sync)
    }

    /// Whether it takes all the records before the next rule takes any.
    pub fn goes_alone(&self) -> bool {
        matches!(self.mode, Mode::Sync | Mode::History) || self.scope.is_some()
    }

    pub fn draw(dice: &mut Dice, schema: &Schema, mode: Mode, when: Option<&'static str>) -> Self {
        let (key, settled) = (schema.key, schema.deferred.is_none());
        let reads = if schema.postgres { "so_far() % 20" } else { "(SELECT count(*) FROM t) % 20" };
        let mut values = Vec::new();
        if mode != Mode::Delete && dice.one_in(3) {
            let mut forms = vec![("qty", "coalesce(:qty, 1)"), ("qty", reads), ("note", ":sub")];
            // Whether these can fail for a row that is not there is up to PostgreSQL's planner.
            if mode != Mode::Update {
                forms.extend([("qty", "nullif(:raw, '-')"), ("qty", ":qty * 2")]);
                forms.extend([("qty", "40 / :qty"), ("price", ":price * 3")]);
                let is_free = settled && key.columns() != ["code"];
                forms.extend(is_free.then_some(("code", ":code || :op || 'x'")));
            }
            if matches!(mode, Mode::Sync | Mode::History) {
                let own = ["((SELECT count(*) FROM t) + :sub) / 4", "(so_far() + :sub) / 4"];
                forms.push(("qty", own[usize::from(schema.postgres)]));
            }
            values.push(dice.form("values", &forms));
        }
        let mut set = Vec::new();
        if matches!(mode, Mode::Update | Mode::Upsert) && dice.one_in(2) {
            let mut forms: Vec<&[Assignment]> = vec![
                &[("qty", "qty + :qty")],
                &[("qty", ":qty"), ("note", "qty")],
                &[("price", "price + :price"), ("extra", ":extra")],
                &[("qty", "CASE WHEN :qty > qty THEN :qty ELSE qty - 1 END")],
            ];
            if key.columns() != ["code"] {
                forms.push(&[("code", ":code")]);
            }
            if settled {
                forms.extend([&[("id", "id + 7")][..], &[("code", "code || 'x'")]]);
            }
            set = dice.form("set", &forms).to_vec();
        }
        let inserts = matches!(mode, Mode::Insert | Mode::Replace);
        let is_implied = key.is_primary() || (inserts && key != Key::Loose && !schema.has_rival);
        let names_key = key != Key::None && (!is_implied || dice.one_in(4));
        let (ignores, ignores_equal) = (dice.has("ignore", 3), false);
        Self { table: "t", mode, when, values, set, ignores, ignores_equal, scope: None, names_key }
    }
}
