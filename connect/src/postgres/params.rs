//! Where the server is and how to log on: the URL, then the `PG*` variables, then the password
//! file, as libpq takes them.

use crate::url::{Pieces, admitted, escaped, host_and_port, unescaped};
use crate::{Error, Result};
use longshore_plugin_api::Roots;
use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, SslMode, TargetSessionAttrs};

/// Each parameter, and the variable that gives its default.
const KEYS: [(&str, &str); 15] = [
    ("host", "PGHOST"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
];
const FILES: [&str; 4] = ["passfile", "sslrootcert", "sslcert", "sslkey"];
const SSL_MODES: [&str; 6] = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];
const SOCKET_FOLDER: &str = "/var/run/postgresql";

#[derive(Clone)]
pub struct Params {
    values: BTreeMap<&'static str, String>,
    /// The environment and the home directory fill in what the URL leaves out.
    ambient: bool,
    /// A file that holds just the password.
    pub(super) password_file: Option<PathBuf>,
}

impl Params {
    /// `url` is what follows the scheme's colon. No error quotes it, as any part of a mistyped URL
    /// may be a piece of the password.
    ///
    /// With `roots`, the URL stands alone, and its files must be under them.
    pub fn parse(url: &str, folder: &Path, roots: Option<&Roots>) -> Result<Self, String> {
        let url = url.strip_prefix("//").ok_or("write postgres://USER@HOST:PORT/DATABASE")?;
        let Pieces { user, password, servers, database: dbname, parameters } = Pieces::of(url);
        let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(host_and_port).unzip();
        let (hosts, ports) = (hosts.join(","), ports.join(","));
        let mut given = vec![
            ("user", user),
            ("password", password),
            ("host", &hosts),
            ("port", &ports),
            ("dbname", dbname),
        ];
        given.extend(parameters);

        let defaults =
            KEYS.iter().filter_map(|(key, variable)| Some((*key, std::env::var(variable).ok()?)));
        let ambient = roots.is_none();
        let values = defaults.filter(|(_, value)| ambient && !value.is_empty()).collect();
        let mut params = Self { values, ambient, password_file: None };
        for (key, value) in given {
            let Some(&(key, _)) = KEYS.iter().find(|(known, _)| *known == key) else {
                let known = KEYS.map(|(key, _)| key).join(", ");
                return Err(format!(
                    "the URL has an unknown parameter (write a ? in a password as %3F); known are {known}"
                ));
            };
            let value = unescaped(value)?;
            if FILES.contains(&key)
                && !value.is_empty()
                && (key, &*value) != ("sslrootcert", "system")
            {
                let path = admitted(folder.join(&*value), roots)?;
                params.values.insert(key, path.to_string_lossy().into_owned());
            } else if !value.is_empty() {
                params.values.insert(key, value.into_owned());
            }
        }
        params.values.entry("host").or_insert(SOCKET_FOLDER.into());
        params.values.entry("port").or_insert("5432".into());
        params.config()?;
        Ok(params)
    }

