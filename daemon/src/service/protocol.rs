//! The control socket's messages, and its client. A connection carries one line of JSON each way,
//! except that an export is answered with a line for each piece.

use super::Overrides;
use longshore_engine::{Seen, StateDir};
use longshore_file::folder::Folder;
use longshore_job::Flags;
use longshore_model::fault::{Cause, Fault, Result};
use longshore_model::name::JobName;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

pub const SOCKET: &str = "control.sock";
/// The latest. The service takes calls of every version up to it.
pub const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
pub struct Envelope {
    pub version: u32,
    #[serde(flatten)]
    pub call: Call,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "call", rename_all = "snake_case")]
pub enum Call {
    /// `path` is absolute.
    Submit {
        path: PathBuf,
        text: String,
        #[serde(rename = "rerun")]
        flags: Flags,
        #[serde(default)]
        overrides: Box<Overrides>,
        wait: bool,
    },
    Resume {
        job: JobName,
        #[serde(rename = "rerun")]
        flags: Flags,
        wait: bool,
    },
    Pause {
        job: JobName,
    },
    Checkpoint {
        job: JobName,
    },
    Release {
        job: JobName,
        in_apply: bool,
        force: bool,
    },
    Rejects {
        job: JobName,
        limit: u32,
    },
    Export {
        job: JobName,
    },
    Loads {
        job: JobName,
    },
    Status {
        job: JobName,
    },
    Events {
        job: JobName,
        seen: Seen,
    },
    List,
}

impl Call {
    /// The first version that has all of this call. A service of an earlier release, not restarted
    /// since an upgrade, then answers what it can, and refuses flags that it would pass over.
    fn version(&self) -> u32 {
        let is_new =
            |it: &Flags| Flags { again: false, from_start: false, ..*it } != Flags::default();
        match self {
            Self::Submit { overrides, .. } if **overrides != Overrides::default() => 2,
            Self::Submit { flags, .. } | Self::Resume { flags, .. } if is_new(flags) => 2,
            Self::Loads { .. } => 2,
            _ => 1,
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer<T> {
    Done(T),
    Refused { error: String, advice: String },
}

pub struct Client(UnixStream);

impl Client {
    /// `None` if no service runs on this state directory.
    pub fn connect(state: &StateDir) -> Result<Option<Self>> {
        // Through the open folder, since a socket's path is limited to about a hundred bytes.
        match Folder::open(state.path())
            .and_then(|folder| UnixStream::connect(folder.entry(SOCKET)))
        {
            Ok(stream) => Ok(Some(Self(stream))),
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::NotFound | ErrorKind::ConnectionRefused | ErrorKind::NotADirectory
                ) =>
            {
                Ok(None)
            }
            Err(error) => Err(Fault::job(format!(
                "cannot reach {}: {error}",
                state.path().join(SOCKET).display()
            ))
            .advise("The service answers its own user and, if it has a configuration, its group.")),
        }
    }

    pub fn require(state: &StateDir) -> Result<Self> {
        Self::connect(state)?.ok_or_else(|| {
            Fault::job(format!("no service is running on {}", state.path().display()))
                .advise("Start `longshore daemon`, or address the installed service with --system.")
        })
    }

    /// Fails as [`Cause::Stopped`] if the service ends before it answers.
    pub fn call<T: DeserializeOwned>(self, call: Call) -> Result<T> {
        let mut answer = None;
        self.call_for_each(call, |only| Ok(answer.replace(only).is_some()))?;
        Ok(answer.expect("there was no fault"))
    }

    /// Reads answers for as long as `take` asks for more.
    pub fn call_for_each<T: DeserializeOwned>(
        mut self,
        call: Call,
        mut take: impl FnMut(T) -> Result<bool>,
    ) -> Result<()> {
        let request = serde_json::to_string(&Envelope { version: call.version(), call }).map_err(
            |error| Fault::job(error.to_string()).advise("Rename the file or its folder."),
        )?;
        // A service that refuses at once does not read the request, and has still answered.
        let mut sent = Some(writeln!(self.0, "{request}"));
        let mut answers = BufReader::new(&self.0);
        while take(Self::answer(&mut answers, sent.take().unwrap_or(Ok(())))?)? {}
        Ok(())
    }

    fn answer<T: DeserializeOwned>(answers: &mut impl BufRead, sent: io::Result<()>) -> Result<T> {
        let mut line = String::new();
        let heard = answers.read_line(&mut line);
        match serde_json::from_str(&line) {
            Ok(Answer::Done(answer)) => Ok(answer),
            Ok(Answer::Refused { error, advice }) => Err(Fault::job(error).advise(advice)),
            Err(_) if !line.ends_with('\n') => {
                let why = sent
                    .and(heard)
                    .err()
                    .map(|error: io::Error| format!(": {error}"))
                    .unwrap_or_default();
                Err(Fault::new(
                    Cause::Stopped,
                    format!("the service ended before it answered{why}"),
                )
                .advise("What it has taken goes on when it is back; see `longshore status`."))
            }
            Err(error) => {
                Err(Fault::job(format!("the service's answer is not understood: {error}"))
                    .advise("Restart the service, so that it runs this release."))
            }
        }
    }
}
