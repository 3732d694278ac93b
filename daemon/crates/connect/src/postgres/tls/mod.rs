//! TLS, with the files and the checks that libpq has for each `sslmode`.

mod certificate;
mod chain;
mod identity;
mod pem;
mod revocation;
mod verifier;

use super::failure::Failure;
use super::params::{Host, Params};
use crate::{Error, Result};
use certificate::{Certificate, Doubt};
use identity::Identity;
use rustls::pki_types::ServerName;
use rustls::{AlertDescription, CertificateError, ClientConfig, version};
use std::fmt::Display;
use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;
use verifier::Verifier;

const PROTOCOL: &[u8] = b"postgresql";

/// A socket, with or without TLS on it.
pub(super) trait Io: AsyncRead + AsyncWrite + Unpin + Send + Sync {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send + Sync> Io for T {}

/// The TLS settings for one host.
pub(super) struct Tls {
    connector: TlsConnector,
    name: ServerName<'static>,
    identity: Arc<Identity>,
    /// No request for TLS went first, so only the handshake can show that this is PostgreSQL.
    is_direct: bool,
    /// libpq would take a version that is too old for Longshore.
    allows_old_versions: bool,
}

impl Tls {
    /// The files are read each time, so that they may be renewed under a run.
    pub fn new(params: &Params, host: &Host) -> Result<Self> {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let verifier = Verifier::new(params, host, provider.signature_verification_algorithms)?;
        let identity = Arc::new(Identity::new(params, &provider)?);
        let (oldest, newest) = params.tls_versions();
        let versions = [(2, &version::TLS12), (3, &version::TLS13)].into_iter();
        let versions = versions.filter(|(digit, _)| (oldest..=newest).contains(digit));
        let mut config = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&versions.map(|(_, version)| version).collect::<Vec<_>>())
            .map_err(|error| Error::lasting(error.to_string()))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_client_cert_resolver(identity.clone());
        config.alpn_protocols = vec![PROTOCOL.into()];
        config.enable_sni = params.get("sslsni").is_none_or(|on| on.starts_with('1'));
        // This name is only for SNI, since `Verifier` checks the host. rustls sends no SNI for an
        // address, so one stands in where there is no name.
        let name = host.name.and_then(|name| ServerName::try_from(name.to_owned()).ok());
        Ok(Self {
            connector: Arc::new(config).into(),
            name: name.unwrap_or(Ipv4Addr::UNSPECIFIED.into()),
            identity,
            is_direct: params.is_direct(),
            allows_old_versions: oldest < 2,
        })
    }

    pub fn has_sent_certificate(&self) -> bool {
        self.identity.is_sent()
    }

    /// Gives the secured stream, and the channel binding for it.
    pub async fn shake_hands(
        &self,
        socket: Box<dyn Io>,
    ) -> Result<(Box<dyn Io>, Option<Vec<u8>>), Failure> {
        let stream = self.connector.connect(self.name.clone(), socket).await;
        let stream = stream.map_err(|error| self.failure_of(&error))?;
        let (_, session) = stream.get_ref();
        if self.is_direct && session.alpn_protocol() != Some(PROTOCOL) {
            return Err(Failure::refused("the server does not support sslnegotiation=direct"));
        }
        let own = session.peer_certificates().and_then(<[_]>::first);
        let binding = own.and_then(|der| Certificate::parse(der).ok()?.binding());
        Ok((Box::new(stream), binding))
    }

    /// `sslmode=prefer` may fall back to no TLS only where libpq's handshake would have failed too.
    /// OpenSSL has more algorithms than rustls, so a lack of shared ones is no reason to fall back.
    fn failure_of(&self, error: &io::Error) -> Failure {
        use rustls::Error::{AlertReceived, InvalidCertificate, PeerIncompatible};
        use rustls::PeerIncompatible::*;
        let failed = |why: &dyn Display| format!("the TLS handshake failed: {why}");
        let Some(error) = error.get_ref().and_then(|it| it.downcast_ref::<rustls::Error>()) else {
            return Failure { may_switch: true, ..Failure::unreachable(failed(error)) };
        };
        let doubt = match error {
            InvalidCertificate(CertificateError::Other(other)) => other.0.downcast_ref::<Doubt>(),
            _ => None,
        };
        let fails_anywhere = match error {
            InvalidCertificate(_) => matches!(doubt, Some(Doubt::Wrong(_))),
            AlertReceived(AlertDescription::ProtocolVersion)
            | PeerIncompatible(
                ServerDoesNotSupportTls12Or13 | ServerTlsVersionIsDisabledByOurConfig,
            ) => !self.allows_old_versions,
            AlertReceived(
                AlertDescription::HandshakeFailure | AlertDescription::InsufficientSecurity,
            )
            | PeerIncompatible(_) => false,
            _ => true,
        };
        let error = Error::lasting(doubt.map_or_else(|| failed(error), |doubt| failed(doubt)));
        if fails_anywhere {
            return Failure { may_switch: true, ..error.into() };
        }
        let advice = "Give the server a current certificate and current ciphers, or choose to go \
                      without TLS by sslmode=disable.";
        error.advise(advice).into()
    }
}
