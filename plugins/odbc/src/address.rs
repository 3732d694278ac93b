//! Connection strings. No error quotes one, since any part of a mistyped one may be a password.

/// The keys that say which database is meant, and so may be shown.
const PUBLIC: [&str; 10] = [
    "dsn",
    "driver",
    "server",
    "servername",
    "host",
    "hostname",
    "port",
    "database",
    "dbq",
    "dbcname",
];

/// A key with one of these in it has a secret for its value.
const SECRET: [&str; 5] = ["pwd", "pass", "secret", "token", "key"];

/// The driver manager counts a string's length in 16 bits.
const LONGEST: usize = 16_000;

/// It has no `Debug`, so that it cannot be logged.
#[derive(Clone)]
pub struct Address {
    pub text: String,
    /// Each key as it is written, and its value without braces.
    pairs: Vec<(String, String)>,
}

/// The name in a URL that names a data source and says nothing else.
pub fn data_source(url: &str) -> Result<&str, String> {
    let is_plain =
        |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || " _-.".contains(c));
    let pair =
        connection_string(url).and_then(|it| it.strip_suffix(';').unwrap_or(it).split_once('='));
    let name = pair.filter(|(key, _)| key.eq_ignore_ascii_case("dsn")).map(|pair| pair.1);
    name.filter(is_plain).ok_or_else(|| {
        "under the service, `url` is odbc:DSN=NAME and nothing more; the driver, the server and the \
         login belong in the service's odbc.ini"
            .into()
    })
}

fn connection_string(url: &str) -> Option<&str> {
    let (scheme, rest) = url.trim().split_once(':')?;
    scheme.eq_ignore_ascii_case("odbc").then_some(rest)
}

impl Address {
    pub fn parse(url: &str) -> Result<Self, &'static str> {
        let wrong = "`url` is odbc: and a connection string, such as odbc:DSN=erp;UID=me. \
                     A value with a semicolon goes in braces, where }} stands for }";
        let text = connection_string(url).filter(|it| !it.contains('\0') && it.len() <= LONGEST);
        let text = text.ok_or(wrong)?;
        let address = Self { text: text.into(), pairs: pairs(text).ok_or(wrong)? };
        let names_one = ["dsn", "driver", "filedsn"].iter().any(|key| address.has(key));
        names_one.then_some(address).ok_or("`url` names neither a DSN nor a Driver")
    }

    pub fn has(&self, key: &str) -> bool {
        self.pairs.iter().any(|pair| pair.0.eq_ignore_ascii_case(key))
    }

    pub fn public(&self) -> String {
        let shown = self.pairs.iter().filter(|pair| PUBLIC.contains(&&*pair.0.to_lowercase()));
        format!(
            "odbc:{}",
            Vec::from_iter(shown.map(|(key, value)| format!("{key}={value}"))).join(";")
        )
    }

    /// A driver's message without the secrets that it may quote. The host knows only the usual keys.
    pub fn conceal(&self, message: String) -> String {
        let is_secret = |key: &str| SECRET.iter().any(|it| key.to_lowercase().contains(it));
        let secrets = self.pairs.iter().filter(|(key, value)| is_secret(key) && value.len() > 3);
        secrets.fold(message, |message, (_, secret)| message.replace(secret, "***"))
    }
}

fn pairs(mut text: &str) -> Option<Vec<(String, String)>> {
    let mut pairs = Vec::new();
    loop {
        text = text.trim_start_matches([';', ' ']);
        if text.is_empty() {
            return Some(pairs);
        }
        let (key, rest) = text.split_once('=').filter(|(key, _)| !key.contains(';'))?;
        let (value, rest) = match rest.trim_start().strip_prefix('{') {
            Some(inside) => braced(inside)?,
            None => rest.split_once(';').map_or((rest.into(), ""), |(it, rest)| (it.into(), rest)),
        };
        pairs.push((key.trim().to_owned(), value));
        text = rest;
    }
}

/// The value up to its closing brace, and what follows it.
fn braced(mut text: &str) -> Option<(String, &str)> {
    let mut value = String::new();
    loop {
        let (piece, rest) = text.split_once('}')?;
        value.push_str(piece);
        let Some(more) = rest.strip_prefix('}') else {
            return matches!(rest.trim_start().chars().next(), None | Some(';'))
                .then_some((value, rest));
        };
        value.push('}');
        text = more;
    }
}
