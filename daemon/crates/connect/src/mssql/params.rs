//! Where the server is, how to log on, and how far to trust its certificate.

use super::ado;
use crate::password::password_in;
use crate::url_syntax::{Pieces, admitted, escaped, host_and_port, unescaped};
use crate::{Error, Result};
use longshore_plugin_api::Roots;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tiberius::{AuthMethod, Config, EncryptionLevel};

/// The parameters that a URL gives by position. The others follow its `?`.
const PLACED: [&str; 5] = ["host", "port", "database", "user", "password"];
const OTHERS: [&str; 7] = [
    "encrypt",
    "trust_server_certificate",
    "ca_file",
    "host_name_in_certificate",
    "application_name",
    "application_intent",
    "connect_timeout",
];

#[derive(Clone)]
pub struct Params {
    values: BTreeMap<&'static str, String>,
    /// Only the server that is named may be connected to.
    pub(super) confined: bool,
    /// A file that holds just the password.
    pub(super) password_file: Option<PathBuf>,
}

impl Params {
    /// `url` is what follows the scheme's colon. No error quotes it, as any part of a mistyped URL
    /// may be a piece of the password. With `roots`, its files must be under them.
    pub(crate) fn parse(url: &str, folder: &Path, roots: Option<&Roots>) -> Result<Self, String> {
        // In JDBC's `//HOST;KEY=VALUE`, a password would be taken for part of a name, and shown.
        let url = url.strip_prefix("//").map(Pieces::of);
        let url = url.filter(|url| !url.user.contains(';') && !url.servers.contains(';'));
        let url = url.filter(|url| !url.password.to_ascii_lowercase().contains(";password="));
        let url = url.ok_or("write mssql://USER:PASSWORD@HOST:PORT/DATABASE")?;
        let (host, port) = host_and_port(url.servers);
        let placed = PLACED.into_iter().zip([host, port, url.database, url.user, url.password]);
        let given = placed.chain(url.parameters).map(|(key, value)| {
            let known = PLACED.into_iter().chain(OTHERS).find(|known| *known == key);
            let known = known.ok_or_else(|| {
                format!(
                    "the URL has an unknown parameter (write a ? in a password as %3F); known are {}",
                    OTHERS.join(", ")
                )
            })?;
            Ok((known, unescaped(value)?.into_owned()))
        });
        Self::new(given.collect::<Result<_, String>>()?, folder, roots)
    }

    /// Like [`Self::parse`], for an ADO.NET connection string.
    pub(crate) fn parse_ado(
        text: &str,
        folder: &Path,
        roots: Option<&Roots>,
    ) -> Result<Self, String> {
        Self::new(ado::parameters(text)?, folder, roots)
    }

    fn new(
        given: Vec<(&'static str, String)>,
        folder: &Path,
        roots: Option<&Roots>,
    ) -> Result<Self, String> {
        let mut values: BTreeMap<_, _> = given.into_iter().filter(|(_, v)| !v.is_empty()).collect();
        if let Some(file) = values.get_mut("ca_file") {
            *file = admitted(folder.join(&*file), roots)?.to_string_lossy().into_owned();
        }
        let has_port = values.contains_key("port");
        let host = values.get_mut("host").ok_or("the URL names no server")?;
        match host.find('\\') {
            // As for Microsoft's clients, a port makes the instance's name needless.
            Some(instance) if has_port => host.truncate(instance),
            Some(_) => return Err("give the named instance's TCP port".into()),
            None => {}
        }
        let port = values.entry("port").or_insert("1433".into());
        port.parse::<u16>().map_err(|_| "the URL's port is not a number up to 65535")?;
        let params = Self { values, confined: roots.is_some(), password_file: None };
        params.get("user").ok_or("the URL names no user; only SQL Server logins are supported")?;
        params.seconds().map_err(|_| "connect_timeout is a whole number of seconds")?;
        params.settings()?;
        Ok(params)
    }

    pub(crate) fn with_password_file(self, file: PathBuf) -> Self {
        Self { password_file: Some(file), ..self }
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str)
    }

    pub(crate) fn server(&self) -> (&str, &str) {
        (self.host(), &self.values["port"])
    }

    pub(super) fn host(&self) -> &str {
        &self.values["host"]
    }

    pub(super) fn port(&self) -> u16 {
        self.values["port"].parse().expect("checked when parsed")
    }

