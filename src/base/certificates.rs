//! Throwaway certificates, for the sandbox and for faults.

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, Error, IsCa, KeyPair, KeyUsagePurpose,
};

pub fn authority(name: &str) -> Result<CertifiedIssuer<'static, KeyPair>, Error> {
    let mut authority = subject(name, Vec::new())?;
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    CertifiedIssuer::self_signed(authority, KeyPair::generate()?)
}

pub fn subject(common_name: &str, alternative_names: Vec<String>) -> Result<CertificateParams, Error> {
    let mut params = CertificateParams::new(alternative_names)?;
    params.distinguished_name.push(DnType::CommonName, common_name);
    params.is_ca = IsCa::ExplicitNoCa;
    // Python's strict verification refuses a certificate without it.
    params.use_authority_key_identifier_extension = true;
    Ok(params)
}

/// The certificate of a new authority, and the certificate and key of one who is both server and client, as PEM.
pub fn identity(names: Vec<String>) -> Result<[String; 3], Error> {
    let (authority, key) = (authority("labrig throwaway CA")?, KeyPair::generate()?);
    let certificate = subject("labrig", names)?.signed_by(&key, &authority)?;
    Ok([authority.pem(), certificate.pem(), key.serialize_pem()])
}
