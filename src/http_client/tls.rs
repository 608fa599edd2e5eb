//! TLS as Go and OpenSSL have it, where rustls alone is stricter: a server's own certificate may be what is
//! trusted, and a client certificate may be of any X.509 version.

use std::sync::{Arc, LazyLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, InconsistentKeys, RootCertStore};
use rustls_platform_verifier::Verifier as SystemVerifier;

use crate::base::error::{Context, Error, Result, bail};

#[expect(deprecated, reason = "it is the provider that kube and reqwest are built with")]
static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| Arc::new(crypto::ring::default_provider()));

/// Read at the first handshake that needs it: a machine may have no such store.
static SYSTEM: LazyLock<Result<SystemVerifier, rustls::Error>> =
    LazyLock::new(|| SystemVerifier::new(PROVIDER.clone()));

/// Whom a client trusts and who it is. All texts are PEM.
#[derive(Clone, Default, PartialEq)]
pub struct Tls {
    /// In place of the system's.
    pub authorities: Option<String>,
    pub is_unverified: bool,
    /// The certificate and its key.
    pub identity: Option<(String, String)>,
}

#[derive(Debug)]
enum Trust {
    Anyone,
    System,
    Listed(Vec<CertificateDer<'static>>, Arc<WebPkiServerVerifier>),
}

impl Tls {
    pub fn config(&self) -> Result<ClientConfig> {
        let builder = ClientConfig::builder_with_provider(PROVIDER.clone())
            .with_safe_default_protocol_versions()
            .context("TLS")?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(self.trust()?));
        Ok(match &self.identity {
            Some((chain, key)) => {
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity(chain, key)?)))
            }
            None => builder.with_no_client_auth(),
        })
    }

    fn trust(&self) -> Result<Trust> {
        let listed = match &self.authorities {
            _ if self.is_unverified => return Ok(Trust::Anyone),
            None => return Ok(Trust::System),
            Some(pem) => certificates(pem),
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(listed.iter().cloned());
        match WebPkiServerVerifier::builder_with_provider(roots.into(), PROVIDER.clone()).build() {
            Ok(verifier) => Ok(Trust::Listed(listed, verifier)),
            Err(_) => bail!("the certificate authority holds no PEM certificate"),
        }
    }
}

/// A broken one in a bundle is passed over.
fn certificates(pem: &str) -> Vec<CertificateDer<'static>> {
    let blocks = pem.split_inclusive("-----END CERTIFICATE-----");
    blocks.filter_map(|block| CertificateDer::from_pem_slice(block.as_bytes()).ok()).collect()
}

fn identity(chain: &str, key: &str) -> Result<CertifiedKey> {
    let chain = certificates(chain);
    if chain.is_empty() {
        bail!("the client certificate holds no PEM certificate");
    }
    let key = PrivateKeyDer::from_pem_slice(key.as_bytes())
        .map_err(|_| Error::harness("the client key holds no PEM key without a passphrase"))?;
    let key = PROVIDER.key_provider.load_private_key(key).map_err(|_| {
        Error::harness(
            "the client key is not supported: use RSA of 2048 to 4096 bits, P-256, P-384 or Ed25519",
        )
    })?;
    let identity = CertifiedKey::new(chain, key);
    // Any other error is about a certificate that rustls cannot parse, which is the server's to judge.
    if identity.keys_match() == Err(InconsistentKeys::KeyMismatch.into()) {
        bail!("the client key does not belong to the client certificate");
    }
    Ok(identity)
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        use CertificateError::{BadSignature, Other, UnknownIssuer};
        match self {
            Self::Anyone => Ok(ServerCertVerified::assertion()),
            Self::System => {
                SYSTEM.as_ref().map_err(Clone::clone)?.verify_server_cert(own, chain, name, ocsp, now)
            }
            Self::Listed(listed, verifier) => {
                match verifier.verify_server_cert(own, chain, name, ocsp, now) {
                    // One that is listed itself needs no issuer, and may be a CA's. Its dates are checked before that.
                    Err(rustls::Error::InvalidCertificate(UnknownIssuer | BadSignature | Other(_)))
                        if listed.iter().any(|trusted| trusted.as_ref() == own.as_ref()) =>
                    {
                        verify_server_name(&ParsedCertificate::try_from(own)?, name)?;
                        Ok(ServerCertVerified::assertion())
                    }
                    verdict => verdict,
                }
            }
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        match self {
            Self::Anyone => Ok(HandshakeSignatureValid::assertion()),
            _ => crypto::verify_tls12_signature(
                message,
                own,
                signature,
                &PROVIDER.signature_verification_algorithms,
            ),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        match self {
            Self::Anyone => Ok(HandshakeSignatureValid::assertion()),
            _ => crypto::verify_tls13_signature(
                message,
                own,
                signature,
                &PROVIDER.signature_verification_algorithms,
            ),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<rustls::SignatureScheme> {
        PROVIDER.signature_verification_algorithms.supported_schemes()
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use rcgen::{BasicConstraints, CertificateParams, IsCa, Issuer, KeyPair, date_time_ymd};

    use super::*;

    #[test]
    fn a_listed_certificate_is_trusted_for_its_own_names_and_dates_only() {
        let issuer = Issuer::new(CertificateParams::default(), KeyPair::generate().unwrap());
        for is_ca in [IsCa::NoCa, IsCa::Ca(BasicConstraints::Unconstrained)] {
            let issue = |until| {
                let mut parameters = CertificateParams::new(["lab.test".to_string()]).unwrap();
                (parameters.is_ca, parameters.not_after) = (is_ca, date_time_ymd(until, 1, 1));
                parameters.signed_by(&KeyPair::generate().unwrap(), &issuer).unwrap()
            };
            let (current, expired, stranger) = (issue(4000), issue(2001), issue(4000));
            let broken = "-----BEGIN CERTIFICATE-----\n!\n-----END CERTIFICATE-----\n";
            let authorities = Some(format!("{broken}{}{}", expired.pem(), current.pem()));
            let trust = Tls { authorities, ..Tls::default() }.trust().unwrap();
            let accepts = |own: &rcgen::Certificate, name: &str| {
                trust
                    .verify_server_cert(own.der(), &[], &name.try_into().unwrap(), &[], UnixTime::now())
                    .is_ok()
            };
            assert!(accepts(&current, "lab.test"));
            assert!(!accepts(&current, "other.test"));
            assert!(!accepts(&expired, "lab.test"));
            assert!(!accepts(&stranger, "lab.test"));
        }
    }
}