    pub fn with_password_file(self, file: PathBuf) -> Self {
        Self { password_file: Some(file), ..self }
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str)
    }

    pub fn ssl_mode(&self) -> &str {
        let usual =
            if self.get("sslrootcert") == Some("system") { "verify-full" } else { "prefer" };
        self.get("sslmode").unwrap_or(usual)
    }

    /// The parameters that say which database this is.
    pub fn place(&self) -> [Option<&str>; 3] {
        [self.get("host"), self.get("port"), self.get("dbname").or(self.get("user"))]
    }

    pub fn public(&self) -> String {
        let user = self.get("user").map(|user| escaped(user) + "@").unwrap_or_default();
        let servers =
            self.servers().into_iter().map(|(host, port)| format!("{}:{port}", escaped(host)));
        let dbname = escaped(self.get("dbname").unwrap_or_default());
        let others = KEYS[5..]
            .iter()
            .filter_map(|(key, _)| Some(format!("{key}={}", escaped(self.get(key)?))));
        let query = others.collect::<Vec<_>>().join("&");
        let mark = if query.is_empty() { "" } else { "?" };
        format!("postgres://{user}{}/{dbname}{mark}{query}", servers.collect::<Vec<_>>().join(","))
    }

    pub fn servers(&self) -> Vec<(&str, &str)> {
        let ports =
            self.values["port"].split(',').map(|port| if port.is_empty() { "5432" } else { port });
        self.values["host"].split(',').zip(ports.cycle()).collect()
    }

    /// Everything but the password and the TLS certificates.
    pub fn config(&self) -> Result<Config, String> {
        let mut config = Config::new();
        for (host, port) in self.servers() {
            config
                .host(host)
                .port(port.parse().map_err(|_| "the URL's port is not a number up to 65535")?);
        }
        self.get("user").map(|user| config.user(user));
        self.get("dbname").map(|dbname| config.dbname(dbname));
        self.get("options").map(|options| config.options(options));
        let seconds = self.get("connect_timeout").map_or(Ok(20), str::parse);
        match seconds.map_err(|_| "connect_timeout is a whole number of seconds")? {
            0 => &mut config,
            seconds => config.connect_timeout(Duration::from_secs(seconds)),
        };
        let local = self.values["host"].starts_with('/');
        config.ssl_mode(match SSL_MODES.iter().position(|mode| *mode == self.ssl_mode()) {
            None => return Err(format!("sslmode is one of {}", SSL_MODES.join(", "))),
            Some(mode) if mode == 0 || local => SslMode::Disable,
            Some(1 | 2) => SslMode::Prefer,
            Some(_) => SslMode::Require,
        });
        config.target_session_attrs(match self.get("target_session_attrs") {
            None | Some("any") => TargetSessionAttrs::Any,
            Some("read-write" | "primary") => TargetSessionAttrs::ReadWrite,
            Some(_) => return Err("target_session_attrs is any, read-write or primary".into()),
        });
        config.channel_binding(match self.get("channel_binding") {
            None | Some("prefer") => ChannelBinding::Prefer,
            Some("require") => ChannelBinding::Require,
            Some("disable") => ChannelBinding::Disable,
            Some(_) => return Err("channel_binding is disable, prefer or require".into()),
        });
        // A dead server is noticed within a minute.
        config
            .keepalives_idle(Duration::from_secs(20))
            .keepalives_interval(Duration::from_secs(10));
        config.keepalives_retries(3);
        Ok(config)
    }

    /// The file that `key` names, or the one at libpq's place for it if that exists.
    pub fn file(&self, key: &str, in_home: &str) -> Option<PathBuf> {
        let usual = || {
            std::env::home_dir()
                .map(|home| home.join(in_home))
                .filter(|path| self.ambient && path.exists())
        };
        self.get(key).map(PathBuf::from).or_else(usual)
    }

    /// Read at every connection, so that a password may change under a run.
    pub fn password(&self) -> Result<Option<String>> {
        if let Some(path) = &self.password_file {
            return crate::password_in(path).map(Some);
        }
        if let Some(password) = self.get("password") {
            return Ok(Some(password.to_owned()));
        }
        let Some(path) = self.file("passfile", ".pgpass") else { return Ok(None) };
        let (Ok(metadata), Ok(text)) = (path.metadata(), std::fs::read_to_string(&path)) else {
            return Ok(None);
        };
        if metadata.permissions().mode() & 0o077 != 0 {
            return Err(Error::lasting(format!(
                "{} is ignored, since others can read it",
                path.display()
            ))
            .advise("Use chmod 600 on it."));
        }
        let own_name =
            std::env::var("USER").or_else(|_| std::env::var("LOGNAME")).unwrap_or_default();
        let user = self.get("user").unwrap_or(&own_name);
        let dbname = self.get("dbname").unwrap_or(user);
        let fits = |entry: &[String], (host, port): (&str, &str)| {
            let is = |i: usize, value: &str| entry[i] == "*" || entry[i] == value;
            (is(0, host) || (host.starts_with('/') && is(0, "localhost")))
                && is(1, port)
                && is(2, dbname)
                && is(3, user)
        };
        let mut entries = text.lines().filter(|line| !line.starts_with('#')).map(password_entry);
        let entry = entries
            .find(|entry| entry.len() >= 5 && self.servers().into_iter().any(|s| fits(entry, s)));
        Ok(entry.map(|mut entry| entry.swap_remove(4)))
    }
}

/// Splits at colons; a backslash takes the next character as it is.
fn password_entry(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut chars) = (Vec::new(), String::new(), line.chars());
    while let Some(c) = chars.next() {
        match c {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(chars.next().unwrap_or(c)),
            _ => field.push(c),
        }
    }
    fields.push(field);
    fields
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_public_url_names_the_same_place_without_the_password() {
        for url in [
            "//me:p%40s/s@[::1]:6000,b:7/my%20db?sslmode=require",
            "///db?host=/run/pg&password=p@s/s",
        ] {
            let params = Params::parse(url, Path::new("/"), None).unwrap();
            assert_eq!(params.get("password"), Some("p@s/s"));
            let public = params.public();
            assert!(!public.contains("s/s") && !public.contains("s%2Fs"), "{public}");
            let again = Params::parse(&public["postgres:".len()..], Path::new("/"), None).unwrap();
            assert_eq!(again.place(), params.place());
        }
    }
}
