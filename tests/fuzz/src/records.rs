//! The record readers. An input's first three bytes choose the settings, a block size and a restart
//! point. The rest must read the same whole, in those blocks, and from that point.

use longshore_format::*;
use longshore_model::fault::Result;
use longshore_model::source::{Fill, Input, Mark};
use longshore_plugin_api::Settled;
use std::time::Duration;

const TYPES: &str =
    "text int decimal(9,2) real bool date time timestamp timestamptz uuid json blob";

pub fn delimited(input: &[u8]) {
    let settings = [
        "header = false",
        "escape = '\\'",
        "delimiter = '||'\nterminator = \"~\\n\"",
        "short_records = 'pad'\nlong_records = 'cut'",
        "encoding = 'shift_jis'",
        "decimal = ','\nthousands = '.'\ndate_format = '%d/%m/%Y'",
        "max_record_size = 40",
        "skip_rows = 1\ntrim = true",
    ];
    check("", &settings, input);
}

pub fn jsonl(input: &[u8]) {
    let settings = [
        "fields = ['a', 'b']",
        "ignore_fields = ['c']",
        "max_record_size = 40",
        "encoding = 'utf-16le'",
    ];
    check("type = 'jsonl'", &settings, input);
}

pub fn fixed(input: &[u8]) {
    let settings = [
        "header = false",
        "width_unit = 'bytes'",
        "short_records = 'pad'\nlong_records = 'cut'",
        "terminator = '~~'",
        "max_record_size = 40",
        "encoding = 'windows-1252'",
    ];
    check("type = 'fixed'\nwidths = [3, 10]", &settings, input);
}

pub fn compressed(input: &[u8]) {
    check("max_record_size = 1000", &["header = false", "encoding = 'gb18030'"], input);
}

fn check(common: &str, settings: &[&str], input: &[u8]) {
    let [choice, size, restart, data @ ..] = input else { return };
    let chosen = settings.iter().enumerate().filter(|(bit, _)| choice >> bit & 1 == 1);
    let table = chosen.fold(common.to_owned(), |table, (_, keys)| table + "\n" + keys);
    let format: Format = toml::from_str(&table).unwrap();
    let size = usize::from(size % 16) + 1;
    let Some((whole, _)) = read(&format, data, usize::MAX / 2, &Cursor::default()) else { return };
    let Some((steps, cursors)) = read(&format, data, size, &Cursor::default()) else { return };
    assert_eq!(steps, whole);
    if let Some(done) = usize::from(*restart).checked_rem(cursors.len()) {
        let stored = serde_json::to_string(&cursors[done]).unwrap();
        let (rest, _) =
            read(&format, data, size + 1, &serde_json::from_str(&stored).unwrap()).unwrap();
        assert_eq!(rest, whole[done + 1..]);
    }
}

/// Each record, then the fault if there is one; and the cursor after each record. `None` for
/// damaged compression, which shows sooner or later as the blocks fall, and for a great expansion.
fn read(
    format: &Format,
    data: &[u8],
    size: usize,
    from: &Cursor,
) -> Option<(Vec<String>, Vec<Cursor>)> {
    let known = ["a", "b"].map(String::from).to_vec();
    let names = Names { positional: known.clone(), known, ..Names::default() };
    let feed = Blocks { data, size, edges: 0, consumed: 0, shown: 0 };
    let mut records = Records::new(feed, format, names, from).unwrap();
    let (mut steps, mut cursors) = (Vec::new(), Vec::new());
    let mut converter = Converter::new(format).unwrap();
    let kinds: Vec<_> = TYPES.split(' ').map(|it| Kind::declared(it).unwrap()).collect();
    while steps.len() < 1000 {
        match records.read(Duration::ZERO) {
            Ok(Step::Part(part)) => converter = converter.spelled(part.spelling),
            Ok(Step::Record(record)) => {
                let whole = if record.shape == Shape::Whole { 2 } else { 0 };
                let fields: Vec<_> = (0..whole).map(|i| record.field(i)).collect();
                for (field, kind) in fields
                    .iter()
                    .filter(|_| size > data.len())
                    .flat_map(|it| kinds.iter().map(move |kind| (it, kind)))
                {
                    _ = converter.convert(kind, *field).map(|value| value.to_string());
                }
                steps.push(format!(
                    "{} {:?} {:?} {fields:?}",
                    record.line, record.raw, record.shape
                ));
                cursors.push(records.cursor());
            }
            Ok(Step::Row(row)) => steps.push(format!("{} {:?}", row.line, row.packed)),
            Ok(Step::PartEnds { .. } | Step::MemberEnds | Step::Idle) => {}
            Ok(Step::End) => return Some((steps, cursors)),
            Err(fault)
                if ["gzip data", "zstd data"].iter().any(|it| fault.message.contains(it)) =>
            {
                break;
            }
            Err(fault) => {
                steps.push(fault.message);
                return Some((steps, cursors));
            }
        }
    }
    None
}

/// One part, in blocks of one size.
struct Blocks<'a> {
    data: &'a [u8],
    size: usize,
    edges: u64,
    consumed: usize,
    shown: usize,
}

impl Input for Blocks<'_> {
    fn settle(&mut self, _: &str, _: &str) -> Result<Settled> {
        Ok(Settled::Same)
    }

    fn resume(&mut self, mark: &Mark) -> Result<()> {
        (self.edges, self.consumed, self.shown) =
            (mark.edges, mark.offset as usize, mark.offset as usize);
        Ok(())
    }

    fn fill(&mut self, _: Duration) -> Result<Fill> {
        if self.edges == 1 && self.shown < self.data.len() {
            self.shown = self.data.len().min(self.shown + self.size);
            return Ok(Fill::Data);
        }
        self.edges += 1;
        Ok(match self.edges {
            1 => Fill::PartBegins("part".into()),
            2 => Fill::PartEnds { fingerprint: None },
            _ => Fill::End,
        })
    }

    fn pending(&self) -> &[u8] {
        &self.data[self.consumed..self.shown]
    }

    fn consume(&mut self, n: usize) {
        self.consumed += n;
    }

    fn mark(&mut self) -> Mark {
        let edges = if self.pending().is_empty() { self.edges } else { 1 };
        Mark { edges, offset: self.consumed as u64, ..Mark::default() }
    }
}
