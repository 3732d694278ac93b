//! A seeded load whose result shows any record that is lost, repeated or applied out of order.

use crate::{Counts, Site, assert_same_rows};
use std::collections::BTreeMap;
use std::fmt::Write;

const ROWS: &str = "SELECT id, amount, note FROM t ORDER BY id";

/// Payments into the table `t`, and what applying them one at a time gives.
///
/// Amounts add up, the last note wins, and whether a withdrawal is refused depends on the records
/// before it. The input also has hot keys, records of two lines and records that do not convert.
pub struct Accounts {
    pub csv: String,
    pub counts: Counts,
    /// The job only inserts, into an empty table.
    opens: bool,
    /// The one on which the next record starts.
    line: usize,
    balances: BTreeMap<u64, (i64, String)>,
    unconverted: Vec<String>,
    refused: Vec<String>,
}

impl Accounts {
    /// About one record in `bad_one_in` is rejected.
    pub fn new(seed: u64, records: u64, bad_one_in: u64) -> Self {
        let (mut random, mut model) = (fastrand::Rng::with_seed(seed), Self::blank(false));
        model.balances.insert(1, (100, "opening".to_owned()));
        for record in 1..=records {
            let id = random.u64(1..=if record % 100 == 0 { 3 } else { records });
            model.add(id, draw_amount(&mut random, bad_one_in));
        }
        model
    }

    /// Each record opens an account instead, by a plain insert, so the first with its id wins.
    ///
    /// Most ids rise. The others are taken, or new though lower. A row that breaks the CHECK takes its
    /// whole batch off the bulk path, so those come only in the middle fifth.
    pub fn opened(seed: u64, records: u64, bad_one_in: u64) -> Self {
        let (mut random, mut model) = (fastrand::Rng::with_seed(seed), Self::blank(true));
        for record in 1..=records {
            let id = match record % 10 {
                4 => 2 * record - 2,
                8 | 9 => random.u64(1..2 * record),
                _ => 2 * record,
            };
            let may_be_negative = 5 * (record - 1) / records == 2;
            let amount = draw_amount(&mut random, bad_one_in);
            model.add(id, amount.map(|it| if may_be_negative { it } else { it.abs() }));
        }
        model
    }

    fn blank(opens: bool) -> Self {
        let (csv, counts) = ("id,amount,note\n".to_owned(), Counts::ZERO);
        let (balances, unconverted, refused) = Default::default();
        Self { csv, counts, opens, line: 2, balances, unconverted, refused }
    }

    /// Writes the next record, and applies it. With no `amount` it does not convert.
    fn add(&mut self, id: u64, amount: Option<i64>) {
        self.counts.read += 1;
        let (record, line) = (self.counts.read, self.line);
        let note = format!("{}{record}", if record % 7 == 0 { "two,\nlines " } else { "n" });
        let field = amount.map_or("lots".to_owned(), |amount| amount.to_string());
        writeln!(self.csv, "{id},{field},\"{note}\"").unwrap();
        self.line += note.lines().count();
        if let Err(code) = self.apply(id, amount, note) {
            let rejects = if amount.is_some() { &mut self.refused } else { &mut self.unconverted };
            rejects.push(format!("{record}|{line}|{code}"));
            self.counts.rejected += 1;
        }
    }

    /// Fails with the reject's code.
    fn apply(&mut self, id: u64, amount: Option<i64>, note: String) -> Result<(), &'static str> {
        let (amount, known) = (amount.ok_or("invalid_integer")?, self.balances.get(&id));
        if self.opens && known.is_some() {
            return Err("duplicate");
        }
        let balance = known.map_or(0, |(balance, _)| *balance) + amount;
        if balance < 0 {
            return Err("check");
        }
        match self.balances.insert(id, (balance, note)) {
            Some(_) => self.counts.updated += 1,
            None => self.counts.inserted += 1,
        }
        Ok(())
    }

    /// Creates the table, the input and the job, which has `keys` above its rule.
    pub fn set_up(&self, site: &Site, keys: &str) {
        let table =
            "CREATE TABLE t (id integer PRIMARY KEY, amount bigint CHECK (amount >= 0), note text)";
        site.write("in.csv", &self.csv);
        if self.opens {
            site.db.exec(table);
            return site.job(&format!("error_limit = 1000000\n{keys}"));
        }
        site.db.exec(&format!("{table}; INSERT INTO t VALUES (1, 100, 'opening')"));
        site.job(&format!(
            "{keys}
             [[apply]]
             mode = 'upsert'
             set = {{ amount = 'amount + :amount', note = ':note' }}"
        ));
    }

    /// Asserts that the target and the error tables are as the model has them.
    #[track_caller]
    pub fn assert_loaded(&self, site: &Site) {
        assert_same_rows(&site.db.rows(ROWS), &self.rows(), "t");
        for (table, expected) in [("t_ET", &self.unconverted), ("t_UV", &self.refused)] {
            if self.counts.rejected == 0 {
                assert!(!site.db.has_table(table), "{table} is left after a clean load");
            } else {
                let sql =
                    format!("SELECT record_no, line_no, code FROM {table} ORDER BY record_no");
                assert_same_rows(&site.db.rows(&sql), expected, table);
            }
        }
    }

    /// Asserts that the target has all of the load or none of it.
    #[track_caller]
    pub fn assert_not_half_loaded(&self, site: &Site) {
        let found = site.db.rows(ROWS);
        if found != Vec::from_iter((!self.opens).then_some("1|100|opening")) {
            assert_same_rows(&found, &self.rows(), "t, which has changed");
        }
    }

    fn rows(&self) -> Vec<String> {
        self.balances.iter().map(|(id, (amount, note))| format!("{id}|{amount}|{note}")).collect()
    }
}

fn draw_amount(random: &mut fastrand::Rng, bad_one_in: u64) -> Option<i64> {
    match random.u64(..2 * bad_one_in) {
        0 => None,
        1 => Some(-random.i64(1..100)),
        _ => Some(random.i64(1..100)),
    }
}
