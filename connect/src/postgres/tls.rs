//! TLS, checked as strictly as libpq checks it for each `sslmode`.

use super::Params;
use crate::{Error, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;
use tokio_postgres_rustls::MakeRustlsConnect;

pub fn connector(params: &Params) -> Result<MakeRustlsConnect> {
    #[allow(deprecated, reason = "it lacks only post-quantum key exchange, and builds in seconds")]
    let provider = Arc::new(crypto::ring::default_provider());
    let mode = params.ssl_mode();
    let root_file =
        params.file("sslrootcert", ".postgresql/root.crt").filter(|path| path != "system");
    let roots = match (mode, root_file) {
        ("require" | "verify-ca" | "verify-full", Some(path)) => Some(certificates(&path)?),
        ("verify-full", None) => Some(rustls_native_certs::load_native_certs().certs),
        // Any public authority would vouch for any server, if the name is not checked.
        ("verify-ca", None) => {
            return Err(Error::lasting("sslmode=verify-ca needs sslrootcert=FILE"));
        }
        _ => None,
    };
    let algorithms = provider.signature_verification_algorithms;
    let verifier = Verifier { roots, checks_name: mode == "verify-full", algorithms };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .expect("the provider supports its own default versions")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let own = params.file("sslcert", ".postgresql/postgresql.crt").filter(|_| mode != "disable");
    let config = match own {
        Some(certificate) => {
            let key =
                params.file("sslkey", ".postgresql/postgresql.key").unwrap_or(certificate.clone());
            let key_der =
                PrivateKeyDer::from_pem_file(&key).map_err(|error| unusable(&key, error))?;
            (builder.with_client_auth_cert(certificates(&certificate)?, key_der))
                .map_err(|error| unusable(&certificate, error))?
        }
        None => builder.with_no_client_auth(),
    };
    Ok(MakeRustlsConnect::new(config))
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect)
        .map_err(|error| unusable(path, error))
}

fn unusable(path: &Path, error: impl Display) -> Error {
    Error::lasting(format!("cannot use {}: {error}", path.display()))
        .advise("Name a readable PEM file.")
}

#[derive(Debug)]
struct Verifier {
    /// With none, the connection is encrypted but the server is not identified.
    roots: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let parsed = rustls::server::ParsedCertificate::try_from(own)?;
            // A self-signed server certificate is commonly given as its own root.
            if !roots.contains(own) {
                let mut store = RootCertStore::empty();
                store.add_parsable_certificates(roots.iter().cloned());
                let algorithms = self.algorithms.all;
                rustls::client::verify_server_cert_signed_by_trust_anchor(
                    &parsed, &store, chain, now, algorithms,
                )?;
            }
            if self.checks_name {
                rustls::client::verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
