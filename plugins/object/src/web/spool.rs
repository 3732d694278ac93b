//! One answer, copied to a temporary file that has no name. It can be read while it fills.

use crate::failure::{Failure, Kind, Outcome};
use crate::runtime::Task;
use bytes::Bytes;
use reqwest::Response;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use tokio::sync::watch;

pub struct Spool {
    file: Arc<File>,
    state: watch::Receiver<State>,
    _filling: Task<()>,
}

#[derive(Clone, Default)]
struct State {
    length: u64,
    /// The hash of the whole, or why it stopped.
    end: Option<Outcome<String>>,
}

impl Spool {
    pub fn of(answer: Response) -> Outcome<Self> {
        let file = Arc::new(tempfile::tempfile().map_err(unusable)?);
        let ((told, state), copy) = (watch::channel(State::default()), file.clone());
        let _filling = Task::start(async move {
            let end = fill(&copy, answer, &told).await;
            told.send_modify(|state| state.end = Some(end));
            Ok(())
        });
        Ok(Self { file, state, _filling })
    }

    /// Its length and its hash.
    pub async fn whole(&self) -> Outcome<(u64, String)> {
        let state = self.reach(u64::MAX).await;
        Ok((state.length, state.end.unwrap_or_else(|| Err(cut_off()))?))
    }

    pub async fn read(&self, range: Range<u64>) -> Outcome<Bytes> {
        let state = self.reach(range.end).await;
        if state.length < range.end {
            return Err(state.end.and_then(Result::err).unwrap_or_else(cut_off));
        }
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.file.read_exact_at(&mut bytes, range.start).map_err(unusable)?;
        Ok(bytes.into())
    }

    /// Waits until it has this length, or will grow no more.
    async fn reach(&self, length: u64) -> State {
        let mut state = self.state.clone();
        _ = state.wait_for(|it| it.length >= length || it.end.is_some()).await;
        state.borrow().clone()
    }
}

async fn fill(
    mut file: &File,
    mut answer: Response,
    told: &watch::Sender<State>,
) -> Outcome<String> {
    let mut hasher = blake3::Hasher::new();
    while let Some(chunk) = answer.chunk().await? {
        file.write_all(&chunk).map_err(unusable)?;
        hasher.update(&chunk);
        told.send_modify(|state| state.length = hasher.count());
    }
    Ok(hasher.finalize().to_string())
}

fn cut_off() -> Failure {
    Failure::new(Kind::Passing, "the answer was cut off")
}

fn unusable(error: io::Error) -> Failure {
    let folder = std::env::temp_dir();
    Failure::lasting(format!("it needs a temporary copy in {} (TMPDIR): {error}", folder.display()))
}
