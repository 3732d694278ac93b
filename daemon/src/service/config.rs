//! The configuration file, and how far it trusts a job.

use longshore_connect::Address;
use longshore_host::Modules;
use longshore_job::{Allow, CONFIG_KEYS, JobText, Permit, Surroundings, Variables};
use longshore_model::fault::{Fault, Result};
use longshore_plugin_api::Roots;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroUsize;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Where systemd puts the installed service's credentials.
const CREDENTIALS: &str = "/run/credentials/longshore.service";

pub struct Config {
    /// `None` if the service is being tried out with no file.
    pub file: Option<PathBuf>,
    pub watch: Vec<PathBuf>,
    /// The job files whose runs it joins, wherever they are begun.
    pub join: Vec<PathBuf>,
    pub max_jobs: usize,
    plugin_dirs: Vec<PathBuf>,
    /// `None` keeps finished runs for ever.
    pub retention: Option<Duration>,
    pub scan: Duration,
    pub settle: Duration,
    pub http: Option<SocketAddr>,
    /// The status page and the log show errors and notes, no matter who can read them.
    pub show_errors: bool,
    roots: Option<Vec<PathBuf>>,
    allow: Allow,
    trusting: Surroundings,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Keys {
    watch: Vec<PathBuf>,
    join: Vec<PathBuf>,
    roots: Option<Vec<PathBuf>>,
    max_jobs: Option<NonZeroUsize>,
    plugin_dirs: Vec<PathBuf>,
    retention_days: Option<f64>,
    scan_seconds: Option<f64>,
    settle_seconds: Option<f64>,
    http: Option<toml::Value>,
    show_errors: bool,
    variables: Variables,
    connections: BTreeMap<String, ConnectionKeys>,
    allow: Allow,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ConnectionKeys {
    url: String,
    password_file: Option<PathBuf>,
    credential: Option<String>,
}

impl Config {
    /// Relative paths start at the file's folder.
    pub fn read(file: Option<&Path>) -> Result<Self> {
        let text = file.map_or_else(|| Ok(JobText::new(Path::new(""), "")), JobText::read);
        (text.and_then(|text| Self::parse(&text, file)))
            .map_err(|fault| fault.advise("Correct the configuration."))
    }

    fn parse(text: &JobText, file: Option<&Path>) -> Result<Self> {
        let keys: Keys = toml::from_str(text.as_str())
            .map_err(|error| text.toml_mistake(&error, &CONFIG_KEYS))?;
        let file = file.map(std::path::absolute).transpose();
        let file = file.map_err(|error| Fault::job(error.to_string()))?;
        let folder = file.as_deref().and_then(Path::parent).unwrap_or(Path::new("/"));
        let paths = |paths: Vec<PathBuf>| -> Vec<PathBuf> {
            paths.iter().map(|path| folder.join(path).components().collect()).collect()
        };
        let time = |key: &str, seconds: f64, least: f64| match (least..1e10).contains(&seconds) {
            true => Ok(Duration::from_secs_f64(seconds)),
            false => Err(text.mistake(key, format!("this is a number, {least} or more"))),
        };
        let retention = time("retention_days", keys.retention_days.unwrap_or(30.0) * 86400.0, 0.0)?;
        let mut connections = BTreeMap::new();
        for (name, keys) in keys.connections {
            let mistake = |why| text.mistake(&format!("connections.{name}.url"), why);
            connections.insert(name.clone(), keys.address(folder).map_err(mistake)?);
        }
        let http = keys.http.map(|value| {
            let why = "this is a port, or an address such as \"0.0.0.0:9471\"";
            listening_address(&value).ok_or_else(|| text.mistake("http", why))
        });
        Ok(Self {
            watch: paths(keys.watch),
            join: paths(keys.join),
            max_jobs: keys.max_jobs.map_or(4, NonZeroUsize::get),
            plugin_dirs: paths(keys.plugin_dirs),
            retention: Some(retention).filter(|time| !time.is_zero()),
            scan: time("scan_seconds", keys.scan_seconds.unwrap_or(5.0), 0.01)?,
            settle: time("settle_seconds", keys.settle_seconds.unwrap_or(2.0), 0.0)?,
            http: http.transpose()?,
            show_errors: keys.show_errors,
            roots: keys.roots.map(paths),
            allow: keys.allow,
            trusting: Surroundings { variables: keys.variables, connections, ..Default::default() },
            file,
        })
    }

    /// The roots and password files that cannot be used now. Jobs that need them will fail, unless
    /// they appear meanwhile.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let roots = self.roots.iter().flatten().filter_map(|root| {
            Some(format!("`roots`: {}: {}", root.display(), root.canonicalize().err()?))
        });
        roots.chain(self.trusting.connections.iter().filter_map(|(name, address)| {
            Some(format!("connection {name}: {}", address.check_password_file().err()?))
        }))
    }

    /// For a job that its user runs in the foreground.
    pub fn trusting(&self) -> Surroundings {
        Surroundings { modules: self.modules(), ..self.trusting.clone() }
    }

    /// Has modules looked for in these folders before the configuration's own.
    #[must_use]
    pub fn with_plugin_dirs(mut self, first: &[PathBuf]) -> Self {
        self.plugin_dirs.splice(..0, first.iter().cloned());
        self
    }

    pub fn modules(&self) -> Modules {
        Modules::new(self.plugin_dirs.clone())
    }

    /// For a job that the service runs. `dropped_in` is its drop directory, if it came by one.
    pub fn confining(&self, dropped_in: Option<&Path>) -> Surroundings {
        let roots = match dropped_in {
            _ if self.file.is_some() => self.roots.as_ref().unwrap_or(&self.watch).clone(),
            Some(folder) if !is_private(folder) => vec![folder.to_owned()],
            _ => return self.trusting(),
        };
        let roots = Roots::only(roots.iter().flat_map(|root| root.canonicalize()).collect());
        Surroundings {
            permit: Some(Permit { roots, allow: self.allow.clone() }),
            ..self.trusting()
        }
    }
}

impl ConnectionKeys {
    fn address(self, folder: &Path) -> Result<Address, String> {
        let address = Address::parse(&self.url, folder)?;
        match (self.password_file, self.credential) {
            (None, None) => Ok(address),
            (Some(file), None) => address.with_password_file(folder.join(file)),
            (None, Some(name)) => {
                let credentials = std::env::var_os("CREDENTIALS_DIRECTORY");
                address.with_password_file(
                    Path::new(&credentials.unwrap_or(CREDENTIALS.into())).join(name),
                )
            }
            _ => Err("give `password_file` or `credential`, not both".into()),
        }
    }
}

fn listening_address(value: &toml::Value) -> Option<SocketAddr> {
    match value {
        toml::Value::Integer(port) => {
            Some((Ipv4Addr::LOCALHOST, u16::try_from(*port).ok()?).into())
        }
        value => value.as_str()?.replace("localhost", "127.0.0.1").parse().ok(),
    }
}

/// Whether only this process's user can write to `folder`.
fn is_private(folder: &Path) -> bool {
    // SAFETY: `geteuid` takes nothing and cannot fail.
    let user = unsafe { libc::geteuid() };
    folder.metadata().is_ok_and(|folder| folder.uid() == user && folder.mode() & 0o022 == 0)
}
