//! The benchmarks' input, and what a table must hold once it is loaded.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use tempfile::NamedTempFile;

pub const TABLE: &str = "CREATE TABLE t (id integer PRIMARY KEY, quantity integer, \
    name varchar(20), amount decimal(12,2), day date, at timestamp, note text)";

/// A CSV file with a header.
pub struct Input {
    file: NamedTempFile,
    /// What [`Input::query`] must give.
    pub totals: String,
}

impl Input {
    /// A record for each of `ids`.
    pub fn new(ids: impl Iterator<Item = u64>) -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let file = tempfile::Builder::new().suffix(".csv").tempfile().unwrap();
        let mut out = BufWriter::new(File::create(&file).unwrap());
        let (mut sums, mut last_at) = ([0; 6], String::new());
        writeln!(out, "id,quantity,name,amount,day,at,note").unwrap();
        for id in ids {
            let (quantity, cents) = (random.u64(..1000), random.u64(..10_000_000));
            let name = format!("item {}", random.u32(..100_000));
            let day = format!(
                "{}-{:02}-{:02}",
                random.u32(2000..2030),
                random.u8(1..=12),
                random.u8(1..=28)
            );
            let at = format!(
                "{day} {:02}:{:02}:{:02}",
                random.u8(..24),
                random.u8(..60),
                random.u8(..60)
            );
            let note: String = (0..60).map(|_| random.lowercase()).collect();
            let amount = format!("{}.{:02}", cents / 100, cents % 100);
            writeln!(out, "{id},{quantity},{name},{amount},{day},{at},{note}").unwrap();
            let more = [1, id, quantity, name.len() as u64, cents, 60];
            sums.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
            last_at = last_at.max(at);
        }
        out.into_inner().unwrap().sync_all().unwrap();
        let sums = sums.map(|sum| sum.to_string()).join("|");
        Self { file, totals: format!("{sums}|{}|{last_at}", &last_at[..10]) }
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    /// `length` is the database's function for that of a text.
    pub fn query(length: &str) -> String {
        format!(
            "SELECT count(*), sum(CAST(id AS bigint)), sum(CAST(quantity AS bigint)), \
             sum({length}(name)), sum(CAST(round(amount * 100, 0) AS bigint)), \
             sum({length}(note)), max(day), max(at) FROM t"
        )
    }
}
