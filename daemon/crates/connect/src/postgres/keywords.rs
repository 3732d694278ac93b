//! The connection keywords of libpq 18: the variable behind each, and the values that it takes here.

use Takes::*;

pub(super) struct Keyword {
    pub name: &'static str,
    /// The environment variable that stands for it, or empty if there is none.
    pub variable: &'static str,
    pub takes: Takes,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Takes {
    Text,
    Path,
    Number,
    OneOf(&'static [&'static str]),
    /// One of [`TLS_VERSIONS`], in any letter case.
    TlsVersion,
    /// Only the listed values, since Longshore lacks what the others ask for. The text says what.
    Only(&'static [&'static str], &'static str),
}

/// Oldest first.
pub(super) const TLS_VERSIONS: [&str; 4] = ["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"];

const SSL_MODES: &[&str] = &["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];
const SESSIONS: &[&str] =
    &["any", "read-write", "read-only", "primary", "standby", "prefer-standby"];
const NO_OAUTH: Takes = Only(&[""], "OAuth");
const NO_SCRAM_KEYS: Takes = Only(&[""], "logging on by SCRAM keys; give a password");

const fn keyword(name: &'static str, variable: &'static str, takes: Takes) -> Keyword {
    Keyword { name, variable, takes }
}

/// A public URL has its parameters in this order.
pub(super) const KEYWORDS: &[Keyword] = &[
    keyword("host", "PGHOST", Text),
    keyword("port", "PGPORT", Text),
    keyword("dbname", "PGDATABASE", Text),
    keyword("user", "PGUSER", Text),
    keyword("password", "PGPASSWORD", Text),
    keyword("passfile", "PGPASSFILE", Path),
    keyword("options", "PGOPTIONS", Text),
    keyword("application_name", "PGAPPNAME", Text),
    keyword("connect_timeout", "PGCONNECT_TIMEOUT", Number),
    keyword("target_session_attrs", "PGTARGETSESSIONATTRS", OneOf(SESSIONS)),
    keyword("channel_binding", "PGCHANNELBINDING", OneOf(&["disable", "prefer", "require"])),
    keyword("sslmode", "PGSSLMODE", OneOf(SSL_MODES)),
    keyword("sslrootcert", "PGSSLROOTCERT", Path),
    keyword("sslcert", "PGSSLCERT", Path),
    keyword("sslkey", "PGSSLKEY", Path),
    keyword("sslcrl", "PGSSLCRL", Path),
    keyword("sslcrldir", "PGSSLCRLDIR", Path),
    keyword("sslcertmode", "PGSSLCERTMODE", OneOf(&["disable", "allow", "require"])),
    keyword("sslnegotiation", "PGSSLNEGOTIATION", OneOf(&["postgres", "direct"])),
    keyword("sslsni", "PGSSLSNI", Text),
    keyword("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", TlsVersion),
    keyword("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", TlsVersion),
    keyword("service", "PGSERVICE", Text),
    keyword("hostaddr", "PGHOSTADDR", Text),
    keyword("load_balance_hosts", "PGLOADBALANCEHOSTS", OneOf(&["disable", "random"])),
    keyword("requirepeer", "PGREQUIREPEER", Text),
    keyword("require_auth", "PGREQUIREAUTH", Text),
    keyword("fallback_application_name", "", Text),
    keyword("keepalives", "", Number),
    keyword("keepalives_idle", "", Number),
    keyword("keepalives_interval", "", Number),
    keyword("keepalives_count", "", Number),
    keyword("tcp_user_timeout", "", Number),
    // These have no effect. The session is in UTF-8 and speaks protocol 3.0, TLS is never
    // compressed, and a server that asks for GSSAPI is refused.
    keyword("client_encoding", "PGCLIENTENCODING", Text),
    keyword("max_protocol_version", "PGMAXPROTOCOLVERSION", OneOf(&["3.0", "3.2", "latest"])),
    keyword("sslcompression", "PGSSLCOMPRESSION", Text),
    keyword("krbsrvname", "PGKRBSRVNAME", Text),
    keyword("gsslib", "PGGSSLIB", Text),
    keyword("gssdelegation", "PGGSSDELEGATION", Text),
    keyword("gssencmode", "PGGSSENCMODE", Only(&["disable", "prefer"], "GSSAPI; use TLS")),
    keyword("min_protocol_version", "PGMINPROTOCOLVERSION", Only(&["3.0"], "a protocol past 3.0")),
    keyword("replication", "", Only(&["", "0", "false", "off", "no"], "replication sessions")),
    keyword("sslpassword", "", Only(&[""], "encrypted keys; decrypt the key with openssl pkey")),
    keyword("sslkeylogfile", "", Only(&[""], "logging TLS keys")),
    keyword("scram_client_key", "", NO_SCRAM_KEYS),
    keyword("scram_server_key", "", NO_SCRAM_KEYS),
    keyword("oauth_issuer", "", NO_OAUTH),
    keyword("oauth_client_id", "", NO_OAUTH),
    keyword("oauth_client_secret", "", NO_OAUTH),
    keyword("oauth_scope", "", NO_OAUTH),
];

impl Keyword {
    pub fn named(name: &str) -> Option<&'static Self> {
        KEYWORDS.iter().find(|keyword| keyword.name == name)
    }

    /// The error never quotes the value.
    pub fn check(&self, value: &str) -> Result<(), String> {
        let name = match self.variable {
            "" => self.name.to_owned(),
            variable => format!("{} (or {variable})", self.name),
        };
        match self.takes {
            _ if value.contains('\0') => Err(format!("{name} holds a zero byte")),
            Number if value.trim().parse::<i32>().is_err() => {
                Err(format!("{name} is a whole number"))
            }
            OneOf(words) if !words.contains(&value) => {
                Err(format!("{name} is one of {}", words.join(", ")))
            }
            TlsVersion if !value.is_empty() && tls_version(value).is_none() => {
                Err(format!("{name} is one of {}", TLS_VERSIONS.join(", ")))
            }
            Only(words, lacking) if !words.contains(&value) => {
                Err(format!("{name} cannot be followed: Longshore does not support {lacking}"))
            }
            _ => Ok(()),
        }
    }
}

/// Its place in [`TLS_VERSIONS`].
pub(super) fn tls_version(name: &str) -> Option<usize> {
    TLS_VERSIONS.iter().position(|version| version.eq_ignore_ascii_case(name))
}
