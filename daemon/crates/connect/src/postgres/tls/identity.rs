//! The client's own certificate and key.

use super::certificate::Certificate;
use super::pem::{pem_file, unusable};
use crate::Result;
use crate::postgres::Params;
use rustls::SignatureScheme;
use rustls::client::ResolvesClientCert;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use rustls::sign::CertifiedKey;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(Debug, Default)]
pub(super) struct Identity {
    own: Option<Arc<CertifiedKey>>,
    is_sent: AtomicBool,
}

impl Identity {
    pub fn new(params: &Params, provider: &CryptoProvider) -> Result<Self> {
        let wanted = params.get("sslcertmode") != Some("disable");
        let Some(path) = params.file("sslcert").filter(|_| wanted) else {
            return Ok(Self::default());
        };
        let chain: Vec<CertificateDer> = pem_file(params, &path, "certificate")?;
        let key_path = params.file("sslkey").unwrap_or(path.clone());
        let key = provider.key_provider.load_private_key(private_key(params, &key_path)?);
        let key = key.map_err(|error| unusable(&key_path, error))?;
        // rustls would make this check itself, but not for a certificate of X.509 version 1.
        let certified = Certificate::parse(&chain[0]).map_err(|error| unusable(&path, error))?;
        if key.public_key().is_some_and(|public| *public != *certified.key) {
            return Err(unusable(&key_path, format!("it is not the key of {}", path.display())));
        }
        Ok(Self { own: Some(Arc::new(CertifiedKey::new(chain, key))), is_sent: false.into() })
    }

    pub fn is_sent(&self) -> bool {
        self.is_sent.load(Relaxed)
    }
}

fn private_key(params: &Params, path: &Path) -> Result<PrivateKeyDer<'static>> {
    let (bytes, metadata) = params.read(path).map_err(|error| unusable(path, error))?;
    if String::from_utf8_lossy(&bytes).contains("ENCRYPTED") {
        return Err(unusable(path, "Longshore does not support encrypted keys")
            .advise("Decrypt it with openssl pkey, into a file that only this user can read."));
    }
    let key = PrivateKeyDer::from_pem_slice(&bytes).ok().or_else(|| bytes.try_into().ok());
    let key = key.ok_or_else(|| unusable(path, "it holds no private key; name one with sslkey"))?;
    // Root may share a key with a group.
    if metadata.mode() & if metadata.uid() == 0 { 0o037 } else { 0o077 } != 0 {
        return Err(unusable(path, "others can read this key").advise("Use chmod 600 on it."));
    }
    Ok(key)
}

impl ResolvesClientCert for Identity {
    fn resolve(&self, _: &[&[u8]], schemes: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        let own = self.own.clone().filter(|own| own.key.choose_scheme(schemes).is_some());
        self.is_sent.store(own.is_some(), Relaxed);
        own
    }

    fn has_certs(&self) -> bool {
        self.own.is_some()
    }
}