    /// The parameters that say which database this is.
    pub(crate) fn place(&self) -> [Option<&str>; 3] {
        [self.get("host"), self.get("port"), self.get("database")]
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
                let inherited = || std::env::var("SQLCMDPASSWORD").ok().filter(|_| !self.confined);
                Ok(self.get("password").map(str::to_owned).or_else(inherited))
            }
        }
    }

    fn url(&self, password: Option<&str>) -> String {
        let [host, port, database, user] = ["host", "port", "database", "user"]
            .map(|key| escaped(self.get(key).unwrap_or_default()));
        let password = password
            .map(|text| format!(":{}", escaped(text).replace(';', "%3B")))
            .unwrap_or_default();
        let others = OTHERS.iter().filter_map(|k| Some(format!("{k}={}", escaped(self.get(k)?))));
        let query = others.collect::<Vec<_>>().join("&");
        let mark = if query.is_empty() { "" } else { "?" };
        format!("mssql://{user}{password}@{host}:{port}/{database}{mark}{query}")
    }

    fn seconds(&self) -> Result<u64, std::num::ParseIntError> {
        self.get("connect_timeout").map_or(Ok(20), str::parse)
    }

    pub(super) fn logon_timeout(&self) -> Duration {
        self.seconds().ok().filter(|&s| s > 0).map_or(Duration::MAX, Duration::from_secs)
    }

    pub(super) fn config(&self, application: &str) -> Result<Config> {
        let mut config = self.settings().map_err(Error::lasting)?;
        let password = self.password()?.unwrap_or_default();
        config.authentication(AuthMethod::sql_server(&self.values["user"], password));
        config.application_name(self.get("application_name").unwrap_or(application));
        Ok(config)
    }

    fn settings(&self) -> Result<Config, &'static str> {
        let word = |key| self.get(key).map(str::to_ascii_lowercase);
        let mut config = Config::new();
        // A sort or a lock may keep the server silent for hours. Keepalives notice a dead one.
        config.command_timeout(None);
        config.handshake_timeout(None);
        self.get("database").inspect(|database| config.database(database));
        self.get("host_name_in_certificate").inspect(|name| config.hostname_in_certificate(name));
        config.readonly(match word("application_intent").as_deref() {
            None | Some("readwrite") => false,
            Some("readonly") => true,
            Some(_) => return Err("application_intent is ReadOnly or ReadWrite"),
        });
        config.encryption(match word("encrypt").as_deref() {
            None | Some("true" | "yes" | "mandatory") => EncryptionLevel::Required,
            Some("strict") => EncryptionLevel::Strict,
            Some("false" | "no" | "optional") => EncryptionLevel::Off,
            Some("disable") => EncryptionLevel::NotSupported,
            Some(_) => return Err("encrypt is true, strict, false (the login only) or disable"),
        });
        match (word("trust_server_certificate").as_deref(), self.get("ca_file")) {
            (None | Some("false" | "no"), None) => {}
            (None | Some("false" | "no"), Some(file)) => config.trust_cert_ca(file),
            (Some("true" | "yes"), None) => config.trust_cert(),
            (Some("true" | "yes"), Some(_)) => {
                return Err("give ca_file or trust_server_certificate=true, not both");
            }
            (Some(_), _) => return Err("trust_server_certificate is true or false"),
        }
        Ok(config)
    }
}

#[cfg(test)]
mod tests {
    use crate::Url;
    use std::path::Path;

    fn parse(url: &str) -> Result<super::Params, String> {
        match Url::parse(url, Path::new("/jobs"), None)? {
            Url::Mssql(params) => Ok(params),
            _ => panic!("{url} is not SQL Server's"),
        }
    }

    #[test]
    fn a_url_and_a_connection_string_say_the_same() {
        for text in [
            "mssql://me:p%40;s's}@db:1500/my%20shop?ca_file=ca.pem",
            "Server=tcp:db,1500;Initial Catalog=my shop;User ID=me;Password='p@;s''s}';\
             Persist Security Info=False;TrustServerCertificateCA=ca.pem;",
            r"pwd = {p@;s's}}} ; uid=me; data source=db\X,1500; database=my shop;
              TrustServerCertificateCA=ca.pem",
        ] {
            let params = parse(text).unwrap();
            assert_eq!(params.public(), "mssql://me@db:1500/my%20shop?ca_file=%2Fjobs%2Fca.pem");
            let again = parse(&params.secret_url().unwrap()).unwrap();
            assert_eq!(again.password().unwrap().as_deref(), Some("p@;s's}"));
        }
    }

    #[test]
    fn a_mistake_is_named_without_quoting_the_password() {
        for (text, why) in [
            ("mssql://me:open?sesame@db/shop", "unknown parameter"),
            ("mssql://me:sesame/shop", "port"),
            ("mssql://me:sesame@db/shop?encrypt=sesame", "encrypt is"),
            ("mssql://me:sesame@db?ca_file=a&trust_server_certificate=true", "not both"),
            ("sqlserver://db;password=sesame@x", "write mssql://"),
            ("sqlserver://db:1433;user=me;password=open@sesame", "write mssql://"),
            ("Server=db;UID=me;PWD=open;sesame=1", "unknown key"),
            ("Server=db;UID=me;PWD='sesame", "not closed"),
            (r"Server=db\X;UID=me;PWD=sesame", "TCP port"),
            ("Server=db;Integrated Security=SSPI", "Windows"),
        ] {
            let error = parse(text).err().expect(text);
            assert!(error.contains(why) && !error.contains("sesame"), "{text}: {error}");
        }
    }
}
