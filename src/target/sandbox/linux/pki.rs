//! The sandbox's keys, certificates, admin token and kubeconfigs.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{DnType, ExtendedKeyUsagePurpose, KeyPair};

use crate::base::certificates::{authority, subject};
use crate::base::error::{Context, Result};
use crate::base::paths::write_credential;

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
            write_credential(&dir.join(name), pem.as_bytes())?;
        }
        let token = hex::encode(rand::random::<[u8; 24]>());
        write_credential(
            &dir.join("tokens.csv"),
            format!("{token},admin,admin,system:masters\n").as_bytes(),
        )?;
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
        write_credential(path, kubeconfig.as_bytes())
    }
}

/// File names and contents, the CA's certificate first. Its key is never stored.
fn generate_pems(api_addresses: &[Ipv4Addr]) -> Result<[(&'static str, String); 7], rcgen::Error> {
    let authority = authority("labrig sandbox CA")?;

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
