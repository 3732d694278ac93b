//! The control socket's messages. A connection carries one line of JSON each way, except that an
//! export is answered with a line for each piece.

use super::overrides::Overrides;
use longshore_engine::Seen;
use longshore_job::Flags;
use longshore_model::name::JobName;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

pub const SOCKET: &str = "control.sock";
/// The latest version of the protocol. The service takes calls of every version up to it.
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
    /// The oldest version that has all of this call. After an upgrade, a service that has not been
    /// restarted still answers the calls that it knows, and refuses those with flags that it would
    /// ignore.
    pub fn version(&self) -> u32 {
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
