//! Drawing a job, its tables and its input.

use fastrand::Rng;
use longshore_tests::Backend;
use std::fmt::Write;

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Update { atomic: bool },
    Load { atomic: bool },
    Stream,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Insert,
    Update,
    Upsert,
    Delete,
    Replace,
}

/// The values of `id`, `sub`, `amount`, `code` and `parent`.
pub type Row = [Option<i64>; 5];
pub const ID: usize = 0;
pub const AMOUNT: usize = 2;
pub const CODE: usize = 3;
pub const PARENT: usize = 4;
/// The table `p` has the ids up to this one.
pub const PARENTS: i64 = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Parent {
    None,
    /// The table `p`, which the job leaves alone.
    Fixed,
    FirstTarget,
}

pub struct Table {
    pub name: &'static str,
    /// How many of the first columns are the primary key.
    pub key: usize,
    pub amount_required: bool,
    pub amount_checked: bool,
    pub code_unique: bool,
    pub parent: Parent,
    deferred: bool,
    pub rows: Vec<Row>,
}

pub struct Rule {
    pub table: usize,
    pub mode: Mode,
    /// Takes only the records with this `op`.
    pub when: Option<char>,
    /// An update adds to `amount`, and changes nothing else.
    pub adds: bool,
    /// Duplicates and missing rows are ignored, not marked.
    pub ignores: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Record {
    Good(char, Row),
    Unconvertible,
    Blank,
}

pub struct Case {
    pub operator: Operator,
    pub tables: Vec<Table>,
    pub rules: Vec<Rule>,
    pub records: Vec<Record>,
    /// A crash point for each of the first attempts.
    pub kills: Vec<String>,
    /// A unique index takes two NULLs for equal.
    pub nulls_collide: bool,
    interval: usize,
    pack: usize,
    guard: bool,
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn one_in(random: &mut Rng, n: u32) -> bool {
    random.u32(..n) == 0
}

pub fn shown(row: &Row, null: &str, separator: &str) -> String {
    row.map(|value| value.map_or(null.to_owned(), |value| value.to_string())).join(separator)
}

impl Case {
    pub fn draw(seed: u64, operator: Operator, backend: Backend) -> Self {
        let random = &mut Rng::with_seed(seed);
        let loads = matches!(operator, Operator::Load { .. });
        let mut tables = vec![Table::draw(random, "t", None, loads)];
        if !loads && one_in(random, 3) {
            tables.push(Table::draw(random, "u", Some(&tables[0]), true));
        }
        let defers = matches!(backend, Backend::Sqlite | Backend::Postgres);
        tables.iter_mut().for_each(|table| table.deferred &= defers);
        let count = if loads { 1 } else { tables.len() + random.usize(..3) };
        let rules = (0..count).map(|place| {
            let table = if place < tables.len() { place } else { random.usize(..tables.len()) };
            let mode = match pick(random, &[Mode::Insert, Mode::Upsert, Mode::Update, Mode::Delete])
            {
                _ if loads || tables[table].key == 0 => Mode::Insert,
                Mode::Insert
                    if operator == Operator::Update { atomic: true } && one_in(random, 3) =>
                {
                    Mode::Replace
                }
                Mode::Update | Mode::Delete if place == table && random.bool() => Mode::Upsert,
                mode => mode,
            };
            let when = (!loads && random.bool()).then(|| pick(random, &['I', 'U', 'D']));
            Rule { table, mode, when, adds: random.bool(), ignores: one_in(random, 3) }
        });
        let rules = rules.collect();
        let records = draw_records(random, loads);
        let mut part = || (records.len() / pick(random, &[1, 2, 3, 9])).max(1);
        let (interval, pack) = (part(), part());
        let kills = (0..random.usize(..4)).map(|_| draw_kill(random, operator)).collect();
        let (nulls_collide, guard) = (backend == Backend::Mssql, one_in(random, 4));
        Self { operator, tables, rules, records, kills, nulls_collide, interval, pack, guard }
    }

    pub fn schema(&self) -> String {
        let parents: Vec<_> = (1..=PARENTS).map(|id| format!("({id})")).collect();
        let parents = parents.join(",");
        let p = format!("CREATE TABLE p (id integer PRIMARY KEY); INSERT INTO p VALUES {parents};");
        self.tables.iter().fold(p, |sql, table| sql + &table.definition())
    }

    pub fn job(&self) -> String {
        let commit = |atomic| if atomic { "atomic" } else { "checkpointed" };
        let mut job = match self.operator {
            Operator::Update { atomic } => format!("commit = '{}'", commit(atomic)),
            Operator::Load { atomic } => {
                format!("operator = 'load'\ncommit = '{}'", commit(atomic))
            }
            Operator::Stream => format!("operator = 'stream'\nstream.pack = {}", self.pack),
        };
        writeln!(job, "\ncheckpoint.rows = {}\nformat.ignore_fields = ['op']", self.interval)
            .unwrap();
        writeln!(job, "guard = {}\nerror_limit = 1000000", self.guard).unwrap();
        for Rule { table, mode, when, adds, ignores } in &self.rules {
            let (name, word) = (self.tables[*table].name, format!("{mode:?}").to_lowercase());
            writeln!(job, "[[apply]]\ntable = '{name}'\nmode = '{word}'").unwrap();
            job.extend(when.map(|op| format!("when = \":op = '{op}'\"\n")));
            job.extend(ignores.then_some("duplicates = 'ignore'\nmissing = 'ignore'\n"));
            job.extend((*mode == Mode::Replace).then_some("allow_empty = true\n"));
            let adds = *adds && matches!(mode, Mode::Update | Mode::Upsert);
            job.extend(adds.then_some("set.amount = 'amount + :amount'\n"));
        }
        job
    }

