//! Revocation lists. Once there is one, every certificate of the chain needs its issuer's.

use super::certificate::{Algorithms, Certificate, Doubt, Signed};
use super::chain::Chain;
use super::pem::{pem_file, unusable};
use crate::Result;
use crate::postgres::Params;
use rustls::pki_types::{CertificateRevocationListDer, UnixTime};
use std::path::{Path, PathBuf};
use x509_cert::crl::RevokedCert;
use x509_cert::der::asn1::AnyRef;
use x509_cert::der::{self, Reader, SliceReader, TagMode, TagNumber};
use x509_cert::ext::Extensions;
use x509_cert::ext::pkix::KeyUsage;
use x509_cert::name::Name;
use x509_cert::time::Time;

#[derive(Debug)]
pub(super) struct List {
    signed: Signed,
    issuer: Name,
    /// In seconds since 1970.
    issued: u64,
    due: Option<u64>,
    revoked: Vec<RevokedCert>,
    /// It has a critical extension, as a list does that covers only some of the revocations.
    is_partial: bool,
}

impl List {
    /// `x509_cert` has a parser, but not for the version 1 lists that `openssl ca` writes.
    fn parse(bytes: &[u8]) -> der::Result<Self> {
        let signed = Signed::parse(bytes)?;
        let seconds = |time: Time| time.to_unix_duration().as_secs();
        let content = signed.content.clone();
        SliceReader::new(&content)?.sequence(|fields| {
            let (_version, _algorithm): (Option<u8>, AnyRef) = (fields.decode()?, fields.decode()?);
            let (issuer, issued) = (fields.decode()?, seconds(fields.decode()?));
            let due = fields.decode::<Option<Time>>()?.map(seconds);
            let revoked = fields.decode::<Option<Vec<RevokedCert>>>()?.unwrap_or_default();
            let own = fields.context_specific::<Extensions>(TagNumber::N0, TagMode::Explicit)?;
            let of_entries = revoked.iter().flat_map(|entry| &entry.crl_entry_extensions);
            let is_partial = own.iter().chain(of_entries).flatten().any(|it| it.critical);
            Ok(Self { signed, issuer, issued, due, revoked, is_partial })
        })
    }

    /// The lists that `sslcrl` and `sslcrldir` name, or else the usual file's. `None` if revocations
    /// are not to be checked.
    pub fn all_of(params: &Params) -> Result<Option<Vec<Self>>> {
        let folder = params.get("sslcrldir").map(Path::new);
        let takes_usual = folder.is_none() && !params.trusts_system();
        let file = params.file("sslcrl").filter(|_| takes_usual || params.get("sslcrl").is_some());
        if file.is_none() && folder.is_none() {
            return Ok(None);
        }
        let mut lists = Vec::new();
        for path in folder.map_or(Ok(Vec::new()), hashed_files)?.iter().chain(&file) {
            for der in pem_file::<CertificateRevocationListDer>(params, path, "revocation list")? {
                lists.push(Self::parse(&der).map_err(|error| unusable(path, error))?);
            }
        }
        Ok(Some(lists))
    }
}

/// The files that `openssl rehash` has named `HASH.rN`.
fn hashed_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let paths = entries.map_err(|error| unusable(folder, error))?.into_iter().map(|it| it.path());
    let number =
        |path: &PathBuf| path.extension()?.to_str()?.strip_prefix('r')?.parse::<u32>().ok();
    Ok(paths.filter(|path| number(path).is_some()).collect())
}

pub(super) fn check(
    chain: &Chain,
    lists: &[List],
    now: UnixTime,
    algorithms: Algorithms,
) -> Result<(), Doubt> {
    let (chain, now) = (&chain.0, now.as_secs());
    for (i, certificate) in chain.iter().enumerate() {
        let issuer: &Certificate = chain.get(i + 1).unwrap_or(certificate);
        let may_sign = issuer.extension::<KeyUsage>()?.is_none_or(|usage| usage.crl_sign());
        let current: Vec<_> = (lists.iter())
            .filter(|list| may_sign && list.issuer == issuer.fields.subject)
            .filter(|list| list.issued <= now && list.due.is_none_or(|due| now < due))
            .collect();
        if current.is_empty() {
            return Err(issuer.wrong("has no current revocation list in sslcrl or sslcrldir"));
        }
        for list in current {
            list.signed.check(issuer, algorithms)?;
            let serial = &certificate.fields.serial_number;
            if list.revoked.iter().any(|entry| entry.serial_number == *serial) {
                return Err(certificate.wrong("is revoked"));
            }
            if list.is_partial {
                return Err(Doubt::Unchecked(format!("{issuer} has a partial revocation list")));
            }
        }
    }
    Ok(())
}
