//! The benchmarks' record of seven columns. Its values follow from its key, so a check needs no
//! copy of the input.

use jiff::civil::{Date, date};
use std::io::Write;
use std::sync::LazyLock;

pub const HEADER: &str = "id,quantity,name,amount,day,at,note";

pub const TABLE: &str = "CREATE TABLE t (id integer PRIMARY KEY, quantity integer, \
    name varchar(20), amount decimal(12,2), day date, at timestamp, note text)";

/// The select list that gives [`Record::row`].
pub const COLUMNS: &str =
    "id, quantity, name, CAST(round(amount * 100, 0) AS bigint), day, at, note";

const NOTE_LENGTH: usize = 60;

/// Each note is a piece of this.
static LETTERS: LazyLock<String> = LazyLock::new(|| {
    let mut random = fastrand::Rng::with_seed(1);
    (0..(1 << 20) + NOTE_LENGTH).map(|_| random.lowercase()).collect()
});

/// Thirty years of dates, from the day that PostgreSQL counts from.
static DAYS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let days = std::iter::successors(Some(date(2000, 1, 1)), |day: &Date| day.tomorrow().ok());
    days.take(30 * 365).map(|day| day.to_string()).collect()
});

static TIMES: LazyLock<Vec<String>> = LazyLock::new(|| {
    (0..86_400).map(|s| format!("{:02}:{:02}:{:02}", s / 3600, s / 60 % 60, s % 60)).collect()
});

pub struct Record {
    pub id: u64,
    pub quantity: u64,
    pub item: u64,
    pub cents: u64,
    pub day: usize,
    pub second: usize,
    pub note: &'static str,
}

impl Record {
    pub fn of(id: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(id);
        let (a, b) = (random.u64(..), random.u64(..) as usize);
        Self {
            id,
            quantity: a % 1000,
            item: a / 1000 % 100_000,
            cents: a / 100_000_000 % 10_000_000,
            day: b % DAYS.len(),
            second: b / DAYS.len() % TIMES.len(),
            note: &LETTERS[b >> 44..][..NOTE_LENGTH],
        }
    }

    pub fn write_csv(&self, out: &mut Vec<u8>) {
        self.write_fields(self.id, self.cents, &DAYS[self.day], out);
    }

    /// With a bad date, an overflow or an earlier key, by `turn`.
    pub fn write_spoiled(&self, turn: u64, out: &mut Vec<u8>) {
        match turn % 3 {
            0 => self.write_fields(self.id, self.cents, "2023-02-29", out),
            1 => self.write_fields(self.id, 1_234_567_890_100, &DAYS[self.day], out),
            _ => self.write_fields(self.id - 7, self.cents, &DAYS[self.day], out),
        }
    }

    fn write_fields(&self, id: u64, cents: u64, day: &str, out: &mut Vec<u8>) {
        let Self { quantity, item, note, .. } = self;
        let (whole, cents, at, time) =
            (cents / 100, cents % 100, &DAYS[self.day], &TIMES[self.second]);
        writeln!(out, "{id},{quantity},item {item},{whole}.{cents:02},{day},{at} {time},{note}")
            .unwrap();
    }

    pub fn write_json(&self, out: &mut Vec<u8>) {
        let Self { id, quantity, item, note, .. } = self;
        let (amount, day, time) = (self.cents as f64 / 100.0, &DAYS[self.day], &TIMES[self.second]);
        let numbers = format_args!(r#""id":{id},"quantity":{quantity},"amount":{amount}"#);
        write!(out, r#"{{{numbers},"name":"item {item}","day":"{day}","at":"{day} {time}","note":"{note}"}}"#).unwrap();
    }

    /// As a row of PostgreSQL's binary COPY.
    pub fn write_binary(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&7_u16.to_be_bytes());
        let mut field = |bytes: &[u8]| {
            out.extend_from_slice(&(bytes.len() as u32).to_be_bytes());
            out.extend_from_slice(bytes);
        };
        field(&(self.id as u32).to_be_bytes());
        field(&(self.quantity as u32).to_be_bytes());
        field(format!("item {}", self.item).as_bytes());
        // Three digits to the base 10,000, of which the first has the weight 1; no sign; scale 2.
        let head: u128 = (3 << 48) | (1 << 32) | 2;
        let (whole, cents) = (self.cents / 100, self.cents % 100);
        let digits = ((whole / 10_000) << 32) | ((whole % 10_000) << 16) | (cents * 100);
        field(&((head << 48) | u128::from(digits)).to_be_bytes()[2..]);
        field(&(self.day as u32).to_be_bytes());
        field(&((self.day * 86_400 + self.second) as u64 * 1_000_000).to_be_bytes());
        field(self.note.as_bytes());
    }

    /// As [`crate::Db::rows`] gives [`COLUMNS`].
    pub fn row(&self) -> String {
        let Self { id, quantity, item, cents, note, .. } = self;
        let (day, time) = (&DAYS[self.day], &TIMES[self.second]);
        format!("{id}|{quantity}|item {item}|{cents}|{day}|{day} {time}|{note}")
    }
}
