//! Kubeconfig files as client-go reads them: the first file to name something wins, empty means unset,
//! and only the entries that are used have to make sense.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;

use super::plugin::Plugin;
use super::proxy;
use crate::base::error::{Context as _, Error, Result, bail};
use crate::base::text;
use crate::event::secrets;
use crate::{http_client, manifest};

const POD_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const PATHS: [&str; 5] =
    ["/certificate-authority", "/client-certificate", "/client-key", "/tokenFile", "/exec/command"];

#[derive(Default)]
pub struct Kubeconfig {
    current_context: Option<String>,
    /// By kind and name. `None` where one file has the name twice.
    entries: BTreeMap<(&'static str, String), Option<Value>>,
}

/// One context, with its cluster and its user.
#[derive(Clone)]
pub struct Context {
    pub name: String,
    pub namespace: String,
    /// Without a user and a password, which `url` keeps.
    pub server: http::Uri,
    pub url: Url,
    pub proxy: Option<Url>,
    pub cluster: Entry<ClusterFields>,
    pub user: Entry<UserFields>,
}

#[derive(Clone)]
pub struct Entry<Fields> {
    name: String,
    /// With what labrig does not read, for other programs.
    pub whole: Value,
    pub fields: Fields,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ContextFields {
    cluster: String,
    user: String,
    namespace: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct ClusterFields {
    server: Option<String>,
    proxy_url: Option<String>,
    pub tls_server_name: Option<String>,
    pub insecure_skip_tls_verify: bool,
    pub certificate_authority: Option<PathBuf>,
    pub certificate_authority_data: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct UserFields {
    pub client_certificate: Option<PathBuf>,
    pub client_certificate_data: Option<String>,
    pub client_key: Option<PathBuf>,
    pub client_key_data: Option<String>,
    pub token: Option<String>,
    #[serde(rename = "tokenFile")]
    pub token_file: Option<PathBuf>,
    pub username: Option<String>,
    pub password: Option<String>,
    pub exec: Option<Plugin>,
    pub auth_provider: Option<kube::config::AuthProviderConfig>,
    #[serde(rename = "as")]
    pub as_user: Option<String>,
    pub as_uid: Option<String>,
    pub as_groups: Option<Vec<String>>,
    pub as_user_extra: Option<HashMap<String, Vec<String>>>,
}

pub fn listed_files() -> Vec<PathBuf> {
    match std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
        Some(list) => std::env::split_paths(&list).filter(|file| !file.as_os_str().is_empty()).collect(),
        None => dirs::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
    }
}

impl Kubeconfig {
    pub fn read<'a>(files: impl Iterator<Item = &'a PathBuf>) -> Result<Self> {
        let mut merged = Self::default();
        for file in files {
            let text = text::read_file(file).map_err(|error| error.within("cannot read the kubeconfig"))?;
            let absolute = std::path::absolute(file).context(file.display())?;
            let mut next = Self::parse(&text, absolute.parent().unwrap_or(&absolute))
                .map_err(|error| error.within(format!("the kubeconfig {}", file.display())))?;
            next.entries.append(&mut merged.entries);
            merged = Self { current_context: merged.current_context.or(next.current_context), ..next };
        }
        Ok(merged)
    }

    /// Paths in it are relative to `directory`.
    pub fn parse(text: &str, directory: &Path) -> Result<Self> {
        let Some(first) = manifest::documents(text)?.into_iter().next() else { return Ok(Self::default()) };
        if !first.value.is_object()
            || first.value["kind"].as_str().is_some_and(|kind| !["", "Config"].contains(&kind))
        {
            bail!("it is not of the kind Config");
        }
        Ok(Self::from_document(first.value, directory))
    }

    /// What a pod has in place of a file.
    pub fn of_this_pod() -> Option<Self> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let (host, port) = (variable("KUBERNETES_SERVICE_HOST")?, variable("KUBERNETES_SERVICE_PORT")?);
        let host = if host.contains(':') { format!("[{host}]") } else { host };
        let server = if port == "443" { format!("https://{host}") } else { format!("https://{host}:{port}") };
        let file = |name| Some(Path::new(POD_ACCOUNT).join(name)).filter(|file| file.is_file());
        let namespace = variable("POD_NAMESPACE").or_else(|| text::read_file(&file("namespace")?).ok());
        let cluster = json!({"server": server, "certificate-authority": file("ca.crt")});
        let user = json!({"tokenFile": file("token")?});
        Some(Self::of_one("in-cluster", namespace.unwrap_or_default().trim(), cluster, user))
    }

    pub fn of_one(name: &str, namespace: &str, cluster: Value, user: Value) -> Self {
        Self::from_document(document(name, namespace, (name, &cluster), (name, &user)), "".as_ref())
    }

    fn from_document(mut document: Value, directory: &Path) -> Self {
        drop_unset(&mut document);
        let mut entries = BTreeMap::new();
        for kind in ["context", "cluster", "user"] {
            for named in document[format!("{kind}s")].as_array().into_iter().flatten() {
                let mut entry =
                    named.get(kind).filter(|entry| !entry.is_null()).cloned().unwrap_or(json!({}));
                drop_unset(&mut entry);
                anchor_paths(&mut entry, directory);
                let name = named["name"].as_str().unwrap_or_default().to_string();
                entries.entry((kind, name)).and_modify(|twice| *twice = None).or_insert(Some(entry));
            }
        }
        Self { current_context: document["current-context"].as_str().map(String::from), entries }
    }

    pub fn is_empty(&self) -> bool {
        self.current_context.is_none() && self.entries.is_empty()
    }

