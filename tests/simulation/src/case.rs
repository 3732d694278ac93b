//! A job and its input, drawn from a seed.

use crate::oracle::{OPENING, Oracle, Record, Rule, Rules, TABLES};
use fastrand::Rng;
use longshore_job::{Mode, Operator};
use longshore_model::route::Route;

pub const FILES: [&str; 5] = ["a.csv", "b.csv", "c.csv", "d.csv", "e.csv"];
pub const FIFO: &str = "fifo";
const END_MARKER: &str = "END";

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Files,
    /// A FIFO whose writer starts over for each process.
    ReplayingPipe,
    /// A FIFO whose writer sends each byte once.
    ContinuingPipe,
}

pub struct Case {
    pub rules: Rules,
    pub operator: Operator,
    pub is_atomic: bool,
    pub source: Source,
    /// The one that the job asks for, and that a run which is left alone can take.
    pub route: Route,
    /// More than one makes it a case of lanes.
    pub connections: usize,
    /// The records of each file. A pipe has one part.
    pub parts: Vec<Vec<Record>>,
    guard: bool,
    pack: u8,
    checkpoint_rows: u8,
}

impl Case {
    pub fn draw(random: &mut Rng) -> Self {
        loop {
            if let Some(case) = Self::try_draw(random) {
                return case;
            }
        }
    }

    /// `None` if the rules reject every record that a part could start with.
    fn try_draw(random: &mut Rng) -> Option<Self> {
        let one = |mode| Rules {
            list: vec![Rule { table: 0, mode, when: None, adds: true, ignores: false }],
            has_key: [mode == Mode::Upsert, false],
            ..Rules::default()
        };
        let plain = |mode, random: &mut Rng| Rules {
            has_key: [random.u8(..3) > 0, false],
            starts_empty: mode == Mode::Insert && random.u8(..4) > 0,
            ..one(mode)
        };
        let either = if random.bool() { Operator::Stream } else { Operator::Update };
        let (rules, operator, connections) = match random.u8(..16) {
            0..2 => (one(Mode::Upsert), either, 1),
            2 => (one(Mode::Insert), either, 1),
            3 => (plain(Mode::Replace, random), Operator::Update, 1),
            4 => {
                let rules = plain(Mode::Insert, random);
                (Rules { starts_empty: true, drops_copies: true, ..rules }, Operator::Load, 1)
            }
            5..8 => (plain(Mode::Insert, random), Operator::Update, 1),
            8..12 => {
                let (count, has_key) = (random.usize(2..5), [random.u8(..4) > 0, random.bool()]);
                (draw_rules(count, has_key, random), either, 1)
            }
            _ => {
                let rules = draw_rules(random.usize(1..3), [false; 2], random);
                (rules, Operator::Stream, random.usize(2..4))
            }
        };
        let source = match random.u8(..5) {
            0 if connections == 1 => Source::ReplayingPipe,
            1 if connections == 1 => Source::ContinuingPipe,
            _ => Source::Files,
        };
        let parts = match source {
            Source::Files if connections > 1 => random.usize(2..=FILES.len()),
            Source::Files => 2,
            _ => 1,
        };
        let replaces = rules.list[0].mode == Mode::Replace;
        let is_atomic = replaces || (operator != Operator::Stream && random.u8(..4) > 0);
        let needs_work_table = rules.drops_copies && !rules.has_key[0];
        let route = match random.u8(..4) {
            _ if operator == Operator::Stream => Route::Stream,
            _ if source != Source::Files || !is_atomic || needs_work_table => Route::Staged,
            1.. if replaces || rules.starts_empty => Route::Swap,
            0..3 => Route::Direct,
            _ => Route::Staged,
        };
        Some(Self {
            parts: draw_parts(&rules, parts, random)?,
            is_atomic,
            route,
            guard: route != Route::Swap && random.u8(..4) == 0,
            pack: random.u8(1..9),
            checkpoint_rows: random.u8(2..12),
            rules,
            operator,
            source,
            connections,
        })
    }

