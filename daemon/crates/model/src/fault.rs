//! Everything that can go wrong, and the one table that says what is done about it.

use serde::{Deserialize, Serialize};
use std::fmt;

pub type Result<T, E = Fault> = std::result::Result<T, E>;

/// A failure: what happened and where (`message`), and what to do about it (`advice`).
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Fault {
    pub cause: Cause,
    pub message: String,
    advice: Option<String>,
    /// Set if the database said that a table is missing, or is there already.
    pub table_error: Option<TableError>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    /// The job, or something that it names, is wrong.
    Job,
    /// Another run holds a target, or another process is running this job.
    Locked,
    /// What was already read is not what the source holds now.
    SourceChanged,
    /// The source is away for the moment.
    SourceAway,
    /// The source failed, or its module did.
    Source,
    /// The input cannot be cut into records, or none of it converts.
    Format,
    ErrorLimit,
    /// `replace` would take more of a table away than it may.
    MaxDeleted,
    Connection,
    /// A deadlock, or a lock that another program holds.
    Busy,
    /// The database refused a statement because of the values in a row.
    Row,
    /// One row made the database roll the whole transaction back. The next try leaves that row out.
    RolledBack,
    DiskFull,
    Permission,
    /// Any other error from the database.
    Database,
    /// Another attempt took the run over, or it was released.
    Fenced,
    Journal,
    /// The job or its operator asked for a pause.
    PauseRequested,
    /// The process was told to stop.
    Stopped,
    /// A target is no longer what the attempt found it to be.
    TargetChanged,
    /// One of the job's checks has found rows.
    Check,
    /// Another loader asks to share the run.
    Joined,
}

/// The errors that a SQL step may be told to ignore.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TableError {
    MissingTable,
    ExistingTable,
}

/// What an attempt does about a fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Response {
    /// Reconnect and go on from the last checkpoint; pause if the fault persists.
    Retry,
    Pause,
    Refuse,
    Interrupt,
}

impl Cause {
    /// The response to each kind of fault, and the advice when the fault brings none of its own.
    pub fn policy(self) -> (Response, &'static str) {
        use Response::*;
        match self {
            Self::Job => (Refuse, "Correct the job and run it again."),
            Self::Locked => (Refuse, "Let the other run finish, or add --wait."),
            Self::SourceChanged => (
                Refuse,
                "Put the original data back and run the job again, or load the new data from its \
                 first record with --from-start.",
            ),
            Self::SourceAway => (Retry, "Bring the source back, then run the job again."),
            Self::Source => (Pause, "Correct the cause, then run the job again."),
            Self::Format => (Pause, "Correct the input or [format], then run the job again."),
            Self::ErrorLimit => (Pause, "Raise error_limit and run the job again."),
            Self::MaxDeleted => (Pause, "Raise max_deleted and run the job again."),
            Self::Check => {
                (Pause, "Correct the input, the tables or the check, and run the job again.")
            }
            Self::Connection => {
                (Retry, "Check that the database is up and reachable, then run the job again.")
            }
            Self::Busy => {
                (Retry, "Let the other program end its transaction, then run the job again.")
            }
            Self::RolledBack | Self::TargetChanged | Self::Joined => (Retry, "Run the job again."),
            Self::DiskFull => (Pause, "Free some space, then run the job again."),
            Self::Permission => (Pause, "Grant the permission, then run the job again."),
            Self::Row | Self::Database => {
                (Pause, "Correct what the database reports, then run the job again.")
            }
            Self::Fenced => {
                (Pause, "This process wrote nothing more. Check on the process that took over.")
            }
            Self::Journal => (Pause, "Check the state directory with `longshore journal verify`."),
            Self::PauseRequested => (Pause, "Run the job again to go on."),
            Self::Stopped => (Interrupt, "Run the job again to go on."),
        }
    }
}

impl Fault {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into(), advice: None, table_error: None }
    }

    /// A mistake in the job, or in something that it names.
    pub fn job(message: impl Into<String>) -> Self {
        Self::new(Cause::Job, message)
    }

    #[must_use]
    pub fn advise(mut self, advice: impl Into<String>) -> Self {
        self.advice = Some(advice.into());
        self
    }

    /// Says where the fault arose, in front of its message.
    #[must_use]
    pub fn within(mut self, place: impl fmt::Display) -> Self {
        self.message = format!("{place}: {}", self.message);
        self
    }

    pub fn advice(&self) -> &str {
        self.advice.as_deref().unwrap_or(self.cause.policy().1)
    }

    /// Whether it only answers a request to stop or to pause.
    pub fn is_request(&self) -> bool {
        matches!(self.cause, Cause::Stopped | Cause::PauseRequested)
    }

    pub fn response(&self) -> Response {
        self.cause.policy().0
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Fault {}