    pub fn select(&self, wanted: Option<&str>) -> Result<Context> {
        let Some(name) = wanted.or(self.current_context.as_deref()) else {
            bail!("the kubeconfig has no current context: name one with --context")
        };
        let context: ContextFields = self.entry("context", name)?.fields;
        let cluster: Entry<ClusterFields> = self.entry("cluster", &context.cluster)?;
        let user: Entry<UserFields> = match self.entries.contains_key(&("user", context.user.clone())) {
            true => self.entry("user", &context.user)?,
            false => Entry { name: context.user, whole: json!({}), fields: UserFields::default() },
        };
        user.fields.register_secrets();
        let in_cluster = |error: Error| error.within(format!("the kubeconfig's cluster {:?}", cluster.name));
        let (url, server) = server(cluster.fields.server.as_deref()).map_err(in_cluster)?;
        let proxy = proxy::choose(cluster.fields.proxy_url.as_deref(), &url).map_err(in_cluster)?;
        let namespace = context.namespace.unwrap_or("default".into());
        Ok(Context { name: name.into(), namespace, server, url, proxy, cluster, user })
    }

    fn entry<Fields: DeserializeOwned>(&self, kind: &'static str, name: &str) -> Result<Entry<Fields>> {
        let whole = match self.entries.get(&(kind, name.into())) {
            Some(Some(whole)) => whole.clone(),
            Some(None) => bail!("the kubeconfig has the {kind} {name:?} twice"),
            None => {
                let names = self.entries.keys().filter(|key| key.0 == kind).map(|key| key.1.as_str());
                bail!("the kubeconfig has no {kind} {name:?}{}", text::suggestion(name, names))
            }
        };
        match serde_path_to_error::deserialize::<_, Fields>(&whole) {
            Ok(fields) => Ok(Entry { name: name.into(), whole, fields }),
            // Not the parser's words, which quote the value.
            Err(error) => bail!("the kubeconfig's {kind} {name:?} has an invalid {}", error.path()),
        }
    }
}

impl Context {
    pub fn with_user_of(&self, other: &Self) -> Self {
        Self { user: other.user.clone(), ..self.clone() }
    }

    /// It names the namespace, or kubectl in a pod would take the pod's.
    pub fn alone(&self) -> Value {
        let Self { name, namespace, cluster, user, .. } = self;
        document(name, namespace, (&cluster.name, &cluster.whole), (&user.name, &user.whole))
    }
}

impl UserFields {
    fn register_secrets(&self) {
        let of_provider = self.auth_provider.iter().flat_map(|provider| &provider.config);
        let of_provider =
            of_provider.filter(|(name, _)| name.ends_with("-token") || name.ends_with("-secret"));
        let own = [&self.token, &self.password, &self.client_key_data].into_iter().flatten();
        own.chain(of_provider.map(|(_, value)| value)).for_each(|secret| secrets::register(secret));
    }
}

fn document(name: &str, namespace: &str, cluster: (&str, &Value), user: (&str, &Value)) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": cluster.0, "user": user.0, "namespace": namespace}}],
        "clusters": [{"name": cluster.0, "cluster": cluster.1}],
        "users": [{"name": user.0, "user": user.1}],
    })
}

/// Not within lists: an argument may be empty.
fn drop_unset(value: &mut Value) {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, field| !field.is_null() && *field != "");
        fields.values_mut().for_each(drop_unset);
    }
}

fn anchor_paths(entry: &mut Value, directory: &Path) {
    for pointer in PATHS {
        // A command without a slash is looked for on the PATH.
        if let Some(Value::String(path)) = entry.pointer_mut(pointer)
            && (pointer != "/exec/command" || path.contains('/'))
        {
            *path = directory.join(&*path).display().to_string();
        }
    }
}

/// One without a scheme is plain HTTP, whatever else its entry says.
fn server(written: Option<&str>) -> Result<(Url, http::Uri)> {
    let Some(written) = written else { bail!("it has no server") };
    let (scheme, rest) = written.split_once("://").unwrap_or(("http", written));
    let rest = rest.split(['?', '#']).next().unwrap_or_default();
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let host = authority.rsplit('@').next().unwrap_or_default();
    let url = http_client::parse_url(&format!("{scheme}://{rest}"));
    match (url, format!("{scheme}://{host}{path}").parse::<http::Uri>()) {
        (Ok(url), Ok(uri)) if matches!(uri.scheme_str(), Some("http" | "https")) => Ok((url, uri)),
        _ => bail!("its server is neither an HTTP or HTTPS URL nor HOST:PORT"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_server_is_a_url_or_a_host() {
        for (written, meant) in [
            ("lab:8080", "http://lab:8080/"),
            ("[::1]:80", "http://[::1]:80/"),
            ("HTTPS://lab:443/k8s/c-1?a=b#c", "https://lab:443/k8s/c-1"),
            ("https://user:pass@lab", "https://lab/"),
        ] {
            assert_eq!(server(Some(written)).unwrap().1.to_string(), meant);
        }
        for written in ["ftp://lab", "https://", "/path", "a b", "lab:port", "unix:///socket"] {
            assert!(server(Some(written)).is_err(), "{written}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        /// The client panics on any other.
        #[test]
        fn a_server_that_is_accepted_has_a_scheme_and_a_host(written in "(https?://)?[a-c1:/@?#%\\[\\]* é]{0,8}") {
            if let Ok((_, uri)) = server(Some(&written)) {
                prop_assert!(uri.scheme().is_some() && uri.host().is_some_and(|host| !host.is_empty()));
            }
        }
    }
}
