//! Opening the file, and wording its errors.

use super::{dialect, fit, lock_file};
use crate::rules::Rollbacks;
use crate::{IfMissing, Opening};
use longshore_connect::sqlite::opens_no_file;
use longshore_model::control::Control;
use longshore_model::fault::{Cause, Fault, Result, TableError};
use rusqlite::config::DbConfig;
use rusqlite::functions::FunctionFlags;
use rusqlite::{Connection, ErrorCode, OpenFlags, ffi};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Another program's lock is waited for in this many steps of this length.
const BUSY_WAIT: (i32, Duration) = (1000, Duration::from_millis(5));

/// SQLite's own words for a foreign key that dangles.
pub const ORPHAN: &str = "FOREIGN KEY constraint failed";

pub struct Sqlite {
    pub connection: Connection,
    /// `None` for a database that is only pretended.
    pub path: Option<PathBuf>,
    pub control: Control,
    pub rollbacks: Rollbacks,
    pub defers: bool,
    pub enclosure: crate::Enclosure,
    // Declared after the connection, so that its transaction has ended when the job is let go.
    pub held: Option<lock_file::Held>,
}

pub fn connect(path: &Path, confined: bool, opening: Opening) -> Result<Sqlite> {
    let Opening { control, rollbacks, if_missing, .. } = opening;
    let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    flags.set(OpenFlags::SQLITE_OPEN_NOFOLLOW, confined);
    let opened = match if_missing {
        _ if path.exists() => Connection::open_with_flags(path, flags),
        IfMissing::Create => {
            Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_CREATE)
        }
        // With no name, it is kept in a temporary file once it outgrows the cache.
        IfMissing::Pretend => Connection::open_with_flags("", flags),
        IfMissing::Fail => {
            return Err(Fault::job(format!("there is no database file {}", path.display()))
                .advise(
                    "Correct the URL. A job creates its file only if `before` creates its tables.",
                ));
        }
    };
    let connection = opened.map_err(|error| {
        Fault::job(error.to_string())
            .advise("Check the URL, and that its folder exists and can be written.")
    })?;
    let mut sqlite = Sqlite {
        connection,
        path: path.canonicalize().ok(),
        control,
        rollbacks,
        defers: false,
        enclosure: Default::default(),
        held: None,
    };
    sqlite.configure(confined).map_err(|error| sqlite.fault(error).within(path.display()))?;
    Ok(sqlite)
}

impl Sqlite {
    fn configure(&mut self, confined: bool) -> rusqlite::Result<()> {
        if confined {
            self.connection.authorizer(Some(opens_no_file))?;
        }
        let control = self.control.clone();
        self.connection.busy_handler(Some(move |tries| {
            std::thread::sleep(BUSY_WAIT.1);
            if tries == BUSY_WAIT.0 / 5 {
                control.hold_up("another program has locked the database".into());
            }
            tries < BUSY_WAIT.0 && control.keep_waiting().is_ok()
        }))?;
        let control = self.control.clone();
        self.connection.progress_handler(100_000, Some(move || control.keep_waiting().is_err()))?;
        self.connection.create_scalar_function(
            dialect::REFUSE,
            1,
            FunctionFlags::SQLITE_UTF8,
            |call| Err::<i64, _>(rusqlite::Error::UserFunctionError(call.get::<String>(0)?.into())),
        )?;
        fit::register(&mut self.connection)?;
        // Old triggers and views write their strings in double quotes.
        self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, true)?;
        // EXTRA is FULL, and also syncs the folder once a rollback journal is deleted. Without that
        // a power cut can bring the journal back and undo a commit.
        self.connection.execute_batch(
            "PRAGMA synchronous = EXTRA; PRAGMA foreign_keys = ON; PRAGMA cache_size = -24000",
        )
    }

    pub fn fault(&self, error: rusqlite::Error) -> Fault {
        let cause = match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Cause::Busy,
            Some(ErrorCode::ConstraintViolation | ErrorCode::TypeMismatch | ErrorCode::TooBig) => {
                Cause::Row
            }
            Some(ErrorCode::DiskFull) => Cause::DiskFull,
            Some(ErrorCode::ReadOnly | ErrorCode::PermissionDenied | ErrorCode::CannotOpen) => {
                Cause::Permission
            }
            Some(ErrorCode::AuthorizationForStatementDenied) => {
                let why = "the service does not let a job's SQL open files outside its database";
                return Fault::job(why);
            }
            Some(ErrorCode::OperationInterrupted) => Cause::Stopped,
            _ => Cause::Database,
        };
        if let (Cause::Busy | Cause::Stopped, Err(halt)) = (cause, self.control.keep_waiting()) {
            return halt;
        }
        let mut fault = match error {
            rusqlite::Error::SqlInputError { msg, .. } => Fault::new(cause, msg),
            error => Fault::new(cause, error.to_string()),
        };
        // SQLite has one code for all of these, and never translates its messages.
        if fault.message.starts_with("no such table:") || fault.message.starts_with("no such view:")
        {
            fault.table_error = Some(TableError::MissingTable);
        } else if fault.message.ends_with(" already exists") {
            fault.table_error = Some(TableError::ExistingTable);
        }
        fault
    }

    /// Runs `action` on the connection, and words its error.
    pub fn with<T>(&self, action: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let result = action(&self.connection);
        self.control.go_on();
        result.map_err(|error| self.fault(error))
    }

    /// Whether COMMIT would fail on a deferred foreign key. No pragma makes those immediate.
    pub fn deferred_violations(&self) -> bool {
        let (mut current, mut highest) = (0, 0);
        // SAFETY: the handle is open for as long as `self`, no other thread uses it, and the call
        // writes only the two integers.
        unsafe {
            let handle = self.connection.handle();
            ffi::sqlite3_db_status(
                handle,
                ffi::SQLITE_DBSTATUS_DEFERRED_FKS,
                &mut current,
                &mut highest,
                0,
            );
        }
        current > 0
    }
}
