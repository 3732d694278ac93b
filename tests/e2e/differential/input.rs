//! Drawing records, and writing them as CSV or JSON lines.

use super::columns::{Column, Kind, TEXT};
use super::dice::Dice;
use super::job::{Job, Operator};
use super::schema::{PARENTS, Schema};

#[derive(Clone, PartialEq)]
pub enum Cell {
    /// A key that a JSON record leaves out.
    Absent,
    Null,
    Text(String),
}

#[derive(Clone, PartialEq)]
pub enum Record {
    /// A cell for each field.
    Good(Vec<Cell>),
    /// One of the cells does not fit its type.
    Unconvertible(Vec<Cell>),
    Malformed,
    Blank,
}

#[derive(Clone)]
pub struct Input {
    pub json: bool,
    pub fields: Vec<Column>,
    pub records: Vec<Record>,
}

/// Once in how many records each kind of trouble comes. Many an input has none of a kind, so that
/// the short cuts for clean input get their turn.
struct Rates {
    hot: u32,
    null: u32,
    absent: u32,
    extreme: u32,
    orphan: u32,
    bad: u32,
    copy: u32,
}

const NEVER: u32 = u32::MAX;

impl Rates {
    fn draw(dice: &mut Dice, json: bool) -> Self {
        let calm = dice.has("clean input", 5);
        let absent = if json { dice.pick(&[NEVER, 20, 2, 2]) } else { NEVER };
        let mut rate = |name| if !calm && dice.has(name, 2) { dice.pick(&[30, 4]) } else { NEVER };
        Self {
            hot: rate("a hot key"),
            null: rate("NULLs"),
            absent,
            extreme: rate("extreme values"),
            orphan: rate("orphans"),
            bad: rate("bad records"),
            copy: rate("copies"),
        }
    }
}

impl Input {
    pub fn draw(dice: &mut Dice, json: bool, schema: &Schema, job: &Job) -> Self {
        let mut fields = vec![Column::new("op", TEXT)];
        fields.extend(schema.columns.iter().cloned());
        fields.extend(job.mentions("raw").then(|| Column::new("raw", TEXT)));
        fields.extend(schema.period.map(|period| period.field()));
        let count = dice.form("records", &[8, 40, 110, 110, 180]);
        let rates = Rates::draw(dice, json);
        let ids = draw_ids(dice, count, &rates, schema.rows);
        let codes = dice.pick(&[60, 90_000, 90_000]);
        let forward = schema.refers_to_itself && dice.has("references to later records", 2);
        let mut records: Vec<Record> = Vec::new();
        for (place, id) in ids.iter().enumerate() {
            let mut text = |field: &Column| match field.name {
                "op" if job.operator == Operator::Load => "I".to_owned(),
                "op" => dice.pick(&["I", "I", "U", "U", "D"]).to_owned(),
                "id" => id.to_string(),
                "sub" => dice.pick(&["1", "1", "2"]).to_owned(),
                "code" => {
                    let is_key = schema.key.columns() == ["code"];
                    let number = if is_key { *id } else { dice.random.i64(1..=codes) };
                    format!("{}{number}", dice.pick(&["c", "c", "C"]))
                }
                "qty" if dice.one_in(rates.extreme) => dice.pick(&["-2", "0", "30000"]).to_owned(),
                "qty" => dice.random.u32(1..20).to_string(),
                "parent" if dice.one_in(rates.orphan) => "99999".to_owned(),
                "parent" if schema.refers_to_itself => {
                    dice.pick(if forward { &ids } else { &ids[..=place] }).to_string()
                }
                "parent" => dice.random.i64(1..=PARENTS).to_string(),
                "span" => {
                    let start = dice.random.i64(0..codes * 5);
                    format!("[{start},{})", start + 3)
                }
                "at" | "since" => schema.period.unwrap().any_time(),
                "raw" => dice.pick(&["12", "3", "8", "-", "abc", "1,234.50"]).to_owned(),
                _ => dice.pick(field.ty.good).to_owned(),
            };
            let mut cells: Vec<_> = fields.iter().map(|field| Cell::Text(text(field))).collect();
            if let Some(parent) = fields.iter().position(|field| field.name == "parent")
                && dice.one_in(2)
            {
                cells[parent] = Cell::Null;
            }
            // The first record is whole, since it tells what fields JSON lines have.
            records.push(match place {
                0 => Record::Good(cells),
                _ if dice.one_in(rates.copy) => records[dice.random.usize(..place)].clone(),
                _ => spoil(dice, &rates, &fields, cells),
            });
        }
        Self { json, fields, records }
    }

