//! The module's keys in `[source]`.

use std::path::PathBuf;

use longshore_plugin_api::{Context, Error, Result};
use serde::Deserialize;

const SMALLEST_CAP: u64 = 1 << 20;
const LONGEST_MARKER: usize = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Options {
    path: Option<PathBuf>,
    command: Option<CommandLine>,
    #[serde(default)]
    pub(crate) on_restart: OnRestart,
    pub(crate) end_marker: Option<String>,
    pub(crate) max_fallback_size: Option<u64>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "`command` is a string for the shell, or a list of arguments")]
pub enum CommandLine {
    Shell(String),
    Arguments(Vec<String>),
}

/// What the writer does when its reader has gone.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnRestart {
    #[default]
    Replay,
    Continue,
}

pub enum Origin {
    Fifo(PathBuf),
    StandardInput,
    Command(CommandLine),
}

impl Options {
    /// Checks the options, and says where the bytes come from.
    pub(crate) fn origin(&self, context: &Context) -> Result<Origin> {
        let refuse = |why: &str| Err(Error::invalid_options(why));
        if self.max_fallback_size.is_some_and(|cap| cap < SMALLEST_CAP) {
            return refuse(&format!(
                "`max_fallback_size` is in bytes, and at least {SMALLEST_CAP}"
            ));
        }
        let is_line =
            |it: &str| (1..=LONGEST_MARKER).contains(&it.len()) && !it.contains(['\r', '\n']);
        if !self.end_marker.as_deref().is_none_or(is_line) {
            return refuse(&format!(
                "`end_marker` is one line of 1 to {LONGEST_MARKER} bytes, without its line end"
            ));
        }
        match (&self.command, self.path.as_ref()) {
            (Some(_), Some(_)) => refuse("`command` and `path` are two sources; give one"),
            (Some(_), None) if self.on_restart == OnRestart::Continue => refuse(
                "`on_restart` cannot be \"continue\" for a command, which every attempt starts \
                 anew; have the writer run by itself and fill a FIFO",
            ),
            (Some(command), None) => Ok(Origin::Command(command.clone())),
            (None, Some(path)) if path.as_os_str() != "-" => {
                Ok(Origin::Fifo(context.roots.admit(&context.base.join(path))?))
            }
            (None, _) if context.roots.folders().is_some() => {
                refuse("the service has no standard input to read; give a FIFO's `path`")
            }
            (None, _) => Ok(Origin::StandardInput),
        }
    }
}
