//! Where settings come from: the URL, then its service, then the `PG*` variables.
//!
//! The first to give a keyword wins, even with an empty value. No error quotes a value or an
//! unknown name, as any part of a mistyped URL or line may be a piece of a password.

use super::keywords::{KEYWORDS, Keyword, Takes};
use crate::url_syntax::{Pieces, admitted, host_and_port, unescaped};
use longshore_plugin_api::Roots;
use std::collections::BTreeMap;
use std::env::{self, VarError};
use std::path::{Path, PathBuf};

pub(super) type Values = BTreeMap<&'static str, String>;

/// Where packages of libpq look for the system's service file: Debian's, PostgreSQL's own RPMs,
/// and Fedora's.
const SYSTEM_FOLDERS: [&str; 3] = ["/etc/postgresql-common", "/etc/sysconfig/pgsql", "/etc"];

/// Variables that set up the session, and the server's name for each.
const SESSION: [(&str, &str); 3] =
    [("PGDATESTYLE", "datestyle"), ("PGTZ", "timezone"), ("PGGEQO", "geqo")];

/// `url` is what follows the scheme's colon. Its relative paths start at `folder`.
pub(super) fn of_url(url: &str, folder: &Path, roots: Option<&Roots>) -> Result<Values, String> {
    let url = url.strip_prefix("//").ok_or("write postgres://USER@HOST:PORT/DATABASE")?;
    if has_two_readings(url) {
        return Err("the URL's host can be read in two ways; write / as %2F and @ as %40 in its \
                    user, password and database"
            .into());
    }
    let Pieces { user, password, servers, database, parameters } = Pieces::of(url);
    let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(host_and_port).unzip();
    let (hosts, ports) = (hosts.join(","), ports.join(","));
    let parts = [
        ("user", user),
        ("password", password),
        ("host", &hosts),
        ("port", &ports),
        ("dbname", database),
    ];
    let mut values = Values::new();
    for (name, value) in parts.into_iter().filter(|(_, value)| !value.is_empty()).chain(parameters)
    {
        let (name, value) = (unescaped(name)?, unescaped(value)?);
        let (name, value) = match (&*name, &*value) {
            ("ssl", "true") => ("sslmode", "require"),
            ("requiressl", on) => {
                ("sslmode", if on.starts_with('1') { "require" } else { "prefer" })
            }
            other => other,
        };
        let keyword = Keyword::named(name).ok_or(
            "the URL has an unknown parameter (write a ? in a password as %3F); known are libpq's, \
             such as host, port, dbname, user, password, sslmode and service",
        )?;
        let value = match is_path(keyword, value) {
            true => admitted(folder.join(value), roots)?.to_string_lossy().into_owned(),
            false => value.to_owned(),
        };
        values.insert(keyword.name, value);
    }
    Ok(values)
}

/// Here the last `@` ends the password, so that one may hold `/` and `@`. For libpq the first `/`
/// ends the hosts. Where both make sense, a password could go to the wrong host.
fn has_two_readings(url: &str) -> bool {
    let url = url.split('?').next().unwrap_or_default();
    let Some((authority, path)) = url.split_once('/') else { return false };
    let servers = authority.split_once('@').map_or(authority, |(_, servers)| servers);
    let could_be = |(_, port): (&str, &str)| port.is_empty() || port.parse::<u16>().is_ok();
    path.contains('@')
        && !servers.contains('@')
        && servers.split(',').map(host_and_port).all(could_be)
}

fn is_path(keyword: &Keyword, value: &str) -> bool {
    keyword.takes == Takes::Path
        && !value.is_empty()
        && (keyword.name, value) != ("sslrootcert", "system")
}

