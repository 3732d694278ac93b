//! A seeded load whose result shows any record that is lost, repeated or applied out of order.

use crate::{Counts, Site, assert_same_rows};
use std::collections::BTreeMap;
use std::fmt::Write;

/// Payments into the table `t`, and what applying them one at a time gives.
///
/// Amounts add up, the last note wins, and whether a withdrawal is refused depends on the records
/// before it. The input also has hot keys, records of two lines and records that do not convert.
pub struct Accounts {
    pub csv: String,
    pub counts: Counts,
    balances: BTreeMap<u64, (i64, String)>,
    unconverted: Vec<String>,
    refused: Vec<String>,
}

impl Accounts {
    /// About one record in `bad_one_in` is rejected.
    pub fn new(seed: u64, records: u64, bad_one_in: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut model = Self {
            csv: "id,amount,note\n".to_owned(),
            counts: Counts { read: records, ..Counts::ZERO },
            balances: BTreeMap::from([(1, (100, "opening".to_owned()))]),
            unconverted: Vec::new(),
            refused: Vec::new(),
        };
        for record in 1..=records {
            let id = random.u64(1..=if record % 100 == 0 { 3 } else { records });
            let note = format!("{}{record}", if record % 7 == 0 { "two,\nlines " } else { "n" });
            let amount = match random.u64(..2 * bad_one_in) {
                0 => None,
                1 => Some(-random.i64(1..100)),
                _ => Some(random.i64(1..100)),
            };
            let field = amount.map_or("lots".to_owned(), |amount| amount.to_string());
            writeln!(model.csv, "{id},{field},\"{note}\"").unwrap();
            model.apply(record, id, amount, note);
        }
        model.counts.rejected = (model.unconverted.len() + model.refused.len()) as u64;
        model
    }

    fn apply(&mut self, record: u64, id: u64, amount: Option<i64>, note: String) {
        let Some(amount) = amount else {
            return self.unconverted.push(format!("{record}|invalid_integer"));
        };
        let balance = self.balances.get(&id).map_or(0, |(balance, _)| *balance) + amount;
        if balance < 0 {
            return self.refused.push(format!("{record}|check"));
        }
        match self.balances.insert(id, (balance, note)) {
            Some(_) => self.counts.updated += 1,
            None => self.counts.inserted += 1,
        }
    }

    /// Creates the table, the input and the job, which has `keys` above its rule.
    pub fn set_up(&self, site: &Site, keys: &str) {
        site.db.exec(
            "CREATE TABLE t (id integer PRIMARY KEY, amount bigint CHECK (amount >= 0), note text);
             INSERT INTO t VALUES (1, 100, 'opening')",
        );
        site.write("in.csv", &self.csv);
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
        let rows = self.balances.iter().map(|(id, (amount, note))| format!("{id}|{amount}|{note}"));
        let found = site.db.rows("SELECT id, amount, note FROM t ORDER BY id");
        assert_same_rows(&found, &rows.collect::<Vec<_>>(), "t");
        for (table, expected) in [("t_ET", &self.unconverted), ("t_UV", &self.refused)] {
            if self.counts.rejected == 0 {
                assert!(!site.db.has_table(table), "{table} is left after a clean load");
            } else {
                let sql = format!("SELECT record_no, code FROM {table} ORDER BY record_no");
                assert_same_rows(&site.db.rows(&sql), expected, table);
            }
        }
    }
}
