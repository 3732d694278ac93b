mod crashes;
mod damage;
mod disk;
mod format;
mod model;

use std::path::{Path, PathBuf};

use longshore_journal::{Fold, Fs, Stream};
use serde::{Deserialize, Serialize};

use model::Model;

const DIR: &str = "/state/jobs/orders";
const FRAME_HEADER: usize = 20;
/// Three of `event`'s frames fill a segment.
const SEGMENT_SIZE: u64 = 70;

/// Keeps every event, so a lost, repeated or altered one shows in the state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct History(Vec<Vec<u8>>);

impl Fold for History {
    type Event = Vec<u8>;

    fn fold(&mut self, event: &Vec<u8>) {
        self.0.push(event.clone());
    }
}

fn event(n: usize) -> Vec<u8> {
    format!("event {n}").into_bytes()
}

fn history(events: usize) -> History {
    History((1..=events).map(event).collect())
}

fn stream(fs: &Model) -> Stream<Model> {
    Stream::on(fs.clone(), DIR).with_segment_size(SEGMENT_SIZE)
}

fn segment(base: usize) -> PathBuf {
    Path::new(DIR).join(format!("{base:020}.log"))
}

/// Appends until the stream holds `history(events)`.
fn fill<F: Fs>(stream: &Stream<F>, events: usize) {
    let mut journal = stream.open::<History>().unwrap();
    for n in journal.state().0.len() + 1..=events {
        journal.append(&event(n)).unwrap();
    }
}

fn filled(events: usize) -> Model {
    let fs = Model::default();
    fill(&stream(&fs), events);
    fs
}
