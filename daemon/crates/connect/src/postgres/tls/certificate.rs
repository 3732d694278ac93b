//! One X.509 certificate, of any version: its key, its signature and its names.

use aws_lc_rs::digest;
use rustls::pki_types::SignatureVerificationAlgorithm;
use std::fmt;
use std::net::IpAddr;
use x509_cert::TbsCertificate;
use x509_cert::der::asn1::{AnyRef, BitStringRef};
use x509_cert::der::oid::AssociatedOid;
use x509_cert::der::oid::db::{rfc4519, rfc5912};
use x509_cert::der::{self, Decode, Encode, Reader, SliceReader};
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::ext::pkix::name::GeneralName;

pub(super) type Algorithms<'a> = &'a [&'static dyn SignatureVerificationAlgorithm];

/// Why the server is not believed.
#[derive(Debug)]
pub(super) enum Doubt {
    /// libpq would not believe it either.
    Wrong(String),
    /// It uses something that Longshore cannot check.
    Unchecked(String),
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Wrong(why) | Self::Unchecked(why)) = self;
        f.write_str(why)
    }
}

impl std::error::Error for Doubt {}

impl From<der::Error> for Doubt {
    fn from(error: der::Error) -> Self {
        Self::Unchecked(format!("a certificate or revocation list is malformed: {error}"))
    }
}

/// Bytes, and a signature on them.
#[derive(Debug, PartialEq)]
pub(super) struct Signed {
    pub content: Vec<u8>,
    algorithm: Vec<u8>,
    signature: Vec<u8>,
}

impl Signed {
    pub fn parse(bytes: &[u8]) -> der::Result<Self> {
        let mut reader = SliceReader::new(bytes)?;
        let signed = reader.sequence(|fields| {
            Ok(Self {
                content: fields.tlv_bytes()?.into(),
                algorithm: AnyRef::decode(fields)?.value().into(),
                signature: BitStringRef::decode(fields)?.raw_bytes().into(),
            })
        })?;
        reader.finish(signed)
    }

    pub fn check(&self, signer: &Certificate, algorithms: Algorithms) -> Result<(), Doubt> {
        let named = algorithms.iter().filter(|it| *it.signature_alg_id() == *self.algorithm);
        signer.check_signature(&named.copied().collect::<Vec<_>>(), &self.content, &self.signature)
    }
}

#[derive(Debug, PartialEq)]
pub(super) struct Certificate {
    pub der: Vec<u8>,
    pub signed: Signed,
    pub fields: TbsCertificate,
    /// The encoded public key, with its algorithm.
    pub key: Vec<u8>,
}

impl Certificate {
    pub fn parse(der: &[u8]) -> Result<Self, Doubt> {
        let signed = Signed::parse(der)?;
        let fields = TbsCertificate::from_der(&signed.content)?;
        let key = fields.subject_public_key_info.to_der()?;
        Ok(Self { der: der.into(), signed, fields, key })
    }

    pub fn extension<'a, T: Decode<'a> + AssociatedOid>(&'a self) -> Result<Option<T>, Doubt> {
        Ok(self.fields.get::<T>()?.map(|(_, value)| value))
    }

    pub fn is_self_issued(&self) -> bool {
        self.fields.subject == self.fields.issuer
    }

    pub fn wrong(&self, why: &str) -> Doubt {
        Doubt::Wrong(format!("{self} {why}"))
    }

    /// Checks that this certificate's key made `signature`, by one of `algorithms`.
    pub fn check_signature(
        &self,
        algorithms: Algorithms,
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), Doubt> {
        let info = &self.fields.subject_public_key_info;
        let (kind, key) = (info.algorithm.to_der()?, info.subject_public_key.raw_bytes());
        let kind = AnyRef::from_der(&kind)?.value();
        match algorithms.iter().find(|algorithm| *algorithm.public_key_alg_id() == *kind) {
            Some(algorithm) => (algorithm.verify_signature(key, message, signature))
                .map_err(|_| self.wrong("did not make the signature that it is said to have made")),
            None => {
                Err(Doubt::Unchecked(format!("{self} signs by an algorithm that Longshore lacks")))
            }
        }
    }

    /// Whether it is for `host`. The common name counts only with `by_common_name`, and only where
    /// no alternative name is of the host's kind: a DNS name, or an address.
    pub fn names(&self, host: &str, by_common_name: bool) -> Result<bool, Doubt> {
        let address = host.parse::<IpAddr>().ok().map(|address| match address {
            IpAddr::V4(address) => address.octets().to_vec(),
            IpAddr::V6(address) => address.octets().to_vec(),
        });
        let mut by_common_name = by_common_name;
        for name in self.extension::<SubjectAltName>()?.map_or(Vec::new(), |names| names.0) {
            let (fits, is_of_kind) = match name {
                GeneralName::DnsName(name) => (covers(name.as_bytes(), host), address.is_none()),
                GeneralName::IpAddress(own) => {
                    (address.as_deref() == Some(own.as_bytes()), address.is_some())
                }
                _ => continue,
            };
            if fits {
                return Ok(true);
            }
            by_common_name &= !is_of_kind;
        }
        let mut parts = self.fields.subject.0.iter().flat_map(|part| part.0.iter());
        let common = parts.find(|part| part.oid == rfc4519::CN).filter(|_| by_common_name);
        Ok(common.is_some_and(|name| covers(name.value.value(), host)))
    }

    /// The `tls-server-end-point` of RFC 5929: its hash, by its signature's own hash function or
    /// by SHA-256 where that one is weaker.
    pub fn binding(&self) -> Option<Vec<u8>> {
        use rfc5912::*;
        let signature = &self.fields.signature;
        let function = match signature.oid {
            MD_5_WITH_RSA_ENCRYPTION
            | SHA_1_WITH_RSA_ENCRYPTION
            | SHA_256_WITH_RSA_ENCRYPTION
            | ECDSA_WITH_SHA_256 => &digest::SHA256,
            SHA_384_WITH_RSA_ENCRYPTION | ECDSA_WITH_SHA_384 => &digest::SHA384,
            SHA_512_WITH_RSA_ENCRYPTION | ECDSA_WITH_SHA_512 => &digest::SHA512,
            _ => return None,
        };
        Some(digest::digest(function, &self.der).as_ref().into())
    }
}

impl fmt::Display for Certificate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A name that cannot be spelled gives an error here, which would be a panic further up.
        let mut subject = String::new();
        _ = fmt::write(&mut subject, format_args!("{}", self.fields.subject));
        write!(f, "the certificate {subject:?}")
    }
}

/// A `*` at the start of the pattern stands for one whole label.
fn covers(pattern: &[u8], host: &str) -> bool {
    match (pattern.strip_prefix(b"*."), host.split_once('.')) {
        (Some(domain), Some((label, rest))) => {
            !label.is_empty() && !rest.is_empty() && domain.eq_ignore_ascii_case(rest.as_bytes())
        }
        _ => pattern.eq_ignore_ascii_case(host.as_bytes()),
    }
}
