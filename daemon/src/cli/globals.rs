//! The global flags: which state directory, configuration and modules a command works with.

use crate::service::{self, Client, Config};
use longshore_engine::{Site, StateDir};
use longshore_model::fault::{Fault, Result};
use longshore_model::name::JobName;
use longshore_model::state::Standing;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

const SYSTEM_STATE: &str = "/var/lib/longshore";
const SYSTEM_CONFIG: &str = "/etc/longshore/longshore.toml";

#[derive(clap::Args)]
pub struct GlobalFlags {
    /// Where the journals are [default: $LONGSHORE_STATE_DIR, or $XDG_STATE_HOME/longshore]
    #[arg(long, global = true, value_name = "DIR", env = "LONGSHORE_STATE_DIR", hide_env = true)]
    state_dir: Option<PathBuf>,
    /// Use the installed service's state directory and configuration
    #[arg(long, global = true)]
    system: bool,
    /// The service's configuration, with its named connections
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Look for access modules here first
    #[arg(long, global = true, value_name = "DIR")]
    plugin_dir: Vec<PathBuf>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

pub struct Globals {
    pub state: StateDir,
    pub config_file: Option<PathBuf>,
    pub plugin_dirs: Vec<PathBuf>,
    system: bool,
}

impl GlobalFlags {
    pub fn resolve(self) -> Result<Globals> {
        let xdg = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from);
        let home = || Some(std::env::home_dir()?.join(".local/state"));
        let usual = || Some(xdg.filter(|dir| dir.is_absolute()).or_else(home)?.join("longshore"));
        let state = self.system.then(|| SYSTEM_STATE.into()).or(self.state_dir).or_else(usual);
        let state = state.ok_or_else(|| {
            Fault::job("there is no home directory for the journals").advise("Give --state-dir.")
        })?;
        Ok(Globals {
            state: StateDir::at(state),
            config_file: self.config.or_else(|| self.system.then(|| SYSTEM_CONFIG.into())),
            plugin_dirs: self.plugin_dir,
            system: self.system,
        })
    }
}

impl Globals {
    pub fn config(&self) -> Result<Config> {
        Ok(Config::read(self.config_file.as_deref())?.with_plugin_dirs(&self.plugin_dirs))
    }

    pub fn site(&self) -> Result<Site> {
        Ok(Site::new(self.state.clone(), self.config()?.modules()))
    }

    /// The service, if it is running and the job is its own. It has the job's credentials.
    pub fn service_of(&self, job: &JobName) -> Result<Option<Client>> {
        let state = match self.state.state(job) {
            Ok(state) => state,
            Err(fault) => return self.service_instead(fault).map(Some),
        };
        // A job that is still waiting in the service's queue has no journal yet.
        match service::is_claimed(&state) || state.standing == Standing::Unknown {
            true => Client::connect(&self.state),
            false => Ok(None),
        }
    }

    /// The service, for reading a journal that this user cannot: members of the service's group may
    /// ask it. Fails with `unread` if no service is running.
    pub fn service_instead(&self, unread: Fault) -> Result<Client> {
        Client::connect(&self.state)?.ok_or(unread)
    }

    /// Refuses to write to the installed service's state directory as another user, root included.
    /// The service could not open the files that would be made.
    pub fn require_ownership(&self) -> Result<()> {
        let owner = |path: &std::path::Path| path.metadata().map(|it| it.uid()).ok();
        match owner(self.state.path()) {
            Some(user) if self.system && Some(user) != owner("/proc/self".as_ref()) => {
                Err(Fault::job(format!("{SYSTEM_STATE} belongs to the service's user"))
                    .advise("Put `sudo -u longshore` in front of this command."))
            }
            _ => Ok(()),
        }
    }
}
