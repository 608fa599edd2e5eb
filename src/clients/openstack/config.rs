//! Where a cloud's credentials are, and whom its client trusts.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::clouds::{Options, variable};
use crate::base::error::{Result, bail};
use crate::base::text;
use crate::cluster::{Cluster, Subject};
use crate::event::secrets;
use crate::http_client::Tls;
use crate::manifest::ObjectId;

/// Where the credentials are. It holds none, so an undo record can carry it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Source {
    cloud: Option<String>,
    /// `namespace/name` of a Secret with the key `clouds.yaml`.
    secret: Option<String>,
    /// By default a Secret's cloud is reached through a tunnel, and any other directly.
    tunnel: Option<bool>,
}

pub struct Config {
    pub options: Options,
    pub auth_url: String,
    tls: Tls,
}

impl Source {
    pub fn needs_cluster(&self) -> bool {
        self.secret.is_some() || self.is_tunnelled()
    }

    pub fn is_tunnelled(&self) -> bool {
        self.tunnel.unwrap_or(self.secret.is_some())
    }
}

impl Config {
    pub async fn load(source: &Source, cluster: Option<&Cluster>) -> Result<Self> {
        let (options, tls) = match source.secret.as_ref().zip(cluster) {
            Some((name, cluster)) => {
                let (namespace, name) = name.split_once('/').unwrap_or(("", name));
                let secret =
                    cluster.get(&Subject::from(&ObjectId::new("", "Secret", namespace, name)).into()).await?;
                let options = Options::of_text(&secret.secret_value("clouds.yaml")?, source.cloud.as_deref())
                    .map_err(|error| error.within(secret.id()))?;
                // Its `cacert`, `cert` and `key` would be paths in some pod.
                let value = |key: &str| secret.secret_value(key).ok().filter(|pem| !pem.trim().is_empty());
                let identity = options.get("cert").and(value("tls.crt").zip(value("tls.key")));
                if options.get("cert").is_some() && identity.is_none() {
                    bail!("{}: its cloud has a cert, so it needs the keys tls.crt and tls.key", secret.id());
                }
                let (authorities, is_unverified) =
                    (value("cacert").or(value("ca.crt")), is_unverified(&options));
                (options, Tls { authorities, is_unverified, identity })
            }
            None => {
                let options = Options::of_this_machine(source.cloud.as_deref())?;
                let tls = tls_from_files(&options)?;
                (options, tls)
            }
        };
        for name in ["password", "application_credential_secret", "token", "auth_token"] {
            [options.get(name), options.of_auth(name)]
                .iter()
                .flatten()
                .for_each(|value| secrets::register(value));
        }
        tls.identity.iter().for_each(|(_, key)| secrets::register(key));
        super::login::require_supported(&options)?;
        let Some(auth_url) = options.of_auth("auth_url") else {
            bail!("the OpenStack credentials lack auth_url")
        };
        Ok(Self { auth_url: options.filled_in(&auth_url).trim_end_matches('/').into(), options, tls })
    }

    pub fn with_trust(&self, builder: reqwest::ClientBuilder) -> Result<reqwest::ClientBuilder> {
        // The client's own trust has Mozilla's roots, as Python's has.
        Ok(if self.tls == Tls::default() {
            builder
        } else {
            builder.use_preconfigured_tls(self.tls.config()?)
        })
    }
}

fn is_unverified(options: &Options) -> bool {
    options.is("verify", false) || options.is("insecure", true)
}

/// Authorities may also be a directory of files.
fn read_pem(path: &Path) -> Result<String> {
    match std::fs::read_dir(path) {
        Ok(files) => Ok(files.flatten().filter_map(|file| text::read_file(&file.path()).ok()).collect()),
        Err(_) => text::read_file(path),
    }
}

fn tls_from_files(options: &Options) -> Result<Tls> {
    let read = |what: &str, path: Option<String>| {
        let file = path.map(|path| match path.strip_prefix("~/").zip(dirs::home_dir()) {
            Some((below, home)) => home.join(below),
            None => PathBuf::from(options.filled_in(&path)),
        });
        file.as_deref().map(read_pem).transpose().map_err(|error| error.within(what))
    };
    let is_unverified = is_unverified(options);
    let named = options.get("cacert").or(options.get("verify").filter(|_| !options.is("verify", true)));
    let bundle = named.or_else(|| variable("REQUESTS_CA_BUNDLE")).or_else(|| variable("CURL_CA_BUNDLE"));
    // The certificate's file may hold its key too.
    let key = options.get("cert").map(|certificate| options.get("key").unwrap_or(certificate));
    Ok(Tls {
        authorities: read("cacert", bundle.filter(|_| !is_unverified))?,
        is_unverified,
        identity: read("cert", options.get("cert"))?.zip(read("key", key)?),
    })
}
