//! Why a database could not be used.

use longshore_model::fault::{Cause, Fault};
use std::fmt;
use std::path::Path;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone)]
pub struct Error {
    /// The same request may succeed later, on a new connection.
    pub transient: bool,
    pub message: String,
    pub advice: Option<String>,
}

impl Error {
    pub(crate) fn new(transient: bool, message: impl Into<String>) -> Self {
        Self { transient, message: message.into(), advice: None }
    }

    pub(crate) fn lasting(message: impl Into<String>) -> Self {
        Self::new(false, message)
    }

    pub(crate) fn unanswered() -> Self {
        Self::new(true, "the server does not answer")
    }

    pub(crate) fn advise(self, advice: impl Into<String>) -> Self {
        Self { advice: Some(advice.into()), ..self }
    }

    /// Turns this into a failure to log on to `public`, which is a URL without its secrets.
    pub(crate) fn connecting(mut self, public: &str, password_file: Option<&Path>) -> Self {
        self.message = format!("cannot connect to {public}: {}", self.message);
        match password_file {
            _ if self.transient || self.advice.is_some() => self,
            Some(file) => self.advise(format!(
                "Check the connection's URL, and the password in {}.",
                file.display()
            )),
            None => self.advise("Check the URL, the password and the TLS settings."),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let cause = if error.transient { Cause::Connection } else { Cause::Job };
        error.advice.into_iter().fold(Self::new(cause, error.message), Self::advise)
    }
}
