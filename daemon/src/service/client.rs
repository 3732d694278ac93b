//! The commands' end of the control socket.

use super::protocol::{Answer, Call, Envelope, SOCKET};
use longshore_engine::StateDir;
use longshore_file::folder::Folder;
use longshore_model::fault::{Cause, Fault, Result};
use serde::de::DeserializeOwned;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::unix::net::UnixStream;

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
