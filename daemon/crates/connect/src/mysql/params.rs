//! Where the server is, and how to log on.

use crate::Result;
use crate::password::password_in;
use crate::url_syntax::{Pieces, admitted, escaped, host_and_port, unescaped};
use longshore_plugin_api::Roots;
use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The parameters that a URL gives by position. The others follow its `?`.
const PLACED: [&str; 5] = ["host", "port", "database", "user", "password"];
const OTHERS: [&str; 6] =
    ["socket", "ssl-mode", "ssl-ca", "ssl-cert", "ssl-key", "connect-timeout"];
const PATHS: [&str; 4] = ["socket", "ssl-ca", "ssl-cert", "ssl-key"];

#[derive(Clone)]
pub struct Params {
    values: BTreeMap<&'static str, String>,
    /// None of this user's credentials may be used.
    confined: bool,
    /// A file that holds just the password.
    pub(super) password_file: Option<PathBuf>,
}

impl Params {
    /// `url` is what follows the scheme's colon. No error quotes it, as any part of a mistyped URL
    /// may be a piece of the password. With `roots`, its files must be under them.
    pub(crate) fn parse(url: &str, folder: &Path, roots: Option<&Roots>) -> Result<Self, String> {
        let url = url.strip_prefix("//").map(Pieces::of);
        let url = url.ok_or("write mysql://USER:PASSWORD@HOST:PORT/DATABASE")?;
        let (host, port) = host_and_port(url.servers);
        let placed = PLACED.into_iter().zip([host, port, url.database, url.user, url.password]);
        let mut values = BTreeMap::new();
        for (key, value) in placed.chain(url.parameters) {
            // Clients write ssl-mode, ssl_mode and sslMode.
            let bare = |key: &str| key.replace(['-', '_'], "").to_ascii_lowercase();
            let known = PLACED.into_iter().chain(OTHERS).find(|known| bare(known) == bare(key));
            let known = known.ok_or_else(|| {
                format!(
                    "the URL has an unknown parameter (write a ? in a password as %3F); known are {}",
                    OTHERS.join(", ")
                )
            })?;
            if !value.is_empty() {
                values.insert(known, unescaped(value)?.into_owned());
            }
        }
        // The server may let in whoever is at the other end of a socket, and that is the service.
        if roots.is_some() && values.contains_key("socket") {
            return Err("this job may not use a socket; give a host, or a named connection".into());
        }
        for (_, path) in values.iter_mut().filter(|(key, _)| PATHS.contains(key)) {
            *path = admitted(folder.join(&*path), roots)?.to_string_lossy().into_owned();
        }
        if values.contains_key("socket") {
            values.entry("host").or_insert("localhost".into());
        }
        let port = values.entry("port").or_insert("3306".into());
        port.parse::<u16>().map_err(|_| "the URL's port is not a number up to 65535")?;
        let params = Self { values, confined: roots.is_some(), password_file: None };
        params.get("host").ok_or("the URL names no server")?;
        params.get("user").ok_or("the URL names no user")?;
        params.database().ok_or("the URL names no database")?;
        params.seconds().map_err(|_| "connect-timeout is a whole number of seconds")?;
        Mode::of(&params)?;
        Ok(params)
    }

    pub(crate) fn with_password_file(self, file: PathBuf) -> Self {
        Self { password_file: Some(file), ..self }
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str)
    }

    pub(super) fn database(&self) -> Option<&str> {
        self.get("database")
    }

    pub(crate) fn server(&self) -> (&str, &str) {
        (self.get("socket").unwrap_or(self.host()), &self.values["port"])
    }

    pub(super) fn host(&self) -> &str {
        &self.values["host"]
    }

    pub(super) fn port(&self) -> u16 {
        self.values["port"].parse().expect("checked when parsed")
    }

    /// The parameters that say which database this is.
    pub(crate) fn place(&self) -> [Option<&str>; 3] {
        [Some(self.server().0), self.get("port"), self.database()]
    }

    /// The URL without the password.
    pub fn public(&self) -> String {
        self.url(None)
    }

    /// The URL with the password, for handing to an access module.
    pub fn secret_url(&self) -> Result<String> {
        Ok(self.url(self.password()?.as_deref()))
    }

    /// The password's file is read at every connection, so that it may change during a run.
    pub(crate) fn password(&self) -> Result<Option<String>> {
        match &self.password_file {
            Some(path) => password_in(path).map(Some),
            None => {
                let inherited = || std::env::var("MYSQL_PWD").ok().filter(|_| !self.confined);
                Ok(self.get("password").map(str::to_owned).or_else(inherited))
            }
        }
    }

    fn url(&self, password: Option<&str>) -> String {
        let [host, port, database, user] = ["host", "port", "database", "user"]
            .map(|key| escaped(self.get(key).unwrap_or_default()));
        let password = password.map(|text| format!(":{}", escaped(text))).unwrap_or_default();
        let others = OTHERS.iter().filter_map(|k| Some(format!("{k}={}", escaped(self.get(k)?))));
        let query = others.collect::<Vec<_>>().join("&");
        let mark = if query.is_empty() { "" } else { "?" };
        format!("mysql://{user}{password}@{host}:{port}/{database}{mark}{query}")
    }

    fn seconds(&self) -> Result<u64, std::num::ParseIntError> {
        self.get("connect-timeout").map_or(Ok(20), str::parse)
    }

    pub(super) fn logon_timeout(&self) -> Duration {
        self.seconds().ok().filter(|&s| s > 0).map_or(Duration::MAX, Duration::from_secs)
    }
}

