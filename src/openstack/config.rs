//! Credentials: from `clouds.yaml` on disk or in a Secret, or from the `OS_*` variables.

use std::collections::BTreeMap;
use std::path::PathBuf;

use openstack::auth::Password;
use openstack::session::Session;
use openstack::{IdOrName, InterfaceType};
use osauth::identity::ApplicationCredential;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::cluster::{Cluster, Subject};
use crate::error::{Context, Error, Result, bail};
use crate::event::secrets;
use crate::manifest::ObjectId;
use crate::text;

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

/// The options of one cloud, with those under `auth` lifted to the top, as the variables have them.
pub struct Config {
    options: BTreeMap<String, String>,
    authority: Option<String>,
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
        let mut config = match (
            source.secret.as_ref().zip(cluster),
            source.cloud.clone().or_else(|| variable("OS_CLOUD")),
        ) {
            (Some((name, cluster)), _) => {
                let (namespace, name) = name.split_once('/').unwrap_or(("", name));
                let secret =
                    cluster.get(&Subject::from(&ObjectId::new("", "Secret", namespace, name)).into()).await?;
                let options = cloud_in(&secret.secret_value("clouds.yaml")?, source.cloud.as_deref())
                    .map_err(|error| error.within(secret.id()))?;
                // Its `cacert` would be a path in some pod.
                Self {
                    options,
                    authority: secret.secret_value("cacert").or(secret.secret_value("ca.crt")).ok(),
                }
            }
            (None, Some(cloud)) => {
                let file = clouds_file()?;
                Self::local(
                    cloud_in(&text::read_file(&file)?, Some(&cloud))
                        .map_err(|error| error.within(file.display()))?,
                )?
            }
            (None, None) => {
                let options = std::env::vars_os().filter_map(|(name, _)| {
                    let name = name.into_string().ok()?;
                    Some((name.strip_prefix("OS_")?.to_lowercase(), variable(&name)?))
                });
                Self::local(options.collect())?
            }
        };
        ["password", "application_credential_secret"]
            .iter()
            .filter_map(|name| config.options.get(*name))
            .for_each(|value| secrets::register(value));
        let Some(url) = config.options.get_mut("auth_url") else {
            bail!("no OpenStack credentials: set OS_CLOUD, or OS_AUTH_URL and the rest, or name a Secret")
        };
        *url = url.trim_end_matches('/').into();
        Ok(config)
    }

    fn local(options: BTreeMap<String, String>) -> Result<Self> {
        let authority = options.get("cacert").map(|path| text::read_file(path.as_ref())).transpose()?;
        Ok(Self { options, authority })
    }

    pub fn auth_url(&self) -> &str {
        &self.options["auth_url"]
    }

    pub fn with_trust(&self, mut builder: reqwest::ClientBuilder) -> Result<reqwest::ClientBuilder> {
        for authority in
            reqwest::Certificate::from_pem_bundle(self.authority.as_deref().unwrap_or_default().as_bytes())
                .context("cacert")?
        {
            builder = builder.add_root_certificate(authority);
        }
        let is =
            |name: &str, word: &str| self.get(name).is_some_and(|value| value.eq_ignore_ascii_case(word));
        Ok(builder.danger_accept_invalid_certs(is("verify", "false") || is("insecure", "true")))
    }

    /// The outer error is the configuration's, the inner one Keystone's.
    pub async fn session(&self, client: reqwest::Client) -> Result<Result<Session, osauth::Error>> {
        let required = |name: &str| {
            self.get(name).ok_or_else(|| Error::harness(format!("the OpenStack credentials lack {name}")))
        };
        let session = if let Some(id) = self.get("application_credential_id") {
            let auth =
                ApplicationCredential::new(self.auth_url(), id, required("application_credential_secret")?);
            Session::new_with_client(client, auth.context("auth_url")?).await
        } else {
            // The crate takes the user's domain by name only. `default` is the id of the one named `Default`.
            let domain = match (self.get("user_domain_name"), self.get("user_domain_id")) {
                (Some(name), _) => name,
                (None, None | Some("default")) => "Default",
                (None, Some(_)) => bail!("name the user's domain by user_domain_name, not by its id"),
            };
            let auth = Password::new(self.auth_url(), required("username")?, required("password")?, domain)
                .context("auth_url")?;
            let project = self
                .reference("project")
                .ok_or_else(|| Error::harness("the OpenStack credentials lack project_name"))?;
            let project_domain = self.reference("project_domain").unwrap_or(IdOrName::Name(domain.into()));
            Session::new_with_client(client, auth.with_project_scope(project, project_domain)).await
        };
        let interface = self.get("interface").or(self.get("endpoint_type")).unwrap_or("public");
        let interface: InterfaceType = interface.trim_end_matches("URL").parse().context("interface")?;
        Ok(session.map(|session| {
            let session = session.with_endpoint_interface(interface);
            self.get("region_name").into_iter().fold(session, Session::with_region)
        }))
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.options.get(name).map(String::as_str)
    }

    fn reference(&self, what: &str) -> Option<IdOrName> {
        let by_id = self.get(&format!("{what}_id")).map(IdOrName::from_id);
        by_id.or_else(|| self.get(&format!("{what}_name")).map(IdOrName::from_name))
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Where the OpenStack client looks, in its order.
fn clouds_file() -> Result<PathBuf> {
    let in_home = dirs::home_dir().map(|home| home.join(".config/openstack/clouds.yaml"));
    let usual = [Some("clouds.yaml".into()), in_home, Some("/etc/openstack/clouds.yaml".into())];
    let found = variable("OS_CLIENT_CONFIG_FILE")
        .map(PathBuf::from)
        .or_else(|| usual.into_iter().flatten().find(|file| file.is_file()));
    found.ok_or_else(|| {
        Error::harness("there is no clouds.yaml here, in ~/.config/openstack or in /etc/openstack")
    })
}

/// With no name, the file's only cloud.
fn cloud_in(yaml: &str, name: Option<&str>) -> Result<BTreeMap<String, String>> {
    let unreadable = |error: serde_yaml::Error| {
        // The parser's own words may quote a password.
        Error::harness(format!(
            "not valid YAML{}",
            error.location().map(|at| format!(" at line {}", at.line())).unwrap_or_default()
        ))
    };
    let mut file: serde_yaml::Value = serde_yaml::from_str(yaml).map_err(unreadable)?;
    file.apply_merge().map_err(unreadable)?;
    let clouds: BTreeMap<String, Value> = serde_yaml::from_value(file["clouds"].clone())
        .map_err(|_| Error::harness("it has no map named clouds"))?;
    let Some(cloud) =
        name.map_or_else(|| clouds.values().next().filter(|_| clouds.len() == 1), |name| clouds.get(name))
    else {
        bail!("name one of its clouds: {}", clouds.into_keys().collect::<Vec<_>>().join(", "))
    };
    let fields = [cloud, &cloud["auth"]].into_iter().filter_map(Value::as_object).flatten();
    let scalars = fields.filter(|(_, value)| !value.is_object() && !value.is_null());
    Ok(scalars
        .map(|(name, value)| (name.clone(), value.as_str().map_or_else(|| value.to_string(), String::from)))
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cloud_is_flattened_and_a_choice_is_never_guessed() {
        let yaml = "clouds:\r\n  a: &a {auth: {password: 123456}, verify: false}\r\n  b: {<<: *a, interface: internal}\r\n";
        let b = cloud_in(yaml, Some("b")).unwrap();
        assert_eq!([&b["password"], &b["verify"], &b["interface"]], ["123456", "false", "internal"]);
        assert_eq!(cloud_in(yaml, None).unwrap_err().message, "name one of its clouds: a, b");
        assert!(
            !cloud_in("clouds: {a: {password: *hunter2}}", None).unwrap_err().message.contains("hunter2")
        );
    }
}