/// Fills in what `values` leave out, from this user's service files and variables.
pub(super) fn add_ambient(values: &mut Values) -> Result<(), String> {
    if let Some(service) = values.get("service").cloned().or(variable("PGSERVICE")?) {
        for (keyword, value) in service_named(&service)? {
            fill(values, keyword, value);
        }
    }
    for keyword in KEYWORDS.iter().filter(|keyword| !keyword.variable.is_empty()) {
        if !values.contains_key(keyword.name)
            && let Some(value) = variable(keyword.variable)?
            // An empty variable is passed over, unless libpq would refuse it.
            && (!value.is_empty() || keyword.check("").is_err())
        {
            fill(values, keyword, value);
        }
    }
    if variable("PGREQUIRESSL")?.is_some_and(|on| on.starts_with('1')) {
        values.entry("sslmode").or_insert("require".into());
    }
    Ok(())
}

/// The server's settings that this user's variables ask for.
pub(super) fn session_settings() -> Result<Vec<(&'static str, String)>, String> {
    let mut settings = Vec::new();
    for (name, setting) in SESSION {
        let value =
            variable(name)?.filter(|it| !it.is_empty() && !it.eq_ignore_ascii_case("default"));
        settings.extend(value.map(|value| (setting, value)));
    }
    Ok(settings)
}

/// Sets a keyword that has no value yet. A relative path is made absolute, since a module may have
/// another working directory.
fn fill(values: &mut Values, keyword: &Keyword, value: String) {
    let whole = is_path(keyword, &value).then(|| std::path::absolute(&value).ok()).flatten();
    let value = whole.map_or(value, |path| path.to_string_lossy().into_owned());
    values.entry(keyword.name).or_insert(value);
}

fn variable(name: &str) -> Result<Option<String>, String> {
    match env::var(name) {
        Err(VarError::NotUnicode(_)) => Err(format!("{name} is not UTF-8")),
        other => Ok(other.ok()),
    }
}

type Section = Vec<(&'static Keyword, String)>;

/// The service's section in the user's file, or else in the system's.
fn service_named(service: &str) -> Result<Section, String> {
    let own = env::var_os("PGSERVICEFILE").map(PathBuf::from).or_else(|| {
        env::home_dir().map(|home| home.join(".pg_service.conf")).filter(|file| file.exists())
    });
    let folders = env::var_os("PGSYSCONFDIR")
        .map_or(SYSTEM_FOLDERS.map(PathBuf::from).into(), |folder| vec![PathBuf::from(folder)]);
    let system = folders.iter().map(|it| it.join("pg_service.conf")).find(|file| file.exists());
    for file in own.into_iter().chain(system) {
        let within = |why: String| format!("the service file {}: {why}", file.display());
        let text = std::fs::read(&file).map_err(|error| within(error.to_string()))?;
        if let Some(section) = section(&text, service).map_err(within)? {
            return Ok(section);
        }
    }
    Err("the service that the URL or PGSERVICE names is not defined; add it to ~/.pg_service.conf \
         or to PGSERVICEFILE"
        .into())
}

/// The settings under `[service]`. Lines outside that section may hold anything.
fn section(text: &[u8], service: &str) -> Result<Option<Section>, String> {
    let heading = format!("[{service}]");
    let mut lines = text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).zip(1..);
    if !lines.any(|(line, _)| line.starts_with(heading.as_bytes())) {
        return Ok(None);
    }
    let lines = lines.take_while(|(line, _)| !line.starts_with(b"["));
    let setting = |(line, number): (&[u8], u64)| {
        let pair = str::from_utf8(line).ok().and_then(|line| line.split_once('='));
        match pair.and_then(|(name, value)| Some((Keyword::named(name)?, value.to_owned()))) {
            _ if line.starts_with(b"ldap") => {
                Err(format!("line {number}: Longshore does not support LDAP lookups"))
            }
            Some((keyword, _)) if keyword.name == "service" => {
                Err(format!("line {number}: a service cannot name another"))
            }
            Some(setting) => Ok(setting),
            None => Err(format!("line {number} is not KEYWORD=VALUE, with no space around the =")),
        }
    };
    let lines = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with(b"#"));
    lines.map(setting).collect::<Result<_, _>>().map(Some)
}
