//! TLS, by MySQL's `ssl-mode`.

use super::params::{Mode, Params};
use crate::{Error, Result};
use mysql_async::{ClientIdentity, SslOpts};

/// The driver forgives a wrong name only if the text of rustls's error has this word. That text
/// quotes the name that was expected, so this is the name to expect where any will do.
const ANY_NAME: &str = "NotValidForName";

impl Mode {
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
