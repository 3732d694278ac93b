//! ADO.NET connection strings: `Server=tcp:HOST,PORT;Database=…;User ID=…;Password=…`.

/// Each key, in lower case and without spaces, and the URL's parameter for it.
const KEYS: [(&str, &str); 22] = [
    ("server", "host"),
    ("datasource", "host"),
    ("address", "host"),
    ("addr", "host"),
    ("networkaddress", "host"),
    ("database", "database"),
    ("initialcatalog", "database"),
    ("userid", "user"),
    ("uid", "user"),
    ("user", "user"),
    ("password", "password"),
    ("pwd", "password"),
    ("encrypt", "encrypt"),
    ("trustservercertificate", "trust_server_certificate"),
    ("trustservercertificateca", "ca_file"),
    ("hostnameincertificate", "host_name_in_certificate"),
    ("applicationname", "application_name"),
    ("app", "application_name"),
    ("applicationintent", "application_intent"),
    ("connecttimeout", "connect_timeout"),
    ("connectiontimeout", "connect_timeout"),
    ("timeout", "connect_timeout"),
];

/// Keys that tools put into the strings they hand out, and that mean nothing to this client.
const IGNORED: [&str; 7] = [
    "persistsecurityinfo",
    "multipleactiveresultsets",
    "multisubnetfailover",
    "pooling",
    "minpoolsize",
    "maxpoolsize",
    "commandtimeout",
];

const WINDOWS_LOGON: [&str; 2] = ["integratedsecurity", "trusted_connection"];

pub fn is_ado(text: &str) -> bool {
    let mut keys = text.split(';').filter_map(|pair| Some(plain(pair.split_once('=')?.0)));
    keys.any(|key| KEYS.contains(&(&key, "host")))
}

/// The string as a URL's parameters. No error quotes it: a password that lacks its quotes reads
/// as further keys.
pub fn parameters(mut text: &str) -> Result<Vec<(&'static str, String)>, String> {
    let mut parameters = Vec::new();
    loop {
        text = text.trim_start_matches(|c: char| c == ';' || c.is_whitespace());
        if text.is_empty() {
            return Ok(parameters);
        }
        let (key, rest) = text.split_once('=').ok_or_else(unknown_key)?;
        let (key, (value, rest)) = (plain(key), value(rest.trim_start())?);
        text = rest;
        match KEYS.iter().find(|(known, _)| *known == key) {
            Some((_, "host")) => {
                let server = value.strip_prefix("tcp:").unwrap_or(&value);
                let (host, port) = server.split_once(',').unwrap_or((server, ""));
                let host = match host.trim().trim_matches(['[', ']']) {
                    "." | "(local)" => "localhost",
                    host => host,
                };
                parameters.extend([("host", host.to_owned()), ("port", port.trim().to_owned())]);
            }
            Some(&(_, parameter)) => parameters.push((parameter, value)),
            None if IGNORED.contains(&&*key) => {}
            None if !WINDOWS_LOGON.contains(&&*key) => return Err(unknown_key()),
            None if matches!(&*plain(&value), "false" | "no") => {}
            None => {
                return Err("Windows logins are not supported; give User ID and Password".into());
            }
        }
    }
}

/// The value that `text` starts with, and what follows it. Inside quotes or braces, the closing
/// mark is written twice.
fn value(text: &str) -> Result<(String, &str), &'static str> {
    let close = match text.chars().next() {
        Some('{') => '}',
        Some(quote @ ('"' | '\'')) => quote,
        _ => {
            let (value, rest) = text.split_once(';').unwrap_or((text, ""));
            return Ok((value.trim_end().to_owned(), rest));
        }
    };
    let (mut value, mut rest) = (String::new(), &text[1..]);
    loop {
        let (piece, after) =
            rest.split_once(close).ok_or("a quote in the connection string is not closed")?;
        value.push_str(piece);
        let Some(more) = after.strip_prefix(close) else { return Ok((value, after)) };
        value.push(close);
        rest = more;
    }
}

fn plain(key: &str) -> String {
    key.split_whitespace().collect::<String>().to_ascii_lowercase()
}

fn unknown_key() -> String {
    "the connection string has an unknown key (put a password with a ; in quotes); known are \
     Server, Database, User ID, Password, Encrypt, TrustServerCertificate, \
     TrustServerCertificateCA, HostNameInCertificate, Application Name, ApplicationIntent and \
     Connect Timeout"
        .into()
}
