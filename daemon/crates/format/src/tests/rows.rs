//! A part of rows is hashed and tallied by its text, as deliveries have it stored.

use super::*;
use longshore_model::packed_rows::{Cell, end_row};
use longshore_model::source::Form;
use longshore_plugin_api::Field as Typed;

/// Blocks that hold packed rows.
struct Packed(Blocks, Form);

impl Input for Packed {
    fn settle(&mut self, name: &str, fingerprint: &str) -> Result<Settled> {
        self.0.settle(name, fingerprint)
    }

    fn resume(&mut self, mark: &Mark) -> Result<()> {
        self.0.resume(mark)
    }

    fn fill(&mut self, wait: Duration) -> Result<Fill> {
        self.0.fill(wait)
    }

    fn pending(&self) -> &[u8] {
        self.0.pending()
    }

    fn consume(&mut self, n: usize) {
        self.0.consume(n);
    }

    fn mark(&mut self) -> Mark {
        self.0.mark()
    }

    fn form(&self) -> &Form {
        &self.1
    }
}

fn digests(input: impl Input) -> (Tally, u64, String) {
    let (input, format) = (Hashed::new(input, true), format("header = false"));
    let mut records = Records::new(input, &format, names(), &Cursor::default()).unwrap();
    let (mut tally, mut text) = (Tally::default(), RowText::default());
    loop {
        match records.read(Duration::ZERO).unwrap().with_text(&mut text) {
            Step::Record(record) => _ = tally.add(&record),
            Step::PartEnds { .. } => break,
            _ => {}
        }
    }
    let Sum { length, hash } = records.feed().sum().unwrap();
    (tally, length, hash)
}

#[test]
fn rows_have_the_hash_and_the_tally_of_their_text() {
    let mut rows = Vec::new();
    for row in [
        [Cell::Typed(Typed::Date(0)), Cell::Text(b"a\"")],
        [Cell::NULL, Cell::Typed(Typed::Bytes(b"\xFF"))],
    ] {
        row.iter().for_each(|cell| cell.pack(&mut rows));
        end_row(&mut rows);
    }
    let packed = Packed(Blocks::new(&[&rows], 1000), Form::Rows(names().positional));

    let found = digests(packed);

    assert_eq!(found.0.extent.records, 2);
    assert_eq!(found, digests(Blocks::new(&[b"\"1970-01-01\",\"a\"\"\"\n,\\xff\n"], 1000)));
}
