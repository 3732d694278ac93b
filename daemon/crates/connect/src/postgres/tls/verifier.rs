//! What is asked of the server's certificate: nothing, a trusted chain, or the host's name too.

use super::certificate::{Certificate, Doubt};
use super::chain::Chain;
use super::pem::pem_file;
use super::revocation::{self, List};
use crate::postgres::params::{Host, Params};
use crate::{Error, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, OtherError, SignatureScheme};
use std::sync::Arc;

#[derive(Debug)]
pub(super) struct Verifier {
    /// With none, the connection is encrypted but the server is not identified.
    roots: Option<Vec<Certificate>>,
    revocations: Option<Vec<List>>,
    /// The name that the certificate must have.
    host: Option<String>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    /// Where there is a root file, the chain is checked whatever the `sslmode`.
    pub fn new(
        params: &Params,
        host: &Host,
        algorithms: WebPkiSupportedAlgorithms,
    ) -> Result<Self> {
        let mode = params.ssl_mode();
        let lacks_roots = |what: &str| {
            Error::lasting(format!("{what} needs a root certificate to check the server's against"))
                .advise(
                    "Add sslrootcert=FILE, or put the file at ~/.postgresql/root.crt. For a public \
                     authority, use sslrootcert=system with sslmode=verify-full.",
                )
        };
        let roots = match params.file("sslrootcert") {
            _ if params.trusts_system() => Some(rustls_native_certs::load_native_certs().certs),
            Some(path) => Some(pem_file::<CertificateDer>(params, &path, "certificate")?),
            None if mode.starts_with("verify") => {
                return Err(lacks_roots(&format!("sslmode={mode}")));
            }
            None if params.get("sslcrl").or(params.get("sslcrldir")).is_some() => {
                return Err(lacks_roots("sslcrl or sslcrldir"));
            }
            None => None,
        };
        let host = match (mode, host.name) {
            ("verify-full", Some(name)) => Some(name.to_owned()),
            ("verify-full", None) => {
                return Err(Error::lasting("sslmode=verify-full needs a host beside hostaddr"));
            }
            _ => None,
        };
        let revocations = if roots.is_some() { List::all_of(params)? } else { None };
        Ok(Self { roots: roots.as_deref().map(readable), revocations, host, algorithms })
    }

    fn check(&self, own: &[u8], sent: &[CertificateDer], now: UnixTime) -> Result<(), Doubt> {
        let Some(roots) = &self.roots else { return Ok(()) };
        let (own, sent) = (Certificate::parse(own)?, readable(sent));
        let chain = Chain::build(&own, &sent, roots, now, self.algorithms.all)?;
        if let Some(lists) = &self.revocations {
            revocation::check(&chain, lists, now, self.algorithms.all)?;
        }
        match &self.host {
            // A common name would slip past the constraints, which are checked for other names only.
            Some(host) if !own.names(host, !chain.limits_names())? => {
                Err(own.wrong(&format!("is not for the host {host}")))
            }
            _ => Ok(()),
        }
    }
}

/// Leaves out the certificates that cannot be parsed, since the chain may not need them.
fn readable(all: &[CertificateDer]) -> Vec<Certificate> {
    all.iter().filter_map(|der| Certificate::parse(der).ok()).collect()
}

impl From<Doubt> for rustls::Error {
    fn from(doubt: Doubt) -> Self {
        CertificateError::Other(OtherError(Arc::new(doubt))).into()
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        sent: &[CertificateDer],
        _: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        self.check(own, sent, now)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let named = self.algorithms.mapping.iter().find(|(scheme, _)| *scheme == signed.scheme);
        let algorithms = named.map_or(&[][..], |(_, algorithms)| algorithms);
        Certificate::parse(own)?.check_signature(algorithms, message, signed.signature())?;
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let key = Certificate::parse(own)?.key.into();
        verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