    pub fn csv(&self) -> String {
        let lines = self.records.iter().map(|record| match record {
            Record::Good(op, row) => format!("{op},{}\n", shown(row, "", ",")),
            Record::Unconvertible => "I,1,1,lots,,\n".to_owned(),
            Record::Blank => "\n".to_owned(),
        });
        "op,id,sub,amount,code,parent\n".to_owned() + &lines.collect::<String>()
    }
}

impl Table {
    fn draw(random: &mut Rng, name: &'static str, first: Option<&Self>, empty: bool) -> Self {
        let key = pick(random, &[0, 1, 1, 1, 2]);
        let parent = match random.u32(..8) {
            0 | 1 => Parent::Fixed,
            2 | 3 if first.map_or(key, |first| first.key) == 1 => Parent::FirstTarget,
            _ => Parent::None,
        };
        let ids = 1..if empty { 0 } else { random.i64(..30) };
        Self {
            name,
            key,
            amount_required: one_in(random, 3),
            amount_checked: random.bool(),
            code_unique: one_in(random, 3),
            parent,
            // A key to a target would be checked at the end, which the differential test covers.
            deferred: random.bool() && matches!(parent, Parent::Fixed),
            rows: ids.map(|id| [Some(id), Some(1), Some(10), Some(id), None]).collect(),
        }
    }

    fn definition(&self) -> String {
        let with = |present: bool, sql: &'static str| if present { sql } else { "" };
        let (required, unique) =
            (with(self.amount_required, " NOT NULL"), with(self.code_unique, " UNIQUE"));
        let check = with(self.amount_checked, " CHECK (amount >= 0)");
        let deferred = with(self.deferred, " DEFERRABLE INITIALLY DEFERRED");
        let parent = match self.parent {
            Parent::None => String::new(),
            Parent::Fixed => format!(" REFERENCES p (id){deferred}"),
            Parent::FirstTarget => format!(" REFERENCES t (id){deferred}"),
        };
        let (name, key) =
            (self.name, ["", ", PRIMARY KEY (id)", ", PRIMARY KEY (id, sub)"][self.key]);
        let rows = self.rows.iter().map(|row| shown(row, "NULL", ","));
        let rows: String = rows.map(|row| format!(" INSERT INTO {name} VALUES ({row});")).collect();
        format!(
            "\nCREATE TABLE {name} (id integer, sub integer, amount integer{required}{check}, \
             code integer{unique}, parent integer{parent}{key});\n{rows}"
        )
    }
}

/// Each kind of trouble has its own rate, which may be none, so that every short cut gets its turn.
fn draw_records(random: &mut Rng, with_copies: bool) -> Vec<Record> {
    let count = pick(random, &[5, 60, 300, 300]);
    let ids = pick(random, &[10, 100, 100_000]);
    let codes = pick(random, &[40, 1_000_000]);
    let [hot, null, negative, orphan, bad, copy] =
        [(); 6].map(|()| pick(random, &[u32::MAX, u32::MAX, 40, 4]));
    let mut records = Vec::new();
    for place in 0..count {
        let id = if one_in(random, hot) { 1 } else { random.i64(1..=ids) };
        let amount = random.i64(0..20) * if one_in(random, negative) { -1 } else { 1 };
        let parent = random.i64(1..=PARENTS) + if one_in(random, orphan) { PARENTS } else { 0 };
        let mut row = [id, random.i64(1..=2), amount, random.i64(1..=codes), parent].map(Some);
        if one_in(random, null) {
            row[random.usize(..5)] = None;
        }
        row[PARENT] = row[PARENT].filter(|_| random.bool());
        let op = if with_copies { 'I' } else { pick(random, &['I', 'U', 'D']) };
        records.push(match () {
            () if place > 0 && one_in(random, bad) => {
                pick(random, &[Record::Unconvertible, Record::Blank])
            }
            () if place > 0 && one_in(random, copy) => pick(random, &records),
            () => Record::Good(op, row),
        });
    }
    records
}

fn draw_kill(random: &mut Rng, operator: Operator) -> String {
    let (side, visit) = (pick(random, &["before", "after"]), random.u32(1..=2));
    let repeated = match operator {
        Operator::Stream => "acquisition:commit:pack",
        Operator::Update { atomic: false } | Operator::Load { atomic: false } => {
            "application:commit:range"
        }
        _ => "acquisition:commit:checkpoint",
    };
    match random.u32(..6) {
        0 => format!("{side}:acquisition:commit:end-of-data"),
        1 => format!("{side}:application:commit:applied"),
        2 => format!("{side}:acquisition:commit:checkpoint#{visit}"),
        _ => format!("{side}:{repeated}#{visit}"),
    }
}
