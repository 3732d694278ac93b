//! Telling which of MySQL's errors are worth another try.

use crate::Error;
use mysql_async::{DriverError, Error as Driver, IoError};
use std::io::ErrorKind::{InvalidData, InvalidInput, Other, PermissionDenied};

const ACCESS_DENIED: u16 = 1045;

/// Whether an error's number says that the transaction met another, or a shortage, and may be tried
/// again: a row changed since the snapshot, no memory, a lock's wait ran out, a deadlock, a table that
/// was altered under the transaction, too many transactions, a conflict in a cluster.
pub fn means_busy(number: u16) -> bool {
    [1020, 1037, 1041, 1205, 1213, 1412, 1637, 3058, 3101, 3572].contains(&number)
}

/// Whether an error's number says that the session is gone, or the server is away for the moment.
pub fn means_lost(number: u16) -> bool {
    const LOST: [&[u16]; 3] = [
        // The server is full, not ready or stopping.
        &[1040, 1047, 1053, 1135, 1203],
        // The session was killed, or its link broke.
        &[1152, 1158, 1159, 1160, 1161, 1184, 1927, 3169, 4031],
        // A server that is failing over is read-only meanwhile.
        &[1836],
    ];
    LOST.iter().any(|numbers| numbers.contains(&number))
}

pub(super) fn unknown_logon() -> Error {
    Error::lasting("the server asks for a way of logging on that Longshore lacks")
        .advise("Use an account with caching_sha2_password, mysql_native_password or ed25519.")
}

pub(super) fn at_logon(error: Driver, has_password: bool) -> Error {
    match &error {
        Driver::Server(it) if it.code == ACCESS_DENIED && !has_password => Error::from(error)
            .advise("No password was given. Put it in the URL (for a job's name, with --database), or in MYSQL_PWD."),
        _ => error.into(),
    }
}

impl From<Driver> for Error {
    fn from(error: Driver) -> Self {
        match error {
            Driver::Server(error) => {
                let (number, text) = (error.code, error.message.trim_end_matches('.'));
                // This number is for any option that forbids a statement.
                let is_read_only = number == 1290 && text.contains("read-only");
                let transient = means_busy(number) || means_lost(number) || is_read_only;
                Self::new(transient, format!("{text} (error {number})"))
            }
            Driver::Io(IoError::Io(error)) => {
                match error.get_ref().and_then(|it| it.downcast_ref()) {
                    Some(why @ rustls::Error::InvalidCertificate(_)) => Self::lasting(format!(
                        "the TLS handshake failed: {why}"
                    ))
                    .advise(
                        "Name the certificate of the server's authority with ssl-ca=FILE, or skip \
                         the check with ssl-mode=REQUIRED.",
                    ),
                    Some(why) => Self::lasting(format!("the TLS handshake failed: {why}")),
                    None => {
                        let lasts =
                            matches!(error.kind(), InvalidData | InvalidInput | PermissionDenied)
                                || (error.kind() == Other
                                    && error.to_string().contains("too large"));
                        Self::new(!lasts, error.to_string())
                    }
                }
            }
            Driver::Io(IoError::Tls(error)) => Self::lasting(format!("cannot set up TLS: {error}")),
            Driver::Driver(DriverError::ConnectionClosed) => {
                Self::new(true, "the server closed the connection")
            }
            Driver::Driver(DriverError::NoClientSslFlagFromServer) => {
                Self::lasting("the server does not offer TLS")
                    .advise("Set up TLS on the server, or go without it with ssl-mode=DISABLED.")
            }
            Driver::Driver(DriverError::LocalInfile(_)) => {
                Self::lasting("the server asked for a local file, which Longshore never hands over")
            }
            Driver::Driver(
                DriverError::UnknownAuthPlugin { .. }
                | DriverError::CleartextPluginDisabled
                | DriverError::MysqlOldPasswordDisabled,
            ) => unknown_logon(),
            Driver::Driver(error) => Self::lasting(error.to_string()),
            error => Self::lasting(error.to_string()),
        }
    }
}
