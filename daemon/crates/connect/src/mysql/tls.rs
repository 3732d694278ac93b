//! TLS, by MySQL's `ssl-mode`.

use super::Params;
use crate::{Error, Result};
use mysql_async::{ClientIdentity, SslOpts};
use std::net::IpAddr;

/// The driver forgives a wrong name only if the text of rustls's error has this word. That text
/// quotes the name that was expected, so this is the name to expect where any will do.
const ANY_NAME: &str = "NotValidForName";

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

    /// The files are read each time, so that they may be renewed under a run.
    pub fn settings(self, params: &Params) -> Result<Option<SslOpts>> {
        let read = |key: &str| {
            let unreadable = |path, why| Error::lasting(format!("cannot read {key} {path}: {why}"));
            (params.get(key).map(|it| std::fs::read(it).map_err(|why| unreadable(it, why))))
                .transpose()
        };
        let settings = match self {
            Self::Disabled => return Ok(None),
            Self::Preferred | Self::Required => {
                SslOpts::default().with_danger_accept_invalid_certs(true)
            }
            Self::VerifyCa | Self::VerifyIdentity => {
                let roots = read("ssl-ca")?.map_or_else(system_roots, |file| vec![file]);
                let settings = SslOpts::default()
                    .with_disable_built_in_roots(!roots.is_empty())
                    .with_root_certs(roots.into_iter().map(Into::into).collect());
                let takes_any_name = self == Self::VerifyCa;
                settings
                    .with_danger_skip_domain_validation(takes_any_name)
                    .with_danger_tls_hostname_override(takes_any_name.then_some(ANY_NAME))
            }
        };
        let identity = read("ssl-cert")?.zip(read("ssl-key")?);
        let identity = identity.map(|(chain, key)| ClientIdentity::new(chain.into(), key.into()));
        Ok(Some(settings.with_client_identity(identity)))
    }
}

/// The driver gives up at the first authority that it cannot read, so those are left out.
fn system_roots() -> Vec<Vec<u8>> {
    let all = rustls_native_certs::load_native_certs().certs.into_iter();
    let usable = all.filter(|it| rustls::RootCertStore::empty().add(it.clone()).is_ok());
    usable.map(|it| it.to_vec()).collect()
}
