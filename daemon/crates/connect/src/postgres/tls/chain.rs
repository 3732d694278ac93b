//! The chain from the server's certificate up to a trusted root, by OpenSSL's rules.
//!
//! rustls has a checker, but its rules are the web's. It refuses what PostgreSQL's manual has people
//! make, such as X.509 version 1 and a server that is its own authority. And it takes any
//! certificate in the root file for a root, even one that has expired.

use super::certificate::{Algorithms, Certificate, Doubt};
use rustls::RootCertStore;
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::ParsedCertificate;
use x509_cert::Version;
use x509_cert::der::Decode;
use x509_cert::der::asn1::BitStringRef;
use x509_cert::der::oid::ObjectIdentifier;
use x509_cert::der::oid::db::rfc5280::*;
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::{BasicConstraints, ExtendedKeyUsage, KeyUsage};

const LONGEST_CHAIN: usize = 10;

/// Netscape's forerunner of the extended key usage.
const CERTIFICATE_TYPE: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.16.840.1.113730.1.1");

/// The extensions that may be critical. libpq asks for no policy, so those about policies bind
/// nothing.
const UNDERSTOOD: [ObjectIdentifier; 11] = [
    ID_CE_BASIC_CONSTRAINTS,
    ID_CE_KEY_USAGE,
    ID_CE_EXT_KEY_USAGE,
    ID_CE_SUBJECT_ALT_NAME,
    ID_CE_NAME_CONSTRAINTS,
    ID_CE_CRL_DISTRIBUTION_POINTS,
    ID_CE_CERTIFICATE_POLICIES,
    ID_CE_POLICY_CONSTRAINTS,
    ID_CE_POLICY_MAPPINGS,
    ID_CE_INHIBIT_ANY_POLICY,
    CERTIFICATE_TYPE,
];

/// The server's certificate comes first, and each is signed by the next. The last is in the root
/// file, and is its own issuer.
pub(super) struct Chain<'a>(pub Vec<&'a Certificate>);

impl<'a> Chain<'a> {
    /// `sent` are the other certificates from the server.
    pub fn build(
        own: &'a Certificate,
        sent: &'a [Certificate],
        roots: &'a [Certificate],
        now: UnixTime,
        algorithms: Algorithms,
    ) -> Result<Self, Doubt> {
        check_alone(own, now)?;
        check_server(own)?;
        let (mut chain, mut last) = (vec![own], own);
        let is_root = |it: &Certificate| it.is_self_issued() && roots.contains(it);
        while !is_root(last) {
            let mut doubt = last.wrong("is not from an authority in sslrootcert");
            let is_named = |it: &&Certificate| it.fields.subject == last.fields.issuer;
            let mut named = roots.iter().chain(sent).filter(is_named);
            let issuer = named.find(|issuer| {
                let check = || {
                    last.signed.check(issuer, algorithms)?;
                    check_alone(issuer, now)?;
                    check_authority(issuer, is_root(issuer), chain.len() - 1)
                };
                chain.len() < LONGEST_CHAIN
                    && !chain.contains(issuer)
                    && check().map_err(|why| doubt = why).is_ok()
            });
            last = issuer.ok_or(doubt)?;
            chain.push(last);
        }
        let chain = Self(chain);
        if chain.limits_names() {
            chain.check_name_limits(now, algorithms).map_err(|error| {
                Doubt::Unchecked(format!(
                    "{own} may break its authority's name constraints: {error}"
                ))
            })?;
        }
        Ok(chain)
    }

    /// Whether an authority may vouch for some names only.
    pub fn limits_names(&self) -> bool {
        self.0[1..]
            .iter()
            .flat_map(|it| extensions(it))
            .any(|it| it.extn_id == ID_CE_NAME_CONSTRAINTS)
    }

    /// Leaves name constraints to rustls, which checks them against the alternative names.
    fn check_name_limits(
        &self,
        now: UnixTime,
        algorithms: Algorithms,
    ) -> Result<(), rustls::Error> {
        let all: Vec<_> = self.0.iter().map(|it| CertificateDer::from(&*it.der)).collect();
        let (last, mut root) = (all.len() - 1, RootCertStore::empty());
        root.add(all[last].clone())?;
        let own = ParsedCertificate::try_from(&all[0])?;
        verify_server_cert_signed_by_trust_anchor(&own, &root, &all[1..last], now, algorithms)
    }
}

fn extensions(certificate: &Certificate) -> &[Extension] {
    certificate.fields.extensions.as_deref().unwrap_or_default()
}

/// What must hold of every certificate in the chain.
fn check_alone(certificate: &Certificate, now: UnixTime) -> Result<(), Doubt> {
    let validity = certificate.fields.validity;
    if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
        return Err(certificate.wrong(&format!("is not valid before {}", validity.not_before)));
    }
    if now.as_secs() >= validity.not_after.to_unix_duration().as_secs() {
        return Err(certificate.wrong(&format!("expired at {}", validity.not_after)));
    }
    let is_unknown = |it: &&Extension| it.critical && !UNDERSTOOD.contains(&it.extn_id);
    if let Some(Extension { extn_id, .. }) = extensions(certificate).iter().find(is_unknown) {
        return Err(Doubt::Unchecked(format!(
            "{certificate} has the critical extension {extn_id}"
        )));
    }
    match certificate.extension::<ExtendedKeyUsage>()? {
        Some(uses) if !uses.0.contains(&ID_KP_SERVER_AUTH) => {
            Err(certificate.wrong("is not for servers"))
        }
        _ => Ok(()),
    }
}

fn check_server(own: &Certificate) -> Result<(), Doubt> {
    const SERVER_BIT: u8 = 0x40;
    let is_for_tls =
        |it: KeyUsage| it.digital_signature() || it.key_encipherment() || it.key_agreement();
    let kind = extensions(own).iter().find(|it| it.extn_id == CERTIFICATE_TYPE);
    let kind = kind.map(|it| BitStringRef::from_der(it.extn_value.as_bytes())).transpose()?;
    let is_for_servers = |it: BitStringRef| it.raw_bytes().first().unwrap_or(&0) & SERVER_BIT != 0;
    if own.extension::<KeyUsage>()?.is_none_or(is_for_tls) && kind.is_none_or(is_for_servers) {
        return Ok(());
    }
    Err(own.wrong("is not for servers"))
}

/// `below` counts the authorities between this one and the server.
fn check_authority(issuer: &Certificate, is_root: bool, below: usize) -> Result<(), Doubt> {
    let usage = issuer.extension::<KeyUsage>()?;
    let is_authority = match issuer.extension::<BasicConstraints>()? {
        Some(it) => it.ca && it.path_len_constraint.is_none_or(|most| below <= most.into()),
        // Old roots do not say that they are authorities.
        None => is_root && (issuer.fields.version == Version::V1 || usage.is_some()),
    };
    if is_authority && usage.is_none_or(|usage| usage.key_cert_sign()) {
        return Ok(());
    }
    Err(issuer.wrong("may not vouch for this server"))
}