    pub fn job(&self, connections: usize) -> String {
        let Self { guard, pack, checkpoint_rows, .. } = self;
        let operator = match self.operator {
            Operator::Load => "'load'".into(),
            Operator::Update => "'update'".into(),
            Operator::Stream => {
                format!("'stream'\nstream = {{ pack = {pack}, latency_ms = 9999999 }}")
            }
        };
        let in_ranges = !self.is_atomic && self.operator != Operator::Stream;
        let commit = if in_ranges { "commit = 'checkpointed'" } else { "" };
        let pipe = format!("module = 'pipe', path = '{FIFO}', end_marker = '{END_MARKER}'");
        let source = match self.source {
            Source::Files => "path = '*.csv', repeats = 'load'".into(),
            Source::ReplayingPipe => pipe,
            Source::ContinuingPipe => pipe + ", on_restart = 'continue'",
        };
        let checkpoint = format!("checkpoint.rows = {checkpoint_rows}");
        let route = match self.route {
            Route::Stream => checkpoint,
            Route::Direct => "route = 'direct'".into(),
            route => format!("route = '{route}'\n{checkpoint}"),
        };
        let rules: String = self.rules.list.iter().map(rule_text).collect();
        format!(
            "operator = {operator}\n{commit}\nconnections = {connections}\nguard = {guard}\n\
             error_limit = 999\nsource = {{ {source} }}\n\
             {route}\n\
             database.url = 'sqlite:db'\n\
             database.before = [\"INSERT INTO steps VALUES ('before')\"]\n\
             database.after = [\"INSERT INTO steps VALUES ('after')\"]\n{rules}"
        )
    }

    pub fn schema(&self) -> String {
        let mut sql = "CREATE TABLE steps (name text);\n".to_owned();
        for (table, has_key) in TABLES.iter().zip(self.rules.has_key) {
            let key = if has_key { " PRIMARY KEY" } else { "" };
            let ty = if self.id_is_row_id() { "integer" } else { "bigint" };
            sql += &format!(
                "CREATE TABLE {table} (id {ty}{key}, amount bigint CHECK (amount >= 0));\n"
            );
            if !self.rules.starts_empty {
                sql += &format!("INSERT INTO {table} VALUES {OPENING:?};\n");
            }
        }
        sql
    }

    /// Each part as its file or its writer has it. `is_changed` gives the first record another id of
    /// the same length.
    pub fn texts(&self, is_changed: bool) -> Vec<String> {
        let has_op = self.rules.list.iter().any(|rule| rule.when.is_some());
        let line = |id: &str, amount: &str, op: &str| match has_op {
            true => format!("{id},{amount},{op}\n"),
            false => format!("{id},{amount}\n"),
        };
        let mut texts = vec![line("id", "amount", "op"); self.parts.len()];
        for (index, (text, part)) in texts.iter_mut().zip(&self.parts).enumerate() {
            for (place, Record { id, amount, op, .. }) in part.iter().enumerate() {
                let id = if is_changed && index + place == 0 { 9 } else { *id };
                let amount = amount.map_or("x".into(), |it| it.to_string());
                *text += &line(&id.to_string(), &amount, &op.to_string());
            }
        }
        if self.source != Source::Files {
            texts[0] += &format!("{END_MARKER}\n");
        }
        texts
    }

    /// In the source's order, each with its number.
    pub fn records(&self) -> impl Iterator<Item = (u64, &Record)> {
        (1..).zip(self.parts.iter().flatten())
    }

    pub fn replaces(&self) -> bool {
        self.rules.list[0].mode == Mode::Replace
    }

    /// SQLite's other tables with a key are not swapped.
    pub fn id_is_row_id(&self) -> bool {
        self.route == Route::Swap && self.rules.has_key[0]
    }

