//! `~/.pgpass`: lines of `HOST:PORT:DATABASE:USER:PASSWORD`, of which the first that fits counts.

use super::params::{Host, Params, SOCKET_FOLDER};
use crate::{Error, Result};
use std::os::unix::fs::MetadataExt;

/// The password to give to this one host.
pub(super) fn password_for(params: &Params, host: &Host, user: &str) -> Result<Option<Vec<u8>>> {
    if let Some(password) = params.password()? {
        return Ok(Some(password.into_bytes()));
    }
    let Some(path) = params.file("passfile") else { return Ok(None) };
    let ignored = |why: &str| Error::lasting(format!("{} is ignored, since {why}", path.display()));
    let (text, metadata) = params.read(&path).map_err(|error| {
        ignored(&format!("it cannot be read: {error}")).advise("Name a readable password file.")
    })?;
    if metadata.mode() & 0o077 != 0 {
        return Err(ignored("others can read it").advise("Use chmod 600 on it."));
    }
    // Anyone may make a socket in some other folder, so only the usual one is `localhost`.
    let name = match host.name.unwrap_or(host.destination()) {
        SOCKET_FOLDER => "localhost",
        name => name,
    };
    Ok(find(&text, [name, host.port, params.get("dbname").unwrap_or(user), user]))
}

fn find(text: &[u8], wanted: [&str; 4]) -> Option<Vec<u8>> {
    let password = |line: &[u8]| {
        let mut rest = &line[..line.iter().rposition(|byte| *byte != b'\r')? + 1];
        for value in wanted {
            let (found, after) = field(rest);
            if !rest.starts_with(b"*:") && found != value.as_bytes() {
                return None;
            }
            rest = after?;
        }
        Some(field(rest).0)
    };
    let mut lines = text.split(|byte| *byte == b'\n').filter(|line| !line.starts_with(b"#"));
    lines.find_map(password).filter(|password| !password.is_empty())
}

/// The text up to a colon, and what follows the colon. A backslash takes the next byte as it is.
fn field(text: &[u8]) -> (Vec<u8>, Option<&[u8]>) {
    let (mut field, mut bytes) = (Vec::new(), text.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b':' => return (field, Some(bytes.as_slice())),
            b'\\' => field.push(*bytes.next().unwrap_or(byte)),
            _ => field.push(*byte),
        }
    }
    (field, None)
}
