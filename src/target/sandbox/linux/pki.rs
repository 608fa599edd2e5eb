//! The sandbox's keys, certificates, admin token and kubeconfigs.

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};

use crate::error::{Context, Result};

/// What a client needs to be the cluster's administrator.
pub struct Credentials {
    pub ca_pem: String,
    pub token: String,
}

impl Credentials {
    /// Writes the files that the servers read into `dir`.
    pub fn generate(dir: &Path, api_addresses: &[Ipv4Addr]) -> Result<Self> {
        let pems = generate_pems(api_addresses).context("generating certificates")?;
        for (name, pem) in &pems {
            write_private(&dir.join(name), pem)?;
        }
        let token = hex::encode(rand::random::<[u8; 24]>());
        write_private(&dir.join("tokens.csv"), &format!("{token},admin,admin,system:masters\n"))?;
        let [(_, ca_pem), ..] = pems;
        Ok(Self { ca_pem, token })
    }

    pub fn write_kubeconfig(&self, path: &Path, server: SocketAddr) -> Result<()> {
        let (ca, token) = (BASE64_STANDARD.encode(&self.ca_pem), &self.token);
        let kubeconfig = format!(
            "\
apiVersion: v1
kind: Config
current-context: labrig-sandbox
contexts:
- name: labrig-sandbox
  context:
    cluster: labrig-sandbox
    user: labrig-sandbox
clusters:
- name: labrig-sandbox
  cluster:
    server: https://{server}
    certificate-authority-data: {ca}
users:
- name: labrig-sandbox
  user:
    token: \"{token}\"
"
        );
        write_private(path, &kubeconfig)
    }
}

/// File names and contents, the CA's certificate first. Its key is never stored.
fn generate_pems(api_addresses: &[Ipv4Addr]) -> Result<[(&'static str, String); 7], rcgen::Error> {
    let mut authority = subject("labrig sandbox CA", Vec::new())?;
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;

    let names = ["localhost", "kubernetes.default.svc"].map(str::to_owned);
    let names = api_addresses.iter().map(Ipv4Addr::to_string).chain(names).collect();
    let mut server = subject("kube-apiserver", names)?;
    server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];

    let mut kubelet_client = subject("kube-apiserver-kubelet-client", Vec::new())?;
    kubelet_client.distinguished_name.push(DnType::OrganizationName, "system:masters");
    kubelet_client.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];

    let [server_key, client_key, account_key] =
        [KeyPair::generate()?, KeyPair::generate()?, KeyPair::generate()?];
    Ok([
        ("ca.crt", authority.pem()),
        ("apiserver.crt", server.signed_by(&server_key, &authority)?.pem()),
        ("apiserver.key", server_key.serialize_pem()),
        ("kubelet-client.crt", kubelet_client.signed_by(&client_key, &authority)?.pem()),
        ("kubelet-client.key", client_key.serialize_pem()),
        ("service-account.pub", account_key.public_key_pem()),
        ("service-account.key", account_key.serialize_pem()),
    ])
}

fn subject(common_name: &str, alternative_names: Vec<String>) -> Result<CertificateParams, rcgen::Error> {
    let mut params = CertificateParams::new(alternative_names)?;
    params.distinguished_name.push(DnType::CommonName, common_name);
    params.is_ca = IsCa::ExplicitNoCa;
    // Python's strict verification refuses a certificate without it.
    params.use_authority_key_identifier_extension = true;
    Ok(params)
}

fn write_private(path: &Path, content: &str) -> Result<()> {
    let file = std::fs::File::options().write(true).create_new(true).mode(0o600).open(path);
    file.and_then(|mut file| file.write_all(content.as_bytes())).context(path.display())
}