    /// Puts a space after some of the codes. Equal records stay equal, and others unequal.
    pub fn pad_codes(&mut self, dice: &mut Dice) {
        let (place, drawn) = (self.place("code"), self.records.clone());
        let is_padded: Vec<_> = drawn.iter().map(|_| dice.one_in(3)).collect();
        for record in &mut self.records {
            let first = drawn.iter().position(|it| it == record).unwrap();
            if let Record::Good(cells) = record
                && let Cell::Text(code) = &mut cells[place]
            {
                code.extend(is_padded[first].then_some(' '));
            }
        }
    }

    /// The line on which each record starts.
    pub fn lines(&self) -> Vec<usize> {
        let mut next = if self.json { 1 } else { 2 };
        let start = |record| {
            let lines = 1 + self.line(record).matches('\n').count();
            next += lines;
            next - lines
        };
        self.records.iter().map(start).collect()
    }

    pub fn place(&self, field: &str) -> usize {
        self.fields.iter().position(|it| it.name == field).unwrap()
    }

    pub fn text(&self) -> String {
        let names: Vec<_> = self.fields.iter().map(|field| field.name).collect();
        let header = if self.json { String::new() } else { names.join(",") + "\n" };
        self.records.iter().fold(header, |text, record| text + &self.line(record) + "\n")
    }

    fn line(&self, record: &Record) -> String {
        let (cells, good) = match record {
            Record::Good(cells) => (cells, true),
            Record::Unconvertible(cells) => (cells, false),
            Record::Malformed => return if self.json { "{\"id\": 1," } else { "I,1" }.to_owned(),
            Record::Blank => return String::new(),
        };
        let written = self.fields.iter().zip(cells).filter_map(|(field, cell)| {
            let is_bare =
                good && !matches!(field.ty.kind, Kind::Text { .. } | Kind::Bytes | Kind::Other);
            let value = match cell {
                Cell::Absent => return None,
                Cell::Null => if self.json { "null" } else { "" }.to_owned(),
                Cell::Text(text) if is_bare => text.clone(),
                Cell::Text(text) if self.json => serde_json::to_string(text).unwrap(),
                Cell::Text(text) if text.is_empty() || text.contains([',', '"', '\n']) => {
                    format!("\"{}\"", text.replace('"', "\"\""))
                }
                Cell::Text(text) => text.clone(),
            };
            Some(if self.json { format!("\"{}\":{value}", field.name) } else { value })
        });
        let line = written.collect::<Vec<_>>().join(",");
        if self.json { format!("{{{line}}}") } else { line }
    }
}

fn draw_ids(dice: &mut Dice, count: i64, rates: &Rates, rows: i64) -> Vec<i64> {
    let spread = dice.form("ids", &["few", "some", "scattered", "each once", "rising and new"]);
    let mut ids: Vec<_> = (1..=count).collect();
    dice.random.shuffle(&mut ids);
    for (place, id) in (1..).zip(&mut ids) {
        *id = match spread {
            _ if dice.one_in(rates.hot) => 2,
            "few" => dice.random.i64(1..=10),
            "some" => dice.random.i64(1..=count),
            "scattered" => dice.random.i64(1..90_000),
            "each once" => *id,
            _ => rows + place,
        };
    }
    ids
}

/// Spoils a record at the given rates. Its first field, `op`, is left alone.
fn spoil(dice: &mut Dice, rates: &Rates, fields: &[Column], mut cells: Vec<Cell>) -> Record {
    for (rate, cell) in [(rates.null, Cell::Null), (rates.absent, Cell::Absent)] {
        if dice.one_in(rate) {
            for _ in 0..dice.pick(&[1, 1, 2, 8]) {
                cells[dice.random.usize(1..fields.len())] = cell.clone();
            }
        }
    }
    if !dice.one_in(rates.bad) {
        return Record::Good(cells);
    }
    let place = dice.random.usize(..fields.len());
    match fields[place].ty.bad {
        [] if dice.one_in(2) => Record::Blank,
        [] => Record::Malformed,
        bad => {
            cells[place] = Cell::Text(dice.pick(bad).to_owned());
            Record::Unconvertible(cells)
        }
    }
}
