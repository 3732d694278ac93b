//! Database URLs.

use super::{Database, postgres, sqlite};
use crate::control::Control;
use crate::fault::Result;
use std::path::{Path, PathBuf};

/// Where a database is, and the credentials for it. It has no `Debug`, so that it cannot be logged.
#[derive(Clone)]
pub enum Address {
    Sqlite(PathBuf),
    Postgres(postgres::Params),
}

/// What to do when a SQLite file is not there.
#[derive(Clone, Copy, PartialEq)]
pub enum IfMissing {
    Fail,
    Create,
    /// Work on an empty database in memory.
    Pretend,
}

impl Address {
    /// A relative path starts at `folder`. The error never quotes the URL.
    pub fn parse(url: &str, folder: &Path) -> Result<Self, String> {
        let (scheme, rest) = url.trim().split_once(':').unwrap_or_default();
        match scheme.to_ascii_lowercase().as_str() {
            "sqlite" => match rest.strip_prefix("//").unwrap_or(rest) {
                "" | ":memory:" => Err("name the database's file, as in sqlite:shop.db".into()),
                path => Ok(Self::Sqlite(folder.join(path).components().collect())),
            },
            "postgres" | "postgresql" => postgres::Params::parse(rest, folder).map(Self::Postgres),
            _ => Err("a database URL starts with sqlite: or postgres://".into()),
        }
    }

    /// The URL without its secrets.
    pub fn public(&self) -> String {
        match self {
            Self::Sqlite(path) => format!("sqlite:{}", path.display()),
            Self::Postgres(params) => params.public(),
        }
    }

    /// Whether `public`, an earlier [`Self::public`], names this same database.
    pub fn is(&self, public: &str) -> bool {
        match (self, Self::parse(public, Path::new("/"))) {
            (Self::Sqlite(a), Ok(Self::Sqlite(b))) => {
                let folder = |path: &Path| path.parent().and_then(|path| path.canonicalize().ok());
                a.file_name() == b.file_name() && folder(a) == folder(&b)
            }
            (Self::Postgres(a), Ok(Self::Postgres(b))) => a.place() == b.place(),
            _ => false,
        }
    }
}

/// Opens connections for one process's work on one job.
pub struct Connector {
    address: Address,
    control: Control,
    /// Tells this process's connections and attempts from all others.
    pub holder: String,
    rollbacks: sqlite::Rollbacks,
}

impl Connector {
    pub fn new(address: Address, control: Control) -> Self {
        let holder = format!("{}-{:012x}", std::process::id(), fastrand::u64(..1 << 48));
        Self { address, control, holder, rollbacks: Default::default() }
    }

    pub fn connect(&self, if_missing: IfMissing) -> Result<Box<dyn Database>> {
        let control = self.control.clone();
        Ok(match &self.address {
            Address::Sqlite(path) => {
                Box::new(sqlite::Sqlite::open(path, if_missing, control, self.rollbacks.clone())?)
            }
            Address::Postgres(params) => {
                Box::new(postgres::Postgres::connect(params, &self.holder, control)?)
            }
        })
    }
}