/// Its `ssl-mode`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Disabled,
    Preferred,
    Required,
    VerifyCa,
    VerifyIdentity,
}

impl Mode {
    /// Unless the URL says otherwise, a server on another host has to prove who it is.
    pub fn of(params: &Params) -> Result<Self, &'static str> {
        let host = params.host();
        let is_local = host == "localhost" || host.parse().is_ok_and(|it: IpAddr| it.is_loopback());
        let has_authority = params.get("ssl-ca").is_some();
        let mode = match params.get("ssl-mode").map(str::to_ascii_uppercase).as_deref() {
            None if has_authority => Self::VerifyIdentity,
            None if is_local => Self::Preferred,
            None | Some("VERIFY_IDENTITY") => Self::VerifyIdentity,
            Some("DISABLED") => Self::Disabled,
            Some("PREFERRED") => Self::Preferred,
            Some("REQUIRED") => Self::Required,
            Some("VERIFY_CA") => Self::VerifyCa,
            Some(_) => {
                return Err(
                    "ssl-mode is DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY",
                );
            }
        };
        match mode {
            Self::VerifyCa if !has_authority => Err("ssl-mode=VERIFY_CA needs ssl-ca=FILE"),
            Self::Disabled | Self::Preferred | Self::Required if has_authority => {
                Err("ssl-ca is used only with ssl-mode=VERIFY_CA or VERIFY_IDENTITY")
            }
            _ if params.get("ssl-cert").is_some() != params.get("ssl-key").is_some() => {
                Err("give both ssl-cert and ssl-key")
            }
            // A socket's file says who may be behind it.
            _ if params.get("socket").is_some() => Ok(Self::Disabled),
            _ => Ok(mode),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Mode, Params};
    use crate::Url;
    use std::path::Path;

    fn parse(url: &str) -> Result<Params, String> {
        match Url::parse(url, Path::new("/jobs"), None)? {
            Url::Mysql(params) => Ok(params),
            _ => panic!("{url} is not MySQL's"),
        }
    }

    #[test]
    fn a_url_is_shown_without_its_password_and_handed_on_with_it() {
        let params = parse("mariadb://me:p%40%3F@[::1]/my%20shop?sslCa=ca.pem").unwrap();
        assert_eq!(params.public(), "mysql://me@%3A%3A1:3306/my%20shop?ssl-ca=%2Fjobs%2Fca.pem");
        let again = parse(&params.secret_url().unwrap()).unwrap();
        assert_eq!((again.host(), again.password().unwrap().as_deref()), ("::1", Some("p@?")));
    }

    #[test]
    fn only_a_server_on_this_host_goes_unverified_by_default() {
        for (url, mode) in [
            ("mysql://me@db/shop", Mode::VerifyIdentity),
            ("mysql://me@127.0.0.1/shop", Mode::Preferred),
            ("mysql://me@localhost/shop?ssl-ca=ca.pem", Mode::VerifyIdentity),
            ("mysql://me@db/shop?ssl-mode=required", Mode::Required),
            ("mysql://me@/shop?socket=mysqld.sock", Mode::Disabled),
        ] {
            assert!(Mode::of(&parse(url).unwrap()) == Ok(mode), "{url}");
        }
    }

    #[test]
    fn a_mistake_is_named_without_quoting_the_password() {
        for (text, why) in [
            ("mysql://me:open?sesame@db/shop", "unknown parameter"),
            ("mysql://me:sesame/shop", "port"),
            ("mysql://me:sesame@db", "no database"),
            ("mysql://me:sesame@db/shop?ssl-mode=sesame", "ssl-mode is"),
            ("mysql://me:sesame@db/shop?ssl-mode=VERIFY_CA", "needs ssl-ca"),
            ("mysql://me:sesame@db/shop?ssl-cert=a", "both"),
        ] {
            let error = parse(text).err().expect(text);
            assert!(error.contains(why) && !error.contains("sesame"), "{text}: {error}");
        }
    }
}
