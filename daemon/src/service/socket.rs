//! The listening end of the control socket.

use super::protocol::{Answer, Envelope, SOCKET, VERSION};
use super::shared::Service;
use longshore_file::folder::Folder;
use longshore_model::fault::{Fault, Result};
use serde_json::{Value, json};
use std::fs::{self, Permissions};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;
use std::time::Duration;

const MOST_CLIENTS: usize = 512;
/// Room for a job file of 1 MiB, however it is escaped.
const LONGEST_CALL: u64 = 8 << 20;
const PATIENCE: Duration = Duration::from_secs(10);

impl Service {
    /// Opens the socket, and answers it on a thread. With no configuration jobs are not confined,
    /// so then only the service's own user may connect.
    pub fn listen(self: &Arc<Self>, state: &Folder) -> io::Result<()> {
        let (path, mode) =
            (state.entry(SOCKET), if self.config().file.is_some() { 0o660 } else { 0o600 });
        // It is made in a private folder, so that nobody connects before its mode is set.
        let private = state.child(".socket")?;
        private.as_file().set_permissions(Permissions::from_mode(0o700))?;
        _ = fs::remove_file(private.entry(SOCKET));
        let listener = UnixListener::bind(private.entry(SOCKET))?;
        fs::set_permissions(private.entry(SOCKET), Permissions::from_mode(mode))?;
        fs::rename(private.entry(SOCKET), path)?;
        fs::remove_dir(state.entry(".socket"))?;
        let service = self.clone();
        std::thread::Builder::new()
            .name("control".into())
            .spawn(move || service.accept(&listener))
            .map(drop)
    }

    fn accept(self: Arc<Self>, listener: &UnixListener) {
        let clients = Arc::new(());
        for stream in listener.incoming() {
            let Ok(stream) = stream else {
                // Out of descriptors, most likely, which only waiting can mend.
                std::thread::sleep(Duration::from_millis(100));
                continue;
            };
            if Arc::strong_count(&clients) > MOST_CLIENTS {
                let fault = Fault::job(format!("the service has {MOST_CLIENTS} clients waiting"));
                _ = reply(&stream, Err(fault.advise("Try again once some have ended.")));
                continue;
            }
            let (service, counted) = (self.clone(), clients.clone());
            _ = std::thread::Builder::new().name("client".into()).spawn(move || {
                let mut early =
                    |value| reply(&stream, Ok(value)).map_err(|it| Fault::job(it.to_string()));
                let last =
                    read(&stream).and_then(|envelope| service.answer(envelope.call, &mut early));
                // A client that has gone needs no answer.
                _ = reply(&stream, last);
                drop(counted);
            });
        }
    }
}

fn read(stream: &UnixStream) -> Result<Envelope> {
    let refuse = |why: &dyn std::fmt::Display| {
        Fault::job(format!("the service does not understand the request: {why}"))
            .advise("Use the `longshore` command of the release that the service runs.")
    };
    let mut line = String::new();
    (stream.set_read_timeout(Some(PATIENCE)))
        .and_then(|()| BufReader::new(stream.take(LONGEST_CALL)).read_line(&mut line))
        .map_err(|error| refuse(&error))?;
    match serde_json::from_str::<Envelope>(&line) {
        Ok(envelope) if (1..=VERSION).contains(&envelope.version) => Ok(envelope),
        Ok(envelope) => Err(refuse(&format!("it has version {}", envelope.version))),
        Err(error) => Err(refuse(&error)),
    }
}

fn reply(mut stream: &UnixStream, result: Result<Value>) -> io::Result<()> {
    let answer = result.map_or_else(
        |fault| Answer::Refused { advice: fault.advice().to_owned(), error: fault.message },
        Answer::Done,
    );
    stream.set_write_timeout(Some(PATIENCE))?;
    stream.write_all(format!("{}\n", json!(answer)).as_bytes())
}
