//! All that happened in one schedule, in order. A seed must give the same trace every time.

use std::sync::{Mutex, MutexGuard};

pub struct Trace {
    /// The random name that the schedule's folder and its job have.
    name: String,
    recorded: Mutex<Recorded>,
}

#[derive(Clone, Default)]
pub struct Recorded {
    /// A line for each call to the database or the journal, each mishap and each report.
    pub text: String,
    /// The lines that the tally counts.
    pub events: Vec<&'static str>,
}

impl Trace {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), recorded: Mutex::default() }
    }

    /// A successor is named after its run, so that name is masked in every line.
    pub fn line(&self, line: &str) {
        let text = &mut self.recorded().text;
        for piece in line.split_inclusive("longshore_") {
            let is_digest = |start: &&str| start.bytes().all(|it| it.is_ascii_hexdigit());
            match piece.get(..16).filter(is_digest) {
                Some(digest) => text.extend(["SUCCESSOR", &piece[digest.len()..]]),
                None => text.push_str(piece),
            }
        }
        text.push('\n');
    }

    /// For a line that may hold the schedule's name or a run's id. Those differ from one replay to
    /// the next, but never in length.
    pub fn masked_line(&self, line: &str) {
        let line = line.replace(&self.name, "NAME");
        let words = line.split_inclusive(|it: char| !it.is_ascii_alphanumeric() && it != '-');
        let masked = words.flat_map(|word| match is_run_id(word.as_bytes()) {
            true => ["RUN", &word[RUN_ID.len()..]],
            false => ["", word],
        });
        self.line(&masked.collect::<String>());
    }

    pub fn event(&self, what: &'static str) {
        self.line(what);
        self.recorded().events.push(what);
    }

    /// The journal's time in microseconds, which moves on with every line.
    pub fn now(&self) -> i64 {
        1_800_000_000_000_000 + self.recorded().text.len() as i64
    }

    pub fn recorded(&self) -> MutexGuard<'_, Recorded> {
        self.recorded.lock().unwrap()
    }
}

const RUN_ID: &[u8] = b"00000000-000000-000000";

fn is_run_id(word: &[u8]) -> bool {
    let fits = |(found, shape): (&u8, &u8)| match shape {
        b'-' => found == shape,
        _ => found.is_ascii_hexdigit(),
    };
    word.len() >= RUN_ID.len() && word.iter().zip(RUN_ID).all(fits)
}