    /// Whether the run may have to stage its records after all, to see which of them are equal.
    pub fn may_be_diverted(&self) -> bool {
        self.operator == Operator::Load && self.route != Route::Staged
    }

    /// How many rules each table has.
    pub fn rules_of_tables(&self) -> [usize; 2] {
        [0, 1].map(|table| self.rules.list.iter().filter(|rule| rule.table == table).count())
    }
}

fn draw_rules(count: usize, has_key: [bool; 2], random: &mut Rng) -> Rules {
    const MODES: [Mode; 4] = [Mode::Insert, Mode::Upsert, Mode::Update, Mode::Delete];
    const WHEN: [&[char]; 5] = [&['I'], &['U'], &['D'], &['I', 'U'], &['U', 'D']];
    let tables = random.usize(1..3);
    let rule = |place| {
        let table = if place == 0 { 0 } else { random.usize(..tables) };
        // The first rule is no delete, so that some rule needs the amount to convert.
        let modes = if place == 0 { &MODES[..3] } else { &MODES };
        Rule {
            table,
            mode: if has_key[table] { modes[random.usize(..modes.len())] } else { Mode::Insert },
            when: WHEN.get(random.usize(..WHEN.len() + 2)).copied(),
            adds: random.bool(),
            ignores: has_key[table] && random.bool(),
        }
    };
    Rules { list: (0..count).map(rule).collect(), has_key, ..Rules::default() }
}

/// Each part starts with a record that changes a row and is not rejected, since a file that is
/// rejected whole would be tried again by another run. A later part may be empty.
fn draw_parts(rules: &Rules, count: usize, random: &mut Rng) -> Option<Vec<Vec<Record>>> {
    let (mut oracle, mut parts) = (Oracle::new(rules), Vec::new());
    let is_clean = random.u8(..4) == 0;
    let changes = |it: &Oracle| it.counts.inserted + it.counts.updated + it.counts.deleted;
    for index in 0..count {
        let mut part = Vec::new();
        for line in 2..2 + random.usize(usize::from(index == 0)..4 + 22 / count) {
            let is_good_start = |record: &Record| {
                let mut after = oracle.clone();
                after.apply(0, record);
                after.counts.rejected == oracle.counts.rejected
                    && changes(&after) > changes(&oracle)
            };
            let mut drawn = (0..20).map(|_| draw_record(line, is_clean, random));
            let record = drawn.find(|record| !part.is_empty() || is_good_start(record))?;
            oracle.apply(0, &record);
            part.push(record);
        }
        parts.push(part);
    }
    Some(parts)
}

fn draw_record(line: usize, is_clean: bool, random: &mut Rng) -> Record {
    let amount = match random.u8(..10) {
        0 if !is_clean => None,
        1 | 2 if !is_clean => Some(-random.i64(1..5)),
        _ => Some(random.i64(1..5)),
    };
    Record { id: random.u64(1..7), amount, op: ['I', 'U', 'D'][random.usize(..3)], line }
}

fn rule_text(Rule { table, mode, when, adds, ignores }: &Rule) -> String {
    let (word, lenience) = match mode {
        Mode::Insert => ("insert", Some("duplicates")),
        Mode::Update => ("update", Some("missing")),
        Mode::Delete => ("delete", Some("missing")),
        Mode::Upsert => ("upsert", None),
        Mode::Replace => ("replace", None),
        Mode::Sync | Mode::History => unreachable!("no such rule is drawn"),
    };
    let mut text = format!("[[apply]]\ntable = '{}'\nmode = '{word}'\n", TABLES[*table]);
    if let Some(ops) = when {
        let ops: Vec<_> = ops.iter().map(|op| format!("'{op}'")).collect();
        text += &format!("when = \":op in ({})\"\n", ops.join(", "));
    }
    if *adds && mode.updates() {
        text += "set.amount = 'amount + :amount'\n";
    }
    text.extend(lenience.filter(|_| *ignores).map(|key| format!("{key} = 'ignore'\n")));
    text
}
